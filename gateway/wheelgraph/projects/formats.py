"""The formats of a project's files. This is the one place that tells them apart."""

import re
from collections.abc import Callable, Iterator
from functools import cache
from itertools import islice
from typing import NamedTuple

from wheelgraph.projects import parsing, pyproject, setup_files
from wheelgraph.projects.files import Files, ParsedFile, StructuredFile
from wheelgraph.projects.items import MALFORMED, Item, Skipped, UnreadableFileError
from wheelgraph.projects.locks import content_hashes, pdm, pipenv, poetry, pylock, uv, uv_inputs
from wheelgraph.projects.locks.lines import add_lines
from wheelgraph.projects.parsing import Content
from wheelgraph.projects.paths import beside, name_of, suffix_of
from wheelgraph.projects.pyproject import PYPROJECT, SCRIPT, Pyproject
from wheelgraph.projects.requirement_files import read_requirements
from wheelgraph.projects.scope import Scope
from wheelgraph.projects.tool_settings import SETTINGS_FILES

PIPFILE = "Pipfile"


class Format(NamedTuple):
    """A kind of lock file."""

    name: str
    """The usual name of such a file."""
    matches: Callable[[str, Content], bool]
    """Whether a file with this name and content is one."""
    read: Callable[[Content, Scope, Pyproject | None], Iterator[Item]]
    changes: Callable[[Files, str, str, Scope], Iterator[Skipped]] = lambda *_: iter(())
    """Given its path and that of the file it was locked from, how that has changed since."""
    locked_from: str = PYPROJECT
    syntax: str = "TOML"


# A file has the last format that matches it. Of a folder's lock files, a plan is for the first.
FORMATS = [
    Format("uv.lock", uv.matches, uv.read, uv_inputs.changes),
    Format("poetry.lock", poetry.matches, poetry.read, content_hashes.of_poetry),
    Format("pdm.lock", pdm.matches, pdm.read, content_hashes.of_pdm),
    Format("Pipfile.lock", pipenv.matches, pipenv.read, content_hashes.of_pipenv, PIPFILE, "JSON"),
    Format("pylock.toml", pylock.matches, pylock.read, content_hashes.of_pdm),
]
LOCKS = {each.name: each for each in FORMATS}
REQUIREMENTS_FILES = ("requirements.txt", "requirements.in")
NOT_READ = (PIPFILE, "environment.yml", "environment.yaml", "conda-lock.yml", "pixi.toml")
"""The usual names of other files that declare dependencies."""

_FIRST_LINE_WITHIN = 256 * 1024
_FIRST_LINE = re.compile(r"^[ \t]*+[^#\s].*", re.M)
# No requirement starts like JSON, a table's header or a key with its value.
_STRUCTURED = re.compile(
    r"""\s*+(?:[\[{]|["']?\w[\w.-]*+["']?\s*+=\s*+["'\[{]|(?:version|revision)\s*+=(?!=))"""
)
_PYTHON = re.compile(r'import \w|from [\w.]++ import |"""')
_SETUP_CFG = re.compile(r"^\[options\]", re.M)
_UTF_16 = re.compile(r"\0[\n\r -~]\0")
_YAML = "YAML, as a conda environment is"
_OTHERS_BY_SUFFIX = {
    **dict.fromkeys((".yml", ".yaml"), _YAML),
    **dict.fromkeys((".cfg", ".ini"), "an INI file"),
    **dict.fromkeys((".whl", ".zip", ".gz", ".tgz", ".egg"), "an archive"),
    **dict.fromkeys((".md", ".rst", ".html", ".xml", ".csv"), "a document"),
}
_OTHERS_BY_NAME = {PIPFILE: "Pipenv's list of ranges", "pixi.toml": "a list of conda packages"}
_OTHERS_BY_FIRST_LINE = {
    re.compile(r"---|[\w-]++:(?:\s|$)"): _YAML,
    re.compile(r"@EXPLICIT|[\w.-]++=[\w.]++=\w"): "a list of conda packages",
}


class OtherFormatError(UnreadableFileError):
    """A file that may well be sound, but is of no format that is read."""

    def __init__(self, what_it_is: str) -> None:
        super().__init__(f"{what_it_is}, and that kind of file is not read. Give {usual_names()}")


def usual_names() -> str:
    *others, last = LOCKS
    return f"a requirements file, {PYPROJECT}, setup.py, setup.cfg, {', '.join(others)} or {last}"


