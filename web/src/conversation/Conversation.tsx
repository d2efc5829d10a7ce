import { CircleHelp, Hand, Plug, ShieldCheck } from "lucide-preact";
import type { ComponentChildren, JSX } from "preact";
import { api } from "../api/client";
import { cards, drafts, hasEnded, hasModel, takesMessages, waitingCards } from "../api/live";
import type { Entry, Task } from "../api/types";
import { CardView } from "../card/CardView";
import { Output } from "../files/Output";
import { type EntryOf, lineOf, resultsOf } from "../journal/lines";
import { Markdown } from "../markdown/Markdown";
import { to } from "../shell/route";
import { Resume } from "../tasks/Resume";
import { Button } from "../ui/Button";
import { Fold, Notice } from "../ui/layout";
import { Undo } from "../undo/Undo";
import { counted, t } from "../words/language";
import { Composer } from "./Composer";
import { DemoNote, DemoReceived } from "./Demo";
import { useFollowing } from "./follow";
import { Receipt } from "./Receipt";
import "./conversation.css";

const FOLDED: Entry["event"][] = ["step", "refused", "sending", "took_over", "handed_back"];
const SPOKEN: Entry["event"][] = [
  "owner_said",
  "agent_said",
  "agent_asked",
  "barred",
  "asked",
  "undone",
  "overtaken",
  "taken_back",
];

function standsAlone(entry: Entry): boolean {
  if (entry.event === "sent") return entry.outcome !== "accepted";
  return entry.event === "ended" ? entry.state !== "done" : SPOKEN.includes(entry.event);
}

/** The entries that the conversation shows, with each run of steps as one list. */
function turnsOf(entries: Entry[]): (Entry | Entry[])[] {
  const turns: (Entry | Entry[])[] = [];
  // A quick agent is a step further before a receipt is written. It belongs with its change.
  let receiptAt = 0;
  for (const entry of entries) {
    const last = turns.at(-1);
    // The card above already says what a yes sent.
    const isStep =
      FOLDED.includes(entry.event) && !(entry.event === "sending" && entry.grounds.by === "answer");
    if (entry.event === "receipt") turns.splice(receiptAt++, 0, entry);
    else if (standsAlone(entry)) turns.push(entry);
    else if (isStep && Array.isArray(last)) last.push(entry);
    else if (isStep) turns.push([entry]);
    if (entry.event === "sending") receiptAt = turns.length;
  }
  return turns;
}

function say(task: Task, text: string, once: string): Promise<unknown> {
  return api.POST("/api/tasks/{id}/messages", {
    params: { path: { id: task.id }, query: { once } },
    body: { text },
  });
}

export function Conversation({ task, entries }: { task: Task; entries: Entry[] }): JSX.Element {
  const pane = useFollowing();
  const turns = turnsOf(entries);
  const results = resultsOf(entries);
  const question =
    task.question && task.needs_owner && entries.findLast(({ event }) => event === "agent_asked");
  const latest = [
    question,
    ...["owner_said", "barred", "ended"].map((sort) => entries.findLast(({ event }) => event === sort)),
  ];
  const takenBack = new Set(entries.map((entry) => entry.event === "taken_back" && entry.receipt));
  const working = !hasEnded(task) && task.state !== "to_confirm" && !task.needs_owner && !task.taken_over;
  // A card can be here a moment before its entry. It keeps its key, and so its place, when that follows.
  const placed = new Set(entries.map((entry) => entry.event === "asked" && entry.card));
  const early = waitingCards.value.filter((card) => card.task === task.id && !placed.has(card.id));

  const show = (turn: Entry | Entry[]): ComponentChildren => {
    const isLast = turn === turns.at(-1);
    if (Array.isArray(turn))
      return <Steps key={turn[0]?.id} steps={turn} results={results} live={isLast && working} />;
    if (turn.event === "receipt")
      return <Receipt key={turn.id} receipt={turn} isTakenBack={takenBack.has(turn.id)} />;
    if (turn.event !== "asked")
      return <Turn key={turn.id} entry={turn} task={task} open={latest.includes(turn)} />;
    const card = cards.value[turn.card];
    return card && <CardView key={card.id} card={card} />;
  };
  return (
    <>
      <div ref={pane} class="scrolls">
        <div class="conversation">
          <DemoNote task={task} />
          {task.source === "mcp" && (
            <Notice tone="neutral" icon={Plug}>
              {t("conversation.outside")}
            </Notice>
          )}
          {task.source === "guard" && (
            <Notice tone="neutral" icon={ShieldCheck}>
              {t("conversation.guarded")}
            </Notice>
          )}
          {[...turns.map(show), ...early.map((card) => <CardView key={card.id} card={card} />)]}
          {task.taken_over && (
            <Notice tone="money" icon={Hand}>
              {t("screen.still_yours")} <a href={to("tasks", task.id, "screen")}>{t("screen.open")}</a>
            </Notice>
          )}
          {working && <Output task={task} />}
          {working && hasModel(task) && (
            <Draft task={task} last={entries.findLast(({ event }) => event !== "owner_said")} />
          )}
          <Undo task={task.id} entries={entries} />
          <DemoReceived task={task} entries={entries} />
        </div>
      </div>
      <p class="spoken" role="status">
        {entries.findLast((entry) => entry.event === "agent_said" || entry.event === "agent_asked")?.text}
      </p>
      {(takesMessages(task) || task.needs_owner) && (
        <div class="conversation-foot">
          <Composer
            place={task.id}
            label={t(question ? "conversation.reply" : "conversation.write", { agent: task.agent })}
            onSend={(text, once) => say(task, text, once)}
          />
        </div>
      )}
    </>
  );
}

