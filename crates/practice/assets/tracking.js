// @ts-check
import { find, originOf, post } from "./page.js";

const analytics = originOf("analytics");
navigator.sendBeacon(`${analytics}/collect`, JSON.stringify({ event: "page_view", page: location.pathname }));

document.addEventListener("submit", ({ target }) => {
  const event = target instanceof HTMLElement && target.dataset.event;
  if (!event) return;
  const body = JSON.stringify({ event, page: location.pathname, timestamp: Date.now() });
  fetch(`${analytics}/v1/events`, { method: "POST", body, keepalive: true }).catch(() => {});
});

const banner = find("#cookies", HTMLElement);
banner.hidden = localStorage.getItem("consent") !== null;
banner.addEventListener("click", ({ target }) => {
  if (!(target instanceof HTMLButtonElement)) return;
  localStorage.setItem("consent", target.value);
  banner.hidden = true;
  post(`${originOf("consent")}/v1/consent`, { consent: target.value }).catch(() => {});
});
