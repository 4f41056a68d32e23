"""Finds and reads a project's files for a command. Only the commands open files."""

import argparse
import os
import re
from collections.abc import Iterable
from os.path import exists, isdir, isfile, lexists
from pathlib import Path
from typing import Any

from wheelgraph.cli import CommandError
from wheelgraph.cli.shared.files import read_requirements_text
from wheelgraph.cli.shared.printing import warn
from wheelgraph.projects import formats
from wheelgraph.projects.formats import NOT_READ, PYPROJECT, REQUIREMENTS_FILES
from wheelgraph.projects.items import Include, UnreadableFileError
from wheelgraph.projects.paths import beside, is_address, name_of, normalized_path, suffix_of
from wheelgraph.projects.pyproject import declares_project
from wheelgraph_schema.model.errors import BadInputError
from wheelgraph_schema.model.names import parse_name
from wheelgraph_schema.model.projects import ProjectFile, ProjectRequest

_STANDARD_INPUT = "<stdin>"
_ARGUMENTS = "<arguments>"
_SUFFIXES = (".txt", ".in", ".pip", ".toml", ".lock", ".json", ".yml", ".cfg")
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
    if argument in ("-", ".", "..", PYPROJECT.name, *formats.lock_names(), *REQUIREMENTS_FILES):
        return True
    if "/" in argument or "\\" in argument:
        return not any(mark in argument for mark in ";@") or exists(argument)
    is_named_so = argument in NOT_READ or suffix_of(argument) in _SUFFIXES
    return is_named_so and (argument.endswith(".txt") or isfile(argument))


def request_for(
    arguments: argparse.Namespace, paths: Iterable[str], requirements: Iterable[str] = ()
) -> ProjectRequest:
    """The project that these files, folders and requirements make up together."""
    texts: dict[str, str] = {}
    for path in paths:
        for name in _files_at(path):
            if (key := _STANDARD_INPUT if name == "-" else normalized_path(name)) not in texts:
                texts[key] = _expanded(key, read_requirements_text(name))
    named = list(texts)
    included = _read_includes(texts)
    # A file that another includes with -c is still to be installed, if it was named too.
    lines = [*requirements, *(f'-r "{path}"' for path in named if path in included and named[1:])]
    files = [ProjectFile(_ARGUMENTS, "\n".join(lines))] if lines else []
    try:
        extras, groups = (
            None if given is None else frozenset(map(parse_name, split_commas(given)))
            for given in (arguments.extras, arguments.groups)
        )
    except BadInputError as error:
        raise CommandError(error.problem) from None
    return ProjectRequest([*files, *map(ProjectFile._make, texts.items())], extras, groups)


def variables_of(request: ProjectRequest) -> dict[str, Any]:
    return {
        "files": [file._asdict() for file in request.files],
        "extras": None if request.extras is None else sorted(request.extras),
        "groups": None if request.groups is None else sorted(request.groups),
    }


def needs_resolving(path: str, request: ProjectRequest, *, is_transitive: bool) -> bool:
    """Whether an audit of this path resolves it first. A lock file never needs that."""
    if formats.is_structured(*(first := request.files[0])):
        return name_of(first.path) == PYPROJECT.name or _is_project(*first) is True
    return is_transitive or isdir(path)


def _is_project(path: str, text: str) -> bool | None:
    """Whether it is a pyproject.toml that declares a project. None if it is too damaged to tell."""
    try:
        file = formats.parse_file_once(path, text)
    except UnreadableFileError as error:
        return False if isinstance(error, formats.OtherFormatError) else None
    return (
        not isinstance(file, list) and file.format is PYPROJECT and declares_project(file.content)
    )


def _includes_of(path: str, text: str) -> list[Include]:
    try:
        items = [] if formats.is_structured(path, text) else formats.parse_file_once(path, text)
    except UnreadableFileError:
        return []  # The API will say what is wrong with it.
    return [item for item in items if isinstance(item, Include) and not is_address(item.path)]


def _files_at(path: str) -> list[str]:
    """The files that stand for a path. Unless that is just the path, it says which they are."""
    names = _files_in(Path(path)) if path != "-" and isdir(path) else [path]
    if any(each.locks_pyproject and each.name == name_of(names[0]) for each in formats.FORMATS):
        names += filter(isfile, [str(Path(names[0]).with_name(PYPROJECT.name))])
    if names != [path]:
        warn(f"Reading {' and '.join(names)}.")
    return names


def _files_in(folder: Path) -> list[str]:
    def present(names: Iterable[str]) -> list[str]:
        return [str(folder / name) for name in names if lexists(folder / name)]

    if locks := present(formats.lock_names()):
        if locks[1:]:
            warn(f"warning: there is more than one lock file; not read: {', '.join(locks[1:])}")
        return locks[:1]
    pyproject, requirements = present([PYPROJECT.name]), present(REQUIREMENTS_FILES)[:1]
    # Either may be where the dependencies are, unless the first only configures other tools.
    if requirements and pyproject:
        is_project = _is_project(
            normalized_path(pyproject[0]), read_requirements_text(pyproject[0])
        )
        return requirements if is_project is False else [*requirements, *pyproject]
    if found := pyproject or requirements or present(NOT_READ)[:1]:
        return found
    *others, last = *formats.lock_names(), PYPROJECT.name, *REQUIREMENTS_FILES
    raise CommandError(f"{folder.absolute()} has no {', '.join(others)} or {last}")


def _expanded(path: str, text: str) -> str:
    """A requirements file with its variables expanded. As in pip, an empty one is left alone."""
    if formats.is_structured(path, text):
        return text
    return _VARIABLE.sub(lambda m: " ".join((os.environ.get(m[1]) or m[0]).splitlines()), text)


def _read_includes(texts: dict[str, str]) -> set[str]:
    """Adds the files that these include, and those that they include in turn. Gives their paths."""
    included = set()
    waiting = list(texts)
    while waiting:
        path = waiting.pop()
        for item in _includes_of(path, texts[path]):
            if (wanted := beside(path, item.path)) not in texts and wanted not in included:
                try:
                    texts[wanted] = _expanded(wanted, _read_included(wanted))
                    waiting.append(wanted)
                except CommandError as error:
                    warn(f"warning: {path}:{item.line}: {error}")
            included.add(wanted)
    return included


def _read_included(path: str) -> str:
    # Reading a device or a pipe might never end.
    if not isfile(path):
        raise CommandError(f"cannot read {path}: there is no such file")
    return read_requirements_text(f"./{path}" if path == "-" else path)
