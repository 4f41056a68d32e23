"""The root fields."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated

import strawberry

from wheelgraph_schema import lookup
from wheelgraph_schema.catalog import PackageView, ReleaseView
from wheelgraph_schema.declare import Info, about, resolver
from wheelgraph_schema.model.names import parse_name
from wheelgraph_schema.model.presets import PRESETS, Preset
from wheelgraph_schema.model.versions import parse_version
from wheelgraph_schema.node import Node
from wheelgraph_schema.package import Package
from wheelgraph_schema.pending import Slots
from wheelgraph_schema.release import Release
from wheelgraph_schema.target import InstallTarget

NameArgument = Annotated[str, about("The package's name, in any spelling.")]


@strawberry.type
class PackageQueries:
    @resolver(
        "Any spelling of the name finds it. Null, with no error, when no source has it.",
        Package | None,
    )
    @staticmethod
    def package(info: Info, name: NameArgument) -> PackageView | None:
        return lookup.find_package(info.context, "name", name)

    @resolver(
        "In the order asked. An unknown, malformed or failed name costs its own slot alone.",
        list[Package | None] | None,
    )
    @staticmethod
    def packages(
        info: Info, names: Annotated[list[str], about("Their names, in any spelling.")]
    ) -> Slots:
        info.context.check_list_size(len(names), "names")
        return Slots(partial(lookup.find_package, info.context, "names"), names)

    @resolver(
        "One version of a package. Null, with no error, when no source has it.", Release | None
    )
    @staticmethod
    def release(
        info: Info,
        name: NameArgument,
        version: Annotated[str, about("Its exact spelling, or a version equal to it.")],
    ) -> ReleaseView | None:
        return info.context.package(parse_name(name)).release(parse_version(version))

    @resolver(
        "By Package URL, as a software bill of materials gives it: pkg:pypi/flask@3.0.0.",
        Release | None,
    )
    @staticmethod
    def release_by_purl(
        info: Info,
        purl: Annotated[
            str, about("Qualifiers are ignored, but one naming another repository finds nothing.")
        ],
    ) -> ReleaseView | None:
        package, version = lookup.release_key_of(info.context, purl, "purl")
        return package.release(version)

    @resolver("What each preset stands for, to fill a menu.", list[InstallTarget])
    @staticmethod
    def target_presets() -> Sequence[Preset]:
        return list(PRESETS.values())


@strawberry.type
class NodeQueries:
    @resolver("A package, release or file by its id. Null when no source has it.", Node | None)
    @staticmethod
    def node(info: Info, id: Annotated[strawberry.ID, about("As this API gave it.")]) -> object:
        return lookup.find_node(info.context, id)
