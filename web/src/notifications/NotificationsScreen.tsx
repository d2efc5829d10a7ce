import { Bell, BellOff } from "lucide-preact";
import type { JSX } from "preact";
import { api, got } from "../api/client";
import { configured } from "../api/live";
import { Button } from "../ui/Button";
import { Item, Notice, Page, Tile } from "../ui/layout";
import { Failure, Loaded, useAttempt, useLoad } from "../ui/waiting";
import { t } from "../words/language";

const supported = "serviceWorker" in navigator && "PushManager" in window;

async function subscription(): Promise<PushSubscription | null | undefined> {
  return (await navigator.serviceWorker.getRegistration())?.pushManager.getSubscription();
}

async function isOn(): Promise<boolean> {
  const device = (await got(api.GET("/api/devices"))).find(({ id }) => id === configured().status.device);
  return Boolean(supported && device?.notifies && (await subscription()));
}

async function turnOn(): Promise<void> {
  if ((await Notification.requestPermission()) !== "granted") throw new Error(t("push.blocked"));
  await navigator.serviceWorker.register("/sw.js");
  const [{ pushManager }, { key }] = await Promise.all([
    navigator.serviceWorker.ready,
    got(api.GET("/api/push")),
  ]);
  // One that was made for another key cannot be renewed.
  await (await subscription())?.unsubscribe();
  const made = await pushManager.subscribe({ userVisibleOnly: true, applicationServerKey: key }).catch(() => {
    throw new Error(t("push.no_service"));
  });
  const { p256dh = "", auth = "" } = made.toJSON().keys ?? {};
  await api.PUT("/api/push", { body: { endpoint: made.endpoint, keys: { p256dh, auth } } });
}

async function turnOff(): Promise<void> {
  await api.DELETE("/api/push");
  await (await subscription())?.unsubscribe();
}

export function NotificationsScreen(): JSX.Element {
  const state = useLoad(isOn);
  const { busy, error, attempt } = useAttempt();
  return (
    <Page title={t("push")} lead={t("push.lead")}>
      <div class="stack">
        <Loaded from={state}>
          {(on) => (
            <ul class="rows">
              <Item
                mark={<Tile icon={on ? Bell : BellOff} tone={on ? "accent" : "neutral"} />}
                title={t(on ? "push.on" : "push.off")}
                detail={!supported && t("push.unsupported")}
              >
                {supported && (
                  <Button
                    look={on ? undefined : "primary"}
                    busy={busy}
                    onClick={() => attempt(() => (on ? turnOff() : turnOn()).then(state.reload))}
                  >
                    {t(on ? "push.turn_off" : "push.turn_on")}
                  </Button>
                )}
              </Item>
            </ul>
          )}
        </Loaded>
        <Failure error={error} />
        <Notice tone="neutral">{t("push.private")}</Notice>
      </div>
    </Page>
  );
}
