import { KeyRound } from "lucide-preact";
import type { JSX } from "preact";
import { api, got } from "../api/client";
import { configuration } from "../api/live";
import { ConfirmButton } from "../ui/Dialog";
import { Item, Section, Tile } from "../ui/layout";
import { useLoad } from "../ui/waiting";
import { t } from "../words/language";

export function SavedKeys(): JSX.Element | null {
  const services = useLoad(() => got(api.GET("/api/keys")), [configuration.value]).value ?? [];
  if (services.length === 0) return null;
  return (
    <Section title={t("models.keys")} lead={t("models.keys.lead")}>
      <ul class="rows">
        {services.map(({ provider, base_url }) => {
          const query = { provider, base_url: base_url ?? undefined };
          const name = base_url ?? provider;
          const title = t("models.keys.remove", { name });
          return (
            <Item key={`${provider} ${name}`} mark={<Tile icon={KeyRound} />} title={name}>
              <ConfirmButton
                title={title}
                label={title}
                verb={t("remove")}
                onConfirm={() => api.DELETE("/api/keys", { params: { query } })}
              >
                {t("models.keys.remove.lead")}
              </ConfirmButton>
            </Item>
          );
        })}
      </ul>
    </Section>
  );
}
