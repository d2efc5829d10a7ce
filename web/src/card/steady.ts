/** Keeps a card from being answered by a tap or key that was meant for something else. */

import type { RefObject } from "preact";
import { useLayoutEffect, useMemo, useState } from "preact/hooks";

/** Longer than a double click, and than it takes to hold back a tap that is already on its way. */
const STEADY_MS = 700;
const LOOK_EVERY_MS = 100;

export interface Steadiness {
  /** For showing. The decision is `meant`'s. */
  steady: boolean;
  /** To be told of each pointer or key that goes down. */
  press: (event: Event) => void;
  /** Whether a click now was aimed at these buttons. */
  meant: () => boolean;
}

interface Place {
  onScreen: string;
  /** Stays the same while the owner scrolls, which is no surprise to them. */
  inLayout: string;
}

function placeOf(element: HTMLElement): Place {
  const { x, y, width, height } = element.getBoundingClientRect();
  const pane = element.closest(".scrolls") ?? document.documentElement;
  const say = (...numbers: number[]): string => numbers.map(Math.round).join();
  return {
    onScreen: say(x, y, width, height),
    inLayout: say(x, element.offsetTop, width, height, pane.scrollHeight, pane.getBoundingClientRect().top),
  };
}

export function useSteady(buttons: RefObject<HTMLElement | null>): Steadiness {
  const [steady, setSteady] = useState(false);
  const watch = useMemo(() => {
    let last: Place | undefined;
    let since = performance.now();
    let pressedEarly = false;
    const unsettle = (): void => {
      since = performance.now();
    };
    const look = (): boolean => {
      const place = buttons.current ? placeOf(buttons.current) : undefined;
      const moved = place?.onScreen !== last?.onScreen && place?.inLayout !== last?.inLayout;
      if (moved || document.hidden || document.querySelector("dialog[open]")) unsettle();
      last = place;
      const isSteady = performance.now() - since >= STEADY_MS;
      setSteady(isSteady);
      return isSteady;
    };
    const press = (event: Event): void => {
      const key = event instanceof KeyboardEvent ? event : undefined;
      if (!key || key.key === "Enter" || key.key === " ") pressedEarly = !look() || Boolean(key?.repeat);
    };
    const meant = (): boolean => {
      const early = pressedEarly;
      // A screen reader clicks without pressing, so an old press must not count against it.
      pressedEarly = false;
      return look() && !early;
    };
    return { unsettle, look, press, meant };
  }, []);

  useLayoutEffect(() => void watch.look());
  useLayoutEffect(() => {
    const timer = setInterval(watch.look, LOOK_EVERY_MS);
    document.addEventListener("visibilitychange", watch.unsettle);
    return () => {
      clearInterval(timer);
      document.removeEventListener("visibilitychange", watch.unsettle);
    };
  }, []);

  return { steady, press: watch.press, meant: watch.meant };
}
