/** A task's state, which is always in view. */

import { CircleCheck, CirclePause, Hand, LoaderCircle, type LucideIcon } from "lucide-preact";
import type { JSX } from "preact";
import type { Task } from "../api/types";
import type { Tone } from "../ui/layout";
import { t } from "../words/language";

function lookOf(task: Task): { icon: LucideIcon; tone: Tone; words: string } {
  const words = t(`state.${task.state}`);
  if (task.taken_over) return { icon: Hand, tone: "money", words: t("state.taken_over") };
  if (task.state === "done") return { icon: CircleCheck, tone: "neutral", words };
  if (task.state === "to_resume") return { icon: CirclePause, tone: "neutral", words };
  if (task.state === "to_confirm") return { icon: Hand, tone: "money", words };
  if (task.needs_owner) return { icon: Hand, tone: "money", words: t("state.needs_owner") };
  return { icon: LoaderCircle, tone: "accent", words };
}

export function StateIcon({ task }: { task: Task }): JSX.Element {
  const { icon: Icon, tone, words } = lookOf(task);
  return (
    <Icon class={`state-icon ${tone} ${Icon === LoaderCircle ? "spin" : ""}`} role="img" aria-label={words} />
  );
}

export function StatePill({ task }: { task: Task }): JSX.Element {
  const { icon: Icon, tone, words } = lookOf(task);
  return (
    <span class={`pill ${tone}`}>
      <Icon class={Icon === LoaderCircle ? "spin" : undefined} />
      {words}
    </span>
  );
}
