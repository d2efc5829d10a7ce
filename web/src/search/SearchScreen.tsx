/** Where agents search the web. A key goes in and never comes back. */

import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { api, got } from "../api/client";
import { changeSettings, configuration } from "../api/live";
import type { Search, SearchProvider } from "../api/types";
import { Choices, TextField } from "../ui/fields";
import { Notice, Page } from "../ui/layout";
import { Form, Loaded, useLoad } from "../ui/waiting";
import { t } from "../words/language";

type Way = SearchProvider | "page";
const WAYS: Way[] = ["page", "searxng", "brave", "tavily"];

export function SearchScreen(): JSX.Element {
  const search = useLoad(() => got(api.GET("/api/search")), [configuration.value]);
  return (
    <Page title={t("search")} lead={t("search.lead")}>
      <Loaded from={search}>{(saved) => <SearchForm saved={saved} />}</Loaded>
    </Page>
  );
}

function SearchForm({ saved: { service, page } }: { saved: Search }): JSX.Element {
  const addressOf = (way: Way): string =>
    way === "page" ? page : way === service?.provider ? service.url : "";
  const [way, setWay] = useState<Way>(service?.provider ?? "page");
  const [address, setAddress] = useState(addressOf(way));
  const [key, setKey] = useState("");
  const hasKey = way === service?.provider;
  const choose = (next: Way): void => {
    setWay(next);
    setAddress(addressOf(next));
    setKey("");
  };
  const save = async (): Promise<void> => {
    if (way === "page") {
      await changeSettings({ search_url: address });
      await api.DELETE("/api/search");
    } else {
      await api.PUT("/api/search", { body: { provider: way, url: address || null, key: key || null } });
    }
    setKey("");
  };
  return (
    <Form verb={t(way === "page" ? "save" : "search.save")} onSubmit={save}>
      <Notice tone="neutral" role="status">
        {t("search.now", {
          name: t(`search.${service?.provider ?? "page"}`),
          host: new URL(service?.url ?? page).host,
        })}
      </Notice>
      <Choices
        label={t("search")}
        value={way}
        onChange={choose}
        options={WAYS.map((value) => ({
          value,
          label: t(`search.${value}`),
          hint: t(`search.${value}.hint`),
        }))}
      />
      {way === "page" || way === "searxng" ? (
        <TextField
          label={t("search.address")}
          hint={t(`search.address.${way}`, { words: "{query}" })}
          value={address}
          onChange={setAddress}
          required
        />
      ) : (
        <TextField
          label={t("search.key")}
          hint={t(hasKey ? "search.key.saved" : "search.key.hint")}
          value={key}
          onChange={setKey}
          secret
          required={!hasKey}
        />
      )}
    </Form>
  );
}
