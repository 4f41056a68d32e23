"""Reads a project from the files that were given. No other file is ever opened."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

from msgspec.structs import replace

from wheelgraph.projects import formats, tool_settings
from wheelgraph.projects.declared import add_declared
from wheelgraph.projects.files import Files, ParsedFile, blaming
from wheelgraph.projects.items import (
    INSTALLED_SEPARATELY,
    Effect,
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
from wheelgraph.projects.layout import Layout, layout_of, project_of_line, unreferenced
from wheelgraph.projects.paths import beside, is_address, key_of, name_of
from wheelgraph.projects.policy import read_project_policy
from wheelgraph.projects.project import Project, ProjectBuilder
from wheelgraph.projects.pyproject import PROJECT_FORMATS, Pyproject, project_at
from wheelgraph.projects.scope import Scope, admitted
from wheelgraph.projects.tool_settings import SettingsFile
from wheelgraph.projects.unlocked import UnlockedProjects
from wheelgraph.projects.workspaces import workspace_of
from wheelgraph_schema.model.errors import BadInputError, LimitExceededError, quoted
from wheelgraph_schema.model.projects import ProjectRequest

MAX_INSTALLATIONS = 100


def read_project(
    request: ProjectRequest, scope: Scope, parse: Callable[[str, str], ParsedFile] | None = None
) -> Project:
    """The project that the files make up. `parse` stands in for `parse_file`."""
    texts: dict[str, str] = {}
    for path, text in request.files:
        if texts.setdefault(key := key_of(path), text) != text:
            raise BadInputError("files", f"{quoted(key)} is given twice, with two texts.")
    files = Files(texts, parse or partial(formats.parse_file, most_items=scope.most_items))
    try:
        paths = [*dict.fromkeys(map(key_of, request.paths))]
        # An audit takes each path that was named for a project of its own.
        groups = [[path] for path in paths] if scope.is_audit else [paths]
        if not paths:
            groups = [unreferenced(files, is_audit=scope.is_audit)]
        layouts = [_joined_layout(files, each, is_audit=scope.is_audit) for each in groups]
        if sum(1 + len(each.others) for each in layouts) > MAX_INSTALLATIONS:
            problem = f"There are more than {MAX_INSTALLATIONS} ways to install. Name fewer."
            raise LimitExceededError(problem, "project-files")
        project, *more = [_read_layout(each, files, scope) for each in layouts]
    except UnreadableFileError as error:
        refusal = BadInputError(scope.argument, f"{shown(error.path or '') or 'it'} {error}.")
        # Other extras or groups may avoid the error, so a front end needs to offer them.
        for kind, choice in (("extras", scope.extras), ("groups", scope.groups)):
            if declared := sorted(choice.declared.items()):
                refusal.extensions[kind] = [{"name": n, "isChosen": is_on} for n, is_on in declared]
        raise refusal from None
    project.others += [installation for each in more for installation in each.installations]
    project.policy = read_project_policy(files, paths or groups[0])
    scope.extras.check()
    scope.groups.check()
    project.extras, project.groups = scope.extras.declared, scope.groups.declared
    return project


def _joined_layout(files: Files, paths: Iterable[str], *, is_audit: bool) -> Layout:
    main: dict[str, None] = {}
    others: dict[str, None] = {}
    for path in paths:
        if name_of(path) in tool_settings.SETTINGS_FILES:
            raise BadInputError("files", f"{quoted(path)} has only settings. Give its project too.")
        if not (layout := layout_of(files, path, is_audit=is_audit)).main:
            problem = f"no project was found at {quoted(path)}. Give {formats.usual_names()}."
            raise BadInputError("paths", problem)
        main |= dict.fromkeys(layout.main)
        others |= dict.fromkeys(layout.others)
    return Layout([*main], [path for path in others if path not in main])


def _read_layout(layout: Layout, files: Files, scope: Scope) -> Project:
    project = _Installation(files, scope).read(layout.main)
    for path in layout.others:
        _add_other(project, path, files, scope)
    return project


def _add_other(project: Project, path: str, files: Files, scope: Scope) -> None:
    """Adds another way to install. An audit checks it too, but a plan is for one installation."""
    try:
        if scope.is_audit:
            is_locked = any(each.is_locked for each in project.requirements)
            other = _Installation(files, scope, is_beside_lock=is_locked).read([path])
            other.path = path
            project.others.append(other)
            return
        reason = INSTALLED_SEPARATELY
        is_harmless = bool(project.requirements) and files.format(path) is None
    except UnreadableFileError as error:
        reason, is_harmless = f"{shown(error.path or path)} {error}.", False
    effect = Effect.NONE if is_harmless else Effect.MAY_DIFFER
    project.skipped.append(replace(skip(None, path, reason, effect), path=path))


class _Installation:
    """The reader of one set of files that are installed together."""

    def __init__(self, files: Files, scope: Scope, *, is_beside_lock: bool = False) -> None:
        self._files = files
        self._is_beside_lock = is_beside_lock
        """Whether its folder has a lock file, which has already applied the settings."""
        self._scope = scope
        self._builder = ProjectBuilder(scope.index_name)
        self._unlocked = UnlockedProjects(files, scope)
        self._count = 0
        self._root = ""
        """The requirements file whose includes are being followed."""
        self._followed: set[tuple[str, bool]] = set()
        self._settings: dict[str, bool] = {}
        """The files for which installers' settings count, and whether a lock file has them."""
        self._settings_added: set[tuple[str, str]] = set()
        # pip gives the markers of a requirements file no extra.
        self._environment = {**scope.environment, "extra": ""} if scope.target else {}

    def read(self, roots: Sequence[str]) -> Project:
        files = self._files
        projects = [project_at(files, e) for e in roots if files.format(e) in PROJECT_FORMATS]
        for path in roots:
            if (name := files.format(path)) is None:
                self._settings[path] = False
                self._follow(path)
            elif name not in PROJECT_FORMATS:
                covered = self._read_lock(path, name, projects)
                projects = [each for each in projects if each not in covered]
        for project in projects:
            self._settings[workspace_of(files, project.path).root.path] = False
            self._unlocked.add_root(project)
            if len(roots) == 1 and not self._is_beside_lock:
                with blaming(project.path):
                    self._unlocked.check_declares_something(project)
        for path, item in self._unlocked.items():
            self._add(path, [item])
        for project in self._unlocked.chosen:
            self._add_settings(tool_settings.settings_in(project), is_locked=False)
        for path, is_locked in self._settings.items():
            self._read_settings(path, is_locked=is_locked)
        self._builder.project.lacks_lock = self._unlocked.follows_installer
        self._builder.project.roots = {path: files.format(path) for path in roots}
        self._builder.project.project_files += self._unlocked.paths
        return self._builder.project

    def _read_lock(self, path: str, name: str, projects: list[Pyproject]) -> list[Pyproject]:
        """Adds a lock file. Gives those of the projects that it stands in for."""
        files, scope, lock = self._files, self._scope, formats.LOCKS[name]
        source = formats.locked_from(path, name) or ""
        is_of_project = source in files and lock.locked_from != formats.PIPFILE
        own = project_at(files, source) if is_of_project else None
        covered = [each for each in projects if workspace_of(files, each.path).root is own]
        with blaming(path):
            meant = covered[0] if len(covered) == 1 else own
            self._add(path, lock.read(files.content(path), scope, meant), is_lock=True)
            if source in files:
                self._add(path, lock.changes(files, path, source, scope))
            if scope.is_audit and meant:
                own_needs = meant.declared(scope.extras.taken, scope.groups.taken, scope)
                self._builder.project.direct_names.update(
                    item.name
                    for item, inclusion in own_needs
                    if item.name and inclusion.is_possible
                )
            if scope.is_upgrade and meant:
                add_declared(self._builder.project, files, meant, scope)
        for each in workspace_of(files, own.path).projects if own else ():
            self._add_settings(tool_settings.settings_in(each), is_locked=True)
        self._settings[own.path if own else path] = True
        return covered

    def _read_settings(self, path: str, *, is_locked: bool) -> None:
        for each in (found := tool_settings.settings_for(self._files, path)):
            self._add_settings(each, is_locked=is_locked)
        if not is_locked:
            # A project has its own. Only `uv pip` takes those of a uv.toml.
            is_project = self._files.format(path) is not None
            own = project_at(self._files, path).tables.tool.uv if is_project else found[0].table
            constraints = self._unlocked.constraints(own.constraint_dependencies)
            self._add(path if is_project else found[0].path, constraints)

    def _add_settings(self, settings: SettingsFile, *, is_locked: bool) -> None:
        is_locked |= self._is_beside_lock
        # The same table may be met as part of a project, and as uv's settings for another file.
        items: list[Item] = [
            *settings.unknown(is_locked=is_locked),
            *tool_settings.options_of(settings, is_locked=is_locked),
        ]
        new = [each for each in items if (settings.path, repr(each)) not in self._settings_added]
        self._settings_added.update((settings.path, repr(each)) for each in new)
        self._add(settings.path, new)

    def _add(self, path: str, items: Iterable[Item], *, is_lock: bool = False) -> None:
        for item in self._counted(items, is_lock=is_lock):
            assert not isinstance(item, Include)  # Only requirements files have those.
            self._builder.add(path, item)

    def _follow(self, root: str) -> None:
        """Adds a requirements file, with each file that it includes in the place of its line."""
        self._root = root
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
            elif wanted not in self._files:
                reason = "That file is missing: it is not among those that were given."
            elif self._files.format(wanted) is not None:
                reason = "Only a requirements file can be included."
            else:
                open_files[wanted] = self._visit(wanted, is_constraint=include.is_constraint)
                continue
            if is_new:
                self._builder.add(path, skip(include.line, include.text, reason))

    def _visit(self, path: str, *, is_constraint: bool) -> Iterator[tuple[Include, bool]]:
        """Adds a file's items, and pauses at each include, with whether this is the first visit."""
        is_new = (path, is_constraint) not in self._followed
        self._followed.add((path, is_constraint))
        items = self._files.parsed(path)
        assert isinstance(items, list)
        # Options depend on their order, so they apply again. The limit bounds the repeats.
        for item in self._counted(i for i in items if is_new or isinstance(i, Include | Options)):
            if isinstance(item, Include):
                yield item, is_new
            elif not isinstance(item, Options):
                self._builder.add(path, self._for_target(path, item, is_constraint=is_constraint))
            elif is_new:
                self._builder.add(path, item)
            else:
                self._builder.apply(item)

    def _for_target(
        self, path: str, item: Listed | Skipped, *, is_constraint: bool
    ) -> Listed | Skipped:
        if isinstance(item, Listed) and is_constraint:
            if item.dependency.extras:
                reason = "A constraint cannot have extras, so pip refuses it."
                return skip(item.line, item.dependency.requirement, reason, name=item.name)
            item = replace(item, is_constraint=True)
        item = admitted(item, self._scope.evaluate(marker_of(item), self._environment))
        if isinstance(item, Skipped) and not is_constraint:
            project = project_of_line(self._files, path, item)
            # pip starts from where it is run, and not from the file that has the line.
            if project is project_of_line(self._files, self._root, item):
                return self._unlocked.follow(item, project)
        return item

    def _counted(self, items: Iterable[Item], *, is_lock: bool = False) -> Iterator[Item]:
        for item in items:
            # What a lock skips, such as its local projects, is bounded by its own file. So is
            # what has no line.
            self._count += isinstance(item, Listed) or not (is_lock or item.line is None)
            self._scope.check_size(self._count)
            yield item
