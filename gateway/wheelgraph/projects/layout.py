"""Finds the files that make up a project, and the files that those refer to.

The commands apply these rules to the disk, and the API to the files that it is given.
"""

from collections import deque
from collections.abc import Iterable, Iterator, KeysView, Sequence
from contextlib import suppress
from typing import NamedTuple

from wheelgraph.projects import formats
from wheelgraph.projects.files import Files
from wheelgraph.projects.items import Include, Item, Skipped, UnreadableFileError
from wheelgraph.projects.paths import (
    beside,
    folder_of,
    folders_above,
    inside,
    is_address,
    name_of,
    suffix_of,
)
from wheelgraph.projects.pyproject import PROJECT_FORMATS, Pyproject, project_at, project_in
from wheelgraph.projects.tool_settings import SETTINGS_FILES, settings_for
from wheelgraph.projects.workspaces import workspace_of

_WORKSPACE_LOCKS = ("uv.lock", "pdm.lock")
_REQUIREMENTS = ("*[Rr]equirements*", "[Rr]equirements/**/*")
_REQUIREMENTS_SUFFIXES = (".txt", ".in", ".pip", ".lock")


class Layout(NamedTuple):
    """The files from which a project is read."""

    main: list[str]
    """The files that are installed together."""
    others: list[str]
    """The files that are each installed separately, such as a requirements-dev.txt."""


def layout_of(files: Files, path: str, *, is_audit: bool = False) -> Layout:
    """The layout of a file or a folder. `main` is empty for a folder with no project."""
    if path not in files:
        return _layout_of_folder(files, path, is_audit=is_audit)
    is_locked_script = path.endswith(".py") and f"{path}.lock" in files
    return Layout([f"{path}.lock" if is_locked_script else path], [])


def _layout_of_folder(files: Files, folder: str, *, is_audit: bool) -> Layout:
    def present(names: Iterable[str], where: str = folder) -> list[str]:
        return [path for name in names if (path := inside(where, name)) in files]

    project = project_in(files, folder)
    own = [project.path] if project and project.declares_project else []
    root = workspace_of(files, project.path).root.folder if project else folder
    shared, is_member = present(_WORKSPACE_LOCKS, root)[:1], root != folder
    locks = present(formats.LOCKS) + files.matching(folder, "pylock.*.toml")
    first = present(formats.REQUIREMENTS_FILES)[:1]
    # uv does not read a member's own lock file.
    main = [*shared, *own] if is_member else locks[:1] or [*first, *own]
    patterns = ["*"] if name_of(folder).lower() == "requirements" else _REQUIREMENTS
    found = {path for each in patterns for path in files.matching(folder, each)}
    listed = sorted(path for path in found if suffix_of(path) in _REQUIREMENTS_SUFFIXES)
    # pip-tools compiles a .in to the .txt that is installed, and constraints install nothing.
    requirements = [
        path
        for path in listed
        if "constraint" not in name_of(path) and f"{path.removesuffix('.in')}.txt" not in listed
    ]
    used = _with_references(files, main) | _with_references(files, locks) - set(locks)
    if is_audit and project:
        # People install an extra's requirements file directly too, without choosing the extra.
        used -= project.dynamic.paths_of_extras - set(main)
    rest = (*locks, *own, *requirements, *present(formats.NOT_READ))
    others = [path for path in rest if path not in used]
    if not main and not others and project:
        return Layout([project.path], [])
    return Layout(main, others) if main else Layout(others[:1], others[1:])


def unreferenced(files: Files, *, is_audit: bool) -> list[str]:
    """The files that make up a project when none is named: those that no other refers to."""
    paths = [path for path in files.texts if name_of(path) not in SETTINGS_FILES] or [*files.texts]
    referenced = {other for path in paths for other in _references(files, path) if other != path}
    # A requirements.txt is installed even if another file has it for its constraints.
    always = formats.REQUIREMENTS_FILES[:1] if is_audit else ()
    roots = [path for path in paths if path not in referenced or name_of(path) in always]
    covered = set(_with_references(files, roots))
    # Files that only refer to one another have no root, so the first of the topmost stands for it.
    for path in sorted(paths, key=lambda path: path.count("/")):
        if path not in covered:
            roots.append(path)
            covered |= _with_references(files, [path])
    return [path for path in roots if not _is_only_settings(files, path)] or roots


def _is_only_settings(files: Files, path: str) -> bool:
    is_project = files.format(path) in PROJECT_FORMATS
    return is_project and not project_at(files, path).declares_project


def files_of(files: Files, path: str, *, with_settings: bool) -> list[str]:
    """All the files that are read for a file or a folder. A folder with no project has none."""
    main, others = layout_of(files, path)
    return files_to_read(files, [*main, *others], with_settings=with_settings)


def files_to_read(files: Files, paths: Sequence[str], *, with_settings: bool) -> list[str]:
    """These files, with those that they refer to and, if asked, the installers' settings."""
    found = list(paths)
    for path in paths if with_settings else ():
        with suppress(UnreadableFileError):  # Reading the project will say what is wrong.
            is_project = files.format(path) in PROJECT_FORMATS
            found.append(root := workspace_of(files, path).root.path if is_project else path)
            found += filter(None, (each.path for each in settings_for(files, root)))
    return list(_with_references(files, found))


def _with_references(files: Files, paths: Iterable[str]) -> KeysView[str]:
    """These files, and then all that they lead to."""
    found = dict.fromkeys(paths)
    waiting = deque(found)
    while waiting:
        new = {each: None for each in _references(files, waiting.popleft()) if each not in found}
        found |= new
        waiting += new
    return found.keys()


def _references(files: Files, path: str) -> list[str]:
    found: list[str] = []
    with suppress(UnreadableFileError):  # Reading the project will say what is wrong.
        found.extend(each for each in _referred_to(files, path) if each in files)
    return found


def _referred_to(files: Files, path: str) -> Iterator[str]:
    if isinstance(parsed := files.parsed(path), list):
        for item in parsed:
            if included := _included_path(path, item):
                yield included
            elif isinstance(item, Skipped) and (project := project_of_line(files, path, item)):
                yield project.path
    elif parsed.format not in PROJECT_FORMATS:
        yield from filter(None, [formats.locked_from(path, parsed.format)])
    else:
        project = project_at(files, path)
        yield from (project.path, *project.dynamic.paths)
        if (workspace := workspace_of(files, project.path)).root is project:
            yield from workspace.member_paths
        for folder in project.local_folders():
            if other := project_in(files, folder):
                yield other.path


def _included_path(path: str, item: Item) -> str | None:
    """The path of the file that an item includes, if it is a `-r` or `-c` with no address."""
    if isinstance(item, Include) and not is_address(item.path):
        return beside(path, item.path)
    return None


def missing_includes(files: Files, path: str) -> Iterator[tuple[int | None, str]]:
    """The line and the path of each of a file's includes that is not there."""
    with suppress(UnreadableFileError):  # Reading the project will say what is wrong.
        for item in parsed if isinstance(parsed := files.parsed(path), list) else ():
            if (wanted := _included_path(path, item)) and wanted not in files:
                yield item.line, wanted


def project_of_line(files: Files, path: str, item: Skipped) -> Pyproject | None:
    """The project that a line such as `-e .` means.

    The path starts in the folder that pip is run in, which is the file's or the one above it.
    """
    if item.folder is None:
        return None
    starts = (folder_of(path), *folders_above(folder_of(path))[:1])
    found = (project_in(files, inside(start, item.folder)) for start in starts)
    return next((each for each in found if each and each.declares_project), None)
