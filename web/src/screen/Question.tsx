/** What a page asks outside its picture. */

import type { JSX } from "preact";
import { useRef, useState } from "preact/hooks";
import { api } from "../api/client";
import type { Input, PageQuestion } from "../api/types";
import { Button } from "../ui/Button";
import { TextField } from "../ui/fields";
import { Failure, useAttempt } from "../ui/waiting";
import { wordsFor } from "../words/barriers";
import { facts } from "../words/format";
import { t } from "../words/language";
import { List } from "./List";
import { type Asking, Panel } from "./Panel";

/** The server's own limit, checked here so that nothing is sent in vain. */
const LARGEST_FILE = 2 ** 30;

/** Without `send`, the owner only watches. */
export function Question(props: {
  task: string;
  question: PageQuestion;
  send?: (input: Input) => void;
}): JSX.Element | null {
  const { task, question, send } = props;
  if (question.type === "dialog") return <PageDialog question={question} send={send} />;
  if (!send) return null;
  if (question.type === "list") return <List question={question} send={send} />;
  if (question.type === "passkey") return <Passkey question={question} send={send} />;
  if (question.type === "password") return <Password question={question} send={send} />;
  return <Files task={task} question={question} send={send} />;
}

function siteOf(origin?: string | null): { site: string } {
  return { site: URL.parse(origin ?? "")?.host ?? t("screen.the_page") };
}

function PageDialog({
  question,
  send,
}: Omit<Asking<"dialog">, "send"> & Partial<Asking<"dialog">>): JSX.Element {
  const { id, kind, from, message, suggested } = question;
  const [text, setText] = useState<string>();
  const answer = (accept: boolean): void => send?.({ type: "dialog", id, accept, text });
  const leaves = kind === "beforeunload";
  return (
    <Panel
      title={leaves ? t("screen.leave") : t("screen.dialog", siteOf(from))}
      onCancel={send && (() => answer(false))}
      onSubmit={() => answer(true)}
    >
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: a long message scrolls */}
      <p class="as-typed" dir="auto" tabIndex={0}>
        {leaves ? t("screen.leave.lead") : message}
      </p>
      {send && kind === "prompt" && (
        <TextField label={t("screen.dialog.reply")} value={text ?? suggested} onChange={setText} />
      )}
      {send && (
        <div class="row form-end">
          {kind !== "alert" && (
            <Button onClick={() => answer(false)}>{t(leaves ? "screen.leave.no" : "cancel")}</Button>
          )}
          <Button type="submit" look="primary">
            {t(leaves ? "screen.leave.yes" : "ok")}
          </Button>
        </div>
      )}
    </Panel>
  );
}

function Passkey({ question, send }: Asking<"passkey">): JSX.Element {
  const { text, detail } = wordsFor({ obstacle: "passkey", ...siteOf(question.from) });
  const dismiss = (): void => send({ type: "dismiss", id: question.id });
  return (
    <Panel title={text} onCancel={dismiss} onSubmit={dismiss}>
      <p>{detail}</p>
      <div class="row form-end">
        <Button type="submit" look="primary">
          {t("ok")}
        </Button>
      </div>
    </Panel>
  );
}

function Password({ question, send }: Asking<"password">): JSX.Element {
  const { id, from, realm, was_refused } = question;
  const [user, setUser] = useState("");
  const [password, setPassword] = useState("");
  const dismiss = (): void => send({ type: "dismiss", id });
  return (
    <Panel
      title={t(was_refused ? "screen.password.again" : "screen.password", siteOf(from))}
      onCancel={dismiss}
      onSubmit={() => send({ type: "password", id, user, password })}
    >
      <p class="small quiet">
        {facts(
          from.startsWith("http:") && t("screen.password.unencrypted"),
          realm && t("screen.password.realm", { realm }),
        )}
      </p>
      <TextField label={t("screen.password.user")} value={user} onChange={setUser} />
      <TextField label={t("secrets.value")} value={password} onChange={setPassword} secret />
      <div class="row form-end">
        <Button onClick={dismiss}>{t("cancel")}</Button>
        <Button type="submit" look="primary">
          {t("screen.password.verb")}
        </Button>
      </div>
    </Panel>
  );
}

function Files({ task, question, send }: Asking<"files"> & { task: string }): JSX.Element {
  const picker = useRef<HTMLInputElement>(null);
  const { busy, error, attempt } = useAttempt();
  const dismiss = (): void => send({ type: "dismiss", id: question.id });
  const give = async (files: File[]): Promise<void> => {
    const large = files.find(({ size }) => size > LARGEST_FILE);
    if (large) throw new Error(t("screen.file.too_large", { name: large.name }));
    for (const [index, file] of files.entries()) {
      const query = { chooser: question.id, name: file.name, size: file.size, index, count: files.length };
      await api.POST("/api/tasks/{id}/screen/file", {
        params: { path: { id: task }, query },
        headers: { "content-type": "application/octet-stream" },
        body: [],
        bodySerializer: () => file,
      });
    }
  };
  const chosen = ({ currentTarget }: { currentTarget: HTMLInputElement }): void => {
    const files = [...(currentTarget.files ?? [])];
    // So that the same file can be chosen again.
    currentTarget.value = "";
    attempt(() => give(files));
  };
  return (
    <Panel title={t("screen.file", siteOf(question.from))} onCancel={dismiss}>
      <input ref={picker} type="file" hidden multiple={question.multiple} onChange={chosen} />
      <Failure error={error} />
      <div class="row form-end">
        <Button onClick={dismiss}>{t("cancel")}</Button>
        <Button look="primary" busy={busy} onClick={() => picker.current?.click()}>
          {t(busy ? "screen.file.sending" : "screen.file.choose")}
        </Button>
      </div>
    </Panel>
  );
}
