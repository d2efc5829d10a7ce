// Password and card fields, and the veil that keeps secrets out of pictures.

import { attributes, closest, focused, scopes, selectAll, targetOf } from "./dom";
import { labelOf } from "./names";
import { numberOf } from "./refs";
import { report } from "./report";
import { shadowOf } from "./shadow";

const MASK = "••••";
const SECRET_AUTOCOMPLETE = /password|cc-number|cc-csc|one-time-code/;
const SECRET_WORDS = /passw|card.?(num|no\b)|cc.?num|\b(cvc|cvv|csc)|security.?code/i;

/** Fields stay secret when the page reveals them. */
const passwords = new WeakSet<Node>();

export function isPassword(element: Element): boolean {
  if (element instanceof HTMLInputElement && element.type === "password") passwords.add(element);
  return passwords.has(element);
}

function isCardNumber(value: string): boolean {
  const digits = [...value.replace(/[ -]/g, "")].reverse().map(Number);
  const sum = digits.reduce(
    (total, digit, at) => total + (at % 2 ? ((digit * 2) % 10) + +(digit > 4) : digit),
    0,
  );
  return digits.length >= 13 && digits.length <= 19 && sum % 10 === 0;
}

function asksForSecret(field: HTMLInputElement): boolean {
  const words = `${attributes(field, "name", "id", "placeholder")} ${labelOf(field)}`;
  return isPassword(field) || SECRET_AUTOCOMPLETE.test(field.autocomplete) || SECRET_WORDS.test(words);
}

let ownerDrives = false;
/** Fields that hold what the owner typed, or a saved secret. */
const ownersFields = new WeakSet<Element>();
let holdsSecret = false;

export function seal(field: HTMLInputElement): void {
  ownersFields.add(field);
  holdsSecret = true;
}

/** The surroundings of a saved secret's one-time code, where the page may draw each digit by itself. */
const codeWidgets = new WeakMap<Element, () => boolean>();
const codeBoxes = new WeakSet<Element>();
let holdsCode = false;

export function sealCodeIn(widget: Element, fields: Element[]): void {
  const wasRedrawn = () => fields.length > 1 && widget.querySelectorAll("input").length === fields.length;
  // An app goes on to use the same surroundings for something else.
  codeWidgets.set(widget, () => fields.some((field) => field.isConnected) || wasRedrawn());
  for (const field of fields) codeBoxes.add(field);
  holdsCode = true;
}

export function isCodeBox(element: Element): boolean {
  return codeBoxes.has(element);
}

function isCodeDigit(element: Element | null, text: string): boolean {
  if (!holdsCode || !element || !/^\s*[\dA-Z]\s*$/.test(text)) return false;
  return closest(element, (above) => codeWidgets.get(above)?.() ?? false) !== undefined;
}

/** A text as the outline shows it. */
export function shownText(node: Text): string {
  return holdsCode && isCodeDigit(node.parentElement, node.data) ? "•" : node.data;
}

function isGuarded(element: EventTarget | undefined): boolean {
  if (ownerDrives || !(element instanceof Element)) return false;
  return ownersFields.has(element) || veiled.includes(element);
}

/** A secret with one letter changed would not be recognised, so the agent can only replace it whole. */
export function guardEdit(event: Event): void {
  const field = targetOf(event);
  if (field instanceof HTMLInputElement || field instanceof HTMLTextAreaElement) {
    if (isGuarded(field)) field.select();
  } else if (field instanceof Element && veiled.some((element) => field.contains(element))) {
    getSelection()?.selectAllChildren(field);
  }
}

/** Nor can it drag one into another field, to take it apart there. */
export function guardDrag(event: Event): void {
  const selected = (element: Element) => getSelection()?.containsNode(element, true);
  if (isGuarded(targetOf(event)) || veiled.some(selected)) event.preventDefault();
}

/** A field's value, unless it is a secret that the owner typed. */
export function agentsValue(field: HTMLInputElement | HTMLTextAreaElement): string {
  return field.value && (ownersFields.has(field) || isCodeDigit(field, field.value)) ? MASK : field.value;
}

/** A field's value as the outline shows it. */
export function shownValue(field: HTMLInputElement | HTMLTextAreaElement): string {
  return field.value && isPassword(field) ? MASK : agentsValue(field);
}

export function setOwnerDrives(drives: boolean): void {
  if (drives) veil([]);
  ownerDrives = drives;
}

export function ownerHasScreen(): boolean {
  return ownerDrives;
}

/** What the agent pasted would get past every check on what it types. */
export function refusePaste(event: Event): void {
  if (ownerDrives || !event.isTrusted) return;
  event.preventDefault();
  event.stopImmediatePropagation();
  report("paste");
}

const LONGEST_COPIED = 100_000;

