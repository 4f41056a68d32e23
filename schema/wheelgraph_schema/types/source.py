"""What each source knows of a package."""

import strawberry

from wheelgraph_schema.model.enums import PackageSource, SourceState
from wheelgraph_schema.model.times import Timestamp
from wheelgraph_schema.types.declare import field


@strawberry.type(description="What one source knows of a package.")
class SourceReport:
    source: PackageSource = field("The source reported on.")
    state: SourceState = field("How its answer stands.")
    fetched_at: Timestamp | None = field("When the source last gave or confirmed this answer.")
