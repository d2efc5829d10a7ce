// Runs in the page's own world before its scripts. Never trusted for safety.

import { LISTENS, onSignal, signal } from "./signals";

const SHORT_TIMER_MS = 500;
/** Once one callback has used up this much waiting in an action, it is a clock or an animation. */
const REPEAT_BUDGET_MS = 300;
/** How long after its release a request is still spared the page's time-out. */
const GRACE_MS = 30_000;
const POINTER_EVENTS = /^(click|dblclick|contextmenu|(mouse|pointer)(down|up|enter|over)|drop|dragover)$/;

type Callable = (...args: unknown[]) => unknown;

function wrap(
  owner: object,
  name: string,
  around: (call: Callable, args: unknown[], self: unknown) => unknown,
) {
  const apply = (target: Callable, self: unknown, args: unknown[]) =>
    around((...passed) => Reflect.apply(target, self, passed), args, self);
  Reflect.set(owner, name, new Proxy(Reflect.get(owner, name) as Callable, { apply }));
}

const later = setTimeout.bind(window);
const soon = queueMicrotask.bind(window);
const sourceOf = Function.prototype.toString;
const now = performance.now.bind(performance);

/** The action's pending timers by id, and its animation frames by negated id. */
const pending = new Set<number>();
const spent = new Map<string, number>();
let inBackground = false;

function forget(id: number): void {
  if (pending.delete(id) && pending.size === 0) signal("idle");
}

/** Stays in the background for a few microtasks, so that code after `await sleep()` counts as well. */
function leaveBackground(hops: number): void {
  if (hops === 0) inBackground = false;
  else soon(() => leaveBackground(hops - 1));
}

function runInBackground(run: () => unknown): void {
  inBackground = true;
  try {
    run();
  } finally {
    leaveBackground(8);
  }
}

function schedule(call: Callable, [callback, ...rest]: unknown[], sign: 1 | -1, cost: number): unknown {
  if (typeof callback !== "function") return call(callback, ...rest);
  const key = `${cost}:${sourceOf.call(callback).length}`;
  const fire = (...args: unknown[]) => {
    const run = () => Reflect.apply(callback, window, args);
    if (!pending.has(sign * id)) return runInBackground(run);
    spent.set(key, (spent.get(key) ?? 0) + cost);
    try {
      run();
    } finally {
      forget(sign * id);
    }
  };
  const id = call(fire, ...rest) as number;
  if (!inBackground && cost <= SHORT_TIMER_MS && (spent.get(key) ?? 0) < REPEAT_BUDGET_MS) {
    pending.add(sign * id);
    // A frame that is out of sight is never painted.
    if (sign < 0) later(() => forget(-id), cost);
  }
  return id;
}

function watchTimers(): void {
  wrap(window, "setTimeout", (call, args) => schedule(call, args, 1, Math.max(Number(args[1]) || 0, 10)));
  wrap(window, "requestAnimationFrame", (call, args) => schedule(call, args, -1, 150));
  wrap(window, "setInterval", (call, [callback, ...rest]) => {
    if (typeof callback !== "function") return call(callback, ...rest);
    return call(
      (...args: unknown[]) => runInBackground(() => Reflect.apply(callback, window, args)),
      ...rest,
    );
  });
  for (const [name, sign] of Object.entries({
    clearTimeout: 1,
    clearInterval: 1,
    cancelAnimationFrame: -1,
  })) {
    wrap(window, name, (call, [id]) => {
      forget(sign * Number(id));
      return call(id);
    });
  }
  onSignal("begin", () => {
    pending.clear();
    spent.clear();
  });
  onSignal("present", (event) => event.preventDefault());
  onSignal("busy", (event) => pending.size > 0 && event.preventDefault());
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
    if (inBackground) signal("background", input instanceof Request ? input.url : String(input));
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
    if (inBackground) signal("background", String(args[1]));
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

watchTimers();
watchFetch();
watchXhr();
watchListeners();
// Nobody could close the print dialog, which stops the page.
wrap(window, "print", () => undefined);
