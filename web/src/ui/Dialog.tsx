import { X } from "lucide-preact";
import type { ComponentChildren, JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { t } from "../words/language";
import { Button } from "./Button";
import { Form } from "./waiting";

interface Props {
  title: string;
  onClose: () => void;
  children?: ComponentChildren;
}

/** Open for as long as it is rendered. */
export function Dialog({ title, onClose, children }: Props): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const element = dialog.current;
    element?.showModal();
    element?.querySelector<HTMLElement>("input, textarea, select")?.focus();
    // Closing it before it is removed gives the focus back to what opened it.
    return () => element?.close();
  }, []);
  return (
    <dialog ref={dialog} class="dialog" aria-label={title} onClose={onClose}>
      <div class="heading">
        <h2>{title}</h2>
        <Button look="plain" icon={X} aria-label={t("close")} onClick={onClose} />
      </div>
      {children}
    </dialog>
  );
}

/** Asks before something that cannot be taken back. */
export function Confirm(props: Props & { verb: string; onConfirm: () => Promise<unknown> }): JSX.Element {
  return (
    <Dialog title={props.title} onClose={props.onClose}>
      <Form
        verb={props.verb}
        look="danger"
        onSubmit={() => props.onConfirm().then(props.onClose)}
        beside={<Button onClick={props.onClose}>{t("cancel")}</Button>}
      >
        <p>{props.children}</p>
      </Form>
    </Dialog>
  );
}

/** A row's button that asks first. */
export function ConfirmButton(props: {
  title: string;
  verb: string;
  /** What a screen reader calls the button, if the verb alone would not do. */
  label?: string;
  onConfirm: () => Promise<unknown>;
  children: ComponentChildren;
}): JSX.Element {
  const [asking, setAsking] = useState(false);
  return (
    <>
      <Button compact aria-label={props.label} onClick={() => setAsking(true)}>
        {props.verb}
      </Button>
      {asking && <Confirm {...props} onClose={() => setAsking(false)} />}
    </>
  );
}
