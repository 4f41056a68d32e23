// The search box, with type-ahead. It follows ARIA's pattern for a combobox.
import { ask } from "../api.js";
import { address, go } from "../router.js";
import { h, input } from "./elements.js";

const QUERY = `
query TypeAhead($text: String!) {
  searchPackages(text: $text, first: 7) {
    isComplete
    nodes { name summary }
    suggestions { name }
  }
}`;
const PAUSE_MS = 120;

export function searchBox(text) {
  const list = h("ul", { id: "choices", role: "listbox", "aria-label": "Packages" });
  const note = h("p.muted", { role: "status" });
  const menu = h("div.menu", { hidden: true }, list, note);
  const box = input("q", text, {
    type: "search",
    role: "combobox",
    placeholder: "Search packages",
    autocomplete: "off",
    "aria-label": "Search packages",
    "aria-autocomplete": "list",
    "aria-controls": "choices",
    "aria-expanded": "false",
    oninput: onInput,
    onkeydown: onKey,
    onblur: close,
  });
  let names = [];
  let active = -1;
  let timer;

  function close() {
    clearTimeout(timer);
    highlight(-1);
    menu.hidden = true;
    box.ariaExpanded = "false";
  }

  function highlight(place) {
    active = place;
    for (const [at, option] of [...list.children].entries()) option.ariaSelected = at === place;
    if (place < 0) box.removeAttribute("aria-activedescendant");
    else box.setAttribute("aria-activedescendant", `choice-${place}`);
  }

  function onInput() {
    clearTimeout(timer);
    highlight(-1);
    if (box.value.trim()) timer = setTimeout(lookUp, PAUSE_MS, box.value);
    else close();
  }

  async function lookUp(typed) {
    const answer = await ask(QUERY, { text: typed });
    if (typed !== box.value || document.activeElement !== box) return;
    const { nodes = [], suggestions = [], isComplete } = answer.data?.searchPackages ?? {};
    // While a name is half typed, its near misses are only noise.
    const isBeginning = nodes.some(({ name, summary }) => summary && name.startsWith(typed));
    const meant = isBeginning ? [] : suggestions.slice(0, 1).map(({ name }) => name);
    const hits = nodes.filter(({ name }) => !meant.includes(name));
    names = [...meant, ...hits.map(({ name }) => name)];
    list.replaceChildren(
      ...meant.map((name, at) => option(at, ["Did you mean ", h("b", name), "?"])),
      ...hits.map((hit, at) =>
        option(meant.length + at, [h("b", hit.name), h("span", hit.summary)]),
      ),
    );
    const partly = "Only some packages have been searched so far.";
    const whole = names.length ? "" : "No package matches.";
    note.textContent = answer.errors[0]?.message ?? (isComplete ? whole : partly);
    list.hidden = names.length === 0;
    menu.hidden = false;
    box.ariaExpanded = names.length > 0;
    highlight(-1);
  }

  function option(at, content) {
    // A click would come after the box had lost the focus and closed the list.
    const onmousedown = (event) => {
      event.preventDefault();
      go(address({ package: names[at] }));
    };
    return h("li", { id: `choice-${at}`, role: "option", onmousedown }, content);
  }

  function onKey(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (menu.hidden || !(step || event.key === "Escape")) return;
    event.preventDefault();
    if (step) highlight(((active + 1 + step + names.length + 1) % (names.length + 1)) - 1);
    else close();
  }

  function onsubmit(event) {
    event.preventDefault();
    const chosen = names[active];
    box.blur();
    go(address(chosen ? { package: chosen } : { q: box.value.trim() }));
  }

  return h("form.search", { role: "search", onsubmit }, box, menu);
}

addEventListener("keydown", (event) => {
  if (event.key === "/" && !event.target.matches("input, textarea, select")) {
    event.preventDefault();
    document.getElementById("q")?.focus();
  }
});
