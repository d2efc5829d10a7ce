// One walk over the document that yields the outline's lines.

import { attribute, clip, cutPoint, eachChild, focused, tidy, visible } from "./dom";
import {
  CHECKED_ROLES,
  FIELD_ROLES,
  GROUP_ROLES,
  hintsOf,
  isControlRole,
  isEditor,
  labelOf,
  NAME_LIMIT,
  nameOf,
  PRESSED_ROLES,
  quote,
  roleOf,
} from "./names";
import { numberOf, REF } from "./refs";
import { mayScroll, scrollState } from "./scroll";
import { shownText, shownValue } from "./secrets";
import { noteSign } from "./shadow";
import { signal } from "./signals";

const LINE_LIMIT = 2000;
const OPTION_LIMIT = 40;
const DEPTH_LIMIT = 24;
/** Below this only text is read, or the walk would run out of stack. */
const NESTING_LIMIT = 512;
const UNREAD = new Set(["script", "style", "noscript", "template", "head", "datalist"]);
const PROSE = new Set(["p", "pre", "dd", "dt", "blockquote", "body", "html"]);
const CELLS = new Set(["cell", "gridcell", "columnheader", "rowheader"]);
const PICTURES = new Set(["img", "canvas", "video", "audio", "iframe"]);
/** Most of a long text's elements, with no role of their own. */
const PHRASES = new Set([
  "span",
  "code",
  "em",
  "strong",
  "b",
  "i",
  "kbd",
  "var",
  "sub",
  "sup",
  "small",
  "mark",
]);
const INVITING =
  "[onclick], [onmousedown], [ondblclick], [onmouseover], [ondrop], [draggable=true], [tabindex='0']";
const INVITING_CURSORS = new Set(["pointer", "grab", "move"]);
const DRAWN = { visibilityProperty: true };
const MORE_THAN_WORDS = `[role], [contenteditable], ${INVITING}`;

const DULL_HINT = /^(.{1,2}|svg|icon|btn|button|form-control|small|tiny|compact|large)$/;

interface Item {
  role: string;
  name: string;
  states?: string;
  element?: Element;
  value?: string;
  children?: Item[];
}

/** What an element's ancestors decided for it. */
interface Around {
  pointer: boolean;
  /** The text here is hidden, or is already some control's name. */
  muted: boolean;
}

/** Elements that the page gave a pointer listener. */
export const listening = new WeakSet<EventTarget>();

/** Collects items, joining inline text into runs. */
class Run {
  readonly items: Item[] = [];
  text = "";

  flush(verbatim = false): Item[] {
    const name = verbatim ? this.text.trim() : this.text && tidy(this.text);
    if (name) this.items.push({ role: "text", name });
    this.text = "";
    return this.items;
  }

  add(items: Item[]): void {
    this.flush();
    for (const item of items) this.items.push(item);
  }
}

function isWords(item: Item): boolean {
  return item.role === "text" || item.role === "img" || (item.role === "heading" && !item.children?.length);
}

function joined(items: Item[]): string {
  return items.map((item) => item.name).join(" ");
}

function statesOf(element: Element, role: string): string {
  let states = "";
  const aria = (name: string) => element.getAttribute(`aria-${name}`);
  if (role === "heading") return ` [level=${Number(aria("level") ?? element.localName[1]) || 2}]`;
  if (element instanceof HTMLInputElement) {
    if (element.indeterminate) states += " [checked=mixed]";
    else if (element.checked) states += " [checked]";
    if (!/^(text|search|checkbox|radio|submit|button|number|range|image)$/.test(element.type)) {
      states += ` [type=${element.type}]`;
    }
    if (element.type === "range") states += ` [min=${+element.min || 0}] [max=${+(element.max || 100)}]`;
  } else if (role === "slider") {
    states += ` [min=${Number(aria("valuemin")) || 0}] [max=${Number(aria("valuemax") ?? 100) || 0}]`;
  } else if (CHECKED_ROLES.has(role) && /true|mixed/.test(aria("checked") ?? "")) {
    states += aria("checked") === "true" ? " [checked]" : " [checked=mixed]";
  }
  if (element.matches(":disabled") || aria("disabled") === "true") states += " [disabled]";
  if (element.hasAttribute("readonly")) states += " [readonly]";
  if (element.hasAttribute("required") || aria("required") === "true") states += " [required]";
  if (aria("invalid") === "true" || element.matches(":user-invalid")) states += " [invalid]";
  if (aria("expanded") === "true" || element.matches("details[open] > summary")) states += " [expanded]";
  if (aria("pressed") === "true") states += " [pressed]";
  if (aria("selected") === "true") states += " [selected]";
  if (aria("modal") === "true" || element.matches("dialog:modal")) states += " [modal]";
  return states;
}

