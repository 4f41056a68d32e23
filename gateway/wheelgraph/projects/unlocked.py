"""Reads projects that have no lock file, with the local projects that they depend on."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from msgspec.structs import replace
from packaging.utils import canonicalize_name

from wheelgraph.projects.dynamic import UNKNOWN
from wheelgraph.projects.files import Files
from wheelgraph.projects.items import (
    LOCAL_PROJECT,
    NOT_FROM_AN_INDEX,
    Effect,
    Listed,
    Options,
    Skipped,
    UnreadableFileError,
    marker_of,
    read_requirement,
    skip,
)
from wheelgraph.projects.paths import inside
from wheelgraph.projects.poetry_syntax import python_marker
from wheelgraph.projects.pyproject import Pyproject, project_in
from wheelgraph.projects.scope import Scope, admitted, listing, normalized
from wheelgraph.projects.sections import MAIN, Section
from wheelgraph.projects.tables import as_list
from wheelgraph.projects.tool_settings import indexes_of
from wheelgraph.projects.workspaces import workspace_of

_NOT_CHOSEN = "They were not chosen."

_Found = Listed | Skipped | Options


class _Chosen(NamedTuple):
    extras: set[str]
    groups: set[str]


class UnlockedProjects:
    """The projects of one installation, each with the extras and groups that are asked of it."""

    def __init__(self, files: Files, scope: Scope) -> None:
        self._files = files
        self._scope = scope
        self.chosen: dict[Pyproject, _Chosen] = {}
        self._roots: list[Pyproject] = []
        self.follows_installer = False
        """Whether they are read as their own installer would resolve them, and not as pip would."""

    @property
    def paths(self) -> list[str]:
        return [path for each in self.chosen for path in (each.path, *each.dynamic.paths)]

    def add_root(self, project: Pyproject) -> None:
        """Adds a project that was asked for, with the client's choices."""
        workspace = workspace_of(self._files, project.path)
        root = workspace.root
        # uv, Poetry and PDM resolve all of a project at once, so any part can change the picks.
        has_installer = root.names_installer or inside(root.folder, "uv.toml") in self._files
        follows_installer = self._scope.takes_whole_lock and has_installer
        self.follows_installer |= follows_installer
        has_only_members = workspace.table and not project.name
        for each in workspace.projects if follows_installer or has_only_members else [project]:
            self._choose(each, follows_installer=follows_installer)

    def add_chosen(self, project: Pyproject, extras: set[str], groups: set[str]) -> None:
        """Adds a project with the choices that were made for its lock file."""
        self.chosen[project] = _Chosen(extras, groups)
        self._roots.append(project)

    def _choose(self, project: Pyproject, *, follows_installer: bool) -> None:
        scope, sections = self._scope, project.sections
        extras, groups = sections.names("extra"), sections.names("group")
        # Of those that exclude one another, the client must choose.
        conflicting = [each for listed in project.tables.tool.uv.conflicts for each in listed]
        all_extras = extras - normalized(each.extra for each in conflicting)
        all_groups = groups - normalized(each.group for each in conflicting)
        unknown = set(scope.extras.named or ()) if project.has_unknown_extras else set()
        chosen = self.chosen.setdefault(project, _Chosen(set(), set()))
        chosen.extras.update(
            scope.extras.among(extras | unknown, all_extras if follows_installer else ())
        )
        default = project.uv_default_groups(groups, ["dev"] if follows_installer else ())
        chosen.groups.update(
            scope.groups.among(groups, {*all_groups, *default} if follows_installer else default)
        )
        self._roots.append(project)

    def check_declares_something(self, project: Pyproject) -> None:
        """Refuses a file that declares no project, or only groups of which none is chosen."""
        sections = project.sections
        has_main = project.name or project.is_static or sections.entries[MAIN] or project.is_script
        if has_main or sections.names("extra") or project.tables.tool.uv.workspace:
            return
        if not (groups := sections.names("group")):
            raise UnreadableFileError("declares no project and lists no locked packages")
        if not any(each.groups for each in self.chosen.values()):
            raise UnreadableFileError(f"has only groups, so choose one of {listing(groups)}")

    def follow(self, item: Skipped, project: Pyproject | None) -> Skipped:
        """Adds the project that a skipped path leads to, if any. Gives what stands for the path."""
        if project is None or not project.declares_project:
            return item
        self.chosen.setdefault(project, _Chosen(set(), set())).extras.update(item.extras)
        self._scope.extras.taken.update(item.extras)
        return replace(item, reason=LOCAL_PROJECT, effect=Effect.NONE)

    def items(self) -> list[tuple[str, _Found]]:
        """Each project's items, with its path. It repeats until no project asks for another."""
        while True:
            before = [len(each.extras) for each in self.chosen.values()]
            names = {each.name: each for each in self.chosen}
            found = [(e.path, item) for e in [*self.chosen] for item in self._read(e, names)]
            if before == [len(each.extras) for each in self.chosen.values()]:
                return found

    def _read(self, project: Pyproject, local: dict[str, Pyproject]) -> Iterator[_Found]:
        scope, sections, chosen = self._scope, project.sections, self.chosen[project]
        extras, groups = set(chosen.extras), chosen.groups
        if project.has_unknown_extras and (unknown := extras - sections.names("extra")):
            yield skip(None, f"the dynamic extras {listing(unknown)}", UNKNOWN)
        yield from self._unless_supported(project)
        yield from indexes_of(project.tables.tool)
        yield Options(None, "", [("--prefer-final", "")] * self.follows_installer)
        for name, is_allowed in sections.with_prereleases.items():
            yield Options(None, "", [("--all-releases" if is_allowed else "--only-final", name)])
        declared = list(project.declared(extras, groups, scope))
        names = {item.name for item, inclusion in declared if inclusion.is_possible}
        for item, inclusion in declared:
            if inclusion.is_possible:
                yield admitted(self._with_source(project, item, local), inclusion)
                continue
            yield admitted(item, inclusion)
            if self.follows_installer and isinstance(item, Listed) and item.name not in names:
                # Another machine's range holds here too, if some dependency needs the package.
                dependency = replace(item.dependency, extras=(), marker=None, condition=None)
                yield replace(item, dependency=dependency, is_constraint=True)
        # Poetry adds these only for the project that it is run in.
        for value, marker in sections.refinements if project in self._roots else ():
            if not isinstance(value, Section) and value.name in names:
                yield from self._as_constraints([(self._if_local(project, value), marker)])
        if project in self._roots:
            for choice, kind, taken in (
                (scope.extras, "extra", extras),
                (scope.groups, "group", groups),
            ):
                if choice.named is None and (left := sections.names(kind) - taken):
                    yield skip(None, f"the {kind}s {listing(left)}", _NOT_CHOSEN, Effect.NONE)

    def constraints(self, texts: Iterable[str]) -> Iterator[Listed | Skipped]:
        return self._as_constraints(
            (item, marker_of(item)) for item in map(read_requirement, texts)
        )

    def _as_constraints(
        self, items: Iterable[tuple[Listed | Skipped, str | None]]
    ) -> Iterator[Listed | Skipped]:
        for item, marker in items:
            constraint = replace(item, is_constraint=True) if isinstance(item, Listed) else item
            yield admitted(constraint, self._scope.evaluate(marker))

    def _unless_supported(self, project: Pyproject) -> Iterator[Skipped]:
        scope, tools = self._scope, project.tables.tool
        yield from scope.unless_python_fits(project.requires_python)
        if isinstance(python := tools.poetry.dependencies.get("python"), str):
            fits = scope.evaluate(python_marker(python)).is_possible
            yield from scope.unless_supported(f"Python {python}", fits)
        yield from scope.unless_any_holds(as_list(tools.uv.environments))

    def _if_local(self, project: Pyproject, item: Listed | Skipped) -> Listed | Skipped:
        if isinstance(item, Listed) or item.folder is None:
            return item
        return self.follow(item, project_in(self._files, inside(project.folder, item.folder)))

    def _with_source(
        self, project: Pyproject, item: Listed | Skipped, local: dict[str, Pyproject]
    ) -> Listed | Skipped:
        if not isinstance(item, Listed):
            return self._if_local(project, item)
        extras, groups = self.chosen[project]
        environment = {**self._scope.environment, "extra": extras}
        # Without a target several may apply, and the one that is not an index must not be lost.
        sources = [
            each
            for each in workspace_of(self._files, project.path).sources(project, item.name)
            if self._scope.evaluate(each.table.marker, environment).is_possible
            and (not each.table.extra or canonicalize_name(each.table.extra) in extras)
            and (not each.table.group or canonicalize_name(each.table.group) in groups)
        ]
        if all(each.index_url for each in sources) and item.name not in local:
            return replace(item, index=sources[0].index_url) if sources else item
        skipped = skip(item.line, item.dependency.requirement, NOT_FROM_AN_INDEX, name=item.name)
        skipped = replace(skipped, extras=item.dependency.extras, path=item.path)
        if item.name in local and all(each.folder for each in sources):
            return self.follow(skipped, local[item.name])
        # With only a requirements file it may be pip that installs, which knows no sources.
        folder = sources[0].folder if self._roots and not sources[1:] else None
        return self.follow(skipped, None if folder is None else project_in(self._files, folder))
