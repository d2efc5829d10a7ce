/** A task in the Inbox: its agent has a question or needs a person, or it is To resume. */

import { CircleHelp, CirclePause } from "lucide-preact";
import type { JSX } from "preact";
import { hasEnded } from "../api/live";
import type { Task } from "../api/types";
import { Markdown } from "../markdown/Markdown";
import { to } from "../shell/route";
import { Resume } from "../tasks/Resume";
import { Button } from "../ui/Button";
import { wordsFor } from "../words/barriers";
import { t } from "../words/language";
import { noteOf } from "../words/notes";

export function WaitingTask({ task }: { task: Task }): JSX.Element {
  const href = to("tasks", task.id);
  const barrier = task.barrier && wordsFor(task.barrier);
  const asks = task.question ? t("inbox.asks", { agent: task.agent }) : barrier?.text;
  return (
    <div class="inbox-card">
      <a class="one-line" href={href}>
        {t("inbox.task")} <bdi>{task.goal}</bdi>
      </a>
      <div class="question">
        <p class={`card-kind ${asks ? "accent" : "neutral"}`}>
          {asks ? <CircleHelp /> : <CirclePause />}
          <b>{asks ?? t("state.to_resume")}</b>
        </p>
        {task.question && <Markdown text={task.question} />}
        {barrier && <p>{barrier.detail}</p>}
        {task.note && <p class={task.question ? "small quiet" : undefined}>{noteOf(task.note)}</p>}
        <div class="row">
          {task.question && (
            <Button look="primary" href={href}>
              {t("inbox.reply")}
            </Button>
          )}
          {barrier && (
            <Button look={task.question ? undefined : "primary"} href={to("tasks", task.id, "screen")}>
              {t("screen.open")}
            </Button>
          )}
          {hasEnded(task) && <Resume task={task} />}
        </div>
      </div>
    </div>
  );
}
