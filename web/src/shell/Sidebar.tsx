/** The navigation: a column on a wide screen, a bar of tabs on a phone. */

import { Square } from "lucide-preact";
import type { JSX } from "preact";
import { api } from "../api/client";
import { newestTasks, runningTasks } from "../api/live";
import { offerSignOut } from "../secrets/SignedIn";
import { StateIcon } from "../tasks/State";
import { Button } from "../ui/Button";
import { complain } from "../ui/waiting";
import { counted, t } from "../words/language";
import { MAIN } from "./navigation";
import { segments, to } from "./route";

const RECENT = 12;

export function Sidebar({ here }: { here: string }): JSX.Element {
  const openTask = here === "tasks" ? segments()[1] : undefined;
  const running = runningTasks.value.length;
  return (
    <nav class="sidebar" aria-label="tapfirst">
      <p class="brand">
        <img src="/icon.svg" alt="" />
        tapfirst
      </p>
      <ul class="destinations">
        {MAIN.map(({ path, icon: Icon, name, badge }) => (
          <li key={path}>
            <a href={to(path)} aria-current={path === here && !openTask ? "page" : undefined}>
              <Icon />
              <span class="grow one-line">{t(name)}</span>
              {badge && badge.value > 0 && <span class="badge">{badge.value}</span>}
            </a>
          </li>
        ))}
      </ul>
      <div class="recent">
        {newestTasks.value.length > 0 && <p>{t("tasks.recent")}</p>}
        {newestTasks.value.slice(0, RECENT).map((task) => (
          <a
            key={task.id}
            href={to("tasks", task.id)}
            aria-current={task.id === openTask ? "page" : undefined}
          >
            <StateIcon task={task} />
            <bdi class="one-line">{task.goal}</bdi>
          </a>
        ))}
      </div>
      {running > 0 && (
        <div class="running">
          <span class="grow small">{counted("tasks.running", running)}</span>
          <Button
            look="danger"
            compact
            icon={Square}
            onClick={() =>
              api
                .POST("/api/stop")
                .then(() => offerSignOut())
                .catch(complain)
            }
          >
            {t("stop.all")}
          </Button>
        </div>
      )}
    </nav>
  );
}
