"""Workspaces of uv and PDM, and the sources that uv gives a project's dependencies."""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import cached_property
from typing import NamedTuple

from wheelgraph.projects.files import Files
from wheelgraph.projects.paths import folder_of, folders_above, inside, matching_paths
from wheelgraph.projects.pyproject import PYPROJECT, Pyproject, project_at
from wheelgraph.projects.uv_tables import UvSource


class ResolvedSource(NamedTuple):
    """One of uv's sources, with the index or the folder that it means. It may mean neither."""

    table: UvSource
    index_url: str | None
    folder: str | None


class Workspace:
    """The projects that are resolved together. A project by itself is a workspace of one."""

    def __init__(self, files: Files, root: Pyproject) -> None:
        self.files = files
        self.root = root
        self.table = root.tables.tool.uv.workspace or root.tables.tool.pdm.workspace

    def includes(self, path: str) -> bool:
        """Whether the pyproject.toml at this path is a member's."""
        folder, table = self.root.folder, self.table
        return (
            table is not None
            and any(matching_paths([path], folder, f"{e}/{PYPROJECT}") for e in table.members)
            and not any(fnmatchcase(folder_of(path), inside(folder, e)) for e in table.exclude)
        )

    @cached_property
    def member_paths(self) -> list[str]:
        """The path of each member's pyproject.toml, without the root's."""
        patterns = (f"{each}/{PYPROJECT}" for each in (self.table.members if self.table else ()))
        found = {path for each in patterns for path in self.files.matching(self.root.folder, each)}
        return sorted(filter(self.includes, found - {self.root.path}))

    @cached_property
    def projects(self) -> list[Pyproject]:
        """The root, and then the members."""
        members = (project_at(self.files, path) for path in self.member_paths)
        return [self.root, *(each for each in members if each.tables.tool.uv.managed)]

    def sources(self, project: Pyproject, name: str) -> Iterator[ResolvedSource]:
        """The sources of one of a project's dependencies: its own, or else the root's."""
        owner = project if name in project.uv_sources else self.root
        indexes = [*owner.tables.tool.uv.index, *self.root.tables.tool.uv.index]
        for each in owner.uv_sources.get(name, ()):
            index = next((i.url for i in indexes if i.name == each.index), each.index)
            folder = None if each.path is None else inside(owner.folder, each.path)
            if each.workspace is True:
                folder = next((p.folder for p in self.projects if p.name == name), None)
            yield ResolvedSource(each, index, folder)


def workspace_of(files: Files, path: str) -> Workspace:
    """The workspace that the project at this path is a member or the root of."""
    return files.cached(_find_workspace, path)


def _find_workspace(files: Files, path: str) -> Workspace:
    own = Workspace(files, project := project_at(files, path))
    if own.table or project.is_script or not project.tables.tool.uv.managed:
        return own
    paths = (inside(folder, PYPROJECT) for folder in folders_above(project.folder))
    above = (workspace_of(files, each) for each in paths if each in files)
    return next((each for each in above if each.includes(path)), own)
