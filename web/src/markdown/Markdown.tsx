/** A model's Markdown as nodes. No text ever becomes markup, and nothing is fetched. */

import { Image } from "lucide-preact";
import { Lexer, type MarkedToken, type Token, type Tokens } from "marked";
import type { ComponentChildren, JSX } from "preact";
import { useMemo } from "preact/hooks";
import { spellOut } from "../api/invisible";
import { t } from "../words/language";
import "./markdown.css";

/** Longer text is shown as it is: the parser's worst case is not linear. */
const LONGEST = 50_000;
const ENTITIES: Record<string, string> = {
  amp: "&",
  lt: "<",
  gt: ">",
  quot: '"',
  "#39": "'",
  nbsp: "\u00a0",
};

export function Markdown({ text }: { text: string }): JSX.Element {
  const content = useMemo(() => parse(text), [text]);
  return <div class="markdown">{content}</div>;
}

function parse(text: string): ComponentChildren {
  const verbatim = <p class="as-typed">{text}</p>;
  try {
    return text.length > LONGEST ? verbatim : nodes(Lexer.lex(text, { gfm: true, breaks: true }));
  } catch {
    // Nested deeper than the stack goes.
    return verbatim;
  }
}

function nodes(tokens: Token[]): ComponentChildren {
  return tokens.map((token) => node(token as MarkedToken));
}

function node(token: MarkedToken): ComponentChildren {
  switch (token.type) {
    case "space":
    case "def":
      return null;
    case "paragraph":
      return <p dir="auto">{nodes(token.tokens)}</p>;
    case "heading":
      // Not a heading element: a model must not be able to imitate a card's title for a screen reader.
      return <p class="markdown-heading">{nodes(token.tokens)}</p>;
    case "blockquote":
      return <blockquote>{nodes(token.tokens)}</blockquote>;
    case "list": {
      const items = token.items.map((item, index) => <li key={index}>{nodes(item.tokens)}</li>);
      return token.ordered ? <ol start={token.start || 1}>{items}</ol> : <ul>{items}</ul>;
    }
    case "checkbox":
      return token.checked ? "☑ " : "☐ ";
    case "table":
      return table(token);
    case "code":
      return <pre>{token.text}</pre>;
    case "codespan":
      return <code>{token.text}</code>;
    case "strong":
      return <strong>{nodes(token.tokens)}</strong>;
    case "em":
      return <em>{nodes(token.tokens)}</em>;
    case "del":
      return <del>{nodes(token.tokens)}</del>;
    case "hr":
      return <hr />;
    case "br":
      return <br />;
    case "link":
      return link(token, nodes(token.tokens));
    case "image":
      return link(token, [<Image key="icon" />, " ", token.text || t("markdown.image")]);
    case "escape":
      return token.text;
    case "text":
      // The parser decodes numbered character references, which may stand for direction overrides.
      return token.tokens ? nodes(token.tokens) : spellOut(decode(token.text));
    default:
      return <span class="as-typed">{token.raw}</span>;
  }
}

function decode(text: string): string {
  return text.replace(/&(amp|lt|gt|quot|#39|nbsp);/g, (entity, name: string) => ENTITIES[name] ?? entity);
}

function table({ header, rows }: Tokens.Table): JSX.Element {
  const row = (cells: Tokens.TableCell[], Cell: "th" | "td"): JSX.Element => (
    <tr>
      {cells.map((cell, index) => (
        <Cell key={index} class={cell.align ?? undefined}>
          {nodes(cell.tokens)}
        </Cell>
      ))}
    </tr>
  );
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: a wide table scrolls, by keyboard too
    <div class="markdown-table" tabIndex={0}>
      <table>
        <thead>{row(header, "th")}</thead>
        <tbody>{rows.map((cells) => row(cells, "td"))}</tbody>
      </table>
    </div>
  );
}

/** Only web and mail addresses elsewhere become links, and each says where it really goes. */
function link({ href, text }: Tokens.Link | Tokens.Image, words: ComponentChildren): ComponentChildren {
  const url = URL.parse(href);
  if (!url || !["http:", "https:", "mailto:"].includes(url.protocol) || url.origin === location.origin) {
    return words;
  }
  const goesTo = url.host || url.pathname;
  const obvious = text === goesTo || (`${text}/`.startsWith(`${url.origin}/`) && text === href);
  return (
    <>
      <a href={url.href} title={url.href} target="_blank" rel="noopener noreferrer">
        {words}
      </a>
      {!obvious && <bdi class="markdown-host"> ({goesTo})</bdi>}
    </>
  );
}
