import type { JSX } from "preact";
import { type Phrase, t } from "../words/language";
import { to } from "./route";

/** Links to the views of one screen. The first is the one without a path of its own. */
export function Tabs(props: {
  label: string;
  under: string[];
  here: string;
  views: Record<string, Phrase>;
}): JSX.Element {
  return (
    <nav class="tabs" aria-label={props.label}>
      {Object.entries(props.views).map(([path, name]) => (
        <a
          key={path}
          href={path ? to(...props.under, path) : to(...props.under)}
          aria-current={path === props.here ? "page" : undefined}
        >
          {t(name)}
        </a>
      ))}
    </nav>
  );
}
