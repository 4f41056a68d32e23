"""Wheelgraph's GraphQL schema. Only the names below are public."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from wheelgraph_schema.build import build_schema, print_sdl
    from wheelgraph_schema.types.file import File
    from wheelgraph_schema.types.package import Package
    from wheelgraph_schema.types.release import Release

__all__ = ["File", "Package", "Release", "build_schema", "print_sdl"]


def __getattr__(name: str) -> Any:
    # Strawberry takes half a second to import, and the model has no need of it.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = f"types.{name.lower()}" if name.istitle() else "build"
    return getattr(import_module(f"{__name__}.{module}"), name)
