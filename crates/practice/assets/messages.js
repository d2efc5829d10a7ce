// @ts-check
// A message waits in an outbox until the server has taken it, and is tried again whenever the page loads.
import { find, post } from "./page.js";

/** @typedef {{ id: string, to: string, text: string }} Message */

const form = find("#compose", HTMLFormElement);
const status = find("#status", HTMLElement);

/** @returns {Message[]} */
function waiting() {
  return JSON.parse(localStorage.getItem("outbox") ?? "[]");
}

/** @param {Message[]} messages */
function keep(messages) {
  localStorage.setItem("outbox", JSON.stringify(messages));
  find("#outbox", HTMLElement).replaceChildren(...messages.map(line));
}

/**
 * @param {Message} message
 * @returns {HTMLElement}
 */
function line({ to, text }) {
  return Object.assign(document.createElement("li"), { textContent: `To ${to}: ${text}` });
}

/**
 * @param {Message} message
 * @returns {Promise<void>}
 */
async function send(message) {
  try {
    await post("/api/messages", message);
    keep(waiting().filter(({ id }) => id !== message.id));
    find("#sent", HTMLElement).append(line(message));
    status.textContent = "Sent.";
  } catch {
    status.textContent = "Not sent. We will try again the next time you open this page.";
  }
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  const fields = new FormData(form);
  const message = { id: crypto.randomUUID(), to: String(fields.get("to")), text: String(fields.get("text")) };
  keep([...waiting(), message]);
  form.reset();
  void send(message);
});

keep(waiting());
for (const message of waiting()) void send(message);
