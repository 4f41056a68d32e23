// A package: its heading, any warning, and its tabs.
import { advisoriesTab } from "../package/advisories.js";
import { compareTab } from "../package/compare.js";
import { dependenciesTab } from "../package/dependencies.js";
import { filesTab } from "../package/files.js";
import { overviewTab } from "../package/overview.js";
import { releasesTab } from "../package/releases.js";
import { warnings } from "../package/warnings.js";
import { badge, fill, h, link, packageLink, pipInstall } from "../parts/elements.js";
import { none, panel } from "../parts/panel.js";
import { address } from "../router.js";
import { results } from "./results.js";

const QUERY = `
query Heading($name: String!, $version: String!, $isPinned: Boolean!) {
  package(name: $name) {
    name displayName indexName summary
    latestRelease { version isPrerelease }
    release(version: $version) @include(if: $isPinned) { version isPrerelease }
  }
}`;
const TABS = new Map([
  ["", ["Overview", overviewTab]],
  ["releases", ["Releases", releasesTab]],
  ["files", ["Files", filesTab]],
  ["dependencies", ["Dependencies", dependenciesTab]],
  ["advisories", ["Advisories", advisoriesTab]],
  ["compare", ["Compare", compareTab]],
]);

export function packageScreen(state) {
  const { package: name, version } = state;
  const variables = { name, version: version ?? "", isPinned: Boolean(version) };
  return panel({ label: name, query: QUERY, variables, render: (...got) => page(state, ...got) });
}

function page(state, { package: found }, answer) {
  if (!found) {
    return [
      h("h1", state.package),
      none(answer, "No package has this name."),
      answer.isWhole && results(state.package, undefined, "Similar packages"),
    ];
  }
  const release = state.version ? found.release : found.latestRelease;
  const shown = { name: found.name, indexName: found.indexName, version: release?.version };
  if (!release) {
    const missing = state.version ? `It has no release ${state.version}.` : "It has no releases.";
    return [
      h("h1", found.displayName ?? found.name),
      warnings(shown, { missing: none(answer, missing) }),
      found.latestRelease && h("p", packageLink(found.name, null, "See its latest release")),
    ];
  }
  const tab = TABS.has(state.tab) ? state.tab : "";
  // Each tab keeps the choices of the others, and those of the latest release follow the latest.
  const home = { ...state, package: found.name, after: null, before: null };
  const requirement = state.version ? `${found.name}==${release.version}` : found.name;
  const install = h("div.install");
  function onInstallable(isInstallable) {
    const ask = link(
      { view: "install", requirements: requirement },
      "Will it install on my machine?",
    );
    // Without its index, pip would take whatever has this name on PyPI.
    const offer = [!found.indexName && pipInstall([requirement]), ask];
    fill(install, isInstallable && offer);
  }
  return [
    heading(found, release, install),
    warnings(shown, { onInstallable }),
    h(
      "nav.tabs",
      { "aria-label": "Package" },
      [...TABS].map((each) => tabLink(home, tab, each)),
    ),
    TABS.get(tab)[1](shown, state, { ...home, tab }),
  ];
}

function tabLink(home, open, [tab, [label]]) {
  const attributes = { id: `tab-${tab}`, "aria-current": tab === open && "page" };
  return h("a", { href: address({ ...home, tab }), ...attributes }, label);
}

function heading({ name, displayName, indexName, summary, latestRelease }, release, install) {
  const isLatest = latestRelease?.version === release.version;
  return h(
    "header.heading",
    h(
      "div",
      h("h1", displayName ?? name, " ", h("span.version", release.version)),
      summary && h("p.summary", summary),
      h(
        "p.badges",
        isLatest && badge("Latest", "info"),
        release.isPrerelease && badge("Prerelease", "warn"),
        indexName && badge(`Index: ${indexName}`, "info"),
        !isLatest &&
          latestRelease &&
          packageLink(name, null, `The latest is ${latestRelease.version}`),
      ),
    ),
    install,
  );
}
