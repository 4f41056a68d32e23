"""A release: PyPI's word, else piwheels'."""

from collections.abc import Sequence
from urllib.parse import quote

from wheelgraph.catalog.fallback import first_known
from wheelgraph.catalog.sides import UNREAD, Sides
from wheelgraph.sources.documents import Address, Kind
from wheelgraph.sources.records import ListedRelease, VersionDetails
from wheelgraph_schema.catalog import ReleaseView
from wheelgraph_schema.model.advisories import Vulnerability
from wheelgraph_schema.model.dependencies import Dependency, required_names
from wheelgraph_schema.model.enums import PIWHEELS, PYPI, WHEEL, PackageSource, PiwheelsBuildState
from wheelgraph_schema.model.errors import UpstreamUnavailableError
from wheelgraph_schema.model.files import FileRecord
from wheelgraph_schema.model.keys import release_id
from wheelgraph_schema.model.metadata import NO_METADATA, Metadata
from wheelgraph_schema.model.times import Timestamp


class MergedRelease(ReleaseView):
    package: Sides

    def _on_pypi(self) -> ListedRelease | None:
        return self.package.on_pypi(self.version)

    def _on_piwheels(self) -> ListedRelease | None:
        return self.package.on_piwheels(self.version)

    def _listed(self) -> ListedRelease | None:
        return first_known(self._on_pypi, self._on_piwheels)

    @property
    def id(self) -> str:
        listing = self.package.listing_if_up()
        if listing is None or self.version not in listing.versions:
            try:
                listing = joined[0] if (joined := self.package.joined()) else None
            except UpstreamUnavailableError:
                listing = None
        is_twin = listing is not None and self.version in listing.equal_to(self.version)[1:]
        return release_id(self.package.name, self.version, is_twin=is_twin)

    @property
    def pypi_url(self) -> str | None:
        project = self.package.project()
        if project is None:
            return None
        if project.latest and project.latest.version == self.version and project.latest.page_url:
            return project.latest.page_url
        if project.pypi_url is None or self._on_pypi() is None:
            return None
        return f"{project.pypi_url.rstrip('/')}/{quote(self.version, safe='+!')}/"

    @property
    def published_at(self) -> Timestamp | None:
        return listed.published_at if (listed := self._listed()) else None

    @property
    def is_latest(self) -> bool | None:
        return latest.version == self.version if (latest := self.package.latest()) else None

    @property
    def is_yanked(self) -> bool | None:
        return listed.is_yanked if (listed := self._listed()) else None

    @property
    def yanked_reason(self) -> str | None:
        try:
            return listed.yanked_reason if (listed := self._on_pypi()) else None
        except UpstreamUnavailableError:
            # piwheels gives no reasons, but can tell that there is none to give.
            if self.is_yanked:
                raise
            return None

    @property
    def sources(self) -> list[PackageSource]:
        return [
            s
            for s, listed in zip((PYPI, PIWHEELS), self.package.on_both(self.version), strict=True)
            if listed
        ]

    @property
    def piwheels_build_state(self) -> PiwheelsBuildState | None:
        if (listed := self._on_piwheels()) is None:
            return None
        if listed.files:
            return PiwheelsBuildState.BUILT
        return PiwheelsBuildState.SKIPPED if listed.skip_reason else PiwheelsBuildState.NOT_BUILT

    @property
    def piwheels_skip_reason(self) -> str | None:
        return listed.skip_reason if (listed := self._on_piwheels()) else None

    def files(self, source: PackageSource | None = None) -> Sequence[FileRecord] | None:
        if source is None:
            listing, joined = self.package.known_listing, self.package.known_join
            # Asked once for each release on a page, so the usual cases make no further call.
            if listing is not None and listing is not UNREAD and joined is not UNREAD:
                on_pypi = listing.entries.get(self.version)
                if type(on_pypi) is ListedRelease:
                    if joined is None or self.version in joined[1].without_wheels:
                        return on_pypi.files
                    built = joined[0].entries.get(self.version)
                    if type(built) is ListedRelease and built.files and not joined[1].release_of:
                        return on_pypi.files + built.files
            return self._files_of_both()
        if source is PYPI:
            listed = self.package.on_pypi(self.version)
        else:
            self.package.require_piwheels()
            listed = self.package.on_piwheels(self.version)
        return () if listed is None else listed.files

    def _files_of_both(self) -> Sequence[FileRecord] | None:
        on_pypi, on_piwheels = self.package.on_both(self.version)
        joined = self.package.known_join
        has_wheels = on_piwheels is not None and on_piwheels.files
        # Only what PyPI lists, so that clients' keys cannot make the set grow.
        if on_pypi and joined is not UNREAD and joined and not has_wheels:
            joined[1].without_wheels.add(on_pypi.version)
        found = [listed.files for listed in (on_pypi, on_piwheels) if listed is not None]
        return sum(found, ()) if found else None

    def _details(self) -> VersionDetails | None:
        package = self.package
        project = package.project()
        if project is None or project.is_simple_page:
            return None
        if project.latest is not None and project.latest.version == self.version:
            return project.latest
        listing = package.listing()
        if listing is None or self.version not in listing.versions:
            return None
        details: VersionDetails | None = package.reader.read(
            Address(PYPI, Kind.VERSION, package.name, self.version)
        )
        return details

    def vulnerabilities(self) -> Sequence[Vulnerability] | None:
        return details.vulnerabilities if (details := self._details()) else None

    def metadata(self) -> Metadata:
        if details := self._details():
            return details.metadata
        return self._pypi_wheel_metadata() or NO_METADATA

    def _pypi_wheel_metadata(self) -> Metadata | None:
        files = self.files(PYPI) or ()
        wheels = [file for file in files if file.kind is WHEEL and file.has_metadata]
        project = self.package.project()
        if not wheels and project is not None and project.is_simple_page:
            # There is nothing else to go by, and an index may serve what it does not advertise.
            wheels = [file for file in files if file.kind is WHEEL]
        return self._metadata_of_one(wheels)

    def _metadata_of_one(self, wheels: Sequence[FileRecord]) -> Metadata | None:
        # A wheel for any platform speaks for the release better than one built for a single one.
        wheel = min(wheels, key=lambda file: file.platform_tags != ("any",), default=None)
        return None if wheel is None else self.package.wheel_metadata(wheel)

    def summary(self) -> str | None:
        return self.metadata().summary

    def requires_python(self) -> str | None:
        project = self.package.project()
        if project is None or project.latest is None or project.latest.version != self.version:
            # Each file repeats its release's value, which saves a request.
            declared = {file.requires_python for file in self.files(PYPI) or ()}
            if len(declared) == 1 and None not in declared:
                return declared.pop()
        return self.metadata().requires_python

    def dependencies(self) -> tuple[Dependency, ...] | None:
        return first_known(self._pypi_dependencies, self._piwheels_dependencies)

    def _pypi_dependencies(self) -> tuple[Dependency, ...] | None:
        details = self._details()
        if details is not None and details.metadata.requires_dist is not None:
            return details.metadata.dependencies
        if (metadata := self._pypi_wheel_metadata()) and metadata.requires_dist is not None:
            return metadata.dependencies
        # PyPI keeps what the first upload declared, and a wheel always declares its own.
        dated = [file for file in self.files(PYPI) or () if file.uploaded_at]
        first = min(dated, key=lambda f: (f.uploaded_at, f.kind is WHEEL), default=None)
        if details and details.declares_no_dependencies and first and first.kind is WHEEL:
            return ()
        return None

    def _piwheels_dependencies(self) -> tuple[Dependency, ...] | None:
        listed = self._on_piwheels()
        metadata = self._metadata_of_one(listed.files) if listed else None
        return None if metadata is None else metadata.dependencies

    def dependency_names(self) -> Sequence[str] | None:
        def names_of(declared: tuple[Dependency, ...] | None) -> Sequence[str] | None:
            return None if declared is None else required_names(declared)

        return first_known(
            lambda: names_of(self._pypi_dependencies()),
            self._names_that_piwheels_lists,
            lambda: names_of(self._piwheels_dependencies()),
        )

    def _names_that_piwheels_lists(self) -> Sequence[str] | None:
        files = listed.files if (listed := self._on_piwheels()) else ()
        known = [names for file in files if (names := file.listed_dependency_names) is not None]
        return sorted({name for names in known for name in names}) if known else None
