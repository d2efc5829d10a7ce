/** All that waits for the owner, from every task. */

import { CheckCheck, CircleHelp } from "lucide-preact";
import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { askingTasks, oldestCards, tasks, waitingCards, waitingCount } from "../api/live";
import { CardView } from "../card/CardView";
import { to } from "../shell/route";
import { Empty, Item, Page, Tile } from "../ui/layout";
import { counted, t } from "../words/language";
import "./inbox.css";

export function InboxScreen(): JSX.Element {
  // A card that settles in front of the owner stays, to say how.
  const seen = useMemo(() => new Set<string>(), []);
  for (const card of waitingCards.value) seen.add(card.id);
  const count = waitingCount.value;
  return (
    <Page title={t("inbox")} lead={count > 0 ? counted("inbox.waiting", count) : undefined}>
      {oldestCards.value
        .filter((card) => seen.has(card.id))
        .map((card) => (
          <div key={card.id} class="inbox-card">
            <a class="one-line" href={to("tasks", card.task)}>
              {t("inbox.task")} <bdi>{tasks.value[card.task]?.goal}</bdi>
            </a>
            <CardView card={card} />
          </div>
        ))}
      {askingTasks.value.length > 0 && (
        <ul class="rows">
          {askingTasks.value.map((task) => (
            <Item
              key={task.id}
              href={to("tasks", task.id)}
              mark={<Tile icon={CircleHelp} tone="accent" />}
              title={t("inbox.asks", { agent: task.agent })}
              detail={<bdi class="two-lines">{task.goal}</bdi>}
            />
          ))}
        </ul>
      )}
      {count === 0 && <Empty icon={CheckCheck} title={t("inbox.none")} lead={t("inbox.none.lead")} />}
    </Page>
  );
}
