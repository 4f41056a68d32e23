"""What the readers of all lock files share: the table of a package, and the checks on it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Generic, NamedTuple, TypeVar

import msgspec
from msgspec.structs import replace

from wheelgraph.projects.items import (
    LOCAL_PROJECT,
    UNNAMED_INDEX,
    Effect,
    Listed,
    Skipped,
    UnreadableFileError,
    skip,
)
from wheelgraph.projects.locks.lines import line_of
from wheelgraph.projects.parsing import Content
from wheelgraph.projects.pyproject import Pyproject
from wheelgraph.projects.scope import Scope
from wheelgraph.projects.tables import Table
from wheelgraph_schema.model.dependencies import Dependency
from wheelgraph_schema.model.enums import FileKind
from wheelgraph_schema.model.errors import BadInputError, quoted
from wheelgraph_schema.model.files import kind_of
from wheelgraph_schema.model.names import Name, read_name
from wheelgraph_schema.model.versions import parse_version, read_specifier, read_version, satisfies

MAX_ENTRIES_OF_A_NAME = 100
"""Each edge to a name is compared with all of its entries."""

FOLDER_SOURCES = ("editable", "virtual", "directory")
"""The kinds of source that make a locked package a local project."""
_OTHER_SOURCES = ("vcs", "git", "hg", "svn", "bzr", "archive", "url", "file", "directory", "path")


class Hashed(Table):
    """One of a package's files."""

    hash: str = ""


class PackageTable(Table):
    """A package's table. Each kind of lock file adds its own keys."""

    name: Any = None
    version: Any = None

    def locked_hashes(self) -> Iterable[str]:
        return ()

    def locked_specifier(self) -> str | None:
        """The versions that may be installed, or None if that is not valid."""
        try:
            version = parse_version(self.version if isinstance(self.version, str) else "")
        except BadInputError:
            return None
        pin = f"{'==' if read_version(version) else '==='}{version}"
        return pin if len(read_specifier(pin) or ()) == 1 else None

    def locked_index(self) -> str | None:
        """As `Listed.index`."""
        return UNNAMED_INDEX

    def may_have_extras(self, _extras: Iterable[str]) -> bool:
        """False if the file shows that what these extras need was not locked."""
        return True

    def locked_needs(self) -> Iterable[str | None] | None:
        """The names of its dependencies, or None if the file does not give them."""
        return None


P = TypeVar("P", bound=PackageTable)


class Locked(NamedTuple, Generic[P]):
    """A package's table, which is empty if it is damaged, and what it installs."""

    table: P
    item: Listed | Skipped


def lists_packages(document: Content) -> bool:
    """Whether it has the `[[package]]` of uv, Poetry and PDM, or what uv once called that."""
    return isinstance(document.get("package", document.get("distribution")), list)


def check_format(kind: str, version: object, newest: int) -> None:
    if version is not None and str(version).partition(".")[0] not in map(str, range(1, newest + 1)):
        problem = f"is a {kind} of format {quoted(version)}; formats up to {newest} are understood"
        raise UnreadableFileError(problem)


