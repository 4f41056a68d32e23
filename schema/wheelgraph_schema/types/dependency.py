"""Dependencies, which can be followed to their packages."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Annotated

import strawberry

from wheelgraph_schema.context import Context
from wheelgraph_schema.model.dependencies import Dependency
from wheelgraph_schema.model.names import parse_name
from wheelgraph_schema.model.versions import read_specifier
from wheelgraph_schema.types import release_selection
from wheelgraph_schema.types.declare import Info, about, field, resolver
from wheelgraph_schema.types.references import PackageRef, ReleaseRef
from wheelgraph_schema.types.target import CompatibleArgument, InstallTargetInput, target_of

ExtrasArgument = Annotated[
    list[str] | None, about("Only what installs with just these extras; [] for none.")
]
MarkerTargetArgument = Annotated[
    InstallTargetInput | None, about("Only those whose marker can hold there.")
]


@strawberry.type(description="One requirement that a release or a wheel declares.")
class PackageDependency:
    """The fields of the model's `Dependency` record."""

    requirement: str = field("As published.")
    is_valid: bool = field(
        "False when it is not PEP 508; the other fields then hold what could be read."
    )
    name: str | None = field("Normalized.")
    specifier: str | None = field("Such as >=1.21.0; null when any version will do.")
    extras: list[str] = field("The extras it asks of the dependency.")
    marker: str | None = field("The PEP 508 condition under which it applies.")
    for_extras: list[str] = field(
        "The extras of the dependent that bring it in; [] when it needs none."
    )
    url: str | None = field(
        "For a direct reference over http(s) or version control. Never fetched."
    )

    @resolver("The package of that name; null when no source has it.")
    @staticmethod
    async def package(root: Dependency, info: Info) -> PackageRef | None:
        return await info.context.package(root.name) if root.name else None

    @resolver(
        "The highest release that is not yanked and fits; a prerelease only as PEP 440 allows. "
        "Null for a direct reference."
    )
    @staticmethod
    async def best_match(
        root: Dependency, info: Info, compatible_with: CompatibleArgument = None
    ) -> ReleaseRef | None:
        target = target_of(compatible_with, "compatibleWith")
        if root.name is None or root.is_direct_reference:
            return None
        if (package := await info.context.package(root.name)) is None:
            return None
        return await release_selection.best_match(package, read_specifier(root.specifier), target)


async def select_dependencies(
    context: Context,
    find: Callable[[], Awaitable[Sequence[Dependency] | None]],
    extras: list[str] | None,
    target_input: InstallTargetInput | None,
) -> Sequence[Dependency] | None:
    """The dependencies that apply. The arguments are checked before `find` can cost a request."""
    target = target_of(target_input)
    context.check_list_size(len(extras or ()), "extras")
    wanted = None if extras is None else {parse_name(extra, "extras") for extra in extras}
    declared = await find()
    await context.checkpoint()
    if declared is None or (wanted is None and target is None):
        return declared
    environment = target.environment if target else {}
    return [
        d for d in declared if d.can_apply(environment, d.for_extras if wanted is None else wanted)
    ]
