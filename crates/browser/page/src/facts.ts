// What is read from a page just before the agent acts on it. The shapes are those of `tapfirst-classify`.

import {
  attribute,
  attributes,
  clip,
  closest,
  formFields,
  lineage,
  type Scope,
  scopes,
  selectAll,
  tidy,
  visible,
} from "./dom";
import { hintsOf, isControlRole, isEditor, labelOf, NAME_LIMIT, nameOf, roleOf, textOf } from "./names";
import { listening } from "./outline";
import { prices } from "./prices";
import { numberOf } from "./refs";
import { agentsValue, isCodeBox, isPassword } from "./secrets";

const FIELD_LIMIT = 400;
const VALUE_LIMIT = 500_000;
const FIELDS = "input, textarea, select, [contenteditable]";
const DIALOG = "dialog, [role=dialog], [role=alertdialog]";
const MENU = "[role=menu], [role=menubar], [role=toolbar], [role=tablist], nav";
const HEADING = "h1, h2, h3, h4, h5, h6, legend, [role=heading]";
const ROW = "tr, li, article, [role=row], [role=listitem], [role=article]";
const PRESSED = "button, select, [role=button], [role=menuitem]";
const CHOSEN = "[aria-selected=true], .selected, input[type=checkbox]:checked";
const NOTICE_LIMIT = 500;
const MOST_SELECTED = 20;
const BUTTON_TYPES = /^(submit|button|reset|image)$/;

interface PageField {
  name: string;
  label: string;
  kind: string;
  autocomplete: string;
  value: string;
  shown: string;
  initial?: string;
}

export interface Control {
  role: string;
  name: string;
  text: string;
  hints: string;
  href?: string;
  heading: string;
  topic: string;
  notice: string;
  row: string;
  selected: string[];
  checked?: boolean;
  unfolds: boolean;
  floats: boolean;
  surroundings: string;
  submit: string;
  fields: PageField[];
}

export interface Page {
  url: string;
  title: string;
  language: string;
  inputs: string[];
  frames: { url: string; hints: string }[];
  prices: string[];
  rows: string[];
}

export interface Facts {
  control?: Control;
  page: Page;
  element: number;
}

/** The field's name, or else the words just before it, as in a form laid out with a table. */
function fieldLabel(element: Element): string {
  const name = nameOf(element, "textbox");
  if (name || !visible(element)) return name;
  const before = element.previousSibling?.textContent?.trim() ? element : element.parentElement;
  const neighbour = before?.previousElementSibling;
  const words =
    before === element && element.previousSibling instanceof Text ? element.previousSibling.data : "";
  const text = tidy(words) || (neighbour && !neighbour.querySelector(FIELDS) ? textOf(neighbour) : "");
  return text.length <= 60 ? text : "";
}

function submits(element: Element): boolean {
  return /^(submit|image)$/.test((element as HTMLInputElement).type) && element.matches("input, button");
}

/** What each field held before the agent first wrote in it. A page may use it again at another address. */
const originals = new WeakMap<Element, { text: string; address: string }>();

function textIn(field: Element): string {
  const isPlain = field instanceof HTMLInputElement || field instanceof HTMLTextAreaElement;
  return (isPlain ? agentsValue(field) : isEditor(field) ? field.innerText.trim() : "").slice(0, VALUE_LIMIT);
}

export function noteOriginal(field: Element): void {
  if (originals.get(field)?.address === location.href || isPassword(field)) return;
  originals.set(field, { text: textIn(field), address: location.href });
}

function fieldOf(element: Element): PageField[] {
  const field: PageField = {
    name: attribute(element, "name") || attribute(element, "id"),
    label: fieldLabel(element),
    kind: element.localName,
    autocomplete: isCodeBox(element) ? "one-time-code" : attribute(element, "autocomplete"),
    value: "",
    shown: "",
  };
  if (submits(element)) {
    Object.assign(field, {
      kind: "submit",
      label: nameOf(element, "button"),
      value: attribute(element, "value"),
    });
  } else if (element instanceof HTMLSelectElement) {
    const chosen = [...element.selectedOptions];
    field.value = chosen.map((option) => option.value).join(", ");
    const words = chosen.map((option) => tidy(option.label)).join(", ");
    if (words !== field.value) field.shown = words;
    const before = [...element.options].filter((option) => option.defaultSelected);
    if (before.some((option) => !option.selected))
      field.initial = before.map((option) => tidy(option.label)).join(", ");
  } else if (element instanceof HTMLInputElement && /^(checkbox|radio)$/.test(element.type)) {
    if (element.type === "radio" && !element.checked) return [];
    field.kind = element.type;
    field.value = element.checked ? element.value : "";
    if (element.defaultChecked && !element.checked) field.initial = element.value;
    const group = element.type === "radio" && element.closest("fieldset, [role=radiogroup]");
    if (element.type === "radio") field.shown = field.label;
    if (group) field.label = labelOf(group) || field.label;
  } else if (element instanceof HTMLInputElement || element instanceof HTMLTextAreaElement) {
    if (BUTTON_TYPES.test(element.type)) return [];
    field.kind = isPassword(element) ? "password" : element.type;
    field.value = textIn(element);
    const edited = element.defaultValue !== element.value && field.kind !== "password";
    if (edited) field.initial = element.defaultValue.slice(0, VALUE_LIMIT);
  } else if (isEditor(element)) {
    field.kind = "editable";
    field.value = textIn(element);
  } else {
    return [];
  }
  const original = originals.get(element);
  if (original?.address === location.href && original.text !== field.value) field.initial = original.text;
  return [field];
}

