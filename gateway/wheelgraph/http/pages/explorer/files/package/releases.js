// A package's releases, with a filter.
import * as ui from "../parts/elements.js";
import { counted, day, sourceBadge } from "../parts/format.js";
import { PYTHONS } from "../parts/machine.js";
import { listOr, panel } from "../parts/panel.js";

const PAGE = 30;
const QUERY = `
query Releases(
  $name: String!, $specifier: String, $python: String, $all: Boolean!,
  $first: Int, $after: String, $last: Int, $before: String
) {
  package(name: $name) {
    releases(
      specifier: $specifier, supportsPython: $python,
      includePrereleases: $all, includeYanked: $all,
      first: $first, after: $after, last: $last, before: $before
    ) {
      totalCount
      nodes { version publishedAt isPrerelease isYanked sources }
      pageInfo { hasPreviousPage startCursor hasNextPage endCursor }
    }
  }
}`;
const KINDS = [
  ["", "All releases"],
  ["final", "Final and not yanked"],
];

/** A bare version, as people type one in a filter, stands for all that begin with it. */
const specifierOf = (text) =>
  /^\d+(\.\d+)*\.?$/.test(text) ? `==${text.replace(/\.$/, "")}.*` : text;

export function releasesTab({ name, indexName }, state, here) {
  const { range = "", supports, kind, after, before } = state;
  const filtered = { ...here, range, supports, kind };
  const row = ({ version, publishedAt, isPrerelease, isYanked, sources }) => [
    [
      ui.packageLink(name, version, version),
      isPrerelease && ui.badge("Prerelease", "warn"),
      isYanked && ui.badge("Yanked", "bad"),
    ],
    day(publishedAt),
    sources?.map((source) => sourceBadge(source, indexName)),
    ui.link({ package: name, version, tab: "compare" }, "Changes"),
  ];

  function render({ package: found }, answer) {
    const { totalCount, nodes, pageInfo } = found?.releases ?? {};
    const show = () => [
      // With a source missing, these may be a small part of the whole.
      ui.muted(answer.isWhole ? "" : "At least ", counted(totalCount, "release")),
      ui.table("Releases", ["Version", "Published", "Listed by", "Compare"], nodes.map(row)),
      ui.h(
        "p.pages",
        pageInfo.hasPreviousPage && ui.link({ ...filtered, before: pageInfo.startCursor }, "Newer"),
        pageInfo.hasNextPage && ui.link({ ...filtered, after: pageInfo.endCursor }, "Older"),
      ),
    ];
    return listOr(answer, nodes, show, "No release matches.");
  }

  const variables = {
    name,
    specifier: specifierOf(range.trim()) || undefined,
    python: supports,
    all: !kind,
    ...(before ? { last: PAGE, before } : { first: PAGE, after }),
  };
  return [
    ui.form(
      here,
      ui.field("Versions", ui.input("range", range, { placeholder: "2.1, or >=2,<3" })),
      ui.field("Supports Python", ui.select("supports", [["", "Any"], ...PYTHONS], supports)),
      ui.field("Show", ui.select("kind", KINDS, kind)),
      ui.submit("Filter"),
    ),
    panel({ title: "Releases", query: QUERY, variables, render }),
  ];
}
