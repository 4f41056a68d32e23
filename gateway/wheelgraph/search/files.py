"""Where a search index and its companions lie.

Each build of an index is a new, numbered file beside the index's path, because Windows refuses to
replace a file that is open.
"""

from contextlib import suppress
from pathlib import Path

FOLDER_NAME = "search"


def builds_of(index: Path) -> list[Path]:
    """The files of an index, from the oldest to the newest."""
    return sorted(index.parent.glob(f"{index.stem}*{index.suffix}"))


def newest_build(index: Path) -> Path:
    """The file to read, which is missing if there has been no build."""
    return max(builds_of(index), default=index)


def next_build(index: Path) -> Path:
    number = int(newest_build(index).stem.partition("_")[2] or 0) + 1
    return index.with_stem(f"{index.stem}_{number:09}")


def remove_old_builds(index: Path) -> None:
    for old in builds_of(index)[:-1]:
        with suppress(OSError):  # On Windows, it is left to the last process that has it open.
            old.unlink()


def lock_path(index: Path) -> Path:
    """The file whose lock the one builder holds."""
    return index.with_suffix(".lock")


def draft_path(index: Path) -> Path:
    """Where the next build is written, to be renamed once it is whole."""
    return index.with_suffix(".draft")