function formOf(element: Element): HTMLFormElement | undefined {
  const form = (element as HTMLInputElement).form ?? closest(element, (above) => above.localName === "form");
  return form instanceof HTMLFormElement ? form : undefined;
}

function fieldsAround(element: Element, form: HTMLFormElement | undefined, roots: Scope[]): Element[] {
  if (form) return [...new Set([...formFields(form), ...selectAll(scopes(form), FIELDS)])];
  const dialog = closest(element, (above) => above.matches(DIALOG));
  return selectAll(dialog ? scopes(dialog) : roots, FIELDS).filter(visible);
}

/** The title of the dialog around the element, or else the nearest heading before it. */
function headingOf(element: Element): string {
  const dialog = closest(element, (above) => above.matches(DIALOG));
  if (dialog) {
    const title = dialog.querySelector(HEADING);
    return labelOf(dialog) || textOf(title ?? dialog);
  }
  for (const above of lineage(element)) {
    const last = [...above.querySelectorAll(HEADING)].findLast((heading) => {
      const precedes = heading.compareDocumentPosition(element) & Node.DOCUMENT_POSITION_FOLLOWING;
      const elsewhere = heading.localName === "legend" && !heading.parentElement?.contains(element);
      return precedes && !elsewhere && visible(heading);
    });
    if (last) return textOf(last);
    if (above.matches("nav, header, footer, aside, main")) break;
  }
  return "";
}

function topicOf(element: Element): string {
  const main = closest(element, (above) => above.matches("main, [role=main]")) ?? document;
  const heading = [...main.querySelectorAll("h1")].find(visible);
  return heading ? clip(textOf(heading), NAME_LIMIT) : "";
}

function isShort(element: Element): boolean {
  return element.textContent.length <= 20 * NOTICE_LIMIT && tidy(element.textContent).length <= NOTICE_LIMIT;
}

/** A dialog or form with nothing to fill in only asks, and then its words say what about. */
function noticeOf(element: Element, form: HTMLFormElement | undefined): string {
  const around = closest(element, (above) => above.matches(DIALOG)) ?? form?.parentElement;
  if (!(around instanceof HTMLElement) || !isShort(around)) return "";
  const hasField = [...around.querySelectorAll(FIELDS)].some((field) => !submits(field) && visible(field));
  return hasField ? "" : tidy(around.innerText);
}

/** What the row or list item around the element says, apart from its buttons. */
function rowOf(element: Element): string {
  // A table's row goes before the list of links inside it, unless the table lays out the whole page.
  const isRecord = (above: Element) =>
    above.matches("tr, [role=row]") && isShort(above) && !above.querySelector("table, nav, h1, h2");
  const row =
    closest(element, isRecord) ?? closest(element, (above) => above !== element && above.matches(ROW));
  const isSidebar =
    row !== undefined && row.querySelectorAll("input[type=text], input:not([type])").length > 1;
  return row && !isSidebar && !closest(row, (above) => above.matches(MENU)) ? wordsIn(row, element) : "";
}

/** One line for each piece of text, so that a row's first cell can be told from the rest. */
function wordsIn(row: Element, without?: Element): string {
  const texts = document.createTreeWalker(row, NodeFilter.SHOW_TEXT);
  let words = "";
  while (words.length < NAME_LIMIT && texts.nextNode()) {
    const [parent, text] = [texts.currentNode.parentElement, tidy(texts.currentNode.textContent ?? "")];
    if (text && parent && !without?.contains(parent) && !parent.closest(PRESSED) && visible(parent))
      words += `${text}\n`;
  }
  return words.trimEnd().slice(0, NAME_LIMIT);
}

/** The rows that a toolbar's button would act on. */
function selectedRows(roots: Scope[]): string[] {
  const rows = selectAll(roots, CHOSEN).map((chosen) =>
    chosen.closest(MENU)
      ? null
      : (chosen.closest("tbody > tr, [role=row]") ?? (chosen.matches("li") ? chosen : null)),
  );
  const shown = [...new Set(rows)].slice(0, MOST_SELECTED).filter((row) => row !== null);
  return shown.filter(visible).map((row) => wordsIn(row));
}

