import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { api, got } from "../api/client";
import { configured } from "../api/live";
import type { Routine } from "../api/types";
import { Dialog } from "../ui/Dialog";
import { Choices, Select, TextField } from "../ui/fields";
import { Form, useLoad } from "../ui/waiting";
import { digitsOf, when } from "../words/format";
import { t } from "../words/language";
import { cronOf, type Plan, planOf, REPEATS, USUAL, weekdayName } from "./schedule";

/** Edits the routine, or adds one whose name is not `taken`. */
export function RoutineDialog(props: {
  routine?: Routine;
  taken?: string[];
  onClose: () => void;
}): JSX.Element {
  const { routine, taken = [], onClose } = props;
  const [name, setName] = useState(routine?.name ?? "");
  const [goal, setGoal] = useState(routine?.goal ?? "");
  const [agent, setAgent] = useState(routine?.agent ?? "default");
  const [plan, setPlan] = useState(routine ? planOf(routine.schedule) : USUAL);
  const [asks, setAsks] = useState<"first" | "by_rules">(routine?.ask_first === false ? "by_rules" : "first");
  const [limit, setLimit] = useState(digitsOf(routine?.monthly_limit));
  const agents = configured().agents.map((it) => ({ value: it.name, label: it.name }));

  const save = async (): Promise<void> => {
    if (taken.includes(name.trim())) throw new Error(t("routines.exists", { name }));
    const body = {
      name,
      goal,
      agent,
      schedule: cronOf(plan),
      ask_first: asks === "first",
      paused: routine?.paused,
      monthly_limit: limit.trim() || null,
    };
    await api.POST("/api/routines", { body });
    onClose();
  };
  return (
    <Dialog title={routine ? routine.name : t("routines.add")} onClose={onClose}>
      <Form verb={t("save")} onSubmit={save}>
        {!routine && <TextField label={t("routines.name")} value={name} onChange={setName} required />}
        <TextField label={t("routines.goal")} rows={3} value={goal} onChange={setGoal} required />
        {agents.length > 1 && (
          <Select label={t("routines.agent")} value={agent} onChange={setAgent} options={agents} />
        )}
        <ScheduleFields plan={plan} onChange={setPlan} />
        <Choices
          label={t("routines.asks")}
          value={asks}
          onChange={setAsks}
          options={(["first", "by_rules"] as const).map((value) => ({
            value,
            label: t(`routines.asks.${value}`),
            hint: t(`routines.asks.${value}.hint`),
          }))}
        />
        <TextField
          label={t("spending.amount")}
          hint={t("routines.limit.hint")}
          value={limit}
          onChange={setLimit}
        />
      </Form>
    </Dialog>
  );
}

function ScheduleFields({ plan, onChange }: { plan: Plan; onChange: (plan: Plan) => void }): JSX.Element {
  const schedule = cronOf(plan);
  const next = useLoad(
    () => got(api.GET("/api/next-firings", { params: { query: { schedule } } })),
    [schedule],
  );
  const set = (change: Partial<Plan>): void => onChange({ ...plan, cron: schedule, ...change });
  const numbers = (length: number, number: (index: number) => number): string[] =>
    Array.from({ length }, (_, index) => String(number(index)));
  return (
    <>
      <Select
        label={t("routines.repeat")}
        value={plan.repeat}
        onChange={(repeat) => set({ repeat })}
        options={REPEATS.map((value) => ({ value, label: t(`routines.repeat.${value}`) }))}
      />
      {plan.repeat === "weekly" && (
        <Select
          label={t("routines.day")}
          value={plan.weekday}
          onChange={(weekday) => set({ weekday })}
          options={numbers(7, (index) => (index + 1) % 7).map((value) => ({
            value,
            label: weekdayName(value),
          }))}
        />
      )}
      {plan.repeat === "monthly" && (
        <Select
          label={t("routines.day")}
          value={plan.day}
          onChange={(day) => set({ day })}
          options={numbers(28, (index) => index + 1).map((value) => ({ value, label: value }))}
        />
      )}
      {plan.repeat === "cron" && (
        <TextField
          label={t("routines.cron")}
          hint={t("routines.cron.hint")}
          value={plan.cron}
          onChange={(cron) => set({ cron })}
          required
        />
      )}
      {plan.repeat !== "cron" && plan.repeat !== "hourly" && (
        <TextField
          label={t("routines.time")}
          time
          value={plan.time}
          onChange={(time) => set({ time })}
          required
        />
      )}
      <p class="small quiet" role="status">
        {next.error ?? (next.value && t("routines.next", { time: next.value.map(when).join(" · ") }))}
      </p>
    </>
  );
}
