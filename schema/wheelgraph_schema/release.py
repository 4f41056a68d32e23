"""One version of a package."""

from collections.abc import Sequence
from typing import Annotated

from strawberry import Parent

from wheelgraph_schema import choices
from wheelgraph_schema.catalog import Need, ReleaseView
from wheelgraph_schema.core_metadata import CoreMetadata
from wheelgraph_schema.declare import about, field, object_type, resolver
from wheelgraph_schema.file import File
from wheelgraph_schema.model import versions
from wheelgraph_schema.model.advisories import Vulnerability
from wheelgraph_schema.model.enums import FileKind, PackageSource, PiwheelsBuildState
from wheelgraph_schema.model.files import FileRecord
from wheelgraph_schema.model.times import Timestamp
from wheelgraph_schema.node import Node
from wheelgraph_schema.references import PackageRef
from wheelgraph_schema.source import piwheels_unless_pypi_only
from wheelgraph_schema.target import InstallTargetInput, piwheels_for_a_pi, target_of
from wheelgraph_schema.vulnerability import PackageVulnerability


@object_type(
    ReleaseView,
    description="One version of a package, as both sources know it.",
    keys=["packageName version", "purl"],
)
class Release(Node, CoreMetadata):
    package_name: str = field("The normalized name of its package.")
    package: PackageRef = field("The package that it is a version of.", same_package=True)
    version: str = field("As PyPI spells it, else as piwheels does.")
    purl: str = field("Package URL, such as pkg:pypi/flask@3.0.0.")
    pypi_url: str | None = field("Its page on PyPI.")
    published_at: Timestamp | None = field(
        "Its first upload to PyPI; for a version that PyPI does not list, "
        "the date that piwheels gives."
    )
    is_latest: bool | None = field("Whether it is its package's `latestRelease`.")
    is_yanked: bool | None = field(
        "PyPI's word, else piwheels'. Null for a release with no files, of which PyPI says nothing."
    )
    yanked_reason: str | None = field("Why, when a reason was given.")
    sources: list[PackageSource] | None = field(
        "The sources that list this version.", need=Need.PIWHEELS
    )
    piwheels_build_state: PiwheelsBuildState | None = field(
        "Null when piwheels does not list this version.", need=Need.PIWHEELS
    )
    piwheels_skip_reason: str | None = field(
        "In piwheels' words. It can stand beside wheels built earlier.", need=Need.PIWHEELS
    )

    @resolver("Whether it is an alpha, a beta, a release candidate or a development release.")
    @staticmethod
    def is_prerelease(release: Parent[ReleaseView]) -> bool:
        return versions.is_prerelease(release.version)

    @resolver(
        "PyPI's files, then piwheels', each in file name order.",
        list[File] | None,
        need=piwheels_unless_pypi_only,
        bare=ReleaseView.files,
        same_package=True,
    )
    @staticmethod
    def files(
        release: Parent[ReleaseView],
        source: Annotated[
            PackageSource | None, about("Only this source's; its outage is then an error.")
        ] = None,
        kind: Annotated[FileKind | None, about("Only files of this format.")] = None,
        compatible_with: Annotated[
            InstallTargetInput | None, about("Only wheels that install there.")
        ] = None,
    ) -> Sequence[FileRecord] | None:
        if kind is None and compatible_with is None:
            return release.files(source)
        target = target_of(compatible_with, "compatibleWith")
        if (files := release.files(source)) is None:
            return None
        return [f for f in files if kind in (None, f.kind) and (not target or target.fits_wheel(f))]

    @resolver(
        "Null when no source can tell, which is not the same as none.",
        list[PackageVulnerability] | None,
    )
    @staticmethod
    def vulnerabilities(
        release: Parent[ReleaseView],
        include_withdrawn: Annotated[bool, about("Also those no longer held to be flaws.")] = False,
    ) -> Sequence[Vulnerability] | None:
        known = release.vulnerabilities()
        if known is None or include_withdrawn:
            return known
        return [flaw for flaw in known if flaw.withdrawn_at is None]

    @resolver(
        "The file an installer would take there: the best wheel, else the source archive.",
        File | None,
        need=piwheels_for_a_pi,
        same_package=True,
    )
    @staticmethod
    def best_file(
        release: Parent[ReleaseView],
        target: Annotated[InstallTargetInput, about("The machine to install on.")],
    ) -> FileRecord | None:
        return choices.best_file(release, target_of(target))
