// READMEs and release notes. Theirs are the only fields with markup, which the gateway has made safe.
import { capped, h, outsideLink } from "./elements.js";
import { credit } from "./listings.js";

const markup = globalThis.trustedTypes?.createPolicy("readme", { createHTML: (html) => html });

export const NOTES = "version url text html";

export function prose(html, { withImages } = {}) {
  // A template loads nothing, so the images can be taken out before any is requested.
  const template = h("template");
  template.innerHTML = markup?.createHTML(html) ?? html;
  const all = (selector) => [...template.content.querySelectorAll(selector)];
  const withheld = all("img").filter(({ src }) => !(withImages && src.startsWith("https:")));
  for (const image of withheld) image.replaceWith(h("span.image", image.alt || "Image"));
  for (const each of all("source")) each.remove();
  for (const each of all("pre, table")) each.tabIndex = 0;
  // The renderer puts a code block's programming language there, which misleads screen readers.
  for (const each of all("pre[lang]")) each.removeAttribute("lang");
  for (const each of all("input")) each.ariaLabel = each.checked ? "Done" : "Not done";
  for (const each of all("a[href]:empty")) each.removeAttribute("href");
  return h("div.prose", template.content);
}

/** The notes of some releases, of which the first is open. */
export function releaseNotes(found) {
  const entry = ({ version, url, text, html }, at) =>
    h(
      "details.notes",
      { open: at === 0 },
      h("summary", version),
      h("div", { tabindex: 0 }, html ? prose(html) : h("p.verbatim", text)),
      url && h("p.credit", outsideLink(url, "Read them at their source")),
    );
  return [capped(found.map(entry), 10, (some) => some), credit("Release notes are")];
}
