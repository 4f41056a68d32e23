"""The reader of pylock.toml (PEP 751)."""

from collections.abc import Iterable, Iterator
from typing import Any

from msgspec import field

from wheelgraph.projects.items import UNNAMED_INDEX, Item
from wheelgraph.projects.locks.packages import (
    PackageTable,
    check_format,
    read_packages,
    unmet_dependencies,
)
from wheelgraph.projects.parsing import Content
from wheelgraph.projects.pyproject import Pyproject
from wheelgraph.projects.scope import Scope, admitted
from wheelgraph.projects.tables import Table, convert


class _File(Table):
    hashes: dict[str, str] = field(default_factory=dict)


class _Package(PackageTable):
    marker: str = ""
    index: str = UNNAMED_INDEX
    sdist: _File = field(default_factory=_File)
    wheels: tuple[_File, ...] = ()

    def locked_hashes(self) -> Iterable[str]:
        files = (self.sdist, *self.wheels)
        return (f"{name}:{digest}" for file in files for name, digest in file.hashes.items())

    def locked_index(self) -> str | None:
        return self.index


class _Lock(Table):
    packages: tuple[Any, ...]
    requires_python: str | None = None
    environments: tuple[str, ...] = ()
    extras: tuple[str, ...] = ()
    dependency_groups: tuple[str, ...] = ()
    default_groups: tuple[str, ...] = ()


def matches(_name: str, document: Content) -> bool:
    return "lock-version" in document or isinstance(document.get("packages"), list)


def read(document: Content, scope: Scope, pyproject: Pyproject | None) -> Iterator[Item]:
    check_format("pylock.toml", document.get("lock-version"), 1)
    lock = convert(document, _Lock)
    yield from scope.unless_python_fits(lock.requires_python)
    yield from scope.unless_any_holds(lock.environments)
    declared = (*lock.dependency_groups, *lock.default_groups)
    groups = scope.groups.among_locked(declared, lock.default_groups)
    # PDM lists the project's own dependencies as a group of this name.
    groups |= {"default"}.intersection(lock.default_groups)
    extras = scope.extras.among_locked(lock.extras)
    environment = scope.lock_environment(extras=extras, dependency_groups=groups)
    packages = read_packages(lock.packages, _Package, scope)
    yield from unmet_dependencies(
        packages, pyproject, extras, groups, scope, is_for_any_platform=False
    )
    for table, item in packages:
        yield admitted(item, scope.evaluate(table.marker, environment))
