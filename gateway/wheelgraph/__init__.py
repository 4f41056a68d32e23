"""One GraphQL API over Python package metadata. Only the names below are public."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from wheelgraph.app import create_app
    from wheelgraph.settings import Settings

__all__ = ["Settings", "create_app"]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that a command loads only what it runs.
    if name == "create_app":
        from wheelgraph.app import create_app

        return create_app
    if name == "Settings":
        from wheelgraph.settings import Settings

        return Settings
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
