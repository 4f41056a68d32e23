// A release's facts and README, and its package's repository and downloads.
import { dailyChart, shares } from "../parts/chart.js";
import { facts, h, joined, link, outsideLink } from "../parts/elements.js";
import { count, counted, day } from "../parts/format.js";
import { listOr, none, panel } from "../parts/panel.js";
import { prose } from "../parts/prose.js";
import { repositoryPanel } from "./repository.js";

const ABOUT = `
query About($name: String!, $version: String!) {
  release(name: $name, version: $version) {
    publishedAt licenseName requiresPython extras dependencyNames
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

export function overviewTab({ name, version }, state, here) {
  const [ofPackage, ofRelease] = [{ name }, { name, version }];
  const render = (...got) => readme(state, here, ...got);
  return [
    panel({
      title: "About",
      query: ABOUT,
      variables: ofRelease,
      render: (...got) => about(here, ...got),
    }),
    h(
      "div.columns",
      h(
        "div.side",
        repositoryPanel(name),
        panel({ title: "Popularity", query: POPULARITY, variables: ofPackage, render: popularity }),
        panel({ title: "Downloads", query: DOWNLOADS, variables: ofPackage, render: downloads }),
      ),
      panel({ title: "README", query: README, variables: ofRelease, render }),
    ),
  ];
}

function about(here, { release }, answer) {
  if (!release) return none(answer, "This release has been removed.");
  const unsaid = "Not known";
  const links = release.links?.map(({ label, url }) => outsideLink(url, label)) ?? [];
  const needs = release.dependencyNames;
  const figures = [
    ["Published", day(release.publishedAt) ?? unsaid],
    ["Licence", release.licenseName ?? unsaid],
    ["Python", release.requiresPython ?? unsaid],
    [
      "Needs",
      needs ? link({ ...here, tab: "dependencies" }, counted(needs.length, "package")) : unsaid,
    ],
  ];
  return [
    h(
      "dl.figures",
      figures.map(([term, value]) => h("div", h("dt", term), h("dd", value))),
    ),
    facts([
      ["Extras", release.extras?.join(", ")],
      ["Authors", release.authors?.map(({ name, email }) => name ?? email).join(", ")],
      ["Links", links.length > 0 && joined(links, " · ")],
    ]),
  ];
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
    shares("By Python", byPython ?? []),
    shares("By system", bySystem ?? []),
    daily && h("p.credit", "From pypistats.org, without mirrors."),
  ];
}

function readme(state, here, { release }, answer) {
  const html = release?.descriptionHtml;
  if (!html) return none(answer, "No source has a README for this release.");
  const text = prose(html, { withImages: state.images });
  const offer = link({ ...here, images: "shown" }, "Load its images from their own sites");
  return [!state.images && text.querySelector(".image") && h("p.credit", offer), text];
}
