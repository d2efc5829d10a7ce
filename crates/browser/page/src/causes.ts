// Whose input each request descends from, through timers and the answers to requests.
// A page that lies here gains nothing: it could as well send the same by itself.

import { onSignal, signal } from "./signals";
import { type Callable, wrap } from "./wrap";

/** The number that the host gave an action of the agent's. Below zero, a take-over by the owner. */
type Cause = number;
const PAGE: Cause = 0;
/** For this long after an input, what is begun by code of unknown descent is put down to that input. */
const SETTLING_MS = 3000;
/** A promise's chain keeps its cause for this many steps. */
const HOPS = 32;
const INPUTS = ["pointerup", "keydown", "input", "change", "drop"];

const soon = queueMicrotask.bind(window);
const later = setTimeout.bind(window);
const now = performance.now.bind(performance);

/** Absent until somebody acts on this document. */
let latest: Cause | undefined;
let takeovers = 0;
let agentActed = false;
let stirredAt = Number.NEGATIVE_INFINITY;
let running: Cause | undefined;
let hopsLeft = 0;
const requests = new WeakMap<object, { cause: Cause; method: string; url: string }>();
/** What the messages of a worker, port, socket or frame are put down to while the owner drives. */
const relays = new WeakMap<object, Cause>();

export function ownerDrives(): boolean {
  return latest !== undefined && latest < PAGE;
}

function stir(): void {
  stirredAt = now();
}

function onInput(event: Event): void {
  if (!ownerDrives()) stir();
  else if (event.isTrusted) {
    // However long the page's listeners take.
    stirredAt = Number.POSITIVE_INFINITY;
    later(stir);
  }
}

function relayed({ source, target }: MessageEvent): Cause | undefined {
  // A sign-in in a popup ends with a message to the page that opened it.
  if ((source as Window | null)?.opener === window && stirredAt > 0) return latest;
  return relays.get(source ?? target ?? window);
}

function known(): Cause | undefined {
  const event = window.event;
  if (running !== undefined || !event?.target) return running;
  return ownerDrives() && event instanceof MessageEvent ? relayed(event) : requests.get(event.target)?.cause;
}

function inherited(): Cause {
  // Where the agent has done nothing, no work of its own can be mistaken for the owner's.
  const reach = ownerDrives() && !agentActed ? Number.POSITIVE_INFINITY : SETTLING_MS;
  return known() ?? (now() - stirredAt < reach ? (latest ?? PAGE) : PAGE);
}

/** Whether the descent of the running code is known, and no guess. */
export function isTraced(): boolean {
  return known() !== undefined;
}

/** Whether the running code descends from the owner's input in this take-over. */
export function isOwners(): boolean {
  return ownerDrives() && inherited() === latest;
}

export function relay(carrier: object): void {
  relays.set(carrier, inherited());
}

/** Says whose request this is, if the owner drives. What the page does by itself is left to the host. */
export function claim(method: string, url: string): void {
  if (!ownerDrives()) return;
  const whose = isOwners() ? "owner" : inherited() > PAGE && "agent";
  if (whose) signal("claim", `${whose} ${method} ${url}`);
}

function countDown(): void {
  hopsLeft -= 1;
  if (hopsLeft > 0) soon(countDown);
  else running = undefined;
}

function resume(cause: Cause): void {
  if (hopsLeft === 0) soon(countDown);
  [running, hopsLeft] = [cause, HOPS];
}

function announce(method: string, url: string): void {
  claim(method, url);
  if (latest === undefined || ownerDrives() || /^(GET|HEAD)$/i.test(method)) return;
  const cause = known();
  signal("write", `${cause === undefined ? "" : Math.max(cause, PAGE)} ${url}`);
}

/** The callback, with the cause of the code that is running now. */
export function carried(callback: Callable): Callable {
  const cause = inherited();
  return (...args) => {
    resume(cause);
    Reflect.apply(callback, window, args);
  };
}

export function passOn(promise: unknown): unknown {
  const cause = inherited();
  return (promise as Promise<unknown>).finally(() => resume(cause));
}

function watchTimers(): void {
  for (const name of ["setTimeout", "setInterval", "requestAnimationFrame", "requestIdleCallback"]) {
    wrap(window, name, (call, [callback, ...rest]) => {
      return call(typeof callback === "function" ? carried(callback as Callable) : callback, ...rest);
    });
  }
}

function watchRequests(): void {
  wrap(window, "fetch", (call, args) => {
    const [input, init] = args as [RequestInfo | URL, RequestInit | undefined];
    const request = input instanceof Request ? input : { method: "GET", url: String(input) };
    announce(init?.method ?? request.method, request.url);
    return passOn(call(...args));
  });
  for (const name of ["json", "text", "arrayBuffer", "blob"]) {
    wrap(Response.prototype, name, (call) => passOn(call()));
  }
  wrap(XMLHttpRequest.prototype, "open", (call, args, self) => {
    requests.set(self as object, { cause: inherited(), method: String(args[0]), url: String(args[1]) });
    return call(...args);
  });
  wrap(XMLHttpRequest.prototype, "send", (call, args, self) => {
    const request = requests.get(self as object);
    if (request) announce(request.method, request.url);
    return call(...args);
  });
  wrap(Navigator.prototype, "sendBeacon", (call, args) => {
    announce("POST", String(args[0]));
    return call(...args);
  });
}

export function watchCauses(): void {
  watchTimers();
  watchRequests();
  for (const type of INPUTS) addEventListener(type, onInput, true);
  for (const name of ["confirm", "prompt"]) {
    wrap(window, name, (call, args) => {
      const answer = call(...args);
      // The owner's Cancel adds nothing to what somebody else began.
      if (ownerDrives() && (answer === false || answer === null)) return answer;
      stir();
      if (latest !== undefined) resume(latest);
      return answer;
    });
  }
  onSignal("begin", ({ detail }) => {
    [latest, agentActed] = [Number(detail), true];
    stir();
  });
  onSignal("owner", ({ detail }) => {
    if (!ownerDrives()) [latest, stirredAt] = [-++takeovers, Number.NEGATIVE_INFINITY];
    if (detail === "input") stir();
  });
}
