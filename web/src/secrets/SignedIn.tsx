/** The sites that agents are signed in to, and the ways to end that. */

import { signal } from "@preact/signals";
import { Globe } from "lucide-preact";
import type { JSX } from "preact";
import { api, got } from "../api/client";
import { configuration } from "../api/live";
import type { SignedInSite } from "../api/types";
import { Button } from "../ui/Button";
import { ConfirmButton, Dialog } from "../ui/Dialog";
import { Item, Section, Tile } from "../ui/layout";
import { Form, Loaded, useLoad } from "../ui/waiting";
import { list } from "../words/format";
import { t } from "../words/language";
import { SignInButton, SignInWindows } from "./SignInWindow";

async function signedIn(agent?: string): Promise<SignedInSite[]> {
  const all = await got(api.GET("/api/signed-in"));
  return all.filter((one) => agent === undefined || one.agent === agent);
}

function signOut(name: string, site?: string): Promise<unknown> {
  return api.POST("/api/agents/{name}/sign-out", { params: { path: { name } }, body: { site } });
}

/** Of one agent, or of all. */
export function SignedInSites({ agent }: { agent?: string }): JSX.Element {
  const sites = useLoad(() => signedIn(agent), [configuration.value]);
  const signOutOfAll = async (): Promise<unknown> => {
    const names = agent === undefined ? (await got(api.GET("/api/agents"))).map(({ name }) => name) : [agent];
    return Promise.all(names.map((name) => signOut(name)));
  };
  const ofAll = (
    <ConfirmButton title={t("signed_in.all")} verb={t("signed_in.all")} onConfirm={signOutOfAll}>
      {agent === undefined ? t("signed_in.all.every_agent") : t("signed_in.all.one_agent", { agent })}
    </ConfirmButton>
  );
  return (
    <Section
      title={t("signed_in")}
      action={
        <div class="row">
          <SignInButton agent={agent} />
          {ofAll}
        </div>
      }
    >
      <SignInWindows agent={agent} />
      <Loaded from={sites}>
        {(all) =>
          all.length === 0 ? (
            <p class="none-yet">{t("signed_in.none")}</p>
          ) : (
            <ul class="rows">
              {all.map((one) => (
                <SiteRow
                  key={`${one.agent} ${one.site}`}
                  one={one}
                  all={all}
                  withAgent={agent === undefined}
                />
              ))}
            </ul>
          )
        }
      </Loaded>
    </Section>
  );
}

function SiteRow(props: { one: SignedInSite; all: SignedInSite[]; withAgent: boolean }): JSX.Element {
  const { agent, site, in_doubt } = props.one;
  const host = (name: string): string => name.replace(/:\d+$/, "");
  const alike = props.all.filter((other) => other.agent === agent && host(other.site) === host(site));
  const others = alike.map((other) => other.site).filter((other) => other !== site);
  const details = [props.withAgent && t("signed_in.agent", { agent }), in_doubt && t("signed_in.in_doubt")];
  return (
    <Item mark={<Tile icon={Globe} />} title={site} detail={details.filter(Boolean).join(" · ")}>
      <ConfirmButton title={site} verb={t("signed_in.sign_out")} onConfirm={() => signOut(agent, site)}>
        {t("signed_in.sign_out.lead", { agent })}{" "}
        {others.length > 0 && t("signed_in.sign_out.others", { sites: list(others) })}
      </ConfirmButton>
    </Item>
  );
}

const offered = signal<SignedInSite[]>([]);

/** To follow Stop, which never waits for it. Without an agent, it is for all of them. */
export async function offerSignOut(agent?: string): Promise<void> {
  const [sites, apps] = await Promise.all([signedIn(agent), got(api.GET("/api/apps"))]);
  const open = apps.filter((app) => app.sign_in === "signed_in" && (agent ?? app.agent) === app.agent);
  offered.value = [...sites, ...open.map((app) => ({ agent: app.agent, site: app.name }))];
}

export function SignOutOffer(): JSX.Element | null {
  const agents = [...new Set(offered.value.map(({ agent }) => agent))];
  if (agents.length === 0) return null;
  const sentence = (agent: string, inDoubt: boolean): string => {
    const own = offered.value.filter((one) => one.agent === agent && Boolean(one.in_doubt) === inDoubt);
    const sites = list(own.map(({ site }) => site));
    return own.length === 0 ? "" : t(inDoubt ? "signed_in.still.maybe" : "signed_in.still", { agent, sites });
  };
  const close = (): void => {
    offered.value = [];
  };
  return (
    <Dialog title={t("signed_in.offer")} onClose={close}>
      <Form
        verb={t("signed_in.sign_out")}
        look="danger"
        onSubmit={() => Promise.all(agents.map((agent) => signOut(agent))).then(close)}
        beside={<Button onClick={close}>{t("signed_in.stay")}</Button>}
      >
        {agents.map((agent) => (
          <p key={agent}>
            {sentence(agent, false)} {sentence(agent, true)}
          </p>
        ))}
      </Form>
    </Dialog>
  );
}
