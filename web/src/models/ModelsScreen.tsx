import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { changeSettings, configured } from "../api/live";
import { Page, Section } from "../ui/layout";
import { complain } from "../ui/waiting";
import { t } from "../words/language";
import { ModelDialog, ModelRow } from "./ModelDialog";
import { SavedKeys } from "./SavedKeys";

export function ModelsScreen(): JSX.Element {
  const { settings } = configured();
  const [choosing, setChoosing] = useState<"model" | "quick_check">();
  return (
    <Page title={t("models")} lead={t("models.lead")}>
      <Section title={t("models.model")} lead={t("models.model.lead")}>
        <ModelRow model={settings.model} without={t("models.none")} onEdit={() => setChoosing("model")} />
      </Section>
      <Section title={t("models.quick_check")} lead={t("models.quick_check.lead")}>
        <ModelRow
          model={settings.quick_check}
          without={t("models.quick_check.none")}
          onEdit={() => setChoosing("quick_check")}
          onClear={() => changeSettings({ quick_check: null }).catch(complain)}
        />
      </Section>
      <SavedKeys />
      {choosing && (
        <ModelDialog
          title={t(`models.${choosing}`)}
          current={settings[choosing]}
          onChoose={(model) => changeSettings({ [choosing]: model })}
          onClose={() => setChoosing(undefined)}
        />
      )}
    </Page>
  );
}
