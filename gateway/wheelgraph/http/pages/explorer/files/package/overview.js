// A release's facts, its package's downloads, and its README.
import { dailyChart, shares } from "../parts/chart.js";
import { facts, h, joined, link, outsideLink } from "../parts/elements.js";
import { count, day } from "../parts/format.js";
import { listOr, none, panel } from "../parts/panel.js";

const ABOUT = `
query About($name: String!, $version: String!) {
  release(name: $name, version: $version) {
    publishedAt licenseName requiresPython extras
    authors { name email }
    links { label url }
  }
}`;
const POPULARITY = `
query Popularity($name: String!) {
  package(name: $name) { downloadRank monthlyDownloads }
}`;
const DOWNLOADS = `
query Downloads($name: String!) {
  package(name: $name) {
    downloads {
      daily { date count }
      byPython { label count }
      bySystem { label count }
    }
  }
}`;
const README = `
query Readme($name: String!, $version: String!) {
  release(name: $name, version: $version) { descriptionHtml }
}`;

// descriptionHtml is the one field that is markup, and the gateway has made it safe.
const markup = globalThis.trustedTypes?.createPolicy("readme", { createHTML: (html) => html });

export function overviewTab({ name, version }, state, here) {
  const [ofPackage, ofRelease] = [{ name }, { name, version }];
  const render = (...got) => readme(state, here, ...got);
  return h(
    "div.columns",
    h(
      "div.side",
      panel({ title: "About", query: ABOUT, variables: ofRelease, render: about }),
      panel({ title: "Popularity", query: POPULARITY, variables: ofPackage, render: popularity }),
    ),
    h(
      "div",
      panel({ title: "Downloads", query: DOWNLOADS, variables: ofPackage, render: downloads }),
      panel({ title: "README", query: README, variables: ofRelease, render }),
    ),
  );
}

function about({ release }, answer) {
  if (!release) return none(answer, "This release has been removed.");
  const unsaid = answer.isWhole ? "Not stated" : "Not known";
  const links = release.links?.map(({ label, url }) => outsideLink(url, label)) ?? [];
  return facts([
    ["Published", day(release.publishedAt) ?? unsaid],
    ["Licence", release.licenseName ?? unsaid],
    ["Python", release.requiresPython ?? unsaid],
    ["Extras", release.extras?.join(", ")],
    ["Authors", release.authors?.map(({ name, email }) => name ?? email).join(", ")],
    ["Links", links.length > 0 && joined(links, " · ")],
  ]);
}

function popularity({ package: found }, answer) {
  if (!found?.downloadRank) return none(answer, "It is not in the ranking of downloads.");
  return facts([
    ["Rank", `No. ${found.downloadRank.toLocaleString()}`],
    ["Last month", `${count(found.monthlyDownloads)} downloads`],
  ]);
}

function downloads({ package: found }, answer) {
  const { daily, byPython, bySystem } = found?.downloads ?? {};
  const unsaid = "There are no figures for this package.";
  return [
    listOr(answer, daily, dailyChart, unsaid, unsaid),
    h("div.halves", shares("By Python", byPython ?? []), shares("By system", bySystem ?? [])),
    daily && h("p.credit", "From pypistats.org, without mirrors."),
  ];
}

function readme(state, here, { release }, answer) {
  const html = release?.descriptionHtml;
  if (!html) return none(answer, "No source has a README for this release.");
  // A template loads nothing, so the images can be taken out before any is requested.
  const template = h("template");
  template.innerHTML = markup?.createHTML(html) ?? html;
  const all = (selector) => [...template.content.querySelectorAll(selector)];
  const withheld = all("img").filter(({ src }) => !(state.images && src.startsWith("https:")));
  for (const image of withheld) image.replaceWith(h("span.image", image.alt || "Image"));
  for (const each of all("source")) each.remove();
  for (const each of all("pre, table")) each.tabIndex = 0;
  // The renderer puts a code block's programming language there, which misleads screen readers.
  for (const each of all("pre[lang]")) each.removeAttribute("lang");
  for (const each of all("input")) each.ariaLabel = each.checked ? "Done" : "Not done";
  for (const each of all("a[href]:empty")) each.removeAttribute("href");
  const offer = link({ ...here, images: "shown" }, "Load its images from their own sites");
  return [
    withheld.length > 0 && !state.images && h("p.credit", offer),
    h("div.prose", template.content),
  ];
}
