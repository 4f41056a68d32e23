import { ask } from "./api.js";
import { badge, card, day, h, loading, packageLink } from "./ui.js";

const QUERY = `
query Releases($name: String!, $after: String) {
  package(name: $name) {
    releases(first: 8, after: $after) {
      totalCount
      nodes { version publishedAt isPrerelease isYanked }
      pageInfo { hasNextPage endCursor }
    }
  }
}`;

export function releaseList(name, shownVersion) {
  const list = h("ul.rows");
  const row = ({ version, publishedAt, isPrerelease, isYanked }) =>
    h(
      "li",
      { ariaCurrent: String(version === shownVersion) },
      h(
        "span",
        {},
        packageLink(name, version, version),
        " ",
        isYanked ? badge("yanked", "bad") : isPrerelease && badge("pre", "warn"),
      ),
      h("span.muted", {}, day(publishedAt)),
    );

  /** Adds a page to the list, and gives the button that loads the next. */
  const page = (after) =>
    loading(async () => {
      const { data, errors } = await ask(QUERY, { name, after });
      if (!data.package?.releases) throw new Error(errors[0]?.message ?? "The package is gone.");
      const { totalCount, nodes, pageInfo } = data.package.releases;
      list.append(...nodes.map(row));
      const more = h(
        "button.quiet",
        { onclick: () => foot.replaceWith(page(pageInfo.endCursor)) },
        "Older releases",
      );
      const foot = h(
        "p.more",
        {},
        h("span.muted", {}, `${list.children.length} of ${totalCount}`),
        pageInfo.hasNextPage && more,
      );
      return foot;
    });

  return card("releases", "Releases", list, page(null));
}
