// Runs in an isolated world of every frame, where the page cannot change what these functions see or say.

import { closest, focused, type Point, scopes, selectAll } from "./dom";
import { controlOf, factsOf, pageOf } from "./facts";
import { assign, fieldAt, plan, requireEnabled } from "./fields";
import { quote } from "./names";
import { listening, outline } from "./outline";
import * as pointer from "./pointer";
import { elementOf, numberOf, Refusal } from "./refs";
import { report } from "./report";
import {
  guardDrag,
  guardEdit,
  noteTyping,
  refusePaste,
  setOwnerDrives,
  veil,
  watchReveals,
  writings,
} from "./secrets";
import { painted, settled, watchIdle } from "./settle";
import { type Asks, asksOf, fillSecret } from "./sign-in";
import { LISTENS, onSignal, signal } from "./signals";

function noteListener(event: Event): void {
  const [target] = event.composedPath();
  if (target) listening.add(target);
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
  addEventListener("input", noteTyping, true);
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
  outline,
  settled,
  painted,
  writings,
  veil,
  page: () => pageOf(),
  inward: pointer.inward,
  focused: () => numberOf(focused()),
  control: (number: number | null) => controlOf(fieldAt(subject(number))) ?? {},
  facts: (number: number | null) => factsOf(subject(number)),
  reveal: (number: number) => pointer.reveal(elementOf(number)),
  middle: (number: number) => pointer.middle(elementOf(number)),
  assign: (number: number, values: string[]) => assign(fieldAt(elementOf(number)), values),
  holding: (held: boolean) => signal(held ? "held" : "released"),

  outward: (frame: number, point: Point, mustBeOnTop: boolean) =>
    pointer.outward(elementOf(frame), point, mustBeOnTop),

  guard: () => pointer.expectPress(null),

  begin(pressing: boolean) {
    signal("begin");
    setOwnerDrives(false);
    if (pressing) pointer.expectPress(null);
    else pointer.allowAnyPress();
  },

  yieldToOwner() {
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
    return { point, scrolled, draggable, facts: factsOf(element) };
  },

  edit(number: number, value: string) {
    const field = fieldAt(elementOf(number));
    return { plan: plan(field, value), facts: factsOf(field) };
  },

  secretField(number: number) {
    const field = fieldAt(elementOf(number));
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

  offers: (url: string) =>
    selectAll(scopes(document), "a[href], area[href]").some(
      (link) => (link as HTMLAnchorElement).href === url,
    ),
};

async function call(name: keyof typeof calls, args: unknown[]): Promise<unknown> {
  listen();
  try {
    return { done: (await Reflect.apply(calls[name], undefined, args)) ?? null };
  } catch (error) {
    return error instanceof Refusal
      ? error.reason
      : { unfit: `reading it failed with ${quote(String(error))}` };
  }
}

if (!Object.hasOwn(globalThis, "tapfirst")) {
  Object.defineProperty(globalThis, "tapfirst", { value: { call, numberOf } });
  listen();
  watchIdle();
  watchReveals();
  navigation.addEventListener("navigate", stayInBrowser);
  onSignal("background", ({ detail }) => {
    const url = typeof detail === "string" && URL.parse(detail, document.baseURI);
    if (url) report({ background: url.href });
  });
}
