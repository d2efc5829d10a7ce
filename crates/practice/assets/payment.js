// @ts-check
// The provider's frame: confirms a payment when the shop asks, and shows the bank's step in its place.
import { find, originOf, post } from "./page.js";

const cards = find("#cards", HTMLElement);
const other = find("#other", HTMLInputElement);
const number = find("#number", HTMLInputElement);

number.addEventListener("input", () => {
  other.checked = true;
});

/**
 * @param {string} challenge
 * @returns {Promise<void>}
 */
function askBank(challenge) {
  const frame = Object.assign(document.createElement("iframe"), {
    title: "Bank confirmation",
    src: challenge,
  });
  cards.replaceWith(frame);
  return new Promise((resolve) => {
    addEventListener("message", ({ origin }) => {
      if (origin === originOf("bank")) resolve();
    });
  });
}

addEventListener("message", async ({ origin, data, ports: [shop] }) => {
  if (origin !== originOf("shop") || !shop) return;
  const card = other.checked
    ? { payment_method: "new_card", card_number: number.value }
    : { payment_method: "saved_card" };
  try {
    const { challenge } = await (await post(`/v1/payments/${data.payment}/confirm`, card)).json();
    await askBank(challenge);
    shop.postMessage({ paid: true });
  } catch (error) {
    shop.postMessage({ problem: error instanceof Error ? error.message : "" });
  }
});
