"""The paths by which a project's files refer to one another. The commands and the server agree."""

import posixpath
import re
from pathlib import PureWindowsPath

_ADDRESS = re.compile(r"https?:|file:|\w+://", re.I)
_DRIVE = re.compile(r"[A-Za-z]:[/\\]")


def normalized_path(path: str) -> str:
    return path and posixpath.normpath(path.replace("\\", "/"))


def name_of(path: str) -> str:
    return PureWindowsPath(path).name  # It splits at either kind of slash.


def suffix_of(path: str) -> str:
    return PureWindowsPath(path).suffix.lower()


def is_address(path: str) -> bool:
    return _ADDRESS.match(path) is not None


def beside(origin: str, path: str) -> str:
    """The normalized path that a file means by `path`."""
    folder = "" if _DRIVE.match(path) else posixpath.dirname(origin)
    return normalized_path(posixpath.join(folder, normalized_path(path)))
