/** Writing a rule, with a preview of what it would have done. */

import { ArrowRight } from "lucide-preact";
import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { api, got } from "../api/client";
import { configured } from "../api/live";
import type { Effect, Kind, NewRule } from "../api/types";
import { buys, KINDS } from "../card/kinds";
import { Dialog } from "../ui/Dialog";
import { Choices, Select, TextField } from "../ui/fields";
import { Notice, type Tone } from "../ui/layout";
import { Form, useLoad } from "../ui/waiting";
import { counted, t } from "../words/language";
import { hasSite, titleOf } from "../words/sentences";

export const EFFECT_TONES: Record<Effect, Tone> = { allow: "accent", ask: "money", deny: "alarm" };
const TYPING_PAUSE_MS = 300;
const PREVIEWED = 6;

type Fact = "site" | "tool" | "command" | "recipients" | "file_types" | "over";

/** Only the fields that can narrow this kind of action are offered. */
function factsOf(kind: Kind): Fact[] {
  const sends = buys(kind) || ["send", "delete", "app"].includes(kind);
  const offered: Record<Fact, boolean> = {
    site: hasSite({ kind }),
    tool: kind === "app",
    command: ["command", "outside", "network"].includes(kind),
    recipients: sends,
    file_types: sends,
    over: buys(kind),
  };
  return (Object.keys(offered) as Fact[]).filter((fact) => offered[fact]);
}

export function RuleDialog({ onClose }: { onClose: () => void }): JSX.Element {
  const [effect, setEffect] = useState<Effect>("ask");
  const [kind, setKind] = useState<Kind>("send");
  const [agent, setAgent] = useState("");
  const [typed, setTyped] = useState<Partial<Record<Fact, string>>>({});

  const one = (fact: Fact): string | undefined =>
    (factsOf(kind).includes(fact) && typed[fact]?.trim()) || undefined;
  // The server splits a list, as only it knows how people paste names and addresses.
  const many = (fact: Fact): string[] => [one(fact) ?? []].flat();
  const rule: NewRule = {
    effect,
    kind,
    agent: agent || null,
    site: one("site"),
    tool: one("tool"),
    command: one("command"),
    over: one("over"),
    recipients: many("recipients"),
    file_types: many("file_types"),
  };
  const agents = configured().agents.map(({ name }) => ({ value: name, label: name }));
  return (
    <Dialog title={t("rules.add")} onClose={onClose}>
      <Form verb={t("rules.save")} onSubmit={() => api.POST("/api/rules", { body: rule }).then(onClose)}>
        <Choices
          label={t("rules.effect")}
          value={effect}
          onChange={setEffect}
          options={(["allow", "ask", "deny"] as const).map((value) => ({
            value,
            label: t(`effect.${value}`),
          }))}
        />
        <div class="field-pair">
          <Select
            label={t("rules.kind")}
            value={kind}
            onChange={setKind}
            options={(Object.keys(KINDS) as Kind[]).map((value) => ({ value, label: t(`kind.${value}`) }))}
          />
          <Select
            label={t("agent")}
            value={agent}
            onChange={setAgent}
            options={[{ value: "", label: t("rules.every_agent") }, ...agents]}
          />
          {factsOf(kind).map((fact) => (
            <TextField
              key={fact}
              label={t(`fact.${fact}`)}
              placeholder={t(`fact.${fact}.any`)}
              value={typed[fact] ?? ""}
              onChange={(text) => setTyped({ ...typed, [fact]: text })}
            />
          ))}
        </div>
        <Preview rule={JSON.stringify(rule)} />
      </Form>
    </Dialog>
  );
}

function Preview({ rule }: { rule: string }): JSX.Element {
  const [settled, setSettled] = useState(rule);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(rule), TYPING_PAUSE_MS);
    return () => clearTimeout(timer);
  }, [rule]);
  const { value: fitted, error } = useLoad(
    () => got(api.POST("/api/rules/preview", { body: JSON.parse(settled) })),
    [settled],
  );
  const changed = (fitted ?? []).toSorted((a, b) => Number(a.was === a.would) - Number(b.was === b.would));
  return (
    <div class="preview" role="status">
      <h3>{t("preview")}</h3>
      {error && <Notice tone="money">{error}</Notice>}
      {fitted && (
        <p class="quiet">{fitted.length > 0 ? counted("preview.fits", fitted.length) : t("preview.none")}</p>
      )}
      {changed.slice(0, PREVIEWED).map((action, index) => (
        <p key={index} class="row">
          <span class="item-text">{titleOf(action)}</span>
          <span class="quiet">{t(`was.${action.was}`)}</span>
          <ArrowRight class="quiet" />
          <span class={`pill ${EFFECT_TONES[action.would]}`}>{t(`effect.${action.would}`)}</span>
        </p>
      ))}
    </div>
  );
}
