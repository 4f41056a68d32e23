"""The advisories of a package."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import strawberry
from strawberry import Private

from wheelgraph_schema.documents.package import PackageDocuments, if_up
from wheelgraph_schema.model.advisories import Vulnerability
from wheelgraph_schema.model.enums import VulnerabilitySeverity
from wheelgraph_schema.model.errors import BadInputError, quoted
from wheelgraph_schema.model.osv import Advisory
from wheelgraph_schema.model.versions import parse_version, read_version
from wheelgraph_schema.types.affected import AFFECTED_RANGES, affected_releases
from wheelgraph_schema.types.audit_policy import Policy
from wheelgraph_schema.types.declare import resolver
from wheelgraph_schema.types.vulnerability import PackageVulnerability

if TYPE_CHECKING:
    from wheelgraph_schema.types.package import Package


@strawberry.type(description="A vulnerability of a package, and the versions that have it.")
class PackageAdvisory:
    package: Private[PackageDocuments]
    advisory: Private[Advisory]

    @resolver("What it is, and how bad.", PackageVulnerability)
    def vulnerability(self) -> Vulnerability:
        return self.advisory.vulnerability

    @resolver(AFFECTED_RANGES)
    def affected_ranges(self) -> Sequence[str]:
        return self.advisory.affected.specifiers

    @resolver(
        "The affected releases among those that the index lists, ascending. "
        "Null when that is unknown for any of them, as when a range cannot be read."
    )
    async def affected_versions(self) -> list[str] | None:
        return await affected_releases(self.package, self.advisory.affected)


async def advisories_of(
    package: "Package",
    version: str | None,
    minimum: VulnerabilitySeverity | None,
    first: int | None,
) -> list[PackageAdvisory] | None:
    """The value of `Package.advisories`."""
    if first is not None and first < 0:
        raise BadInputError("first", f"it must be 0 or more, not {first}.")
    if version is not None:
        version = await _listed_spelling(package, parse_version(version))
    if (in_osv := await package.osv_advisories()) is None:
        return None
    if version is None:
        details = project.latest if (project := await if_up(package.project())) else None
    else:
        details = await if_up(package.listed(version).details())
    reported = details.vulnerabilities if details else None
    found = in_osv.newest_first(details.version if details else "", reported or ())
    if version is not None:
        found = [
            each for each in found if version in each.affected or each.affected.is_unknown(version)
        ]
    if minimum is not None:
        is_too_mild = Policy(fail_on=minimum).is_too_mild
        found = [
            each
            for each in found
            if not is_too_mild(each.vulnerability, in_osv.rating_of(each.vulnerability).severity)
        ]
    return [PackageAdvisory(package=package, advisory=each) for each in found[:first]]


async def _listed_spelling(package: "Package", version: str) -> str:
    """The index's spelling of a version. One that it lacks must be PEP 440, to fit into ranges."""
    if read_version(version):
        release = await if_up(package.find_release(version))
    elif (release := await package.find_release(version)) is None:
        problem = f"is no release of {package.name}, and no version such as 3.0.1"
        raise BadInputError("version", f"{quoted(version)} {problem}.")
    return release.version if release else version
