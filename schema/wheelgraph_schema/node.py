"""Relay's global object identification."""

import strawberry

from wheelgraph_schema.declare import field


@strawberry.interface(description="Something that `node` can find again by its id.")
class Node:
    id: strawberry.ID = field(
        "Opaque, and the same across restarts, replicas, releases and outages of a source."
    )
