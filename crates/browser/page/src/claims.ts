// During a take-over, tells the host which requests descend from the owner's input and which from the agent's.
// Its side is `src/takeover/claims.rs`.

import { claim, isOwners, isTraced, ownerDrives, passOn, relay } from "./causes";
import { wrap } from "./wrap";

/** A form's navigation begins a moment after it is submitted, when its cause is no longer known. */
const SUBMITTING_MS = 1000;
const SLOW_SUMS = ["deriveBits", "deriveKey", "digest", "encrypt", "generateKey", "importKey", "sign"];

const now = performance.now.bind(performance);
const { getAttribute } = Element.prototype;

function watchNavigations(): void {
  let submittedAt = Number.NEGATIVE_INFINITY;
  const submits = (form: unknown, button?: HTMLElement | null) => {
    if (!ownerDrives() || !(form instanceof HTMLFormElement)) return;
    // A form's fields hide its properties of the same name.
    const read = (name: string) => button?.getAttribute(`form${name}`) ?? getAttribute.call(form, name);
    const action = read("action") || location.href;
    submittedAt = now();
    if (read("method")?.toUpperCase() === "POST") claim("POST", action);
    else claim("GET", URL.parse(action, document.baseURI)?.href.replace(/[?#].*/s, "") ?? action);
  };
  addEventListener("submit", ({ target, submitter }) => submits(target, submitter), true);
  wrap(HTMLFormElement.prototype, "submit", (call, _, form) => {
    submits(form);
    return call();
  });
  navigation.addEventListener("navigate", ({ destination, formData }) => {
    if (destination.sameDocument || (!isTraced() && now() - submittedAt < SUBMITTING_MS)) return;
    claim(formData ? "POST" : "GET", destination.url);
  });
  wrap(window, "open", (call, args) => {
    if (ownerDrives()) claim("GET", String(args[0]));
    return call(...args);
  });
}

/** A message comes of the last one that was sent the other way. Frameworks put off their own work like this. */
function watchMessages(): void {
  const otherEnds = new WeakMap<object, object>();
  window.MessageChannel = new Proxy(MessageChannel, {
    construct(...how) {
      const channel = Reflect.construct(...(how as [typeof MessageChannel, [], typeof MessageChannel]));
      otherEnds.set(channel.port1, channel.port2).set(channel.port2, channel.port1);
      return channel;
    },
  });
  for (const { prototype } of [Worker, MessagePort]) {
    wrap(prototype, "postMessage", (call, args, self) => {
      const result = call(...args);
      for (const end of [self as object, otherEnds.get(self as object)]) if (end) relay(end);
      return result;
    });
  }
  wrap(WebSocket.prototype, "send", (call, args, self) => {
    const socket = self as WebSocket;
    if (socket.readyState === WebSocket.OPEN) claim("MESSAGE", socket.url);
    if (isOwners()) relay(socket);
    return call(...args);
  });
  // A challenge in a frame reports back when it is ready, which may be long after the owner's click there.
  addEventListener("blur", () => {
    const frame = document.activeElement;
    if (frame instanceof HTMLIFrameElement && frame.contentWindow && isOwners()) relay(frame.contentWindow);
  });
}

export function watchClaims(): void {
  watchNavigations();
  watchMessages();
  if (!isSecureContext) return;
  for (const name of SLOW_SUMS) {
    wrap(SubtleCrypto.prototype, name, (call, args) => (isOwners() ? passOn(call(...args)) : call(...args)));
  }
}
