/** The service worker. It says that a card waits and opens it. It has no sign-in, so it cannot answer one. */

import { push_waiting as en } from "../words/en.json";
import { push_waiting as fr } from "../words/fr.json";
import { push_waiting as nl } from "../words/nl.json";

declare const self: ServiceWorkerGlobalScope;

const WAITING: Record<string, string> = { en, nl, fr };

self.addEventListener("install", () => self.skipWaiting());

self.addEventListener("push", (event) => {
  const { card, task } = event.data?.json() ?? {};
  const body = navigator.languages.map((tag) => WAITING[tag.replace(/-.*/, "")]).find(Boolean) ?? en;
  const data = task ? `/#/tasks/${encodeURIComponent(task)}` : "/#/inbox";
  event.waitUntil(
    self.registration.showNotification("tapfirst", { body, tag: card, data, icon: "/icon-192.png" }),
  );
});

self.addEventListener("activate", (event) => event.waitUntil(self.clients.claim()));

self.addEventListener("notificationclick", (event) => {
  event.notification.close();
  event.waitUntil(open(event.notification.data));
});

async function open(address: string): Promise<void> {
  const [window] = await self.clients.matchAll({ type: "window" });
  await (window ? (await window.focus()).navigate(address) : self.clients.openWindow(address));
}
