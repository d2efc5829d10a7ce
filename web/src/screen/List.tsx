/** The list of a page's drop-down. */

import { Fragment, type JSX } from "preact";
import { useRef, useState } from "preact/hooks";
import { Button } from "../ui/Button";
import { t } from "../words/language";
import { type Asking, Panel } from "./Panel";

/** A longer list can be searched. */
const SHORT = 12;

export function List({ question: { id, choices }, send }: Asking<"list">): JSX.Element {
  const [wanted, setWanted] = useState("");
  const search = useRef<HTMLInputElement>(null);
  const list = useRef<HTMLDivElement>(null);
  const shown = choices
    .map((choice, index) => ({ ...choice, index }))
    .filter(({ words }) => words.toLowerCase().includes(wanted.trim().toLowerCase()));
  const buttons = (): HTMLElement[] => [...(list.current?.querySelectorAll<HTMLElement>(":enabled") ?? [])];
  const dismiss = (): void => send({ type: "dismiss", id });
  const move = (event: KeyboardEvent): void => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) {
      event.preventDefault();
      buttons()[buttons().indexOf(event.target as HTMLElement) + step]?.focus();
    } else if (/^\S$/.test(event.key) && !event.ctrlKey && !event.metaKey) search.current?.focus();
  };
  return (
    <Panel title={t("screen.list")} onCancel={dismiss} onSubmit={() => buttons()[0]?.click()}>
      {choices.length > SHORT && (
        <input
          ref={search}
          class="input"
          aria-label={t("screen.list.filter")}
          placeholder={t("screen.list.filter")}
          value={wanted}
          onInput={(event) => setWanted(event.currentTarget.value)}
          onKeyDown={move}
        />
      )}
      <div class="page-list" ref={list}>
        {shown.map(({ words, group, chosen, disabled, index }, at) => (
          <Fragment key={index}>
            {group && group !== shown[at - 1]?.group && (
              <p class="small quiet" dir="auto">
                {group}
              </p>
            )}
            <button
              type="button"
              dir="auto"
              disabled={disabled}
              aria-current={chosen}
              onKeyDown={move}
              onClick={() => send({ type: "choose", id, index })}
            >
              {words || "–"}
            </button>
          </Fragment>
        ))}
      </div>
      <div class="row form-end">
        <Button onClick={dismiss}>{t("cancel")}</Button>
      </div>
    </Panel>
  );
}
