// Boxes that scroll. A long list often makes its rows only as they come into view.

import { closest, elementAt, type Point, scopes, selectAll } from "./dom";

export type Direction = "up" | "down" | "left" | "right";

/** Less than this is a rounding error or a shadow's edge. */
const SLACK = 4;
/** Of a box's size, so that one page overlaps the next. */
const PAGE = 0.875;

export function mayScroll(overflow: string): boolean {
  return overflow !== "visible" && /auto|scroll/.test(overflow);
}

/** The directions in which a box has more to show. */
function hiddenSides(box: Element, style: CSSStyleDeclaration): Direction[] {
  const page = box === document.scrollingElement;
  const sides: Direction[] = [];
  const add = (range: number, offset: number, reversed: boolean, back: Direction, on: Direction) => {
    const before = reversed ? range + offset : offset;
    if (before > SLACK) sides.push(back);
    if (range - before > SLACK) sides.push(on);
  };
  const flow = style.display.endsWith("flex") && !page ? style.flexDirection : "";
  if (page || mayScroll(style.overflowY)) {
    add(box.scrollHeight - box.clientHeight, box.scrollTop, flow === "column-reverse", "up", "down");
  }
  if (page || mayScroll(style.overflowX)) {
    const reversed = (style.direction === "rtl") !== (flow === "row-reverse");
    add(box.scrollWidth - box.clientWidth, box.scrollLeft, reversed, "left", "right");
  }
  return sides;
}

export function scrollState(box: Element, style: CSSStyleDeclaration): string {
  const sides = hiddenSides(box, style);
  return sides.length > 0 ? ` [scrolls=${sides.join(",")}]` : "";
}

function scrollsAlong(box: Element, direction: Direction): boolean {
  const axis = /up|down/.test(direction) ? /up|down/ : /left|right/;
  return hiddenSides(box, getComputedStyle(box)).some((side) => axis.test(side));
}

/** The page, or where that stands still, the box in the middle of it or the largest one. */
function mainBox(middle: Point, fits: (box: Element) => boolean): Element | undefined {
  const page = document.scrollingElement;
  if (page && fits(page)) return page;
  const hit = elementAt(middle);
  const area = (box: Element) => box.clientWidth * box.clientHeight;
  const all = () => selectAll(scopes(document), "*").filter((box) => box.clientHeight > 0 && fits(box));
  return (hit && closest(hit, fits)) ?? all().sort((one, other) => area(other) - area(one))[0];
}

/** What came of it, or how far to turn the wheel if there is no such box: a map or an editor may listen for that. */
export type Scrolled = "moved" | "at_end" | { wheel: { at: Point; by: Point } };

export function scroll(
  target: Element | null,
  direction: Direction,
  pages: number,
  wheel: boolean,
): Scrolled {
  const middle = { x: innerWidth / 2, y: innerHeight / 2 };
  const fits = (box: Element) => scrollsAlong(box, direction);
  const inner = (box: Element) => box !== document.scrollingElement && fits(box);
  const box = wheel ? undefined : target ? closest(target, inner) : mainBox(middle, fits);
  const along = (more: Direction, less: Direction, size: number) =>
    (Number(direction === more) - Number(direction === less)) * pages * PAGE * size;
  const x = along("right", "left", box?.clientWidth ?? innerWidth);
  const y = along("down", "up", box?.clientHeight ?? innerHeight);
  if (!box) return { wheel: { at: middle, by: { x, y } } };
  // What is out of sight is not told that it came into view.
  if (box !== document.scrollingElement) box.scrollIntoView({ block: "nearest", behavior: "instant" });
  const before = box.scrollTop + box.scrollLeft;
  box.scrollBy({ left: x, top: y, behavior: "instant" });
  return box.scrollTop + box.scrollLeft === before ? "at_end" : "moved";
}
