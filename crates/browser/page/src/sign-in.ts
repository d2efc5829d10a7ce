// The fields that a saved password or one-time code may go into, and the signs of being signed in.

import { boxesOf, CODE_WORDS, nextBox } from "./boxes";
import { attributes, focused, scopes, selectAll, visible } from "./dom";
import { requireEnabled } from "./fields";
import { labelOf } from "./names";
import { unfit } from "./refs";
import { seal, sealCodeIn } from "./secrets";

export type Asks = "password" | "code" | "short_code" | "other";

const VAGUE_CODE_WORDS = /code|c[oó]digo|codice|\bkod|token|код|コード|코드|[码碼]/i;
const OTHER_CODE_WORDS = /post|zip|voucher|coupon|promo|discount|gift|search|recovery|backup|card/i;

export function asksOf(field: Element): Asks {
  if (!(field instanceof HTMLInputElement) || !/^(text|tel|number|password)$/.test(field.type))
    return "other";
  const words = `${attributes(field, "name", "id", "placeholder")} ${labelOf(field)}`.replaceAll("_", " ");
  if (field.autocomplete.includes("one-time-code")) return "code";
  const isPassword = field.type === "password";
  if (CODE_WORDS.test(words) && !(isPassword && field.autocomplete.includes("password"))) return "code";
  if ((boxesOf(field)?.room ?? 0) >= 6) return "short_code";
  if (isPassword) return "password";
  const short = field.maxLength >= 6 && field.maxLength <= 8;
  return (short || VAGUE_CODE_WORDS.test(words)) && !OTHER_CODE_WORDS.test(words) ? "short_code" : "other";
}

function write(field: HTMLInputElement, asks: Asks, value: string): void {
  const type = field.type;
  field.focus();
  field.select();
  // The page has just had its turn, and gets no other until the value is in.
  if (focused() !== field) throw unfit("it does not take the focus. A dialog may be in front of it");
  if (field.type !== type || (asks === "password" && type !== "password")) throw unfit("it has changed");
  seal(field);
  // A box may take its digit from the key, and a password is no key.
  const key = value.length === 1 ? keyOf(value) : {};
  const press = (type: string) =>
    field.dispatchEvent(new KeyboardEvent(type, { bubbles: true, composed: true, cancelable: true, ...key }));
  if (value.length > 1 || (press("keydown") && press("keypress"))) {
    field.value = value;
    field.dispatchEvent(
      new InputEvent("input", { bubbles: true, composed: true, inputType: "insertText", data: value }),
    );
  }
  // Some forms enable their button only after a key.
  press("keyup");
  field.dispatchEvent(new Event("change", { bubbles: true }));
}

function keyOf(key: string): KeyboardEventInit {
  const [name, keyCode] = [key.toUpperCase(), key.toUpperCase().charCodeAt(0)];
  return { key, code: /\d/.test(key) ? `Digit${key}` : `Key${name}`, keyCode, which: keyCode };
}

/** Call it before the page's facts are read for a one-time code, so that they say where that goes. */
export function expectCode(field: Element): void {
  const boxes = boxesOf(field);
  sealCodeIn(boxes?.root ?? field.parentElement?.parentElement ?? field, boxes?.all ?? [field]);
}

export async function fillSecret(field: Element, asks: Asks, value: string): Promise<void> {
  if (!(field instanceof HTMLInputElement) || asks === "other" || asksOf(field) !== asks) {
    throw unfit("it is no longer the kind of field that it was");
  }
  requireEnabled(field);
  if (!visible(field)) throw unfit("it is not visible");
  const boxes = asks === "password" ? undefined : boxesOf(field);
  if (!boxes) return write(field, asks, value);
  if (boxes.room < value.length)
    throw unfit(`its boxes take ${boxes.room} characters, and the code has more`);
  for (let at = 0; at * boxes.size < value.length; at += 1) {
    write(await nextBox(boxes, at), asks, value.slice(at * boxes.size, (at + 1) * boxes.size));
  }
}

export async function signInSigns(): Promise<{ asksForPassword: boolean; hasLocalData: boolean }> {
  const fields = selectAll(scopes(document), "input[type=password]").filter(visible);
  return {
    asksForPassword: fields.some((field) => asksOf(field) === "password"),
    hasLocalData: localStorage.length + sessionStorage.length > 0 || (await indexedDB.databases()).length > 0,
  };
}
