// A code that is entered in several boxes: a character in each, or a group.

import { attributes, lineage, scopes, selectAll, visible } from "./dom";
import { labelOf } from "./names";
import { unfit } from "./refs";

export const CODE_WORDS =
  /one.?time|otp\b|\b(2fa|mfa)|(two|2).?(factor|step)|authenticator|(verification|authentication).?code|(6|six).digit/i;
const BOX_WORDS = /otp|digit|\bpin|character|verif|\bcode/i;
const FEWEST = 4;
const MOST = 16;
/** How far above a box the element that holds them all may be. */
const DEPTH = 6;
/** For the page to draw or enable the next box. */
const PATIENCE = 1000;

export interface Boxes {
  root: Element;
  all: HTMLInputElement[];
  /** How many characters go into one, and into all. */
  size: number;
  room: number;
}

function isAlike(one: HTMLInputElement, other: Element): other is HTMLInputElement {
  if (!(other instanceof HTMLInputElement) || other.type !== one.type || !visible(other)) return false;
  // The first often takes the whole code, for the phone's sake.
  if (one.maxLength === 1 && other.maxLength === 1) return true;
  return Math.abs(other.offsetWidth - one.offsetWidth) <= 4 + one.offsetWidth / 10;
}

function boxesIn(root: Element, like: HTMLInputElement): HTMLInputElement[] {
  return selectAll(scopes(root), "input").filter((input) => isAlike(like, input));
}

/** Narrow fields side by side are also dates and quantities, so all but the plainest must say that they take a code. */
function sizeOf(root: Element, all: HTMLInputElement[]): number | undefined {
  const [first, last] = [all[0], all.at(-1)];
  if (!first || !last || all.length < 2 || all.length > MOST) return undefined;
  const [from, to] = [first.getBoundingClientRect(), last.getBoundingClientRect()];
  const isRow = Math.abs(from.top - to.top) <= from.height / 2;
  if (all.slice(isRow ? 1 : 0).every((box) => box.maxLength === 1))
    return all.length >= FEWEST ? 1 : undefined;
  if (!isRow) return undefined;
  const named = [root, first].map((it) => attributes(it, "name", "id", "class", "autocomplete"));
  const words = `${named.join(" ")} ${labelOf(root)} ${labelOf(first)}`.replaceAll("_", " ");
  const isGroup = last.maxLength > 1 && last.maxLength <= 4;
  if (isGroup && all.length < FEWEST && all.every((box) => box.maxLength === last.maxLength)) {
    return CODE_WORDS.test(words) ? last.maxLength : undefined;
  }
  // A licence key's boxes take a group each. A digit's box may take the whole code, but is nearly square.
  const takesGroup = last.maxLength > 2 && last.maxLength < 6 && from.width > 1.5 * from.height;
  const isNarrow = from.width <= Math.max(2 * from.height, 64) && !takesGroup;
  return all.length >= FEWEST && isNarrow && (CODE_WORDS.test(words) || BOX_WORDS.test(words))
    ? 1
    : undefined;
}

/** The boxes that this field is one of. They may stand in several groups. */
export function boxesOf(field: Element): Boxes | undefined {
  if (!(field instanceof HTMLInputElement) || !/^(text|tel|number|password)$/.test(field.type))
    return undefined;
  const { top, height } = field.getBoundingClientRect();
  const isBeside = (box: Element) => Math.abs(box.getBoundingClientRect().top - top) <= height / 2;
  let found: Boxes | undefined;
  for (const root of [...lineage(field)].slice(1, 1 + DEPTH)) {
    const all = boxesIn(root, field);
    if (found && (all.length === found.all.length || !all.every(isBeside))) continue;
    const size = sizeOf(root, all);
    if (size) found = { root, all, size, room: size * all.length };
  }
  return found;
}

/** Lets the page deal with the last character first. It may replace its boxes, or enable one at a time. */
export async function nextBox({ root, all }: Boxes, at: number): Promise<HTMLInputElement> {
  for (const until = performance.now() + PATIENCE; performance.now() < until; ) {
    await new Promise((resolve) => setTimeout(resolve));
    const like = all[at];
    const inputs = selectAll(scopes(root), "input").filter(visible);
    const box = like?.isConnected ? like : inputs.length === all.length ? inputs[at] : undefined;
    if (box instanceof HTMLInputElement && !box.matches(":disabled, [readonly]")) return box;
  }
  throw unfit(`its box ${at + 1} does not take a character`);
}

let typing: { boxes: Boxes; from: number } | undefined;

/** What goes into each box from this one on, if the text is more than one takes. */
export function planBoxes(field: Element, text: string): string[] | undefined {
  const boxes = text.length > 1 && text.length <= 4 * MOST ? boxesOf(field) : undefined;
  const characters = [...text.replace(/[\s-]/g, "")];
  if (!boxes || characters.length <= boxes.size) return undefined;
  const { all, size, room } = boxes;
  const from = characters.length === room ? 0 : all.indexOf(field as HTMLInputElement);
  if (from * size + characters.length > room) {
    throw unfit(`it is one of ${all.length} boxes, and the text has more characters than they take`);
  }
  typing = { boxes, from };
  const parts = Math.ceil(characters.length / size);
  return Array.from({ length: parts }, (_, at) => characters.slice(at * size, (at + 1) * size).join(""));
}

/** Makes ready for the keys of that part of the last plan. */
export async function enterBox(part: number): Promise<void> {
  if (!typing) throw unfit("it has changed");
  const box = await nextBox(typing.boxes, typing.from + part);
  box.focus();
  box.select();
}
