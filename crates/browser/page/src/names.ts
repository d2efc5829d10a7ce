// Roles and accessible names: the common cases of the ARIA rules, at a fraction of the cost.

import { attribute, attributes, clip, eachChild, tidy } from "./dom";
import { shownText } from "./secrets";

function words(list: string): Set<string> {
  return new Set(list.split(" "));
}

export const FIELD_ROLES = words("textbox searchbox combobox spinbutton slider");
export const CHECKED_ROLES = words("checkbox radio switch menuitemcheckbox menuitemradio");
/** Controls that are named by what they contain. */
export const PRESSED_ROLES = new Set([
  ...CHECKED_ROLES,
  ...words("button link tab menuitem option treeitem"),
]);
export const GROUP_ROLES = words(
  "dialog alertdialog alert status navigation main search form table grid treegrid row listitem group " +
    "radiogroup tablist tabpanel menu menubar listbox tree toolbar article complementary tooltip",
);
const OTHER_ROLES = words("heading img progressbar meter cell gridcell columnheader rowheader");

const TAG_ROLES = new Map(
  Object.entries({
    article: "article",
    aside: "complementary",
    audio: "audio",
    button: "button",
    canvas: "canvas",
    dialog: "dialog",
    fieldset: "group",
    form: "form",
    frame: "iframe",
    h1: "heading",
    h2: "heading",
    h3: "heading",
    h4: "heading",
    h5: "heading",
    h6: "heading",
    iframe: "iframe",
    img: "img",
    li: "listitem",
    main: "main",
    meter: "meter",
    nav: "navigation",
    progress: "progressbar",
    search: "search",
    summary: "button",
    table: "table",
    td: "cell",
    textarea: "textbox",
    th: "cell",
    tr: "row",
    video: "video",
  }),
);

const INPUT_ROLES: Record<string, string> = {
  button: "button",
  checkbox: "checkbox",
  file: "button",
  image: "button",
  number: "spinbutton",
  radio: "radio",
  range: "slider",
  reset: "button",
  search: "searchbox",
  submit: "button",
};

export function isEditor(element: Element): element is HTMLElement {
  if ("editContext" in element && element.editContext && element.localName !== "form") return true;
  const marked = element.hasAttribute("contenteditable") || element === document.body;
  return marked && element instanceof HTMLElement && element.isContentEditable;
}

/** The role, or the empty string for an element that only holds other things. */
export function roleOf(element: Element): string {
  if (element instanceof HTMLInputElement && element.type === "password") return "textbox";
  const native = TAG_ROLES.get(element.localName);
  const given = element.getAttribute("role")?.trim().split(" ")[0];
  if (given && native !== "iframe") {
    if (isControlRole(given) || GROUP_ROLES.has(given) || OTHER_ROLES.has(given)) return given;
    if ((given === "presentation" || given === "none") && !isControlRole(native ?? "button")) return "";
  }
  if (element.localName === "a") return element.hasAttribute("href") ? "link" : "";
  if (element instanceof HTMLInputElement) return INPUT_ROLES[element.type] ?? "textbox";
  if (element instanceof HTMLSelectElement)
    return element.multiple || element.size > 1 ? "listbox" : "combobox";
  return isEditor(element) ? "textbox" : (native ?? "");
}

export function isControlRole(role: string): boolean {
  return FIELD_ROLES.has(role) || PRESSED_ROLES.has(role);
}

export function labelsOf(element: Element): HTMLLabelElement[] {
  const { labels } = element as HTMLInputElement;
  return labels instanceof NodeList ? [...labels] : [];
}

/** The words that an element shows, with those of its pictures and without the values of its fields. */
export function textOf(element: Element): string {
  let text = "";
  const visit = (node: Node) => {
    if (node instanceof Text) text += shownText(node);
    if (!(node instanceof Element) || text.length > 2000) return;
    if (node.matches("script, style, select, textarea, [role=group], [role=menu]")) return;
    const { display, visibility } = getComputedStyle(node);
    if (display === "none" || visibility === "hidden") return;
    const own = attribute(node, "aria-label") || attribute(node, "alt");
    const gap = own || display !== "inline" || node.localName === "br" ? " " : "";
    text += gap + own;
    if (!own) eachChild(node, visit);
    text += gap;
  };
  eachChild(element, visit);
  return tidy(text);
}

/** The name that the page gave on purpose, apart from the element's content. */
export function labelOf(element: Element): string {
  const root = element.getRootNode() as Document | ShadowRoot;
  const ids = element.getAttribute("aria-labelledby")?.split(/\s+/) ?? [];
  const referred = ids.flatMap((id) => root.getElementById(id) ?? []).map(textOf);
  const caption =
    element.matches("fieldset, table") && element.querySelector(":scope > :is(legend, caption)");
  return (
    tidy(referred.join(" ")) ||
    tidy(attribute(element, "aria-label")) ||
    tidy(labelsOf(element).map(textOf).join(" ")) ||
    (caption ? textOf(caption) : tidy(attribute(element, "alt")))
  );
}

export const NAME_LIMIT = 300;

export function nameOf(element: Element, role: string): string {
  let name = labelOf(element);
  if (element instanceof HTMLInputElement && role === "button") {
    name ||= element.type === "file" ? "Choose file" : element.value || element.type;
  }
  if (!name && (PRESSED_ROLES.has(role) || role === "heading" || role === "generic")) name = textOf(element);
  name ||= attributes(element, "placeholder") || attributes(element, "aria-placeholder");
  return clip(name || attributes(element, "title"), NAME_LIMIT);
}

/** Words meant for programmers, which are all that a bare icon has. */
export function hintsOf(element: Element): string {
  const icons = [...element.querySelectorAll("i, svg, use, img, span:empty")].slice(0, 3);
  const own = attributes(element, "title", "id", "name", "class", "data-testid", "data-test", "data-action");
  const drawn = icons.map((icon) => {
    const file = attributes(icon, "href", "xlink:href", "src").match(/^(?!data:).*?([^/#]*)$/)?.[1] ?? "";
    return `${attributes(icon, "class", "data-icon", "data-testid", "title")} ${file}`;
  });
  return clip(tidy([own, ...drawn].join(" ")), NAME_LIMIT);
}

const UNSEEN = /[\u0080-\u009f\u2028\u2029\u202a-\u202e\u2066-\u2069]/g;

/** Page text as one quoted string that can pass for neither a line nor a reference. */
export function quote(text: string): string {
  return JSON.stringify(text)
    .replace(UNSEEN, (unseen) => `\\u${unseen.charCodeAt(0).toString(16).padStart(4, "0")}`)
    .replaceAll("[ref=", "[ref\\=");
}

/** An element in a few words, for an error message. */
export function mention(element: Element): string {
  const role = roleOf(element);
  const name = nameOf(element, role) || textOf(element) || hintsOf(element);
  return `${role || element.localName.replace(/[^\w-]/g, "")}${name && ` ${quote(clip(name, 100))}`}`;
}
