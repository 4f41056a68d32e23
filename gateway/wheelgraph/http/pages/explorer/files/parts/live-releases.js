// New releases as they arrive. The list catches up whenever its stream opens.
import { subscribe } from "../api.js";
import { config } from "../config.js";
import { untilLeft } from "../router.js";
import { h, muted, packageLink } from "./elements.js";
import { day, localTime } from "./format.js";
import { none, panel } from "./panel.js";
import { track } from "./status.js";

const SHOWN = 10;
const LONGEST_PAUSE_MS = 30_000;
const ANNOUNCEMENT = "packageName version summary publishedAt";
const RECENT = `
query NewReleases {
  recentReleases(first: ${SHOWN}) { ${ANNOUNCEMENT} }
}`;
const LIVE = `subscription { releasePublished { ${ANNOUNCEMENT} } }`;

const when = (time) => (Date.now() - new Date(time) < 12 * 3600_000 ? localTime(time) : day(time));

export function liveReleases() {
  const list = h("ul.rows");
  const seen = new Set();

  function add({ packageName, version, summary, publishedAt }, tag = "li") {
    if (seen.has(`${packageName} ${version}`)) return;
    seen.add(`${packageName} ${version}`);
    const name = [h("b", packageLink(packageName, version)), ` ${version}`];
    const item = h(
      tag,
      { "data-time": publishedAt },
      h("div", name, summary && muted(summary)),
      h("span.figure", when(publishedAt)),
    );
    const older = [...list.children].find(({ dataset }) => dataset.time <= publishedAt);
    list.insertBefore(item, older ?? null);
    for (const extra of [...list.children].slice(SHOWN)) {
      if (!extra.contains(document.activeElement)) extra.remove();
    }
  }

  function render({ recentReleases }, answer) {
    for (const each of recentReleases?.toReversed() ?? []) add(each);
    return [seen.size === 0 && none(answer, "None has been announced."), list];
  }
  const element = panel({ title: "New releases", query: RECENT, render, cache: "no-store" });
  if (!config.isSnapshot) follow(element, (release) => add(release, "li.new"));
  return element;
}

/** Keeps a stream open while the tab is seen. A browser allows six to a site, across its tabs. */
function follow(element, onRelease) {
  const left = untilLeft();
  const report = track(element, "new releases", connect);
  let stream;
  let timer;
  let pause = 1000;

  async function connect() {
    clearTimeout(timer);
    stream?.abort();
    if (document.hidden || left.aborted) return;
    stream = new AbortController();
    const signal = AbortSignal.any([left, stream.signal]);
    const { promise: hasAnswered, resolve } = Promise.withResolvers();
    function onOpen() {
      report({ failures: [] });
      resolve(element.reload());
    }
    function onAnswer({ data, failures }) {
      report({ failures });
      if (!data?.releasePublished) return;
      pause = 1000;
      onRelease(data.releasePublished);
    }
    subscribe(LIVE, { onOpen, onAnswer, signal }).then(() => {
      resolve();
      if (signal.aborted) return;
      timer = setTimeout(connect, pause);
      pause = Math.min(2 * pause, LONGEST_PAUSE_MS);
    });
    await hasAnswered;
  }
  document.addEventListener("visibilitychange", connect, { signal: left });
  connect();
}
