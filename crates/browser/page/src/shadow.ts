// Closed shadow roots. No script can ask for one, so the host fetches them from Chromium: see `shadow.rs`.
// The page only has a say in when that is worth doing, never in what is found.

import { onSignal } from "./signals";

/** Besides custom elements. */
const HOSTS = /^(article|aside|blockquote|body|div|footer|h[1-6]|header|main|nav|p|section|span)$|-/;
const BATCH = 2000;

const closed = new WeakMap<Node, ShadowRoot>();
/** The parser makes them unannounced, so a document is counted once. One that makes them is counted each time. */
let counted = false;
let wasParsed = false;
let makesThem = false;
let sawSign = false;
let looks = 0;
/** A walk that met a sign, which stands unless a root is found. */
let walked: unknown;
/** How many nodes were missing after the last search, which found nothing. */
let neverFound = 0;
let suspects: Element[] = [];

export function watchClosedRoots(): void {
  onSignal("shadow", () => {
    makesThem = true;
  });
}

/** With `certain`, even a document that shows no sign of one is counted. */
export function mayHideSomething(certain: boolean): boolean {
  return makesThem || (!counted && (certain || sawSign));
}

/** A custom element or an empty box with a size may be a host. So may the parent of a child with no style. */
export function noteSign(element: Element, sign: "custom" | "empty" | "unstyled"): void {
  if (counted || sawSign || (sign !== "unstyled" && shadowOf(element))) return;
  sawSign = sign !== "empty" || (HOSTS.test(element.localName) && (element as HTMLElement).offsetHeight > 0);
}

/** Only the first look at a document goes by signs, so that opening an ordinary page costs nothing more. */
export function walkChecked(
  walk: () => unknown,
  detailed: boolean,
  sure: boolean,
): "unsure" | { done: unknown } {
  const kept = sure && !detailed ? walked : undefined;
  walked = undefined;
  if (sure) return { done: kept ?? walk() };
  if (mayHideSomething(looks++ > 0 || detailed)) return "unsure";
  const done = walk();
  if (!mayHideSomething(false)) return { done };
  walked = done;
  return "unsure";
}

export function shadowOf(element: Element): ShadowRoot | undefined {
  // In a form, the name can stand for a field.
  const open = element.shadowRoot;
  return open instanceof ShadowRoot ? open : closed.get(element);
}

export function isClosedHost(target: EventTarget | undefined): target is Element {
  return target instanceof Element && closed.has(target);
}

/** The slot that draws this child of `parent`, if there is one. */
export function slotOf(child: Element, parent: Node | null): HTMLSlotElement | undefined {
  if (child.assignedSlot instanceof HTMLSlotElement) return child.assignedSlot;
  const slots = parent && closed.get(parent)?.querySelectorAll("slot");
  return slots ? [...slots].find((slot) => slot.assignedNodes?.().includes(child)) : undefined;
}

/** Visits every node under `top`, through all shadow roots that are known. */
function walk(top: Node | null, shown: number, visit: (node: Node) => void): void {
  const roots = top ? [top] : [];
  for (const root of roots) {
    const walker = document.createTreeWalker(root, shown);
    for (let node = walker.nextNode(); node; node = walker.nextNode()) {
      visit(node);
      const shadow = node instanceof Element && shadowOf(node);
      if (shadow) roots.push(shadow);
    }
  }
}

/** The nodes that this world can reach, counted as Chromium's own search counts them. */
export function countNodes(): number {
  const { SHOW_ELEMENT, SHOW_TEXT, SHOW_COMMENT, SHOW_CDATA_SECTION } = NodeFilter;
  const top: Element | null = document.documentElement;
  let count = top ? 1 : 0;
  walk(top, SHOW_ELEMENT | SHOW_TEXT | SHOW_COMMENT | SHOW_CDATA_SECTION, () => count++);
  wasParsed = document.readyState !== "loading";
  return count;
}

function suspectAllUnder(top: Node | null): void {
  walk(top, NodeFilter.SHOW_ELEMENT, (node) => {
    if (node instanceof HTMLElement && HOSTS.test(node.localName) && !shadowOf(node)) suspects.push(node);
  });
}

/** Chromium sees this many nodes more than the readers do. */
export function suspect(missing: number): void {
  suspects = [];
  if (missing !== neverFound) suspectAllUnder(document.documentElement);
}

/** The count and any search are over. A search that was cut short never gets here, so it is made again. */
export function searched(stillMissing: number): void {
  counted = wasParsed;
  neverFound = stillMissing;
}

export function nextSuspects(): Element[] {
  return suspects.splice(0, BATCH);
}

export function adopt(root: ShadowRoot): void {
  closed.set(root.host, root);
  walked = undefined;
  makesThem = true;
  suspectAllUnder(root);
}