function currentValue(element: Element): string {
  if (element instanceof HTMLInputElement) {
    if (element.type === "file") return [...(element.files ?? [])].map((file) => file.name).join(", ");
    return /^(checkbox|radio|submit|button|reset|image)$/.test(element.type) ? "" : shownValue(element);
  }
  if (element instanceof HTMLTextAreaElement) return shownValue(element);
  if (element instanceof HTMLProgressElement || element instanceof HTMLMeterElement)
    return `${element.value}`;
  if (isEditor(element)) return element.innerText.trim();
  return attribute(element, "aria-valuetext") || attribute(element, "aria-valuenow");
}

/** A document inside the page is read by opening its address. */
function embedded(element: Element): Item[] {
  const url = URL.parse(attribute(element, "src") || attribute(element, "data"), document.baseURI);
  if (!url || !visible(element) || !/pdf$/i.test(attribute(element, "type") || url.pathname)) return [];
  return [
    {
      role: "document",
      name: attribute(element, "title"),
      states: ` [url=${quote(clip(url.href, LINE_LIMIT))}]`,
    },
  ];
}

/** A short cut: whether the element only lends its text to the line that it is in. */
function isPlainPhrase(element: Element, around: Around): boolean {
  if (element.matches(MORE_THAN_WORDS) || listening.has(element)) return false;
  const style = getComputedStyle(element);
  if (style.display !== "inline" || INVITING_CURSORS.has(style.cursor) !== around.pointer) return false;
  return element.checkVisibility(DRAWN);
}

class Walk {
  private readonly active = focused();
  private nesting = 0;

  /** In detail, every link has its address and every list all its options. */
  constructor(private readonly detailed: boolean) {}

  visit(element: Element, run: Run, around: Around): void {
    const tag = element.localName;
    if (PHRASES.has(tag) && isPlainPhrase(element, around)) this.children(element, run, around);
    else this.inspect(element, tag, run, around);
  }

  private inspect(element: Element, tag: string, run: Run, around: Around): void {
    if (UNREAD.has(tag)) return;
    if (tag === "br") return void run.flush();
    if (tag === "embed" || tag === "object") run.add(embedded(element));
    const style = getComputedStyle(element);
    const { display } = style;
    if (display === "" || tag.includes("-")) noteSign(element, display ? "custom" : "unstyled");
    if (display === "none" || (display !== "contents" && !element.checkVisibility())) return;
    const shown = style.visibility === "visible";
    const pointer = INVITING_CURSORS.has(style.cursor);
    const inside = { pointer, muted: around.muted || !shown };
    const role = shown ? roleOf(element) : "";
    const styled = pointer && !around.pointer;
    const invites = () => shown && (styled || listening.has(element) || element.matches(INVITING));
    if (element instanceof HTMLLabelElement && element.control) this.label(element, run, inside);
    else if (GROUP_ROLES.has(role) && tag !== "select") this.group(element, role, run, inside, invites());
    else if (role && !CELLS.has(role)) run.add(this.control(element, role, inside));
    else if (tag !== "body" && tag !== "html" && invites()) this.clickable(element, run, inside, styled);
    else if (display === "inline" || display === "contents") this.children(element, run, inside);
    else if (display.startsWith("inline")) this.inlineBlock(element, run, inside);
    else this.block(element, run, inside);
    if (shown && display !== "inline" && mayScroll(style.overflow)) this.scroller(element, style, run);
  }

  /** A line after what the box holds, which may not be all of it. */
  private scroller(element: Element, style: CSSStyleDeclaration, run: Run): void {
    if (element.matches("html, pre, code, select")) return;
    const states = scrollState(element, style);
    const last = run.items.at(-1);
    if (last?.element === element && !run.text) last.states = (last.states ?? "") + states;
    else if (states) run.add([{ role: "scrollbar", name: "", states, element }]);
  }

