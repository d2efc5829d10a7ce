import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { api, got, Refused, setToken, token } from "../api/client";
import { fragment, to } from "../shell/route";
import { TextField } from "../ui/fields";
import { Fold, Title } from "../ui/layout";
import { Snippet } from "../ui/Snippet";
import { explain, Failure, Form, Spinner } from "../ui/waiting";
import { t } from "../words/language";
import "./sign-in.css";

interface Link {
  code: string;
  task: string | null;
}

export function signInLink(text: string = fragment.value): Link | undefined {
  const parts = new URLSearchParams(text.trim().split("#").at(-1));
  const code = parts.get("sign-in");
  return code ? { code, task: parts.get("task") } : undefined;
}

// In each list the more particular name comes first: Edge also calls itself Chrome, and Android Linux.
const BROWSERS = {
  Edg: "Edge",
  Firefox: "Firefox",
  FxiOS: "Firefox",
  CriOS: "Chrome",
  Chrome: "Chrome",
  Safari: "Safari",
};
const SYSTEMS = {
  iPhone: "iPhone",
  iPad: "iPad",
  Android: "Android",
  Windows: "Windows",
  Mac: "Mac",
  Linux: "Linux",
};

function deviceName(): string {
  const first = (names: Record<string, string>): string =>
    Object.entries(names).find(([sign]) => navigator.userAgent.includes(sign))?.[1] ?? "?";
  return t("devices.name", { browser: first(BROWSERS), system: first(SYSTEMS) });
}

async function signIn({ code, task }: Link): Promise<void> {
  try {
    // A browser that is signed in stays the same device, with its notifications.
    if (token.peek()) await api.GET("/api/status").catch(() => undefined);
    if (!token.peek()) {
      setToken((await got(api.POST("/api/sign-in", { body: { code, name: deviceName() } }))).token);
    }
  } catch (error) {
    throw error instanceof Refused && error.status === 401 ? new Error(t("signin.spent")) : error;
  } finally {
    // The code leaves the address bar and the history.
    location.replace(task ? to("tasks", task) : to());
  }
}

export function SignIn(): JSX.Element {
  const link = signInLink();
  const [error, setError] = useState<string>();
  const [pasted, setPasted] = useState("");
  useEffect(() => {
    if (link) signIn(link).catch((failure) => setError(explain(failure)));
  }, [link?.code]);
  const usePasted = (): Promise<void> => signIn(signInLink(pasted) ?? { code: pasted.trim(), task: null });

  if (link) return <Spinner />;
  return (
    <main class="sign-in">
      <p class="brand">
        <img src="/icon.svg" alt="" />
        tapfirst
      </p>
      <div class="panel stack">
        <Title>{t("signin")}</Title>
        <Failure error={error} />
        <p class="quiet">{t("signin.how")}</p>
        <Snippet>tapfirst</Snippet>
        <p class="small quiet">{t("signin.phone")}</p>
        <Fold summary={t("signin.paste")}>
          <Form verb={t("signin")} onSubmit={usePasted}>
            <TextField label={t("signin.link")} value={pasted} onChange={setPasted} required />
          </Form>
        </Fold>
      </div>
    </main>
  );
}
