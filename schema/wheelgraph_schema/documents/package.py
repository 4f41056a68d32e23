"""A package's documents. Its index is the authority on what it says, and piwheels adds builds."""

from collections.abc import Awaitable, Callable, Sequence
from typing import TYPE_CHECKING, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from wheelgraph_schema.context import Context
from wheelgraph_schema.documents.catalog import ADVISORIES, BUILDS, PROJECT
from wheelgraph_schema.documents.indexes import DEFAULT_INDEX, Index
from wheelgraph_schema.documents.records import (
    Join,
    ListedRelease,
    Listing,
    ProjectRecord,
    ReleaseStatus,
    in_name_order,
)
from wheelgraph_schema.model.enums import PIWHEELS, PYPI, PackageSource, PackageStatus
from wheelgraph_schema.model.errors import NOT_IN_SNAPSHOT, TURNED_OFF, UpstreamUnavailableError
from wheelgraph_schema.model.names import Name
from wheelgraph_schema.model.osv import Advisories
from wheelgraph_schema.model.times import Timestamp
from wheelgraph_schema.model.versions import version_key

if TYPE_CHECKING:
    from wheelgraph_schema.types.file import File

T = TypeVar("T")


class PackageDocuments(Struct, eq=False):
    """The part of `Package` that loads its documents, each when it is first needed.

    A method gives None when the source has nothing, and raises `UpstreamUnavailableError` when
    the source is down.
    """

    name: Name
    context: Context
    loaded_project: ProjectRecord | None = None
    loaded_join: Join | None = None
    is_elsewhere: bool = False
    """It belongs to a repository that the gateway does not serve, so no source is asked."""
    is_for_installer: bool = False
    """It has only the releases and files that an installer would find on its index."""
    known_index: Index | None = None

    @property
    def uses_piwheels(self) -> bool:
        return self.context.loader.is_enabled(PIWHEELS)

    def prefetch_builds(self) -> None:
        """Starts on piwheels' document, so that it does not wait for the index's."""
        is_public = self.known_index is DEFAULT_INDEX or self.context.loader.indexes.is_single
        if self.loaded_project is None and is_public and not self.is_elsewhere:
            self.context.loader.prefetch(BUILDS, self.name)

    async def index(self) -> Index:
        """The first index that has it, or else the last that may be asked.

        An outage is an error, as a later index's package of this name may be an impostor.
        """
        if self.known_index is None:
            *earlier, owner = self.context.loader.indexes.for_name(self.name)
            for index in () if self.is_elsewhere else earlier:
                if await self.context.loader.load(index.project, self.name) is not None:
                    owner = index
                    break
            self.known_index = owner
        return self.known_index

    async def project(self) -> ProjectRecord | None:
        """The document of its index."""
        if self.loaded_project is None and not self.is_elsewhere:
            self.loaded_project = await self.context.loader.load(
                (await self.index()).project, self.name
            )
        return self.loaded_project

    async def builds(self) -> ProjectRecord | None:
        """piwheels' document."""
        if not self.uses_piwheels or not await self.is_public():
            return None
        return await self.context.loader.load(BUILDS, self.name)

    async def is_public(self) -> bool:
        """Whether it is the package that others know by this name. If not, none may be asked."""
        return not self.is_elsewhere and await self.index() is DEFAULT_INDEX

    async def may_ask_osv(self) -> bool:
        """Whether its name may be sent there, which `--public-index` also allows."""
        known_to_osv = self.context.loader.indexes.known_to_osv
        return not self.is_elsewhere and await self.index() in known_to_osv

    async def prefetch_advisories(self) -> None:
        """Starts on OSV's document, so that it does not wait for the index's."""
        loader = self.context.loader
        if loader.is_enabled(ADVISORIES.source) and await if_up(self.may_ask_osv()):
            loader.prefetch(ADVISORIES, self.name)

    async def osv_advisories(self, *, is_optional: bool = False) -> Advisories | None:
        """OSV's document.

        It is an error if OSV is off or a snapshot lacks the document, unless `is_optional`.
        """
        osv = ADVISORIES.source
        is_off = is_optional and not self.context.loader.is_enabled(osv)
        if is_off or not await self.may_ask_osv():
            return None
        advisories = await self.context.loader.load(ADVISORIES, self.name)
        if advisories is None and not is_optional:
            reason = f"{NOT_IN_SNAPSHOT} advisories document"
            raise UpstreamUnavailableError(osv, osv, self.name, reason)
        return advisories

    async def exists(self) -> bool:
        if self.loaded_project is not None:
            return True
        if self.uses_piwheels and await self.is_public():
            self.context.loader.prefetch(BUILDS, self.name, if_missing=PROJECT)
        return await first_known(self.project, self.builds) is not None

    async def is_described_by_pypi(self) -> bool:
        project = await self.project()
        return project is None or (project.is_pypis and not project.is_simple_page)

    async def is_quarantined(self) -> bool:
        """It needs no further request, as such a project has only its Simple page."""
        project = await self.project()
        return project is not None and project.status is PackageStatus.QUARANTINED

    async def simple_page(self) -> ProjectRecord | None:
        project = await self.project()
        if project is None or project.is_simple_page:
            return project
        return await self.context.loader.load((await self.index()).simple_page, self.name)

    async def index_listing(self) -> Listing | None:
        project = self.loaded_project or await self.project()
        if project is not None and self.is_for_installer and project.lists_outside_files:
            project = await self.simple_page()
        elif project is not None and project.listing is None:
            project = await self.simple_page()
            if project is None:
                raise (await self.index()).unavailable(self.name, "it gave no list of releases")
        return None if project is None else project.listing

    async def builds_listing(self) -> Listing | None:
        self.prefetch_builds()
        project = self.loaded_project or await if_up(self.project())
        # piwheels may still offer what the index has found to be unsafe.
        if project is not None and project.status is PackageStatus.QUARANTINED:
            return None
        return builds.listing if (builds := await self.builds()) else None

    async def listing(self, source: PackageSource) -> Listing | None:
        """The releases of a source that a client named, so it is an error if that is off."""
        if not self.context.loader.is_enabled(source):
            raise UpstreamUnavailableError(
                source, source.label, self.name, TURNED_OFF
            ).as_turned_off()
        return await (self.builds_listing() if source is PIWHEELS else self.index_listing())

    async def join(self) -> Join:
        """The join of the two sources' listings. A source that is down is left out."""
        if self.loaded_join is None:
            builds = await if_up(self.builds_listing())
            self.loaded_join = Join.of(await if_up(self.index_listing()), builds)
        return self.loaded_join

    async def versions(self, source: PackageSource | None) -> Sequence[str] | None:
        """The versions of one source or of both, ascending. None if neither has the package."""
        if source is None:
            if merged := (await self.join()).ascending:
                return merged
            return () if await first_known(self.index_listing, self.builds_listing) else None
        if (listing := await self.listing(source)) is None:
            return ()
        if source is PIWHEELS and (respelled := (await self.join()).release_of):
            return sorted({respelled.get(v, v) for v in listing.versions}, key=version_key)
        return listing.ascending

    async def current_versions(self) -> Sequence[str]:
        """The index's versions, or else piwheels'. They omit what the index has deleted."""
        listing = await first_known(self.index_listing, self.builds_listing)
        return () if listing is None else listing.ascending

    async def newest_upload(
        self, load: Callable[[], Awaitable[Listing | None]]
    ) -> Timestamp | None:
        """The latest time in a listing. A file can be added to a release years after its first."""
        listing, times = await load(), []
        for release in map(listing.read, listing.versions) if listing else ():
            await self.context.checkpoint()
            if release is not None:
                times += [release.published_at, *(file.uploaded_at for file in release.files)]
        return max(filter(None, times), default=None)

    async def in_index(self, version: str) -> ListedRelease | None:
        listing = await self.index_listing()
        await self.context.checkpoint()
        return None if listing is None else listing.read(version)

    async def status_in_index(self, version: str) -> ReleaseStatus | None:
        listing = await self.index_listing()
        await self.context.checkpoint()
        return None if listing is None else listing.status(version)

    async def in_builds(self, version: str) -> ListedRelease | None:
        if (listing := await self.builds_listing()) is None:
            return None
        await self.context.checkpoint()
        found = None
        for spelling in (await self.join()).spellings.get(version, (version,)):
            entry = listing.read(spelling)
            if found and entry:
                entry = replace(found, files=in_name_order(found.files + entry.files))
            found = entry or found
        return found

    async def in_each_source(self, version: str) -> dict[PackageSource, ListedRelease]:
        """A release in the sources that list it. It is an error if an outage leaves none."""
        built = await if_up(self.in_builds(version))
        found = {PYPI: await if_up(self.in_index(version)), PIWHEELS: built}
        if not any(found.values()):
            # Read again for their errors.
            await self.index_listing()
            await self.builds_listing()
        return {source: listed for source, listed in found.items() if listed}

    async def merge_files(self, version: str) -> "tuple[File, ...] | None":
        """The files of all sources, which the join then keeps for later requests."""
        if not (found := await self.in_each_source(version)):
            return None
        files = sum((listed.files for listed in found.values()), ())
        return (await self.join()).files.setdefault(version, files)


async def load_advisories(packages: Sequence[PackageDocuments]) -> None:
    """Starts on OSV's documents about many packages at once, so that they go in batches.

    It does not wait for them, and an outage is left for whoever reads one.
    """
    if packages and (context := packages[0].context).loader.is_enabled(ADVISORIES.source):
        if not context.loader.indexes.is_single:
            await context.gather(if_up(package.index()) for package in packages)
        await context.gather(package.prefetch_advisories() for package in packages)


async def first_known(*ways: Callable[[], Awaitable[T | None]]) -> T | None:
    """The first answer that is not None. If there is none and a source was down, it raises."""
    outage = None
    for way in ways:
        try:
            if (answer := await way()) is not None:
                return answer
        except UpstreamUnavailableError as error:
            outage = outage or error.with_traceback(None)
    if outage is not None:
        raise outage
    return None


async def if_up(answer: Awaitable[T | None]) -> T | None:
    """The answer, or None when its source is down. The response still carries a warning."""
    try:
        return await answer
    except UpstreamUnavailableError:
        return None
