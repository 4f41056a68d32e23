"""Wheelgraph's GraphQL schema. Only the names below are public."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from wheelgraph_schema.build import build_schema, print_sdl
    from wheelgraph_schema.types.file import File
    from wheelgraph_schema.types.package import Package
    from wheelgraph_schema.types.release import Release

__all__ = ["File", "Package", "Release", "build_schema", "print_sdl"]

_MODULES = {
    "File": "types.file",
    "Package": "types.package",
    "Release": "types.release",
    "build_schema": "build",
    "print_sdl": "build",
}


def __getattr__(name: str) -> Any:
    # Strawberry takes half a second to import, and the model has no need of it.
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
