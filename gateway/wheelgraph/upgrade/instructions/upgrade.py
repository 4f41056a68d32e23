"""A planned upgrade, from which the edits and the commands are written."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from wheelgraph.projects.formats import LOCKS, locked_from
from wheelgraph.projects.project import Project
from wheelgraph.projects.pyproject import PROJECT_FORMATS
from wheelgraph_schema.model.dependencies import Dependency
from wheelgraph_schema.model.projects import ProjectRequest
from wheelgraph_schema.model.targets import Target
from wheelgraph_schema.types.install import InstallPlanEntry
from wheelgraph_schema.types.upgrade import UpgradeChange


class Upgrade(NamedTuple):
    """A project, and what it is to install."""

    request: ProjectRequest
    project: Project
    target: Target
    requested: Sequence[Dependency]
    """The further requirements that the plan meets."""
    changes: Sequence[UpgradeChange]
    entries: Mapping[str, InstallPlanEntry]
    """All that is installed afterwards, but for what is left alone or does not install."""

    @property
    def lock(self) -> tuple[str, str] | None:
        """The path and the format of its lock file."""
        roots = self.project.roots.items()
        return next(((path, kind) for path, kind in roots if kind and kind in LOCKS), None)

    @property
    def project_file(self) -> str | None:
        """The file that declares the project that is meant, which may be a workspace's member."""
        named = (path for path, kind in self.project.roots.items() if kind in PROJECT_FORMATS)
        return next(named, self.lock and locked_from(*self.lock))
