"""Relay's global object identification."""

import strawberry
from msgspec import Struct

from wheelgraph_schema.types.declare import resolver, struct

ID = "Opaque, and the same across restarts, replicas, releases and outages of a source."


@struct(strawberry.interface, description="Something that `node` can find again by its id.")
class Node(Struct):
    __match_args__ = ()

    @resolver(ID)
    async def id(self) -> strawberry.ID:
        raise NotImplementedError
