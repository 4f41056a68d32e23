"""Compares a project with the inputs that its lock file records.

Both sides are put as the same facts, such as that an extra needs flask, each with its markers.
"""

from collections import defaultdict, deque
from collections.abc import Callable, Container, Hashable, Iterator, Mapping, Sequence
from typing import NamedTuple

from wheelgraph.projects.files import Files
from wheelgraph.projects.items import Listed, Skipped
from wheelgraph.projects.locks.markers import MarkerComparer
from wheelgraph.projects.paths import is_address
from wheelgraph.projects.sections import Section, Sections
from wheelgraph_schema.model.versions import read_specifier

ELSEWHERE = "elsewhere"
_WORK_PER_CHARACTER = 50
"""Comparing markers may take time in step with the size of the files, and no more."""


class Need(NamedTuple):
    """A requirement without its marker, from either side."""

    name: str
    extras: tuple[str, ...] = ()
    specifier: str | None = None
    source: str = ""
    """The root of an index, a folder or `ELSEWHERE`. It is empty if the usual indexes serve."""


Entries = Mapping[Section, Sequence[tuple[Need | Section, str | None]]]
Sources = Callable[[str, Section, Section], Sequence[tuple[str, str]]]
"""A package's sources with their markers, in a section that has it by way of a second one."""


def need_of(item: Listed | Skipped) -> Need:
    if isinstance(item, Listed):
        return Need(item.name, item.dependency.extras, item.dependency.specifier)
    return Need(item.name or item.text, item.extras, None, ELSEWHERE)


def entries_of(
    sections: Sections, as_need: Callable[[Listed | Skipped], Need] = need_of
) -> Entries:
    return {
        section: [(v if isinstance(v, Section) else as_need(v), marker) for v, marker in entries]
        for section, entries in sections.entries.items()
    }


class Facts:
    """One side's facts. Each is a subject, which a person can read, and a value."""

    def __init__(self, members: Container[str] = ()) -> None:
        self._members = members
        """The names that always mean a local project, whatever source and range they have."""
        self.markers: defaultdict[tuple[str, Hashable], list[tuple[str, ...]]] = defaultdict(list)

    def add(self, subject: str, value: Hashable = None, *markers: str | None) -> None:
        """Adds that a fact holds where all these markers do."""
        self.markers[subject, value].append(tuple(filter(None, markers)))

    def add_sections(
        self,
        path: str,
        entries: Entries,
        sources_of: Sources = lambda *_: (),
        marker_of: Callable[[Section], str] = lambda _: "",
    ) -> None:
        """Adds a project's requirements. Each section takes in those that it includes."""
        for outer in entries:
            waiting, seen = deque([(outer, [marker_of(outer)])]), {outer}
            while waiting:
                section, markers = waiting.popleft()
                for value, marker in entries.get(section, ()):
                    if isinstance(value, Need):
                        own = [(value.source, "")] if value.source else None
                        sources = own or sources_of(value.name, outer, section)
                        self._add_need(path, outer, value, sources, [*markers, marker or ""])
                    elif value not in seen:
                        seen.add(value)
                        waiting.append((value, [*markers, marker or "", marker_of(value)]))

    def _add_need(
        self,
        path: str,
        section: Section,
        need: Need,
        sources: Sequence[tuple[str, str]],
        markers: Sequence[str],
    ) -> None:
        subject, is_member = f"{need.name} in {path}", need.name in self._members
        # No range is recorded for what comes from a folder or a repository.
        has_range = not is_member and all(m or is_address(source) for source, m in sources)
        specifier = (read_specifier(need.specifier) or None) if has_range else None
        self.add(subject, (section, need.extras, specifier), *markers)
        for source, marker in () if is_member else sources:
            self.add(subject, (section, source), *markers, marker)


def differences(declared: Facts, locked: Facts, files: Files, pythons: str) -> Iterator[str]:
    """The subjects on which the sides differ, on machines where the marker `pythons` holds."""
    comparer = MarkerComparer(_WORK_PER_CHARACTER * sum(map(len, files.texts.values())))
    for fact in {**declared.markers, **locked.markers}:
        ours, theirs = declared.markers[fact], locked.markers[fact]
        where = "" if fact[0] == "requires-python" else pythons
        for first, second in ((ours, theirs), (theirs, ours)):
            if not comparer.implies(first, second, where):
                yield fact[0]


def marker_for_pythons(requires_python: str | None) -> str:
    clauses = read_specifier(requires_python) or ()
    return " and ".join(f"python_full_version {c.operator} '{c.version}'" for c in clauses)
