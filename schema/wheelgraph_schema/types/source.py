"""`SourceReport`, and the prefetch hints of fields that may need piwheels."""

from collections.abc import Mapping
from typing import Any

import strawberry

from wheelgraph_schema.documents.catalog import BUILDS
from wheelgraph_schema.model.enums import PIWHEELS, PackageSource, SourceState
from wheelgraph_schema.model.times import Timestamp
from wheelgraph_schema.types.declare import PackageDocument, field
from wheelgraph_schema.types.target import target_of


@strawberry.type(description="What one source knows of a package.")
class SourceReport:
    source: PackageSource = field("The source reported on.")
    state: SourceState = field("How its answer stands.")
    fetched_at: Timestamp | None = field("When the source last gave or confirmed this answer.")


def builds_if_listed(arguments: Mapping[str, Any]) -> PackageDocument | None:
    """The hint of a field that lists all sources unless it is given one."""
    return BUILDS if arguments["source"] in (None, PIWHEELS) else None


def builds_for_a_pi(arguments: Mapping[str, Any]) -> PackageDocument | None:
    """The hint of a field that reads piwheels only for a target that uses it, or when told to."""
    if source := arguments.get("source"):
        return BUILDS if source is PIWHEELS else None
    target = target_of(arguments.get("target") or arguments.get("compatible_with"))
    return BUILDS if target and target.uses_piwheels else None
