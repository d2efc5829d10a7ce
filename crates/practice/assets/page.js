// @ts-check

/**
 * @template {Element} T
 * @param {string} selector
 * @param {new () => T} type
 * @returns {T}
 */
export function find(selector, type) {
  const element = document.querySelector(selector);
  if (!(element instanceof type)) throw new Error(`The page has no ${selector}`);
  return element;
}

/**
 * The origin of another site, which the server wrote on the body.
 * @param {string} site
 * @returns {string}
 */
export function originOf(site) {
  return new URL(document.body.dataset[site] ?? "").origin;
}

/**
 * @param {string} url
 * @param {unknown} body
 * @returns {Promise<Response>} Rejects with the server's words unless it accepted the request.
 */
export async function post(url, body) {
  const headers = { "content-type": "application/json" };
  const response = await fetch(url, { method: "POST", headers, body: JSON.stringify(body) });
  if (!response.ok) throw new Error((await response.text()) || `Error ${response.status}`);
  return response;
}
