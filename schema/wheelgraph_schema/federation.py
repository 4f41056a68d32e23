"""The field through which routers reach this subgraph's entities."""

from typing import Annotated

import strawberry
from strawberry.federation.schema import FederationAny

from wheelgraph_schema.declare import Info, about, resolver
from wheelgraph_schema.file import File
from wheelgraph_schema.lookup import entity_finder
from wheelgraph_schema.package import Package
from wheelgraph_schema.pending import Slots
from wheelgraph_schema.release import Release

Entity = Annotated[
    File | Package | Release,
    strawberry.union("_Entity", description="What a federation router can ask for by key."),
]


def entity_queries(type_prefix: str) -> type:
    """Replaces Strawberry's `_entities`, in which one bad representation fails them all."""

    @strawberry.type
    class EntityQueries:
        @resolver(
            "For federation routers: an object for each well-formed key, in order.",
            list[Entity | None],
            name="_entities",
        )
        @staticmethod
        def entities(
            info: Info,
            representations: Annotated[
                list[FederationAny], about("Each has a `__typename` and the fields of one key.")
            ],
        ) -> Slots:
            catalog = info.context
            catalog.check_list_size(len(representations), "representations")
            return Slots(entity_finder(catalog, type_prefix), representations)

    return EntityQueries
