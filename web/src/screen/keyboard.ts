/** The owner's keys, composed text and pasted text, caught in an unseen text box. */

import type { Input, Modifier } from "../api/types";

/** A phone's keyboard reports a Backspace only if there is something to delete. */
const FILLER = " ";
const NOT_YET_A_KEY = ["Process", "Unidentified", "Dead", "AltGraph"];

export function modifiersOf(event: MouseEvent | KeyboardEvent): Modifier[] {
  // The agent's browser may run on another system than the owner's, whose shortcut key differs.
  const held = { Alt: event.altKey, Control: event.ctrlKey || event.metaKey, Shift: event.shiftKey };
  return (["Alt", "Control", "Shift"] as const).filter((name) => held[name]);
}

/** Whether the box has to make text of it first: an accent, a composition or a paste. */
function becomesText(event: KeyboardEvent): boolean {
  const pastes =
    ((event.ctrlKey || event.metaKey) && event.key.toLowerCase() === "v") ||
    (event.shiftKey && event.key === "Insert");
  const accented = event.key.length === 1 && (event.altKey || event.getModifierState("AltGraph"));
  return event.isComposing || NOT_YET_A_KEY.includes(event.key) || pastes || accented;
}

/** Listens until `signal` aborts. Tab goes to the page, so Escape is the way out. */
export function type(
  box: HTMLTextAreaElement,
  send: (input: Input) => void,
  leave: () => void,
  signal: AbortSignal,
): void {
  const on = <Type extends keyof HTMLElementEventMap>(
    name: Type,
    listener: (event: HTMLElementEventMap[Type]) => void,
  ): void => box.addEventListener(name, listener, { signal });
  const tap = (key: string, modifiers: Modifier[] = []): void => {
    send({ type: "key_down", key, modifiers });
    send({ type: "key_up", key, modifiers });
  };
  const flush = (): void => {
    const written = box.value;
    box.value = FILLER;
    if (!written.startsWith(FILLER)) tap("Backspace");
    const text = written.startsWith(FILLER) ? written.slice(FILLER.length) : written;
    if (text === "\n") tap("Enter");
    else if (text) send({ type: "text", text });
  };

  box.value = FILLER;
  on("focus", () => box.setSelectionRange(box.value.length, box.value.length));
  on("keydown", (event) => {
    if (becomesText(event)) return;
    event.preventDefault();
    if (!["Shift", "Control", "Alt", "Meta", "CapsLock"].includes(event.key))
      tap(event.key, modifiersOf(event));
    if (event.key === "Escape") leave();
  });
  on("input", (event) => (event as InputEvent).isComposing || flush());
  on("compositionend", flush);
  on("blur", flush);
}