/** The agent can select a part of a secret, which would not be recognised. */
export function noteCopied(text: string): void {
  const field = focused();
  const isSecret = isPassword(field) || ownersFields.has(field);
  report({ copied: isSecret ? null : text.slice(0, LONGEST_COPIED) });
}

/** Reports every such value. The host keeps those that were typed while the owner had the screen. */
export function noteTyping(event: Event): void {
  const field = targetOf(event);
  if (!(field instanceof HTMLInputElement) || /^(checkbox|radio|file)$/.test(field.type)) return;
  if (!asksForSecret(field) && !isCardNumber(field.value)) return;
  if (ownerDrives) seal(field);
  report({ secret: { field: numberOf(field), value: field.value } });
}

export function watchReveals(): void {
  new MutationObserver((changes) => {
    for (const { target, oldValue } of changes) if (oldValue === "password") passwords.add(target);
  }).observe(document, { subtree: true, attributeFilter: ["type"], attributeOldValue: true });
}

/** Apart, since a picture can be taken during a print. */
const bearersFor = { picture: [] as Element[], print: [] as Element[] };
let veiled: Element[] = [];
let veils: Animation[] = [];

/**
 * Everything written on the page. The host picks what to veil, so no secret enters another site's process.
 * For printing, links count too, and what is `leftOut` already does not.
 */
export function writings(leftOut?: Map<Node, unknown>): string[] {
  const drawable = leftOut ? /^(data-|placeholder$|alt$|href$)/ : /^(data-|placeholder$|alt$)/;
  const isUnprinted = (node: Node) => leftOut?.has(node) || (leftOut && node instanceof HTMLScriptElement);
  const rest = (node: Node) => (node instanceof Comment || isUnprinted(node) ? "" : node.textContent);
  const roots = scopes(document);
  const texts: string[] = [];
  const bearers = bearersFor[leftOut ? "print" : "picture"];
  bearers.length = 0;
  for (const element of selectAll(roots, ":not(script, style, head, title)")) {
    if (leftOut?.has(element)) continue;
    const field = element instanceof HTMLInputElement || element instanceof HTMLTextAreaElement;
    const own = ownNodes(element).some((node) => node instanceof Text);
    // A short run is taken whole, because a number may be drawn in several pieces.
    const pieces = element.childElementCount;
    const whole =
      element instanceof HTMLSelectElement ||
      (!element.querySelector(":scope > * > *") && (pieces <= 8 || element.textContent.length <= 4 * pieces));
    // A style sheet can draw these.
    const drawn = [...element.attributes].filter(({ name }) => drawable.test(name));
    const text = field
      ? element.value
      : whole && !shadowOf(element)
        ? Array.from(element.childNodes, rest).join("")
        : own
          ? ownText(element)
          : "";
    if (!field && !own && !whole && drawn.length === 0) continue;
    bearers.push(element);
    texts.push([text, ...drawn.map(({ value }) => value)].join("\0"));
  }
  return texts;
}

/** A host draws the children of its root, and its own through slots. */
function ownNodes(element: Element): Node[] {
  return [...(shadowOf(element)?.childNodes ?? []), ...element.childNodes];
}

function ownText(element: Element): string {
  return ownNodes(element)
    .map((node) => (node instanceof Text ? node.data : ""))
    .join("");
}

export function isUnreadable(element: Element): boolean {
  return holdsSecret && element instanceof HTMLCanvasElement;
}

/** These of the last `writings`, and the owner's fields. */
export function chosenBearers(positions: number[], purpose: keyof typeof bearersFor): Element[] {
  const chosen = new Set(positions);
  const showsDigit = (element: Element) =>
    holdsCode && isCodeDigit(element, element instanceof HTMLInputElement ? element.value : ownText(element));
  const isSecret = (element: Element) =>
    ownersFields.has(element) || isUnreadable(element) || showsDigit(element);
  return bearersFor[purpose].splice(0).filter((element, at) => chosen.has(at) || isSecret(element));
}

/** A veil covers more than the secret, and a PDF has its own blanks. */
export function liftVeil(lifted: boolean): void {
  for (const animation of veils) animation[lifted ? "cancel" : "finish"]();
}

/** Greys out the `chosenBearers`. An animation leaves the DOM as it is. */
export function veil(positions: number[]): void {
  for (const animation of veils) animation.cancel();
  // Text can overflow its grey box, so it loses its colour too.
  const unseen = { color: "transparent", fill: "transparent", stroke: "transparent", textShadow: "none" };
  const grey = { filter: "contrast(0)", backgroundColor: "gray", ...unseen };
  veiled = chosenBearers(positions, "picture");
  veils = veiled.map((element) => element.animate([grey, grey], { fill: "forwards" }));
  for (const animation of veils) animation.persist();
}
