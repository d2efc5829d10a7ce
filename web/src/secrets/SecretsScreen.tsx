/** Saved passwords and keys, and where agents are signed in. A value goes in and never comes back. */

import { FileUp, KeyRound, Plus } from "lucide-preact";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { api, got } from "../api/client";
import { configuration } from "../api/live";
import type { Secret } from "../api/types";
import { Button } from "../ui/Button";
import { ConfirmButton, Dialog } from "../ui/Dialog";
import { Choices, Select, TextField } from "../ui/fields";
import { Empty, Item, Notice, Page, Tile } from "../ui/layout";
import { Form, Loaded, useLoad } from "../ui/waiting";
import { facts } from "../words/format";
import { t } from "../words/language";
import { useMasking } from "./History";
import { ImportDialog } from "./ImportDialog";
import { SignedInSites } from "./SignedIn";
import { Unreadable } from "./Unreadable";

export function SecretsScreen(): JSX.Element {
  const secrets = useLoad(() => got(api.GET("/api/secrets")), [configuration.value]);
  const [adding, setAdding] = useState(false);
  const [importing, setImporting] = useState(false);
  const add = (
    <div class="row">
      <Button icon={FileUp} onClick={() => setImporting(true)}>
        {t("secrets.import")}
      </Button>
      <Button look="primary" icon={Plus} onClick={() => setAdding(true)}>
        {t("secrets.add")}
      </Button>
    </div>
  );
  return (
    <Page title={t("secrets")} lead={t("secrets.lead")} action={secrets.value && add}>
      <Unreadable />
      <Loaded from={secrets}>
        {(all) =>
          all.length === 0 ? (
            <Empty icon={KeyRound} title={t("secrets.none")} lead={t("secrets.none.lead")} />
          ) : (
            <ul class="rows">
              {all.map((secret) => (
                <SecretRow key={secret.name} secret={secret} />
              ))}
            </ul>
          )
        }
      </Loaded>
      <SignedInSites />
      {adding && <SecretDialog saved={secrets.value ?? []} onClose={() => setAdding(false)} />}
      {importing && <ImportDialog onClose={() => setImporting(false)} />}
    </Page>
  );
}

function SecretRow({ secret }: { secret: Secret }): JSX.Element {
  const { name, site, one_time_code, user, key, command } = secret;
  const title = t("secrets.remove", { name });
  return (
    <Item
      mark={<Tile icon={KeyRound} />}
      title={name}
      detail={facts(
        key?.hosts.join(", ") ?? site,
        user,
        key && t("secrets.key.in", { env: key.env }),
        command && t("secrets.from", { command }),
        one_time_code && t("secrets.with_codes"),
      )}
    >
      <ConfirmButton
        title={title}
        label={title}
        verb={t("remove")}
        onConfirm={() => api.DELETE("/api/secrets/{name}", { params: { path: { name } } })}
      >
        {t("secrets.remove.lead")}
      </ConfirmButton>
    </Item>
  );
}

function SecretDialog({ saved, onClose }: { saved: Secret[]; onClose: () => void }): JSX.Element {
  const [name, setName] = useState("");
  const [site, setSite] = useState("");
  const [value, setValue] = useState("");
  const [seed, setSeed] = useState("");
  const [sort, setSort] = useState<"password" | "key">("password");
  const [env, setEnv] = useState("");
  const [user, setUser] = useState("");
  const [place, setPlace] = useState<"here" | "manager">("here");
  const [command, setCommand] = useState("");
  const [codeCommand, setCodeCommand] = useState("");
  const isHere = place === "here";
  const isKey = sort === "key";
  const replaced = saved.find((secret) => secret.name === name.trim());
  const { save, question } = useMasking(async (mask_history) => {
    const codes = isHere ? { seed: seed.trim() || null } : { code_command: codeCommand.trim() || null };
    const more = { ...(isHere ? { value } : { command }), ...(isKey ? { env } : codes) };
    await api.POST("/api/secrets", {
      body: { name, site, user: user.trim() || null, ...more, mask_history },
    });
    onClose();
  });
  return (
    <Dialog title={t("secrets.add")} onClose={onClose}>
      <Form verb={t("save")} onSubmit={save}>
        <Choices
          label={t("secrets.sort")}
          value={sort}
          onChange={setSort}
          options={[
            { value: "password", label: t("secrets.password") },
            { value: "key", label: t("secrets.key"), hint: t("secrets.key.hint") },
          ]}
        />
        <TextField
          label={t("secrets.name")}
          hint={t("secrets.name.hint")}
          value={name}
          onChange={setName}
          required
        />
        {replaced && (
          <Notice tone="money" role="status">
            {t("secrets.replaces", { site: replaced.site })}
          </Notice>
        )}
        <TextField
          label={t("secrets.site")}
          hint={t(isKey ? "secrets.key.site.hint" : "secrets.site.hint")}
          value={site}
          onChange={setSite}
          required
        />
        <TextField
          label={t("secrets.user")}
          hint={t(isKey ? "secrets.user.hint" : "secrets.user.browser.hint")}
          value={user}
          onChange={setUser}
        />
        <Select
          label={t("secrets.place")}
          value={place}
          onChange={setPlace}
          options={[
            { value: "here", label: t("secrets.place.here") },
            { value: "manager", label: t("secrets.place.manager") },
          ]}
        />
        {isHere ? (
          <TextField
            key="value"
            label={t(isKey ? "secrets.key.value" : "secrets.value")}
            value={value}
            onChange={setValue}
            secret
            required
          />
        ) : (
          <TextField
            key="command"
            label={t("secrets.command")}
            hint={t("secrets.command.hint")}
            value={command}
            onChange={setCommand}
            required
          />
        )}
        {isKey ? (
          <TextField
            key="env"
            label={t("secrets.env")}
            hint={t("secrets.env.hint")}
            value={env}
            onChange={setEnv}
            required
          />
        ) : isHere ? (
          <TextField
            key="seed"
            label={t("secrets.seed")}
            hint={t("secrets.seed.hint")}
            value={seed}
            onChange={setSeed}
            secret
          />
        ) : (
          <TextField
            key="code"
            label={t("secrets.code_command")}
            hint={t("secrets.code_command.hint")}
            value={codeCommand}
            onChange={setCodeCommand}
          />
        )}
      </Form>
      {question}
    </Dialog>
  );
}
