import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { Refused } from "../api/client";
import { Confirm } from "../ui/Dialog";
import { t } from "../words/language";

/** Saving a password that earlier tasks hold rewrites them, so then the `question` shows first. */
export function useMasking(send: (maskHistory: boolean) => Promise<void>): {
  save: () => Promise<void>;
  question: JSX.Element | false;
} {
  const [asking, setAsking] = useState(false);
  const save = (): Promise<void> =>
    send(false).catch((error) => {
      if (!(error instanceof Refused && error.status === 409)) throw error;
      setAsking(true);
    });
  const question = asking && (
    <Confirm
      title={t("secrets.in_history")}
      verb={t("secrets.in_history.verb")}
      onConfirm={() => send(true)}
      onClose={() => setAsking(false)}
    >
      {t("secrets.in_history.lead")}
    </Confirm>
  );
  return { save, question };
}
