import { ChevronRight, Download, File, FileSymlink, Folder, FolderOpen } from "lucide-preact";
import type { JSX } from "preact";
import { api, got } from "../api/client";
import { spellOut } from "../api/invisible";
import { runningTasks } from "../api/live";
import type { ListedFile } from "../api/types";
import { to } from "../shell/route";
import { Button } from "../ui/Button";
import { Empty, Item, Page, Tile } from "../ui/layout";
import { saveAs } from "../ui/save";
import { complain, Loaded, useAttempt, useLoad } from "../ui/waiting";
import { facts, fileSize, when } from "../words/format";
import { t } from "../words/language";
import "./files.css";

interface Place {
  agent: string;
  /** The names that lead there from the agent's folder. */
  path: string[];
}

function paramsOf({ agent, path }: Place): { path: { name: string }; query: { path: string } } {
  return { path: { name: agent }, query: { path: path.join("/") } };
}

export function FilesScreen(place: Place): JSX.Element {
  const { agent, path } = place;
  const listing = useLoad(
    async () => ({ path, ...(await got(api.GET("/api/agents/{name}/files", { params: paramsOf(place) }))) }),
    [agent, path.join("/"), runningTasks.value.length],
  );
  return (
    <Page title={t("files.of", { agent })}>
      <nav class="trail" aria-label={t("files.place")}>
        <a href={to("agents", agent)}>{agent}</a>
        {[t("files"), ...path].map((name, depth) => (
          <span key={depth}>
            <ChevronRight />
            <a
              href={to("agents", agent, "files", ...path.slice(0, depth))}
              aria-current={depth === path.length ? "page" : undefined}
            >
              <bdi>{spellOut(name)}</bdi>
            </a>
          </span>
        ))}
      </nav>
      <Loaded from={listing}>
        {({ entries, more, folder, path: listed }) => (
          <>
            {entries.length === 0 && <Empty icon={FolderOpen} title={t("files.none")} />}
            {entries.length > 0 && (
              <ul class="rows">
                {entries.map((entry) => (
                  <Row
                    key={entry.key}
                    entry={entry}
                    agent={agent}
                    path={[...listed, decodeURIComponent(entry.key)]}
                  />
                ))}
              </ul>
            )}
            {more > 0 && <p class="small quiet">{t("files.more", { count: String(more) })}</p>}
            <p class="small quiet as-typed">{folder}</p>
          </>
        )}
      </Loaded>
    </Page>
  );
}

function Row({ entry, ...place }: Place & { entry: ListedFile }): JSX.Element {
  const { name, kind, size, modified } = entry;
  const { busy, attempt } = useAttempt();
  const download = async (): Promise<void> => {
    const params = paramsOf(place);
    saveAs(name, await got(api.GET("/api/agents/{name}/file", { params, parseAs: "blob" })));
  };
  if (kind === "folder") {
    const href = to("agents", place.agent, "files", ...place.path);
    return (
      <Item
        href={href}
        mark={<Tile icon={Folder} tone="accent" />}
        title={<bdi>{name}</bdi>}
        detail={when(modified)}
      />
    );
  }
  return (
    <Item
      mark={<Tile icon={kind === "link" ? FileSymlink : File} />}
      title={<bdi>{name}</bdi>}
      detail={facts(kind === "link" ? t("files.link") : fileSize(size), when(modified))}
    >
      {kind !== "other" && (
        <Button
          look="plain"
          icon={Download}
          busy={busy}
          aria-label={t("files.download", { name })}
          onClick={() => attempt(() => download().catch(complain))}
        />
      )}
    </Item>
  );
}
