// Lists of packages: hits, popular packages and dependents.
import { h, muted, outsideLink, packageLink, rows } from "./elements.js";
import { count } from "./format.js";

export const listings = (nodes) =>
  rows(
    nodes.map(({ name, summary, monthlyDownloads }) => [
      h("div", h("b", packageLink(name)), summary && muted(summary)),
      monthlyDownloads != null && h("span.figure", `${count(monthlyDownloads)} a month`),
    ]),
  );

export const credit = (what) =>
  h(
    "p.credit",
    `${what} from `,
    outsideLink("https://ecosyste.ms", "ecosyste.ms"),
    ", under ",
    outsideLink("https://creativecommons.org/licenses/by-sa/4.0/", "CC BY-SA 4.0"),
    ".",
  );
