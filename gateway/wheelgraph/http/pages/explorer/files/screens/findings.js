// What a project's files bring: vulnerabilities, outdated packages, licences, and Python readiness.
import {
  badge,
  h,
  joined,
  link,
  muted,
  notice,
  packageLink,
  rows,
  table,
} from "../parts/elements.js";
import { counted, severityRank } from "../parts/format.js";
import { none, panel } from "../parts/panel.js";
import { VULNERABILITY, vulnerabilityRow, worstFirst } from "../parts/vulnerability.js";

const auditQuery = (title, fields, { more = "", ofAudit = "" } = {}) => `
query ${title}($files: [ProjectFileInput!]!, $target: InstallTargetInput, $anyMachine: Boolean!${more}) {
  auditProject(files: $files, target: $target, anyMachine: $anyMachine) {${ofAudit}
    entries {
      name version
      release { version }
      ${fields}
    }
    skipped { text reason mayInstall }
  }
}`;
const VERDICTS = {
  CLEAN: ["good", "Clean."],
  INCOMPLETE: ["warn", "Incomplete."],
  VULNERABLE: ["bad", "Vulnerable."],
};
const VULNERABLE = `isQuarantined fixedRelease { version } vulnerabilities { ${VULNERABILITY} }`;
const OUTDATED = "isOutdated package { latestRelease { version } }";
const SUPPORT =
  "release { pythonSupport(version: $ready) { isAllowed hasBinaryWheel hasPureWheel } }";

export function findings(variables, ready) {
  const part = (title, query, isKnown, show, more = {}) =>
    panel({
      title,
      query,
      variables: { ...variables, ...more },
      render({ auditProject: audit }, answer) {
        if (!audit) return none(answer);
        const known = audit.entries.filter(isKnown);
        const unknown = audit.entries.filter((entry) => !isKnown(entry));
        const skipped = audit.skipped.filter(({ mayInstall }) => mayInstall);
        // It speaks only of the packages that it could check. Only a verdict is ever green.
        const noneFound = (text) =>
          known.length > 0 &&
          muted(`${text} among the ${counted(known.length, "package")} checked.`);
        return [
          audit.verdict && notice(...VERDICTS[audit.verdict], h("p", audit.summary)),
          show(known, noneFound, answer),
          gaps(unknown, skipped),
        ];
      },
    });
  return h(
    "div.halves",
    part(
      "Vulnerable",
      auditQuery("Vulnerable", VULNERABLE, { ofAudit: "\n    verdict summary" }),
      (e) => e.vulnerabilities || e.isQuarantined,
      vulnerable,
    ),
    part("Outdated", auditQuery("Outdated", OUTDATED), (e) => e.isOutdated !== null, outdated),
    part(
      "Licences",
      auditQuery("Licences", "release { licenseName }"),
      (e) => e.release?.licenseName,
      licences,
    ),
    part(
      `Not ready for Python ${ready}`,
      auditQuery("Readiness", SUPPORT, { more: ", $ready: String!" }),
      (entry) => entry.release?.pythonSupport,
      unready,
      { ready },
    ),
  );
}

const named = ({ name, version, release }) =>
  packageLink(name, release?.version, `${name} ${release?.version ?? version ?? ""}`.trim());

function gaps(unknown, skipped) {
  if (unknown.length + skipped.length === 0) return null;
  return notice(
    "warn",
    "This is not the whole answer.",
    unknown.length > 0 && h("p", "It is not known for ", joined(unknown.map(named)), "."),
    skipped.map(({ text, reason }) => h("p", h("code", text), " ", reason)),
  );
}

function vulnerable(entries, _noneFound, answer) {
  const worst = (entry) => Math.min(...(entry.vulnerabilities?.map(severityRank) ?? [-2]));
  const found = entries.filter((entry) => entry.isQuarantined || entry.vulnerabilities?.length);
  const row = (entry) =>
    h(
      "div",
      h(
        "p",
        h("b", named(entry)),
        entry.isQuarantined && badge("Quarantined", "bad"),
        entry.fixedRelease && badge(`Upgrade to ${entry.fixedRelease.version}`, "good"),
      ),
      worstFirst(entry.vulnerabilities ?? []).map((v) => vulnerabilityRow(v, answer)),
    );
  return found.length > 0 && rows(found.sort((one, other) => worst(one) - worst(other)).map(row));
}

function outdated(entries, noneFound) {
  const row = ({ name, release, package: { latestRelease } }) => {
    const changes = { package: name, version: latestRelease.version, from: release.version };
    const compare = link({ ...changes, tab: "compare" }, "What changed");
    return [packageLink(name), release.version, latestRelease.version, compare];
  };
  const found = entries.filter(({ isOutdated }) => isOutdated);
  if (found.length === 0) return noneFound("Nothing is outdated");
  return table("Outdated packages", ["Package", "Yours", "Latest", "Compare"], found.map(row));
}

function licences(entries) {
  const groups = [...Map.groupBy(entries, ({ release }) => release.licenseName)];
  const row = ([licence, users]) => [
    h("div", h("b", licence), muted(joined(users.map(named)))),
    h("span.figure", users.length),
  ];
  return rows(groups.sort(([, one], [, other]) => other.length - one.length).map(row));
}

function unready(entries, noneFound) {
  const problemOf = ({ isAllowed, hasBinaryWheel, hasPureWheel }) => {
    if (!isAllowed) return badge("Excludes this Python", "bad");
    return !(hasBinaryWheel || hasPureWheel) && badge("No wheel for it", "warn");
  };
  const found = entries
    .map((entry) => [named(entry), problemOf(entry.release.pythonSupport)])
    .filter(([, problem]) => problem);
  return found.length ? rows(found) : noneFound("Nothing stands in the way");
}
