"""Dependencies, which can be followed to their packages."""

from collections.abc import Callable, Sequence
from typing import Annotated

from strawberry import Parent

from wheelgraph_schema import choices
from wheelgraph_schema.catalog import Catalog, PackageView, ReleaseView
from wheelgraph_schema.declare import Info, about, field, object_type, resolver
from wheelgraph_schema.lookup import find_package
from wheelgraph_schema.model.dependencies import Dependency
from wheelgraph_schema.model.names import parse_name
from wheelgraph_schema.model.versions import read_specifier
from wheelgraph_schema.references import PackageRef, ReleaseRef
from wheelgraph_schema.target import InstallTargetInput, target_of

ExtrasArgument = Annotated[
    list[str] | None, about("Only what installs with just these extras; [] for none.")
]
TargetArgument = Annotated[
    InstallTargetInput | None, about("Only those whose marker can hold there.")
]


@object_type(Dependency, description="One requirement that a release or a wheel declares.")
class PackageDependency:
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

    @resolver("The package of that name; null when no source has it.", PackageRef | None)
    @staticmethod
    def package(dependency: Parent[Dependency], info: Info) -> PackageView | None:
        return find_package(info.context, "name", dependency.name) if dependency.name else None

    @resolver(
        "The highest release that is not yanked and fits; a prerelease only as PEP 440 allows. "
        "Null for a direct reference.",
        ReleaseRef | None,
    )
    @staticmethod
    def best_match(
        dependency: Parent[Dependency],
        info: Info,
        compatible_with: Annotated[
            InstallTargetInput | None, about("Only releases with a wheel that installs there.")
        ] = None,
    ) -> ReleaseView | None:
        target = target_of(compatible_with, "compatibleWith")
        if dependency.name is None or dependency.is_direct_reference:
            return None
        info.context.pace()
        package = info.context.package(dependency.name)
        return choices.best_match(package, read_specifier(dependency.specifier), target)


def select_dependencies(
    catalog: Catalog,
    read: Callable[[], Sequence[Dependency] | None],
    extras: list[str] | None,
    target_input: InstallTargetInput | None,
) -> Sequence[Dependency] | None:
    """Checks the arguments before `read` can cost a request."""
    target = target_of(target_input)
    catalog.check_list_size(len(extras or ()), "extras")
    wanted = None if extras is None else {parse_name(extra, "extras") for extra in extras}
    catalog.pace()
    declared = read()
    if declared is None or (wanted is None and target is None):
        return declared
    environment = target.environment if target else {}
    return [
        d for d in declared if d.can_apply(environment, d.for_extras if wanted is None else wanted)
    ]
