"""The root fields that find packages, releases and files."""

from collections.abc import Awaitable, Iterable
from typing import Annotated

import strawberry

from wheelgraph_schema.context import Context
from wheelgraph_schema.documents.catalog import PROJECT
from wheelgraph_schema.documents.package import if_up
from wheelgraph_schema.model.errors import BadInputError, quoted
from wheelgraph_schema.model.keys import FileKey, PackageKey, Purl, parse_id, parse_purl
from wheelgraph_schema.model.names import Name, parse_name
from wheelgraph_schema.model.presets import PRESETS, Preset
from wheelgraph_schema.model.versions import parse_version
from wheelgraph_schema.types.declare import Info, about, resolver
from wheelgraph_schema.types.node import Node
from wheelgraph_schema.types.package import Package
from wheelgraph_schema.types.release import Release
from wheelgraph_schema.types.target import InstallTarget

NameArgument = Annotated[str, about("The package's name, in any spelling.")]


async def find_package(context: Context, name: str, argument: str = "name") -> Package | None:
    name = parse_name(name, argument)
    package = package_named(context, name)
    return package if await package.exists() else None


def package_named(context: Context, name: Name) -> Package:
    """The package, with its document if that is at hand and no other index could own the name."""
    return Package(
        name,
        context,
        context.loader.peek(PROJECT, name) if context.loader.indexes.is_single else None,
    )


async def package_of_purl(context: Context, purl: Purl) -> Package:
    """The package. If a repository is named, a namesake on another index is not it."""
    package = Package(purl.name, context)
    if purl.repository_url is not None:
        named = context.loader.indexes_at(purl.repository_url)
        # In an outage each field that needs the index gives the error.
        owner = await if_up(package.index()) if named else None
        package.is_elsewhere = owner.name not in named if owner else not named
    return package


async def parse_release_purl(context: Context, text: str, argument: str) -> tuple[Package, str]:
    """The package and the version that a Package URL names."""
    purl = parse_purl(text, argument)
    if purl.version is None:
        raise BadInputError(
            argument, f"{quoted(text)} has no version. Add one, as in pkg:pypi/flask@3.0.0."
        )
    return await package_of_purl(context, purl), purl.version


@strawberry.type
class PackageQueries:
    """The root fields that take a name."""

    @resolver("Any spelling of the name finds it. Null, with no error, when no source has it.")
    async def package(self, info: Info, name: NameArgument) -> Package | None:
        return await find_package(info.context, name)

    @resolver(
        "In the order asked. An unknown, malformed or failed name costs its own slot alone.",
        list[Package | None] | None,
    )
    def packages(
        self, info: Info, names: Annotated[list[str], about("Their names, in any spelling.")]
    ) -> Iterable[Awaitable[Package | None]]:
        context = info.context
        context.check_list_size(len(names), "names")
        return (find_package(context, name, "names") for name in names)

    @resolver("One version of a package. Null, with no error, when no source has it.")
    async def release(
        self,
        info: Info,
        name: NameArgument,
        version: Annotated[str, about("Its exact spelling, or a version equal to it.")],
    ) -> Release | None:
        return await Package(parse_name(name), info.context).find_release(parse_version(version))

    @resolver("By Package URL, as a software bill of materials gives it: pkg:pypi/flask@3.0.0.")
    async def release_by_purl(
        self,
        info: Info,
        purl: Annotated[
            str, about("Qualifiers are ignored, but one naming another repository finds nothing.")
        ],
    ) -> Release | None:
        package, version = await parse_release_purl(info.context, purl, "purl")
        return await package.find_release(version)

    @resolver("What each preset stands for, to fill a menu.", list[InstallTarget])
    def target_presets(self) -> list[Preset]:
        return list(PRESETS.values())


@strawberry.type
class NodeQueries:
    """Relay's root field, which a supergraph may leave to another subgraph."""

    @resolver("A package, release or file by its id. Null when no source has it.")
    async def node(
        self, info: Info, id: Annotated[strawberry.ID, about("As this API gave it.")]
    ) -> Node | None:
        key = parse_id(id)
        package = Package(key.name, info.context)
        if isinstance(key, PackageKey):
            return package if await package.exists() else None
        if isinstance(key, FileKey):
            return await package.find_file(key)
        return await package.find_release(key.version, exact_first=key.is_exact)
