"""The reader of pdm.lock."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from msgspec import field

from wheelgraph.projects.items import Item
from wheelgraph.projects.locks import legacy
from wheelgraph.projects.locks.packages import (
    Hashed,
    PackageTable,
    check_format,
    lists_packages,
    read_packages,
    unmet_dependencies,
    with_extras,
)
from wheelgraph.projects.parsing import Content
from wheelgraph.projects.poetry_syntax import python_marker
from wheelgraph.projects.pyproject import Pyproject
from wheelgraph.projects.scope import NO, Scope, admitted, normalized
from wheelgraph.projects.tables import Table, convert
from wheelgraph_schema.model.dependencies import read_dependency

_PLATFORM = re.compile(r"([a-z]+)(?:_\d+_\d+)?_(\w+)")
_SYSTEMS = {"windows": "win32", "macos": "darwin", "manylinux": "linux", "musllinux": "linux"}
_PROCESSORS = {"amd64": "x86_64", "arm64": "aarch64", "i686": "x86"}
_OWN_METADATA = {"lock_version", "content_hash", "strategy", "groups"}


class _Package(PackageTable, rename=None):
    groups: tuple[str, ...] = ()
    marker: str = ""
    requires_python: str = ""
    extras: tuple[str, ...] = ()
    dependencies: tuple[str, ...] = ()
    files: tuple[Hashed, ...] = ()

    def locked_hashes(self) -> Iterable[str]:
        return (file.hash for file in self.files)

    def locked_needs(self) -> Iterable[str | None]:
        return (read_dependency(text).name for text in self.dependencies)


class _Target(Table, rename=None):
    """Some machines that the file was locked for."""

    requires_python: str = ""
    platform: str = ""
    implementation: str = "cpython"

    def fits(self, scope: Scope) -> bool:
        python = scope.evaluate(python_marker(self.requires_python))
        return (
            self.implementation == "cpython" and python.is_possible and self._fits_platform(scope)
        )

    def _fits_platform(self, scope: Scope) -> bool:
        if (match := _PLATFORM.fullmatch(self.platform)) is None:
            return not self.platform
        theirs, ours = match[2], str(scope.environment.get("platform_machine")).lower()
        is_same_processor = _PROCESSORS.get(theirs, theirs) == _PROCESSORS.get(ours, ours)
        return is_same_processor and _SYSTEMS.get(match[1]) == scope.environment.get("sys_platform")


class _Metadata(Table, rename=None):
    lock_version: Any = None
    content_hash: Any = None
    groups: tuple[str, ...] = ()
    targets: tuple[_Target, ...] = ()


class _Lock(Table):
    package: tuple[Any, ...] = ()
    metadata: _Metadata = field(default_factory=_Metadata)


def matches(name: str, document: Content) -> bool:
    if isinstance(metadata := document.get("metadata"), dict) and _OWN_METADATA & metadata.keys():
        return True
    # Without those keys, only its name tells it from Poetry's.
    return name == "pdm.lock" and lists_packages(document) and "version" not in document


def read(document: Content, scope: Scope, pyproject: Pyproject | None) -> Iterator[Item]:
    lock = convert(document, _Lock)
    check_format("pdm.lock", lock.metadata.lock_version, 4)
    if targets := lock.metadata.targets:
        text = " or ".join(f"Python {t.requires_python} {t.platform}".strip() for t in targets)
        yield from scope.unless_supported(text, any(each.fits(scope) for each in targets))
    packages = read_packages(lock.package, _Package, scope)

    locked = normalized(group for table, _ in packages for group in table.groups)
    extras, groups = _choose(locked | normalized(lock.metadata.groups), scope, pyproject)
    anywhere = not any(each.platform for each in targets)
    # PDM goes by the hash alone, and can leave out what a project's own extras lead to.
    if not lock.metadata.content_hash:
        yield from unmet_dependencies(
            packages, pyproject, extras, groups, scope, is_for_any_platform=anywhere
        )

    if packages and not any(table.groups or table.marker for table, _ in packages):
        yield from legacy.walk(
            packages,
            lambda table, extra: _edges(table, extra, scope),
            lambda table: scope.evaluate(python_marker(table.requires_python)).is_possible,
            pyproject,
            (extras, groups),
            scope,
        )
        return
    chosen = {"default", *extras, *groups}
    for table, item in packages:
        is_chosen = not table.groups or not chosen.isdisjoint(normalized(table.groups))
        inclusion = scope.evaluate(table.marker) if is_chosen or scope.takes_whole_lock else NO
        yield admitted(with_extras(item, table.extras), inclusion)


def _choose(
    locked: set[str], scope: Scope, pyproject: Pyproject | None
) -> tuple[set[str], set[str]]:
    """The extras and the groups. PDM calls both groups, and only the pyproject.toml tells which."""
    extras = groups = locked
    if pyproject is not None:
        extras, groups = pyproject.sections.names("extra"), pyproject.sections.names("group")
        if locked:
            extras, groups = extras & locked, groups & locked
    takes_all = scope.extras.named is None and scope.groups.named is None
    return (
        scope.extras.among(extras, extras if takes_all else ()),
        scope.groups.among({*groups, "default"}, groups if takes_all or pyproject else ()),
    )


def _edges(table: _Package, extra: str, scope: Scope) -> Iterator[legacy.Edge]:
    # A package with extras has a table of its own, beside the plain one.
    if extra in (normalized(table.extras) or {""}):
        for each in map(read_dependency, table.dependencies):
            yield legacy.Edge(each.name, [each.specifier], each.extras, scope.evaluate(each.marker))
