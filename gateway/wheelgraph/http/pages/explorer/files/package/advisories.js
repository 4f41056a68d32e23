// The vulnerabilities of a release, and all that its package has had.
import { badge, h, joined, muted, packageLink, rows } from "../parts/elements.js";
import { counted, day } from "../parts/format.js";
import { listOr, panel } from "../parts/panel.js";
import { VULNERABILITY, vulnerabilityRow, worstFirst } from "../parts/vulnerability.js";

const OF_RELEASE = `
query Vulnerabilities($name: String!, $version: String!) {
  release(name: $name, version: $version) {
    vulnerabilities { ${VULNERABILITY} }
  }
}`;
const OF_PACKAGE = `
query Advisories($name: String!) {
  package(name: $name) {
    advisories {
      vulnerability { ${VULNERABILITY} cvssScore publishedAt }
      affectedRanges affectedVersions
    }
  }
}`;
const UNCHECKED = "No source can tell, so this is not checked.";

export function advisoriesTab({ name, version }) {
  function own({ release }, answer) {
    const show = (found) => rows(worstFirst(found).map((v) => vulnerabilityRow(v, answer)));
    return listOr(answer, release?.vulnerabilities, show, "None is known.", UNCHECKED);
  }

  function advisory({ vulnerability, affectedRanges, affectedVersions }, answer) {
    const links = affectedVersions?.map((each) => packageLink(name, each, each));
    return vulnerabilityRow(
      vulnerability,
      answer,
      muted(
        affectedRanges.length > 0 && [
          "Affects ",
          joined(
            affectedRanges.map((each) => h("code", each)),
            " or ",
          ),
          ". ",
        ],
        vulnerability.cvssScore !== null && `CVSS ${vulnerability.cvssScore.toFixed(1)}. `,
        vulnerability.publishedAt && `Published ${day(vulnerability.publishedAt)}. `,
        affectedVersions?.includes(version) && badge(`Includes ${version}`, "bad"),
      ),
      links?.length > 0 &&
        h("details", h("summary", counted(links.length, "affected release")), joined(links)),
    );
  }

  function all({ package: found }, answer) {
    const show = (list) => [
      rows(worstFirst(list, (each) => each.vulnerability).map((each) => advisory(each, answer))),
      h("p.credit", "From OSV. Its records by GitHub and the PyPA are under CC BY 4.0."),
    ];
    return listOr(answer, found?.advisories, show, "None is known.", UNCHECKED);
  }

  return [
    panel({ title: `In ${version}`, query: OF_RELEASE, variables: { name, version }, render: own }),
    panel({ title: "In any release", query: OF_PACKAGE, variables: { name }, render: all }),
  ];
}
