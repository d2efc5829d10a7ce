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
    const measure = () => ({
      top: element.scrollTop,
      width: element.clientWidth,
      height: element.scrollHeight,
    });
    let following = true;
    let before = measure();
    let shownCard: HTMLElement | null = null;
    element.onscroll = () => {
      const now = measure();
      // The browser scrolls up too, when the text flows anew or gets shorter.
      const byOwner = now.width === before.width && now.height >= before.height;
      if (end() - now.top < NEAR_THE_END) following = true;
      else if (byOwner && now.top < before.top) following = false;
      before = now;
    };
    // Unfolding something is a wish to read it where it is.
    element.onclick = ({ target }) => {
      if (target instanceof Element && target.closest("summary")) following = false;
    };
    const observer = new ResizeObserver(() => {
      const card = waitingCard();
      if (card && card !== shownCard) [following, element.scrollTop] = [true, end()];
      else if (following) element.scrollTop = Math.max(element.scrollTop, end());
      [shownCard, before] = [card, measure()];
    });
    observer.observe(element);
    observer.observe(element.firstElementChild);
    return () => observer.disconnect();
  }, []);
  return pane;
}
