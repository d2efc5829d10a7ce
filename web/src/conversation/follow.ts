import type { RefObject } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";

const NEAR_THE_END = 48;
const ABOVE_A_CARD = 12;

/** Keeps a pane at its newest content, until the owner scrolls up. A waiting card is read from its top. */
export function useFollowing(): RefObject<HTMLDivElement | null> {
  const pane = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const element = pane.current;
    if (!element?.firstElementChild) return;
    const waitingCard = (): HTMLElement | null => element.querySelector(".card.waiting");
    const end = (): number => {
      const cardTop = (waitingCard()?.offsetTop ?? Number.POSITIVE_INFINITY) - ABOVE_A_CARD;
      return Math.min(element.scrollHeight - element.clientHeight, cardTop);
    };
    let following = true;
    let top = 0;
    let shownCard: HTMLElement | null = null;
    let height = 0;
    element.onscroll = () => {
      // The browser scrolls too, when the text flows anew. That is not the owner leaving the end.
      if (element.scrollHeight !== height) return;
      following = end() - element.scrollTop < NEAR_THE_END || (following && element.scrollTop >= top);
      top = element.scrollTop;
    };
    // Unfolding something is a wish to read it where it is.
    element.onclick = ({ target }) => {
      if (target instanceof Element && target.closest("summary")) following = false;
    };
    const observer = new ResizeObserver(() => {
      const card = waitingCard();
      if (card && card !== shownCard) element.scrollTop = end();
      else if (following) element.scrollTop = Math.max(element.scrollTop, end());
      [shownCard, top, height] = [card, element.scrollTop, element.scrollHeight];
    });
    observer.observe(element);
    observer.observe(element.firstElementChild);
    return () => observer.disconnect();
  }, []);
  return pane;
}
