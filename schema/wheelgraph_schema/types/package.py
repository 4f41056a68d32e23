"""A package and the ways to its releases."""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import Annotated

import strawberry

from wheelgraph_schema.documents.catalog import BUILDS, DEPENDENTS, RECENT_DOWNLOADS, SIMPLE_PAGE
from wheelgraph_schema.documents.package import PackageDocuments, first_known, if_up
from wheelgraph_schema.documents.records import Listing
from wheelgraph_schema.model import keys
from wheelgraph_schema.model.advisories import Vulnerability
from wheelgraph_schema.model.dependencies import Dependency
from wheelgraph_schema.model.enums import (
    PIWHEELS,
    PackageSource,
    PackageStatus,
    ReleaseOrder,
    SourceState,
    VulnerabilitySeverity,
)
from wheelgraph_schema.model.metadata import NO_METADATA, Metadata
from wheelgraph_schema.model.names import Name
from wheelgraph_schema.model.paging import parse_paging
from wheelgraph_schema.model.pythons import Python, parse_python
from wheelgraph_schema.model.times import Timestamp, timestamp_at
from wheelgraph_schema.model.versions import parse_specifier, parse_version, parse_version_filter
from wheelgraph_schema.types import release_selection
from wheelgraph_schema.types.advisory import PackageAdvisory, advisories_of
from wheelgraph_schema.types.connection import ReleaseConnection
from wheelgraph_schema.types.core_metadata import SUMMARY, CoreMetadata
from wheelgraph_schema.types.declare import about, field, resolver, struct
from wheelgraph_schema.types.downloads import PackageDownloads
from wheelgraph_schema.types.file import File
from wheelgraph_schema.types.fixed_release import find_fixed_release
from wheelgraph_schema.types.listing import (
    HOW_MANY,
    PackageDependents,
    PackageListing,
    listings,
    load_ranking,
    parse_list_size,
)
from wheelgraph_schema.types.node import ID, Node
from wheelgraph_schema.types.release import Release, builds_for_a_pi, builds_if_listed
from wheelgraph_schema.types.release_selection import ReleaseFilter
from wheelgraph_schema.types.repository import SourceRepository, repository_of
from wheelgraph_schema.types.scalars import DownloadCount
from wheelgraph_schema.types.source import SourceReport
from wheelgraph_schema.types.target import CompatibleArgument, target_of
from wheelgraph_schema.types.trust import PypiAccount

SourceArgument = Annotated[
    PackageSource | None, about("Only what this source lists; its outage is then an error.")
]
SpecifierArgument = Annotated[str | None, about("A PEP 440 specifier, such as >=1.8,<2.")]
BeforeArgument = Annotated[Timestamp | None, about("Only those known to be earlier than this.")]
PythonArgument = Annotated[
    str | None, about("Only those with a file whose requiresPython admits this, such as 3.8.")
]


def _python_of(text: str | None) -> Python | None:
    return None if text is None else parse_python(text, "supportsPython")


