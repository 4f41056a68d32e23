"""The commands with which a project's own tool installs the planned versions."""

import re
import shlex
from collections.abc import Iterable, Sequence

from wheelgraph.projects.formats import LOCKS
from wheelgraph.projects.items import LOCAL_PROJECT, NOT_INSTALLED
from wheelgraph.projects.paths import folder_of, inside, is_address, name_of
from wheelgraph.projects.pyproject import PYPROJECT, SCRIPT
from wheelgraph.upgrade.instructions.editor import Editor
from wheelgraph.upgrade.instructions.ranges import excludes
from wheelgraph.upgrade.instructions.upgrade import Upgrade
from wheelgraph_schema.model.dependencies import read_dependency
from wheelgraph_schema.model.versions import read_version
from wheelgraph_schema.types.upgrade import RequirementEdit

_LOCKED_BY = {"uv.lock": "uv", "poetry.lock": "poetry", "pdm.lock": "pdm"}
_TOOL_TABLE = re.compile(r"^\[\[?tool\.(uv|poetry|pdm)\b(?!\.(?:build|version))", re.M)
_GROUP = "wheelgraph-upgrade"
_MACHINE = ("python_version", "sys_platform", "platform_machine")

_Command = Sequence[str]


def tool_of(upgrade: Upgrade, editor: Editor) -> str | None:
    """The tool for which commands can be given, if any. A name such as <stdin> is no file's."""
    roots, own = upgrade.project.roots, upgrade.project_file
    if not all(path and path.isprintable() and not path.startswith("<") for path in roots):
        return None
    if upgrade.lock:
        path, kind = upgrade.lock
        is_alone = sum(each is None or each in LOCKS for each in roots.values()) == 1
        is_found = name_of(path) == kind or path.endswith(".py.lock")
        return _LOCKED_BY.get(kind) if is_alone and is_found else None
    if own and len(roots) == 1:
        if roots[own] == SCRIPT:
            return "uv"
        if table := _TOOL_TABLE.search(editor.source(own).text):
            return table[1]
    return "pip"


def pins_of(upgrade: Upgrade) -> dict[str, str]:
    """A pin for each package that moves or is added. A source's text is never passed on."""
    versions = {each.name: read_version(each.after or "") for each in upgrade.changes}
    return {name: f"{name}=={version}" for name, version in versions.items() if version}


def marker_for_forks(upgrade: Upgrade) -> str | None:
    """A marker for the target, if other machines have another version of a package that moves."""
    planned = {each.name: each.after for each in upgrade.changes if each.before and each.after}
    for item in (*upgrade.project.skipped, *upgrade.project.declared_skipped):
        version = planned.get(item.name or "") if item.reason == NOT_INSTALLED else None
        if version and excludes(read_dependency(item.text), version):
            environment = upgrade.target.environment
            return " and ".join(f'{key} == "{environment[key]}"' for key in _MACHINE)
    return None


def commands_for(
    upgrade: Upgrade,
    tool: str,
    pins: Sequence[str],
    to_add: Sequence[str],
    edits: Sequence[RequirementEdit],
    *,
    needs_python: bool,
) -> list[str]:
    """The shell commands with which a tool installs the pins.

    Only uv takes `to_add`, the requirements to add first, and `needs_python`, which has it switch
    to the target's Python.
    """
    if tool == "pip":
        commands = _of_pip(upgrade, pins)
    elif tool == "uv":
        commands = _of_uv(upgrade, pins, to_add, edits, needs_python=needs_python)
    else:
        commands = _with_a_group(upgrade, tool, pins)
    return [shlex.join(each) for each in commands]


