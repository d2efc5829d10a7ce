// What the reader tells the host without being asked. The binding exists only in the isolated world.

type Report =
  | "paste"
  | "passkey"
  /** A click was about to land on this other thing, and was swallowed. */
  | { missed: string }
  | { background: string }
  | { polling: string }
  | { write: { url: string; action: number | null } }
  | { claim: { is_owners: boolean; method: string; url: string } }
  /** The owner opened a drop-down. */
  | { list: { words: string; group: string; chosen: boolean; disabled: boolean }[] }
  /** The page tried to hand this address to another program. */
  | { external: string }
  /** Null if it may be a part of a secret. */
  | { copied: string | null }
  | { print: { top: boolean; copy: string | null } }
  | { secret: { field: number; value: string } };

declare const tapfirstReport: (json: string) => void;

export function report(message: Report): void {
  tapfirstReport(JSON.stringify(message, (_, value) => (value?.toWellFormed ? value.toWellFormed() : value)));
}
