// Finding the spot to click, and making sure that the click lands on the element that was meant.

import { clip, closest, elementAt, focused, isFrame, type Point, targetOf, visible } from "./dom";
import { isControlRole, labelsOf, mention, quote, roleOf } from "./names";
import { numberOf, REF, Refusal, unfit } from "./refs";
import { report } from "./report";

const UNFOLDING_MS = 1000;
const ADDRESS_LIMIT = 2000;
const SPOTS = [0.5, 0.15, 0.85].flatMap((y) => [0.5, 0.15, 0.85].map((x) => ({ x, y })));

/** Whether a press on `hit` operates `element`, and not another control that sits inside it. */
function reaches(hit: Element, element: Element): boolean {
  const labels: Element[] = labelsOf(element);
  const meant = (above: Element) => above === element || labels.includes(above);
  const first = closest(hit, (above) => meant(above) || isControlRole(roleOf(above)) || isFrame(above));
  return first !== undefined && meant(first);
}

/** Points of the element that lie in the viewport, the likeliest first. */
function* spots(element: Element): Generator<Point> {
  for (const box of [...element.getClientRects()].slice(0, 4)) {
    const [left, top] = [Math.max(box.left, 0), Math.max(box.top, 0)];
    const [width, height] = [Math.min(box.right, innerWidth) - left, Math.min(box.bottom, innerHeight) - top];
    if (width < 1 || height < 1) continue;
    for (const { x, y } of SPOTS) yield { x: left + width * x, y: top + height * y };
  }
}

/** The dialog or control that was hit, with its address and, for the host to make a reference of, its number. */
function nameCover(hit: Element): string {
  const layer = closest(hit, (above) => above.matches("dialog, [role=dialog], [role=alertdialog]"));
  const named = layer ?? closest(hit, (above) => isControlRole(roleOf(above))) ?? hit;
  const address = named instanceof HTMLAnchorElement && named.href;
  const url = address ? ` [url=${quote(clip(address, ADDRESS_LIMIT))}]` : "";
  return `${mention(named)}${url}${REF}${numberOf(named)}`;
}

function cover(hit: Element): Refusal {
  return new Refusal({ covered: nameCover(hit) });
}

export function reveal(element: Element, block: ScrollLogicalPosition = "center"): void {
  element.scrollIntoView({ block, inline: "center", behavior: "instant" });
}

export interface Aim {
  point: Point;
  scrolled: boolean;
}

/** A point at which the element, or its label, is on top. Scrolls if there is none. */
export function aim(element: Element): Aim {
  const faces = [element, ...labelsOf(element)].filter(visible);
  let covering: Element | undefined;
  let inner: Aim | undefined;
  for (const block of [undefined, "center", "end", "start"] as const) {
    for (const face of faces) {
      if (block) reveal(face, block);
      for (const point of spots(face)) {
        const hit = elementAt(point);
        if (!hit) continue;
        if (reaches(hit, element)) return { point, scrolled: block !== undefined };
        if (closest(hit, (above) => above === element)) inner = { point, scrolled: block !== undefined };
        else covering ??= hit;
      }
      // A heading or a list item that is all link: there is nothing else to press.
      if (inner && element.querySelectorAll("a, button, input, [role]").length <= 1) return inner;
    }
  }
  if (inner) throw unfit("it holds several controls. Choose one of them");
  throw covering ? cover(covering) : unfit("it is not visible");
}

/**
 * Suggestions can open under the resting mouse, and some lists then take its next move for one onto that
 * item. This is the way from the point to that item, where a hand's first move would be.
 */
export function detour(element: Element, point: Point): Point | undefined {
  if (!(focused() instanceof HTMLInputElement)) return undefined;
  const item = closest(element, (above) => above.matches("li, [role=option]"));
  const under = item?.parentElement?.querySelector(":scope > :hover");
  const [spot] = under && under !== item ? spots(under) : [];
  return spot && { x: spot.x - point.x, y: spot.y - point.y };
}

/** The middle of the element, whatever lies on top: during a drag, that is the dragged thing. */
export function middle(element: Element): Aim & { room: number } {
  const [before] = spots(element);
  if (!before) reveal(element);
  const [point] = spots(element);
  if (!point) throw unfit("it is not visible");
  const { width, height } = element.getBoundingClientRect();
  return { point, scrolled: !before, room: Math.min(width, height) / 4 };
}

/** Resolves once what a style sheet is about to show has come, such as a menu that opens after a delay. */
export async function unfolded(element: Element): Promise<void> {
  const showing = (element.getRootNode() as Document | ShadowRoot).getAnimations().filter((animation) => {
    const shows =
      animation instanceof CSSTransition && /^(visibility|display)$/.test(animation.transitionProperty);
    return shows && Number(animation.effect?.getComputedTiming().endTime) <= UNFOLDING_MS;
  });
  await Promise.allSettled(showing.map((animation) => animation.finished));
}

/** Where a frame's content starts in this document, and by how much it is scaled. */
export function inset(frame: Element): Point & { scale: number } {
  const box = frame.getBoundingClientRect();
  const style = getComputedStyle(frame);
  const scale = box.width / (frame as HTMLElement).offsetWidth || 1;
  return {
    x: box.left + (frame.clientLeft + Number.parseFloat(style.paddingLeft)) * scale,
    y: box.top + (frame.clientTop + Number.parseFloat(style.paddingTop)) * scale,
    scale,
  };
}

/** A point of a frame's content as a point of this document. */
export function outward(frame: Element, inner: Point, mustBeOnTop: boolean): Point {
  const { x, y, scale } = inset(frame);
  const point = { x: x + inner.x * scale, y: y + inner.y * scale };
  const hit = elementAt(point);
  if (mustBeOnTop && hit !== frame)
    throw hit ? cover(hit) : new Refusal({ covered: "the edge of the window" });
  return point;
}

/** The element at a point, and for a frame the same point inside it. */
export function inward(point: Point): { element: number; inner?: Point } {
  const element = elementAt(point);
  if (!element) throw unfit("it is outside the window. Take a screenshot and choose a position in it");
  if (!isFrame(element)) return { element: numberOf(element) };
  const { x, y, scale } = inset(element);
  return { element: numberOf(element), inner: { x: (point.x - x) / scale, y: (point.y - y) / scale } };
}

export const PRESS_EVENTS =
  "pointerdown mousedown pointerup mouseup click auxclick dblclick contextmenu".split(" ");

/** What the next press may land on. */
let expected: ((hit: Element) => boolean) | undefined;
let swallowing = false;

/** With `null`, the press is meant for another frame. */
export function expectPress(element: Element | null, point?: Point): void {
  const aimedAt = point && elementAt(point);
  expected = (hit) => element !== null && (hit === aimedAt || reaches(hit, element));
  swallowing = false;
}

export function allowAnyPress(): void {
  expected = undefined;
  swallowing = false;
}

/** Runs before the page's own listeners, since the page can move things between the aim and the press. */
export function guardPress(event: Event): void {
  if (!event.isTrusted) return;
  const hit = targetOf(event);
  if (event.type === "pointerdown" && expected && hit) {
    swallowing = !expected(hit);
    expected = undefined;
    if (swallowing) report({ missed: nameCover(hit) });
  }
  if (!swallowing) return;
  event.preventDefault();
  event.stopImmediatePropagation();
}

/** A locked pointer sends every click to one element, and only a real Escape would free it. */
export function unlock(): void {
  if (document.pointerLockElement) document.exitPointerLock();
}
