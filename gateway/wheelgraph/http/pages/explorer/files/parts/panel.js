// A part of a page with a query of its own. It says for itself what it could not find out.
import { ask, graphiqlLink } from "../api.js";
import { config } from "../config.js";
import { keepPlace, untilLeft } from "../router.js";
import { flatten, h, muted, notice } from "./elements.js";

/** Says that something does not exist, but only if the answer can show that. */
export const none = (answer, text) =>
  answer.isWhole ? muted(text) : muted("This could not be found out.");

/** Shows a list, telling "none" from "no source says" and from "could not find out". */
export function listOr(answer, list, show, empty, unsaid = "No source says.") {
  return list?.length ? show(list) : none(answer, list ? empty : unsaid);
}

/** The notices for an answer's errors and warnings, with a retry where one can help. */
export function caveats({ errors, warnings }, retry) {
  const stale = warnings.filter(({ code }) => code === "STALE");
  const off = errors.filter(({ extensions }) => extensions.isTurnedOff);
  const bad = errors.filter(({ extensions }) => extensions.code === "BAD_USER_INPUT");
  const rest = [...errors, ...warnings].filter((each) => ![stale, off, bad].flat().includes(each));
  const lines = (items) => {
    const texts = [...new Set(items.map(({ message }) => message))];
    const more = texts.length > 3 && h("p", `There are ${texts.length - 3} more like these.`);
    return [texts.slice(0, 3).map((text) => h("p", text)), more];
  };
  const button = () => retry && !config.isSnapshot && h("button", { onclick: retry }, "Try again");
  return [
    bad.length > 0 && notice("bad", "That cannot be asked.", lines(bad)),
    rest.length > 0 && notice("warn", "Some of this is missing.", lines(rest), button()),
    stale.length > 0 && notice("warn", "This may be out of date.", lines(stale), button()),
    off.length > 0 && notice("plain", "A source is turned off.", lines(off)),
  ];
}

/**
 * A card that runs `query` and shows what `render(data, answer, reload)` returns.
 * Without a title it has no frame, and `label` names its link to GraphiQL.
 */
export function panel({ title, label = title, query, variables, render }) {
  const signal = untilLeft();
  const status = h("div", { role: "status" });
  const body = h("div", h("div.skeleton", h("i"), h("i"), h("i")));
  const source = h(
    "a.query",
    { href: graphiqlLink(query, variables), "aria-label": `Query for “${label}” in GraphiQL` },
    "Query",
  );
  const element = title
    ? h("section.card", { "aria-label": title }, h("header", h("h2", title), source), status, body)
    : h("div.bare", source, status, body);

  async function load() {
    const hadFocus = element.contains(document.activeElement);
    element.ariaBusy = "true";
    const answer = await ask(query, variables, signal);
    if (signal.aborted) return;
    status.replaceChildren(...flatten(caveats(answer, load)));
    body.replaceChildren(
      ...flatten(answer.data ? render(answer.data, answer, load) : none(answer)),
    );
    element.ariaBusy = "false";
    // The button that asked for this is gone.
    if (hadFocus && !element.contains(document.activeElement)) source.focus();
    keepPlace();
  }
  load();
  return element;
}
