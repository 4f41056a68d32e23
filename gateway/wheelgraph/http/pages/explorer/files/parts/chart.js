// Charts of downloads.
import { h, svg } from "./elements.js";
import { count, day } from "./format.js";

const HEIGHT = 100;

/** A bar for each day. */
export function dailyChart(days) {
  const most = Math.max(1, ...days.map((each) => each.count));
  const [first, last] = [day(days[0].date), day(days.at(-1).date)];
  const bars = days.map((each, at) => {
    const height = (each.count / most) * HEIGHT;
    const place = { x: at + 0.1, y: HEIGHT - height, width: 0.8, height };
    return svg("rect", place, svg("title", `${day(each.date)}: ${each.count.toLocaleString()}`));
  });
  const frame = {
    viewBox: `0 0 ${days.length} ${HEIGHT}`,
    preserveAspectRatio: "none",
    role: "img",
    "aria-label": `Daily downloads from ${first} to ${last}, at most ${count(most)}`,
  };
  const axis = [first, `Peak: ${count(most)}`, last].map((text) => h("span", text));
  return h("figure.chart", svg("svg", frame, bars), h("figcaption", axis));
}

/** The largest shares of a whole, as percentages. */
export function shares(title, parts) {
  const total = parts.reduce((sum, part) => sum + part.count, 0);
  function row({ label, count: value }) {
    const [bar, percent] = [h("i"), `${Math.round((100 * value) / total)}%`];
    bar.style.width = percent;
    return h("li", h("span", label ?? "Not stated"), bar, h("span.figure", percent));
  }
  return total > 0 && h("div", h("h3", title), h("ul.shares", parts.slice(0, 5).map(row)));
}
