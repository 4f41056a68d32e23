"""One GraphQL API over Python package metadata. Only the names below are public."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from wheelgraph.app import create_app
    from wheelgraph.client import AsyncClient, Client
    from wheelgraph.settings import Settings

__all__ = ["AsyncClient", "Client", "Settings", "create_app"]

_MODULES = {
    "AsyncClient": "client",
    "Client": "client",
    "Settings": "settings",
    "create_app": "app",
}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that a command loads only what it runs.
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
