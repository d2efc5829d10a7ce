/** Watching the agent's browser, and taking it over. */

import { ArrowLeft, Hand, Keyboard, MonitorOff, Plus, RotateCw, ZoomIn, ZoomOut } from "lucide-preact";
import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { waitingCards } from "../api/live";
import type { Entry, Input, Task } from "../api/types";
import { to } from "../shell/route";
import { Button } from "../ui/Button";
import { Confirm } from "../ui/Dialog";
import { Empty, Notice } from "../ui/layout";
import { Failure } from "../ui/waiting";
import { wordsFor } from "../words/barriers";
import { t } from "../words/language";
import { titleOf } from "../words/sentences";
import { useScreen } from "./connection";
import { type } from "./keyboard";
import { drive } from "./pointer";
import { Question } from "./Question";
import { TabStrip } from "./TabStrip";
import "./screen.css";

const byTouch = matchMedia("(pointer: coarse)").matches;

export function Screen({ task, entries }: { task: Task; entries: Entry[] }): JSX.Element {
  if (!task.has_screen)
    return <Empty icon={MonitorOff} tone="neutral" title={t("screen.none")} lead={t("screen.none.lead")} />;
  const card = waitingCards.value.find((waiting) => waiting.task === task.id);
  // What the agent asked for stays in view while the owner does it.
  const last = entries.findLast(({ event }) =>
    ["agent_asked", "handed_back", "owner_said", "ended"].includes(event),
  );
  const question = last?.event === "agent_asked" ? last : undefined;
  return (
    <div class="screen">
      {card && (
        <Notice tone="money" icon={Hand}>
          <a href={to("tasks", task.id)}>{t("card.announce", { title: titleOf(card) })}</a>
        </Notice>
      )}
      {question && (
        <Notice tone="accent" icon={Hand}>
          <bdi class="two-lines">{question.text}</bdi>
        </Notice>
      )}
      {task.barrier && !question && (
        <Notice tone="accent" icon={Hand}>
          {wordsFor(task.barrier).text}
        </Notice>
      )}
      <Browser task={task} />
    </div>
  );
}

function Browser({ task }: { task: Task }): JSX.Element {
  const canvas = useRef<HTMLCanvasElement>(null);
  const keys = useRef<HTMLTextAreaElement>(null);
  const bar = useRef<HTMLDivElement>(null);
  const [zoomed, setZoomed] = useState(false);
  const [resending, setResending] = useState(false);
  const { page, yours, error, send } = useScreen(task.id, (frame) => {
    if (!canvas.current) return;
    Object.assign(canvas.current, { width: frame.width, height: frame.height });
    canvas.current.getContext("bitmaprenderer")?.transferFromImageBitmap(frame);
  });
  const input = (what: Input): void => send({ type: "input", input: what });
  const focusKeys = (): void => keys.current?.focus({ preventScroll: true });
  const go = (url: string): void => {
    input({ type: "navigate", url });
    if (!byTouch) focusKeys();
  };

  useLayoutEffect(() => {
    if (!yours || !page || !canvas.current || !keys.current) return;
    const listening = new AbortController();
    const onPress = (by: "mouse" | "touch"): void => {
      const typing = document.activeElement === keys.current;
      // A word that is still being composed belongs in the field that it was typed for.
      keys.current?.blur();
      if (by === "mouse" || typing) focusKeys();
    };
    const leave = (): void => bar.current?.querySelector<HTMLElement>(".primary")?.focus();
    drive(canvas.current, { width: page.width, height: page.height, send: input, onPress }, listening.signal);
    type(keys.current, input, leave, listening.signal);
    return () => listening.abort();
  }, [yours, page?.width, page?.height]);

  const question = page?.question;
  const tab = page?.tabs.find(({ current }) => current);
  useLayoutEffect(() => {
    if (yours && !question && !byTouch) focusKeys();
  }, [yours, !question, tab?.id]);

  return (
    <>
      <div class={`browser ${yours ? "yours" : ""}`}>
        {page && page.tabs.length > 1 && <TabStrip tabs={page.tabs} send={yours ? input : undefined} />}
        <div class={`browser-bar ${tab?.loading ? "fetching" : ""}`} ref={bar}>
          {yours && (
            <>
              <Button
                look="plain"
                icon={ArrowLeft}
                aria-label={t("screen.back")}
                onClick={() => input({ type: "back" })}
              />
              <Button
                look="plain"
                icon={RotateCw}
                aria-label={t("screen.reload")}
                onClick={() => (page?.was_posted ? setResending(true) : input({ type: "reload" }))}
              />
            </>
          )}
          <Address key={page?.url} url={page?.url ?? ""} onGo={yours ? go : undefined} />
          {yours && (
            <span class="new-tab">
              <Button
                look="plain"
                icon={Plus}
                aria-label={t("screen.tab.new")}
                onClick={() => input({ type: "new_tab" })}
              />
            </span>
          )}
          <span class="phone-only">
            <Button
              look="plain"
              icon={zoomed ? ZoomOut : ZoomIn}
              aria-label={t(zoomed ? "screen.fit" : "screen.zoom")}
              onClick={() => setZoomed(!zoomed)}
            />
          </span>
          {yours && byTouch && (
            <Button icon={Keyboard} aria-label={t("screen.keyboard")} onClick={focusKeys} />
          )}
          <Button
            look="primary"
            busy={!page && !yours}
            onClick={() => send({ type: yours ? "hand_back" : "take_over" })}
          >
            {t(yours ? "screen.hand_back" : "screen.take_over")}
          </Button>
        </div>
        <div class="view">
          <div class={`stage ${zoomed ? "zoomed" : ""}`} tabIndex={zoomed ? 0 : undefined}>
            <canvas ref={canvas} width={1280} height={720} role="img" aria-label={t("screen.picture")} />
          </div>
          {question && (
            <Question key={question.id} task={task.id} question={question} send={yours ? input : undefined} />
          )}
        </div>
        {yours && (
          <textarea
            ref={keys}
            class="keys"
            aria-label={t("screen.keys")}
            autocomplete="off"
            autocapitalize="off"
            autocorrect="off"
            spellcheck={false}
          />
        )}
      </div>
      {resending && (
        <Confirm
          title={t("screen.resend")}
          verb={t("screen.resend.verb")}
          onConfirm={async () => input({ type: "reload", resend: true })}
          onClose={() => setResending(false)}
        >
          {t("screen.resend.lead")}
        </Confirm>
      )}
      <Failure error={error} />
      <p class="small quiet screen-hint" role="status">
        {yours
          ? `${t("screen.yours")} ${t(byTouch ? "screen.touch" : "screen.escape")}`
          : t("screen.watching")}
      </p>
    </>
  );
}

/** At rest it shows the host alone, which is what the owner must check before typing a password. */
function Address({ url, onGo }: { url: string; onGo?: (url: string) => void }): JSX.Element {
  const [typed, setTyped] = useState<string>();
  const submit = (event: Event): void => {
    event.preventDefault();
    if (typed) onGo?.(typed);
  };
  return (
    <form class="grow" onSubmit={submit}>
      <input
        class="address"
        aria-label={t("screen.address")}
        title={url}
        inputMode="url"
        autocapitalize="off"
        readOnly={!onGo}
        value={typed ?? (URL.parse(url)?.host || url)}
        onFocus={() => setTyped(url)}
        onBlur={() => setTyped(undefined)}
        onInput={(event) => setTyped(event.currentTarget.value)}
      />
    </form>
  );
}
