"""What differs between two releases of a package."""

from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from typing import TYPE_CHECKING, Annotated, TypeVar

import strawberry
from strawberry import Private

from wheelgraph_schema.model.advisories import Vulnerability
from wheelgraph_schema.model.dependencies import Dependency
from wheelgraph_schema.model.enums import WheelSystem
from wheelgraph_schema.model.metadata import NO_METADATA
from wheelgraph_schema.model.versions import is_higher, read_specifier
from wheelgraph_schema.model.wheel_matrix import (
    Matrix,
    Place,
    difference,
    matrix_of,
    system_minimums,
)
from wheelgraph_schema.types.declare import field, resolver
from wheelgraph_schema.types.dependency import PackageDependency
from wheelgraph_schema.types.file import File
from wheelgraph_schema.types.findings import findings_of
from wheelgraph_schema.types.listing import HOW_MANY, parse_list_size
from wheelgraph_schema.types.references import ReleaseRef
from wheelgraph_schema.types.release_notes import ReleaseNotes, notes_between
from wheelgraph_schema.types.support import WheelSupport, rows_of
from wheelgraph_schema.types.trust import publishers_of
from wheelgraph_schema.types.vulnerability import PackageVulnerability

if TYPE_CHECKING:
    from wheelgraph_schema.types.release import Release

T = TypeVar("T")

_IF_KNOWN = "Null when either side's are unknown."


@strawberry.type(description="A value that changed. Its field is null when the value did not.")
class ReleaseValueChange:
    before: str | None = field("Null when the release compared with has none.")
    after: str | None = field("Null when this release has none.")


@strawberry.type(description="A dependency whose requirements changed.")
class DependencyChange:
    name: str = field("Normalized. It is the whole requirement if no name can be read from that.")
    before: Sequence[Dependency] = field(
        "[] when it was added.", graphql_type=list[PackageDependency]
    )
    after: Sequence[Dependency] = field(
        "[] when it was removed.", graphql_type=list[PackageDependency]
    )


@strawberry.type(description="A change in the oldest system that a platform's wheels take.")
class SystemMinimumChange:
    system: WheelSystem = field("The operating system.")
    architecture: str | None = field("The processor, as in `wheelSupport`.")
    before: str = field("The oldest glibc, musl or macOS of the release compared with.")
    after: str = field("That of this release.")


