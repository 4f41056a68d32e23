// The vulnerabilities of a release, and all that its package has had.
import { badge, h, muted } from "../parts/elements.js";
import { day } from "../parts/format.js";
import { listOr, panel } from "../parts/panel.js";
import {
  affectedReleases,
  OSV_CREDIT,
  UNCHECKED,
  VULNERABILITY,
  vulnerabilityList,
} from "../parts/vulnerability.js";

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
      vulnerability { ${VULNERABILITY} cvssScore }
      affectedRanges affectedVersions
    }
  }
}`;

export function advisoriesTab({ name, version }) {
  function own({ release }, answer) {
    const show = (found) => vulnerabilityList(found, answer, { most: 5 });
    return listOr(answer, release?.vulnerabilities, show, "None is known.", UNCHECKED);
  }

  const more = (advisory) => [
    muted(
      advisory.cvssScore !== null && `CVSS ${advisory.cvssScore.toFixed(1)}. `,
      advisory.publishedAt && `Published ${day(advisory.publishedAt)}. `,
      advisory.affectedVersions?.includes(version) && badge(`Includes ${version}`, "bad"),
    ),
    affectedReleases(name, advisory),
  ];

  function all({ package: found }, answer) {
    const show = (list) => [
      vulnerabilityList(
        list.map(({ vulnerability, ...rest }) => ({ ...vulnerability, ...rest })),
        answer,
        { most: 5, more },
      ),
      h("p.credit", OSV_CREDIT),
    ];
    return listOr(answer, found?.advisories, show, "None is known.", UNCHECKED);
  }

  return [
    panel({ title: `In ${version}`, query: OF_RELEASE, variables: { name, version }, render: own }),
    panel({ title: "In any release", query: OF_PACKAGE, variables: { name }, render: all }),
  ];
}