def _of_pip(upgrade: Upgrade, pins: Sequence[str]) -> list[_Command]:
    request, project = upgrade.request, upgrade.project
    words = [e for path, kind in project.roots.items() if not kind for e in ("-r", _argument(path))]
    # Requirements files may install the project themselves, and a folder can have no hash.
    takes_folders = not words or (
        any(each.line is None for each in project.requirements)
        and not any(each.hashes for each in project.requirements)
        and not any(each.line and each.reason == LOCAL_PROJECT for each in project.skipped)
    )
    extras = f"[{','.join(sorted(request.extras))}]" if request.extras else ""
    for path in (path for path, kind in project.roots.items() if kind and takes_folders):
        folder = folder_of(path)
        words.append((folder if folder[0] in "./" else f"./{folder}") + extras)
        words += _flags("--group", (f"{_argument(path)}:{e}" for e in request.groups or ()))
    return [["pip", "install", *words, *pins]]


def _of_uv(
    upgrade: Upgrade,
    pins: Sequence[str],
    to_add: Sequence[str],
    edits: Sequence[RequirementEdit],
    *,
    needs_python: bool,
) -> list[_Command]:
    request, path = upgrade.request, upgrade.project_file or ""
    upgrades = _flags("--upgrade-package", pins)
    is_script = name_of(path) != PYPROJECT
    # uv does not notice a change in a file from which a build takes the dependencies.
    upgrades += ["--refresh"] * (not is_script and any(name_of(e.path) != PYPROJECT for e in edits))
    where = ["--script", _argument(path)] if is_script else _in_folder("--directory", path)
    additions = [["uv", "add", *where, "--frozen", *to_add]] if to_add else []
    series = (
        upgrade.target.environment["python_version"] + "t" * upgrade.target.python.is_free_threaded
    )
    chosen = ["--python", series] * needs_python
    if is_script and not upgrade.lock:
        return [*additions, ["uv", "sync", *where, *chosen, *upgrades]]
    chosen += _flags("--extra", request.extras or ())
    if request.groups is not None:
        chosen += ["--no-default-groups", *_flags("--group", request.groups)]
    elif request.extras is None and len(upgrade.project.roots) == 1:
        # The plan is then for all the members of a workspace, and not only for its root.
        chosen += ["--all-packages"] * (
            len(set(upgrade.project.project_files)) > 1 and not is_script
        )
    return [*additions, ["uv", "lock", *where, *upgrades], ["uv", "sync", *where, *chosen]]


def _with_a_group(upgrade: Upgrade, tool: str, pins: Sequence[str]) -> list[_Command]:
    """Poetry and PDM lock a given version only if the project pins it, so it does for a moment.

    Their `remove` would move those packages on to the newest, so the file is put back instead.
    """
    request, path = upgrade.request, inside(folder_of(upgrade.project_file or ""), PYPROJECT)
    if tool == "poetry":
        where = _in_folder("--directory", path)
        add, lock = ["add", "--lock", "--group"], ["lock"]
        install = ["sync", *_flags("--extras", request.extras or ())]
        if request.groups is not None:
            install += _flags("--only", {"main", *request.groups})
    else:
        where = _in_folder("--project", path)
        add, lock = ["add", "--no-sync", "--dev", "--group"], ["lock", "--update-reuse"]
        install = ["sync", "--clean"]
        install += _flags("--group", {*(request.extras or ()), *(request.groups or ())})
        install += ["--prod"] * (request.groups == frozenset())
    own, saved = _argument(path), _argument(f"{path}.before-upgrade")
    pinning = [["cp", own, saved], [tool, *add, _GROUP, *where, *pins], ["mv", saved, own]]
    return [*(pinning if pins else ()), [tool, *lock, *where], [tool, *install, *where]]


def _in_folder(flag: str, path: str) -> list[str]:
    return [] if folder_of(path) == "." else [flag, _argument(folder_of(path))]


def _flags(flag: str, values: Iterable[str]) -> list[str]:
    return [word for value in sorted(values) for word in (flag, value)]


def _argument(path: str) -> str:
    """A path that no tool takes for an option, an address or a file of arguments."""
    return f"./{path}" if path.startswith(("-", "@", "~")) or is_address(path) else path
