// What changed between two releases. `from` is the older one, and `version` the newer.
import * as ui from "../parts/elements.js";
import { platformName, sourceBadge } from "../parts/format.js";
import { listOr, none, panel } from "../parts/panel.js";
import { VULNERABILITY, vulnerabilityRow, worstFirst } from "../parts/vulnerability.js";

const { h } = ui;
const VERSIONS = `
query Versions($name: String!, $version: String!, $from: String) {
  package(name: $name) {
    releases(first: 1000, source: PYPI) { nodes { version } }
    release(version: $version) { changesSince(version: $from) { since { version } } }
  }
}`;
const ROW = "{ source system architecture pythons }";
const MINIMUMS = "systemMinimums { system architecture before after }";
const VALUES = { requiresPython: "Python", license: "Licence", publisher: "Publisher" };
const PARTS = [
  [
    "Vulnerabilities",
    vulnerabilities,
    ["new", "fixed"].map((k) => `${k}Vulnerabilities { ${VULNERABILITY} }`),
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
    const since = found?.release?.changesSince?.since.version;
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
    return [
      ui.form(
        here,
        ui.field("From", ui.select("from", options, since ?? from)),
        ui.field("To", ui.select("version", options, version)),
        ui.submit("Compare"),
      ),
      since ? h("div.halves", PARTS.map(part)) : none(answer, missing),
    ];
  }
  return panel({ label: "Versions", query: VERSIONS, variables: { name, version, from }, render });
}

const added = (...content) => h("div", ui.badge("Added", "good"), " ", content);
const removed = (...content) => h("div", ui.badge("Removed", "bad"), " ", content);

function values(changes, answer) {
  const failed = answer.errors.map(({ path }) => path?.at(-1));
  const describe = (key) => {
    const { before, after } = changes[key] ?? {};
    if (changes[key]) return [h("del", before ?? "none"), " → ", h("ins", after ?? "none")];
    const isUnknown = failed.includes(key) || (key === "publisher" && !changes.isPublisherKnown);
    return isUnknown ? "Not known" : "Unchanged";
  };
  return ui.facts(Object.entries(VALUES).map(([key, label]) => [label, describe(key)]));
}

function dependencies({ dependencies: changed, addedExtras, removedExtras }, answer) {
  const texts = (side, other) =>
    side
      .filter(({ requirement }) => !other.some((each) => each.requirement === requirement))
      .map(({ requirement }) => h("code", requirement));
  const row = ({ before, after }) =>
    h(
      "div",
      texts(before, after).map((each) => removed(each)),
      texts(after, before).map((each) => added(each)),
    );
  const lines = changed && [
    ...changed.map(row),
    ...(addedExtras ?? []).map((extra) => added(`the extra ${extra}`)),
    ...(removedExtras ?? []).map((extra) => removed(`the extra ${extra}`)),
  ];
  return listOr(answer, lines, ui.rows, "Unchanged.", "No source lists those of both releases.");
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
  return listOr(answer, lines, ui.rows, "Unchanged.");
}

function vulnerabilities({ newVulnerabilities: gained, fixedVulnerabilities: fixed }, answer) {
  if (!gained) return none(answer, "No source can tell, so this is not checked.");
  const group = (title, vulnerabilities) =>
    vulnerabilities.length > 0 && [
      h("h3", title),
      ui.rows(worstFirst(vulnerabilities).map((v) => vulnerabilityRow(v, answer))),
    ];
  const isSame = gained.length + fixed.length === 0;
  return [group("New", gained), group("Fixed", fixed), isSame && none(answer, "Unchanged.")];
}
