// The first screen: search, popular packages, and new releases.
import { examples } from "../config.js";
import { h, joined, link, muted } from "../parts/elements.js";
import { credit, listings } from "../parts/listings.js";
import { liveReleases } from "../parts/live-releases.js";
import { listOr, panel } from "../parts/panel.js";
import { searchBox } from "../parts/search-box.js";

const POPULAR = `
query Popular {
  popularPackages(first: 10) {
    nodes { name summary monthlyDownloads }
  }
}`;

export function homeScreen() {
  const tries = examples.searches.map((q) => link({ q }, q));
  return h(
    "div",
    h(
      "div.hero",
      h("h1", "Find a Python package"),
      muted("See where it runs, what it needs, what changed and whether it is safe."),
      searchBox(),
      muted("Try ", joined(tries), "."),
    ),
    h(
      "div.halves",
      panel({ title: "Most downloaded", query: POPULAR, render: popular }),
      liveReleases(),
    ),
  );
}

function popular({ popularPackages }, answer) {
  const nodes = popularPackages?.nodes;
  const hasSummaries = nodes?.some(({ summary }) => summary);
  return [listOr(answer, nodes, listings, "None."), hasSummaries && credit("Summaries may be")];
}
