import type { JSX } from "preact";
import { outputs } from "../api/live";
import type { Task } from "../api/types";
import { t } from "../words/language";
import "./files.css";

const LINES = 8;

/** The last lines that a running command has printed. */
export function Output({ task }: { task: Task }): JSX.Element | null {
  const lines = outputs.value[task.id]?.trimEnd().split("\n").slice(-LINES).join("\n");
  return lines ? (
    <figure class="command-output" aria-label={t("files.output")}>
      <pre>{lines}</pre>
    </figure>
  ) : null;
}
