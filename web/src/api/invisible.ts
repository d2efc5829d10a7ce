/** Characters that could make text look like other text. */

// Joiners and direction marks stay: emoji and several scripts need them, and they cannot reverse a word.
const DECEIVING = /(?![\t\n\r\u200c-\u200f\u061c])[\p{Cc}\p{Cf}\u115f\u1160\u3164\uffa0]/gu;

export function spellOut(text: string): string {
  return text.replace(DECEIVING, (character) => {
    return `⟨U+${character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}⟩`;
  });
}

/** All JSON from the server is read by this, so no screen can forget to. */
export function parseSpelledOut<T>(json: string): T {
  return JSON.parse(json, (_, value) => (typeof value === "string" ? spellOut(value) : value));
}
