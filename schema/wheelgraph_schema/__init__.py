"""What can be asked of Wheelgraph. Only the names below are public."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from wheelgraph_schema.build import build_schema, print_sdl

__all__ = ["build_schema", "print_sdl"]


def __getattr__(name: str) -> Any:
    # Strawberry takes half a second to import, and the model has no need of it.
    if name in __all__:
        from wheelgraph_schema import build

        return getattr(build, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
