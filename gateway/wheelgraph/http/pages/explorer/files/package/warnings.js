// What a reader must know before all else. Each source has a panel, so that none delays another.
import { h, joined, link, muted, notice, packageLink } from "../parts/elements.js";
import { counted } from "../parts/format.js";
import { panel } from "../parts/panel.js";
import { RATING, severityCounts } from "../parts/vulnerability.js";

const STANDING = `
query Standing($name: String!, $version: String!, $hasRelease: Boolean!) {
  package(name: $name) {
    status
    release(version: $version) @include(if: $hasRelease) {
      isYanked yankedReason
      files(source: PYPI) { kind }
    }
  }
}`;
const VULNERABLE = `
query Vulnerable($name: String!, $version: String!) {
  release(name: $name, version: $version) { vulnerabilities { ${RATING} } }
}`;
const LOOKALIKES =
  "query Lookalikes($name: String!) { package(name: $name) { lookalikes { name } } }";
const ARCHIVED =
  "query Archived($name: String!) { package(name: $name) { repository { isArchived } } }";
const STATUSES = {
  QUARANTINED: ["bad", "This package is quarantined.", "Its index holds it to be unsafe."],
  ARCHIVED: ["warn", "This package is archived.", "Its owners expect to publish no more."],
  DEPRECATED: ["warn", "This package is deprecated.", "Its owners consider it obsolete."],
};

/**
 * The warnings about a package and its release. `missing` is what to say if there is no release,
 * and `onInstallable` is told whether the release may be offered for installing.
 */
export function warnings({ name, version }, { missing, onInstallable }) {
  function standing({ package: found }) {
    const { status, release } = found ?? {};
    const [tone, title, text] = STATUSES[status] ?? [];
    const isQuarantined = status === "QUARANTINED";
    const hasNoFiles = release?.files?.length === 0;
    onInstallable?.(!(isQuarantined || hasNoFiles));
    return [
      tone && notice(tone, title, h("p", text)),
      release?.isYanked && notice("bad", "This release was yanked.", h("p", release.yankedReason)),
      hasNoFiles && notice("warn", "This release has no files, so pip cannot install it."),
      !isQuarantined && missing,
    ];
  }

  function vulnerable({ release }, answer) {
    const found = release?.vulnerabilities;
    if (!found) return muted("Whether this release has vulnerabilities is not known.");
    const see = link({ package: name, version, tab: "advisories" }, "See the advisories");
    const number = counted(found.length, "known vulnerability", "known vulnerabilities");
    const isMalware = found.some((each) => each.isMalware);
    const title = `This release ${isMalware ? "is malware" : `has ${number}`}.`;
    const tone = isMalware ? "bad.malware" : "bad";
    return (
      found.length > 0 && notice(tone, title, h("p.badges", severityCounts(found, answer), see))
    );
  }

  const part = (label, query, render, variables = { name }) =>
    panel({ label, query, variables, render, isOptional: true });
  const release = { name, version: version ?? "" };
  return h(
    "div.warnings",
    part("Warnings", STANDING, standing, { ...release, hasRelease: Boolean(version) }),
    version && part("Advisories", VULNERABLE, vulnerable, release),
    part("Similar names", LOOKALIKES, lookalikes),
    part("Repository", ARCHIVED, archived),
  );
}

function lookalikes({ package: found }) {
  const links = found?.lookalikes?.map(({ name }) => packageLink(name)) ?? [];
  const text = ["Its name could be mistaken for the far more popular ", joined(links, " or "), "."];
  return links.length > 0 && notice("warn", "Is this the package that you meant?", h("p", text));
}

const archived = ({ package: found }) =>
  found?.repository?.isArchived &&
  notice("warn", "Its repository is archived.", h("p", "Its owners have made it read-only."));
