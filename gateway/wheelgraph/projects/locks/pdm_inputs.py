"""Compares a project with the `lock_inputs` that PDM can record in place of a hash.

They have no ranges, so those are held against the locked versions, as PDM does.
"""

import hashlib
from collections.abc import Iterator
from typing import Any

from msgspec import field
from packaging.utils import canonicalize_name

from wheelgraph.projects.items import Listed, Skipped, marker_of, read_requirement
from wheelgraph.projects.locks.facts import (
    Facts,
    Need,
    differences,
    entries_of,
    marker_for_pythons,
    need_of,
)
from wheelgraph.projects.locks.packages import out_of_date
from wheelgraph.projects.parsing import Content, table_at
from wheelgraph.projects.paths import inside
from wheelgraph.projects.pyproject import Pyproject
from wheelgraph.projects.sections import MAIN, Section
from wheelgraph.projects.tables import Table, convert
from wheelgraph.projects.workspaces import Workspace


class _Project(Table):
    groups: dict[str, list[str]] = field(default_factory=dict)
    requires_python: str = ""
    resolution: Content = field(default_factory=dict)
    sources: tuple[Content, ...] = ()


class _Inputs(Table):
    project: _Project
    workspace: dict[str, _Project] = field(default_factory=dict)


def changes(recorded: Content, workspace: Workspace) -> Iterator[Skipped]:
    inputs, folder = convert(recorded, _Inputs), workspace.root.folder
    by_folder = {
        folder: inputs.project,
        **{inside(folder, k): v for k, v in inputs.workspace.items()},
    }
    declared, locked = Facts(), Facts()
    declared.add("the workspace's members", frozenset(each.folder for each in workspace.projects))
    locked.add("the workspace's members", frozenset(by_folder))
    for project in (each for each in workspace.projects if each.folder in by_folder):
        _add_project(declared, locked, project, by_folder[project.folder])
    changed = differences(declared, locked, workspace.files, "")
    return map(out_of_date, dict.fromkeys(changed))


def _add_project(declared: Facts, locked: Facts, project: Pyproject, inputs: _Project) -> None:
    declared.add_sections(project.path, entries_of(project.sections, _without_range))
    extras = project.sections.names("extra")
    for name, lines in inputs.groups.items():
        group = canonicalize_name(name)
        section = (
            MAIN if name == "default" else Section("extra" if group in extras else "group", group)
        )
        items = (item for item in map(read_requirement, lines) if item.name != project.name)
        locked.add_sections(
            project.path, {section: [(_without_range(e), marker_of(e)) for e in items]}
        )
    declared.add("requires-python", project.path, marker_for_pythons(project.requires_python))
    locked.add("requires-python", project.path, marker_for_pythons(inputs.requires_python))
    pdm = table_at(project.document, "tool", "pdm")
    declared.add("tool.pdm.resolution", (project.path, _comparable(table_at(pdm, "resolution"))))
    locked.add("tool.pdm.resolution", (project.path, _comparable(inputs.resolution)))
    declared.add("tool.pdm.source", (project.path, *map(_comparable, pdm.get("source", ()))))
    locked.add("tool.pdm.source", (project.path, *map(_comparable, inputs.sources)))


def _without_range(item: Listed | Skipped) -> Need:
    """A requirement without its range. Paths and addresses are hashed, so all count as one."""
    return (
        need_of(item)._replace(specifier=None)
        if isinstance(item, Listed)
        else Need("a path or an address")
    )


def _comparable(value: Any) -> Any:
    """A setting in the form that PDM records: without credentials, and with addresses hashed."""
    if isinstance(value, dict):
        kept = value.keys() - {"username", "password", "lock_inputs"}
        return frozenset((key, _comparable(value[key])) for key in kept)
    if isinstance(value, list):
        return frozenset(map(_comparable, value))
    text = value.isoformat() if hasattr(value, "isoformat") else str(value)
    return f"sha256:{hashlib.sha256(text.encode()).hexdigest()}" if "://" in text else text
