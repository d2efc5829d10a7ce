// In the page's own world: a request for a passkey ends as it does when a person declines the prompt.
// The host keeps every authenticator away from the page, so without this the request would only wait.

import { signal } from "./signals";
import { wrap } from "./wrap";

/** Not at once, or a page that asks again on each refusal would stand still. */
const DECLINE_MS = 100;

interface Options {
  publicKey?: unknown;
  mediation?: string;
  uiMode?: string;
  signal?: AbortSignal;
}

export function declinePasskeys(): void {
  if (!isSecureContext) return;
  for (const name of ["get", "create"]) {
    wrap(CredentialsContainer.prototype, name, (call, args) => {
      const options = args[0] as Options | undefined;
      // A conditional request only offers passkeys among a field's suggestions, and nothing waits for it.
      if (!options?.publicKey || options.mediation === "conditional" || options.signal?.aborted)
        return call(...args);
      // An immediate one only asks whether there is a passkey at hand.
      if (options.mediation !== "immediate" && options.uiMode !== "immediate") signal("passkey");
      const declined = new DOMException(
        "The operation either timed out or was not allowed.",
        "NotAllowedError",
      );
      return new Promise((_, reject) =>
        setTimeout(() => reject(options.signal?.aborted ? options.signal.reason : declined), DECLINE_MS),
      );
    });
  }
}