  private inlineBlock(element: Element, run: Run, around: Around): void {
    run.text += " ";
    this.children(element, run, around);
    run.text += " ";
  }

  private block(element: Element, run: Run, around: Around): void {
    const before = run.flush().length;
    this.children(element, run, around);
    const only = run.flush(element.localName === "pre")[before];
    // A box of nothing but words may be something to hover over or drop on.
    const alone = only?.role === "text" && run.items.length === before + 1;
    if (alone && !PROSE.has(element.localName)) only.element ??= element;
  }

  private children(element: Element, run: Run, around: Around): void {
    if (this.nesting >= NESTING_LIMIT) {
      run.text += around.muted ? "" : ((element as HTMLElement).innerText ?? "");
      return;
    }
    this.nesting += 1;
    const folded = element instanceof HTMLDetailsElement && !element.open;
    let empty = true;
    eachChild(element, (node) => {
      if (node.nodeType === Node.TEXT_NODE) {
        const data = shownText(node as Text);
        empty &&= !data.trim();
        if (!around.muted && !folded) run.text += data;
      } else if (node instanceof Element) {
        empty = false;
        this.visit(node, run, around);
      }
    });
    if (empty) noteSign(element, "empty");
    this.nesting -= 1;
  }

  private content(element: Element, around: Around): Item[] {
    const run = new Run();
    this.children(element, run, around);
    return run.flush();
  }

  private label(label: HTMLLabelElement, run: Run, around: Around): void {
    const control = label.control as HTMLElement;
    const standsIn = !visible(control) && control.matches("[type=checkbox], [type=radio], [type=file]");
    if (standsIn && !around.muted) run.add(this.control(control, roleOf(control), around));
    const names = (standsIn || visible(control)) && !control.matches("[aria-label], [aria-labelledby]");
    const repeats = names && label.textContent.length < NAME_LIMIT;
    run.add(this.content(label, { pointer: true, muted: around.muted || repeats }));
  }

  private control(element: Element, role: string, around: Around): Item[] {
    const item: Item = { role, name: nameOf(element, role), element };
    if (PICTURES.has(role)) {
      const { width, height } = element.getBoundingClientRect();
      const decoration = role === "img" && !item.name && !around.pointer && !listening.has(element);
      return decoration || (role === "iframe" && (width <= 1 || height <= 1)) ? [] : [item];
    }
    item.states =
      statesOf(element, role) + (element === this.active && FIELD_ROLES.has(role) ? " [active]" : "");
    if (role === "heading") item.element = around.pointer || listening.has(element) ? element : undefined;
    else if (!item.name) item.states += this.hint(element);
    if (element instanceof HTMLAnchorElement && /^(https?|mailto|tel):/.test(element.href)) {
      const telling = !item.name || (element.origin !== location.origin && element.href.length <= 120);
      if (this.detailed || telling) item.states += ` [url=${quote(clip(element.href, LINE_LIMIT))}]`;
    }
    if (element instanceof HTMLSelectElement) return [{ ...item, ...this.options(element) }];
    item.value = currentValue(element);
    if (element.matches("input, textarea, progress, meter") || isEditor(element)) return [item];
    const content = this.content(element, { pointer: true, muted: false });
    const named = PRESSED_ROLES.has(role) || role === "heading";
    const repeats = named && !item.name.endsWith("…") && !labelOf(element);
    const fresh = (child: Item) => {
      if (child.role === "generic" && !child.children)
        return (
          role === "heading" ||
          !item.name.includes(child.name) ||
          (!child.name && role !== "button" && role !== "link")
        );
      return (
        !isWords(child) || !(repeats || item.name.includes(child.name) || (child.role === "img" && item.name))
      );
    };
    item.children = content.filter(fresh);
    return role === "heading" && !item.name && !item.children.length ? [] : [item];
  }

  private hint(element: Element): string {
    const hints = [...new Set(hintsOf(element).split(" "))].filter((word) => !DULL_HINT.test(word)).join(" ");
    return hints && ` [hint=${quote(clip(hints, 60))}]`;
  }

