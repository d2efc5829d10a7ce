// The page as it is drawn: through open shadow roots and slots.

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
  for (let node = firstChild(element.shadowRoot ?? element); node; node = nextSibling(node)) visit(node);
}

/** The element, then everything that it is drawn inside. */
export function* lineage(element: Element): Generator<Element> {
  let node: Node | null = element;
  while (node instanceof Element) {
    yield node;
    const slot: Node | null = node.assignedSlot instanceof HTMLSlotElement ? node.assignedSlot : null;
    node = slot ?? parentNode(node);
    if (node instanceof ShadowRoot) node = node.host;
  }
}

export function closest(element: Element, fits: (ancestor: Element) => boolean): Element | undefined {
  for (const ancestor of lineage(element)) if (fits(ancestor)) return ancestor;
  return undefined;
}

export type Scope = Document | ShadowRoot | Element;

/** The scope and all open shadow roots inside it. */
export function scopes(scope: Scope): Scope[] {
  const found = [scope];
  for (const root of found) {
    const walker = document.createTreeWalker(root, NodeFilter.SHOW_ELEMENT);
    for (let node = walker.nextNode(); node; node = walker.nextNode()) {
      const shadow = (node as Element).shadowRoot;
      if (shadow instanceof ShadowRoot) found.push(shadow);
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
  while (element.shadowRoot?.activeElement) element = element.shadowRoot.activeElement;
  return element;
}

export interface Point {
  x: number;
  y: number;
}

export function elementAt({ x, y }: Point): Element | null {
  let element = document.elementFromPoint(x, y);
  while (element?.shadowRoot) {
    const inner = element.shadowRoot.elementFromPoint(x, y);
    if (!inner || inner === element) break;
    element = inner;
  }
  return element;
}

export function attribute(element: Element, name: string): string {
  return element.getAttribute(name) ?? "";
}

/** The values of these attributes, joined by spaces. */
export function attributes(element: Element, ...names: string[]): string {
  return tidy(names.map((name) => attribute(element, name)).join(" "));
}

export function tidy(text: string): string {
  return text.replace(/\s+/g, " ").trim();
}

/** Cuts between words where it can: half of a secret would no longer be recognised and masked. */
export function clip(text: string, limit: number): string {
  return text.length > limit ? `${text.slice(0, cutPoint(text, limit))}…` : text;
}

export function cutPoint(text: string, limit: number): number {
  const at = text.slice(0, limit).search(/(?<!\d)\s\S*(?:(?<=\d)\s\S*)*$/);
  return at > limit / 2 ? at : limit;
}
