import type { JSX } from "preact";
import { changeSettings, configured } from "../api/live";
import type { ScreenProps } from "../shell/route";
import { Tabs } from "../shell/Tabs";
import { Choices } from "../ui/fields";
import { Notice, Page, Section } from "../ui/layout";
import { complain } from "../ui/waiting";
import { t } from "../words/language";
import { ActivityList } from "./Activity";
import { Manage } from "./Manage";
import "./permissions.css";

export function PermissionsScreen({ rest: [view = ""] }: ScreenProps): JSX.Element {
  return (
    <Page title={t("permissions")}>
      <Tabs
        label={t("permissions")}
        under={["settings", "permissions"]}
        here={view}
        views={{ "": "permissions.areas", activity: "activity", manage: "manage" }}
      />
      {view === "activity" ? <ActivityList /> : view === "manage" ? <Manage /> : <Areas />}
    </Page>
  );
}

function Areas(): JSX.Element {
  const { permissions } = configured().settings;
  return (
    <>
      {(["web", "computer"] as const).map((area) => (
        <Section key={area} title={t(`area.${area}`)}>
          <Choices
            label={t(`area.${area}`)}
            value={permissions[area]}
            onChange={(caution) =>
              changeSettings({ permissions: { ...permissions, [area]: caution } }).catch(complain)
            }
            options={(["ask_for_some", "always_ask"] as const).map((value) => ({
              value,
              label: t(`caution.${value}`),
              hint: t(`caution.${area}.${value}`),
            }))}
          />
        </Section>
      ))}
      <Notice tone="neutral">{t("permissions.floor")}</Notice>
    </>
  );
}