  private options(select: HTMLSelectElement): Pick<Item, "value" | "children"> {
    const all = [...select.options].filter((option) => !option.hidden);
    const children: Item[] = all.slice(0, this.detailed ? undefined : OPTION_LIMIT).map((option) => ({
      role: "option",
      name: tidy(option.label),
      states: (option.selected ? " [selected]" : "") + (option.disabled ? " [disabled]" : ""),
    }));
    const more = all.length - children.length;
    if (more > 0) children.push({ role: `… ${more} more options: take a snapshot of this target`, name: "" });
    return { children, value: [...select.selectedOptions].map((option) => tidy(option.label)).join(", ") };
  }

  private group(element: Element, role: string, run: Run, around: Around, invites: boolean): void {
    const children = role === "row" ? this.cells(element, around) : this.content(element, around);
    const [first] = children;
    const minor = role === "listitem" || role === "row";
    const name = minor ? "" : clip(labelOf(element), NAME_LIMIT);
    const states = minor && !element.hasAttribute("role") ? "" : statesOf(element, role);
    if (!first) return void run.flush();
    if (children.length === 1 && first.role === "text" && !name) {
      run.add([{ role, name: first.name, states, element }]);
    } else if (children.length === 1 && role === "listitem" && (!invites || first.element)) {
      run.add(children);
    } else {
      const rest = first.role === "text" && first.name === name ? children.slice(1) : children;
      run.add([{ role, name, states, element: minor && !invites ? undefined : element, children: rest }]);
    }
  }

  /** A row of nothing but words becomes one line, in which empty cells keep their place. */
  private cells(row: Element, around: Around): Item[] {
    const cells: Item[][] = [];
    eachChild(row, (node) => {
      if (!(node instanceof Element) || getComputedStyle(node).display === "none") return;
      const run = new Run();
      this.visit(node, run, around);
      cells.push(run.flush());
    });
    const items = cells.flat();
    if (items.length === 0 || items.some((item) => item.role !== "text")) return items;
    return [{ role: "text", name: cells.map(joined).join(" | ") }];
  }

  private clickable(element: Element, run: Run, around: Around, styled: boolean): void {
    const children = this.content(element, around);
    const text = joined(children);
    const label = labelOf(element) || attribute(element, "title");
    const item: Item = { role: "generic", name: clip(label, NAME_LIMIT), states: " [clickable]", element };
    const wraps = children.length === 1 && isControlRole(children[0]?.role ?? "");
    if (children.every(isWords) && text.length <= NAME_LIMIT) {
      const { width, height } = element.getBoundingClientRect();
      if (!text && (width === 0 || height === 0)) return;
      item.name = text || item.name;
      if (!item.name) item.states += this.hint(element);
      run.add([item]);
    } else if (
      element.matches("[draggable=true], [ondrop]") ||
      ((styled || element.hasAttribute("onclick")) && !wraps)
    ) {
      run.add([{ ...item, children }]);
    } else {
      // A listener on a large container only serves the things inside it.
      run.add(children);
    }
  }
}

export interface Outline {
  title: string;
  text: string;
  /** The element behind each reference mark in the text. */
  elements: number[];
}

function pieces(text: string): string[] {
  const found: string[] = [];
  let rest = text;
  while (rest.length > LINE_LIMIT) {
    const at = cutPoint(rest, LINE_LIMIT);
    found.push(rest.slice(0, at));
    rest = rest.slice(at);
  }
  return [...found, rest];
}

function write(item: Item, depth: number, outline: Outline): void {
  const indent = "  ".repeat(Math.min(depth, DEPTH_LIMIT));
  const [name, ...moreName] = pieces(item.name);
  const [value, ...moreValue] = pieces(item.value ?? "");
  if (item.element) outline.elements.push(numberOf(item.element));
  outline.text += `${indent}- ${item.role}${name ? ` ${quote(name)}` : ""}${item.states ?? ""}`;
  outline.text += `${item.element ? REF : ""}${value ? `: ${quote(value)}` : ""}\n`;
  for (const piece of [...moreName, ...moreValue]) outline.text += `${indent}  - continued ${quote(piece)}\n`;
  for (const child of item.children ?? []) write(child, depth + 1, outline);
}

export function outline(detailed: boolean): Outline {
  signal("listeners");
  const run = new Run();
  const root: Element | null = document.documentElement;
  if (root) new Walk(detailed).visit(root, run, { pointer: false, muted: false });
  const result: Outline = { title: clip(tidy(document.title), NAME_LIMIT), text: "", elements: [] };
  for (const item of run.flush()) write(item, 0, result);
  return result;
}
