// A package's releases, with a filter, and their notes.
import * as ui from "../parts/elements.js";
import { counted, day, sourceBadge } from "../parts/format.js";
import { field, form, input, select, submit } from "../parts/forms.js";
import { PYTHONS } from "../parts/machine.js";
import { listOr, panel } from "../parts/panel.js";
import { NOTES, releaseNotes } from "../parts/prose.js";
import { address } from "../router.js";

const PAGE = 30;
const queryFor = (fields) => `
query Releases(
  $name: String!, $matching: String, $python: String, $all: Boolean!,
  $first: Int, $after: String, $last: Int, $before: String
) {
  package(name: $name) {
    releases(
      matching: $matching, supportsPython: $python,
      includePrereleases: $all, includeYanked: $all,
      first: $first, after: $after, last: $last, before: $before
    ) {
      ${fields}
    }
  }
}`;
const RELEASES = queryFor(`totalCount
      nodes { version publishedAt isPrerelease isYanked sources }
      pageInfo { hasPreviousPage startCursor hasNextPage endCursor }`);
const THEIR_NOTES = queryFor(`nodes { releaseNotes { ${NOTES} } }`);
const KINDS = [
  ["", "All releases"],
  ["final", "Final and not yanked"],
];

export function releasesTab({ name, indexName }, state, here) {
  const { range = "", supports, kind, after, before } = state;
  const page = (text, cursor) =>
    ui.h("a", { href: address({ ...here, ...cursor }), "data-reveal": "releases" }, text);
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
        pageInfo.hasPreviousPage && page("Newer", { before: pageInfo.startCursor }),
        pageInfo.hasNextPage && page("Older", { after: pageInfo.endCursor }),
      ),
    ];
    return listOr(answer, nodes, show, "No release matches.");
  }

  const variables = {
    name,
    matching: range.trim() || undefined,
    python: supports,
    all: !kind,
    ...(before ? { last: PAGE, before } : { first: PAGE, after }),
  };
  return [
    form(
      here,
      field("Versions", input("range", range, { placeholder: "2.1, or >=2,<3" })),
      field("Supports Python", select("supports", [["", "Any"], ...PYTHONS], supports)),
      field("Show", select("kind", KINDS, kind)),
      submit("Filter"),
    ),
    ui.h(
      "div.halves",
      panel({ title: "Releases", id: "releases", query: RELEASES, variables, render }),
      panel({ title: "Release notes", query: THEIR_NOTES, variables, render: notes }),
    ),
  ];
}

function notes({ package: found }, answer) {
  const all = found?.releases?.nodes.flatMap((node) => node.releaseNotes ?? []);
  return listOr(answer, all, releaseNotes, "No source has notes for these releases.");
}
