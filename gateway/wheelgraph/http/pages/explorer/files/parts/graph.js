// A plan's dependencies as a graph. To stay readable, it draws each package once, under the nearest
// package that needs it, and a package's other links only while it is pointed at, focused or tapped.
import { address } from "../router.js";
import { facts, fill, h, packageLink, quietButton, scrolls, svg } from "./elements.js";

const ROW = 30;
const GAP = 44;
const INDENT = 20;
const LETTER = 7.3;
const PADDING = 9;

/** The nodes by name, each with its depth and its children in a breadth-first tree. */
function spanningTree({ entries, links }) {
  const byName = new Map(entries.map((entry) => [entry.release.packageName, entry]));
  const root = { name: null, depth: -1, children: [] };
  const nodes = new Map();
  const queue = [root];
  for (const parent of queue) {
    const needed = links.filter(({ fromName }) => fromName === parent.name);
    for (const name of needed.map(({ toName }) => toName).sort()) {
      if (nodes.has(name)) continue;
      const { release, needsBuild } = byName.get(name);
      const width = `${name} ${release.version}`.length * LETTER + 2 * PADDING;
      const depth = parent.depth + 1;
      const node = { name, ...release, needsBuild, width, depth, parent, children: [] };
      nodes.set(name, node);
      parent.children.push(node);
      queue.push(node);
    }
  }
  return { root, nodes };
}

/** Each depth's `x`. A narrow screen indents the levels, where a wide one gives each a column. */
function columnsOf(nodes, isNarrow) {
  const starts = [2];
  for (const { depth, width } of nodes.values()) {
    const next = starts[depth] + (isNarrow ? INDENT : width + GAP);
    starts[depth + 1] = Math.max(starts[depth + 1] ?? 0, next);
  }
  return starts;
}

/** Gives each node its `x` and `y`, and returns them in reading order with the size of the whole. */
function layOut(root, nodes, isNarrow) {
  const columns = columnsOf(nodes, isNarrow);
  const ordered = [];
  let row = 0;
  function place(node) {
    ordered.push(Object.assign(node, { x: columns[node.depth], y: (row + 0.5) * ROW }));
    if (isNarrow || node.children.length === 0) row += 1;
    node.children.forEach(place);
  }
  root.children.forEach(place);
  const width = Math.max(...ordered.map((node) => node.x + node.width)) + GAP;
  return { ordered, width, height: row * ROW };
}

function edge(from, to, isNarrow) {
  const [start, end] = [from.x + from.width, to.x + to.width];
  if (to.parent === from) {
    const trunk = isNarrow
      ? `M${from.x + INDENT / 2} ${from.y}`
      : `M${start} ${from.y}H${to.x - GAP / 2}`;
    return svg("path", { d: `${trunk}V${to.y}H${to.x}` });
  }
  const arrival = to.x > start ? `${to.x - GAP} ${to.y} ${to.x}` : `${end + GAP} ${to.y} ${end}`;
  return svg("path.other", {
    d: `M${start} ${from.y}C${start + GAP} ${from.y} ${arrival} ${to.y}`,
  });
}

export function dependencyGraph(plan) {
  const { root, nodes } = spanningTree(plan);
  const isNarrow = innerWidth < 700;
  const { ordered, width, height } = layOut(root, nodes, isNarrow);
  const links = plan.links
    .filter(({ fromName }) => fromName !== null)
    .map((link) => ({
      ...link,
      path: edge(nodes.get(link.fromName), nodes.get(link.toName), isNarrow),
    }));

  function highlight(name) {
    const own = links.filter(({ fromName, toName }) => name === fromName || name === toName);
    const near = own.flatMap(({ fromName, toName }) => [fromName, toName]);
    for (const link of links) link.path.classList.toggle("lit", own.includes(link));
    for (const node of ordered) node.element.classList.toggle("lit", near.includes(node.name));
  }

  const selection = h("div.selection", { role: "status" });
  function select({ name, version }) {
    const names = (end, other) =>
      links
        .filter((link) => link[end] === name)
        .map((link) => link[other])
        .join(", ");
    const close = quietButton("Close", () => selection.replaceChildren());
    fill(selection, [
      h("header", h("b", packageLink(name, version, `Open ${name} ${version}`)), close),
      facts([
        ["Needs", names("fromName", "toName")],
        ["Needed by", names("toName", "fromName")],
      ]),
    ]);
    highlight(name);
  }

  for (const node of ordered) {
    const { name, version, x, y } = node;
    const needs = links.filter(({ toName }) => toName === name);
    const reasons = needs.map(({ fromName, requirement }) => `${fromName} needs ${requirement}`);
    const [on, off] = [() => highlight(name), () => highlight()];
    const onclick = (event) => {
      // A finger cannot point without pressing.
      if (event.pointerType !== "touch" && !matchMedia("(hover: none)").matches) return;
      event.preventDefault();
      select(node);
    };
    const events = { onmouseenter: on, onfocus: on, onmouseleave: off, onblur: off, onclick };
    node.element = svg(
      node.needsBuild ? "a.built" : "a",
      { href: address({ package: name, version }), ...events },
      svg("title", [`${name} ${version}`, ...reasons].join("\n")),
      svg("rect", { x, y: y - 12, width: node.width, height: 24, rx: 6 }),
      svg("text", { x: x + PADDING, y: y + 4 }, name, svg("tspan", ` ${version}`)),
    );
  }
  const parts = [links.map(({ path }) => path), ordered.map(({ element }) => element)];
  return [scrolls("Dependency graph", svg("svg.graph", { width, height }, parts)), selection];
}
