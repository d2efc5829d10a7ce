/** The connected apps of every agent. */

import { Plug, Plus } from "lucide-preact";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { api, got } from "../api/client";
import { configured } from "../api/live";
import type { ConnectedApp } from "../api/types";
import { Button } from "../ui/Button";
import { Item, Section, Tile } from "../ui/layout";
import { Loaded, useLoad } from "../ui/waiting";
import { facts } from "../words/format";
import { counted, t } from "../words/language";
import { AppDialog } from "./AppDialog";
import { ConnectDialog } from "./ConnectDialog";
import "./connections.css";

const keyOf = ({ agent, name }: ConnectedApp): string => `${agent}/${name}`;

export function Connections(): JSX.Element {
  const apps = useLoad(() => got(api.GET("/api/apps")), [configured()]);
  const [connecting, setConnecting] = useState(false);
  const [opened, setOpened] = useState<string>();
  const open = apps.value?.find((app) => keyOf(app) === opened);
  const connect = (
    <Button compact icon={Plus} onClick={() => setConnecting(true)}>
      {t("apps.add")}
    </Button>
  );
  // The owner sees the proposed settings at once, or the list if there are several apps to look at.
  const connected = ([first, ...more]: ConnectedApp[]): void => {
    setConnecting(false);
    if (first && more.length === 0) setOpened(keyOf(first));
  };
  return (
    <Section title={t("apps")} lead={t("apps.lead")} action={connect}>
      <Loaded from={apps}>
        {(all) =>
          all.length === 0 ? (
            <p class="none-yet">{t("apps.none")}</p>
          ) : (
            <ul class="rows">
              {all.map((app) => (
                <Row key={keyOf(app)} app={app} onOpen={() => setOpened(keyOf(app))} />
              ))}
            </ul>
          )
        }
      </Loaded>
      {connecting && <ConnectDialog onConnected={connected} onClose={() => setConnecting(false)} />}
      {open && <AppDialog app={open} onClose={() => setOpened(undefined)} />}
    </Section>
  );
}

function Row({ app, onOpen }: { app: ConnectedApp; onOpen: () => void }): JSX.Element {
  const settings = (["allow", "ask", "off"] as const).map((setting) => {
    const count = app.tools.filter((tool) => tool.setting === setting).length;
    return count > 0 && t("apps.count", { count, setting: t(`apps.setting.${setting}`) });
  });
  const unreviewed = app.tools.filter((tool) => tool.unreviewed && tool.setting !== "off").length;
  return (
    <Item
      mark={<Tile icon={Plug} tone={app.problem ? "alarm" : "accent"} />}
      title={app.name}
      detail={facts(t("card.from", { agent: app.agent }), ...settings)}
      onClick={onOpen}
    >
      {app.sign_in === "needed" ? (
        <span class="pill money">{t("apps.needs_sign_in")}</span>
      ) : app.problem ? (
        <span class="pill alarm">{t("apps.failed")}</span>
      ) : (
        unreviewed > 0 && <span class="pill money">{counted("apps.unreviewed", unreviewed)}</span>
      )}
    </Item>
  );
}
