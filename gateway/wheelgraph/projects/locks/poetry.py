"""The reader of poetry.lock."""

from collections.abc import Iterable, Iterator
from typing import Any

from msgspec import field
from msgspec.structs import replace
from packaging.utils import canonicalize_name

from wheelgraph.projects.items import PYPI_INDEX, Item, Listed
from wheelgraph.projects.locks import legacy
from wheelgraph.projects.locks.packages import (
    Hashed,
    PackageTable,
    check_format,
    lists_packages,
    read_packages,
    unmet_dependencies,
)
from wheelgraph.projects.parsing import Content
from wheelgraph.projects.poetry_syntax import (
    PoetryDependencies,
    long_forms,
    python_marker,
    specifiers,
)
from wheelgraph.projects.pyproject import Pyproject
from wheelgraph.projects.scope import NO, Scope, admitted, normalized
from wheelgraph.projects.tables import Table, convert
from wheelgraph_schema.model.dependencies import read_dependency
from wheelgraph_schema.model.names import read_name


class _Source(Table):
    url: str = ""


class _Package(PackageTable):
    groups: tuple[str, ...] = ()
    markers: str | dict[str, str] = ""
    """One for all of its groups, or one for each."""
    python_versions: str = "*"
    files: tuple[Hashed, ...] = ()
    source: _Source = field(default_factory=_Source)
    dependencies: PoetryDependencies = field(default_factory=dict)
    extras: dict[str, list[str]] = field(default_factory=dict)

    def locked_hashes(self) -> Iterable[str]:
        return (file.hash for file in self.files)

    def locked_index(self) -> str | None:
        return self.source.url or PYPI_INDEX

    def locked_needs(self) -> Iterable[str]:
        return self.dependencies


class _Metadata(Table):
    lock_version: Any = None
    python_versions: str = "*"
    files: dict[str, list[Hashed]] = field(default_factory=dict)
    """Where format 1 keeps the hashes."""


class _Lock(Table):
    package: tuple[Any, ...] = ()
    extras: dict[str, Any] = field(default_factory=dict)
    metadata: _Metadata = field(default_factory=_Metadata)


def matches(_name: str, document: Content) -> bool:
    return lists_packages(document) and "version" not in document


def read(document: Content, scope: Scope, pyproject: Pyproject | None) -> Iterator[Item]:
    lock = convert(document, _Lock)
    check_format("poetry.lock", lock.metadata.lock_version, 2)
    python = lock.metadata.python_versions
    fits = scope.evaluate(python_marker(python)).is_possible
    yield from scope.unless_supported(f"Python {python}", fits)
    packages = read_packages(lock.package, _Package, scope)
    for position, (table, item) in enumerate(packages):
        if isinstance(item, Listed) and (files := lock.metadata.files.get(table.name)):
            hashed = replace(item, hashes=frozenset(file.hash for file in files))
            packages[position] = packages[position]._replace(item=hashed)

    declared = normalized(group for table, _ in packages for group in table.groups)
    optional: set[str] = set()
    if pyproject is not None:
        declared |= pyproject.sections.names("group")
        tables = pyproject.tables.tool.poetry.group
        optional = normalized(name for name, group in tables.items() if group.optional)
    groups = scope.groups.among_locked(declared | {"main"}, declared - optional) | {"main"}
    own_extras = pyproject.sections.names("extra") if pyproject else ()
    extras = scope.extras.among_locked([*lock.extras, *own_extras])
    yield from unmet_dependencies(packages, pyproject, extras, groups, scope)

    if not any(table.groups or table.markers for table, _ in packages) and packages:
        yield from legacy.walk(
            packages,
            lambda table, extra: _edges(table, extra, scope),
            lambda table: scope.evaluate(python_marker(table.python_versions)).is_possible,
            pyproject,
            (extras, groups),
            scope,
        )
        return
    environment = scope.lock_environment(extra=extras)
    for table, item in packages:
        inclusion = NO
        for group in table.groups or ["main"]:
            if canonicalize_name(group) in groups:
                marker = (
                    table.markers if isinstance(table.markers, str) else table.markers.get(group)
                )
                inclusion |= scope.evaluate(marker, environment)
        yield admitted(item, inclusion)


def _edges(table: _Package, extra: str, scope: Scope) -> Iterator[legacy.Edge]:
    of_extra = {
        read_dependency(text).name
        for name, texts in table.extras.items()
        if canonicalize_name(name) == extra
        for text in texts
    }
    environment = {**scope.environment, "extra": extra}
    for given, dependency in long_forms(table.dependencies):
        if (name := read_name(given)) in of_extra or not dependency.optional:
            inclusion = scope.evaluate(dependency.marker, environment)
            extras = sorted(normalized(dependency.extras))
            yield legacy.Edge(name, specifiers(dependency.version), extras, inclusion)