def parse_file(path: str, text: str, most_items: int | None = None) -> ParsedFile:
    """A file's format and content. Raises `UnreadableFileError`.

    Of a requirements file with more than `most_items`, only one more is read.
    """
    _check_is_text(text)
    text = text.replace("\ufeff", "")  # Joined files have byte-order marks in the middle too.
    name = "" if path.startswith("<") else name_of(path)  # Such as <stdin>, which is no file's.
    first_line = _first_line(text)
    if name in SETTINGS_FILES:
        return StructuredFile(
            name, parsing.parse_ini(text) if "pip." in name else parsing.parse(text)[1]
        )
    if name == "setup.cfg" or (not name and "install_requires" in text and _SETUP_CFG.search(text)):
        return StructuredFile("setup.cfg", setup_files.parse_setup_cfg(text))
    if suffix_of(path) == ".py" or _PYTHON.match(first_line) or parsing.SCRIPT_BLOCK.search(text):
        return _parse_python(name, text)
    by_content = (kind for start, kind in _OTHERS_BY_FIRST_LINE.items() if start.match(first_line))
    by_name = _OTHERS_BY_NAME.get(name) or _OTHERS_BY_SUFFIX.get(suffix_of(path))
    if kind := by_name or next(by_content, None):
        raise OtherFormatError(f"is {kind}")
    if is_structured(path, text):
        syntax, content = parsing.parse(text)
        if (kind := _format_of(name, syntax, content)) in LOCKS:
            add_lines(text, syntax, content)
        return StructuredFile(kind, content)
    items = list(islice(read_requirements(text), most_items and most_items + 1))
    malformed = [item for item in items if getattr(item, "reason", None) == MALFORMED]
    is_cut_short = most_items is not None and len(items) > most_items
    if path and len(malformed) == len(items) > 1 and not is_cut_short:
        raise OtherFormatError("has no line that is a requirement")
    return items


parse_file_once = cache(parse_file)
"""`parse_file` with an unbounded cache, for the commands, which parse files to find others."""


def _check_is_text(text: str) -> None:
    # Every usual binary format has zero bytes, except that a PDF need not.
    if "\0" not in text and not text.startswith("%PDF-"):
        return
    if "\0\0" not in text and _UTF_16.search(text):
        raise UnreadableFileError("is not text in UTF-8, but seems to be UTF-16. Save it as UTF-8")
    raise OtherFormatError("is not text")


def _parse_python(name: str, text: str) -> StructuredFile:
    if name != "setup.py" and (block := parsing.parse_script_block(text)) is not None:
        return StructuredFile(SCRIPT, {"tool": block.pop("tool", {}), "project": block})
    if name == "setup.py" or (not name and "setup(" in text):
        return StructuredFile("setup.py", setup_files.parse_setup_py(text))
    raise OtherFormatError("is Python code without the `# /// script` block of PEP 723")


def _format_of(name: str, syntax: str, content: Content) -> str:
    for each in reversed(FORMATS):
        if each.syntax == syntax and each.matches(name, content):
            return each.name
    if syntax == "JSON":
        raise OtherFormatError("is JSON without the `_meta` of a Pipfile.lock")
    if pyproject.matches(name, content):
        return PYPROJECT
    if "packages" in content:
        raise OtherFormatError("is a Pipfile")
    raise OtherFormatError("is TOML that declares no project and lists no locked packages")


def locked_from(path: str, name: str) -> str | None:
    """The path of the file from which a lock file of this format was made."""
    if path.endswith(".py.lock"):
        return path.removesuffix(".lock")
    # A pylock.NAME.toml is for some other purpose than the project.
    is_named = name_of(path).startswith("pylock.") and name_of(path) != name
    return None if name not in LOCKS or is_named else beside(path, LOCKS[name].locked_from)


def is_structured(path: str, text: str) -> bool:
    """Whether a file is meant as TOML or JSON, even if it is damaged or empty."""
    is_named_so = name_of(path) in LOCKS or suffix_of(path) in (".toml", ".json")
    return is_named_so or _STRUCTURED.match(_first_line(text)) is not None


def _first_line(text: str) -> str:
    """The first that is neither blank nor a comment."""
    return line[0] if (line := _FIRST_LINE.search(text, 0, _FIRST_LINE_WITHIN)) else ""
