import { MessagesSquare } from "lucide-preact";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { api, got } from "../api/client";
import { learnTasks, newestTasks, TASKS_A_PAGE } from "../api/live";
import type { Task } from "../api/types";
import { type ScreenProps, to } from "../shell/route";
import { Button } from "../ui/Button";
import { Avatar, Empty, Item, Page } from "../ui/layout";
import { Failure, useAttempt } from "../ui/waiting";
import { facts, when } from "../words/format";
import { t } from "../words/language";
import { StatePill } from "./State";
import { TaskScreen } from "./TaskScreen";

export function TasksScreen({ rest: [id, view = ""] }: ScreenProps): JSX.Element {
  if (id) return <TaskScreen key={id} id={id} view={view} />;
  const start = (
    <Button look="primary" href={to()}>
      {t("home")}
    </Button>
  );
  return (
    <Page title={t("tasks")}>
      {newestTasks.value.length > 0 ? (
        <TaskList tasks={newestTasks.value} />
      ) : (
        <Empty icon={MessagesSquare} title={t("tasks.none")} lead={t("tasks.none.lead")} action={start} />
      )}
      <OlderTasks />
    </Page>
  );
}

export function TaskList({ tasks }: { tasks: Task[] }): JSX.Element {
  return (
    <ul class="rows">
      {tasks.map((task) => (
        <Item
          key={task.id}
          href={to("tasks", task.id)}
          mark={<Avatar name={task.agent} />}
          title={<bdi class="two-lines">{task.goal}</bdi>}
          detail={facts(task.agent, task.source !== "chat" && t(`source.${task.source}`), when(task.started))}
        >
          <StatePill task={task} />
        </Item>
      ))}
    </ul>
  );
}

export function OlderTasks(): JSX.Element | null {
  // Not the oldest task known: that may be one far back that a link led to.
  const [last, setLast] = useState(() => newestTasks.value[TASKS_A_PAGE - 1]);
  const { busy, error, attempt } = useAttempt();
  const load = async (): Promise<void> => {
    const older = await got(
      api.GET("/api/tasks", { params: { query: { before: last?.id, limit: TASKS_A_PAGE } } }),
    );
    learnTasks(older);
    setLast(older[TASKS_A_PAGE - 1]);
  };
  return last ? (
    <>
      <Failure error={error} />
      <Button busy={busy} onClick={() => attempt(load)}>
        {t("show.older")}
      </Button>
    </>
  ) : null;
}
