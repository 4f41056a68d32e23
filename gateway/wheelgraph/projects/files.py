"""The files that were given for a project, each parsed when it is first needed."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeVar, cast

from wheelgraph.projects.items import Item, UnreadableFileError
from wheelgraph.projects.parsing import Content
from wheelgraph.projects.paths import matching_paths

T = TypeVar("T")


class StructuredFile(NamedTuple):
    """Any file but a requirements file, parsed."""

    format: str
    """The usual name of such a file."""
    content: Content


ParsedFile = StructuredFile | list[Item]
"""The list is the items of a requirements file."""


class Files:
    """Texts by their normalized paths. Subclasses look on the disk, or among a client's files."""

    def __init__(self, texts: dict[str, str], parse: Callable[[str, str], ParsedFile]) -> None:
        self.texts = texts
        self._parse = parse
        self._made: dict[tuple[object, str], Any] = {}

    def __contains__(self, path: str) -> bool:
        return path in self.texts

    def text(self, path: str) -> str:
        return self.texts[path]

    def matching(self, folder: str, pattern: str) -> list[str]:
        """The paths that a glob pattern finds in a folder, sorted."""
        return matching_paths(self.texts, folder, pattern)

    def cached(self, make: Callable[["Files", str], T], path: str) -> T:
        """The result of `make` for a file, computed once."""
        if (make, path) not in self._made:
            with blaming(path):
                self._made[make, path] = make(self, path)
        return cast(T, self._made[make, path])

    def parsed(self, path: str) -> ParsedFile:
        return self.cached(Files._parse_anew, path)

    def _parse_anew(self, path: str) -> ParsedFile:
        return self._parse(path, self.text(path))

    def format(self, path: str) -> str | None:
        """The name of a file's format, or None for a requirements file."""
        return parsed.format if isinstance(parsed := self.parsed(path), StructuredFile) else None

    def content(self, path: str) -> Content:
        """A structured file's content. It is empty for any other file, or a missing one."""
        parsed = self.parsed(path) if path in self else None
        return parsed.content if isinstance(parsed, StructuredFile) else {}


@contextmanager
def blaming(path: str) -> Iterator[None]:
    """Names the file in an `UnreadableFileError` that names none yet."""
    try:
        yield
    except UnreadableFileError as error:
        error.path = path if error.path is None else error.path
        raise