def read_packages(entries: Sequence[Any], shape: type[P], scope: Scope) -> list[Locked[P]]:
    """Each package. An odd one is skipped, and the rest are still read."""
    # Local projects do not count, up to as many again.
    scope.check_size(len(entries) // 2)
    packages = []
    for entry in entries:
        try:
            table = msgspec.convert(entry, shape)
        except (msgspec.ValidationError, UnicodeError) as error:
            name = entry.get("name") if isinstance(entry, dict) else entry
            reason = f"Its table is not valid: {quoted(str(error))}."
            packages.append(Locked(shape(), skip(line_of(entry), quoted(name), reason)))
        else:
            item = replace(_item(table, _origin(entry)), line=line_of(entry))
            packages.append(Locked(table, item))
    scope.check_size(sum(getattr(item, "reason", "") != LOCAL_PROJECT for _, item in packages))
    for name, count in Counter(item.name for _, item in packages if item.name).most_common(1):
        if count > MAX_ENTRIES_OF_A_NAME:
            raise UnreadableFileError(f"has more than {MAX_ENTRIES_OF_A_NAME} entries for {name}")
    return packages


def _item(table: PackageTable, origin: str | None) -> Listed | Skipped:
    if not isinstance(table.name, str) or (name := read_name(table.name)) is None:
        return skip(None, quoted(table.name), "It has no valid name.")
    specifier = table.locked_specifier()
    text = f"{table.name}{specifier or ''}"
    if origin in FOLDER_SOURCES:
        # Its dependencies are locked beside it, and no advisory is about a folder.
        return skip(None, text, LOCAL_PROJECT, Effect.NONE, name)
    if origin:
        return skip(None, text, f"Its source is {quoted(origin)}, not an index.", name=name)
    if specifier is None:
        return skip(None, text, "It has no valid version.", name=name)
    hashes = frozenset(each.lower() for each in table.locked_hashes() if each)
    index = table.locked_index()
    if index == UNNAMED_INDEX and not hashes:
        index = None  # Nothing suggests another index.
    dependency = Dependency(text, True, name, specifier or None)
    names = table.locked_needs()
    needs = None if names is None else frozenset(filter(None, map(read_name, filter(None, names))))
    return Listed(None, name, dependency, hashes, index, is_locked=True, needs=needs)


def _origin(entry: dict[str, Any]) -> str | None:
    """The kind of its source, unless that is an index."""
    source = entry.get("source")
    if isinstance(source, dict) and source:
        if "registry" in source or str(source.get("type")).lower() in ("legacy", "pypi"):
            return None
        return str(source.get("type") or next(iter(source)))
    origin = next((key for key in _OTHER_SOURCES if key in entry), None)
    is_folder = origin == "path" and kind_of(str(entry["path"])) is FileKind.OTHER
    return "directory" if is_folder else origin


def with_extras(item: Listed | Skipped, extras: Iterable[str]) -> Listed | Skipped:
    names = tuple(sorted({name for extra in extras if (name := read_name(extra))}))
    if not names or isinstance(item, Skipped):
        return item
    return replace(item, dependency=replace(item.dependency, extras=names))


def out_of_date(subject: str) -> Skipped:
    """The item for something in a project that is not as its lock file recorded it."""
    reason = "It has changed, so the lock file is out of date. Lock the project again."
    return skip(None, subject, reason, Effect.MAY_DIFFER)


def unmet_dependencies(
    packages: Sequence[Locked[P]],
    pyproject: Pyproject | None,
    extras: set[str],
    groups: set[str],
    scope: Scope,
    *,
    is_for_any_platform: bool = True,
) -> Iterator[Skipped]:
    """An item for each dependency that the pyproject.toml has and its lock file does not meet."""
    if pyproject is None:
        return
    locked: defaultdict[Name | None, list[P]] = defaultdict(list)
    for table, item in packages:
        locked[item.name].append(table)
    pdm, uv = pyproject.tables.tool.pdm.resolution, pyproject.tables.tool.uv
    may_override = pdm.overrides or uv.override_dependencies
    may_exclude = bool(pdm.excludes or uv.exclude_dependencies)
    for item, inclusion in pyproject.declared(extras, groups, scope):
        if not isinstance(item, Listed) or not inclusion.is_possible:
            continue
        specifier = None if may_override else read_specifier(item.dependency.specifier)
        # A tool leaves out what none of the machines that the project supports would install.
        marker = inclusion.unsettled
        if marker and ("python" in marker or not is_for_any_platform):
            continue
        is_met = may_exclude and not locked[item.name]
        for table in locked[item.name]:
            fits = not isinstance(table.version, str) or satisfies(table.version, specifier)
            is_met |= fits and table.may_have_extras(item.dependency.extras)
        if not is_met:
            reason = (
                "The pyproject.toml needs it, but the lock file lacks it. Lock the project again."
            )
            yield skip(None, item.dependency.requirement, reason, Effect.MAY_DIFFER, item.name)
