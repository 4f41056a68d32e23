"""Removing a file that another process may have open."""

import os
from pathlib import Path


def remove_or_empty(path: Path) -> None:
    """Removes a file. Windows refuses that while the file is open, so there it is emptied."""
    try:
        path.unlink(missing_ok=True)
    except PermissionError:
        if path.is_symlink():
            raise
        os.truncate(path, 0)
