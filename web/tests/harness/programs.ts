/** Starting and ending the programs and servers that a test needs. */

import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { createServer, type IncomingMessage, type Server, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { resolve } from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout as pause } from "node:timers/promises";

export const repository = resolve(import.meta.dirname, "../../..");
export const chromium =
  process.env.TAPFIRST_CHROMIUM ??
  execFileSync(
    "sh",
    ["-c", "command -v chromium || command -v chromium-browser || command -v google-chrome"],
    {
      encoding: "utf8",
    },
  ).trim();

export interface Served {
  origin: string;
  close: () => void;
}

export async function serve(
  respond: (request: IncomingMessage, body: string, response: ServerResponse) => unknown,
): Promise<Served> {
  const server: Server = createServer(async (request, response) =>
    respond(request, await text(request), response),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    origin: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    close: () => server.close().closeAllConnections(),
  };
}

export async function freePort(): Promise<string> {
  const { origin, close } = await serve(() => undefined);
  close();
  return new URL(origin).port;
}

/** Resolves once the program answers at `origin`. */
export async function launch(
  command: string,
  args: string[],
  env: NodeJS.ProcessEnv,
  origin: string,
): Promise<ChildProcess> {
  const program = spawn(command, args, { env, stdio: ["ignore", "ignore", "pipe"] });
  let said = "";
  program.stderr.on("data", (chunk) => {
    said += chunk;
  });
  await once(program, "spawn");
  while (!(await fetch(origin).catch(() => undefined))) {
    if (program.exitCode !== null)
      throw new Error(`${command} ended with status ${program.exitCode}: ${said}`);
    await pause(50);
  }
  return program;
}

export async function end(program: ChildProcess, signal: NodeJS.Signals = "SIGTERM"): Promise<void> {
  if (program.kill(signal)) await once(program, "exit");
}
