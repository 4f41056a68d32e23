// The address holds the state. This module changes it, and keeps the reader's place on each page.
import { session } from "./config.js";

let showScreen;
let shownAddress;
let visit = new AbortController();
/** Where to scroll and what to focus while panels arrive. It is null once they have, or the reader acts. */
let wanted = null;

/** The parameters in the address. */
export const current = () => Object.fromEntries(new URLSearchParams(location.search));

/** The address with these parameters. Empty ones are left out. */
export function address(parameters) {
  const text = String(new URLSearchParams(Object.entries(parameters).filter(([, value]) => value)));
  return text ? `?${text}` : "./";
}

/** A signal that ends when the reader leaves this screen. */
export const untilLeft = () => visit.signal;

/** A name for this entry of the history, under which its place and what was typed are kept. */
export function entryKey() {
  if (!history.state?.key) history.replaceState({ key: Math.random().toString(36) }, "");
  return history.state.key;
}

export function show(place = { top: session.get(entryKey()) }) {
  visit.abort();
  visit = new AbortController();
  shownAddress = location.search;
  wanted = place;
  showScreen(current());
  keepPlace();
}

/**
 * Opens an address. After a form or a tab the page stays put, and `reveal` is the id of a part to
 * bring into view.
 */
export function go(target, { reveal, beforeShowing } = {}) {
  const focus = document.activeElement?.closest("main") ? document.activeElement.id : "";
  const keepsScroll = reveal || (focus && document.activeElement.closest("main form, .tabs"));
  session.set(entryKey(), scrollY);
  history.pushState(null, "", target);
  beforeShowing?.();
  document.querySelector("main").focus({ preventScroll: true });
  show({ top: keepsScroll ? scrollY : 0, focus, reveal });
}

/** Changes the address of the screen that is shown. */
export function replaceAddress(target) {
  history.replaceState(history.state, "", target);
  shownAddress = location.search;
}

/** Brings the part with this id into view, and keeps it there while its panels arrive. */
export function reveal(id) {
  wanted = { top: scrollY, reveal: id };
  keepPlace();
}

/** Scrolls back to the reader's place. Each panel calls it, as the page grows when one arrives. */
export function keepPlace() {
  if (!wanted) return;
  const part = document.getElementById(wanted.reveal ?? wanted.focus);
  part?.focus({ preventScroll: true });
  const heading = wanted.top === null && headingInAddress();
  if (heading) heading.scrollIntoView();
  else scrollTo(0, wanted.top ?? 0);
  const top = wanted.reveal && part?.getBoundingClientRect().top;
  if (top < 0 || top > 0.4 * innerHeight) part.scrollIntoView();
  if (!document.querySelector('[aria-busy="true"]')) wanted = null;
}

function headingInAddress() {
  try {
    const name = decodeURIComponent(location.hash.slice(1));
    return document.getElementById(name) ?? document.getElementsByName(name)[0];
  } catch {
    return null;
  }
}

function followLink(event) {
  const link = event.target.closest?.('a[href^="?"], a[href="./"]');
  if (
    link &&
    !(event.defaultPrevented || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey)
  ) {
    event.preventDefault();
    go(link.getAttribute("href"), { reveal: link.dataset.reveal });
  }
}

export function startRouter(onAddress) {
  showScreen = onAddress;
  history.scrollRestoration = "manual";
  addEventListener("click", followLink);
  addEventListener("popstate", () => {
    if (location.search !== shownAddress || current().view) return show();
    // Only the heading changed, so the screen stays.
    wanted = { top: session.get(entryKey()) };
    keepPlace();
  });
  for (const type of ["wheel", "touchstart", "pointerdown", "keydown"]) {
    addEventListener(type, () => (wanted = null), { capture: true, passive: true });
  }
  // While panels arrive, the page is scrolled by its changing length, and not by the reader.
  addEventListener("scroll", () => wanted || session.set(entryKey(), scrollY));
  show();
}
