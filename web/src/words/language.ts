/** The owner's language, which follows the browser, and the sentences in it. */

import type english from "./en.json";

export type Phrase = keyof typeof english;
type Stem<P> = P extends `${infer S}.other` ? S : never;
type Values = Record<string, string | number>;

// The type makes a phrase that is missing from a language a compile error.
const catalogues: Record<string, () => Promise<{ default: Record<Phrase, string> }>> = {
  en: () => import("./en.json"),
  nl: () => import("./nl.json"),
  fr: () => import("./fr.json"),
};

const base = (tag: string): string => tag.toLowerCase().replace(/-.*/, "");

/** With its region, so that dates and amounts look as they do at home. */
export const locale: string = navigator.languages.find((tag) => base(tag) in catalogues) ?? "en";
export const language: string = base(locale);

const phrases = (await catalogues[language]?.())?.default;
const plurals = new Intl.PluralRules(locale);

export function t(phrase: Phrase, values: Values = {}): string {
  return (phrases?.[phrase] ?? phrase).replace(/\{(\w+)\}/g, (_, name: string) => String(values[name] ?? ""));
}

export function counted(stem: Stem<Phrase>, count: number, values: Values = {}): string {
  const form = plurals.select(count) === "one" ? "one" : "other";
  return t(`${stem}.${form}`, { ...values, count: count.toLocaleString(locale) });
}

/** For words that the API does not list, such as the names of tools. */
export function isPhrase(text: string): text is Phrase {
  return phrases !== undefined && Object.hasOwn(phrases, text);
}
