"""Finds and reads a project's files for a command. Only the commands open files."""

import argparse
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from glob import glob
from os.path import exists, isdir, isfile
from pathlib import Path
from typing import Any, NamedTuple

from wheelgraph.cli import CommandError
from wheelgraph.cli.shared.files import read_requirements_text
from wheelgraph.cli.shared.printing import warn
from wheelgraph.projects import formats
from wheelgraph.projects.files import Files
from wheelgraph.projects.formats import NOT_READ, REQUIREMENTS_FILES
from wheelgraph.projects.items import UnreadableFileError
from wheelgraph.projects.layout import files_of, layout_of, missing_includes
from wheelgraph.projects.parsing import table_at
from wheelgraph.projects.paths import (
    beside,
    folder_of,
    folders_above,
    inside,
    name_of,
    normalized_path,
    suffix_of,
)
from wheelgraph.projects.policy import policy_files
from wheelgraph.projects.pyproject import PYPROJECT
from wheelgraph_schema.model.errors import BadInputError
from wheelgraph_schema.model.names import parse_name
from wheelgraph_schema.model.projects import ProjectFile, ProjectRequest

_STANDARD_INPUT = "<stdin>"
_ARGUMENTS = "<arguments>"
_SUFFIXES = (".txt", ".in", ".pip", ".toml", ".lock", ".json", ".yml", ".cfg", ".py")
_VARIABLE = re.compile(r"\$\{([A-Z0-9_]+)\}")


