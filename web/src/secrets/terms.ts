import type { Card, Part } from "../api/types";
import { isPhrase, t } from "../words/language";

/** What a secret's card names is tapfirst's own wording, so it is translated. A page's labels are not. */
export function partsOf({ kind, parts }: Card): Part[] {
  if (kind !== "secret") return parts;
  return parts.map((part) => ({
    ...part,
    fields: part.fields.map((field) => {
      const phrase = `terms.${field.name}`;
      return isPhrase(phrase) ? { ...field, label: t(phrase) } : field;
    }),
  }));
}
