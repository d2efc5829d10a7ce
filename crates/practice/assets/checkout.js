// @ts-check
// One click on Pay creates the order, has the provider's frame collect the money, and opens the confirmation.
import { find, post } from "./page.js";

const form = find("#checkout", HTMLFormElement);
const button = find("#checkout button", HTMLButtonElement);
const frame = find("#checkout iframe", HTMLIFrameElement);
const status = find("#status", HTMLElement);
const provider = new URL(frame.src).origin;
// The window's load event waits for the provider's frame.
const loaded = new Promise((resolve) => addEventListener("load", resolve));

/**
 * @param {string} payment
 * @returns {Promise<void>}
 */
function collect(payment) {
  const { port1, port2 } = new MessageChannel();
  frame.contentWindow?.postMessage({ payment }, provider, [port2]);
  return new Promise((resolve, reject) => {
    port1.onmessage = ({ data }) => (data.paid ? resolve() : reject(new Error(data.problem)));
  });
}

/** @returns {Promise<void>} */
async function pay() {
  button.disabled = true;
  status.textContent = "Processing…";
  try {
    await loaded;
    const order = await (await post("/api/orders", { payment_method: "card" })).json();
    await collect(order.payment);
    location.assign(`/orders/${order.order_number}`);
  } catch (error) {
    status.textContent = `The payment did not go through. ${error instanceof Error ? error.message : ""}`;
    button.disabled = false;
  }
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  void pay();
});
