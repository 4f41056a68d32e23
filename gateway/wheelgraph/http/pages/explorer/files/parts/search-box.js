// The search box, with type-ahead. It follows ARIA's pattern for a combobox.
import { ask } from "../api.js";
import { address, go, untilLeft } from "../router.js";
import { h } from "./elements.js";
import { input } from "./forms.js";
import { track } from "./status.js";

const PACKAGES = `
query TypeAhead($text: String!) {
  searchPackages(text: $text, first: 7) {
    isComplete
    nodes { name summary }
    suggestions { name }
  }
}`;
export const ADVISORY_ID = "query AdvisoryId($text: String!) { parseAdvisoryId(text: $text) }";
const PAUSE_MS = 120;

/** What a search could not cover, or null if it has looked everywhere. */
export function searchGap({ data, failures, refusals, isWhole }) {
  const sources = [...new Set(failures.map(({ source }) => source))].join(" or ");
  if (sources) return `This could not look everywhere, as it could not ask ${sources}.`;
  if (!isWhole) return refusals[0] ?? "This gateway cannot search.";
  return data.searchPackages.isComplete ? null : "Only some packages have been searched so far.";
}

/** Each choice has the parameters of its address, and what the list shows for it. */
function choicesOf(typed, { nodes, suggestions }) {
  // While a name is half typed, its near misses are only noise.
  const isBeginning = nodes.some(({ name, summary }) => summary && name.startsWith(typed));
  const meant = isBeginning ? undefined : suggestions[0]?.name;
  const hits = nodes
    .filter(({ name }) => name !== meant)
    .map(({ name, summary }) => [{ package: name }, h("b", name), h("span", summary)]);
  return meant ? [[{ package: meant }, "Did you mean ", h("b", meant), "?"], ...hits] : hits;
}

export function searchBox(text) {
  const left = untilLeft();
  const list = h("ul", { id: "choices", role: "listbox", "aria-label": "Results" });
  const note = h("p.muted", { role: "status" });
  const menu = h("div.menu", { hidden: true }, list, note);
  const box = input("q", text, {
    type: "search",
    role: "combobox",
    placeholder: "A package, or a CVE",
    autocomplete: "off",
    "aria-label": "Search packages and advisories",
    "aria-autocomplete": "list",
    "aria-controls": "choices",
    "aria-expanded": "false",
    oninput: onInput,
    onkeydown: onKey,
    onblur: close,
  });
  const report = track(box, "the search", () => lookUp());
  let choices = [];
  let active = -1;
  /** Whether the choices are still those for an earlier text. */
  let isBehind = false;
  let timer;
  let searching;

  function close() {
    clearTimeout(timer);
    highlight(-1);
    menu.hidden = true;
    box.ariaExpanded = "false";
  }

  function highlight(place) {
    active = place;
    const shown = isBehind ? -1 : place;
    for (const [at, option] of [...list.children].entries()) option.ariaSelected = at === shown;
    if (shown < 0) box.removeAttribute("aria-activedescendant");
    else box.setAttribute("aria-activedescendant", `choice-${shown}`);
  }

  function open(found, words) {
    choices = found;
    list.replaceChildren(...choices.map(option));
    list.hidden = choices.length === 0;
    note.textContent = words;
    menu.hidden = document.activeElement !== box;
    box.ariaExpanded = !(menu.hidden || list.hidden);
    highlight(isBehind ? active : Math.min(active, choices.length - 1));
  }

  function onInput() {
    clearTimeout(timer);
    searching?.abort();
    report({ isWaiting: false, failures: [] });
    isBehind = true;
    active = -1;
    if (!box.value.trim()) return close();
    open(choices, "Searching…");
    timer = setTimeout(lookUp, PAUSE_MS);
  }

  async function advisoryId(signal) {
    return (await ask(ADVISORY_ID, { text: box.value }, { signal })).data?.parseAdvisoryId;
  }

  async function lookUp() {
    clearTimeout(timer);
    searching?.abort();
    searching = new AbortController();
    const signal = AbortSignal.any([left, searching.signal]);
    report({ isWaiting: true });
    const search = ask(PACKAGES, { text: box.value }, { signal });
    // It is asked apart, so that an advisory is offered even while the search hangs.
    const id = await advisoryId(signal);
    const advisory = id ? [[{ advisory: id }, "Open the advisory ", h("b", id)]] : [];
    if (id && !signal.aborted) {
      isBehind = false;
      open(advisory, "Searching…");
    }
    const answer = await search;
    if (signal.aborted) return;
    const found = answer.data?.searchPackages;
    const all = [...advisory, ...(found ? choicesOf(box.value, found) : [])];
    isBehind = false;
    open(all, searchGap(answer) ?? (all.length ? "" : "No package matches."));
    report({ isWaiting: false, failures: answer.failures });
  }

  function option([target, ...content], at) {
    // A click would come after the box had lost the focus and closed the list.
    const onmousedown = (event) => {
      event.preventDefault();
      go(address(target));
    };
    return h("li", { id: `choice-${at}`, role: "option", onmousedown }, content);
  }

  function onKey(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (menu.hidden || !(step || event.key === "Escape")) return;
    event.preventDefault();
    if (!step) close();
    else if (isBehind) highlight(Math.max(active + step, -1));
    else highlight(((active + 1 + step + choices.length + 1) % (choices.length + 1)) - 1);
  }

  async function onsubmit(event) {
    event.preventDefault();
    const typed = box.value;
    // A choice that was made before its list arrived is meant for that list.
    if (isBehind && active >= 0) await lookUp();
    const chosen = choices[active]?.[0];
    const advisory = !chosen && (await advisoryId(left));
    if (left.aborted || typed !== box.value) return;
    box.blur();
    go(address(chosen ?? (advisory ? { advisory } : { q: typed.trim() })));
  }

  return h("form.search", { role: "search", onsubmit }, box, menu);
}

addEventListener("keydown", (event) => {
  if (event.key === "/" && !event.target.matches("input, textarea, select")) {
    event.preventDefault();
    const box = document.getElementById("q");
    box?.focus();
    box?.select();
  }
});
