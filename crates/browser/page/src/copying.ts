// In the page's own world: passes on the text that its scripts copy.

import { signal } from "./signals";
import { wrap } from "./wrap";

/** A timer of this length keeps the action waiting while an item's text is read. */
const READING_MS = 400;

function tell(text: unknown): void {
  if (text) signal("copied", String(text));
}

async function tellItem(item: ClipboardItem): Promise<void> {
  const waiting = setTimeout(() => undefined, READING_MS);
  try {
    tell(await (await item.getType("text/plain")).text());
  } catch {
    // It has no text.
  }
  clearTimeout(waiting);
}

export function watchCopying(): void {
  wrap(Document.prototype, "execCommand", (call, args) => {
    if (/^(copy|cut)$/i.test(String(args[0]))) tell(String(getSelection()));
    return call(...args);
  });
  wrap(DataTransfer.prototype, "setData", (call, args) => {
    const isCopying = /^(copy|cut)$/.test(window.event?.type ?? "");
    if (isCopying && /^text(\/plain)?$/i.test(String(args[0]))) tell(args[1]);
    return call(...args);
  });
  if (!isSecureContext) return;
  wrap(Clipboard.prototype, "writeText", (call, args) => {
    tell(args[0]);
    return call(...args);
  });
  wrap(Clipboard.prototype, "write", (call, args) => {
    const [items] = args;
    if (Array.isArray(items) && items[0] instanceof ClipboardItem) void tellItem(items[0]);
    return call(...args);
  });
}
