// Small pieces of pages. Strings become text and never markup, so no author's words can inject any.
import { address } from "../router.js";

function build(element, classes, attributes, children) {
  element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (value != null && value !== false)
      element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...flatten(children));
  return element;
}

function maker(create) {
  return (tag, ...rest) => {
    const [name, ...classes] = tag.split(".");
    const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
    return build(create(name), classes, attributes, rest);
  };
}

/** Nested lists of children as one list, without those that a condition left out. */
const flatten = (children) => [children].flat(Infinity).filter((each) => each || each === 0);

/** Replaces an element's children, which are given as for `h`. */
export const fill = (element, children) => element.replaceChildren(...flatten(children));

/** `h("p.muted", { id: "note" }, "Text")`. The attributes are optional. */
export const h = maker((name) => document.createElement(name));
export const svg = maker((name) => document.createElementNS("http://www.w3.org/2000/svg", name));

export const muted = (...text) => h("p.muted", text);
export const paragraphs = (texts) => texts.map((text) => h("p", text));
export const badge = (text, tone = "plain") => h(`span.badge.${tone}`, text);
export const notice = (tone, title, ...rest) => h(`div.notice.${tone}`, h("strong", title), rest);
export const link = (state, ...text) => h("a", { href: address(state) }, text);
export const outsideLink = (url, text) =>
  url ? h("a", { href: url, rel: "nofollow" }, text) : text;
export const packageLink = (name, version, text = name) => link({ package: name, version }, text);
export const rows = (items) =>
  h(
    "ul.rows",
    items.map((item) => h("li", item)),
  );
export const joined = (items, between = ", ") =>
  items.flatMap((each, at) => [at > 0 && between, each]);

/** A region that scrolls sideways on a small screen, by keyboard too. */
export const scrolls = (label, ...children) =>
  h("div.scrolls", { tabindex: 0, role: "group", "aria-label": label }, children);

export function table(label, headings, body) {
  const head = h(
    "tr",
    headings.map((text) => h("th", { scope: "col" }, text)),
  );
  const lines = body.map((cells) =>
    h(
      "tr",
      cells.map((cell) => h("td", cell)),
    ),
  );
  return scrolls(label, h("table", h("thead", head), h("tbody", lines)));
}

export const facts = (pairs) =>
  h(
    "dl.facts",
    pairs.map(([term, value]) => value && [h("dt", term), h("dd", value)]),
  );

export function command(text) {
  const code = h("pre", { tabindex: 0 }, text);
  const button = quietButton("Copy", copy, { "aria-live": "polite" });
  async function copy() {
    try {
      await navigator.clipboard.writeText(text);
      button.textContent = "Copied";
    } catch {
      // Plain HTTP on another host has no clipboard.
      getSelection().selectAllChildren(code);
      button.textContent = "Selected";
    }
    setTimeout(() => button.replaceChildren("Copy"), 2000);
  }
  return h("div.command", code, button);
}

/** The command for these requirements, unless one of them cannot be quoted for a shell. */
export function pipInstall(requirements) {
  const quoted = (each) => {
    if (/^\w[\w.=+-]*$/.test(each)) return each;
    if (/^\w[\w.,<>=~*+[\]() ;'-]*$/.test(each)) return `"${each}"`;
    return /^\w[\w.,<>=!~*+[\]() ;"-]*$/.test(each) && `'${each}'`;
  };
  const words = requirements.map(quoted);
  return words.every(Boolean) && command(`pip install ${words.join(" ")}`);
}

/** What `show` makes of the first `most` items, with a button for the rest. */
export function capped(items, most, show = rows) {
  if (items.length <= most) return show(items);
  const body = h("div", show(items.slice(0, most)));
  const all = `Show all ${items.length.toLocaleString()}`;
  const toggle = quietButton(all, () => {
    const isOpen = toggle.textContent === all;
    fill(body, show(isOpen ? items : items.slice(0, most)));
    toggle.textContent = isOpen ? "Show fewer" : all;
    if (!isOpen) toggle.scrollIntoView({ block: "nearest" });
  });
  return [body, h("p", toggle)];
}

export const quietButton = (text, onclick, more = {}) =>
  h("button.quiet", { type: "button", onclick, ...more }, text);

/** A card that has no query of its own. */
export const card = (title, ...children) =>
  h("section.card", { "aria-label": title }, h("header", h("h2", title)), children);
