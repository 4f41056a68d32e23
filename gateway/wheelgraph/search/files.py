"""Where a search index and its companions lie."""

from pathlib import Path

FOLDER_NAME = "search"


def lock_path(index: Path) -> Path:
    """The file whose lock the one builder holds."""
    return index.with_suffix(".lock")


def draft_path(index: Path) -> Path:
    """Where the next index is built, to be renamed over this one."""
    return index.with_suffix(".draft")
