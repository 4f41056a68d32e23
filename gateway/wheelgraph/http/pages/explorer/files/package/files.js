// A release's wheels as a grid of platforms by Pythons, and all of its files.
import { capped, h, outsideLink, scrolls } from "../parts/elements.js";
import { platformName, size, sourceBadge } from "../parts/format.js";
import { listOr, panel } from "../parts/panel.js";

const WHEELS = `
query WheelMatrix($name: String!, $version: String!) {
  release(name: $name, version: $version) {
    wheelSupport { source system architecture minimumSystemVersion pythons }
  }
}`;
const filesQuery = (source) => `
query Files($name: String!, $version: String!) {
  release(name: $name, version: $version) {
    files(source: ${source}) { filename url size isYanked }
  }
}`;
const VERSIONED = { LINUX: "glibc", LINUX_MUSL: "musl", MACOS: "macOS" };

export function filesTab({ name, version, indexName }) {
  const variables = { name, version };
  const matrix = ({ release }, answer) =>
    listOr(answer, release?.wheelSupport, grid, "It has no wheels.");
  const filesOn = (title, source) =>
    panel({
      title: `Files on ${title}`,
      query: filesQuery(source),
      variables,
      render: ({ release }, answer) => listOr(answer, release?.files, list, `${title} has none.`),
    });
  return [
    panel({ title: "Wheels", query: WHEELS, variables, render: matrix }),
    filesOn(indexName ?? "PyPI", "PYPI"),
    !indexName && filesOn("piwheels", "PIWHEELS"),
  ];
}

const list = (files) =>
  capped(
    files.map((file) => [
      h("span.filename", outsideLink(file.url, file.filename), file.isYanked && " (yanked)"),
      h("span.figure", size(file.size)),
    ]),
    10,
  );

/** Plain versions first, then the stable ABI, then other Pythons, as the API orders one row. */
function byPython(one, other) {
  const kind = (label) => (/^\d/.test(label) ? Number(label.includes("+")) : 2);
  return kind(one) - kind(other) || one.localeCompare(other, "en", { numeric: true });
}

function grid(support) {
  const pythons = [...new Set(support.flatMap((row) => row.pythons))].sort(byPython);
  const cell = (has) =>
    h(
      has ? "td.yes" : "td",
      h("span", { role: "img", "aria-label": has ? "Yes" : "No" }, has ? "✓" : "·"),
    );
  const line = (row) => {
    const oldest = row.minimumSystemVersion;
    const needs = oldest && h("small", `${VERSIONED[row.system]} ${oldest}+`);
    const source = row.source === "PIWHEELS" && sourceBadge(row.source);
    return h(
      "tr",
      h("th", { scope: "row" }, platformName(row), " ", source, needs),
      pythons.map((python) => cell(row.pythons.includes(python))),
    );
  };
  const head = h(
    "tr",
    ["Platform", ...pythons].map((text) => h("th", { scope: "col" }, text)),
  );
  return scrolls("Wheels", h("table.matrix", h("thead", head), h("tbody", support.map(line))));
}
