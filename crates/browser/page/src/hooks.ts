// Runs in the page's own world before its scripts. Never trusted for safety.

import { carried, isOwners, watchCauses } from "./causes";
import { watchClaims } from "./claims";
import { watchCopying } from "./copying";
import { declinePasskeys } from "./passkeys";
import { LISTENS, onSignal, signal } from "./signals";
import { type Callable, wrap } from "./wrap";

const SHORT_TIMER_MS = 500;
/** Once one callback has used up this much waiting in an action, it is a clock or an animation. */
const REPEAT_BUDGET_MS = 300;
/** The same for a function that schedules itself as the page loads, where no click is waiting for its effect. */
const CLOCK_BUDGET_MS = 100;
/** For a clock that sets itself again only once its request is answered. */
const REWIND_MS = 1000;
const IDLE_MS = 10;
/** Not `createPoll` or `pollution`. */
const POLLER = /^_?poll(?![a-z])|[pP]oll(ing|er)|[lL]ong_?[pP]oll/;
/** Promise libraries run on timers without delay, which cost nothing. Only an endless chain of them is cut. */
const DEPTH_LIMIT = 60;
const BACKGROUND = Number.POSITIVE_INFINITY;
/** How long after its release a request is still spared the page's time-out. */
const GRACE_MS = 30_000;
/** A little longer than the host takes a request to follow from the owner's input. */
const OWNER_REACH_MS = 3_500;
const POINTER_EVENTS = /^(click|dblclick|contextmenu|(mouse|pointer)(down|up|enter|over)|drop|dragover)$/;

const later = setTimeout.bind(window);
const soon = queueMicrotask.bind(window);
const sourceOf = Function.prototype.toString;
const now = performance.now.bind(performance);

type Queue = "timer" | "frame" | "idle";

/** The action's pending callbacks, by queue and id. */
const pending = new Set<string>();
const spent = new Map<string, number>();
let action = 0;
/** How many of the action's callbacks led to the code that is running. Infinite if the action did not. */
let depth = 0;
let inFrame = false;
/** The kind of clock that is running and has not set itself again. */
let clock: string | undefined;
/** When each kind of clock made the request whose answer it is waiting for. */
const unwound = new Map<string, number>();
/** The functions that made the latest requests as the page loaded. One that is then scheduled is a poll. */
let requesters: string[] = [];

function inBackground(): boolean {
  return depth === BACKGROUND;
}

