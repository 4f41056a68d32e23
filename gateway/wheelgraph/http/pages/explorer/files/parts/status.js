// The one place for waiting and failure: progress, a notice for each failing source, and a retry.
import { config } from "../config.js";
import { untilLeft } from "../router.js";
import { fill, h, quietButton } from "./elements.js";
import { localTime } from "./format.js";

/** One press may take a few rounds, as a source that kept failing gets one request at first. */
const ROUNDS = 4;
const PAUSE_MS = 2000;

const tasks = new Set();
const notices = h("div", { role: "alert" });
const progress = h("p.progress", { role: "status" });
const note = h("span.muted", { role: "status" });
const button = quietButton("Try again", () => button.ariaDisabled !== "true" && retryAll());
const controls = h("p", { hidden: true }, button, " ", note);
document.getElementById("status").append(notices, controls, progress);

let isRetrying = false;
let lastTry;
let nextTry;
let timer;

/**
 * Follows some work for as long as its element is on the screen. Call what it returns with
 * `{ isWaiting }` or `{ failures }` whenever those change.
 */
export function track(element, label, retry) {
  const task = { element, label, retry, isWaiting: false, failures: [] };
  const signal = untilLeft();
  signal.addEventListener("abort", reset);
  return (changes) => {
    if (signal.aborted) return;
    tasks.add(Object.assign(task, changes));
    // By then, a new element has been put into the page.
    queueMicrotask(update);
  };
}

function reset() {
  tasks.clear();
  clearTimeout(timer);
  lastTry = nextTry = undefined;
  update();
}

const failing = () => [...tasks].filter(({ failures }) => failures.length > 0);

async function retryAll(round = 1) {
  const signal = untilLeft();
  clearTimeout(timer);
  isRetrying = true;
  update();
  await Promise.all(failing().map(({ retry }) => retry()));
  isRetrying = false;
  if (!signal.aborted) {
    lastTry = Date.now();
    const times = failing().flatMap(({ failures }) => failures.flatMap((e) => e.retryAt ?? []));
    const due = times.length ? Math.min(...times) : lastTry + PAUSE_MS;
    nextTry = round < ROUNDS && failing().length > 0 && due;
    if (nextTry) timer = setTimeout(retryAll, nextTry - lastTry, round + 1);
  }
  update();
}

function notice([source, failures]) {
  const [oldest] = failures.flatMap(({ fetchedAt }) => fetchedAt ?? []).sort();
  return h(
    "p.failure.warn",
    h("strong", `Could not ask ${source}: `),
    failures[0].reason,
    oldest && ` What is shown may be out of date, as it is from ${localTime(oldest)}.`,
  );
}

/** Fills a live region if its text has changed, as a screen reader reads it aloud each time. */
function announce(region, content) {
  const fresh = h("div", content);
  if (fresh.textContent !== region.textContent) fill(region, content);
}

function update() {
  for (const task of tasks) if (!task.element.isConnected) tasks.delete(task);
  const failures = failing().flatMap((task) => task.failures);
  const waiting = [...tasks].filter(({ isWaiting }) => isWaiting).map(({ label }) => label);
  announce(notices, [...Map.groupBy(failures, ({ source }) => source)].map(notice));
  announce(progress, waiting.length > 0 && `Waiting for ${[...new Set(waiting)].join(", ")}…`);

  if (failures.length === 0 && controls.contains(document.activeElement)) {
    document.querySelector("main").focus({ preventScroll: true });
  }
  notices.tabIndex = failures.length > 0 ? 0 : -1; // They may have to be scrolled.
  controls.hidden = failures.length === 0 || config.isSnapshot;
  button.ariaDisabled = isRetrying;
  button.textContent = isRetrying ? "Trying…" : "Try again";
  const last = lastTry && `It still failed at ${localTime(lastTry, "medium")}.`;
  const next = nextTry && ` The next try is at ${localTime(nextTry, "medium")}.`;
  announce(note, !isRetrying && [last, next]);
}
