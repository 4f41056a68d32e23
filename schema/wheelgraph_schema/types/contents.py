"""What is inside a wheel."""

from collections.abc import Sequence
from typing import Annotated

import strawberry

from wheelgraph_schema.model.contents import WheelInside
from wheelgraph_schema.model.errors import BadInputError
from wheelgraph_schema.types.declare import about, field, resolver
from wheelgraph_schema.types.scalars import ByteCount

_DEFAULT_PATHS = 1000


@strawberry.type(description="What is inside a wheel. It is not checked against the wheel's hash.")
class WheelContents:
    """The fields of the model's `WheelInside` record."""

    unpacked_size: ByteCount = field("Of all its files together.")
    import_names: list[str] = field(
        "As declared (PEP 794), else its top-level modules and packages; sorted."
    )
    is_typed: bool = field("Whether it has a py.typed marker.")

    @resolver("How many files it has.")
    @staticmethod
    def file_count(root: WheelInside) -> int:
        return len(root.paths)

    @resolver("The paths of its files, sorted. Check one before using it as a path.")
    @staticmethod
    def paths(
        root: WheelInside,
        first: Annotated[int | None, about("How many to take; 1,000 by default.")] = None,
    ) -> Sequence[str]:
        if first is not None and first < 0:
            raise BadInputError("first", f"it must be 0 or more, not {first}.")
        return root.paths[: _DEFAULT_PATHS if first is None else first]
