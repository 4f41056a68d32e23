"""Where a release runs: its wheels, the Pythons that it supports, and its verdict on a machine."""

from collections.abc import Sequence

import strawberry
from strawberry import Private

from wheelgraph_schema.model.enums import CompatibilityVerdict, PackageSource, WheelSystem
from wheelgraph_schema.model.pythons import Python
from wheelgraph_schema.model.targets import runs_on
from wheelgraph_schema.model.wheel_matrix import Matrix, system_minimums
from wheelgraph_schema.types.declare import field, resolver
from wheelgraph_schema.types.file import File
from wheelgraph_schema.types.references import ReleaseRef

_CLASSIFIER = "Programming Language :: Python :: "


@strawberry.type(description="A release's wheels from one source, for one system and processor.")
class WheelSupport:
    source: PackageSource = field("The index that offers them.")
    system: WheelSystem = field("The operating system.")
    architecture: str | None = field(
        "The processor, spelled alike on all systems: x86_64, x86, arm64, armv7l and so on. "
        "A wheel for several, such as universal2, is in the row of each. Null for ANY."
    )
    minimum_system_version: str | None = field(
        "The oldest glibc, musl or macOS that any of these wheels takes. Null if none says."
    )
    pythons: list[str] = field(
        "For a person to read, in this order: 3.11, 3.13t, 3.9+ (abi3), PyPy 3.10, any 3."
    )
    files: list[File] = field("The wheels, in file name order.")


def rows_of(matrix: Matrix[File]) -> list[WheelSupport]:
    minimums = system_minimums(matrix)
    return [
        WheelSupport(
            source=place.source,
            system=place.system,
            architecture=place.architecture,
            minimum_system_version=minimums.get(place),
            pythons=[str(each) for each in sorted({cell.interpreter for cell in cells})],
            files=list({cell.file.filename: cell.file for cell in cells}.values()),
        )
        for place, cells in matrix.items()
    ]


@strawberry.type(
    description="What a release's authors offer for one version of CPython, on any machine. "
    "piwheels' builds count only for a release that the index does not list."
)
class PythonSupport:
    release: Private[ReleaseRef]
    python: Private[Python]
    files: Private[Sequence[File]]

    @resolver(
        "Whether requiresPython admits it, or there is none. 3.11 stands for its latest patch."
    )
    async def is_allowed(self) -> bool:
        if not self.files:
            return self.python.is_admitted_by(await self.release.find_requires_python())
        return self.python.may_install(self.files)

    @resolver("Whether a classifier names its major and minor version. Null when none are known.")
    async def is_declared(self) -> bool | None:
        classifiers = (await self.release.metadata()).classifiers
        wanted = f"{_CLASSIFIER}{self.python.major}.{self.python.minor}"
        return None if classifiers is None else wanted in classifiers

    @resolver("Whether the tags of a wheel for some platform accept it, as abi3's may.")
    def has_binary_wheel(self) -> bool:
        return any(runs_on(self.python, file) for file in self.files if not _is_pure(file))

    @resolver("Whether the tags of a wheel for any platform accept it.")
    def has_pure_wheel(self) -> bool:
        return any(runs_on(self.python, file) for file in self.files if _is_pure(file))


def _is_pure(file: File) -> bool:
    return "any" in file.platform_tags


@strawberry.type(description="Whether a release installs on one machine.")
class ReleaseCompatibility:
    """The fields of the model's `Compatibility` record."""

    verdict: CompatibilityVerdict = field("What an installer would find.")
    reason: str = field("Why, in a sentence or two, for a person to read.")
    file: File | None = field("The same as the release's `bestFile`.")
