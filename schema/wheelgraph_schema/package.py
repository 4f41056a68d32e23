"""A package and the ways to its releases."""

from typing import Annotated

from strawberry import Parent

from wheelgraph_schema import choices
from wheelgraph_schema.catalog import Need, PackageView, ReleaseView
from wheelgraph_schema.connection import ReleaseConnection, ReleasePage
from wheelgraph_schema.core_metadata import CoreMetadata
from wheelgraph_schema.declare import Info, about, field, object_type, resolver
from wheelgraph_schema.model.enums import PackageSource, PackageStatus, ReleaseOrder
from wheelgraph_schema.model.paging import parse_paging
from wheelgraph_schema.model.times import Timestamp
from wheelgraph_schema.model.versions import (
    is_prerelease,
    parse_specifier,
    parse_version,
    satisfies,
)
from wheelgraph_schema.node import Node
from wheelgraph_schema.release import Release
from wheelgraph_schema.source import SourceReport, piwheels_unless_pypi_only
from wheelgraph_schema.target import InstallTargetInput, piwheels_for_a_pi, target_of
from wheelgraph_schema.trust import PypiAccount

SourceArgument = Annotated[
    PackageSource | None, about("Only what this source lists; its outage is then an error.")
]
CompatibleArgument = Annotated[
    InstallTargetInput | None, about("Only releases with a wheel that installs there.")
]


@object_type(
    PackageView, description="A Python package, as both sources know it.", keys=["name", "purl"]
)
class Package(Node, CoreMetadata):
    name: str = field("Normalized: lower case, with runs of - _ . as one hyphen.")
    display_name: str | None = field("As its authors spell it.")
    purl: str = field("Package URL, such as pkg:pypi/flask.")
    pypi_url: str | None = field("Its page on PyPI, as a source gives it.")
    pypi_serial: str | None = field("PyPI's number for its last change; it only grows.")
    piwheels_url: str | None = field(
        "Its page on piwheels; null when piwheels does not list it.", need=Need.PIWHEELS
    )
    source_reports: list[SourceReport] = field(
        "One entry for each source: what it knows of this package, and how recently it said so.",
        need=Need.PIWHEELS,
    )
    status: PackageStatus | None = field("Null when the index does not say.", need=Need.STATUS)
    pypi_accounts: list[PypiAccount] | None = field(
        "The PyPI accounts that may publish it; null when the index does not say."
    )
    organization: str | None = field("The PyPI organization that owns it.")

    @resolver(
        "The release that PyPI shows as latest; by the same rule from piwheels where PyPI "
        "cannot say.",
        Release | None,
        need=piwheels_for_a_pi,
        bare=PackageView.latest,
        same_package=True,
    )
    @staticmethod
    def latest_release(
        package: Parent[PackageView],
        info: Info,
        source: SourceArgument = None,
        compatible_with: CompatibleArgument = None,
    ) -> ReleaseView | None:
        if compatible_with is None:
            return package.latest(source)
        target = target_of(compatible_with, "compatibleWith")
        info.context.pace()
        return choices.latest_compatible(package, target, source)

    @resolver(
        "The exact spelling if there is one, else an equal version: 1.0.0 finds 1.0.",
        Release | None,
        same_package=True,
    )
    @staticmethod
    def release(
        package: Parent[PackageView], version: Annotated[str, about("Such as 3.0.1.")]
    ) -> ReleaseView | None:
        return package.release(parse_version(version))

    @resolver(
        "The releases of both sources, merged by version. "
        "100 to a page unless asked, 1,000 at most.",
        ReleaseConnection | None,
        need=piwheels_unless_pypi_only,
        same_package=True,
    )
    @staticmethod
    def releases(
        package: Parent[PackageView],
        info: Info,
        first: Annotated[int | None, about("How many to take from the start.")] = None,
        after: Annotated[str | None, about("Only those after this cursor.")] = None,
        last: Annotated[int | None, about("How many to take from the end.")] = None,
        before: Annotated[str | None, about("Only those before this cursor.")] = None,
        source: SourceArgument = None,
        specifier: Annotated[str | None, about("A PEP 440 specifier, such as >=1.8,<2.")] = None,
        published_after: Annotated[
            Timestamp | None, about("Only those known to be later than this.")
        ] = None,
        include_prereleases: Annotated[bool, about("False leaves prereleases out.")] = True,
        include_yanked: Annotated[bool, about("False leaves yanked releases out.")] = True,
        order_by: Annotated[
            ReleaseOrder, about("The order of the whole list.")
        ] = ReleaseOrder.VERSION_DESC,
        compatible_with: CompatibleArgument = None,
    ) -> ReleasePage | None:
        paging = parse_paging(order_by, first, after, last, before)
        in_range = None if specifier is None else parse_specifier(specifier)
        target = target_of(compatible_with, "compatibleWith")
        info.context.pace()
        if (versions := package.versions(source)) is None:
            return None
        listed = package.listed
        if in_range:
            versions = [v for v in versions if satisfies(v, in_range)]
        if not include_prereleases:
            versions = [v for v in versions if not is_prerelease(v)]
        if not include_yanked:
            versions = [v for v in versions if not listed(v).is_yanked]
        if published_after is not None:
            versions = [v for v in versions if (listed(v).published_at or "") > published_after]
        if target is not None:
            versions = [v for v in versions if choices.has_wheel(listed(v), target, source)]
        return ReleasePage(package, versions, paging)
