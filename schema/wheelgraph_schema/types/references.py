"""Names for the types that refer to one another, usable before those are imported."""

from typing import TYPE_CHECKING, Annotated

import strawberry

if TYPE_CHECKING:
    from wheelgraph_schema.types.package import Package
    from wheelgraph_schema.types.release import Release

PackageRef = Annotated["Package", strawberry.lazy("wheelgraph_schema.types.package")]
ReleaseRef = Annotated["Release", strawberry.lazy("wheelgraph_schema.types.release")]