/** Its own component, so that each piece of a reply renders nothing else again. */
function Draft({ task, last }: { task: Task; last?: Entry }): JSX.Element {
  const text = drafts.value[task.id]?.text;
  if (text) return <Markdown text={text} />;
  return last?.event === "model_awaited" ? <Turn entry={last} task={task} open /> : <div class="thinking" />;
}

/** `open` says that it is the latest of its sort. */
function Turn({ entry, task, open }: { entry: Entry; task: Task; open: boolean }): JSX.Element {
  const { icon, tone, text, detail } = lineOf(entry);
  switch (entry.event) {
    case "owner_said":
      return (
        <>
          <p class="owner-said as-typed" dir="auto">
            <span class="spoken">{text}: </span>
            {entry.text}
          </p>
          {task.unread?.includes(entry.id) ? (
            <p class="read-mark small quiet">{t("conversation.unread")}</p>
          ) : (
            open && <p class="read-mark small quiet">{t("conversation.read")}</p>
          )}
        </>
      );
    case "agent_said":
      return <Markdown text={entry.text} />;
    case "agent_asked":
      return (
        <div class="question">
          <p class="card-kind accent">
            {entry.take_over ? <Hand /> : <CircleHelp />}
            <b>{text}</b>
          </p>
          <Markdown text={entry.text} />
          {entry.take_over && open && task.needs_owner && (
            <Button look="primary" href={to("tasks", task.id, "screen")}>
              {t("screen.open")}
            </Button>
          )}
        </div>
      );
    default:
      return (
        <div class="setback">
          <Notice tone={tone ?? "neutral"} icon={icon}>
            <b>{text}</b> {detail}
          </Notice>
          {entry.event === "barred" && open && task.barrier && (
            <Button look="primary" href={to("tasks", task.id, "screen")}>
              {t("screen.open")}
            </Button>
          )}
          {entry.event === "ended" && open && task.state === "to_resume" && <Resume task={task} />}
        </div>
      );
  }
}

function Steps(props: {
  steps: Entry[];
  results: Map<number, EntryOf<"observed">>;
  live: boolean;
}): JSX.Element {
  const { steps, results, live } = props;
  const last = steps.at(-1);
  const refused = steps.filter(({ event }) => event === "refused").length;
  const summary = (
    <>
      <span class="steps-count">{counted("steps", steps.length)}</span>
      {refused > 0 && <span class="pill alarm">{counted("steps.refused", refused)}</span>}
      {live && last && <span class="one-line">· {lineOf(last).text}</span>}
    </>
  );
  return (
    <Fold summary={summary}>
      <ol class="steps">
        {steps.map((step) => {
          const { icon: Icon, tone, text, detail } = lineOf(step);
          const failure = results.get(step.id)?.failed ? results.get(step.id)?.text : undefined;
          return (
            <li key={step.id} class={failure ? "alarm" : tone}>
              <Icon />
              <span>
                {text} <span class="quiet two-lines">{failure ?? detail}</span>
              </span>
            </li>
          );
        })}
      </ol>
    </Fold>
  );
}
