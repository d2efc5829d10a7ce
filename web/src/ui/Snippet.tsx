import { Check, Copy } from "lucide-preact";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { t } from "../words/language";
import { Button } from "./Button";
import { complain } from "./waiting";

/** A command or a piece of configuration, with a button that copies it. */
export function Snippet({ children: text }: { children: string }): JSX.Element {
  const [copied, setCopied] = useState<string>();
  return (
    <div class="snippet">
      <pre>{text}</pre>
      <Button
        look="plain"
        icon={copied === text ? Check : Copy}
        aria-label={t(copied === text ? "copied" : "copy")}
        onClick={() => navigator.clipboard.writeText(text).then(() => setCopied(text), complain)}
      />
    </div>
  );
}
