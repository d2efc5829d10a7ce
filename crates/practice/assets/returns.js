// @ts-check
const form = /** @type {HTMLFormElement} */ (document.querySelector("#return"));

if (form.hasAttribute("data-moving")) {
  setInterval(() => form.querySelector(".stack")?.classList.toggle("reversed"), 40);
}

if (form.hasAttribute("data-scripted")) {
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const body = new URLSearchParams({ reason: String(new FormData(form).get("reason")) });
    const response = await fetch(form.action, { method: "POST", body });
    if (response.ok) form.after("Thank you.");
  });
}

export {};
