"""The formats of a project's files. This is the one place that tells them apart."""

import re
from collections.abc import Callable, Iterator
from functools import cache
from itertools import islice
from typing import NamedTuple

from wheelgraph.projects import parsing, pyproject
from wheelgraph.projects.items import MALFORMED, Item, UnreadableFileError
from wheelgraph.projects.locks import pdm, pipenv, poetry, pylock, uv
from wheelgraph.projects.parsing import Content
from wheelgraph.projects.paths import name_of, suffix_of
from wheelgraph.projects.pyproject import Pyproject
from wheelgraph.projects.requirement_files import read_requirements
from wheelgraph.projects.scope import Scope


class Format(NamedTuple):
    """A kind of TOML or JSON file. Any other text is taken for a requirements file."""

    name: str
    """The usual name of such a file."""
    matches: Callable[[str, Content], bool]
    """Whether a file with this name and content is one."""
    read: Callable[[Content, Scope, Pyproject | None], Iterator[Item]]
    locks_pyproject: bool = False
    """Whether it stands in for the pyproject.toml beside it, which `read` is then given."""
    syntax: str = "TOML"


# A file has the last format that matches it. Of a folder's lock files, the first is read.
FORMATS = [
    PYPROJECT := Format("pyproject.toml", pyproject.matches, pyproject.read),
    Format("uv.lock", uv.matches, uv.read, locks_pyproject=True),
    Format("poetry.lock", poetry.matches, poetry.read, locks_pyproject=True),
    Format("pdm.lock", pdm.matches, pdm.read, locks_pyproject=True),
    Format("Pipfile.lock", pipenv.matches, pipenv.read, syntax="JSON"),
    Format("pylock.toml", pylock.matches, pylock.read),
]
REQUIREMENTS_FILES = ("requirements.txt", "requirements.in")
NOT_READ = ("Pipfile", "setup.py", "setup.cfg", "environment.yml", "environment.yaml")
"""The usual names of other files that declare dependencies."""

_FIRST_LINE_WITHIN = 256 * 1024
_FIRST_LINE = re.compile(r"^[ \t]*+[^#\s].*", re.M)
# No requirement starts like JSON, a table's header or a key with its value.
_STRUCTURED = re.compile(
    r"""\s*+(?:[\[{]|["']?\w[\w.-]*+["']?\s*+=\s*+["'\[{]|(?:version|revision)\s*+=(?!=))"""
)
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


class StructuredFile(NamedTuple):
    """A file of one of the `FORMATS`, parsed."""

    format: Format
    content: Content


ParsedFile = StructuredFile | list[Item]
"""The list is the items of a requirements file."""


class OtherFormatError(UnreadableFileError):
    """A file that may well be sound, but is of no format that is read."""

    def __init__(self, what_it_is: str) -> None:
        *others, last = (each.name for each in FORMATS)
        super().__init__(
            f"{what_it_is}, and that kind of file is not read. "
            f"Give a requirements file, {', '.join(others)} or {last}"
        )


def parse_file(path: str, text: str, most_items: int | None = None) -> ParsedFile:
    """A file's format and content. Raises `UnreadableFileError`.

    Of a requirements file with more than `most_items`, only one more is read.
    """
    text = text.replace("\ufeff", "")  # Joined files have byte-order marks in the middle too.
    _refuse_other_formats(path, text)
    if is_structured(path, text):
        syntax, content = parsing.parse(text)
        return StructuredFile(_format_of(name_of(path), syntax, content), content)
    items = list(islice(read_requirements(text), most_items and most_items + 1))
    malformed = [item for item in items if getattr(item, "reason", None) == MALFORMED]
    is_cut_short = most_items is not None and len(items) > most_items
    if path and len(malformed) == len(items) > 1 and not is_cut_short:
        raise OtherFormatError("has no line that is a requirement")
    return items


parse_file_once = cache(parse_file)
"""`parse_file` with an unbounded cache, for the commands, which parse files to find others."""


def _format_of(name: str, syntax: str, content: Content) -> Format:
    for each in reversed(FORMATS):
        if each.syntax == syntax and each.matches(name, content):
            return each
    if syntax == "JSON":
        raise OtherFormatError("is JSON without the `_meta` of a Pipfile.lock")
    if "packages" in content:
        raise OtherFormatError("is a Pipfile")
    raise OtherFormatError("is TOML that declares no project and lists no locked packages")


def _refuse_other_formats(path: str, text: str) -> None:
    first_line = _first_line(text)
    by_content = (kind for start, kind in _OTHERS_BY_FIRST_LINE.items() if start.match(first_line))
    if kind := _OTHERS_BY_SUFFIX.get(suffix_of(path)) or next(by_content, None):
        raise OtherFormatError(f"is {kind}")
    if name_of(path) == "Pipfile":
        raise OtherFormatError("is Pipenv's list of ranges")


def is_structured(path: str, text: str) -> bool:
    """Whether a file is meant as TOML or JSON, even if it is damaged or empty."""
    is_named_so = name_of(path) in lock_names() or suffix_of(path) in (".toml", ".json")
    return is_named_so or _STRUCTURED.match(_first_line(text)) is not None


def lock_names() -> list[str]:
    return [each.name for each in FORMATS if each is not PYPROJECT]


def _first_line(text: str) -> str:
    """The first that is neither blank nor a comment."""
    return line[0] if (line := _FIRST_LINE.search(text, 0, _FIRST_LINE_WITHIN)) else ""
