// One vulnerability, found by any of its ids.
import * as ui from "../parts/elements.js";
import { capitalized, day } from "../parts/format.js";
import { listOr, none, panel } from "../parts/panel.js";
import {
  affectedReleases,
  fixes,
  OSV_CREDIT,
  RATING,
  severityBadge,
} from "../parts/vulnerability.js";

const { h } = ui;
const QUERY = `
query Advisory($id: String!) {
  vulnerability(id: $id) {
    advisoryId aliases summary details url publishedAt withdrawnAt
    ${RATING} cvssScore cvssVector cweIds
    references { label url }
  }
}`;
const AFFECTED = `
query AffectedPackages($id: String!) {
  vulnerability(id: $id) {
    affectedPackages { name affectedRanges affectedVersions fixedIn }
  }
}`;

export function advisoryScreen({ advisory: id }) {
  const render = (...got) => page(id, ...got);
  return h("div.narrow", panel({ label: id, query: QUERY, variables: { id }, render }));
}

function page(id, { vulnerability: found }, answer) {
  if (!found) {
    return [
      h("h1", id),
      none(answer, "OSV knows no advisory with this id about a Python package."),
      h("p", ui.link({ q: id }, "Search the packages for this text")),
    ];
  }
  const { advisoryId, aliases, summary, details, withdrawnAt, references } = found;
  const reference = ({ label, url }) => [
    h("div", ui.outsideLink(url, url)),
    h("span.figure", capitalized(label || "other")),
  ];
  return [
    h("h1", advisoryId),
    h("p.summary", severityBadge(found, answer), " ", summary),
    aliases.length > 0 && ui.muted(`Also known as ${aliases.join(", ")}.`),
    withdrawnAt && ui.notice("warn", `This advisory was withdrawn on ${day(withdrawnAt)}.`),
    panel({ title: "Affected packages", query: AFFECTED, variables: { id }, render: affected }),
    ui.card("About", about(found), details && h("p.verbatim", details), h("p.credit", OSV_CREDIT)),
    references?.length > 0 && ui.card("References", ui.capped(references.map(reference), 5)),
  ];
}

const about = ({ publishedAt, cvssScore, cvssVector, cweIds, url }) =>
  ui.facts([
    ["Published", day(publishedAt)],
    ["CVSS", cvssVector && [`${cvssScore.toFixed(1)} `, h("code", cvssVector)]],
    ["Weakness", cweIds?.join(", ")],
    ["Its own page", url && ui.outsideLink(url, url)],
  ]);

function affected({ vulnerability }, answer) {
  const row = (each) =>
    h(
      "div",
      h("p", h("b", ui.packageLink(each.name)), " ", fixes(each.fixedIn)),
      affectedReleases(each.name, each),
    );
  const show = (all) => [
    ui.capped(all.map(row), 10),
    h("p", ui.link({ view: "check" }, "Check whether your project has it")),
  ];
  return listOr(answer, vulnerability?.affectedPackages, show, "None.");
}
