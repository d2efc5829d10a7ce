/** Picking logins from a password manager's export. The server reads the file, and lists no password. */

import type { JSX } from "preact";
import { useId, useState } from "preact/hooks";
import { api, got } from "../api/client";
import type { Importable } from "../api/types";
import { Button } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { TextField } from "../ui/fields";
import { Notice } from "../ui/layout";
import { Failure, Form, useAttempt } from "../ui/waiting";
import { facts } from "../words/format";
import { counted, locale, t } from "../words/language";
import { useMasking } from "./History";
import "./secrets.css";

const LARGEST = 5 << 20;
const MOST_SHOWN = 1000;

interface Export {
  file: string;
  entries: Importable[];
}

function base64Of(file: File): Promise<string> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result).split("base64,")[1] ?? "");
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(file);
  });
}

export function ImportDialog({ onClose }: { onClose: () => void }): JSX.Element {
  const id = useId();
  const [read, setRead] = useState<Export>();
  const [saved, setSaved] = useState(0);
  const { busy, error, attempt } = useAttempt();
  const choose = (chosen?: File): void =>
    attempt(async () => {
      setRead(undefined);
      if (!chosen) return;
      if (chosen.size > LARGEST) throw new Error(t("secrets.import.too_large"));
      const file = await base64Of(chosen);
      const entries = await got(api.POST("/api/secret-imports/preview", { body: { file } }));
      if (entries.length === 0) throw new Error(t("secrets.import.empty"));
      setRead({ file, entries });
    });
  const finish = (count: number): void => {
    setRead(undefined);
    setSaved(count);
  };
  return (
    <Dialog title={t("secrets.import.title")} onClose={onClose}>
      {saved > 0 ? (
        <Notice tone="money" role="status">
          {counted("secrets.import.done", saved)}
        </Notice>
      ) : (
        <div class="stack">
          <div class="field">
            <label for={id}>{t("secrets.import.file")}</label>
            <input
              id={id}
              class="input"
              type="file"
              accept=".csv,.tsv,.txt,text/csv"
              aria-busy={busy}
              aria-describedby={`${id}-hint`}
              onChange={(event) => choose(event.currentTarget.files?.[0])}
            />
            <p class="small quiet" id={`${id}-hint`}>
              {t("secrets.import.file.hint")}
            </p>
          </div>
          <Failure error={error} />
          {read && <Picking {...read} onSaved={finish} />}
        </div>
      )}
    </Dialog>
  );
}

function Picking({ file, entries, onSaved }: Export & { onSaved: (count: number) => void }): JSX.Element {
  const [words, setWords] = useState("");
  const [numbers, setNumbers] = useState<number[]>([]);
  const fitting = entries.filter(({ name, site, user }) =>
    [name, site, user].join(" ").toLowerCase().includes(words.trim().toLowerCase()),
  );
  const shown = fitting.slice(0, MOST_SHOWN);
  const add = (more: Importable[]): void =>
    setNumbers([...new Set([...numbers, ...more.filter((it) => !it.problem).map((it) => it.number)])]);
  const { save, question } = useMasking(async (mask_history) => {
    if (numbers.length === 0) throw new Error(t("secrets.import.none_picked"));
    onSaved((await got(api.POST("/api/secret-imports", { body: { file, numbers, mask_history } }))).length);
  });
  return (
    <>
      <TextField label={t("secrets.import.find")} value={words} onChange={setWords} />
      <Form
        verb={t("secrets.import.verb", { count: numbers.length.toLocaleString(locale) })}
        onSubmit={save}
        beside={<Button onClick={() => add(shown)}>{t("secrets.import.all")}</Button>}
      >
        <div class="importables">
          {shown.map((entry) => (
            <Entry
              key={entry.number}
              entry={entry}
              isPicked={numbers.includes(entry.number)}
              onPick={(picks) =>
                picks ? add([entry]) : setNumbers(numbers.filter((it) => it !== entry.number))
              }
            />
          ))}
        </div>
        {fitting.length > shown.length && (
          <p class="small quiet">
            {t("secrets.import.more", { count: (fitting.length - shown.length).toLocaleString(locale) })}
          </p>
        )}
      </Form>
      {question}
    </>
  );
}

function Entry(props: {
  entry: Importable;
  isPicked: boolean;
  onPick: (picks: boolean) => void;
}): JSX.Element {
  const { name, line, site, user, one_time_code, drops_seed, replaces, problem } = props.entry;
  return (
    <label class="choice">
      <input
        type="checkbox"
        checked={props.isPicked}
        disabled={Boolean(problem)}
        onChange={(event) => props.onPick(event.currentTarget.checked)}
      />
      <span>
        <b>{name || t("secrets.import.line", { line })}</b>
        <span class="small quiet">
          {facts(
            site,
            user,
            problem,
            one_time_code && t("secrets.with_codes"),
            drops_seed && t("secrets.import.drops_seed"),
            replaces && t("secrets.import.replaces"),
          )}
        </span>
      </span>
    </label>
  );
}
