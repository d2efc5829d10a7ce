/** Calls to the server, typed by its OpenAPI document. */

import { signal } from "@preact/signals";
import createClient from "openapi-fetch";
import { t } from "../words/language";
import { parseSpelledOut } from "./invisible";
import type { paths } from "./schema";

const STORED = "tapfirst.token";

/** This device's sign-in, shared by its windows. */
export const token = signal(localStorage.getItem(STORED));
addEventListener("storage", () => {
  token.value = localStorage.getItem(STORED);
});

export function setToken(value: string | null): void {
  if (value === null) localStorage.removeItem(STORED);
  else localStorage.setItem(STORED, value);
  token.value = value;
}

/** The server understood, and said no. */
export class Refused extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

async function send(request: Request): Promise<Response> {
  const bearer = request.url.endsWith("/api/sign-in") ? null : token.peek();
  if (bearer) request.headers.set("Authorization", `Bearer ${bearer}`);
  const response = await fetch(request).catch(() => {
    throw new Error(t("unreachable"));
  });
  if (response.ok) return response;
  if (response.status === 401 && bearer && bearer === token.peek()) setToken(null);
  const said = await response
    .text()
    .then(parseSpelledOut<{ error: string }>)
    // Not the server's own answer, then, but a reverse proxy's.
    .catch(() => ({ error: t("unreachable") }));
  throw new Refused(
    response.status,
    said.error.replace(/^(?!tapfirst)[a-z](?=[a-z]* )/, (first) => first.toUpperCase()),
  );
}

/** Each call throws if it fails, with a message for the owner. */
export const api = createClient<paths>({ fetch: send });
api.use({
  onResponse: async ({ response, options }) => {
    if (options.parseAs !== "json" || response.status === 204) return;
    return Response.json(parseSpelledOut(await response.text()));
  },
});

export async function got<T>(call: Promise<{ data?: T }>): Promise<T> {
  return (await call).data as T;
}

/** The parameters of a route whose path ends in or holds `{id}`. */
export function about<Id>(id: Id): { params: { path: { id: Id } } } {
  return { params: { path: { id } } };
}
