// The reader (isolated world) and the hooks (the page's own world) share no variables, so they talk by
// events. A page can forge these. They decide how long to wait, what looks clickable and whose doing a write is.

export type Signal =
  /** The action with the number in the detail starts: earlier timers no longer count. */
  | "begin"
  /** The owner has taken over. With the detail "input", they are about to click or type in this tab. */
  | "owner"
  /** A request is made during a take-over. The detail has "owner" or "agent", its method and its address. */
  | "claim"
  /** Cancelled by the hooks if they run in this frame. */
  | "present"
  /** Cancelled by the hooks while the action's timers are pending. */
  | "busy"
  | "idle"
  /** The address in the detail is requested by a timer that the action did not start. */
  | "background"
  /** The page may be making a closed shadow root. */
  | "shadow"
  /** The address in the detail is requested by a function that is named as a poll. */
  | "polling"
  /** A write is made. The detail has the number of the action that caused it, if known, and its address. */
  | "write"
  /** The page's script has copied the text in the detail. */
  | "copied"
  | "print"
  | "passkey"
  | "held"
  | "released"
  /** Asks for a `LISTENS` event on each element that was given a pointer listener. */
  | "listeners";

export const LISTENS = "tapfirst-listens";

// Unlike the window and the document, this target keeps its listeners over `document.open()`.
const channel = performance;
const { addEventListener, dispatchEvent } = EventTarget.prototype;
const Message = CustomEvent;

/** Returns whether the other side cancelled the signal. */
export function signal(name: Signal, detail?: string): boolean {
  return !dispatchEvent.call(channel, new Message(`tapfirst-${name}`, { cancelable: true, detail }));
}

export function onSignal(name: Signal, listener: (event: CustomEvent<unknown>) => void): void {
  addEventListener.call(channel, `tapfirst-${name}`, listener as EventListener);
}
