// A part of a page with a query of its own. It never says "none" where it could not find out.
import { ask, graphiqlLink } from "../api.js";
import { keepPlace, untilLeft } from "../router.js";
import { badge, fill, h, muted, notice } from "./elements.js";
import { track } from "./status.js";

const LONGEST_PAUSE_MS = 60_000;

/** Says that something does not exist, but only if the answer can show that. */
export function none(answer, text) {
  if (answer.isWhole) return muted(text);
  return answer.failures.length > 0 && muted("This could not be found out.");
}

/** Shows a list, telling "none" from "no source says" and from "could not find out". */
export function listOr(answer, list, show, empty, unsaid = "No source says.") {
  return list?.length ? show(list) : none(answer, list ? empty : unsaid);
}

/** What no retry can mend. Failures are left to the status bar. */
export function caveats({ refusals, turnedOff }) {
  const reasons = refusals.slice(0, 3).map((text) => h("p", text));
  return [
    reasons.length > 0 && notice("bad", "That cannot be answered.", reasons),
    turnedOff.map((source) => muted(`This gateway does not ask ${source}, so not all is known.`)),
  ];
}

function gapBadge({ failures }) {
  const isOnlyOld = failures.every(({ fetchedAt }) => fetchedAt);
  return failures.length > 0 && badge(isOnlyOld ? "May be out of date" : "Partly missing", "warn");
}

/**
 * A card that runs `query` and shows what `render(data, answer)` returns. Without a title
 * it has no frame, and `label` names it while it waits. An `isOptional` one says nothing of a
 * source that is off. While `isUnfinished(answer)`, it asks again after growing pauses.
 * `options` go to `ask`, and the link to GraphiQL has only `variables`.
 */
export function panel({ title, label = title, id, query, variables, render, ...more }) {
  const { isOptional, isUnfinished, ...options } = more;
  const left = untilLeft();
  const gap = h("span");
  const body = h("div", h("div.skeleton", h("i"), h("i"), h("i")));
  const source = h(
    "a.query",
    { href: graphiqlLink(query, variables), "aria-label": `Query for “${label}” in GraphiQL` },
    "Query",
  );
  const header = h("header", h("h2", title), gap, source);
  const element = title
    ? h("section.card", { id, tabindex: -1, "aria-label": title }, header, body)
    : h("div.bare", body);
  const report = track(element, label, load);
  let loading;
  let shown;
  let pause = 1000;

  async function load() {
    loading?.abort();
    loading = new AbortController();
    const signal = AbortSignal.any([left, loading.signal]);
    element.ariaBusy = "true";
    report({ isWaiting: true });
    const answer = await ask(query, variables, { ...options, signal });
    if (signal.aborted) return;
    // After a retry that brought nothing new, what the reader has opened stays open.
    const content = JSON.stringify([answer.data, answer.isWhole, answer.refusals]);
    if (content !== shown) {
      const notes = caveats(isOptional ? { ...answer, turnedOff: [] } : answer);
      const result = answer.data ? render(answer.data, answer) : none(answer);
      fill(body, answer.refusals.length ? [notes, result] : [result, notes]);
      shown = content;
    }
    fill(gap, gapBadge(answer));
    element.ariaBusy = "false";
    const isWaiting = pause < LONGEST_PAUSE_MS && isUnfinished?.(answer);
    if (isWaiting) setTimeout(() => signal.aborted || load(), pause);
    pause = isWaiting ? pause * 1.5 : 1000;
    report({ isWaiting, failures: answer.failures });
    keepPlace();
  }
  load();
  return Object.assign(element, { reload: load });
}
