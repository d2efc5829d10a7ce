// Runs in an isolated world of every frame, where the page cannot change what these functions see or say.

import { enterBox } from "./boxes";
import { isDrawnList, optionOf } from "./choices";
import { closest, focused, type Point, scopes, selectAll } from "./dom";
import { confirmations, controlOf, factsOf, noteOriginal, pageOf } from "./facts";
import { assign, fieldAt, plan, requireEnabled } from "./fields";
import { offerList, pickFromList } from "./lists";
import { quote } from "./names";
import { listening, outline } from "./outline";
import * as pointer from "./pointer";
import { askToPrint, isAsPrinted, leaveOut, leftOut, loaded, putBack } from "./print";
import { elementOf, findElement, numberOf, Refusal } from "./refs";
import { report } from "./report";
import { type Direction, scroll } from "./scroll";
import {
  guardDrag,
  guardEdit,
  noteCopied,
  noteTyping,
  refusePaste,
  setOwnerDrives,
  veil,
  watchReveals,
  writings,
} from "./secrets";
import { painted, settled, watchIdle } from "./settle";
import * as shadow from "./shadow";
import { type Asks, asksOf, expectCode, fillSecret, signInSigns } from "./sign-in";
import { LISTENS, onSignal, signal } from "./signals";

function noteListener(event: Event): void {
  const [target] = event.composedPath();
  if (target && !shadow.isClosedHost(target)) listening.add(target);
}

/** The host calls this on each closed root that it finds. */
function adopt(root: ShadowRoot): void {
  shadow.adopt(root);
  root.addEventListener(LISTENS, noteListener, true);
}

/** Chromium is set to refuse these too, but would replace the page with an error. */
function stayInBrowser(event: NavigateEvent): void {
  if (/^(https?|about|blob|data|javascript):/.test(event.destination.url)) return;
  event.preventDefault();
  report({ external: event.destination.url });
}

/** Repeated before each call, because `document.open()` removes the window's listeners. */
function listen(): void {
  for (const type of pointer.PRESS_EVENTS) addEventListener(type, pointer.guardPress, true);
  for (const type of ["mousedown", "keydown"]) addEventListener(type, offerList, true);
  addEventListener("input", noteTyping, true);
  addEventListener("pointerlockchange", pointer.unlock, true);
  addEventListener("paste", refusePaste, true);
  addEventListener("beforeinput", guardEdit, true);
  addEventListener("dragstart", guardDrag, true);
  addEventListener(LISTENS, noteListener, true);
}

/** No number means the focused element. */
function subject(number: number | null): Element {
  return number === null ? focused() : elementOf(number);
}

