/** The box over the picture in which the browser asks something. */

import type { ComponentChildren, JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { Input, PageQuestion } from "../api/types";

export interface Asking<Type> {
  question: Extract<PageQuestion, { type: Type }>;
  send: (input: Input) => void;
}

/** With `onCancel`, it takes the keyboard, and Escape cancels. */
export function Panel(props: {
  title: string;
  onCancel?: () => void;
  onSubmit?: () => void;
  children?: ComponentChildren;
}): JSX.Element {
  const panel = useRef<HTMLFormElement>(null);
  useLayoutEffect(() => {
    const find = (selector: string) => panel.current?.querySelector<HTMLElement>(selector);
    if (props.onCancel)
      (find("[aria-current=true]:enabled") ?? find(".input, .primary, button:enabled"))?.focus();
  }, [!props.onCancel]);
  const submit = (event: Event): void => {
    event.preventDefault();
    props.onSubmit?.();
  };
  return (
    <form
      ref={panel}
      class="page-question"
      aria-label={props.title}
      onSubmit={submit}
      onKeyDown={(event) => event.key === "Escape" && props.onCancel?.()}
    >
      <b role="alert">{props.title}</b>
      {props.children}
    </form>
  );
}
