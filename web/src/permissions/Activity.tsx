/** Every action that needed no card, with the reason, and the denials that can be lifted. */

import { Ban, Globe, History, MousePointerClick, SearchX } from "lucide-preact";
import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { about, api, got } from "../api/client";
import { configured, runningTasks } from "../api/live";
import type { Activity } from "../api/types";
import { KINDS } from "../card/kinds";
import { DisallowTool } from "../connections/DisallowTool";
import { to } from "../shell/route";
import { Button } from "../ui/Button";
import { Empty, Item, Tile } from "../ui/layout";
import { complain, Failure, Loaded, useAttempt, useLoad } from "../ui/waiting";
import { facts, when } from "../words/format";
import { t } from "../words/language";
import { groundsOf, titleOf } from "../words/sentences";

const A_PAGE = 50;
const TYPING_PAUSE_MS = 150;

function fetchPage(search: string, before?: number): Promise<Activity[]> {
  return got(
    api.GET("/api/activity", { params: { query: { search: search || undefined, before, limit: A_PAGE } } }),
  );
}

export function ActivityList(): JSX.Element {
  const [typed, setTyped] = useState("");
  const [search, setSearch] = useState("");
  useEffect(() => {
    const timer = setTimeout(() => setSearch(typed.trim()), TYPING_PAUSE_MS);
    return () => clearTimeout(timer);
  }, [typed]);
  const newest = useLoad(async () => ({ search, page: await fetchPage(search) }), [search]);
  return (
    <div class="stack">
      <p class="small quiet">{t("activity.lead")}</p>
      <input
        class="input"
        type="search"
        aria-label={t("activity.search")}
        placeholder={t("activity.search")}
        value={typed}
        onInput={(event) => setTyped(event.currentTarget.value)}
      />
      <Loaded from={newest}>
        {(found) => <Pages key={found.search} search={found.search} first={found.page} />}
      </Loaded>
    </div>
  );
}

function Pages({ search, first }: { search: string; first: Activity[] }): JSX.Element {
  const [pages, setPages] = useState([first]);
  const { busy, error, attempt } = useAttempt();
  const last = pages.at(-1)?.[A_PAGE - 1];
  const older = async (): Promise<void> => setPages([...pages, await fetchPage(search, last?.id)]);
  if (first.length === 0) {
    return search ? (
      <Empty
        icon={SearchX}
        tone="neutral"
        title={t("activity.no_match")}
        lead={t("activity.no_match.lead")}
      />
    ) : (
      <Empty icon={History} title={t("activity.none")} lead={t("activity.none.lead")} />
    );
  }
  return (
    <>
      <ul class="rows activity">
        {pages.flat().map((activity) => (
          <Row key={activity.id} activity={activity} />
        ))}
      </ul>
      <Failure error={error} />
      {last && (
        <Button busy={busy} onClick={() => attempt(older)}>
          {t("show.older")}
        </Button>
      )}
    </>
  );
}

function Row({ activity }: { activity: Activity }): JSX.Element {
  const { grounds, denied, kind } = activity;
  const { rules } = configured();
  const [lifted, setLifted] = useState(false);
  const rule = grounds?.by === "rule" ? rules.find(({ id }) => id === grounds.rule) : undefined;
  // A denial lasts as long as its task.
  const liftable = denied && !lifted && runningTasks.value.some(({ id }) => id === activity.task);
  const reason = grounds ? groundsOf(grounds, rules) : t(lifted ? "entry.denial_lifted" : "answered.deny");
  const icon = denied ? Ban : kind ? KINDS[kind].icon : activity.tool ? MousePointerClick : Globe;
  return (
    <Item
      mark={<Tile icon={icon} tone={denied ? "alarm" : activity.verb ? "accent" : "neutral"} />}
      title={<a href={to("tasks", activity.task, "journal")}>{titleOf(activity)}</a>}
      detail={facts(reason, activity.agent, activity.tool && activity.site, when(activity.at))}
    >
      {rule && (
        <Button compact onClick={() => api.DELETE("/api/rules/{id}", about(rule.id)).catch(complain)}>
          {t("activity.disallow")}
        </Button>
      )}
      {grounds?.by === "tool" && activity.tool && (
        <DisallowTool agent={activity.agent} tool={activity.tool} />
      )}
      {liftable && (
        <Button
          compact
          onClick={() =>
            api.POST("/api/cards/{id}/lift", about(denied)).then(() => setLifted(true), complain)
          }
        >
          {t("activity.lift")}
        </Button>
      )}
    </Item>
  );
}
