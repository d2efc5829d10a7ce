/** The schedules that most people want, as cron fields and as words. */

import { locale, t } from "../words/language";

export const REPEATS = ["hourly", "daily", "weekdays", "weekly", "monthly", "cron"] as const;

export interface Plan {
  repeat: (typeof REPEATS)[number];
  /** As `07:30`. */
  time: string;
  /** From 0, Sunday. */
  weekday: string;
  day: string;
  cron: string;
}

export const USUAL: Plan = { repeat: "daily", time: "08:00", weekday: "1", day: "1", cron: "0 8 * * *" };

export function cronOf(plan: Plan): string {
  const [hour, minute] = plan.time.split(":").map(Number);
  return {
    hourly: "0 * * * *",
    daily: `${minute} ${hour} * * *`,
    weekdays: `${minute} ${hour} * * 1-5`,
    weekly: `${minute} ${hour} * * ${plan.weekday}`,
    monthly: `${minute} ${hour} ${plan.day} * *`,
    cron: plan.cron,
  }[plan.repeat];
}

/** The simplest plan that gives exactly these fields. */
export function planOf(cron: string): Plan {
  const [minute = "", hour = "", day = "", , weekday = ""] = cron.split(" ");
  const plan = {
    time: /^\d+ \d+ /.test(cron) ? `${hour.padStart(2, "0")}:${minute.padStart(2, "0")}` : USUAL.time,
    weekday: /^[0-6]$/.test(weekday) ? weekday : USUAL.weekday,
    day: /^([1-9]|1\d|2[0-8])$/.test(day) ? day : USUAL.day,
    cron,
  };
  return { ...plan, repeat: REPEATS.find((repeat) => cronOf({ ...plan, repeat }) === cron) ?? "cron" };
}

export function weekdayName(weekday: string): string {
  // 1 January 2023 was a Sunday.
  return new Date(2023, 0, 1 + Number(weekday)).toLocaleDateString(locale, { weekday: "long" });
}

export function inWords(cron: string): string {
  const plan = planOf(cron);
  const time = new Date(`2023-01-01T${plan.time}`).toLocaleTimeString(locale, { timeStyle: "short" });
  return t(`schedule.${plan.repeat}`, { time, weekday: weekdayName(plan.weekday), day: plan.day, cron });
}
