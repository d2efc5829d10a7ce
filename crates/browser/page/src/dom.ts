// The page as it is drawn: through shadow roots and slots.

import { isClosedHost, shadowOf, slotOf } from "./shadow";

/** A form's fields hide its properties of the same name, so these are read from the prototype. */
function getter<T>(prototype: object, name: string): (node: Node) => T {
  const get = Object.getOwnPropertyDescriptor(prototype, name)?.get;
  return (node) => get?.call(node);
}

const firstChild = getter<Node | null>(Node.prototype, "firstChild");
const nextSibling = getter<Node | null>(Node.prototype, "nextSibling");
const parentNode = getter<Node | null>(Node.prototype, "parentNode");
export const formFields = getter<HTMLFormControlsCollection>(HTMLFormElement.prototype, "elements");

export function eachChild(element: Element, visit: (child: Node) => void): void {
  const assigned = element instanceof HTMLSlotElement ? element.assignedNodes() : [];
  if (assigned.length > 0) {
    for (const node of assigned) visit(node);
    return;
  }
  for (let node = firstChild(shadowOf(element) ?? element); node; node = nextSibling(node)) visit(node);
}

/** The element, then everything that it is drawn inside. */
export function* lineage(element: Element): Generator<Element> {
  let node: Node | null = element;
  while (node instanceof Element) {
    yield node;
    const parent = parentNode(node);
    node = slotOf(node, parent) ?? parent;
    if (node instanceof ShadowRoot) node = node.host;
  }
}

export function closest(element: Element, fits: (ancestor: Element) => boolean): Element | undefined {
  for (const ancestor of lineage(element)) if (fits(ancestor)) return ancestor;
  return undefined;
}

export type Scope = Document | ShadowRoot | Element;

/** The scope and all shadow roots inside it. */
export function scopes(scope: Scope): Scope[] {
  const own = scope instanceof Element && shadowOf(scope);
  const found: Scope[] = own ? [scope, own] : [scope];
  for (const root of found) {
    const walker = document.createTreeWalker(root, NodeFilter.SHOW_ELEMENT);
    for (let node = walker.nextNode(); node; node = walker.nextNode()) {
      const shadow = shadowOf(node as Element);
      if (shadow) found.push(shadow);
    }
  }
  return found;
}

export function selectAll(roots: Scope[], selector: string): Element[] {
  return roots.flatMap((root) => [...root.querySelectorAll(selector)]);
}

export function visible(element: Element): boolean {
  return element.checkVisibility({ visibilityProperty: true });
}

export function isFrame(element: Element): boolean {
  return element instanceof HTMLIFrameElement || element.localName === "frame";
}

export function focused(): Element {
  let element = document.activeElement ?? document.documentElement;
  for (;;) {
    const inner = shadowOf(element)?.activeElement;
    if (!inner) return element;
    element = inner;
  }
}

export interface Point {
  x: number;
  y: number;
}

export function elementAt({ x, y }: Point): Element | null {
  let element = document.elementFromPoint(x, y);
  while (element) {
    const inner = shadowOf(element)?.elementFromPoint(x, y);
    if (!inner || inner === element) break;
    element = inner;
  }
  return element;
}

/** The element that an event is for. From outside, one inside a closed root seems to be for its host. */
export function targetOf(event: Event): Element | undefined {
  const target = event.composedPath().find((one) => one instanceof Element);
  if (!isClosedHost(target)) return target;
  return event instanceof MouseEvent ? (elementAt(event) ?? target) : focused();
}

export function attribute(element: Element, name: string): string {
  return element.getAttribute(name) ?? "";
}

/** The values of these attributes, joined by spaces. */
export function attributes(element: Element, ...names: string[]): string {
  return tidy(names.map((name) => attribute(element, name)).join(" "));
}

export function tidy(text: string): string {
  return text.replace(/\s{2,}|[^\S ]/g, " ").trim();
}

/** Cuts between words where it can: half of a secret would no longer be recognised and masked. */
export function clip(text: string, limit: number): string {
  return text.length > limit ? `${text.slice(0, cutPoint(text, limit))}…` : text;
}

export function cutPoint(text: string, limit: number): number {
  const at = text.slice(0, limit).search(/(?<!\d)\s\S*(?:(?<=\d)\s\S*)*$/);
  return at > limit / 2 ? at : limit;
}
