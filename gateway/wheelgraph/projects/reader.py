"""Reads a project from the files that were given. No other file is ever opened."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial

from msgspec.structs import replace

from wheelgraph.projects.formats import PYPROJECT, ParsedFile, StructuredFile, parse_file
from wheelgraph.projects.items import (
    Include,
    Item,
    Listed,
    Options,
    Skipped,
    UnreadableFileError,
    marker_of,
    shown,
    skip,
)
from wheelgraph.projects.paths import beside, is_address, normalized_path
from wheelgraph.projects.project import Project, ProjectBuilder, ServesIndex
from wheelgraph.projects.pyproject import Pyproject
from wheelgraph.projects.scope import Scope, admitted
from wheelgraph_schema.model.errors import BadInputError, quoted
from wheelgraph_schema.model.projects import ProjectFile


def read_project(
    files: Iterable[ProjectFile],
    scope: Scope,
    serves_index: ServesIndex = lambda _address: False,
    parse: Callable[[str, str], ParsedFile] | None = None,
) -> Project:
    """The project that the files make up. `parse` stands in for `parse_file`."""
    parse = parse or partial(parse_file, most_items=scope.most_items)
    reader = _Reader(scope, ProjectBuilder(serves_index), parse)
    for path, text in files:
        reader.load(normalized_path(path), text)
    return reader.finish()


class _Reader:
    """The state of one `read_project`."""

    def __init__(
        self, scope: Scope, builder: ProjectBuilder, parse: Callable[[str, str], ParsedFile]
    ) -> None:
        self._scope = scope
        self._builder = builder
        self._parse = parse
        self._count = 0
        self._texts: dict[str, str] = {}
        self._lines: dict[str, list[Item]] = {}
        """The items of each requirements file."""
        self._documents: dict[str, StructuredFile] = {}
        self._followed: set[tuple[str, bool]] = set()
        # pip gives the markers of a requirements file no extra.
        self._environment = {**scope.environment, "extra": ""} if scope.target else {}

    def load(self, path: str, text: str) -> None:
        path = path.encode(errors="replace").decode()  # A name on disk need not be UTF-8.
        if path in self._texts:
            if text != self._texts[path]:
                raise BadInputError("files", f"{quoted(path)} is given twice, with two texts.")
            return
        self._texts[path] = text
        with self._blaming(path):
            parsed = self._parse(path, text)
        if isinstance(parsed, StructuredFile):
            self._documents[path] = parsed
        else:
            self._lines[path] = list(self._counted(parsed))

    def finish(self) -> Project:
        included = {
            beside(path, item.path)
            for path, items in self._lines.items()
            for item in items
            if isinstance(item, Include)
        }
        locked = {
            beside(path, PYPROJECT.name)
            for path, file in self._documents.items()
            if file.format.locks_pyproject
        }
        for path in self._texts:
            if path in self._documents and path not in locked:
                self._read_document(path)
            elif path in self._lines and path not in included:
                self._follow(path)
        # Files that only include one another have no root, so the first of them stands for it.
        for path in self._lines:
            if self._followed.isdisjoint({(path, False), (path, True)}):
                self._follow(path)
        self._scope.extras.check()
        self._scope.groups.check()
        project = self._builder.project
        project.unchosen_extras = self._scope.extras.unchosen
        project.unchosen_groups = self._scope.groups.unchosen
        return project

    def _read_document(self, path: str) -> None:
        file, own = self._documents[path], beside(path, PYPROJECT.name)
        pyproject = None
        if file.format.locks_pyproject and own in self._documents:
            with self._blaming(own):
                pyproject = Pyproject(self._documents[own].content, self._scope)
        with self._blaming(path):
            for item in self._counted(file.format.read(file.content, self._scope, pyproject)):
                assert not isinstance(item, Include)  # Only requirements files have those.
                self._builder.add(path, item)

    def _follow(self, root: str) -> None:
        """Adds a requirements file, with each file that it includes in the place of its line."""
        open_files = {root: self._visit(root, is_constraint=False)}
        while open_files:
            path = next(reversed(open_files))
            if (step := next(open_files[path], None)) is None:
                open_files.popitem()
                continue
            include, is_new = step
            wanted = beside(path, include.path)
            if is_address(include.path):
                reason = "An address is never fetched."
            elif wanted in open_files:
                reason = "It closes a cycle of includes, which pip refuses."
            elif wanted in self._documents:
                reason = "Only a requirements file can be included."
            elif wanted not in self._lines:
                reason = "That file is missing: it is not among those that were given."
            else:
                open_files[wanted] = self._visit(wanted, is_constraint=include.is_constraint)
                continue
            if is_new:
                self._builder.add(path, skip(include.line, include.text, reason))

    def _visit(self, path: str, *, is_constraint: bool) -> Iterator[tuple[Include, bool]]:
        """Adds a file's items, and pauses at each include, with whether this is the first visit."""
        is_new = (path, is_constraint) not in self._followed
        self._followed.add((path, is_constraint))
        items: Iterable[Item] = self._lines[path]
        if not is_new:
            # Options depend on their order, so they apply again. The limit bounds the repeats.
            items = self._counted([i for i in items if isinstance(i, Include | Options)])
        for item in items:
            if isinstance(item, Include):
                yield item, is_new
            elif not isinstance(item, Options):
                self._builder.add(path, self._for_target(item, is_constraint=is_constraint))
            elif is_new:
                self._builder.add(path, item)
            else:
                self._builder.apply(item)

    def _for_target(self, item: Listed | Skipped, *, is_constraint: bool) -> Listed | Skipped:
        if isinstance(item, Listed) and is_constraint:
            if item.dependency.extras:
                reason = "A constraint cannot have extras, so pip refuses it."
                return skip(item.line, item.dependency.requirement, reason, name=item.name)
            item = replace(item, is_constraint=True)
        return admitted(item, self._scope.evaluate(marker_of(item), self._environment))

    def _counted(self, items: Iterable[Item]) -> Iterator[Item]:
        for item in items:
            self._count += 1
            self._scope.check_size(self._count)
            yield item

    @contextmanager
    def _blaming(self, path: str) -> Iterator[None]:
        try:
            yield
        except UnreadableFileError as error:
            raise BadInputError(self._scope.argument, f"{shown(path) or 'it'} {error}.") from None
