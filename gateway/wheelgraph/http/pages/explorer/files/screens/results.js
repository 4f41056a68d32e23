// The hits of a search.
import { config } from "../config.js";
import { h, joined, link, muted, notice, packageLink } from "../parts/elements.js";
import { credit, listings } from "../parts/listings.js";
import { none, panel } from "../parts/panel.js";
import { ADVISORY_ID, searchGap } from "../parts/search-box.js";

const QUERY = `
query Search($text: String!, $after: String) {
  searchPackages(text: $text, after: $after) {
    isComplete
    suggestions { name }
    nodes { name summary monthlyDownloads }
    pageInfo { hasNextPage endCursor }
  }
}`;

export function resultsScreen({ q, after }) {
  const render = ({ parseAdvisoryId: advisory }) =>
    advisory && notice("info", link({ advisory }, `Open the advisory ${advisory}`));
  return h(
    "div.narrow",
    h("h1", `Packages for “${q}”`),
    panel({ label: "the search", query: ADVISORY_ID, variables: { text: q }, render }),
    results(q, after),
  );
}

export function results(q, after, title = "Results") {
  function render({ searchPackages: found }, answer) {
    if (!found) return none(answer);
    const { suggestions, nodes, pageInfo } = found;
    const meant = suggestions.map(({ name }) => h("b", packageLink(name)));
    const gap = searchGap(answer);
    return [
      gap && muted(gap),
      meant.length > 0 && h("p.meant", "Did you mean ", joined(meant, " or "), "?"),
      nodes.length ? listings(nodes) : !gap && muted("No package matches."),
      pageInfo.hasNextPage && h("p.pages", link({ q, after: pageInfo.endCursor }, "More results")),
      nodes.some(({ summary }) => summary) && credit("Summaries may be"),
    ];
  }
  return panel({ title, query: QUERY, variables: { text: q, after }, render, isUnfinished });
}

/** Whether the gateway is still fetching. A failure with no time for its retry is being retried. */
function isUnfinished({ data, failures }) {
  if (!data?.searchPackages || config.isSnapshot) return false;
  return failures.length
    ? failures.some(({ retryAt }) => !retryAt)
    : !data.searchPackages.isComplete;
}
