import { ChevronLeft } from "lucide-preact";
import type { JSX } from "preact";
import { configured } from "../api/live";
import type { Destination } from "../shell/navigation";
import { type ScreenProps, to } from "../shell/route";
import { Item, Page, Tile } from "../ui/layout";
import { t } from "../words/language";
import "./settings.css";

export function SettingsScreen({
  pages,
  rest: [path, ...rest],
}: ScreenProps & { pages: Destination[] }): JSX.Element {
  const Open = pages.find((page) => page.path === path)?.screen;
  if (Open) {
    return (
      <div class="settings-page">
        <p>
          <a class="text-button" href={to("settings")}>
            <ChevronLeft />
            {t("settings")}
          </a>
        </p>
        <Open rest={rest} />
      </div>
    );
  }
  return (
    <Page title={t("settings")}>
      <ul class="rows">
        {pages.map((page) => (
          <Item
            key={page.path}
            href={to("settings", page.path)}
            mark={<Tile icon={page.icon} tone="accent" />}
            title={t(page.name)}
            detail={page.about && t(page.about)}
          />
        ))}
      </ul>
      <p class="small quiet">
        tapfirst {configured().status.version} · <a href="/licences.txt">{t("settings.licences")}</a>
      </p>
    </Page>
  );
}