@strawberry.type(
    description="What moving from one release to another brings. A part is null, with an error, "
    "when a side could not be found out. What is unknown is never reported as removed."
)
class ReleaseChanges:
    release: Private[ReleaseRef]
    since: ReleaseRef = field("The release compared with.", same_package=True)

    @resolver("Whether the release compared with has the higher version.")
    def is_downgrade(self) -> bool:
        return is_higher(self.since.version, self.release.version)

    @resolver(f"In name order, without those that differ only in spelling or order. {_IF_KNOWN}")
    async def dependencies(self) -> list[DependencyChange] | None:
        before, after = await self._both(lambda release: release.find_dependencies())
        if before is None or after is None:
            return None
        old, new = _by_name(before), _by_name(after)
        return [
            DependencyChange(name=name, before=old[name], after=new[name])
            for name in sorted(old.keys() | new.keys())
            if {each.meaning() for each in old[name]} != {each.meaning() for each in new[name]}
        ]

    @resolver("The Pythons that it supports. Another spelling of the same range is no change.")
    async def requires_python(self) -> ReleaseValueChange | None:
        before, after = await self._both(_requires_python)
        is_respelled = (read_specifier(before) or before) == (read_specifier(after) or after)
        return None if is_respelled else _change(before, after)

    @resolver("Its `licenseName`.")
    async def license(self) -> ReleaseValueChange | None:
        return _change(*await self._both(_license))

    @resolver("The trusted publisher's repository. `after` is null when provenance was lost.")
    async def publisher(self) -> ReleaseValueChange | None:
        return _change(*await self._both(_publisher))

    @resolver("False when neither has provenance, so that a null `publisher` proves nothing.")
    async def is_publisher_known(self) -> bool | None:
        return any(await self._both(_publisher))

    @resolver(f"Sorted. {_IF_KNOWN}")
    async def added_extras(self) -> list[str] | None:
        before, after = await self._both(_extras)
        return _extras_without(after, before)

    @resolver(f"Sorted. {_IF_KNOWN}")
    async def removed_extras(self) -> list[str] | None:
        return _extras_without(*await self._both(_extras))

    @resolver("Rows of `wheelSupport`, with only the Pythons that were gained there.")
    async def added_wheels(self) -> list[WheelSupport] | None:
        before, after = await self._both(_matrix)
        return rows_of(difference(after, before))

    @resolver("Rows of the other release's `wheelSupport`, with only the Pythons that were lost.")
    async def removed_wheels(self) -> list[WheelSupport] | None:
        return rows_of(difference(*await self._both(_matrix)))

    @resolver("The platforms for which both have wheels, but with another oldest libc or macOS.")
    async def system_minimums(self) -> list[SystemMinimumChange] | None:
        before, after = await self._both(_system_minimums)
        return [
            SystemMinimumChange(
                system=place.system, architecture=place.architecture, before=old, after=new
            )
            for place, old in before.items()
            if (new := after.get(place, old)) != old
        ]

    @resolver(
        f"Those that only the other release has. {_IF_KNOWN}", list[PackageVulnerability] | None
    )
    async def fixed_vulnerabilities(self) -> list[Vulnerability] | None:
        return _vulnerabilities_without(*await self._both(_vulnerabilities))

    @resolver(f"Those that only this release has. {_IF_KNOWN}", list[PackageVulnerability] | None)
    async def new_vulnerabilities(self) -> list[Vulnerability] | None:
        before, after = await self._both(_vulnerabilities)
        return _vulnerabilities_without(after, before)

    @resolver(f"Those that both releases have. {_IF_KNOWN}", list[PackageVulnerability] | None)
    async def remaining_vulnerabilities(self) -> list[Vulnerability] | None:
        before, after = await self._both(_vulnerabilities)
        return _vulnerabilities_without(after, _vulnerabilities_without(after, before))

    @resolver(
        "Those of each release after the older one, up to the newer one, newest first. "
        "Null when no repository is known."
    )
    async def release_notes(
        self, first: Annotated[int | None, HOW_MANY] = None
    ) -> list[ReleaseNotes] | None:
        return await notes_between(self.since, self.release, parse_list_size(first))

    async def _both(self, read: "Callable[[Release], Awaitable[T]]") -> tuple[T, T]:
        """A value of each side, the older first. Their documents are fetched together."""

        async def of(release: "Release") -> T:
            return await read(release)

        before, after = await self.release.package.context.gather(
            [of(self.since), of(self.release)]
        )
        return before, after


def _change(before: str | None, after: str | None) -> ReleaseValueChange | None:
    return None if before == after else ReleaseValueChange(before=before, after=after)


async def _requires_python(release: "Release") -> str | None:
    if await release.package.in_index(release.version) is None:
        raise await release.not_given("Python requirement")
    return await release.find_requires_python()


async def _license(release: "Release") -> str | None:
    if (metadata := await release.metadata()) is NO_METADATA:
        raise await release.not_given("licence")
    return metadata.license_name


async def _publisher(release: "Release") -> str | None:
    return next((each.repository or each.kind for each in await publishers_of(release)), None)


async def _extras(release: "Release") -> list[str] | None:
    return await release.find_extras(release.package.context)


async def _vulnerabilities(release: "Release") -> Sequence[Vulnerability] | None:
    """All of them, as one that is missing from a side would count as fixed or as new."""
    if (found := await findings_of(release)) and found.gap:
        raise found.gap
    return found.current if found else None


async def _matrix(release: "Release") -> Matrix[File]:
    return matrix_of(await release.files_from_all())


async def _system_minimums(release: "Release") -> dict[Place, str]:
    return system_minimums(matrix_of(await release.own_files()))


def _by_name(dependencies: Sequence[Dependency]) -> defaultdict[str, list[Dependency]]:
    found = defaultdict(list)
    for each in dependencies:
        found[each.name or each.requirement].append(each)
    return found


def _extras_without(own: Sequence[str] | None, others: Sequence[str] | None) -> list[str] | None:
    return None if own is None or others is None else sorted({*own} - {*others})


def _vulnerabilities_without(
    own: Sequence[Vulnerability] | None, others: Sequence[Vulnerability] | None
) -> list[Vulnerability] | None:
    if own is None or others is None:
        return None
    return [each for each in own if not any(map(each.is_same, others))]
