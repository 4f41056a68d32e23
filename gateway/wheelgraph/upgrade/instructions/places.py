"""Finds where a file has each requirement, which its parser does not tell."""

import re
from bisect import bisect
from collections.abc import Iterator
from itertools import accumulate, count
from typing import NamedTuple

from wheelgraph.projects import parsing
from wheelgraph.projects.items import Listed, UnreadableFileError
from wheelgraph.projects.paths import name_of, suffix_of
from wheelgraph.projects.poetry_syntax import PoetryDependency
from wheelgraph_schema.model.dependencies import MAX_REQUIREMENT_LENGTH

PYTHON = "<python>"
"""Stands for the range of Pythons, among the requirements of a file."""
LONGEST_PROJECT_FILE = 128 * 1024
"""A longer one is not searched, since parsing it cannot pause."""

_RANGE = re.compile(
    r"\s*+[\w.-]++(?:[\s\\]*+\[[^\]]*+\])?(?:[\s\\]*+\(?+[\s\\]*+([^;)]*[^;)\s\\]))?"
)
# A requirement ends at its line's end, a comment or an option.
_LINE = re.compile(r"[^\w\r\n]*+((?:\\[ \t]*+(?:\r\n|\r|\n)|(?<!\s)[#-]|[^\r\n#-])*+)")
_HASH = re.compile(r"((?:[ \t]|\\[ \t]*+(?:\r\n|\r|\n))++--hash[= \t]++)[^\s\\]++")
# These also match comments, so that no string is found inside one.
_PYTHON_STRING = re.compile(r"""#.*+|("{3}|'{3}|"|')((?:\\[\s\S]|(?!\1)[^\\])*+)\1?""")
_TOML_STRING = re.compile(
    r"""#[^\r\n]*+|"{3}(?:\\[\s\S]?+|[^\\])*?(?:"{3,5}|\Z)|'{3}[\s\S]*?(?:'{3,5}|\Z)"""
    r"""|"(?:\\.|[^\\"])*+"?|'[^']*+'?"""
)
_ARGUMENT = re.compile(r"(\w+)\s*=\s*\Z")
_OPTION = re.compile(r"^[ \t]*+(?:([\w.-]++)[ \t]*+=(?!=)[ \t]*+)?([^#;\s][^#\r\n]*+)", re.M)
_LISTS = re.compile(
    r"(project/|tool/(uv|pdm|rye)/|tool/hatch/metadata/hooks/[^/]*/)?"
    r"((optional-|dev-|constraint-|override-)?dependencies|dependency-groups)(/[^/]*)?"
)
_OF_POETRY = re.compile(
    r"tool/(?:poetry/(?:group/[^/]*/|dev-)?dependencies|pdm/resolution/overrides)"
    r"/([^/]*)(?:/version)?"
)
_PYTHON_KEYS = ("project/requires-python", "requires-python", "python_requires")


class TextPlace(NamedTuple):
    """A requirement in a file's text, by its offsets."""

    path: str
    start: int
    low: int
    """Where its range starts."""
    high: int
    end: int
    key: str = ""
    """The keys that lead to it, as in `project/dependencies`."""
    quote: str = ""

    @property
    def is_poetry(self) -> bool:
        return self.key.startswith("tool/poetry")


