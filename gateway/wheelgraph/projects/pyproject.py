"""pyproject.toml: the standard tables, and those of uv, Poetry and PDM."""

from collections.abc import Container, Iterable, Iterator
from graphlib import CycleError, TopologicalSorter

from msgspec.structs import replace
from packaging.utils import canonicalize_name

from wheelgraph.projects import tool_settings
from wheelgraph.projects.items import (
    NOT_FROM_AN_INDEX,
    Effect,
    Item,
    Listed,
    Options,
    Skipped,
    UnreadableFileError,
    marker_of,
    read_requirement,
    skip,
)
from wheelgraph.projects.parsing import Content
from wheelgraph.projects.poetry_syntax import python_marker
from wheelgraph.projects.pyproject_tables import Tables, UvSource
from wheelgraph.projects.scope import YES, Inclusion, Scope, admitted, listing, reachable
from wheelgraph.projects.sections import MAIN, Section, Sections
from wheelgraph.projects.tables import convert
from wheelgraph_schema.model.errors import quoted

_NOT_CHOSEN = "They were not chosen."
_UNKNOWN = "Only building the project would tell them, so they are unknown."


class Pyproject:
    """One pyproject.toml. It is read by itself, or to complete the lock file beside it."""

    def __init__(self, document: Content, scope: Scope) -> None:
        self.tables = convert(document, Tables)
        self.uv_keys = list(document.get("tool", {}).get("uv", {}))
        self.sections = Sections(self.tables)
        self._scope = scope
        uv = self.tables.tool.uv
        self._uv_indexes = {index.name: index.url for index in uv.index}
        self._uv_sources: dict[str, list[UvSource]] = {
            canonicalize_name(name): sources if isinstance(sources, list) else [sources]
            for name, sources in uv.sources.items()
        }
        scope.check_size(len(self.sections.entries))
        self._check_included_groups()

    def _check_included_groups(self) -> None:
        included = {
            section: [e.value for e in entries if isinstance(e.value, Section)]
            for section, entries in self.sections.entries.items()
            if section.kind == "group"
        }
        for other in (other for others in included.values() for other in others):
            if other.kind == "group" and other not in included:
                raise UnreadableFileError(f"includes the group {quoted(other.name)}, but lacks it")
        try:
            TopologicalSorter(included).prepare()
        except CycleError as error:
            cycle = listing({section.name for section in error.args[1]})
            raise UnreadableFileError(f"has a cycle of included groups: {cycle}") from None

    def uv_default_groups(self, declared: Iterable[str], otherwise: Iterable[str]) -> Iterable[str]:
        default = self.tables.tool.uv.default_groups
        return otherwise if default is None else declared if isinstance(default, str) else default

    def declared(
        self, extras: set[str], groups: set[str]
    ) -> Iterator[tuple[Listed | Skipped, Inclusion]]:
        """The dependencies of the project and of these sections, and whether each is installed."""
        scope, entries = self._scope, self.sections.entries
        environment = {**scope.environment, "extra": extras}

        def sections_in(section: Section) -> Iterator[tuple[Section, Inclusion]]:
            for value, marker in entries.get(section, ()):
                if isinstance(value, Section):
                    yield value, scope.evaluate(marker, environment)

        chosen = [MAIN, *(Section("extra", name) for name in sorted(extras))]
        chosen += [Section("group", name) for name in sorted(groups)]
        for section, inclusion in reachable([(each, YES) for each in chosen], sections_in).items():
            for value, marker in entries.get(section, ()):
                if not isinstance(value, Section):
                    yield value, inclusion & scope.evaluate(marker, environment)

    def items(self) -> Iterator[Item]:
        """What installing the project takes, when it has no lock file."""
        scope, sections, tools = self._scope, self.sections, self.tables.tool
        all_extras, all_groups = sections.names("extra"), sections.names("group")
        dynamic: set[str] = set()
        if "optional-dependencies" in self.tables.project.dynamic:
            dynamic = set(scope.extras.named or ()) - all_extras
        extras = scope.extras.among(all_extras | dynamic)
        groups = scope.groups.among(all_groups, self.uv_default_groups(all_groups, ()))
        yield from self._unless_declared(groups)
        if dynamic:
            yield skip(None, f"the dynamic extras {listing(dynamic)}", _UNKNOWN)
        yield from self._unless_supported()
        yield from tool_settings.install_settings(tools.uv)
        yield from tool_settings.resolver_settings(tools, self.uv_keys)
        for name, is_allowed in sections.with_prereleases.items():
            yield Options(None, "", [("--all-releases" if is_allowed else "--only-final", name)])
        names = set()
        for item, inclusion in self.declared(extras, groups):
            names.add(item.name)
            yield admitted(self._with_uv_source(item, extras, groups), inclusion)
        for item, marker in self._constraints(names):
            constraint = replace(item, is_constraint=True) if isinstance(item, Listed) else item
            yield admitted(constraint, scope.evaluate(marker))
        if scope.extras.named is None and all_extras:
            yield skip(None, f"the extras {listing(all_extras)}", _NOT_CHOSEN, Effect.NONE)
        if scope.groups.named is None and (left := all_groups - groups):
            yield skip(None, f"the groups {listing(left)}", _NOT_CHOSEN, Effect.NONE)

    def _constraints(
        self, names: Container[str | None]
    ) -> Iterator[tuple[Listed | Skipped, str | None]]:
        """Each with its marker: what Poetry's table adds to these dependencies, and uv's own."""
        for value, marker in self.sections.refinements:
            if not isinstance(value, Section) and value.name in names:
                yield value, marker
        for item in map(read_requirement, self.tables.tool.uv.constraint_dependencies):
            yield item, marker_of(item)

    def _unless_declared(self, groups: set[str]) -> Iterator[Skipped]:
        """The item for a project whose dependencies are not in this file."""
        project, poetry = self.tables.project, self.tables.tool.poetry
        is_declared = project.name or project.dependencies is not None or poetry.name
        if "dependencies" in project.dynamic and not poetry.dependencies:
            yield skip(None, "the dynamic dependencies", _UNKNOWN)
        elif is_declared or poetry.dependencies or project.optional_dependencies:
            return
        elif self.tables.build_system is not None:
            yield skip(None, "the dependencies, as there is no [project] table", _UNKNOWN)
        elif not (all_groups := self.sections.names("group")):
            raise UnreadableFileError("declares no project and lists no locked packages")
        elif not groups:
            raise UnreadableFileError(f"has only groups, so choose one of {listing(all_groups)}")

    def _unless_supported(self) -> Iterator[Skipped]:
        scope, tools = self._scope, self.tables.tool
        yield from scope.unless_python_fits(self.tables.project.requires_python)
        if isinstance(python := tools.poetry.dependencies.get("python"), str):
            fits = scope.evaluate(python_marker(python)).is_possible
            yield from scope.unless_supported(f"Python {python}", fits)
        markers = tools.uv.environments
        yield from scope.unless_any_holds([markers] if isinstance(markers, str) else markers)

    def _with_uv_source(
        self, item: Listed | Skipped, extras: set[str], groups: set[str]
    ) -> Listed | Skipped:
        if not isinstance(item, Listed):
            return item
        environment = {**self._scope.environment, "extra": extras}
        # Without a target several may apply, and the one that is not an index must not be lost.
        sources = [
            source
            for source in self._uv_sources.get(item.name, ())
            if self._scope.evaluate(source.marker, environment).is_possible
            and (not source.extra or canonicalize_name(source.extra) in extras)
            and (not source.group or canonicalize_name(source.group) in groups)
        ]
        if any(source.index is None for source in sources):
            return skip(None, item.dependency.requirement, NOT_FROM_AN_INDEX, name=item.name)
        index = next((source.index for source in sources if source.index), None)
        return replace(item, index=self._uv_indexes.get(index) or index) if index else item


def matches(_name: str, document: Content) -> bool:
    return not {"project", "tool", "build-system", "dependency-groups"}.isdisjoint(document)


def read(document: Content, scope: Scope, _pyproject: Pyproject | None) -> Iterator[Item]:
    return Pyproject(document, scope).items()


def declares_project(document: Content) -> bool:
    """Whether it has more in it than the settings of other tools."""
    is_poetrys = isinstance(tools := document.get("tool"), dict) and "poetry" in tools
    return is_poetrys or "project" in document or "dependency-groups" in document
