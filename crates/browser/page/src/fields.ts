// Putting a value into a field, by what the field is.

import { planBoxes } from "./boxes";
import { choose, isDrawnList } from "./choices";
import { closest, focused, scopes, selectAll, tidy, visible } from "./dom";
import { CHECKED_ROLES, isEditor, mention, nameOf, roleOf } from "./names";
import { numberOf, unfit } from "./refs";

const FIELDS = "input:not([type=hidden]), textarea, select, [contenteditable]";
/** Inputs that take no typed text, with an example of what they do take. */
const PICKED: Record<string, string> = {
  color: "#336699",
  date: "2030-12-31",
  "datetime-local": "2030-12-31T23:59",
  month: "2030-12",
  range: "a number within its range and step",
  time: "23:59",
  week: "2030-W52",
};

/** What the host does next: type over the selection or over everything, type into boxes, choose, call `assign`, click, or nothing. */
export type Plan =
  "type" | "retype" | "choose" | { boxes: string[] } | { assign: number } | { click: number } | "done";

function takesText(element: Element): boolean {
  if (element instanceof HTMLInputElement) {
    return /^(text|search|email|url|tel|password|number)$/.test(element.type);
  }
  return (
    element instanceof HTMLTextAreaElement ||
    (element instanceof HTMLElement && element.isContentEditable) ||
    isEditor(element)
  );
}

/** An editor keeps its own text and selection. It may draw only a part, or take keys in a field out of sight. */
function keepsOwnText(field: Element): boolean {
  if (!(field instanceof HTMLTextAreaElement)) return !(field instanceof HTMLInputElement);
  const { display } = getComputedStyle(field.parentElement ?? field);
  return field.offsetWidth < 10 || (display === "block" && (field.parentElement ?? field).clientWidth < 10);
}

/** The field itself, when given its label or a wrapper around it. */
export function fieldAt(element: Element): Element {
  if (element.matches(FIELDS) || CHECKED_ROLES.has(roleOf(element))) return element;
  if (element instanceof HTMLLabelElement && element.control) return element.control;
  const inside = selectAll(scopes(element), FIELDS).filter(visible);
  return (inside.length === 1 ? inside[0] : closest(element, isEditor)) ?? element;
}

export function requireEnabled(element: Element): void {
  if (element.matches(":disabled")) throw unfit("it is disabled");
}

function planTick(box: Element, value: string): Plan {
  const checked = (one: Element) =>
    one instanceof HTMLInputElement ? one.checked : one.ariaChecked === "true";
  const wanted = tidy(value).toLowerCase();
  if (box instanceof HTMLInputElement && box.type === "radio" && !/^(true|false)$/.test(wanted)) {
    const radios = (box.getRootNode() as ParentNode).querySelectorAll<HTMLInputElement>("input[type=radio]");
    const named = [...radios]
      .filter((radio) => radio.name === box.name && radio.form === box.form)
      .find((radio) => [nameOf(radio, "radio"), radio.value].some((word) => word.toLowerCase() === wanted));
    if (named) return named.checked ? "done" : { click: numberOf(named) };
  }
  const on = /^(true|on|yes|checked|1)$/.test(wanted);
  if (!on && !/^(false|off|no|unchecked|0|)$/.test(wanted)) throw unfit('its value is "true" or "false"');
  if (checked(box) === on) return "done";
  if (!on && roleOf(box) === "radio") throw unfit("a radio button is cleared by choosing another one");
  return { click: numberOf(box) };
}

/** For a text field, this also takes the focus and selects the old text. */
export function plan(field: Element, value: string): Plan {
  requireEnabled(field);
  if (CHECKED_ROLES.has(roleOf(field))) return planTick(field, value);
  if (isDrawnList(field) && (!takesText(field) || field.hasAttribute("readonly"))) return "choose";
  if (field.hasAttribute("readonly")) throw unfit("it is read-only");
  if (field instanceof HTMLSelectElement || (field instanceof HTMLInputElement && field.type in PICKED)) {
    return { assign: numberOf(field) };
  }
  if (!takesText(field)) throw unfit(`${mention(field)} takes no text. Click it, or use the arrow keys`);
  if (!visible(field)) throw unfit("it is not visible");
  const boxes = planBoxes(field, value);
  if (field.matches("[type=number]") && Number.isNaN(Number(boxes?.join("") ?? value)))
    throw unfit("it takes only a number");
  if (boxes) return { boxes };
  const before = focused();
  (field as HTMLElement).focus();
  // Taking the focus can bring up something that disables the form, and the text would be lost unnoticed.
  requireEnabled(field);
  // Some search boxes hand the focus to a larger one.
  const active = focused();
  if (!takesText(active) || (active !== field && active === before)) {
    throw unfit("it does not take the focus. A dialog may be in front of it");
  }
  if (active instanceof HTMLInputElement || active instanceof HTMLTextAreaElement) active.select();
  else getSelection()?.selectAllChildren(active);
  return keepsOwnText(active) ? "retype" : "type";
}

function pick(input: HTMLInputElement, value: string): void {
  const before = input.value;
  input.value = value;
  const fits =
    input.type === "range" ? +input.value === +value : input.value.toLowerCase() === value.toLowerCase();
  if (fits) return;
  input.value = before;
  throw unfit(`it takes a value such as ${PICKED[input.type]}`);
}

/** Sets a list or a picker, whose pop-ups are not part of the page. */
export function assign(field: Element, values: string[]): void {
  requireEnabled(field);
  if (field instanceof HTMLSelectElement) choose(field, values);
  else if (field instanceof HTMLInputElement && field.type in PICKED) pick(field, values.join().trim());
  else throw unfit("it is not marked as a list. Click it, then click the option");
  field.focus();
  tellChanged(field);
}

export function tellChanged(field: Element): void {
  field.dispatchEvent(new Event("input", { bubbles: true, composed: true }));
  field.dispatchEvent(new Event("change", { bubbles: true }));
}
