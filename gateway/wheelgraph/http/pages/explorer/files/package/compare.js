// What changed between two releases. `from` is the one that you have, and `version` the other.
import { hasFailed } from "../api.js";
import * as ui from "../parts/elements.js";
import { platformName, sourceBadge } from "../parts/format.js";
import { field, form, formWithAnswer, select, submit } from "../parts/forms.js";
import { listOr, none, panel } from "../parts/panel.js";
import { NOTES, releaseNotes } from "../parts/prose.js";
import { UNCHECKED, VULNERABILITY, vulnerabilityList } from "../parts/vulnerability.js";

const { h } = ui;
const VERSIONS = `
query Versions($name: String!, $version: String!, $from: String) {
  package(name: $name) {
    releases(first: 1000, source: PYPI) { nodes { version } }
    release(version: $version) { changesSince(version: $from) { isDowngrade since { version } } }
  }
}`;
const MOST_NOTES = 100;
const ROW = "{ source system architecture pythons }";
const MINIMUMS = "systemMinimums { system architecture before after }";
const VALUES = { requiresPython: "Python", license: "Licence", publisher: "Publisher" };
const PARTS = [
  [
    "Vulnerabilities",
    vulnerabilities,
    ["new", "remaining", "fixed"].map((k) => `${k}Vulnerabilities { ${VULNERABILITY} }`),
  ],
  [
    "Python, licence and publisher",
    values,
    [...Object.keys(VALUES).map((k) => `${k} { before after }`), "isPublisherKnown"],
  ],
  [
    "Dependencies",
    dependencies,
    ["dependencies { before { requirement } after { requirement } }", "addedExtras removedExtras"],
  ],
  ["Wheels", wheels, [`addedWheels ${ROW}`, `removedWheels ${ROW}`, MINIMUMS]],
  ["Release notes", notes, [`releaseNotes(first: ${MOST_NOTES}) { ${NOTES} }`]],
];

const partQuery = (fields) => `
query Changes($name: String!, $version: String!, $from: String!) {
  release(name: $name, version: $version) {
    changesSince(version: $from) {
      ${fields.join("\n      ")}
    }
  }
}`;

export function compareTab({ name, version }, { from }, here) {
  function render({ package: found }, answer) {
    const changes = found?.release?.changesSince;
    const since = changes?.since.version;
    const options = found?.releases?.nodes.map((node) => [node.version, node.version]) ?? [];
    const part = ([title, show, fields]) =>
      panel({
        title,
        query: partQuery(fields),
        variables: { name, version, from: since },
        render: ({ release }, own) =>
          release?.changesSince ? show(release.changesSince, own) : none(own),
      });
    const missing = from ? `It has no release ${from}.` : "No final release came before this one.";
    const downgrade = h(
      "p",
      `${version} is older than ${since}, so what came between them is undone.`,
    );
    const [first, ...rest] = since ? PARTS.map(part) : [];
    return formWithAnswer(
      form(
        here,
        field("From", select("from", options, since ?? from)),
        field("To", select("version", options, version)),
        submit("Compare"),
      ),
      [
        changes?.isDowngrade && ui.notice("warn", "This is a downgrade.", downgrade),
        since ? [first, h("div.halves", rest)] : none(answer, missing),
      ],
    );
  }
  return panel({ label: "Versions", query: VERSIONS, variables: { name, version, from }, render });
}

const added = (...content) => h("div", ui.badge("Added", "info"), " ", content);
const removed = (...content) => h("div", ui.badge("Removed", "warn"), " ", content);
const replaced = (before, after) => [h("del", before), " → ", h("ins", after)];
const list = (lines) => ui.capped(lines, 12);

function values(changes, answer) {
  const describe = (key) => {
    const { before, after } = changes[key] ?? {};
    if (changes[key]) return replaced(before ?? "none", after ?? "none");
    const isUnknown = hasFailed(answer, key) || (key === "publisher" && !changes.isPublisherKnown);
    return isUnknown ? "Not known" : "Unchanged";
  };
  return ui.facts(Object.entries(VALUES).map(([key, label]) => [label, describe(key)]));
}

function dependencies({ dependencies: changed, addedExtras, removedExtras }, answer) {
  const texts = (side, other) =>
    side
      .filter(({ requirement }) => !other.some((each) => each.requirement === requirement))
      .map(({ requirement }) => h("code", requirement));
  function row({ before, after }) {
    const [old, fresh] = [texts(before, after), texts(after, before)].map((e) =>
      ui.joined(e, " and "),
    );
    if (old.length && fresh.length) return h("div", ui.badge("Changed"), " ", replaced(old, fresh));
    return old.length ? removed(old) : added(fresh);
  }
  const lines = changed && [
    ...changed.map(row),
    ...(addedExtras ?? []).map((extra) => added(`the extra ${extra}`)),
    ...(removedExtras ?? []).map((extra) => removed(`the extra ${extra}`)),
  ];
  return listOr(answer, lines, list, "Unchanged.", "No source lists those of both releases.");
}

function wheels({ addedWheels, removedWheels, systemMinimums }, answer) {
  const text = (row) => [
    h("b", platformName(row)),
    ` for ${row.pythons.join(", ")} `,
    row.source === "PIWHEELS" && sourceBadge(row.source),
  ];
  const lines = addedWheels && [
    ...removedWheels.map((row) => removed(text(row))),
    ...addedWheels.map((row) => added(text(row))),
    ...(systemMinimums ?? []).map((row) =>
      h("div", h("b", platformName(row)), ` needs version ${row.after}, and not ${row.before}`),
    ),
  ];
  return listOr(answer, lines, list, "Unchanged.");
}

function vulnerabilities(changes, answer) {
  if (!changes.newVulnerabilities) return none(answer, UNCHECKED);
  const groups = [
    ["New", changes.newVulnerabilities],
    ["Still has", changes.remainingVulnerabilities],
    ["Fixed", changes.fixedVulnerabilities],
  ].filter(([, found]) => found.length > 0);
  const group = ([title, found]) => [h("h3", title), vulnerabilityList(found, answer, { most: 2 })];
  return listOr(answer, groups, (all) => all.map(group), "None is known in either release.");
}

function notes({ releaseNotes: found }, answer) {
  return [
    listOr(
      answer,
      found,
      releaseNotes,
      "No source has notes for these releases.",
      "It names no repository.",
    ),
    found?.length === MOST_NOTES && ui.muted("Older notes are left out."),
  ];
}
