"""How to carry out an upgrade: the edits to a project's files, and its tool's commands."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from wheelgraph.projects.items import Skipped
from wheelgraph.projects.project import Project
from wheelgraph_schema.model.dependencies import Dependency
from wheelgraph_schema.model.projects import ProjectRequest
from wheelgraph_schema.model.targets import Target
from wheelgraph_schema.types.install import InstallPlanEntry
from wheelgraph_schema.types.upgrade import RequirementEdit, UpgradeChange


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


class Instructions(NamedTuple):
    """What a person has to do."""

    edits: Sequence[RequirementEdit]
    commands: Sequence[str]
    notes: Sequence[str]
    skipped: Sequence[Skipped]
    """What is skipped in the project once the edits are made."""


async def instructions_for(upgrade: Upgrade) -> Instructions:
    return Instructions([], [], [], upgrade.project.skipped)
