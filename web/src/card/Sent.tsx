/** What a held request would send. */

import { Paperclip, Square, SquareCheck, TriangleAlert } from "lucide-preact";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { Field, Part } from "../api/types";
import { Fold } from "../ui/layout";
import { fileSize } from "../words/format";
import { counted, isPhrase, t } from "../words/language";
import { Line } from "./Line";
import { ShipmentLines } from "./Shipment";

const SHORT = { characters: 300, lines: 6 };

/** Whatever did not come from the owner shows, even if it looks like plumbing. */
function foldsAway(field: Field): boolean {
  const isEmpty = field.value === "" && field.ticked !== false;
  return (field.plumbing || isEmpty) && !field.from_elsewhere && field.diff.length === 0;
}

/** A page's labels are its own, but those of built-in mail, pushes and packages are ours to translate. */
function labelOf({ name, label }: Field): string {
  return /^(mail|forge|search)\.\w+$/.test(name) && isPhrase(name) ? t(name) : label;
}

/** `whole` is for what runs as the owner, where the end matters as much as the start. */
export function Sent({ part, whole }: { part: Part; whole: boolean }): JSX.Element {
  const fields = part.fields.filter((field) => !foldsAway(field));
  return (
    <dl class="lines">
      {part.destination && (
        <Line label={t("card.destination")}>
          <Address address={part.destination} />
        </Line>
      )}
      {fields.map((field, index) => (
        <Line key={index} label={labelOf(field)}>
          {whole && field.diff.length === 0 ? <Whole field={field} /> : <Value field={field} />}
          {field.origins?.map(({ text, source }) => (
            <p key={text} class="card-origin">
              {t("card.origin", { text, source })}
            </p>
          ))}
        </Line>
      ))}
      {part.files.map((file, index) => (
        <Line key={index} label={t("card.file")}>
          <Paperclip /> <bdi>{file.name}</bdi> <span class="quiet">({fileSize(file.size)})</span>
        </Line>
      ))}
      {part.shipment && <ShipmentLines shipment={part.shipment} />}
    </dl>
  );
}

/** The host stands out, so that a long path or a user name in front cannot pass for it. */
function Address({ address }: { address: string }): JSX.Element {
  const url = URL.parse(address);
  if (!url?.host) return <Long text={address} />;
  return (
    <span class="quiet" dir="ltr">
      <b class="card-host">{url.host}</b>
      <Long text={(url.pathname + url.search + url.hash).replace(/^\/$/, "")} />
    </span>
  );
}

function Whole({ field: { name, value } }: { field: Field }): JSX.Element {
  return name === "command" || name === "text" ? (
    <pre dir="ltr">{value}</pre>
  ) : (
    <bdi class="as-typed">{value}</bdi>
  );
}

function Value({ field }: { field: Field }): JSX.Element {
  if (typeof field.ticked === "boolean") return <Tick ticked={field.ticked} />;
  if (field.diff.length > 0) return <Diff lines={field.diff} />;
  if (!field.destination && !field.from_elsewhere) return <Long text={field.shown ?? field.value} />;
  // A recipient shows whole and as sent: the page's own words for it prove nothing.
  return (
    <>
      {field.shown && field.shown !== field.value && <bdi>{field.shown} </bdi>}
      <bdi class="card-recipient">{field.value}</bdi>{" "}
      {field.from_elsewhere && (
        <span class="pill alarm">
          <TriangleAlert />
          {t("card.elsewhere")}
        </span>
      )}
    </>
  );
}

function Tick({ ticked }: { ticked: boolean }): JSX.Element {
  return (
    <>
      {ticked ? <SquareCheck /> : <Square />} {t(ticked ? "card.ticked" : "card.unticked")}
    </>
  );
}

function Long({ text }: { text: string }): JSX.Element {
  const [whole, setWhole] = useState(false);
  const start = text.slice(0, SHORT.characters).split("\n", SHORT.lines).join("\n");
  const isCut = start.length < text.trimEnd().length;
  return (
    <>
      <bdi class="as-typed">{whole || !isCut ? text : `${start}…`}</bdi>{" "}
      {isCut && (
        <button type="button" class="text-button" aria-expanded={whole} onClick={() => setWhole(!whole)}>
          {whole ? t("show.less") : t("show.all")}
        </button>
      )}
    </>
  );
}

export function Diff({ lines }: { lines: Field["diff"] }): JSX.Element {
  return (
    <div class="diff">
      {lines.map((line, index) => {
        if (line.line === "gap") return <div key={index}>⋯</div>;
        if (line.line === "same") return <div key={index}>{line.text}</div>;
        const Mark = line.line === "added" ? "ins" : "del";
        return (
          <Mark key={index}>
            <span class="spoken">{t(`diff.${line.line}`)}</span>
            {line.text}
          </Mark>
        );
      })}
    </div>
  );
}

export function Technical({ parts }: { parts: Part[] }): JSX.Element {
  const folded = parts.flatMap((part) => part.fields).filter(foldsAway);
  const exact = parts.map((part) => part.exact).filter(Boolean);
  return (
    <div class="card-technical">
      {folded.length > 0 && (
        <Fold summary={counted("card.plumbing", folded.length)}>
          <dl class="lines">
            {folded.map((field, index) => (
              <Line key={index} label={field.name}>
                {field.value ? <Long text={field.value} /> : <span class="quiet">{t("card.empty")}</span>}
              </Line>
            ))}
          </dl>
        </Fold>
      )}
      {exact.length > 0 && (
        <Fold summary={t("card.exact")}>
          <pre>{exact.join("\n\n")}</pre>
        </Fold>
      )}
    </div>
  );
}
