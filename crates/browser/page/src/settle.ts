// Waiting for the timers and tasks that an action left behind in this frame.

import { report } from "./report";
import { onSignal, type Signal, signal } from "./signals";

declare const scheduler: { postTask(task: () => void, options: { priority: string }): Promise<void> };

let waiting: (() => void)[] = [];

function onAddress(name: Signal, tell: (address: string) => void): void {
  onSignal(name, ({ detail }) => {
    const url = typeof detail === "string" && URL.parse(detail, document.baseURI);
    if (url) tell(url.href);
  });
}

export function watchIdle(): void {
  onSignal("idle", () => {
    for (const wake of waiting) wake();
    waiting = [];
  });
  onAddress("background", (background) => report({ background }));
  onAddress("polling", (polling) => report({ polling }));
  onSignal("claim", ({ detail }) => {
    const [, whose, method, address] = String(detail).match(/^(\w+) (\w{1,20}) (.*)$/s) ?? [];
    const url = address !== undefined && URL.parse(address, document.baseURI);
    if (url && method)
      report({ claim: { is_owners: whose === "owner", method, url: url.href.replace(/#.*/s, "") } });
  });
  onSignal("write", ({ detail }) => {
    const [, action, address] = String(detail).match(/^(\d{0,15}) (.*)$/s) ?? [];
    const url = address !== undefined && URL.parse(address, document.baseURI);
    if (url) report({ write: { url: url.href.replace(/#.*/s, ""), action: action ? Number(action) : null } });
  });
}

/** Resolves when `start` calls back, or after the limit. */
function within(limitMs: number, start: (done: () => void) => void): Promise<void> {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, limitMs);
    start(() => {
      clearTimeout(timer);
      resolve();
    });
  });
}

export async function settled(limitMs: number): Promise<void> {
  // Where scripts are off, no timer would ever end the wait.
  if (!signal("present")) return;
  const deadline = performance.now() + limitMs;
  for (;;) {
    // The lowest priority lets a framework finish the rendering that it queued.
    await within(100, (done) => scheduler.postTask(done, { priority: "background" }));
    const left = deadline - performance.now();
    if (left <= 0 || !signal("busy")) return;
    await within(left, (done) => waiting.push(done));
  }
}

/** Resolves once the page has been drawn as it is now. */
export async function painted(): Promise<void> {
  if (signal("present"))
    await within(500, (done) => requestAnimationFrame(() => requestAnimationFrame(done)));
}