class SourceText:
    """The text of one of a project's files."""

    def __init__(self, path: str, text: str) -> None:
        self.path, self.text = path, text
        self.newline = "\r\n" if "\r\n" in text else "\n"
        self._starts = [0, *accumulate(map(len, text.splitlines(keepends=True)))]
        self._places: dict[str, list[TextPlace]] | None = None

    def line_at(self, offset: int) -> int:
        return bisect(self._starts, offset)

    def line_before(self, offset: int) -> str:
        """The text from the start of a line to an offset in it."""
        return self.text[self._starts[self.line_at(offset) - 1] : offset]

    def places_of(self, item: Listed) -> list[TextPlace]:
        if item.line is None:
            found = self.places.get(item.dependency.requirement.strip(), [])
            return [*found, *self.places.get(_poetry_key(item), [])]
        line = _LINE.match(self.text, self._starts[item.line - 1])
        assert line is not None  # Every part of the pattern is optional.
        return [*self._requirement(line.start(1), line[1].rstrip("\\ \t\r\n"))]

    def hashes_after(self, place: TextPlace) -> list[re.Match[str]]:
        """The `--hash` options that follow a requirement. Group 1 is all before the value."""
        found: list[re.Match[str]] = []
        while match := _HASH.match(self.text, found[-1].end() if found else place.end):
            found.append(match)
        return found

    @property
    def places(self) -> dict[str, list[TextPlace]]:
        """The places in a file that declares a project, by what they say."""
        if self._places is None:
            self._places = {}
            for meaning, place in self._search() if len(self.text) <= LONGEST_PROJECT_FILE else ():
                self._places.setdefault(meaning, []).append(place)
        return self._places

    def _search(self) -> Iterator[tuple[str, TextPlace]]:
        name = name_of(self.path)
        is_toml = name not in ("setup.cfg", "setup.py")
        for key, start, text, quote in self._in_toml() if is_toml else self._in_setup_file():
            end, of_poetry = start + len(text), _OF_POETRY.fullmatch(key)
            if key in _PYTHON_KEYS or (of_poetry and of_poetry[1] == "python"):
                yield PYTHON, TextPlace(self.path, start, start, end, end, key, quote)
            elif of_poetry:
                item = PoetryDependency(text).requirement(of_poetry[1])
                if isinstance(item, Listed):
                    yield (
                        _poetry_key(item),
                        TextPlace(self.path, start, start, end, end, key, quote),
                    )
            elif not is_toml or _LISTS.fullmatch(key):
                for place in self._requirement(start, text):
                    yield (
                        re.sub(r"\\(?=['\"])", "", text.strip()),
                        place._replace(key=key, quote=quote),
                    )

    def _requirement(self, start: int, text: str) -> Iterator[TextPlace]:
        if len(text) <= MAX_REQUIREMENT_LENGTH and (match := _RANGE.match(text)):
            low, high = match.span(1) if match[1] else (match.end(), match.end())
            yield TextPlace(self.path, start, start + low, start + high, start + len(text))

    def _in_setup_file(self) -> Iterator[tuple[str, int, str, str]]:
        """The key, offset, text and quote of each value."""
        if suffix_of(self.path) == ".cfg":
            yield from self._lines(0, len(self.text))
            return
        for string in _PYTHON_STRING.finditer(self.text):
            if string[1] and "\n" in string[2]:
                yield from self._lines(*string.span(2))
            elif string[1]:
                argument = _ARGUMENT.search(self.text, max(0, string.start() - 40), string.start())
                yield argument[1] if argument else "", string.start(2), string[2], string[1]

    def _lines(self, start: int, end: int) -> Iterator[tuple[str, int, str, str]]:
        for line in _OPTION.finditer(self.text[start:end]):
            yield line[1] or "", start + line.start(2), line[2].rstrip(), ""

    def _in_toml(self) -> Iterator[tuple[str, int, str, str]]:
        """The same for TOML. The parser finds the keys, in a copy with each string numbered."""
        text, offset = self.text.replace("\ufeff", " "), 0
        if block := parsing.SCRIPT_BLOCK.search(self.text.replace("\ufeff", "\n")):
            offset = block.start(1)
            text = re.sub("(?m)^#", " ", re.split(r"(?m)^# ///\s*$", block[1])[0])
        strings = [each for each in _TOML_STRING.finditer(text) if each[0][0] != "#"]
        numbers = count()
        numbered = _TOML_STRING.sub(lambda e: "" if e[0][0] == "#" else f'"#{next(numbers)}"', text)
        try:
            waiting: list[tuple[str, object]] = [("", parsing.parse(numbered)[1])]
        except UnreadableFileError:
            return

        def unquoted(token: str) -> tuple[int, str, str]:
            string = strings[int(token[1:])]
            quote = string[0][:3] if string[0][:3] in ('"""', "'''") else string[0][0]
            return offset + string.start() + len(quote), string[0][len(quote) : -len(quote)], quote

        while waiting:
            match waiting.pop():
                case key, dict(table):
                    for name, value in reversed(table.items()):
                        part = unquoted(name)[1] if name.startswith("#") else name
                        waiting.append((f"{key}/{part}".removeprefix("/"), value))
                case key, list(values):
                    waiting += [(key, value) for value in reversed(values)]
                case key, str(token):
                    yield key, *unquoted(token)


def _poetry_key(item: Listed) -> str:
    return f"{item.name} = {item.dependency.specifier}"