def add_choices(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("extras and dependency groups")
    group.add_argument(
        "--extra",
        dest="extras",
        action="append",
        metavar="NAME",
        help="One of the project's extras. May be repeated.",
    )
    groups = group.add_mutually_exclusive_group()
    groups.add_argument(
        "--group",
        dest="groups",
        action="append",
        metavar="NAME",
        help="A dependency group, in place of the default ones. May be repeated.",
    )
    groups.add_argument(
        "--no-groups", dest="groups", action="store_const", const=[], help="No group at all."
    )


def split_commas(given: Iterable[str]) -> list[str]:
    return [part.strip() for each in given for part in each.split(",") if part.strip()]


def is_path(argument: str) -> bool:
    """Whether an argument names a file or a folder. Many a package has a name like `flufl.lock`."""
    if argument in ("-", ".", "..", PYPROJECT, *formats.LOCKS, *REQUIREMENTS_FILES):
        return True
    if "/" in argument or "\\" in argument:
        return not any(mark in argument for mark in ";@") or exists(argument)
    is_named_so = argument in NOT_READ or suffix_of(argument) in _SUFFIXES
    return is_named_so and (argument.endswith(".txt") or isfile(argument))


class _DiskFiles(Files):
    """The files on this machine. `texts` has those that have been read."""

    def __init__(self) -> None:
        super().__init__({}, formats.parse_file_once)

    def __contains__(self, path: str) -> bool:
        # Reading a device or a pipe might never end, so one is read only if it was named.
        return path in self.texts or isfile(path)

    def text(self, path: str) -> str:
        if path not in self.texts:
            self.load(path, f"./{path}" if path == "-" else path)
        return self.texts[path]

    def load(self, path: str, name: str) -> None:
        text = read_requirements_text(name)
        is_expanded = not formats.is_structured(path, text) and suffix_of(path) != ".py"
        self.texts[path] = _VARIABLE.sub(_expanded, text) if is_expanded else text

    def matching(self, folder: str, pattern: str) -> list[str]:
        # `Path.glob` raises on some patterns that uv takes, such as an absolute one.
        found = glob(pattern, root_dir=folder, recursive=True, include_hidden=True)  # noqa: PTH207
        return sorted(filter(isfile, (inside(folder, each) for each in found)))


def _expanded(variable: re.Match[str]) -> str:
    """A variable's value, on one line. As in pip, an empty variable is left alone."""
    return " ".join((os.environ.get(variable[1]) or variable[0]).splitlines())


def request_for(
    arguments: argparse.Namespace, paths: Iterable[str], requirements: Iterable[str] = ()
) -> ProjectRequest:
    """The project that these files, folders and requirements make up together."""
    files = _DiskFiles()
    if lines := "\n".join(requirements):
        files.texts[_ARGUMENTS] = lines
    is_resolved = getattr(arguments, "transitive", True)
    gather = partial(_gather, files, is_resolved=is_resolved, with_policy="fail_on" in arguments)
    named = [*files.texts, *map(gather, paths)]
    try:
        extras, groups = (
            None if given is None else frozenset(map(parse_name, split_commas(given)))
            for given in (arguments.extras, arguments.groups)
        )
    except BadInputError as error:
        raise CommandError(error.problem) from None
    return ProjectRequest([*map(ProjectFile._make, files.texts.items())], extras, groups, named)


def variables_of(request: ProjectRequest) -> dict[str, Any]:
    return {
        "files": [file._asdict() for file in request.files],
        "extras": None if request.extras is None else sorted(request.extras),
        "groups": None if request.groups is None else sorted(request.groups),
        "paths": request.paths,
    }


class AuditMode(NamedTuple):
    """Whether an audit resolves a path first, and whether that path has a lock file."""

    is_resolved: bool
    is_locked: bool = False


def audit_mode_of(path: str, request: ProjectRequest, *, is_transitive: bool) -> AuditMode:
    files = Files(dict(request.files), formats.parse_file_once)
    with suppress(UnreadableFileError):  # The API will say what is wrong.
        main, others = layout_of(files, request.paths[0], is_audit=True)
        if (name := files.format(main[0])) in formats.LOCKS:
            return AuditMode(is_resolved=is_transitive and bool(others), is_locked=True)
        return AuditMode(is_resolved=name is not None or is_transitive or isdir(path))
    return AuditMode(is_resolved=False)


def _gather(files: _DiskFiles, path: str, *, is_resolved: bool, with_policy: bool) -> str:
    """Reads all the files that the API needs for a path. Gives the API's name for that path."""
    is_folder = path != "-" and isdir(path)
    key = _STANDARD_INPUT if path == "-" else _path_for_api(path, is_folder=is_folder)
    if not is_folder and key not in files.texts:
        files.load(key, path)
    with suppress(UnreadableFileError):  # The API will say what is wrong.
        is_project = is_folder or files.format(key) is not None
        with_settings = is_project or (is_resolved and path != "-")
        if not (read := files_of(files, key, with_settings=with_settings)):
            names = ", ".join([*formats.LOCKS, PYPROJECT, "setup.py"])
            raise CommandError(f"{Path(path).absolute()} has no {names} or requirements.txt")
        for each in read:
            for line, wanted in missing_includes(files, each):
                warn(f"warning: {each}:{line}: cannot read {wanted}: there is no such file")
        policy = _add_policy_files(files, key, with_settings=with_settings) if with_policy else []
        read = [*dict.fromkeys(read + policy)]
        if is_folder or (read[1:] and (is_project or policy)):
            warn(f"Reading {_join_paths(read)}.")
        if name_of(key) == PYPROJECT and any(beside(key, e) in files for e in formats.LOCKS):
            warn(f"warning: the lock file beside {path} is read only if you name their folder")
    return key


def _add_policy_files(files: _DiskFiles, key: str, *, with_settings: bool) -> list[str]:
    # All that is read gets sent, and a pyproject.toml without a policy must not be.
    (probed := _DiskFiles()).texts.update(files.texts)
    found = policy_files(probed, key)
    if not with_settings and not files.texts.keys() >= set(found):
        # They are sent for the policy alone. A uv.toml keeps uv's settings in them from counting.
        files.texts[beside(key, "uv.toml")] = ""
    files.texts |= {path: probed.text(path) for path in found}
    return found


def _path_for_api(path: str, *, is_folder: bool) -> str:
    """The normalized path, made absolute if uv or PDM would read a folder above what it names."""
    key, files = normalized_path(path), _DiskFiles()
    if not (is_folder or name_of(key) in (PYPROJECT, *formats.LOCKS)):
        return key
    folder = key if is_folder else folder_of(key)
    real = Path(folder).resolve()
    for above in set(real.parents) - {Path(each).resolve() for each in folders_above(folder)}:
        with suppress(UnreadableFileError):
            tools = table_at(files.content(str(above / PYPROJECT)), "tool")
            if "uv" in tools or table_at(tools, "pdm", "workspace") or isfile(above / "uv.toml"):
                return normalized_path(str(real if is_folder else real / name_of(key)))
    return key


def _join_paths(paths: list[str]) -> str:
    *others, last = paths if len(paths) <= 6 else [*paths[:5], f"{len(paths) - 5} more files"]
    return f"{', '.join(others)} and {last}" if others else last
