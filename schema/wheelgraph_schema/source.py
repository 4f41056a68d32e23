"""The two sources, and how each stands."""

from collections.abc import Mapping
from typing import Any

from wheelgraph_schema.catalog import Need
from wheelgraph_schema.declare import field, object_type
from wheelgraph_schema.model.enums import PYPI, PackageSource, SourceState
from wheelgraph_schema.model.records import Report
from wheelgraph_schema.model.times import Timestamp


@object_type(Report, description="What one source knows of a package.")
class SourceReport:
    source: PackageSource = field("The source reported on.")
    state: SourceState = field("How its answer stands.")
    fetched_at: Timestamp | None = field("When the source last gave or confirmed this answer.")


def piwheels_unless_pypi_only(arguments: Mapping[str, Any]) -> Need | None:
    return None if arguments["source"] is PYPI else Need.PIWHEELS
