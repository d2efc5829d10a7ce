import { computed } from "@preact/signals";
import type { JSX } from "preact";
import { api, got } from "../api/client";
import { configuration } from "../api/live";
import { Button } from "../ui/Button";
import { complain, useLoad } from "../ui/waiting";
import { t } from "../words/language";
import { setTools } from "./AppDialog";

/** Fetched once for all rows, and again when anything is set up differently. */
const apps = computed(() => configuration.value && got(api.GET("/api/apps")));

/** Sets a tool back to Ask, for as long as it is on Allow. */
export function DisallowTool({ agent, tool }: { agent: string; tool: string }): JSX.Element | null {
  const all = useLoad(async () => apps.value, [apps.value]).value;
  const app = all?.find(
    (app) =>
      app.agent === agent && app.tools.some(({ name, setting }) => name === tool && setting === "allow"),
  );
  return app ? (
    <Button compact onClick={() => setTools(app, { [tool]: "ask" }).catch(complain)}>
      {t("activity.disallow")}
    </Button>
  ) : null;
}
