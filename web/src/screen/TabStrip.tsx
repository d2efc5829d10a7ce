/** The tabs of the agent's browser. */

import { X } from "lucide-preact";
import type { JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { Input, ScreenTab } from "../api/types";
import { Button } from "../ui/Button";
import { t } from "../words/language";

function titleOf({ title, url }: ScreenTab): string {
  return (title !== "about:blank" && title) || URL.parse(url ?? "")?.host || t("screen.tab.empty");
}

/** Without `send`, the owner only watches. */
export function TabStrip({ tabs, send }: { tabs: ScreenTab[]; send?: (input: Input) => void }): JSX.Element {
  const strip = useRef<HTMLUListElement>(null);
  useLayoutEffect(() => {
    strip.current?.querySelector("li:has([aria-current=true])")?.scrollIntoView({ block: "nearest" });
  }, [tabs.find(({ current }) => current)?.id]);
  return (
    <ul class="tab-strip" ref={strip} aria-label={t("screen.tabs")}>
      {tabs.map((tab) => (
        <li key={tab.id}>
          <button
            type="button"
            class="one-line"
            aria-current={tab.current}
            aria-disabled={!send}
            title={tab.url ?? undefined}
            onClick={() => send?.({ type: "select_tab", id: tab.id })}
          >
            <bdi>{titleOf(tab)}</bdi>
          </button>
          {send && (
            <Button
              look="plain"
              icon={X}
              aria-label={t("screen.tab.close", { title: titleOf(tab) })}
              onClick={() => send({ type: "close_tab", id: tab.id })}
            />
          )}
        </li>
      ))}
    </ul>
  );
}
