import { ask } from "./api.js";
import { piCheck } from "./pi.js";
import { releaseList } from "./releases.js";
import { badge, card, caveats, command, day, h, muted, notice } from "./ui.js";
import { packageLink, size, sourceName, table } from "./ui.js";

const QUERY = `
query PackagePage($name: String!, $version: String!, $isPinned: Boolean!) {
  package(name: $name) {
    name displayName summary
    sourceReports { source state fetchedAt }
    latestRelease @skip(if: $isPinned) { ...Shown }
    release(version: $version) @include(if: $isPinned) { ...Shown }
  }
  targetPresets { preset label }
}
fragment Shown on Release {
  packageName version publishedAt isLatest isPrerelease isYanked yankedReason
  summary descriptionHtml licenseName requiresPython
  links { label url }
  dependencies { requirement name specifier marker forExtras }
  dependencyNames
  vulnerabilities { advisoryId summary url fixedIn }
  files { source filename url size }
}`;

export async function packagePage(name, version) {
  const answer = await ask(QUERY, { name, version: version ?? "", isPinned: Boolean(version) });
  const found = answer.data.package;
  if (!found)
    return nothing(
      `No package is named “${name}”`,
      "None of the sources lists it. Check the spelling.",
    );

  const release = found.release ?? found.latestRelease;
  if (!release) {
    if (answer.errors.length) throw new Error(answer.errors[0].message);
    return version
      ? nothing(
          `${found.name} has no release ${version}`,
          packageLink(found.name, null, "See its latest release"),
        )
      : nothing(
          `${found.name} has no releases`,
          "The name is taken, but nothing is published under it.",
        );
  }
  const requirement = version ? `${found.name}==${release.version}` : found.name;
  return h(
    "article",
    {},
    heading(found, release, requirement),
    caveats(answer),
    alerts(release),
    h(
      "div.columns",
      {},
      h(
        "div",
        {},
        piCheck(requirement, release, answer.data.targetPresets),
        readme(release),
        files(release),
      ),
      h(
        "aside",
        {},
        about(found, release),
        dependencies(release),
        releaseList(found.name, release.version),
      ),
    ),
  );
}

const nothing = (title, text) => h("div.empty", {}, h("h1", {}, title), muted(text));

const heading = (found, release, requirement) =>
  h(
    "header.heading",
    {},
    h(
      "div",
      {},
      h("h1", {}, found.displayName ?? found.name, " ", h("span.version", {}, release.version)),
      h("p.summary", {}, release.summary ?? found.summary),
      release.isLatest && badge("latest", "good"),
      release.isPrerelease && badge("prerelease", "warn"),
      release.licenseName && badge(release.licenseName),
      release.requiresPython && badge(`Python ${release.requiresPython}`),
      release.publishedAt && badge(day(release.publishedAt)),
    ),
    pipInstall(requirement),
  );

/** A version can be any text, and this line gets pasted into a shell, where even `!` acts. */
const pipInstall = (requirement) =>
  /^[\w.+!=-]+$/.test(requirement) &&
  command(`pip install ${requirement.includes("!") ? `'${requirement}'` : requirement}`);

const alerts = ({ isYanked, yankedReason, vulnerabilities }) => [
  isYanked && notice("bad", "This release was yanked.", h("p", {}, yankedReason)),
  vulnerabilities?.length > 0 &&
    notice(
      "bad",
      "This release has known vulnerabilities.",
      vulnerabilities.map(({ advisoryId, summary, url, fixedIn }) =>
        h(
          "p",
          {},
          url ? h("a", { href: url }, advisoryId) : advisoryId,
          ` ${summary ?? ""} `,
          fixedIn.length ? `Fixed in ${fixedIn.join(", ")}.` : "No fix is known.",
        ),
      ),
    ),
];

// descriptionHtml is the one field that is markup, and the gateway has made it safe.
const readme = ({ descriptionHtml }) =>
  card(
    "readme",
    "README",
    descriptionHtml
      ? h("div.prose", { innerHTML: descriptionHtml })
      : muted("There is none to show."),
  );

function files(release) {
  if (!release.files?.length) {
    return card("files", "Files", muted(release.files ? "None are listed." : "Not known."));
  }
  const rows = release.files.map((file) => [
    h("span.filename", {}, file.url ? h("a", { href: file.url }, file.filename) : file.filename),
    badge(sourceName(file.source), file.source.toLowerCase()),
    size(file.size),
  ]);
  return card("files", `Files (${rows.length})`, table(["File", "Source", "Size"], rows));
}

const STATES = {
  FRESH: ["up to date", "good"],
  STALE: ["stale", "warn"],
  NOT_FOUND: ["not listed"],
  UNAVAILABLE: ["unavailable", "bad"],
  DISABLED: ["turned off"],
};

const about = ({ sourceReports }, { links, vulnerabilities }) =>
  card(
    "about",
    "About",
    links?.length > 0 &&
      h(
        "p.links",
        {},
        links.map(({ label, url }) => h("a", { href: url, rel: "nofollow" }, label)),
      ),
    h(
      "ul.rows",
      {},
      sourceReports.map(({ source, state, fetchedAt }) =>
        h(
          "li",
          { title: fetchedAt ? `As of ${fetchedAt}` : "" },
          sourceName(source),
          " ",
          badge(...STATES[state]),
        ),
      ),
      h(
        "li",
        {},
        "Vulnerabilities ",
        badge(vulnerabilities ? `${vulnerabilities.length} known` : "not checked"),
      ),
    ),
  );

function dependencies(release) {
  // piwheels may know the names where no source knows the requirements.
  const all =
    release.dependencies ?? release.dependencyNames?.map((name) => ({ name, forExtras: [] }));
  const row = ({ name, requirement, specifier, marker, forExtras }) =>
    h(
      "li",
      { title: requirement ?? "" },
      h("span", {}, name ? packageLink(name) : requirement, " ", h("code", {}, specifier)),
      forExtras.length > 0
        ? badge(`extra: ${forExtras.join(", ")}`)
        : marker && badge("conditional"),
    );
  return card(
    "dependencies",
    "Dependencies",
    all?.length ? h("ul.rows.scrolls", {}, all.map(row)) : muted(all ? "None." : "Not known."),
  );
}
