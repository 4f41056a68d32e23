"""One version of a package."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any
from urllib.parse import quote

import strawberry

from wheelgraph_schema.documents.catalog import BUILDS, VersionKey
from wheelgraph_schema.documents.package import first_known, if_up
from wheelgraph_schema.documents.records import ListedRelease, ReleaseStatus, VersionDetails
from wheelgraph_schema.model import keys, versions
from wheelgraph_schema.model.advisories import Vulnerability
from wheelgraph_schema.model.compatibility import Compatibility, judge
from wheelgraph_schema.model.dependencies import Dependency, required_names
from wheelgraph_schema.model.enums import (
    PIWHEELS,
    PYPI,
    WHEEL,
    FileKind,
    PackageSource,
    PiwheelsBuildState,
)
from wheelgraph_schema.model.errors import UpstreamUnavailableError
from wheelgraph_schema.model.files import is_named_for
from wheelgraph_schema.model.metadata import NO_METADATA, Metadata
from wheelgraph_schema.model.names import Name
from wheelgraph_schema.model.pythons import parse_python
from wheelgraph_schema.model.targets import Target
from wheelgraph_schema.model.times import Timestamp
from wheelgraph_schema.model.wheel_matrix import matrix_of
from wheelgraph_schema.types import release_selection
from wheelgraph_schema.types.changes import ReleaseChanges
from wheelgraph_schema.types.core_metadata import CoreMetadata
from wheelgraph_schema.types.declare import PackageDocument, about, field, resolver, struct
from wheelgraph_schema.types.file import File
from wheelgraph_schema.types.findings import findings_of
from wheelgraph_schema.types.fixed_release import fixed_release_of
from wheelgraph_schema.types.node import ID, Node
from wheelgraph_schema.types.references import PackageRef, ReleaseRef
from wheelgraph_schema.types.release_notes import ReleaseNotes, notes_of
from wheelgraph_schema.types.support import (
    PythonSupport,
    ReleaseCompatibility,
    WheelSupport,
    rows_of,
)
from wheelgraph_schema.types.target import InstallTargetInput, TargetArgument, target_of
from wheelgraph_schema.types.vulnerability import PackageVulnerability


def builds_if_listed(arguments: Mapping[str, Any]) -> PackageDocument | None:
    """The hint of a field that lists all sources unless it is given one."""
    return BUILDS if arguments["source"] in (None, PIWHEELS) else None


def builds_for_a_pi(arguments: Mapping[str, Any]) -> PackageDocument | None:
    """The hint of a field that reads piwheels only for a target that uses it, or when told to."""
    if source := arguments.get("source"):
        return BUILDS if source is PIWHEELS else None
    target = target_of(arguments.get("target") or arguments.get("compatible_with"))
    return BUILDS if target and target.uses_piwheels else None


@struct(
    strawberry.federation.type,
    description="One version of a package, as both sources know it.",
    keys=["packageName version", "purl"],
)
class Release(Node, CoreMetadata, eq=False):
    """A version of a package. Its facts are the index's, or piwheels' where the index has none."""

    __match_args__ = ()
    package_name: Annotated[Name, field("The normalized name of its package.", graphql_type=str)]
    package: Annotated[PackageRef, field("The package that it is a version of.", same_package=True)]
    version: Annotated[str, field("As PyPI spells it, else as piwheels does.")]

    @resolver(ID)
    async def id(self) -> strawberry.ID:
        listing = await if_up(self.package.index_listing())
        if listing is None or self.version not in listing.versions:
            listing = await if_up(self.package.builds_listing())
        is_twin = listing is not None and self.version in listing.equal_to(self.version)[1:]
        return strawberry.ID(keys.release_id(self.package_name, self.version, is_twin=is_twin))

    @resolver("Package URL, such as pkg:pypi/flask@3.0.0.")
    def purl(self) -> str:
        return keys.release_purl(self.package_name, self.version)

    @resolver("Its page on PyPI.")
    async def pypi_url(self) -> str | None:
        if (project := await self.package.project()) is None:
            return None
        if project.latest and project.latest.version == self.version and project.latest.page_url:
            return project.latest.page_url
        if project.pypi_url is None or await self._status_in_index() is None:
            return None
        return f"{project.pypi_url.rstrip('/')}/{quote(self.version, safe='+!')}/"

    @resolver(
        "Its first upload to PyPI; for a version that PyPI does not list, "
        "the date that piwheels gives."
    )
    async def published_at(self) -> Timestamp | None:
        status = await first_known(self._status_in_index, self._in_builds)
        return None if status is None else status.published_at

    @resolver("Whether it is its package's `latestRelease`.")
    async def is_latest(self) -> bool | None:
        latest = await self.package.latest_release()
        return None if latest is None else latest.version == self.version

    @resolver(
        "PyPI's word, else piwheels'. Null for a release with no files, of which PyPI says nothing."
    )
    async def is_yanked(self) -> bool | None:
        status = await first_known(self._status_in_index, self._in_builds)
        return None if status is None else status.is_yanked

    @resolver("Why, when a reason was given.")
    async def yanked_reason(self) -> str | None:
        try:
            return status.yanked_reason if (status := await self._status_in_index()) else None
        except UpstreamUnavailableError:
            # piwheels gives no reasons, but can tell that there is none to give.
            if await self.is_yanked():
                raise
            return None

    @resolver("The sources that list this version.", reads=BUILDS)
    async def sources(self) -> list[PackageSource] | None:
        return list(await self.package.in_each_source(self.version))

    @resolver("Null when piwheels does not list this version.", reads=BUILDS)
    async def piwheels_build_state(self) -> PiwheelsBuildState | None:
        if (listed := await self._in_builds()) is None:
            return None
        if listed.files:
            return PiwheelsBuildState.BUILT
        return PiwheelsBuildState.SKIPPED if listed.skip_reason else PiwheelsBuildState.NOT_BUILT

    @resolver("In piwheels' words. It can stand beside wheels built earlier.", reads=BUILDS)
    async def piwheels_skip_reason(self) -> str | None:
        return listed.skip_reason if (listed := await self._in_builds()) else None

    @resolver("Whether it is an alpha, a beta, a release candidate or a development release.")
    def is_prerelease(self) -> bool:
        return versions.is_prerelease(self.version)

    @resolver(
        "PyPI's files, then piwheels', each in file name order.",
        reads=builds_if_listed,
        same_package=True,
    )
    async def files(
        self,
        source: Annotated[
            PackageSource | None, about("Only this source's; its outage is then an error.")
        ] = None,
        kind: Annotated[FileKind | None, about("Only files of this format.")] = None,
        compatible_with: Annotated[
            InstallTargetInput | None, about("Only wheels that install there.")
        ] = None,
    ) -> Sequence[File] | None:
        target = target_of(compatible_with, "compatibleWith") if compatible_with else None
        files: Sequence[File] | None
        if source is None:
            join = self.package.loaded_join or await self.package.join()
            files = join.files.get(self.version) or await self.package.merge_files(self.version)
        else:
            files = await self.files_from(source)
        if files and (kind or target):
            await self.package.context.checkpoint()
            files = _matching(files, kind, target)
        return files

    @resolver(
        "What the index or OSV knows. If one is down, the other's list comes with a warning. "
        "Null when no source can tell, which is not the same as none.",
        list[PackageVulnerability] | None,
    )
    async def vulnerabilities(
        self,
        include_withdrawn: Annotated[
            bool, about("Also those no longer held to be vulnerabilities.")
        ] = False,
    ) -> Sequence[Vulnerability] | None:
        if (found := await findings_of(self)) is None:
            return None
        return [*found.current, *found.withdrawn] if include_withdrawn else found.current

    @resolver(
        "The lowest later release, not yanked, that fixes all of its vulnerabilities, as in an "
        "audit. Null when there is none or no need.",
        same_package=True,
    )
    async def fixed_release(
        self,
        vulnerability_id: Annotated[
            str | None, about("Any id of one vulnerability, to consider that one alone.")
        ] = None,
    ) -> ReleaseRef | None:
        return await fixed_release_of(self, vulnerability_id)

    @resolver(
        "The file an installer would take there: the best wheel, else the source archive.",
        reads=builds_for_a_pi,
        same_package=True,
    )
    async def best_file(self, target: TargetArgument) -> File | None:
        machine = target_of(target)
        return machine.best_file(await release_selection.candidate_files(self, machine))

    @resolver(
        "Where it has wheels: a row for each source, system and processor. [] when it has none.",
        reads=BUILDS,
        same_package=True,
    )
    async def wheel_support(self) -> list[WheelSupport] | None:
        if (files := await self.files()) is None:
            return None
        await self.package.context.checkpoint()
        # A source that is down is left out, unless the answer would then be that there are none.
        return rows_of(matrix_of(files) or matrix_of(await self.files_from_all()))

    @resolver("What it offers for one version of Python, on any machine.")
    async def python_support(
        self, version: Annotated[str, about("Such as 3.14, 3.11.2 or 3.14t.")]
    ) -> PythonSupport | None:
        python = parse_python(version, "version")
        return PythonSupport(release=self, python=python, files=await self.own_files())

    @resolver(
        "Whether it installs on a machine, and if not, why. Its dependencies are not looked at.",
        ReleaseCompatibility | None,
        reads=builds_for_a_pi,
        same_package=True,
    )
    async def compatibility(self, target: TargetArgument) -> Compatibility[File]:
        machine = target_of(target)
        return judge(machine, await release_selection.candidate_files(self, machine))

    @resolver(
        "How it differs from another release. Null when there is no such release.",
        same_package=True,
    )
    async def changes_since(
        self,
        version: Annotated[
            str | None, about("An older or a newer one; by default, the final release before it.")
        ] = None,
    ) -> ReleaseChanges | None:
        if version is None:
            since = await release_selection.final_before(self)
        else:
            since = await self.package.find_release(versions.parse_version(version))
        return None if since is None else ReleaseChanges(release=self, since=since)

    @resolver("What its authors wrote about it on their code host. The newest can be missing.")
    async def release_notes(self) -> ReleaseNotes | None:
        return found[0] if (found := await notes_of(self.package, [self.version], 1)) else None

    async def not_given(self, what: str) -> UpstreamUnavailableError:
        """The error for a value that no source gives, as a null would say that there is none."""
        reason = f"it does not give the {what} of {self.version}"
        return (await self.package.index()).unavailable(self.package_name, reason)

    async def own_files(self) -> Sequence[File]:
        """The files that its authors published, or else those that piwheels built from them."""
        listed = await self._in_index() or await self._in_builds()
        return listed.files if listed else ()

    async def files_from_all(self) -> list[File]:
        """The files of the sources that are turned on. It is an error when one is down."""
        self.package.prefetch_builds()
        listings = (await self._in_index(), await self._in_builds())
        return [file for listed in listings if listed for file in listed.files]

    async def files_from(self, source: PackageSource) -> Sequence[File]:
        """One source's files. It is an error when that source is down or turned off."""
        if source is PYPI:
            listed = await self._in_index()
        else:
            listed = await self._in_builds() if await self.package.listing(source) else None
        return listed.files if listed else ()

    async def details(self) -> VersionDetails | None:
        """What PyPI's JSON says of it. The project document has that for the latest release."""
        project = await self.package.project()
        if project is None or project.is_simple_page:
            return None
        if project.latest is not None and project.latest.version == self.version:
            return project.latest
        listing = await self.package.index_listing()
        if listing is None or self.version not in listing.versions:
            return None
        key = VersionKey(self.package_name, self.version)
        return await self.package.context.loader.load((await self.package.index()).version, key)

    async def metadata(self) -> Metadata:
        if details := await self.details():
            return details.metadata
        return await self._index_wheel_metadata() or NO_METADATA

    async def find_requires_python(self) -> str | None:
        project = await self.package.project()
        is_described = project and project.latest and project.latest.version == self.version
        if not is_described and (listed := await self._in_index()):
            # Each file repeats its release's value, which saves a request.
            declared = {file.requires_python for file in listed.files}
            if len(declared) == 1 and (listed.states_requires_python or None not in declared):
                return declared.pop()
        return (await self.metadata()).requires_python

    async def find_dependencies(self) -> tuple[Dependency, ...] | None:
        return await first_known(self._index_dependencies, self._built_dependencies)

    async def find_dependency_names(self) -> Sequence[str] | None:
        async def from_index() -> Sequence[str] | None:
            return _names_of(await self._index_dependencies())

        async def from_builds() -> Sequence[str] | None:
            files = listed.files if (listed := await self._in_builds()) else ()
            known = [names for f in files if (names := f.listed_dependency_names) is not None]
            if known:
                return sorted({name for names in known for name in names})
            return _names_of(await self._built_dependencies())

        return await first_known(from_index, from_builds)

    async def _in_index(self) -> ListedRelease | None:
        return await self.package.in_index(self.version)

    async def _status_in_index(self) -> ReleaseStatus | None:
        return await self.package.status_in_index(self.version)

    async def _in_builds(self) -> ListedRelease | None:
        return await self.package.in_builds(self.version)

    async def _index_wheel_metadata(self) -> Metadata | None:
        wheels = [f for f in await self.files_from(PYPI) if f.kind is WHEEL and is_named_for(f)]
        advertised = [wheel for wheel in wheels if wheel.has_metadata]
        project = await self.package.project()
        # Other indexes than PyPI may serve what they do not advertise.
        may_guess = project is not None and (project.is_simple_page or project.is_from_mirror)
        return await self._metadata_of_one(advertised or (wheels if may_guess else ()))

    async def _metadata_of_one(self, wheels: Sequence[File]) -> Metadata | None:
        # A wheel for any platform speaks for the release better than one built for a single one.
        wheel = min(wheels, key=lambda file: file.platform_tags != ("any",), default=None)
        return None if wheel is None else await wheel.metadata(self.package.context)

    async def _index_dependencies(self) -> tuple[Dependency, ...] | None:
        details = await self.details()
        await self.package.context.checkpoint()  # Requirements are parsed on first use.
        if details is not None and details.metadata.requires_dist is not None:
            return details.metadata.dependencies
        if (metadata := await self._index_wheel_metadata()) and metadata.requires_dist is not None:
            return metadata.dependencies
        # PyPI keeps what the first upload declared, and a wheel always declares its own.
        dated = [file for file in await self.files_from(PYPI) if file.uploaded_at]
        first = min(dated, key=lambda f: (f.uploaded_at, f.kind is WHEEL), default=None)
        if details and details.declares_no_dependencies and first and first.kind is WHEEL:
            return () if (project := await self.package.project()) and project.is_pypis else None
        return None

    async def _built_dependencies(self) -> tuple[Dependency, ...] | None:
        listed = await self._in_builds()
        metadata = await self._metadata_of_one(listed.files) if listed else None
        return None if metadata is None else metadata.dependencies


def _matching(files: Sequence[File], kind: FileKind | None, target: Target | None) -> list[File]:
    return [f for f in files if kind in (None, f.kind) and (not target or target.fits_wheel(f))]


def _names_of(declared: Sequence[Dependency] | None) -> Sequence[str] | None:
    return None if declared is None else required_names(declared)
