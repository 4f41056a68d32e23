"""Gathers changes to the texts of a project's files, and gives them as edits."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from wheelgraph.projects.paths import key_of
from wheelgraph.upgrade.instructions.places import SourceText, TextPlace
from wheelgraph_schema.model.dependencies import read_dependency
from wheelgraph_schema.model.projects import ProjectFile
from wheelgraph_schema.types.upgrade import RequirementEdit


@dataclass
class Draft:
    """What is to stand in one place."""

    range: str
    hashes: Sequence[str] = ()
    """Empty leaves those that are there."""
    added: list[str] = field(default_factory=list)
    """The requirements to put before it."""


class Editor:
    """The files of a request. Each place gets one edit, however often it is changed."""

    def __init__(self, files: Iterable[ProjectFile]) -> None:
        self._files = {key_of(each.path): each for each in files}
        self._sources: dict[str, SourceText] = {}
        self._drafts: dict[TextPlace, Draft] = {}
        self._lines: list[RequirementEdit] = []

    def source(self, path: str) -> SourceText:
        if path not in self._sources:
            file = self._files.get(path)
            self._sources[path] = SourceText(path, file.text if file else "")
        return self._sources[path]

    def draft(self, place: TextPlace) -> Draft:
        text = self.source(place.path).text
        return self._drafts.setdefault(place, Draft(text[place.low : place.high]))

    def append(self, path: str, requirement: str, hashes: Sequence[str]) -> None:
        """Adds a line to a requirements file."""
        source = self.source(path)
        options = (f"--hash={each}" for each in hashes)
        line = f" \\{source.newline}    ".join([requirement, *options])
        is_open = source.text[-9:].rstrip(" \t").endswith(("\\", "\\\n", "\\\r\n"))
        after = source.newline * is_open + line  # A last backslash would join the two lines.
        self._lines.append(
            RequirementEdit(path=self._files[path].path, line=None, before="", after=after)
        )

    def insert(self, places: Iterable[TextPlace], requirement: str) -> bool:
        """Adds a requirement before the first of these places that can take one, if any can."""
        for place in places:
            if self._separator(place) is not None:
                self.draft(place).added.append(requirement)
                return True
        return False

    def edits(self) -> list[RequirementEdit]:
        """By file and line, and then the lines to add."""
        return [edit for place in sorted(self._drafts) for edit in self._edit(place)] + self._lines

    def _separator(self, place: TextPlace) -> str | None:
        """What stands between the entries of a place's list. None if it is in no list."""
        source = self.source(place.path)
        lead = source.line_before(place.start - len(place.quote))
        if place.is_poetry:
            is_simple = lead.count("=") == 1 and not {*lead} & {*"{[."}
            return source.newline if is_simple and not place.key.endswith("/version") else None
        if not lead.strip("# \t"):
            return f"{',' * bool(place.quote)}{source.newline}{lead}"
        return ", " if place.quote and lead.rstrip().endswith(("[", ",")) else None

    def _edit(self, place: TextPlace) -> Iterator[RequirementEdit]:
        source, draft = self.source(place.path), self._drafts[place]
        text, start, end, new_range = source.text, place.start, place.end, draft.range
        lead = source.line_before(start)
        if place.low == start:  # A range by itself is shown with its key.
            start, end = start - len(lead.lstrip("\ufeff# \t")), end + len(place.quote)
            if not new_range and place.is_poetry:
                new_range = "*"
            if self._separator(place._replace(key="tool/poetry")) is None:
                start = place.start - len(place.quote)
        elif place.quote and (draft.added or text[start:end] in lead):
            start, end = start - len(place.quote), end + len(place.quote)
        after = text[start : place.low] + new_range + text[place.high : end]
        if draft.hashes:
            old = source.hashes_after(place)
            end, after = old[-1].end(), after + "".join(old[0][1] + each for each in draft.hashes)
        added = [_entry(each, place) for each in draft.added]
        after = (self._separator(place) or "").join([*added, after])
        if after != text[start:end]:
            path, line = self._files[place.path].path, source.line_at(start)
            yield RequirementEdit(path=path, line=line, before=text[start:end], after=after)


def _entry(requirement: str, beside: TextPlace) -> str:
    """A requirement in the form of its neighbour."""
    if beside.is_poetry:
        dependency = read_dependency(requirement)
        value = json.dumps(dependency.specifier or "*")
        if dependency.extras:
            value = f"{{ version = {value}, extras = {json.dumps(dependency.extras)} }}"
        return f"{dependency.name} = {value}"
    return beside.quote + requirement + beside.quote
