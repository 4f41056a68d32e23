// A plan's dependencies as a graph. To stay readable, it draws each package once, under the nearest
// package that needs it, and a package's other links only while it is pointed at or focused.
import { address } from "../router.js";
import { scrolls, svg } from "./elements.js";

const ROW = 30;
const GAP = 44;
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

/** Gives each node its `x` and `y`, and returns them in reading order with the size of the whole. */
function layOut(root, nodes) {
  const edges = [2];
  for (const { depth, width } of nodes.values()) {
    edges[depth + 1] = Math.max(edges[depth + 1] ?? 0, edges[depth] + width + GAP);
  }
  const ordered = [];
  let row = 0;
  function place(node) {
    ordered.push(Object.assign(node, { x: edges[node.depth], y: (row + 0.5) * ROW }));
    node.children.forEach(place);
    if (node.children.length === 0) row += 1;
  }
  root.children.forEach(place);
  return { ordered, width: edges.at(-1) - GAP + 2, height: row * ROW };
}

function edge(from, to) {
  const start = `M${from.x + from.width} ${from.y}`;
  if (to.parent === from) return svg("path", { d: `${start}H${to.x - GAP / 2}V${to.y}H${to.x}` });
  const bend = `${from.x + from.width + GAP} ${from.y} ${to.x - GAP} ${to.y}`;
  return svg("path.other", { d: `${start}C${bend} ${to.x} ${to.y}` });
}

export function dependencyGraph(plan) {
  const { root, nodes } = spanningTree(plan);
  const { ordered, width, height } = layOut(root, nodes);
  const links = plan.links
    .filter(({ fromName }) => fromName !== null)
    .map((link) => ({ ...link, path: edge(nodes.get(link.fromName), nodes.get(link.toName)) }));

  function highlight(name) {
    const own = links.filter(({ fromName, toName }) => name === fromName || name === toName);
    const near = own.flatMap(({ fromName, toName }) => [fromName, toName]);
    for (const link of links) link.path.classList.toggle("lit", own.includes(link));
    for (const node of ordered) node.element.classList.toggle("lit", near.includes(node.name));
  }

  for (const node of ordered) {
    const { name, version, x, y } = node;
    const needs = links.filter(({ toName }) => toName === name);
    const reasons = needs.map(({ fromName, requirement }) => `${fromName} needs ${requirement}`);
    const [on, off] = [() => highlight(name), () => highlight()];
    const events = { onmouseenter: on, onfocus: on, onmouseleave: off, onblur: off };
    node.element = svg(
      node.needsBuild ? "a.built" : "a",
      { href: address({ package: name, version }), ...events },
      svg("title", [`${name} ${version}`, ...reasons].join("\n")),
      svg("rect", { x, y: y - 12, width: node.width, height: 24, rx: 6 }),
      svg("text", { x: x + PADDING, y: y + 4 }, name, svg("tspan", ` ${version}`)),
    );
  }
  const parts = [links.map(({ path }) => path), ordered.map(({ element }) => element)];
  return scrolls("Dependency graph", svg("svg.graph", { width, height }, parts));
}
