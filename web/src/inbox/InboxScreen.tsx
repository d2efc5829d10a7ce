/** All that waits for the owner, from every task. */

import { CheckCheck, CircleHelp } from "lucide-preact";
import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import { askingTasks, oldestCards, tasks, waitingCards, waitingCount } from "../api/live";
import { CardView } from "../card/CardView";
import { to } from "../shell/route";
import { Button } from "../ui/Button";
import { Empty, Item, Page, Tile } from "../ui/layout";
import { counted, t } from "../words/language";
import "./inbox.css";

/** The oldest come first, and each one that is answered brings on the next. */
const AT_ONCE = 20;

export function InboxScreen(): JSX.Element {
  const [shown, setShown] = useState(AT_ONCE);
  // A card that settles in front of the owner stays, to say how.
  const seen = useMemo(() => new Set<string>(), []);
  for (const card of waitingCards.value.slice(0, shown)) seen.add(card.id);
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
      {waitingCards.value.length > shown && (
        <Button onClick={() => setShown(shown + AT_ONCE)}>{t("show.more")}</Button>
      )}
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