const calls = {
  settled,
  painted,
  confirmations,
  signInSigns,
  writings: (forPrint?: boolean) => writings(forPrint ? leftOut : undefined),
  veil,
  pickFromList,
  isAsPrinted,
  loaded,
  leaveOut,
  putBack,
  countNodes: shadow.countNodes,
  suspect: shadow.suspect,
  searched: shadow.searched,
  reach: () => null,
  page: () => pageOf(),
  inward: pointer.inward,
  focused: () => numberOf(focused()),
  control: (number: number | null) => controlOf(fieldAt(subject(number))) ?? {},
  facts: (number: number | null) => factsOf(subject(number)),
  reveal: (number: number) => pointer.reveal(elementOf(number)),
  middle: (number: number) => pointer.middle(elementOf(number)),
  unfolded: (number: number) => pointer.unfolded(elementOf(number)),
  assign: (number: number, values: string[]) => assign(fieldAt(elementOf(number)), values),
  isDrawnList: (number: number) =>
    isDrawnList(elementOf(number)) && !(fieldAt(elementOf(number)) instanceof HTMLSelectElement),
  option: (number: number, wanted: string, opened: boolean) => optionOf(elementOf(number), wanted, opened),
  scroll: (number: number | null, direction: Direction, pages: number, wheel: boolean) =>
    scroll(number === null ? null : elementOf(number), direction, pages, wheel),
  holding: (held: boolean) => signal(held ? "held" : "released"),

  outward: (frame: number, point: Point, mustBeOnTop: boolean) =>
    pointer.outward(elementOf(frame), point, mustBeOnTop),

  guard: () => pointer.expectPress(null),

  begin(pressing: boolean, action: number) {
    signal("begin", String(action));
    setOwnerDrives(false);
    if (pressing) pointer.expectPress(null);
    else pointer.allowAnyPress();
  },

  yieldToOwner(hasInput: boolean) {
    signal("owner", hasInput ? "input" : "");
    setOwnerDrives(true);
    pointer.allowAnyPress();
  },

  aim(number: number, given: Point | null, pressing: boolean) {
    const element = elementOf(number);
    if (pressing) requireEnabled(element);
    const { point, scrolled } = given ? { point: given, scrolled: false } : pointer.aim(element);
    if (pressing) pointer.expectPress(element, point);
    const draggable =
      closest(element, (above) => above instanceof HTMLElement && above.draggable) !== undefined;
    return { point, scrolled, draggable, detour: pointer.detour(element, point), facts: factsOf(element) };
  },

  edit(number: number, value: string) {
    const field = fieldAt(elementOf(number));
    noteOriginal(field);
    return { plan: plan(field, value), facts: factsOf(field) };
  },

  enterBox,

  secretField(number: number, forCode: boolean) {
    const field = fieldAt(elementOf(number));
    if (forCode) expectCode(field);
    return { asks: asksOf(field), origin, facts: factsOf(field) };
  },

  fillSecret: (number: number, asks: Asks, value: string) =>
    fillSecret(fieldAt(elementOf(number)), asks, value),

  /** The element's box in this frame's viewport. */
  box(number: number) {
    const element = elementOf(number);
    pointer.reveal(element, "nearest");
    const { left, top, right, bottom } = element.getBoundingClientRect();
    return [
      { x: left, y: top },
      { x: right, y: bottom },
    ];
  },

  /** Unlike `box`, this scrolls nothing. */
  boxes: (numbers: number[]) =>
    numbers.map((number) => {
      const box = findElement(number)?.getBoundingClientRect();
      return box ? [box.x, box.y, box.width, box.height] : null;
    }),

  offers: (url: string) =>
    selectAll(scopes(document), "a[href], area[href]").some(
      (link) => (link as HTMLAnchorElement).href === url,
    ),
};

/** What these read goes on cards, or decides what is hit. */
const THOROUGH = new Set(["page", "facts", "aim", "inward", "secretField", "reach"]);

/** With `sure`, the host has just looked for closed roots. Secrets are never searched for without that. */
async function call(name: keyof typeof calls | "outline", args: unknown[], sure: boolean): Promise<unknown> {
  listen();
  if (!sure && (name === "writings" || (THOROUGH.has(name) && shadow.mayHideSomething(true))))
    return "unsure";
  try {
    if (name === "outline")
      return shadow.walkChecked(() => outline(Boolean(args[0])), Boolean(args[0]), sure);
    return { done: (await Reflect.apply(calls[name], undefined, args)) ?? null };
  } catch (error) {
    return error instanceof Refusal
      ? error.reason
      : { unfit: `reading it failed with ${quote(String(error))}` };
  }
}

if (!Object.hasOwn(globalThis, "tapfirst")) {
  Object.defineProperty(globalThis, "tapfirst", {
    value: { call, numberOf, elementOf, adopt, nextSuspects: shadow.nextSuspects },
  });
  listen();
  watchIdle();
  watchReveals();
  onSignal("copied", ({ detail }) => noteCopied(String(detail)));
  onSignal("print", askToPrint);
  onSignal("passkey", () => report("passkey"));
  shadow.watchClosedRoots();
  navigation.addEventListener("navigate", stayInBrowser);
}
