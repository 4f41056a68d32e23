"""Names for the types that refer to one another, usable before those are imported."""

from typing import TYPE_CHECKING, Annotated

import strawberry

if TYPE_CHECKING:
    from wheelgraph_schema.package import Package
    from wheelgraph_schema.release import Release

PackageRef = Annotated["Package", strawberry.lazy("wheelgraph_schema.package")]
ReleaseRef = Annotated["Release", strawberry.lazy("wheelgraph_schema.release")]