@struct(
    strawberry.federation.type,
    description="A Python package, as both sources know it.",
    keys=["name", "purl"],
)
class Package(PackageDocuments, Node, CoreMetadata, eq=False):
    """A package in one operation. Making one fetches nothing, so it may turn out not to exist."""

    __match_args__ = ()
    name: Annotated[
        Name, field("Normalized: lower case, with runs of - _ . as one hyphen.", graphql_type=str)
    ]

    @resolver(ID)
    async def id(self) -> strawberry.ID:
        return strawberry.ID(keys.package_id(self.name))

    @resolver(SUMMARY)
    async def summary(self) -> str | None:
        project = self.loaded_project or await if_up(self.project())
        if project is not None and project.summary is not None:
            return project.summary
        return await first_known(self._summary_of_latest, self._summary_from_builds)

    @resolver("As its authors spell it.")
    async def display_name(self) -> str | None:
        return project.display_name if (project := await self.project()) else None

    @resolver("Package URL, such as pkg:pypi/flask.")
    def purl(self) -> str:
        return keys.package_purl(self.name)

    @resolver(
        "The `--index` that it comes from; null for the default one. "
        "Its files have the source PYPI in either case."
    )
    async def index_name(self) -> str | None:
        index = await self.index()
        return None if index.is_default else index.name

    @resolver("Its page on PyPI, as a source gives it.")
    async def pypi_url(self) -> str | None:
        return known.pypi_url if (known := await first_known(self.project, self.builds)) else None

    @resolver("PyPI's number for its last change; it only grows.")
    async def pypi_serial(self) -> str | None:
        return project.serial if (project := await self.project()) else None

    @resolver("Its page on piwheels; null when piwheels does not list it.", reads=BUILDS)
    async def piwheels_url(self) -> str | None:
        return builds.piwheels_url if (builds := await self.builds()) else None

    @resolver(
        "One entry for each source: what it knows of this package, and how recently it said so.",
        reads=BUILDS,
    )
    async def source_reports(self) -> list[SourceReport]:
        self.prefetch_builds()
        return [await self._report(source) for source in PackageSource]

    @resolver("Null when the index does not say.", reads=SIMPLE_PAGE)
    async def status(self) -> PackageStatus | None:
        return page.status if (page := await self.simple_page()) else None

    @resolver("The PyPI accounts that may publish it; null when the index does not say.")
    async def pypi_accounts(self) -> Sequence[PypiAccount] | None:
        return project.accounts if (project := await self.project()) else None

    @resolver("The PyPI organization that owns it.")
    async def organization(self) -> str | None:
        return project.organization if (project := await self.project()) else None

    @resolver(
        "Its newest upload, of any release. Where PyPI gives no times, piwheels' newest date."
    )
    async def last_published_at(self) -> Timestamp | None:
        return await first_known(
            partial(self.newest_upload, self.index_listing),
            partial(self.newest_upload, self.builds_listing),
        )

    # It has no `reads`, as a prefetch would send the name to OSV unchecked.
    @resolver(
        "Every vulnerability that any of its releases has had, newest first: those in OSV, "
        "and any other that the index gives for the latest release, or for `version`."
    )
    async def advisories(
        self,
        version: Annotated[
            str | None, about("Only those that affect this version, or whose ranges may.")
        ] = None,
        minimum_severity: Annotated[
            VulnerabilitySeverity | None,
            about("Leaves out those rated lower. Malware stays, and so does what is not rated."),
        ] = None,
        first: Annotated[int | None, about("How many to take; all by default.")] = None,
    ) -> list[PackageAdvisory] | None:
        return await advisories_of(self, version, minimum_severity, first)

    @resolver(
        "The release that PyPI shows as latest; by the same rule from piwheels where PyPI "
        "cannot say.",
        reads=builds_for_a_pi,
        same_package=True,
    )
    async def latest_release(
        self,
        source: SourceArgument = None,
        compatible_with: CompatibleArgument = None,
        published_before: BeforeArgument = None,
        supports_python: PythonArgument = None,
        specifier: SpecifierArgument = None,
    ) -> Release | None:
        is_plain = compatible_with is None and published_before is None and supports_python is None
        if is_plain and not specifier and source is not PIWHEELS:
            project = self.loaded_project or await if_up(self.project())
            if project is not None and project.latest is not None:
                return Release(self.name, self, project.latest.version)
        target, python = target_of(compatible_with, "compatibleWith"), _python_of(supports_python)
        in_range = parse_specifier(specifier or "")
        return await release_selection.latest(
            self, ReleaseFilter(source, target, published_before, python, specifier=in_range)
        )

    @resolver(
        "The exact spelling if there is one, else an equal version: 1.0.0 finds 1.0.",
        same_package=True,
    )
    async def release(self, version: Annotated[str, about("Such as 3.0.1.")]) -> Release | None:
        return await self.find_release(parse_version(version))

    @resolver(
        "The releases of both sources, merged by version. "
        "100 to a page unless asked, 1,000 at most.",
        reads=builds_if_listed,
        same_package=True,
    )
    async def releases(
        self,
        first: Annotated[int | None, about("How many to take from the start.")] = None,
        after: Annotated[str | None, about("Only those after this cursor.")] = None,
        last: Annotated[int | None, about("How many to take from the end.")] = None,
        before: Annotated[str | None, about("Only those before this cursor.")] = None,
        source: SourceArgument = None,
        specifier: SpecifierArgument = None,
        published_after: Annotated[
            Timestamp | None, about("Only those known to be later than this.")
        ] = None,
        include_prereleases: Annotated[bool, about("False leaves prereleases out.")] = True,
        include_yanked: Annotated[bool, about("False leaves yanked releases out.")] = True,
        order_by: Annotated[
            ReleaseOrder, about("The order of the whole list.")
        ] = ReleaseOrder.VERSION_DESC,
        compatible_with: CompatibleArgument = None,
        published_before: BeforeArgument = None,
        supports_python: PythonArgument = None,
        matching: Annotated[
            str | None,
            about(
                "A filter as people type it: a specifier, or how a version begins. 1.2 and 1.2.* "
                "find 1.2.3 and 1.2rc1, but not 1.20."
            ),
        ] = None,
    ) -> ReleaseConnection | None:
        paging = parse_paging((order_by, first, after, last, before))
        wanted = ReleaseFilter(
            source,
            specifier=None if specifier is None else parse_specifier(specifier),
            target=target_of(compatible_with, "compatibleWith"),
            python=_python_of(supports_python),
            published_after=published_after,
            published_before=published_before,
            excludes_prereleases=not include_prereleases,
            excludes_yanked=not include_yanked,
            matches=parse_version_filter(matching, "matching") if matching else None,
        )
        if (versions := await self.versions(source)) is None:
            return None
        if not wanted.admits_all:
            versions = [
                version for version in versions if await wanted.admits(self.listed(version))
            ]
        dates = {v: await self.listed(v).published_at() for v in versions} if paging.by_date else {}
        page = paging.page(versions, dates.get)
        return ReleaseConnection(
            package=self, paging=paging, page=page, dates=dates, total_count=len(versions)
        )

    @resolver(
        "Its place by downloads in the last calendar month, from 1. Null outside the ranking. "
        "One document answers for all packages, so this suits long lists."
    )
    async def download_rank(self) -> int | None:
        if not await self.is_public():
            return None
        return (await load_ranking(self.context)).ranks.get(self.name)

    @resolver("In the last calendar month, from the same ranking.", DownloadCount | None)
    async def monthly_downloads(self) -> int | None:
        if not await self.is_public():
            return None
        return (await load_ranking(self.context)).downloads_of(self.name)

    @resolver(
        "Its downloads over time. pypistats allows few requests, so this suits a page about one "
        "package, and is an error for most packages of a long list."
    )
    async def downloads(self) -> PackageDownloads | None:
        self.context.loader.check_enabled(RECENT_DOWNLOADS, self.name)
        return PackageDownloads(name=self.name) if await self.is_public() else None

    @resolver("The packages whose latest release needs this one.")
    async def dependents(
        self, first: Annotated[int | None, HOW_MANY] = None
    ) -> PackageDependents | None:
        size = parse_list_size(first)
        self.context.loader.check_enabled(DEPENDENTS, self.name)
        return PackageDependents(name=self.name, size=size) if await self.is_public() else None

    @resolver(
        "Up to three far more popular packages whose names this one could be mistaken for, from "
        "the ranking. It is a hint, and no accusation. Null for a private package."
    )
    async def lookalikes(self) -> list[PackageListing] | None:
        if not await self.is_public():
            return None
        ranking = await load_ranking(self.context)
        await self.context.checkpoint()
        return listings(ranking.lookalikes_of(self.name))

    @resolver("Facts about the repository that the package names. They can be weeks old.")
    async def repository(self) -> SourceRepository | None:
        return await repository_of(self)

    def listed(self, version: str) -> Release:
        """The release with this spelling, without a check that it exists."""
        return Release(self.name, self, version)

    async def find_release(self, version: str, *, exact_first: bool = True) -> Release | None:
        async def find_in(load: Callable[[], Awaitable[Listing | None]]) -> str | None:
            listing = await load()
            return listing.find(version, exact_first=exact_first) if listing else None

        found = await first_known(
            partial(find_in, self.index_listing), partial(find_in, self.builds_listing)
        )
        return None if found is None else self.listed(found)

    async def fixed_release(self, version: str, known: Sequence[Vulnerability]) -> Release | None:
        """The lowest later release that has the fixes for all of a version's vulnerabilities."""
        return await find_fixed_release(self, version, known)

    async def find_file(self, key: keys.FileKey) -> File | None:
        listing = await self.listing(key.source)
        await self.context.checkpoint()
        for release in map(listing.read, listing.equal_to(key.version)) if listing else ():
            for file in release.files if release else ():
                if file.filename == key.filename:
                    return file
        return None

    async def metadata(self) -> Metadata:
        latest = await self.latest_release() if await self.project() else None
        return NO_METADATA if latest is None else await latest.metadata()

    async def find_requires_python(self) -> str | None:
        latest = await self.latest_release() if await self.project() else None
        return None if latest is None else await latest.find_requires_python()

    async def find_dependencies(self) -> tuple[Dependency, ...] | None:
        return await latest.find_dependencies() if (latest := await self.latest_release()) else None

    async def find_dependency_names(self) -> Sequence[str] | None:
        latest = await self.latest_release()
        return None if latest is None else await latest.find_dependency_names()

    async def _summary_of_latest(self) -> str | None:
        """The latest release's summary, for a Simple page, which has none of its own."""
        return (await self.metadata()).summary

    async def _summary_from_builds(self) -> str | None:
        # The index's word that there is none stands even if piwheels cannot be asked for a copy.
        builds = await (if_up(self.builds()) if self.loaded_project else self.builds())
        return None if builds is None else builds.summary

    async def _report(self, source: PackageSource) -> SourceReport:
        state, fetched_at = SourceState.NOT_FOUND, None
        if not self.is_elsewhere:
            state, fetched_at = await self._state_in(source)
        return SourceReport(
            source=source,
            state=state,
            fetched_at=None if fetched_at is None else timestamp_at(fetched_at),
        )

    async def _state_in(self, source: PackageSource) -> tuple[SourceState, float | None]:
        if (index := await if_up(self.index())) is None and self.context.loader.is_enabled(source):
            return SourceState.UNAVAILABLE, None
        if index is None or (source is PIWHEELS and not index.is_default):
            return SourceState.DISABLED, None
        return await self.context.loader.state(
            BUILDS if source is PIWHEELS else index.project, self.name
        )
