/** The certificates that the owner trusts, each for one host and port. */

import { FileBadge, Plus } from "lucide-preact";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { api, got } from "../api/client";
import { configuration } from "../api/live";
import type { Certificate, ShownCertificate } from "../api/types";
import { Line } from "../card/Line";
import { Button } from "../ui/Button";
import { ConfirmButton, Dialog } from "../ui/Dialog";
import { TextField } from "../ui/fields";
import { Empty, Item, Notice, Page, Tile } from "../ui/layout";
import { Snippet } from "../ui/Snippet";
import { Form, Loaded, useLoad } from "../ui/waiting";
import { when } from "../words/format";
import { t } from "../words/language";

export function CertificatesScreen(): JSX.Element {
  const trusted = useLoad(() => got(api.GET("/api/certificates")), [configuration.value]);
  const [adding, setAdding] = useState(false);
  const add = (
    <Button look="primary" icon={Plus} onClick={() => setAdding(true)}>
      {t("certificates.add")}
    </Button>
  );
  return (
    <Page title={t("certificates")} lead={t("certificates.lead")} action={trusted.value && add}>
      <Loaded from={trusted}>
        {(all) =>
          all.length === 0 ? (
            <Empty icon={FileBadge} title={t("certificates.none")} lead={t("certificates.none.lead")} />
          ) : (
            <ul class="rows">
              {all.map((certificate) => (
                <Trusted key={certificate.host} certificate={certificate} />
              ))}
            </ul>
          )
        }
      </Loaded>
      {adding && <TrustDialog onClose={() => setAdding(false)} />}
    </Page>
  );
}

function Trusted({ certificate: { host, fingerprint } }: { certificate: Certificate }): JSX.Element {
  const title = t("certificates.remove", { host });
  return (
    <Item mark={<Tile icon={FileBadge} />} title={host} detail={<code>{fingerprint}</code>}>
      <ConfirmButton
        title={title}
        label={title}
        verb={t("remove")}
        onConfirm={() => api.DELETE("/api/certificates/{host}", { params: { path: { host } } })}
      >
        {t("certificates.remove.lead")}
      </ConfirmButton>
    </Item>
  );
}

function TrustDialog({ onClose }: { onClose: () => void }): JSX.Element {
  const [site, setSite] = useState("");
  const [shown, setShown] = useState<ShownCertificate>();
  const look = (): Promise<void> =>
    got(api.POST("/api/shown-certificate", { body: { site } })).then(setShown);
  return (
    <Dialog title={t("certificates.add")} onClose={onClose}>
      {shown ? (
        <Decision shown={shown} onClose={onClose} />
      ) : (
        <Form verb={t("certificates.look")} onSubmit={look}>
          <TextField
            label={t("certificates.site")}
            hint={t("certificates.site.hint")}
            value={site}
            onChange={setSite}
            required
          />
        </Form>
      )}
    </Dialog>
  );
}

function Decision(props: { shown: ShownCertificate; onClose: () => void }): JSX.Element {
  const { certificate, fault, trusted } = props.shown;
  const { host, fingerprint } = certificate;
  if (!fault || trusted === fingerprint) {
    return (
      <div class="stack">
        <Notice tone="accent" role="status">
          {t(fault ? "certificates.already" : "certificates.valid")}
        </Notice>
        <Facts certificate={certificate} />
      </div>
    );
  }
  const trust = (): Promise<void> =>
    api.POST("/api/certificates", { body: { site: host, fingerprint } }).then(props.onClose);
  return (
    <Form
      verb={t("certificates.trust")}
      look={trusted ? "danger" : undefined}
      onSubmit={trust}
      beside={<Button onClick={props.onClose}>{t("cancel")}</Button>}
    >
      <Notice tone={trusted ? "alarm" : "money"} role="status">
        {t(trusted ? "certificates.changed" : "certificates.refused", { fault })}
      </Notice>
      <Facts certificate={certificate} />
      <p>{t("certificates.compare")}</p>
      <Snippet>openssl x509 -noout -fingerprint -sha256 -in cert.pem</Snippet>
    </Form>
  );
}

function Facts({ certificate }: { certificate: Certificate }): JSX.Element {
  const { host, fingerprint, subject, issuer, names, expires } = certificate;
  return (
    <dl class="lines">
      <Line label={t("certificates.host")}>{host}</Line>
      <Line label={t("certificates.fingerprint")}>
        <code>{fingerprint}</code>
      </Line>
      {subject && <Line label={t("certificates.subject")}>{subject}</Line>}
      {issuer && <Line label={t("certificates.issuer")}>{issuer}</Line>}
      {names.length > 0 && <Line label={t("certificates.names")}>{names.join(", ")}</Line>}
      {expires && <Line label={t("certificates.expires")}>{when(expires)}</Line>}
    </dl>
  );
}
