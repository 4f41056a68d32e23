"""The ranges from which a lock file was made, within which an upgrade tries to stay."""

from collections import defaultdict
from collections.abc import Iterable

from msgspec.structs import replace

from wheelgraph.projects.files import Files
from wheelgraph.projects.items import Effect, Listed, Skipped, pinned_version, skip
from wheelgraph.projects.poetry_syntax import PoetryDependency
from wheelgraph.projects.project import Project
from wheelgraph.projects.pyproject import Pyproject
from wheelgraph.projects.scope import Scope, normalized
from wheelgraph.projects.unlocked import UnlockedProjects
from wheelgraph.projects.workspaces import workspace_of
from wheelgraph_schema.model.versions import read_specifier, satisfies


def add_declared(project: Project, files: Files, meant: Pyproject, scope: Scope) -> None:
    """Adds the requirements and constraints of a project whose lock file has just been read."""
    workspace = workspace_of(files, meant.path)
    uv = workspace.root.tables.tool.uv
    takes_members = meant is workspace.root and (scope.takes_whole_lock or not meant.name)
    # Those that exclude one another cannot all be requirements.
    conflicting = [each for listed in uv.conflicts for each in listed if scope.takes_whole_lock]
    extras = scope.extras.taken - normalized(each.extra for each in conflicting)
    groups = scope.groups.taken - normalized(each.group for each in conflicting)
    chosen, whole = UnlockedProjects(files, scope), UnlockedProjects(files, scope)
    for each in workspace.projects:
        all_extras, all_groups = each.sections.names("extra"), each.sections.names("group")
        whole.add_chosen(each, all_extras, all_groups)
        if each is meant or takes_members:
            chosen.add_chosen(each, all_extras & extras, all_groups & groups)
    declared, everything = _listed(chosen.items()), whole.items()
    project.has_conflicts = bool(uv.conflicts)
    project.project_files += whole.paths
    project.declared_skipped += [item for _, item in everything if isinstance(item, Skipped)]

    overrides = _add_overrides(project, workspace.root, chosen)
    if not meant.declares_project or any(each.has_unknown_dependencies for each in chosen.chosen):
        return

    # The rest was resolved with them. A range that the lock file does not meet was not.
    versions: defaultdict[str, list[str]] = defaultdict(list)
    for item in project.requirements:
        versions[item.name] += filter(None, [pinned_version(item.dependency.specifier)])
    known = set(declared)
    for item in _listed(everything):
        specifier = read_specifier(item.dependency.specifier)
        is_met = all(satisfies(version, specifier) for version in versions[item.name])
        if specifier and is_met and item not in known:
            dependency = replace(item.dependency, extras=())
            declared.append(replace(item, dependency=dependency, is_constraint=True))

    # An override takes the place of every other range.
    declared = [
        replace(e, dependency=replace(e.dependency, specifier=None))
        if e.name in project.overridden
        else e
        for e in declared
    ]
    declared += [*overrides, *_constraints(workspace.root, chosen, uv.constraint_dependencies)]
    project.declared = [*(project.declared or ()), *declared]


def _add_overrides(project: Project, root: Pyproject, reader: UnlockedProjects) -> list[Listed]:
    """Records what uv and PDM are told to override or leave out, and gives the overrides."""
    uv, pdm = root.tables.tool.uv, root.tables.tool.pdm.resolution
    # PDM's are written as in Poetry, where a bare version is a pin.
    of_pdm = [
        (root.path, PoetryDependency(str(v)).requirement(k)) for k, v in pdm.overrides.items()
    ]
    overrides = _constraints(root, reader, uv.override_dependencies)
    overrides += [replace(each, is_constraint=True) for each in _listed(of_pdm)]
    project.overridden |= {each.name for each in overrides}
    project.excluded |= normalized(pdm.excludes)
    project.excluded |= {each.name for each in _constraints(root, reader, uv.exclude_dependencies)}
    is_plain = all(
        isinstance(e, str) for e in (*uv.override_dependencies, *uv.exclude_dependencies)
    )
    if uv.dependency_metadata or not is_plain:
        text = "tool.uv.dependency-metadata" if is_plain else "a table in uv's overrides"
        reason = "An upgrade goes by the index's metadata instead."
        project.skipped.append(replace(skip(None, text, reason, Effect.MAY_DIFFER), path=root.path))
    return overrides


def _constraints(
    root: Pyproject, reader: UnlockedProjects, given: Iterable[object]
) -> list[Listed]:
    found = reader.constraints(each for each in given if isinstance(each, str))
    return _listed((root.path, item) for item in found)


def _listed(found: Iterable[tuple[str, object]]) -> list[Listed]:
    return [replace(e, path=e.path or path) for path, e in found if isinstance(e, Listed)]