/** The names of the functions that are running. */
function callers(): string[] {
  const frames = String(new Error().stack).matchAll(/([\w$]+)(?: \[as [\w$]+\])? \(/g);
  return Array.from(frames, ([, name = ""]) => name);
}

/** Tells the host if the request that is about to be made is none of the action's, or looks like a poll. */
function announce(url: string): void {
  if (clock) unwound.set(clock, now());
  if (inBackground()) return void signal("background", url);
  const names = callers();
  if (action === 0) requesters = [...names, ...requesters].slice(0, 100);
  if (names.some((name) => POLLER.test(name))) signal("polling", url);
}

function forget(entry: string): void {
  if (pending.delete(entry) && pending.size === 0) signal("idle");
}

/** Keeps the depth for a few microtasks, so that code after `await sleep()` has it as well. */
function leave(hops: number): void {
  if (hops === 0) [depth, inFrame, clock] = [0, false, undefined];
  else soon(() => leave(hops - 1));
}

function runAt(level: number, callback: unknown, args: unknown[]): void {
  depth = level;
  try {
    Reflect.apply(callback as Callable, window, args);
  } finally {
    leave(32);
  }
}

function isWorthAwaiting(name: string, key: string, cost: number): boolean {
  const rewound = now() - (unwound.get(key) ?? -REWIND_MS) < REWIND_MS;
  unwound.delete(key);
  if (clock === key) clock = undefined;
  const used = spent.get(key) ?? 0;
  if (rewound || depth >= DEPTH_LIMIT || cost > SHORT_TIMER_MS || used >= REPEAT_BUDGET_MS) return false;
  // Minified names are too often alike to say anything.
  if (action > 0 || used + cost <= CLOCK_BUDGET_MS || name.length < 3) return true;
  return !requesters.includes(name) && !callers().includes(name);
}

function schedule(call: Callable, [callback, ...rest]: unknown[], queue: Queue, cost: number): unknown {
  if (typeof callback !== "function") return call(callback, ...rest);
  const key = `${cost}:${sourceOf.call(callback).length}`;
  const awaited = isWorthAwaiting(String(callback.name), key, cost);
  const [level, startedBy] = [depth + 1, action];
  const fire = (...args: unknown[]) => {
    const ours = awaited && startedBy === action;
    if (ours) spent.set(key, (spent.get(key) ?? 0) + cost);
    forget(entry);
    inFrame = queue === "frame";
    clock = !ours && queue === "timer" && cost > 0 ? key : undefined;
    runAt(ours ? level : BACKGROUND, callback, args);
  };
  // A page that draws nothing may never be told that it is idle, and a busy one never is.
  const id = awaited && queue === "idle" ? call(fire, { timeout: IDLE_MS }) : call(fire, ...rest);
  const entry = `${queue}${id}`;
  if (awaited) {
    pending.add(entry);
    // A frame that is out of sight is never painted.
    if (queue === "frame" && window !== top) later(() => forget(entry), SHORT_TIMER_MS);
  }
  return id;
}

function watchTimers(): void {
  wrap(window, "setTimeout", (call, args) =>
    schedule(call, args, "timer", Number(args[1]) > 1 ? Number(args[1]) : 0),
  );
  // A frame that asks for the next one is an animation, and soon given up on.
  wrap(window, "requestAnimationFrame", (call, args) => schedule(call, args, "frame", inFrame ? 100 : 12));
  wrap(window, "requestIdleCallback", (call, args) => schedule(call, args, "idle", 2 * IDLE_MS));
  wrap(window, "setInterval", (call, [callback, ...rest]) => {
    if (typeof callback !== "function") return call(callback, ...rest);
    return call((...args: unknown[]) => runAt(BACKGROUND, callback, args), ...rest);
  });
  const cancellers: Record<string, Queue> = {
    clearTimeout: "timer",
    clearInterval: "timer",
    cancelAnimationFrame: "frame",
    cancelIdleCallback: "idle",
  };
  for (const [name, queue] of Object.entries(cancellers)) {
    wrap(window, name, (call, [id]) => {
      forget(`${queue}${id}`);
      return call(id);
    });
  }
  onSignal("begin", () => {
    action += 1;
    pending.clear();
    spent.clear();
  });
  onSignal("present", (event) => event.preventDefault());
  onSignal("busy", (event) => pending.size > 0 && event.preventDefault());
}

/**
 * What a page sends just after the owner's click counts as theirs. So the timers that the agent left behind, such
 * as a delayed send or an autosave, wait until the owner has paused, and their requests get a card.
 */
function keepTimersFromOwner(): void {
  const cancel = clearTimeout.bind(window);
  const putOff = new Map<unknown, number>();
  let [ownerDrives, ownersUntil] = [false, 0];
  const set = (call: Callable, [callback, delay, ...rest]: unknown[]) => {
    const isLong = typeof callback === "function" && Number(delay) > SHORT_TIMER_MS;
    if (!isLong || isOwners() || (ownerDrives && !inBackground())) return call(callback, delay, ...rest);
    const fire = () => {
      cancel(putOff.get(id));
      putOff.delete(id);
      if (now() < ownersUntil) putOff.set(id, later(carried(fire), ownersUntil - now()));
      else Reflect.apply(callback as Callable, window, rest);
    };
    const id = call(fire, delay);
    return id;
  };
  const clear = (call: Callable, [id]: unknown[]) => {
    cancel(putOff.get(id));
    putOff.delete(id);
    return call(id);
  };
  for (const name of ["setTimeout", "setInterval"]) wrap(window, name, set);
  for (const name of ["clearTimeout", "clearInterval"]) wrap(window, name, clear);
  onSignal("begin", () => {
    ownerDrives = false;
  });
  onSignal("owner", () => {
    ownerDrives = true;
    if (action > 0) ownersUntil = now() + OWNER_REACH_MS;
  });
}

let held = false;
let releasedAt = Number.NEGATIVE_INFINITY;

/** Whether a request sent at this time may be waiting for the owner, or only just got its yes. */
function spared(sentAt: number): boolean {
  return held || (releasedAt > sentAt && now() - releasedAt < GRACE_MS);
}

function watchFetch(): void {
  wrap(window, "fetch", (call, args) => {
    const [input, init] = args as [RequestInfo | URL, RequestInit | undefined];
    announce(input instanceof Request ? input.url : String(input));
    const theirs = init?.signal ?? (input instanceof Request ? input.signal : undefined);
    if (!theirs || theirs.aborted) return call(...args);
    const send = async () => {
      const request = new Request(input, init);
      const ours = new AbortController();
      const sentAt = now();
      let answered = false;
      theirs.addEventListener("abort", () => (answered || !spared(sentAt)) && ours.abort(theirs.reason));
      const { referrer, referrerPolicy } = request;
      const response = await call(request, { signal: ours.signal, referrer, referrerPolicy });
      answered = true;
      return response;
    };
    return send();
  });
}

function watchXhr(): void {
  const unanswered = new Map<XMLHttpRequest, number>();
  const { prototype } = XMLHttpRequest;
  wrap(prototype, "open", (call, args) => {
    announce(String(args[1]));
    return call(...args);
  });
  wrap(prototype, "send", (call, args, self) => {
    const request = self as XMLHttpRequest;
    unanswered.set(request, now());
    request.addEventListener("readystatechange", () => unanswered.delete(request), { once: true });
    return call(...args);
  });
  wrap(prototype, "abort", (call, _, self) => {
    const sentAt = unanswered.get(self as XMLHttpRequest);
    return sentAt !== undefined && spared(sentAt) ? undefined : call();
  });
  onSignal("held", () => {
    held = true;
    for (const request of unanswered.keys()) if (request.timeout) request.timeout = 0;
  });
  onSignal("released", () => {
    held = false;
    releasedAt = now();
  });
}

/** Heartbeats, and receipts for what the site streams, are not the action's messages. */
function watchSockets(): void {
  let lastToSend = 0;
  wrap(WebSocket.prototype, "send", (call, args, self) => {
    const socket = self as WebSocket;
    if (socket.readyState !== WebSocket.OPEN) return call(...args);
    const isReceipt = window.event?.target === socket && window.event.type === "message";
    if (inBackground() || (isReceipt && lastToSend !== action)) signal("background", socket.url);
    else lastToSend = action;
    return call(...args);
  });
}

function watchListeners(): void {
  let listening: WeakRef<Element>[] = [];
  const seen = new WeakSet<Element>();
  const note = (target: unknown) => {
    if (!(target instanceof Element) || seen.has(target)) return;
    seen.add(target);
    listening.push(new WeakRef(target));
  };
  wrap(EventTarget.prototype, "addEventListener", (call, args, self) => {
    if (typeof args[0] === "string" && POINTER_EVENTS.test(args[0])) note(self);
    return call(...args);
  });
  const onclick = Object.getOwnPropertyDescriptor(HTMLElement.prototype, "onclick") ?? {};
  wrap(onclick, "set", (call, args, self) => {
    if (args[0]) note(self);
    return call(...args);
  });
  Object.defineProperty(HTMLElement.prototype, "onclick", onclick);
  onSignal("listeners", () => {
    listening = listening.filter((weak) => {
      const element = weak.deref();
      if (element?.isConnected) element.dispatchEvent(new Event(LISTENS, { composed: true }));
      return element?.isConnected === false;
    });
  });
}

function watchShadows(): void {
  const tell = (call: Callable, args: unknown[]) => {
    if ((args[0] as ShadowRootInit | undefined)?.mode !== "open") signal("shadow");
    return call(...args);
  };
  wrap(Element.prototype, "attachShadow", tell);
  wrap(Element.prototype, "setHTMLUnsafe", tell);
  wrap(ShadowRoot.prototype, "setHTMLUnsafe", tell);
  wrap(Document, "parseHTMLUnsafe", tell);
}

watchShadows();
watchCauses();
watchClaims();
keepTimersFromOwner();
watchTimers();
watchFetch();
watchXhr();
watchSockets();
watchListeners();
watchCopying();
declinePasskeys();
// Nobody could close the print dialog, which stops the page. The host makes a PDF instead.
wrap(window, "print", () => void signal("print"));
