"""A package: PyPI is the authority on what it says, and piwheels adds builds."""

from collections.abc import Iterable, Sequence
from itertools import repeat

from wheelgraph.catalog.fallback import first_known
from wheelgraph.catalog.release import MergedRelease
from wheelgraph.catalog.sides import PROJECT, UNREAD, Sides
from wheelgraph.sources.documents import Address, Kind
from wheelgraph_schema.catalog import Need, ReleaseView
from wheelgraph_schema.model.dependencies import Dependency
from wheelgraph_schema.model.enums import PIWHEELS, PYPI, PackageSource, PackageStatus, SourceState
from wheelgraph_schema.model.errors import UpstreamUnavailableError
from wheelgraph_schema.model.files import FileRecord
from wheelgraph_schema.model.keys import FileKey
from wheelgraph_schema.model.metadata import NO_METADATA, Metadata
from wheelgraph_schema.model.records import Account, Provenance, Report
from wheelgraph_schema.model.times import timestamp_at
from wheelgraph_schema.model.versions import latest_version, version_key


class MergedPackage(Sides):
    def exists(self) -> bool:
        if self.known_project is not UNREAD and self.known_project is not None:
            return True
        return first_known(self.project, self.builds) is not None

    def prefetch(self, need: Need) -> None:
        if need is Need.PIWHEELS:
            self.start(PIWHEELS)
        else:
            self.start(PYPI, Kind.SIMPLE)

    @property
    def display_name(self) -> str | None:
        return project.display_name if (project := self.project()) else None

    @property
    def pypi_url(self) -> str | None:
        known = first_known(self.project, self.builds)
        return None if known is None else known.pypi_url

    @property
    def pypi_serial(self) -> str | None:
        return project.serial if (project := self.project()) else None

    @property
    def piwheels_url(self) -> str | None:
        return builds.piwheels_url if (builds := self.builds()) else None

    @property
    def pypi_accounts(self) -> Sequence[Account] | None:
        return project.accounts if (project := self.project()) else None

    @property
    def organization(self) -> str | None:
        return project.organization if (project := self.project()) else None

    @property
    def status(self) -> PackageStatus | None:
        return page.status if (page := self.simple_page()) else None

    @property
    def source_reports(self) -> list[Report]:
        self.start(PIWHEELS)
        return [self._report(PYPI), self._report(PIWHEELS)]

    def _report(self, source: PackageSource) -> Report:
        if source is PIWHEELS and not self.consults_piwheels:
            return Report(source, SourceState.DISABLED, None)
        answer = self.reader.answer(Address(source, PROJECT, self.name))
        if answer.value is not None:
            state = SourceState.STALE if answer.is_stale else SourceState.FRESH
        else:
            state = SourceState.UNAVAILABLE if answer.failure else SourceState.NOT_FOUND
        fetched_at = answer.fetched_at
        return Report(source, state, None if fetched_at is None else timestamp_at(fetched_at))

    def versions(self, source: PackageSource | None) -> Sequence[str] | None:
        if source is None:
            if self.known_project is UNREAD:
                self.start(PIWHEELS)
            return first_known(self._merged_versions, self._piwheels_versions)
        if source is PYPI:
            return listing.ascending if (listing := self.listing()) else ()
        self.require_piwheels()
        return self._piwheels_versions() or ()

    def _merged_versions(self) -> Sequence[str] | None:
        if (listing := self.listing()) is None:
            return None
        try:
            joined = self.joined()
        except UpstreamUnavailableError:
            joined = None
        return listing.ascending if joined is None else joined[1].merged(listing)

    def _piwheels_versions(self) -> Sequence[str] | None:
        if (joined := self.joined()) is None:
            return None
        listing, respelled = joined[0], joined[1].release_of
        if not respelled:
            return listing.ascending
        return sorted({respelled.get(v, v) for v in listing.versions}, key=version_key)

    def current_versions(self) -> Sequence[str]:
        def on_pypi() -> Sequence[str] | None:
            return listing.ascending if (listing := self.listing()) else None

        return first_known(on_pypi, self._piwheels_versions) or ()

    def listed(self, version: str) -> MergedRelease:
        return MergedRelease(self, version)

    def each_listed(self, versions: Iterable[str]) -> list[ReleaseView]:
        return list(map(MergedRelease, repeat(self), versions))

    def release(self, version: str, *, exact_first: bool = True) -> MergedRelease | None:
        def on_pypi() -> str | None:
            listing = self.listing()
            return listing.find(version, exact_first=exact_first) if listing else None

        def on_piwheels() -> str | None:
            joined = self.joined()
            return joined[0].find(version, exact_first=exact_first) if joined else None

        found = first_known(on_pypi, on_piwheels)
        return None if found is None else MergedRelease(self, found)

    def latest(self, source: PackageSource | None = None) -> MergedRelease | None:
        project = None if source is PIWHEELS else self.known_project
        if project is UNREAD:
            try:
                project = self.project()
            except UpstreamUnavailableError:
                project = None  # Raised again below, unless piwheels can answer.
        if project is not None and project.latest is not None:
            return MergedRelease(self, project.latest.version)
        versions = self.current_versions() if source is None else self.versions(source) or ()
        latest = latest_version(versions, lambda version: self.listed(version).is_yanked)
        return None if latest is None else MergedRelease(self, latest)

    def file(self, key: FileKey) -> FileRecord | None:
        if key.source is PYPI:
            listing = self.listing()
        else:
            self.require_piwheels()
            listing = joined[0] if (joined := self.joined()) else None
        for version in listing.equal_to(key.version) if listing else ():
            release = listing and listing.read(version, self.reader.pace)
            for file in release.files if release else ():
                if file.filename == key.filename:
                    return file
        return None

    def release_of(self, file: FileRecord) -> MergedRelease:
        listing = self.listing_if_up()
        return MergedRelease(self, (listing and listing.find(file.version)) or file.version)

    def file_dependencies(self, file: FileRecord) -> tuple[Dependency, ...] | None:
        return metadata.dependencies if (metadata := self.wheel_metadata(file)) else None

    def provenance(self, file: FileRecord) -> Provenance | None:
        page = self.simple_page() if file.source is PYPI else None
        url = page.provenance_urls.get(file.filename) if page else None
        if url is None:
            return None
        found: Provenance | None = self.reader.read(
            Address(PYPI, Kind.PROVENANCE, self.name, file.filename, url)
        )
        return found

    def metadata(self) -> Metadata:
        project = self.project()
        if project is not None and project.latest is not None:
            return project.latest.metadata
        latest = self.latest() if project else None
        return NO_METADATA if latest is None else latest.metadata()

    def summary(self) -> str | None:
        project = self.known_project
        latest = None if project is UNREAD or project is None else project.latest
        if latest is not None and latest.metadata.summary is not None:
            return latest.metadata.summary
        return first_known(self._declared_summary, self._copied_summary)

    def _declared_summary(self) -> str | None:
        return self.metadata().summary

    def _copied_summary(self) -> str | None:
        try:
            builds = self.builds()
        except UpstreamUnavailableError:
            # PyPI's word that there is none stands without its copy.
            if self.project() is None:
                raise
            return None
        return None if builds is None else builds.summary

    def requires_python(self) -> str | None:
        latest = self.latest() if self.project() else None
        return None if latest is None else latest.requires_python()

    def dependencies(self) -> tuple[Dependency, ...] | None:
        return latest.dependencies() if (latest := self.latest()) else None

    def dependency_names(self) -> Sequence[str] | None:
        return latest.dependency_names() if (latest := self.latest()) else None


class UnknownPackage(MergedPackage):
    """One from a repository that this gateway does not speak for. No source is asked."""

    def start(self, source: PackageSource, kind: Kind = PROJECT) -> None:
        """There is nothing to fetch."""

    def project(self) -> None:
        return None

    def builds(self) -> None:
        return None

    def _report(self, source: PackageSource) -> Report:
        return Report(source, SourceState.NOT_FOUND, None)
