// What a reader must know before all else: quarantine, vulnerabilities, a yank, an archived project.
import { h, link, muted, notice } from "../parts/elements.js";
import { counted } from "../parts/format.js";
import { none, panel } from "../parts/panel.js";

const QUERY = `
query Warnings($name: String!, $version: String!, $hasRelease: Boolean!) {
  package(name: $name) {
    status
    release(version: $version) @include(if: $hasRelease) {
      isYanked yankedReason
      vulnerabilities { isMalware }
    }
  }
}`;
const STATUSES = {
  QUARANTINED: ["bad", "This package is quarantined.", "Its index holds it to be unsafe."],
  ARCHIVED: ["warn", "This package is archived.", "Its owners expect to publish no more."],
  DEPRECATED: ["warn", "This package is deprecated.", "Its owners consider it obsolete."],
};

/** Without a release to show, `asked` is the version that was wanted and `search` its answer. */
export function warningsPanel({ name, version }, asked, search) {
  function render({ package: found }) {
    const { status, release } = found ?? {};
    const [tone, title, text] = STATUSES[status] ?? [];
    const missing = asked ? `It has no release ${asked}.` : "It has no releases.";
    return [
      tone && notice(tone, title, h("p", text)),
      release && aboutRelease(name, version, release),
      search && status !== "QUARANTINED" && none(search, missing),
    ];
  }
  const variables = { name, version: version ?? "", hasRelease: Boolean(version) };
  return panel({ label: "Warnings", query: QUERY, variables, render });
}

function aboutRelease(name, version, { isYanked, yankedReason, vulnerabilities }) {
  const see = h("p", link({ package: name, version, tab: "advisories" }, "See the advisories"));
  const number = counted(
    vulnerabilities?.length ?? 0,
    "known vulnerability",
    "known vulnerabilities",
  );
  const title = vulnerabilities?.some(({ isMalware }) => isMalware)
    ? "is malware"
    : `has ${number}`;
  return [
    vulnerabilities?.length > 0 && notice("bad", `This release ${title}.`, see),
    isYanked && notice("bad", "This release was yanked.", h("p", yankedReason)),
    !vulnerabilities && muted("Whether this release has vulnerabilities is not known."),
  ];
}
