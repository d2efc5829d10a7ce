// Choosing from lists: native ones, and those that a page draws itself.

import { attribute, clip, scopes, selectAll, tidy, visible } from "./dom";
import { nameOf, quote, roleOf } from "./names";
import { numberOf, unfit } from "./refs";

const OPTIONS = "[role=option], [role=menuitemradio], [role=menuitem], [role=treeitem]";

/** The option with these words or this value. Case counts only where it tells two apart. */
function match<T extends Element>(options: T[], wanted: string, words: (option: T) => string): T {
  const option =
    options.find((one) => words(one) === tidy(wanted)) ??
    options.find((one) => (one.getAttribute("value") ?? one.getAttribute("data-value")) === wanted) ??
    options.find((one) => words(one).toLowerCase() === tidy(wanted).toLowerCase());
  if (option?.matches(":disabled, [aria-disabled=true]"))
    throw unfit(`the option ${quote(wanted)} is disabled`);
  if (option) return option;
  const offered = clip(options.map((one) => quote(words(one))).join(", "), 1000);
  throw unfit(`it has no option ${quote(wanted)}. It has ${offered || "none"}`);
}

export function choose(select: HTMLSelectElement, values: string[]): void {
  if (values.length > 1 && !select.multiple) throw unfit("it takes only one option");
  const options = [...select.options];
  const chosen = values.map((value) => match(options, value, ({ label }) => tidy(label)));
  for (const option of options) option.selected = chosen.includes(option);
}

/** Whether it says that it is a list, or opens one. */
export function isDrawnList(element: Element): boolean {
  if (element instanceof HTMLSelectElement) return false;
  return /^(combobox|listbox)$/.test(roleOf(element)) || element.ariaHasPopup === "listbox";
}

function optionsIn(lists: (Document | Element)[]): Element[] {
  return selectAll(lists.flatMap(scopes), OPTIONS).filter(visible);
}

/** Options that were there before the list was opened belong to another one. */
let others = new WeakSet<Element>();

/** The option to click, "chosen" if it already is, or "closed" while the list shows none. */
export function optionOf(
  list: Element,
  wanted: string,
  opened: boolean,
): { click: number } | "chosen" | "closed" {
  const root = list.getRootNode() as Document | ShadowRoot;
  const ids = `${attribute(list, "aria-controls")} ${attribute(list, "aria-owns")}`.split(" ");
  let options = optionsIn([list, ...ids.flatMap((id) => root.getElementById(id) ?? [])]);
  if (options.length === 0) {
    const all = optionsIn([document]);
    if (!opened) others = new WeakSet(list.ariaExpanded === "true" ? [] : all);
    options = all.filter((option) => !others.has(option));
  }
  if (options.length === 0) return "closed";
  const option = match(options, wanted, (one) => nameOf(one, "option"));
  // Where several can be chosen, a second click would take it back.
  const stays = option.ariaSelected === "true" && option.closest("[aria-multiselectable=true]");
  return stays ? "chosen" : { click: numberOf(option) };
}
