/** The server's event stream, kept open for as long as this device is signed in. */

import { signal } from "@preact/signals";
import { api, got } from "./client";
import { parseSpelledOut } from "./invisible";
import type { ServerEvent } from "./types";

const SOONEST_RETRY_MS = 250;
const LATEST_RETRY_MS = 3000;

export const unreachable = signal(false);

/** Each event waits for the one before it, so none overtakes what a `resync` fetches. Returns how to end it. */
export function listen(apply: (event: ServerEvent) => Promise<void>): () => void {
  let stream = new AbortController();
  const windows = new BroadcastChannel("streams");
  // A sleeping phone's connection dies without a word, so coming back into view starts a new one.
  const restart = (): void => {
    stream.abort();
    stream = new AbortController();
    windows.postMessage("opened");
    void keepReading(apply, stream.signal);
  };
  const whenVisible = (): void => {
    if (!document.hidden) restart();
  };
  // A browser opens six connections to a server. Forgotten tabs must not use them up.
  windows.onmessage = () => document.hidden && stream.abort();
  document.addEventListener("visibilitychange", whenVisible);
  restart();
  return () => {
    stream.abort();
    windows.close();
    document.removeEventListener("visibilitychange", whenVisible);
  };
}

async function keepReading(apply: (event: ServerEvent) => Promise<void>, ended: AbortSignal): Promise<void> {
  for (let wait = SOONEST_RETRY_MS; !ended.aborted; wait = Math.min(wait * 2, LATEST_RETRY_MS)) {
    const attempt = new AbortController();
    try {
      for await (const event of events(AbortSignal.any([ended, attempt.signal]))) {
        await apply(event);
        unreachable.value = false;
        wait = SOONEST_RETRY_MS;
      }
    } catch {
      unreachable.value = !ended.aborted;
    }
    attempt.abort();
    await new Promise((resolve) => setTimeout(resolve, wait));
  }
}

async function* events(signal: AbortSignal): AsyncGenerator<ServerEvent> {
  const body = await got(api.GET("/api/events", { parseAs: "stream", signal }));
  const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let chunk = await reader?.read(); chunk?.value !== undefined; chunk = await reader?.read()) {
    const lines = chunk.value.split("\n");
    lines[0] = rest + lines[0];
    rest = lines.pop() ?? "";
    for (const line of lines) {
      signal.throwIfAborted();
      if (line.startsWith("data:")) yield parseSpelledOut(line.slice("data:".length));
    }
  }
}
