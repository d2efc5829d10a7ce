/** Connects mail, one app by its address or command, or all those in pasted JSON. */

import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { api, got } from "../api/client";
import { configured } from "../api/live";
import type { AppSource, ConnectedApp } from "../api/types";
import { Dialog } from "../ui/Dialog";
import { Choices, Select, TextField } from "../ui/fields";
import { Notice } from "../ui/layout";
import { Form } from "../ui/waiting";
import { t } from "../words/language";
import { MailFields, type MailForm, mailSource } from "./MailFields";

const WAYS = ["paste", "mail", "address", "command"] as const;
const EXAMPLE = '{ "mcpServers": { "memory": { "command": "mcp-server-memory" } } }';

/** A command line's words. Quotes hold words together; nothing else is special, since no shell runs it. */
function wordsOf(line: string): string[] {
  const words = line.match(/(?:"[^"]*"|'[^']*'|\S)+/g) ?? [];
  return words.map((word) => word.replace(/"([^"]*)"|'([^']*)'/g, "$1$2"));
}

function variablesOf(text: string): Record<string, string> {
  const lines = text.split("\n").filter((line) => line.trim());
  const pairs = lines.map((line) => {
    const [, name, value] = line.match(/^\s*([^=\s]+)\s*=\s*(.*?)\s*$/) ?? [];
    if (!name) throw new Error(t("apps.variables.hint"));
    return [name, value];
  });
  return Object.fromEntries(pairs);
}

export function ConnectDialog(props: {
  onConnected: (apps: ConnectedApp[]) => void;
  onClose: () => void;
}): JSX.Element {
  const { agents } = configured();
  const [way, setWay] = useState<(typeof WAYS)[number]>("paste");
  const [form, setForm] = useState({
    agent: "default",
    text: "",
    name: "",
    url: "",
    key: "",
    line: "",
    env: "",
  });
  const [mail, setMail] = useState<MailForm>({});
  const [partly, setPartly] = useState<{ connected: string[]; leftOut: string[] }>();
  const bound = (field: keyof typeof form) => ({
    value: form[field],
    onChange: (value: string) => setForm((last) => ({ ...last, [field]: value })),
  });
  const { agent } = form;

  const paste = async (): Promise<void> => {
    setPartly(undefined);
    const body = { text: form.text };
    const all = await got(api.POST("/api/agents/{agent}/apps", { params: { path: { agent } }, body }));
    const apps = all.flatMap(({ app }) => (app ? [app] : []));
    const leftOut = all.flatMap(({ given, error }) =>
      error ? t("apps.left_out", { app: given, error }) : [],
    );
    if (leftOut.length === 0) props.onConnected(apps);
    else setPartly({ connected: apps.map(({ name }) => name), leftOut });
  };
  const source = (): AppSource => {
    if (way === "mail") return mailSource(mail);
    if (way === "address") {
      if (!URL.canParse(form.url.trim())) throw new Error(t("apps.url.hint"));
      const headers = form.key.trim() ? { Authorization: `Bearer ${form.key.trim()}` } : undefined;
      return { type: "remote", url: form.url.trim(), headers };
    }
    const [command = "", ...args] = wordsOf(form.line);
    return { type: "local", command, args, env: variablesOf(form.env) };
  };
  const connectOne = async (): Promise<void> => {
    const name = form.name.trim().toLowerCase().replace(/\s+/g, "-");
    if (!/^(?=.{1,32}$)[a-z\d-]+(_[a-z\d-]+)*$/.test(name)) throw new Error(t("apps.name.hint"));
    const request = { params: { path: { agent, name } }, body: source() };
    props.onConnected([await got(api.PUT("/api/agents/{agent}/apps/{name}", request))]);
  };

  const choose = (chosen: typeof way): void => {
    setWay(chosen);
    if (["", "mail"].includes(form.name)) bound("name").onChange(chosen === "mail" ? "mail" : "");
  };

  return (
    <Dialog title={t("apps.add")} onClose={props.onClose}>
      <Form verb={t("apps.connect")} onSubmit={way === "paste" ? paste : connectOne}>
        <Choices
          label={t("apps.way")}
          value={way}
          onChange={choose}
          options={WAYS.map((value) => ({ value, label: t(`apps.way.${value}`) }))}
        />
        {way === "mail" && <MailFields form={mail} onChange={setMail} />}
        {way === "paste" ? (
          <TextField
            label={t("apps.json")}
            hint={t("apps.json.hint")}
            placeholder={EXAMPLE}
            rows={6}
            required
            {...bound("text")}
          />
        ) : (
          <TextField label={t("apps.name")} hint={t("apps.name.hint")} required {...bound("name")} />
        )}
        {way === "address" && (
          <>
            <TextField label={t("apps.url")} hint={t("apps.url.hint")} required {...bound("url")} />
            <TextField label={t("apps.key")} hint={t("apps.key.hint")} secret {...bound("key")} />
          </>
        )}
        {way === "command" && (
          <>
            <TextField label={t("apps.command")} required {...bound("line")} />
            <TextField
              label={t("apps.variables")}
              hint={t("apps.variables.hint")}
              rows={2}
              {...bound("env")}
            />
          </>
        )}
        {agents.length > 1 && (
          <Select
            label={t("apps.agent")}
            options={agents.map(({ name }) => ({ value: name, label: name }))}
            {...bound("agent")}
          />
        )}
        {(way === "paste" || way === "command") && <Notice tone="neutral">{t("apps.own_program")}</Notice>}
        {way === "paste" && partly && (
          <Notice tone="alarm" role="alert">
            {partly.connected.length > 0 && (
              <p>{t("apps.connected", { apps: partly.connected.join(", ") })}</p>
            )}
            {partly.leftOut.map((line) => (
              <p key={line}>{line}</p>
            ))}
          </Notice>
        )}
      </Form>
    </Dialog>
  );
}
