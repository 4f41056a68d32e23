"""Tells whether a project has changed since uv locked it, by the inputs that uv.lock records."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from typing import Any

from msgspec import field
from packaging.utils import canonicalize_name

from wheelgraph.projects.files import Files, blaming
from wheelgraph.projects.items import PYPI_INDEX, Effect, Skipped, marker_of, read_requirement, skip
from wheelgraph.projects.locks.facts import (
    ELSEWHERE,
    Entries,
    Facts,
    Need,
    differences,
    entries_of,
    marker_for_pythons,
    need_of,
)
from wheelgraph.projects.locks.packages import (
    FOLDER_SOURCES,
    out_of_date,
    read_packages,
    unmet_dependencies,
)
from wheelgraph.projects.locks.uv import UvPackage
from wheelgraph.projects.parsing import Content
from wheelgraph.projects.paths import inside, is_address
from wheelgraph.projects.pyproject import Pyproject, project_at, project_in
from wheelgraph.projects.scope import Scope, normalized
from wheelgraph.projects.sections import MAIN, Section
from wheelgraph.projects.tables import Table, as_list, convert
from wheelgraph.projects.tool_settings import uv_settings
from wheelgraph.projects.uv_tables import (
    Conflicting,
    StaticMetadata,
    Uv,
    is_date,
    read_cutoff,
)
from wheelgraph.projects.workspaces import Workspace, workspace_of
from wheelgraph_schema.model.markers import read_condition
from wheelgraph_schema.model.urls import index_root
from wheelgraph_schema.model.versions import read_specifier

_WIDEST_TIME_ZONE = timedelta(hours=14)


class _Requirement(Table):
    """A requirement as uv records it, without the keys for a source that is no index."""

    name: str
    extras: tuple[str, ...] = ()
    marker: str = ""
    specifier: str = ""
    index: str = ""


class _Metadata(Table):
    requires_dist: Sequence[Content] = ()
    requires_dev: dict[str, Sequence[Content]] = field(default_factory=dict)


class _Local(Table):
    """A package that is a project in a folder."""

    name: str
    metadata: _Metadata | None = None


class _Manifest(Table):
    members: tuple[str, ...] = ()
    requirements: Sequence[Content] = ()
    dependency_groups: dict[str, Sequence[Content]] = field(default_factory=dict)
    constraints: Sequence[Content] = ()
    overrides: Sequence[Content] = ()
    excludes: Sequence[str | Content] = ()
    dependency_metadata: Sequence[StaticMetadata] = ()


class _Span(Table):
    span: str


class _Options(Table):
    resolution: str = field(default="highest", name="resolution-mode")
    prerelease: str = field(default="if-necessary", name="prerelease-mode")
    prerelease_package: dict[str, str] = field(default_factory=dict)
    fork_strategy: str = "requires-python"
    exclude_newer: str | bool = False
    exclude_newer_span: str = ""
    exclude_newer_package: dict[str, str | bool | _Span] = field(default_factory=dict)


class _Lock(Table):
    requires_python: str = ""
    supported_markers: tuple[str, ...] = ()
    required_markers: tuple[str, ...] = ()
    conflicts: tuple[tuple[Conflicting, ...], ...] = ()
    options: _Options = field(default_factory=_Options)
    manifest: _Manifest = field(default_factory=_Manifest)
    package: tuple[Any, ...] = ()

    def sources(self) -> Iterator[tuple[Content, Content]]:
        """Each package that has a source, with that."""
        tables = (each for each in self.package if isinstance(each, dict))
        return ((each, each["source"]) for each in tables if isinstance(each.get("source"), dict))


class _Scoped(Table):
    """Overrides or exclusions that hold for the dependencies of one package."""

    package: dict[str, str]
    dependencies: Sequence[str | Content] = ()


def changes(files: Files, path: str, source: str, scope: Scope) -> Iterator[Skipped]:
    lock = convert(files.content(path), _Lock)
    workspace = Workspace(files, project_at(files, source))
    names = frozenset(each.name for each in workspace.projects if each.name)
    declared, locked = Facts(names), Facts(names)
    if lock.manifest.members or names - {workspace.root.name}:
        declared.add("the workspace's members", names)
        locked.add("the workspace's members", frozenset(lock.manifest.members))
    yield from _add_projects(declared, locked, lock, workspace, scope)
    _add_settings(declared, locked, lock, workspace)
    settings = uv_settings(files, workspace.root.path)
    with blaming(settings.path):
        _add_options(declared, locked, lock, settings.table)
    changed = [*differences(declared, locked, files, marker_for_pythons(lock.requires_python))]
    changed += [
        f"the index {each}" for each in _dropped_indexes(lock, workspace, settings.table, scope)
    ]
    yield from map(out_of_date, dict.fromkeys(changed))


def _add_projects(
    declared: Facts, locked: Facts, lock: _Lock, workspace: Workspace, scope: Scope
) -> Iterator[Skipped]:
    """Adds the requirements of each local project. Gives an item for each that it cannot tell."""
    root = workspace.root
    folders = ((_folder_of(source, root.folder), table) for table, source in lock.sources())
    local = {folder: convert(table, _Local) for folder, table in folders if folder}
    if not root.name:
        local[root.folder] = _Local(
            "", _Metadata(lock.manifest.requirements, lock.manifest.dependency_groups)
        )
    elif not any(each.metadata for each in local.values()):
        yield from _unmet_dependencies(lock, workspace, scope)
        return
    for folder, package in local.items():
        project = root if folder == root.folder else project_in(workspace.files, folder)
        if project is None:
            reason = "Its pyproject.toml was not given, so the lock file may be out of date."
            yield skip(None, folder, reason, Effect.MAY_DIFFER)
        elif project.has_unknown_dependencies:
            reason = "Only building it would tell its dependencies, so the lock may be out of date."
            yield skip(None, project.path, reason, Effect.MAY_DIFFER)
        else:
            locked.add_sections(project.path, _locked_entries(package, root.folder))
            _add_declared(declared, project, workspace_of(workspace.files, project.path))


def _unmet_dependencies(lock: _Lock, workspace: Workspace, scope: Scope) -> Iterator[Skipped]:
    """The comparison by names and ranges, for a lock file that records no requirements."""
    packages, is_for_any = read_packages(lock.package, UvPackage, scope), not lock.supported_markers
    for project in workspace.projects:
        extras, groups = project.sections.names("extra"), project.sections.names("group")
        yield from unmet_dependencies(
            packages, project, extras, groups, scope, is_for_any_platform=is_for_any
        )


def _folder_of(source: Content, root: str) -> str | None:
    return next((inside(root, str(source[key])) for key in FOLDER_SOURCES if key in source), None)


def _read_need(written: str | Content, root: str = ".") -> tuple[Need, str | None]:
    """A requirement and its marker, as a project or a lock file writes it."""
    if isinstance(written, str):
        return need_of(item := read_requirement(written)), marker_of(item)
    table = convert(written, _Requirement)
    source = _folder_of(written, root) or index_root(table.index)
    if not {"git", "url", "path"}.isdisjoint(written):
        source = ELSEWHERE
    extras = tuple(sorted(normalized(table.extras)))
    return Need(canonicalize_name(table.name), extras, table.specifier, source), table.marker


def _locked_entries(package: _Local, root: str) -> Entries:
    metadata = package.metadata or _Metadata()
    entries: defaultdict[Section, list[tuple[Need | Section, str | None]]] = defaultdict(list)
    groups = {Section("group", name): listed for name, listed in metadata.requires_dev.items()}
    for section, listed in {MAIN: metadata.requires_dist, **groups}.items():
        for need, marker in (_read_need(each, root) for each in listed):
            condition = read_condition(marker) if marker and section == MAIN else None
            homes = (
                [Section("extra", each) for each in condition.needed_extras()] if condition else []
            )
            own_extras = [Section("extra", each) for each in need.extras]
            for home in homes or [section]:
                entries[home] += [
                    (e, marker) for e in (own_extras if need.name == package.name else [need])
                ]
    return entries


def _add_declared(facts: Facts, project: Pyproject, workspace: Workspace) -> None:
    def sources_of(name: str, outer: Section, inner: Section) -> list[tuple[str, str]]:
        return [
            (index_root(index_url) if index_url else folder or ELSEWHERE, table.marker)
            for table, index_url, folder in workspace.sources(project, name)
            if not table.extra or inner == Section("extra", canonicalize_name(table.extra))
            if not table.group or outer == Section("group", canonicalize_name(table.group))
        ]

    entries = entries_of(project.sections_for_uv())
    facts.add_sections(project.path, entries, sources_of, project.marker_of_group)


def _add_settings(declared: Facts, locked: Facts, lock: _Lock, workspace: Workspace) -> None:
    """Adds the settings that only a pyproject.toml can have."""
    uv, manifest = workspace.root.tables.tool.uv, lock.manifest
    for subject, ours, theirs in (
        ("constraint-dependencies", uv.constraint_dependencies, manifest.constraints),
        ("override-dependencies", uv.override_dependencies, manifest.overrides),
        ("exclude-dependencies", uv.exclude_dependencies, manifest.excludes),
    ):
        _add_listed(declared, subject, ours)
        _add_listed(locked, subject, theirs)
    for facts, subject, markers in (
        (declared, "environments", uv.environments),
        (locked, "environments", lock.supported_markers),
        (declared, "required-environments", uv.required_environments),
        (locked, "required-environments", lock.required_markers),
    ):
        for marker in as_list(markers) or [""]:
            facts.add(subject, None, marker)
    pythons = [marker_for_pythons(each.requires_python) for each in workspace.projects]
    if any(pythons) and lock.requires_python:
        declared.add("requires-python", None, *pythons)
        locked.add("requires-python", None, marker_for_pythons(lock.requires_python))
    conflicts = {
        _conflict(listed, project.name)
        for project in workspace.projects
        for listed in project.tables.tool.uv.conflicts
    }
    recorded = {_conflict(listed, "") for listed in lock.conflicts}
    declared.add("conflicts", frozenset(conflicts))
    # uv also records those that follow from the declared ones.
    locked.add("conflicts", frozenset(recorded & conflicts or recorded))


def _conflict(listed: Iterable[Conflicting], project: str) -> frozenset[Hashable]:
    names = ((each.package or project, each.extra, each.group) for each in listed)
    return frozenset(tuple(map(canonicalize_name, each)) for each in names)


def _add_listed(
    facts: Facts, subject: str, listed: Iterable[str | Content], package: Hashable = None
) -> None:
    """Adds constraints, overrides or exclusions, for all packages or for one."""
    for each in listed:
        if isinstance(each, dict) and "package" in each and package is None:
            scoped = convert(each, _Scoped)
            release = (
                canonicalize_name(scoped.package.get("name", "")),
                scoped.package.get("version"),
            )
            _add_listed(facts, subject, scoped.dependencies, release)
        else:
            need, marker = _read_need(each)
            specifier = read_specifier(need.specifier) or None
            facts.add(subject, (package, need.name, need.extras, specifier), marker)


def _add_options(declared: Facts, locked: Facts, lock: _Lock, uv: Uv) -> None:
    """Adds the settings that a uv.toml can have too."""
    sides: list[tuple[Facts, Uv | _Options, Sequence[StaticMetadata]]] = [
        (declared, uv, uv.dependency_metadata),
        (locked, lock.options, lock.manifest.dependency_metadata),
    ]
    for facts, options, metadata in sides:
        facts.add("resolution", options.resolution)
        facts.add("fork-strategy", options.fork_strategy)
        facts.add("prerelease", options.prerelease.removesuffix("-or-explicit"))  # The old default.
        for name, mode in options.prerelease_package.items():
            facts.add("prerelease-package", (canonicalize_name(name), mode))
        for each in metadata:
            release = canonicalize_name(each.name), each.version
            facts.add("dependency-metadata", (release, read_specifier(each.requires_python)))
            _add_listed(facts, "dependency-metadata", each.requires_dist, release)
    _add_cutoffs(declared, locked, lock.options, uv)


def _add_cutoffs(declared: Facts, locked: Facts, options: _Options, uv: Uv) -> None:
    written = {"": uv.exclude_newer}
    written |= {canonicalize_name(name): value for name, value in uv.exclude_newer_package.items()}
    for name, value in written.items():
        declared.add("exclude-newer", (name, read_cutoff(value)))
    recorded = {"": options.exclude_newer_span or options.exclude_newer}
    for name, each in {**recorded, **options.exclude_newer_package}.items():
        cutoff = read_cutoff(each.span if isinstance(each, _Span) else each)
        end = read_cutoff(value) if is_date(value := written.get(name, "")) else None
        # A date ended in the time zone of whoever locked the project.
        if isinstance(cutoff, datetime) and isinstance(end, datetime):
            cutoff = end if abs(end - cutoff) <= _WIDEST_TIME_ZONE else cutoff
        locked.add("exclude-newer", (name, cutoff))


def _dropped_indexes(lock: _Lock, workspace: Workspace, uv: Uv, scope: Scope) -> list[str]:
    """The indexes that the lock file uses, though the project now names others."""
    tables = [uv, *(each.tables.tool.uv for each in workspace.projects)]
    named = [index.url for table in tables for index in table.index]
    named += filter(None, [uv.index_url, *uv.extra_index_url, *uv.find_links])
    roots = set(map(index_root, named))
    used = dict.fromkeys(str(source.get("registry")) for _, source in lock.sources())
    return [
        each
        for each in used
        if roots and is_address(each) and index_root(each) not in roots
        if uv.default_index or scope.index_name(each) != PYPI_INDEX
    ]
