/** The owner's mouse and fingers on the picture, as input for the page. */

import type { Input } from "../api/types";
import { modifiersOf } from "./keyboard";

const BUTTONS = ["left", "middle", "right"] as const;
const TAP_SLOP = 8;
const HOLD_MS = 450;
const LINE_HEIGHT = 16;

interface Point {
  x: number;
  y: number;
}

export interface Remote {
  width: number;
  height: number;
  send: (input: Input) => void;
  /** Called before a press is sent, to give the page the keyboard or to finish a word. */
  onPress: (by: "mouse" | "touch") => void;
}

/** Listens until `signal` aborts. */
export function drive(canvas: HTMLCanvasElement, remote: Remote, signal: AbortSignal): void {
  const scale = (): number => remote.width / canvas.getBoundingClientRect().width;
  const pointOf = ({ clientX, clientY }: MouseEvent): Point => {
    const { left, top } = canvas.getBoundingClientRect();
    const within = (value: number, end: number): number => Math.min(Math.max(value * scale(), 0), end - 1);
    return { x: within(clientX - left, remote.width), y: within(clientY - top, remote.height) };
  };
  const press = (type: "mouse_down" | "mouse_up", event: MouseEvent): void => {
    const clicks = Math.min(Math.max(event.detail, 1), 3);
    remote.send({
      type,
      ...pointOf(event),
      button: BUTTONS[event.button] ?? "left",
      clicks,
      modifiers: modifiersOf(event),
    });
  };
  const on = <Type extends keyof HTMLElementEventMap>(
    type: Type,
    listener: (event: HTMLElementEventMap[Type]) => void,
  ): void => canvas.addEventListener(type, listener, { signal, passive: false });

  on("contextmenu", (event) => event.preventDefault());
  on("mousedown", (event) => {
    event.preventDefault();
    remote.onPress("mouse");
    press("mouse_down", event);
    addEventListener("mouseup", (release) => press("mouse_up", release), { signal, once: true });
  });
  on("mousemove", (event) => remote.send({ type: "mouse_move", ...pointOf(event) }));
  on("wheel", (event) => {
    event.preventDefault();
    const unit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : LINE_HEIGHT;
    remote.send({
      type: "wheel",
      ...pointOf(event),
      delta_x: event.deltaX * unit,
      delta_y: event.deltaY * unit,
    });
  });

  // A tap clicks, a swipe scrolls, and a finger that rests first drags, as a slider needs.
  let touch: { start: PointerEvent; last: PointerEvent; does?: "scroll" | "drag" } | undefined;
  on("pointerdown", (event) => {
    if (event.pointerType !== "touch") return;
    // No mouse events are made up for it.
    event.preventDefault();
    touch = event.isPrimary ? { start: event, last: event } : undefined;
  });
  on("pointermove", (event) => {
    if (event.pointerId !== touch?.start.pointerId) return;
    const { start, last } = touch;
    if (!touch.does && Math.hypot(event.clientX - start.clientX, event.clientY - start.clientY) < TAP_SLOP)
      return;
    if (!touch.does) {
      touch.does = event.timeStamp - start.timeStamp > HOLD_MS ? "drag" : "scroll";
      if (touch.does === "drag") press("mouse_down", start);
    }
    touch.last = event;
    if (touch.does === "drag") return remote.send({ type: "mouse_move", ...pointOf(event) });
    canvas.parentElement?.scrollBy(last.clientX - event.clientX, 0);
    remote.send({
      type: "wheel",
      ...pointOf(start),
      delta_x: 0,
      delta_y: (last.clientY - event.clientY) * scale(),
    });
  });
  const lift = (event: PointerEvent): void => {
    if (event.pointerId !== touch?.start.pointerId) return;
    const isTap = !touch.does && event.type === "pointerup";
    if (isTap) {
      remote.onPress("touch");
      press("mouse_down", touch.start);
    }
    if (isTap || touch.does === "drag") press("mouse_up", touch.last);
    touch = undefined;
  };
  on("pointerup", lift);
  on("pointercancel", lift);
}
