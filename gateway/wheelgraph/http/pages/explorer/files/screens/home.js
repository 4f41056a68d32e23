// The first screen: search, popular packages, and new releases as they arrive.
import { subscribe } from "../api.js";
import { config, examples } from "../config.js";
import { flatten, h, joined, link, muted, packageLink, rows } from "../parts/elements.js";
import { day } from "../parts/format.js";
import { credit, listings } from "../parts/listings.js";
import { caveats, listOr, none, panel } from "../parts/panel.js";
import { searchBox } from "../parts/search-box.js";
import { untilLeft } from "../router.js";

const SHOWN = 10;
const ANNOUNCEMENT = "packageName version summary publishedAt";
const POPULAR = `
query Popular {
  popularPackages(first: ${SHOWN}) {
    nodes { name summary monthlyDownloads }
  }
}`;
const RECENT = `
query NewReleases {
  recentReleases(first: ${SHOWN}) { ${ANNOUNCEMENT} }
}`;
const LIVE = `subscription { releasePublished { ${ANNOUNCEMENT} } }`;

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
      newReleases(),
    ),
  );
}

function popular({ popularPackages }, answer) {
  const nodes = popularPackages?.nodes;
  const hasSummaries = nodes?.some(({ summary }) => summary);
  return [listOr(answer, nodes, listings, "None."), hasSummaries && credit("Summaries may be")];
}

function when(time) {
  const isRecent = Date.now() - new Date(time) < 12 * 3600_000;
  return isRecent ? new Date(time).toLocaleTimeString([], { timeStyle: "short" }) : day(time);
}

const announcement = ({ packageName, version, summary, publishedAt }) => [
  h("div", h("b", packageLink(packageName, version)), ` ${version}`, summary && muted(summary)),
  h("span.figure", when(publishedAt)),
];

function newReleases() {
  let stream = new AbortController();
  untilLeft().addEventListener("abort", () => stream.abort());

  function render({ recentReleases }, answer, reload) {
    stream.abort();
    if (!recentReleases) return none(answer);
    stream = new AbortController();
    const list = rows(recentReleases.map(announcement));
    const status = h("div", { role: "status" });
    if (!config.isSnapshot) follow(list, status, reload, stream.signal);
    return [status, list];
  }
  return panel({ title: "New releases", query: RECENT, render });
}

async function follow(list, status, reload, signal) {
  let last = { errors: [], warnings: [] };
  function onAnswer(answer) {
    last = answer;
    status.replaceChildren(...flatten(caveats(answer)));
    if (!answer.data?.releasePublished) return;
    list.prepend(h("li.new", announcement(answer.data.releasePublished)));
    const oldest = list.children[SHOWN] && list.lastChild;
    if (oldest && !oldest.contains(document.activeElement)) oldest.remove();
  }
  await subscribe(LIVE, onAnswer, signal);
  const errors = [{ message: "Live updates have stopped.", extensions: {} }, ...last.errors];
  status.replaceChildren(...flatten(caveats({ errors, warnings: [] }, reload)));
}
