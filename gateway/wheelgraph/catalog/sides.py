"""The two sources' documents for one package, each read when it is first needed."""

from typing import Any

from msgspec.structs import replace

from wheelgraph.catalog.join import Join, join
from wheelgraph.catalog.reader import Reader
from wheelgraph.sources.documents import Address, Kind
from wheelgraph.sources.records import ListedRelease, Listing, Project, in_name_order
from wheelgraph.sources.wheel_metadata import metadata_url
from wheelgraph_schema.catalog import PackageView
from wheelgraph_schema.model.enums import PIWHEELS, PYPI, WHEEL, PackageSource, PackageStatus
from wheelgraph_schema.model.errors import UpstreamUnavailableError
from wheelgraph_schema.model.files import FileRecord
from wheelgraph_schema.model.metadata import Metadata

PROJECT = Kind.PROJECT
UNREAD: Any = object()


class Sides(PackageView):
    """Every method here raises `UpstreamUnavailableError` when its source is down."""

    reader: Reader
    known_project: Project | None = UNREAD
    known_listing: Listing | None = UNREAD
    _builds: Project | None = UNREAD
    known_join: tuple[Listing, Join] | None = UNREAD

    @property
    def consults_piwheels(self) -> bool:
        return self.reader.uses_piwheels

    def start(self, source: PackageSource, kind: Kind = PROJECT) -> None:
        if source is PIWHEELS:
            is_needed = self._builds is UNREAD and self.reader.uses_piwheels
        else:
            is_needed = self.known_project is UNREAD or kind is not PROJECT
        if is_needed:
            self.reader.start(Address(source, kind, self.name))

    def project(self) -> Project | None:
        if self.known_project is UNREAD:
            self.known_project = self.reader.read(Address(PYPI, PROJECT, self.name), self)
        return self.known_project

    def builds(self) -> Project | None:
        """piwheels' document."""
        if self._builds is UNREAD:
            address = Address(PIWHEELS, PROJECT, self.name)
            self._builds = self.reader.read(address, self) if self.reader.uses_piwheels else None
        return self._builds

    def simple_page(self) -> Project | None:
        project = self.project()
        if project is None or project.is_simple_page:
            return project
        page: Project | None = self.reader.read(Address(PYPI, Kind.SIMPLE, self.name), self)
        return page

    def listing(self) -> Listing | None:
        """PyPI's releases."""
        if self.known_listing is UNREAD:
            project = self.project()
            if project is not None and project.listing is None:
                project = self.simple_page()
                if project is None:
                    raise UpstreamUnavailableError(PYPI, self.name, "it gave no list of releases")
            self.known_listing = None if project is None else project.listing
        return self.known_listing

    def listing_if_up(self) -> Listing | None:
        try:
            return self.listing()
        except UpstreamUnavailableError:
            return None

    def joined(self) -> tuple[Listing, Join] | None:
        """piwheels' releases, and how they line up with PyPI's as far as those can be had."""
        if self.known_join is UNREAD:
            if self.known_listing is UNREAD:
                self.start(PIWHEELS)  # So that it does not wait for PyPI's answer.
            listing = self.listing_if_up()
            # piwheels may still offer what PyPI has found to be unsafe.
            is_quarantined = (
                listing is not None
                and self.known_project is not None
                and self.known_project.status is PackageStatus.QUARANTINED
            )
            builds = None if is_quarantined else self.builds()
            built = None if builds is None else builds.listing
            self.known_join = None if built is None else (built, join(listing, built))
        return self.known_join

    def on_pypi(self, version: str) -> ListedRelease | None:
        listing = self.known_listing if self.known_listing is not UNREAD else self.listing()
        return None if listing is None else listing.read(version, self.reader.pace)

    def on_piwheels(self, version: str) -> ListedRelease | None:
        joined = self.known_join if self.known_join is not UNREAD else self.joined()
        if joined is None:
            return None
        found = None
        for spelling in joined[1].piwheels_versions(version):
            if entry := joined[0].read(spelling, self.reader.pace):
                found = entry if found is None else _with_files_of(found, entry)
        return found

    def on_both(self, version: str) -> tuple[ListedRelease | None, ListedRelease | None]:
        """What could be had. It is an error only when an outage leaves nothing."""
        try:
            on_piwheels = self.on_piwheels(version)
        except UpstreamUnavailableError:
            if (on_pypi := self.on_pypi(version)) is None:
                raise
            return on_pypi, None
        try:
            return self.on_pypi(version), on_piwheels
        except UpstreamUnavailableError:
            if on_piwheels is None:
                raise
            return None, on_piwheels

    def require_piwheels(self) -> None:
        if not self.reader.uses_piwheels:
            raise UpstreamUnavailableError(PIWHEELS, self.name, "it is turned off in the settings")

    def wheel_metadata(self, file: FileRecord) -> Metadata | None:
        if file.kind is not WHEEL or file.has_metadata is False or file.url is None:
            return None
        url, sha256 = metadata_url(file.url), file.metadata_sha256
        found: Metadata | None = self.reader.read(
            Address(file.source, Kind.METADATA, self.name, file.filename, url, sha256)
        )
        return found


def _with_files_of(release: ListedRelease, other: ListedRelease) -> ListedRelease:
    return replace(release, files=in_name_order([*release.files, *other.files]))
