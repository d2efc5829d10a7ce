/** The socket that carries a task's screen one way and the owner's input the other. */

import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { token } from "../api/client";
import { parseSpelledOut } from "../api/invisible";
import type { FromOwner, ToOwner } from "../api/types";

const RETRY_MS = 1000;

export type PageShown = Extract<ToOwner, { type: "page" }>;

export interface ScreenConnection {
  page?: PageShown;
  yours: boolean;
  error?: string;
  send: (message: FromOwner) => void;
}

export function useScreen(task: string, draw: (frame: ImageBitmap) => void): ScreenConnection {
  const [state, setState] = useState<Omit<ScreenConnection, "send">>({ yours: false });
  const [attempt, setAttempt] = useState(0);
  const socket = useRef<WebSocket | undefined>(undefined);
  const show = useMemo(() => newestOnly(draw), []);

  useEffect(() => {
    const address = `${location.origin.replace("http", "ws")}/api/tasks/${encodeURIComponent(task)}/screen`;
    const opened = new WebSocket(address, ["tapfirst", `bearer.${token.peek()}`]);
    let retry: number | undefined;
    opened.onmessage = ({ data }: MessageEvent<Blob | string>) => {
      if (typeof data !== "string") return show(data);
      const message = parseSpelledOut<ToOwner>(data);
      if (message.type === "page") setState((before) => ({ ...before, page: message, error: undefined }));
      else if (message.type === "control") setState(({ page }) => ({ page, yours: message.yours }));
      else setState((before) => ({ ...before, error: message.error }));
    };
    opened.onclose = () => {
      setState({ yours: false });
      retry = window.setTimeout(() => setAttempt(attempt + 1), RETRY_MS);
    };
    socket.current = opened;
    return () => {
      clearTimeout(retry);
      opened.onclose = null;
      opened.close();
    };
  }, [task, attempt]);

  const send = (message: FromOwner): void => {
    if (socket.current?.readyState === WebSocket.OPEN) socket.current.send(JSON.stringify(message));
  };
  return { ...state, send };
}

/** Decodes one frame at a time and skips those that came meanwhile, so a slow phone never lags behind. */
function newestOnly(draw: (frame: ImageBitmap) => void): (jpeg: Blob) => Promise<void> {
  let next: Blob | undefined;
  let decoding = false;
  return async (jpeg) => {
    next = jpeg;
    if (decoding) return;
    decoding = true;
    for (let frame: Blob | undefined = next; frame; frame = next) {
      next = undefined;
      await createImageBitmap(frame).then(draw, () => undefined);
    }
    decoding = false;
  };
}
