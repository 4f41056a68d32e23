"""The lists of dependencies in a pyproject.toml, whichever tool's tables they are in."""

from collections.abc import Iterable
from typing import NamedTuple

from msgspec.structs import replace
from packaging.utils import canonicalize_name

from wheelgraph.projects.items import PYPI_INDEX, Listed, Skipped, marker_of, read_requirement
from wheelgraph.projects.poetry_syntax import PoetryDependencies, long_forms
from wheelgraph.projects.pyproject_tables import IncludedGroup, Tables
from wheelgraph_schema.model.dependencies import read_dependency


class Section(NamedTuple):
    """A list of dependencies: the main one, an extra, a group, or an optional one of Poetry's."""

    kind: str
    name: str = ""


MAIN = Section("main")


class SectionEntry(NamedTuple):
    """A dependency, or another section that this one takes in, with its marker."""

    value: Listed | Skipped | Section
    marker: str | None = None


def section(kind: str, name: str) -> Section:
    return MAIN if (kind, name) == ("group", "main") else Section(kind, canonicalize_name(name))


class Sections:
    """The entries of each section."""

    def __init__(
        self, tables: Tables, name: str, dynamic: Iterable[tuple[Section, SectionEntry]]
    ) -> None:
        self.entries: dict[Section, list[SectionEntry]] = {MAIN: []}
        self.refinements: list[SectionEntry] = []
        """What Poetry's table adds to dependencies that `[project]` lists, such as a source."""
        self.with_prereleases: dict[str, bool] = {}
        self._tables = tables
        self._name = name
        sources = {each.name.lower(): each.url for each in tables.tool.poetry.source if each.url}
        self._poetry_indexes = {PYPI_INDEX: PYPI_INDEX, **sources}
        self._add_standard()
        for home, entry in dynamic:
            self._add_entry(home, entry)
        self._add_poetry()

    def names(self, kind: str) -> set[str]:
        return {each.name for each in self.entries if each.kind == kind}

    def _add_standard(self) -> None:
        project, tool = self._tables.project, self._tables.tool
        self._add(MAIN, project.dependencies or ())
        for name, listed in project.optional_dependencies.items():
            self._add(section("extra", name), listed)
        for groups in (self._tables.dependency_groups, tool.pdm.dev_dependencies):
            for name, entries in groups.items():
                self._add(Section("group", canonicalize_name(name)), entries)
        if listed := [*tool.uv.dev_dependencies, *tool.rye.dev_dependencies]:
            self._add(section("group", "dev"), listed)

    def _add(self, to: Section, listed: Iterable[str | IncludedGroup]) -> None:
        entries = self.entries.setdefault(to, [])
        for each in listed:
            if isinstance(each, IncludedGroup):
                included = Section("group", canonicalize_name(each.include_group))
                entries.append(SectionEntry(included))
            else:
                text = each.removeprefix("-e ")  # PDM allows that.
                self._add_entry(to, SectionEntry(item := read_requirement(text), marker_of(item)))

    def _add_entry(self, to: Section, entry: SectionEntry) -> None:
        entries, item = self.entries.setdefault(to, []), entry.value
        if item.name == self._name and not isinstance(item, Section):
            # A project names itself to take in its own extras.
            extras = item.dependency.extras if isinstance(item, Listed) else item.extras
            entries += [SectionEntry(section("extra", extra), entry.marker) for extra in extras]
        else:
            entries.append(entry)

    def _add_poetry(self) -> None:
        project, poetry = self._tables.project, self._tables.tool.poetry
        for name, entry, is_optional in self._read_poetry(poetry.dependencies):
            if project.dependencies or (is_optional and project.optional_dependencies):
                self.refinements.append(entry)
            else:
                home = section("optional", name) if is_optional else MAIN
                self.entries.setdefault(home, []).append(entry)
        for extra, listed in poetry.extras.items():
            entries = self.entries.setdefault(section("extra", extra), [])
            for text in listed:
                entries.append(SectionEntry(section("optional", read_dependency(text).name or "")))
        groups = [(name, group.dependencies) for name, group in poetry.group.items()]
        groups += [("dev", poetry.dev_dependencies)] if poetry.dev_dependencies else []
        for name, dependencies in groups:
            entries = self.entries.setdefault(section("group", name), [])
            entries += [entry for _, entry, _ in self._read_poetry(dependencies)]
        for name, group in poetry.group.items():
            included = [SectionEntry(section("group", other)) for other in group.include_groups]
            self.entries[section("group", name)] += included

    def _read_poetry(
        self, dependencies: PoetryDependencies
    ) -> Iterable[tuple[str, SectionEntry, bool]]:
        """Each dependency's name, its entry, and whether only an extra installs it."""
        for name, dependency in long_forms(dependencies):
            if name.lower() == "python":
                continue
            item = dependency.requirement(name)
            if isinstance(item, Listed) and dependency.source:
                index = self._poetry_indexes.get(dependency.source.lower())
                item = replace(item, index=index or dependency.source)
            if item.name and dependency.allow_prereleases is not None:
                self.with_prereleases[item.name] = dependency.allow_prereleases
            yield name, SectionEntry(item, dependency.marker), dependency.optional
