/** An element. Strings become text and never markup, so no package's words can inject any. */
export function h(tag, properties, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = Object.assign(document.createElement(name), properties);
  element.classList.add(...classes);
  element.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

export const card = (id, title, ...children) =>
  h("section.card", { id }, h("h2", {}, title), children);
export const muted = (...text) => h("p.muted", {}, text);
export const badge = (text, tone = "plain") => h(`span.badge.${tone}`, {}, text);
export const command = (text) => h("pre.command", {}, text);
export const notice = (tone, title, ...children) =>
  h(
    `div.notice.${tone}`,
    { role: tone === "bad" ? "alert" : "status" },
    h("strong", {}, title),
    children,
  );

export function packageLink(name, version, text = name) {
  const parameters = new URLSearchParams(version ? { name, version } : { name });
  return h("a", { href: `?${parameters}` }, text);
}

export const table = (headings, rows) =>
  h(
    "div.scrolls",
    { tabIndex: 0 },
    h(
      "table",
      {},
      h(
        "thead",
        {},
        h(
          "tr",
          {},
          headings.map((text) => h("th", {}, text)),
        ),
      ),
      h(
        "tbody",
        {},
        rows.map((cells) =>
          h(
            "tr",
            {},
            cells.map((cell) => h("td", {}, cell)),
          ),
        ),
      ),
    ),
  );

/**
 * A placeholder that turns into what `build` resolves to, or into its error and a retry.
 * A late answer fills its own element, so it cannot overwrite a page opened since.
 */
export function loading(build) {
  const slot = h("div");
  async function fill() {
    slot.replaceChildren(
      h("div.skeleton", { role: "status", ariaLabel: "Loading" }, h("i"), h("i"), h("i")),
    );
    try {
      slot.replaceChildren(await build());
    } catch (error) {
      const retry = h("button", { onclick: fill }, "Try again");
      slot.replaceChildren(notice("bad", "That did not work.", h("p", {}, error.message), retry));
    }
  }
  fill();
  return slot;
}

/** Says so when an answer is old or incomplete. */
export function caveats({ errors, warnings }) {
  const lines = (items) =>
    [...new Set(items.map((item) => item.message))].map((text) => h("p", {}, text));
  const stale = warnings.filter(({ code }) => code === "STALE");
  const missing = [...errors, ...warnings.filter(({ code }) => code !== "STALE")];
  return [
    stale.length > 0 && notice("warn", "This may be out of date.", lines(stale)),
    missing.length > 0 && notice("warn", "Some of this is missing.", lines(missing)),
  ];
}

export const sourceName = (source) => ({ PYPI: "PyPI", PIWHEELS: "piwheels" })[source];

export const day = (time) =>
  time && new Date(time).toLocaleDateString(undefined, { dateStyle: "medium" });

export function size(bytes) {
  if (bytes === null) return "unknown";
  const [unit, scale] = bytes >= 1e9 ? ["GB", 1e9] : bytes >= 1e6 ? ["MB", 1e6] : ["kB", 1e3];
  return `${(bytes / scale).toFixed(1)} ${unit}`;
}
