// @ts-check
// The bank knows this device, so its form submits itself. The page that follows tells the provider.
import { originOf } from "./page.js";

const form = document.querySelector("form");
if (form) setTimeout(() => form.submit(), 300);
else parent.postMessage("approved", originOf("provider"));
