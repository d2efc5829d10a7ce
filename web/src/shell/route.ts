/** Where the owner is. Addresses are fragments, such as `#/tasks/t_91x0aa/journal`. */

import { signal } from "@preact/signals";

export const fragment = signal(location.hash.slice(1));
addEventListener("hashchange", () => {
  fragment.value = location.hash.slice(1);
});

export const pageTitle = signal("");

export function segments(): string[] {
  try {
    return fragment.value.split("/").slice(1).map(decodeURIComponent);
  } catch {
    return [];
  }
}

export function to(...path: string[]): string {
  return `#/${path.map(encodeURIComponent).join("/")}`;
}

export function go(...path: string[]): void {
  location.hash = to(...path);
}

/** What a screen gets: the segments of the address after its own. */
export interface ScreenProps {
  rest: string[];
}
