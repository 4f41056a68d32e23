// The hits of a search.
import { h, joined, link, notice, packageLink } from "../parts/elements.js";
import { credit, listings } from "../parts/listings.js";
import { none, panel } from "../parts/panel.js";

const QUERY = `
query Search($text: String!, $after: String) {
  searchPackages(text: $text, after: $after) {
    isComplete
    suggestions { name }
    nodes { name summary monthlyDownloads }
    pageInfo { hasNextPage endCursor }
  }
}`;

export const resultsScreen = ({ q, after }) =>
  h("div.narrow", h("h1", `Packages for “${q}”`), results(q, after));

export function results(q, after, title = "Results") {
  function render({ searchPackages: found }, answer, reload) {
    if (!found) return none(answer);
    const { isComplete, suggestions, nodes, pageInfo } = found;
    const meant = suggestions.map(({ name }) => h("b", packageLink(name)));
    const again = h("button", { onclick: reload }, "Search again");
    return [
      !isComplete && notice("warn", "Only some packages have been searched so far.", again),
      meant.length > 0 && h("p.meant", "Did you mean ", joined(meant, " or "), "?"),
      nodes.length ? listings(nodes) : isComplete && none(answer, "No package matches."),
      pageInfo.hasNextPage && h("p.pages", link({ q, after: pageInfo.endCursor }, "More results")),
      nodes.some(({ summary }) => summary) && credit("Summaries may be"),
    ];
  }
  return panel({ title, query: QUERY, variables: { text: q, after }, render });
}
