"""The paths by which a project's files refer to one another. The commands and the server agree."""

import glob
import posixpath
import re
from collections.abc import Collection
from fnmatch import fnmatchcase
from pathlib import PureWindowsPath

_ADDRESS = re.compile(r"https?:|file:|\w+://", re.I)
_DRIVE = re.compile(r"[A-Za-z]:[/\\]")


def normalized_path(path: str) -> str:
    return path and posixpath.normpath(path.replace("\\", "/"))


def key_of(path: str) -> str:
    """The name under which a given file is known."""
    return normalized_path(path).encode(errors="replace").decode()  # It need not be UTF-8 on disk.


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


def folder_of(path: str) -> str:
    return posixpath.dirname(path) or "."


def inside(folder: str, path: str) -> str:
    """The normalized path of something in a folder."""
    return beside(posixpath.join(folder, ""), path)


def folders_above(folder: str) -> list[str]:
    """The parent folders that a path spells out, the nearest first."""
    found = []
    while folder != "." and name_of(folder) not in ("", ".."):  # Nor a root or a drive.
        found.append(folder := folder_of(folder))
    return found


def matching_paths(paths: Collection[str], folder: str, pattern: str) -> list[str]:
    """Those of the paths that a glob pattern in a folder finds, sorted."""
    if glob.escape(pattern) == pattern:  # A workspace may list a hundred members by name.
        return [path] if (path := inside(folder, pattern)) in paths else []
    whole = inside(glob.escape(folder), pattern)
    any_depth = whole.replace("**/", "*")
    found = (path for path in paths if fnmatchcase(path, any_depth))
    return sorted(path for path in found if "**" in pattern or path.count("/") == whole.count("/"))
