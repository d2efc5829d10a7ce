// Printing: a copy of the document as it was when it asked for that, and blanks where its secrets are.

import { lineage } from "./dom";
import { report } from "./report";
import { chosenBearers, isUnreadable, liftVeil, shownValue } from "./secrets";

const LARGEST_COPY = 8_000_000;
const LOADING_MS = 3000;
/** The copy is only to be looked at. */
const INERT = `<meta http-equiv="Content-Security-Policy" content="script-src 'none'; frame-src 'none'; object-src 'none'">`;
const ACTIVE = "script, noscript, base, meta[http-equiv]";
const STATEFUL = "input, textarea, option, style, canvas, img";
/**
 * A PDF keeps text that is merely covered, and sheets for print override colours and even visibility. So the
 * letters themselves are replaced too.
 */
const BLANK = { transition: "none", visibility: "hidden", "-webkit-text-security": "disc" };

/** Undefined if it is from another site, or not there yet. */
function pixelsOf(source: HTMLImageElement | HTMLCanvasElement): string | undefined {
  const canvas = document.createElement("canvas");
  const isImage = source instanceof HTMLImageElement;
  canvas.width = isImage ? source.naturalWidth : source.width;
  canvas.height = isImage ? source.naturalHeight : source.height;
  try {
    canvas.getContext("2d")?.drawImage(source, 0, 0);
    return canvas.width && !isUnreadable(source) ? canvas.toDataURL("image/webp") : undefined;
  } catch {
    return undefined;
  }
}

/** Writes into the copy what markup does not hold. A picture may need a sign-in, which the copy has not. */
function carryOver(original: Element, copy: Element): void {
  if (original instanceof HTMLInputElement) {
    copy.setAttribute("value", shownValue(original));
    copy.toggleAttribute("checked", original.checked);
  } else if (original instanceof HTMLTextAreaElement) {
    copy.textContent = shownValue(original);
  } else if (original instanceof HTMLOptionElement) {
    copy.toggleAttribute("selected", original.selected);
  } else if (original instanceof HTMLStyleElement) {
    copy.textContent ||= Array.from(original.sheet?.cssRules ?? [], (rule) => rule.cssText).join("\n");
  } else if (original instanceof HTMLImageElement || original instanceof HTMLCanvasElement) {
    const pixels = pixelsOf(original);
    if (!pixels) return;
    const picture = copy.ownerDocument.createElement("img");
    for (const name of ["id", "class", "style", "width", "height"]) {
      const value = copy.getAttribute(name);
      if (value !== null) picture.setAttribute(name, value);
    }
    picture.src = pixels;
    copy.replaceWith(picture);
  }
}

function copyOfDocument(): string {
  const inert = document.implementation.createHTMLDocument();
  const root = inert.importNode(document.documentElement, true);
  const originals = document.documentElement.querySelectorAll(STATEFUL);
  root.querySelectorAll(STATEFUL).forEach((copy, at) => {
    const original = originals[at];
    if (original) carryOver(original, copy);
  });
  for (const element of root.querySelectorAll(ACTIVE)) element.remove();
  const base = Object.assign(inert.createElement("base"), { href: document.baseURI });
  const doctype = document.compatMode === "CSS1Compat" ? "<!doctype html>" : "";
  return doctype + INERT + base.outerHTML + root.outerHTML;
}

let printed: string | undefined;

export function askToPrint(): void {
  printed = copyOfDocument();
  report({ print: { top: window === top, copy: printed.length > LARGEST_COPY ? null : printed } });
}

export function isAsPrinted(): boolean {
  const earlier = printed;
  printed = undefined;
  return earlier === copyOfDocument();
}

export async function loaded(): Promise<void> {
  const load = new Promise((done) => {
    if (document.readyState === "complete") done(undefined);
    else addEventListener("load", done);
  });
  await Promise.race([
    load.then(() => document.fonts.ready),
    new Promise((done) => setTimeout(done, LOADING_MS)),
  ]);
}

/** Each with the way to give it its own style again. */
export const leftOut = new Map<Element, () => void>();

function blank(element: Element): void {
  const { style } = element as HTMLElement;
  const own = Object.keys(BLANK).map(
    (name) => [name, style.getPropertyValue(name), style.getPropertyPriority(name)] as const,
  );
  for (const [name, value] of Object.entries(BLANK)) style.setProperty(name, value, "important");
  leftOut.set(element, () => {
    for (const [name, value, priority] of own) style.setProperty(name, value, priority);
  });
}

/** Blanks the innermost of these of the last `writings`, and the owner's fields. Returns how many are blank. */
export function leaveOut(positions: number[]): number {
  const chosen = chosenBearers(positions, "print");
  const around = new Set(chosen.flatMap((element) => [...lineage(element)].slice(1)));
  for (const element of chosen) if (!around.has(element)) blank(element);
  if (positions.length === 0) liftVeil(true);
  return leftOut.size;
}

export function putBack(): void {
  liftVeil(false);
  for (const restore of leftOut.values()) restore();
  leftOut.clear();
}
