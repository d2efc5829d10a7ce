/** Each kind of journal entry as one line for the owner. */

import {
  Ban,
  Check,
  CircleCheck,
  CircleHelp,
  CirclePause,
  CircleSlash,
  Eye,
  EyeOff,
  FolderPen,
  Globe,
  Hand,
  Hourglass,
  type LucideIcon,
  MessageSquare,
  MousePointerClick,
  Receipt,
  Send,
  Sparkles,
  TriangleAlert,
  Undo2,
  User,
} from "lucide-preact";
import { configured } from "../api/live";
import type { Entry } from "../api/types";
import type { Tone } from "../ui/layout";
import { wordsFor } from "../words/barriers";
import { facts, money } from "../words/format";
import { counted, locale, t } from "../words/language";
import { noteOf } from "../words/notes";
import { groundsOf, titleOf } from "../words/sentences";

export interface Line {
  icon: LucideIcon;
  tone?: Tone;
  text: string;
  detail?: string | null;
}

export type EntryOf<Event extends Entry["event"]> = Extract<Entry, { event: Event }>;

/** What each step returned, by the step's id. */
export function resultsOf(entries: Entry[]): Map<number, EntryOf<"observed">> {
  return new Map(entries.flatMap((entry) => (entry.event === "observed" ? [[entry.step, entry]] : [])));
}

export function lineOf(entry: Entry): Line {
  const { agent } = entry;
  switch (entry.event) {
    case "owner_said":
      return { icon: User, text: t("entry.owner_said"), detail: entry.text };
    case "agent_said":
      return { icon: MessageSquare, text: t("entry.agent_said", { agent }), detail: entry.text };
    case "agent_asked":
      return {
        icon: CircleHelp,
        text: t(entry.take_over ? "ask.take_over" : "ask", { agent }),
        detail: entry.text,
      };
    case "barred":
      return { icon: Hand, tone: "accent", ...wordsFor(entry.barrier) };
    case "model_called": {
      const input = entry.input_tokens.toLocaleString(locale);
      const detail = t("entry.tokens", { input, output: entry.output_tokens.toLocaleString(locale) });
      return { icon: Sparkles, text: entry.model, detail: facts(detail, money(entry.cost)) };
    }
    case "model_awaited":
      return {
        icon: Hourglass,
        text: t("entry.model_awaited", { seconds: entry.seconds }),
        detail: entry.reason,
      };
    case "step":
      return { icon: entry.grounds ? MousePointerClick : Eye, text: titleOf(entry.act) };
    case "overtaken":
      return { icon: CircleSlash, text: t("entry.overtaken"), detail: titleOf(entry.act) };
    case "observed":
      return { icon: Eye, text: t(entry.failed ? "entry.failed" : "entry.observed") };
    case "passed":
      return { icon: Globe, text: titleOf(entry.act), detail: groundsOf(entry.grounds, configured().rules) };
    case "dropped":
      return { icon: EyeOff, text: t("entry.dropped", { site: entry.site }) };
    case "parked":
      return {
        icon: CirclePause,
        text: t("entry.parked", { request: entry.act.title }),
        detail: t("entry.parked.why"),
      };
    case "discarded":
      return { icon: Undo2, text: t("entry.discarded", { site: entry.site }) };
    case "refused":
      return {
        icon: Ban,
        tone: "alarm",
        text: t("entry.refused", { title: titleOf(entry.act) }),
        detail: entry.reason,
      };
    case "asked": {
      const detail = entry.act.amount && money(entry.act.amount);
      return { icon: Hand, tone: "money", text: t("entry.asked", { title: titleOf(entry.act) }), detail };
    }
    case "answered": {
      const detail = facts(titleOf(entry.act), entry.note && t("quoted", { text: entry.note }));
      const look =
        entry.answer === "deny"
          ? ({ icon: Ban, tone: "alarm" } as const)
          : ({ icon: Check, tone: "accent" } as const);
      return { ...look, text: t(`answered.${entry.answer}`), detail };
    }
    case "denial_lifted":
      return { icon: Undo2, text: t("entry.denial_lifted") };
    case "voided":
      return { icon: CircleSlash, text: t(`void.${entry.why}`) };
    case "sending": {
      const detail = groundsOf(entry.grounds, configured().rules);
      return { icon: Send, tone: "accent", text: t("entry.sending", { title: titleOf(entry.act) }), detail };
    }
    case "sent": {
      const look =
        entry.outcome === "accepted"
          ? ({ icon: Check, tone: "accent" } as const)
          : ({ icon: TriangleAlert, tone: "alarm" } as const);
      return { ...look, text: t(`outcome.${entry.outcome}`), detail: entry.detail };
    }
    case "receipt": {
      const app = entry.address.match(/^app:(.+)/)?.[1];
      const text = [app ? t("apps.receipt", { app }) : t("entry.receipt"), entry.reference]
        .filter(Boolean)
        .join(" · ");
      return { icon: Receipt, tone: "accent", text, detail: app ? undefined : entry.address };
    }
    case "taken_back":
      return { icon: Undo2, text: t("entry.taken_back"), detail: entry.title };
    case "dismissed":
      return { icon: Check, text: t("entry.dismissed") };
    case "works_in":
      return { icon: FolderPen, text: t("entry.works_in", { folder: entry.folder }) };
    case "undone":
      return {
        icon: Undo2,
        text: t(entry.redo ? "entry.redone" : "entry.undone"),
        detail: counted("undo.restored", entry.restored),
      };
    case "took_over":
    case "handed_back":
      return { icon: Hand, text: t(`entry.${entry.event}`) };
    case "ended": {
      const icon = entry.state === "done" ? CircleCheck : CirclePause;
      return { icon, text: t(`state.${entry.state}`), detail: entry.note && noteOf(entry.note) };
    }
  }
}
