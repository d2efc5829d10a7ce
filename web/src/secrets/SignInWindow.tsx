/** The normal browser window in which the owner signs an agent in. */

import { AppWindow } from "lucide-preact";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { api, got } from "../api/client";
import { configuration, configured } from "../api/live";
import { Button } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { Select, TextField } from "../ui/fields";
import { Notice } from "../ui/layout";
import { complain, Failure, Form, useLoad } from "../ui/waiting";
import { t } from "../words/language";

/** Without an agent, it asks which. */
export function SignInButton({ agent }: { agent?: string }): JSX.Element {
  const [asking, setAsking] = useState(false);
  return (
    <>
      <Button compact onClick={() => setAsking(true)}>
        {t("sign_in_window")}
      </Button>
      {asking && <SignInDialog agent={agent} onClose={() => setAsking(false)} />}
    </>
  );
}

function SignInDialog({ agent, onClose }: { agent?: string; onClose: () => void }): JSX.Element {
  const [site, setSite] = useState("");
  const [name, setName] = useState(agent ?? "default");
  const agents = configured().agents.map((it) => ({ value: it.name, label: it.name }));
  const open = (): Promise<unknown> =>
    api
      .POST("/api/agents/{name}/sign-in-window", { params: { path: { name } }, body: { site } })
      .then(onClose);
  return (
    <Dialog title={t("sign_in_window")} onClose={onClose}>
      <Form
        verb={t("sign_in_window.open")}
        onSubmit={open}
        beside={<Button onClick={onClose}>{t("cancel")}</Button>}
      >
        <p>{t("sign_in_window.lead", { agent: name })}</p>
        <TextField
          label={t("secrets.site")}
          hint={t("sign_in_window.site.hint")}
          value={site}
          onChange={setSite}
          required
        />
        {agent === undefined && agents.length > 1 && (
          <Select label={t("agent")} value={name} onChange={setName} options={agents} />
        )}
      </Form>
    </Dialog>
  );
}

/** Those of one agent, or of all, that are open or have failed. */
export function SignInWindows({ agent }: { agent?: string }): JSX.Element {
  const windows = useLoad(() => got(api.GET("/api/sign-in-windows")), [configuration.value]).value ?? [];
  return (
    <>
      {windows
        .filter((one) => (agent ?? one.agent) === one.agent)
        .map((one) =>
          one.state === "open" ? (
            <OpenWindow key={one.agent} name={one.agent} site={one.site} />
          ) : (
            one.state === "failed" && (
              <Failure
                key={one.agent}
                error={t("sign_in_window.failed", { site: one.site, error: one.error })}
              />
            )
          ),
        )}
    </>
  );
}

function OpenWindow({ name, site }: { name: string; site: string }): JSX.Element {
  const params = { path: { name } };
  const discard = (): unknown => api.DELETE("/api/agents/{name}/sign-in-window", { params }).catch(complain);
  return (
    <Notice tone="neutral" icon={AppWindow} role="status">
      <Form
        verb={t("sign_in_window.finish")}
        onSubmit={() => api.POST("/api/agents/{name}/sign-in-window/finish", { params })}
        beside={<Button onClick={discard}>{t("cancel")}</Button>}
      >
        <p>{t("sign_in_window.is_open", { agent: name, site })}</p>
      </Form>
    </Notice>
  );
}
