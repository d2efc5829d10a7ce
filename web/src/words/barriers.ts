/** What only a person can get past, and how. */

import type { Barrier } from "../api/types";
import { t } from "./language";

export function wordsFor({ obstacle, site }: Barrier): { text: string; detail: string } {
  return {
    text: t(`barrier.${obstacle}`, { site }),
    detail: t(`barrier.${obstacle}.lead`, { command: `tapfirst sign-in ${site}` }),
  };
}
