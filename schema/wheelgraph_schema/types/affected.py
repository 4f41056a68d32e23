"""The versions of a package that have a vulnerability."""

from collections.abc import Sequence

import strawberry
from strawberry import Private

from wheelgraph_schema.documents.advisories import AdvisoryMatch
from wheelgraph_schema.documents.package import PackageDocuments
from wheelgraph_schema.model.affected import AffectedVersions
from wheelgraph_schema.model.versions import canonical_version, version_key
from wheelgraph_schema.types.declare import Info, resolver
from wheelgraph_schema.types.references import PackageRef

AFFECTED_RANGES = (
    "PEP 440 specifiers, such as >=3.2,<3.2.19. A version in any of them is affected. "
    "When `affectedVersions` is null, others may be too."
)


async def affected_releases(
    package: PackageDocuments, affected: AffectedVersions
) -> list[str] | None:
    """The affected versions that the index lists. None if that is unknown for any of them."""
    if (listing := await package.index_listing()) is None:
        return None
    await package.context.checkpoint()
    if any(map(affected.is_unknown, listing.ascending)):
        return None
    return [version for version in listing.ascending if version in affected]


@strawberry.type(description="One of the packages that have a vulnerability.")
class AffectedPackage:
    match: Private[AdvisoryMatch]

    @resolver("Normalized.")
    def name(self) -> str:
        return self.match.package.name

    @resolver("Null when the index has removed it, or the name belongs to a private package here.")
    async def package(self, info: Info) -> PackageRef | None:
        is_same_package = await self.match.package.may_ask_osv()
        return await info.context.package(self.name()) if is_same_package else None

    @resolver(AFFECTED_RANGES)
    def affected_ranges(self) -> Sequence[str]:
        return self.match.advisory.affected.specifiers

    @resolver(
        "The affected releases that the index or an advisory lists, ascending. Null when there "
        "may be others, as when a range cannot be read or `package` is null."
    )
    async def affected_versions(self) -> list[str] | None:
        package, affected = self.match.package, self.match.advisory.affected
        if not await package.may_ask_osv():
            return None
        if (released := await affected_releases(package, affected)) is None:
            return None
        # The index removes malware, which may still be installed somewhere.
        listed = (v for record in self.match.records for v in record.versions if v in affected)
        known = {*map(canonical_version, released)}
        removed = {version for version in listed if canonical_version(version) not in known}
        return sorted([*released, *removed], key=version_key)

    @resolver("The versions of this package that fix it, ascending; [] when none is known.")
    def fixed_in(self) -> Sequence[str]:
        return self.match.advisory.vulnerability.fixed_in
