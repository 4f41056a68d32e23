// What an audit or a plan left out, with each reason given once.
import { capped, h, joined, muted } from "../parts/elements.js";
import { placeOf } from "./inputs.js";

function item({ path, line, text, isAccepted }) {
  return [
    h("code", { title: path && `In ${placeOf({ path, line })}` }, text),
    isAccepted && " (accepted)",
  ];
}

export function omissions(items) {
  // A source's failure names each package, which the list does already.
  const reasonOf = ({ name, reason }) => reason.replace(` about ${name}:`, ":");
  const row = ([reason, all]) =>
    h(
      "div",
      h("p", reason),
      capped(all.map(item), 12, (some) => muted(joined(some))),
    );
  return capped([...Map.groupBy(items, reasonOf)].map(row), 5);
}
