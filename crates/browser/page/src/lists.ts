// A drop-down's own list is not in the live picture, so during a take-over the owner's screen shows it.

import { clip, closest, targetOf, tidy } from "./dom";
import { tellChanged } from "./fields";
import { report } from "./report";
import { ownerHasScreen } from "./secrets";

const MOST_CHOICES = 5000;
const LONGEST_WORDS = 200;

let offered: { select: HTMLSelectElement; options: HTMLOptionElement[] } | undefined;

function opensList(event: Event): boolean {
  if (event instanceof MouseEvent) return event.button === 0;
  const { key, altKey } = event as KeyboardEvent;
  return [" ", "Enter", "F4"].includes(key) || (altKey && ["ArrowDown", "ArrowUp"].includes(key));
}

function dropsDown(select: HTMLSelectElement): boolean {
  const isInPage =
    select.multiple || select.size > 1 || getComputedStyle(select).appearance === "base-select";
  return !isInPage && !select.matches(":disabled");
}

function offer(select: HTMLSelectElement): void {
  const shown = [...select.options].filter((option) => getComputedStyle(option).display !== "none");
  offered = { select, options: shown.slice(0, MOST_CHOICES) };
  const list = offered.options.map((option) => ({
    words: clip(tidy(option.label), LONGEST_WORDS),
    group: clip(tidy(option.closest("optgroup")?.label ?? ""), LONGEST_WORDS),
    chosen: option.selected,
    disabled: option.matches(":disabled"),
  }));
  report({ list });
}

export function offerList(event: Event): void {
  const target = ownerHasScreen() && event.isTrusted && opensList(event) && targetOf(event);
  const select = target && closest(target, (above) => above instanceof HTMLSelectElement);
  if (!(select instanceof HTMLSelectElement) || !dropsDown(select)) return;
  // After the page's own listeners, which may fill the list or draw another in its place.
  const last = (heard: Event) => {
    if (heard !== event || event.defaultPrevented) return;
    event.preventDefault();
    select.focus();
    offer(select);
  };
  select.addEventListener(event.type, last, { once: true });
}

export function pickFromList(index: number): void {
  const [select, option] = [offered?.select, offered?.options[index]];
  if (!option || !select?.contains(option) || option.selected || option.matches(":disabled")) return;
  option.selected = true;
  tellChanged(select);
}