function isChecked(element: Element): boolean | undefined {
  if (element instanceof HTMLInputElement && element.type === "checkbox") return element.checked;
  return element.hasAttribute("aria-checked") ? attribute(element, "aria-checked") === "true" : undefined;
}

/** The words of the buttons that post this page's own address back, as one that asks "Are you sure?" does. */
export function confirmations(): string[] {
  const postsBack = (form: Element) =>
    attribute(form, "method").toLowerCase() === "post" &&
    URL.parse(attribute(form, "action"), location.href)?.pathname === location.pathname &&
    !form.querySelector(":is(tr, li) input[type=checkbox]");
  const forms = selectAll(scopes(document), "form").filter(postsBack);
  const buttons = forms.flatMap((form) => [...form.querySelectorAll("input, button")].filter(submits));
  return buttons.filter(visible).map((button) => nameOf(button, "button"));
}

/** The thing that a click on this element operates. */
function operated(element: Element): Element {
  const control = closest(element, (above) => isControlRole(roleOf(above)) || above.localName === "label");
  if (control) return (control instanceof HTMLLabelElement && control.control) || control;
  const near = [...lineage(element)].slice(0, 4);
  const listens = (above: Element) => listening.has(above) || above.hasAttribute("onclick");
  return near.find((above) => listens(above) && above.textContent.length <= NAME_LIMIT) ?? element;
}

function fieldHints(element: Element): string {
  if (!element.matches(FIELDS)) return "";
  const type = isPassword(element) ? "password" : attribute(element, "type");
  return `${type} ${clip(attributes(element, "autocomplete", "placeholder"), NAME_LIMIT)}`;
}

export function controlOf(target: Element, roots: Scope[] = scopes(document)): Control | undefined {
  const element = operated(target);
  const role = roleOf(element) || "generic";
  if (role === "generic" && element.matches("body, html")) return undefined;
  const name = nameOf(element, role);
  const text = element.matches(FIELDS) ? "" : clip(textOf(element), NAME_LIMIT);
  const form = formOf(element);
  const fields = fieldsAround(element, form, roots);
  const submit = form && fields.find(submits);
  const ancestors = [...lineage(element)].slice(1, 9).filter((above) => !above.matches("body, html"));
  const surroundings = ancestors.map(
    (above) => `${roleOf(above)} ${clip(attributes(above, "id", "class"), 100)}`,
  );
  return {
    role,
    name,
    text: text === name ? "" : text,
    hints: tidy(`${hintsOf(element)} ${fieldHints(element)}`),
    href: element instanceof HTMLAnchorElement && element.href ? element.href : undefined,
    heading: clip(headingOf(element), NAME_LIMIT),
    topic: topicOf(element),
    notice: noticeOf(element, form),
    row: rowOf(element),
    selected: selectedRows(roots),
    checked: isChecked(element),
    unfolds: element.matches("summary, [aria-expanded], [aria-haspopup]:not([aria-haspopup=false])"),
    floats: closest(element, (above) => above.matches(`${DIALOG}, [role=menu]`)) !== undefined,
    surroundings: tidy(surroundings.join(" ")),
    submit: submit ? nameOf(submit, "button") : "",
    fields: fields.slice(0, FIELD_LIMIT).flatMap(fieldOf),
  };
}

export function pageOf(roots: Scope[] = scopes(document)): Page {
  const inputs = selectAll(roots, "input, textarea, select").filter(
    (input) => !BUTTON_TYPES.test((input as HTMLInputElement).type) && visible(input),
  );
  const frames = selectAll(roots, "iframe, frame").filter(visible) as HTMLIFrameElement[];
  return {
    url: location.href,
    title: clip(tidy(document.title), NAME_LIMIT),
    language: document.documentElement.lang ?? "",
    inputs: inputs.slice(0, FIELD_LIMIT).map((input) => {
      const words = [
        attributes(input, "name", "id"),
        labelOf(input),
        attributes(input, "placeholder", "autocomplete"),
      ];
      return clip(tidy(words.join(" ")), NAME_LIMIT);
    }),
    frames: frames.slice(0, FIELD_LIMIT).map((frame) => ({
      url: frame.src.slice(0, 2000),
      hints: clip(attributes(frame, "title", "name", "id"), NAME_LIMIT),
    })),
    ...prices(roots),
  };
}

export function factsOf(element: Element): Facts {
  const roots = scopes(document);
  return { control: controlOf(element, roots), page: pageOf(roots), element: numberOf(operated(element)) };
}
