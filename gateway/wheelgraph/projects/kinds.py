"""Tells the kinds of file apart, by name and by content."""

import re
from pathlib import PureWindowsPath

from wheelgraph.projects.items import UnreadableFileError

PYPROJECT = "pyproject.toml"
LOCKS_OF_A_PYPROJECT = ("uv.lock", "poetry.lock", "pdm.lock")
LOCKS = (*LOCKS_OF_A_PYPROJECT, "Pipfile.lock", "pylock.toml")

_FIRST_LINE_WITHIN = 256 * 1024
_FIRST_LINE = re.compile(r"^[ \t]*+[^#\s].*", re.M)
# No requirement starts like JSON, a table's header or a key with its value.
_STRUCTURED = re.compile(
    r"""\s*+(?:[\[{]|["']?\w[\w.-]*+["']?\s*+=\s*+["'\[{]|(?:version|revision)\s*+=(?!=))"""
)
_PROJECT_TABLE = re.compile(r"^[ \t]*+\[[ \t]*+(?:project|dependency-groups|tool\.poetry)\b", re.M)

_YAML, _PYTHON = "YAML, as a conda environment is", "Python code"
_OTHERS_BY_SUFFIX = {
    **dict.fromkeys((".yml", ".yaml"), _YAML),
    **dict.fromkeys((".cfg", ".ini"), "an INI file"),
    **dict.fromkeys((".whl", ".zip", ".gz", ".tgz", ".egg"), "an archive"),
    **dict.fromkeys((".md", ".rst", ".html", ".xml", ".csv"), "a document"),
    ".py": _PYTHON,
}
_OTHERS_BY_FIRST_LINE = {
    re.compile(r"---|[\w-]++:(?:\s|$)"): _YAML,
    re.compile(r"@EXPLICIT|[\w.-]++=[\w.]++=\w"): "a list of conda packages",
    re.compile(r"import \w|from [\w.]++ import "): _PYTHON,
}


def name_of(path: str) -> str:
    return PureWindowsPath(path).name  # It splits at either kind of slash.


def suffix_of(path: str) -> str:
    return PureWindowsPath(path).suffix.lower()


def is_structured(path: str, text: str) -> bool:
    """Whether a file is meant as TOML or JSON, even if it is damaged or empty."""
    is_named_so = name_of(path) in LOCKS or suffix_of(path) in (".toml", ".json")
    return is_named_so or _STRUCTURED.match(_first_line(text)) is not None


def has_project_table(text: str) -> bool:
    """Whether a text is a pyproject.toml with more in it than the settings of other tools."""
    return _PROJECT_TABLE.search(text) is not None


def refuse_other_kinds(path: str, text: str) -> None:
    """Raises for a file that is known to be of a kind that is not read."""
    first_line = _first_line(text)
    by_content = (kind for start, kind in _OTHERS_BY_FIRST_LINE.items() if start.match(first_line))
    if kind := _OTHERS_BY_SUFFIX.get(suffix_of(path)) or next(by_content, None):
        raise not_read(f"is {kind}")
    if name_of(path) == "Pipfile":
        raise not_read("is Pipenv's list of ranges")


def not_read(what_it_is: str) -> UnreadableFileError:
    *others, last = PYPROJECT, *LOCKS
    return UnreadableFileError(
        f"{what_it_is}, and that kind of file is not read. "
        f"Give a requirements file, {', '.join(others)} or {last}"
    )


def _first_line(text: str) -> str:
    """The first that is neither blank nor a comment."""
    return line[0] if (line := _FIRST_LINE.search(text, 0, _FIRST_LINE_WITHIN)) else ""
