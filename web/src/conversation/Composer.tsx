import { ArrowUp } from "lucide-preact";
import type { ComponentChildren, JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { Button } from "../ui/Button";
import { Failure, useAttempt } from "../ui/waiting";
import { t } from "../words/language";

const hasKeyboard = matchMedia("(pointer: fine)").matches;

interface Props {
  /** Names the place. Unsent words are kept under it, over a reload too. */
  place: string;
  label: string;
  onSend: (text: string) => Promise<unknown>;
  /** A start to fill the box with. */
  suggestion?: { text: string };
  children?: ComponentChildren;
}

export function Composer({ place, label, onSend, suggestion, children }: Props): JSX.Element {
  const stored = `tapfirst.unsent.${place}`;
  const [text, setText] = useState(() => sessionStorage.getItem(stored) ?? "");
  const { busy, error, attempt } = useAttempt();
  const box = useRef<HTMLTextAreaElement>(null);
  const write = (words: string): void => {
    sessionStorage.setItem(stored, words);
    setText(words);
  };
  useLayoutEffect(() => {
    if (suggestion) write(suggestion.text);
    if (suggestion || hasKeyboard) box.current?.focus();
  }, [suggestion]);

  const send = (event: Event): void => {
    event.preventDefault();
    if (text.trim()) attempt(() => onSend(text).then(() => write("")));
  };
  const sendOnEnter = (event: KeyboardEvent): void => {
    if (event.key === "Enter" && hasKeyboard && !event.shiftKey && !event.isComposing) send(event);
  };
  return (
    <form class="stack" onSubmit={send}>
      <Failure error={error} />
      <div class="composer">
        <div class="composer-text" data-text={text}>
          <textarea
            ref={box}
            rows={1}
            dir="auto"
            aria-label={label}
            placeholder={label}
            value={text}
            onInput={(event) => write(event.currentTarget.value)}
            onKeyDown={sendOnEnter}
          />
        </div>
        {children}
        <Button
          type="submit"
          look="primary"
          icon={ArrowUp}
          aria-label={t("send")}
          busy={busy || !text.trim()}
        />
      </div>
    </form>
  );
}
