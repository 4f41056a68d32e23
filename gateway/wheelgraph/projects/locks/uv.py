"""The reader of uv.lock, which is a graph with the markers on its edges."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

from msgspec import field
from packaging.utils import canonicalize_name

from wheelgraph.projects.items import Item, UnreadableFileError, skip
from wheelgraph.projects.locks.packages import (
    Hashed,
    PackageTable,
    check_format,
    lists_packages,
    read_packages,
    with_extras,
)
from wheelgraph.projects.parsing import Content
from wheelgraph.projects.pyproject import Pyproject
from wheelgraph.projects.scope import NO, YES, Inclusion, Scope, admitted, listing, reachable
from wheelgraph.projects.tables import Table, convert
from wheelgraph.projects.uv_tables import Conflicting


class _Edge(Table):
    """A dependency. It has a version and a source only where the name alone is ambiguous."""

    name: str
    version: str | None = None
    source: dict[str, Any] | None = None
    marker: str = ""
    extra: tuple[str, ...] = ()
    extras: tuple[str, ...] = ()
    """The manifest's spelling of `extra`."""


_Edges = dict[str, tuple[_Edge, ...]]
_Holds = Callable[[str], Inclusion]
"""Evaluates a marker."""


class _Metadata(Table):
    """It also names the extras and groups that are empty."""

    provides_extras: tuple[str, ...] = ()
    requires_dev: dict[str, Any] = field(default_factory=dict)


class UvPackage(PackageTable):
    """One `[[package]]`."""

    source: dict[str, Any] = field(default_factory=dict)
    resolution_markers: tuple[str, ...] = ()
    dependencies: tuple[_Edge, ...] = ()
    optional_dependencies: _Edges = field(default_factory=dict)
    dev_dependencies: _Edges = field(default_factory=dict)
    metadata: _Metadata = field(default_factory=_Metadata)
    sdist: Hashed = field(default_factory=Hashed)
    wheels: tuple[Hashed, ...] = ()

    def locked_hashes(self) -> Iterable[str]:
        return (file.hash for file in (self.sdist, *self.wheels))

    def locked_index(self) -> str | None:
        return str(self.source.get("registry", "")) or None

    def may_have_extras(self, extras: Iterable[str]) -> bool:
        return bool(self.folder) or self.optional_dependencies.keys() >= set(extras)

    def locked_needs(self) -> Iterable[str]:
        return (e.name for e in chain(self.dependencies, *self.optional_dependencies.values()))

    @property
    def folder(self) -> object:
        return self.source.get("editable", self.source.get("virtual"))


class _Manifest(Table):
    """The members of a workspace, and what a script or a root that is no project needs."""

    members: tuple[str, ...] = ()
    requirements: tuple[_Edge, ...] = ()
    dependency_groups: _Edges = field(default_factory=dict)


class _Lock(Table):
    requires_python: str | None = None
    supported_markers: tuple[str, ...] = ()
    conflicts: tuple[tuple[Conflicting, ...], ...] = ()
    manifest: _Manifest = field(default_factory=_Manifest)
    package: tuple[Any, ...] = ()
    distribution: tuple[Any, ...] = ()
    """The first releases' name for `package`."""


class _Node(NamedTuple):
    """A package, or one of its extras or groups."""

    position: int
    kind: str = "project"
    name: str = ""


def matches(_name: str, document: Content) -> bool:
    return "version" in document and (lists_packages(document) or "requires-python" in document)


def read(document: Content, scope: Scope, pyproject: Pyproject | None) -> Iterator[Item]:
    check_format("uv.lock", document.get("version"), 1)
    lock = convert(document, _Lock)
    yield from scope.unless_python_fits(lock.requires_python)
    yield from scope.unless_any_holds(lock.supported_markers)
    packages = read_packages(lock.package or lock.distribution, UvPackage, scope)
    graph = _Graph(
        [table for table, _ in packages], lock, scope, pyproject.name if pyproject else None
    )

    all_extras, all_groups = graph.declared()
    default = pyproject.uv_default_groups(all_groups, ["dev"]) if pyproject else ["dev"]
    extras = scope.extras.among_locked(all_extras)
    groups = scope.groups.among_locked(all_groups, default)
    if pyproject is not None:
        # One that was added after the project was locked is no mistake of the client's.
        scope.extras.among_locked(pyproject.sections.names("extra"))
        scope.groups.among_locked(pyproject.sections.names("group"), default)

    reached = graph.installed(extras, groups)
    extras_of: defaultdict[int, list[str]] = defaultdict(list)
    for node in reached:
        extras_of[node.position] += [node.name] * (node.kind == "extra")
    # An upgrade locks the whole workspace again, so it must know of them.
    of_other_members = set() if scope.is_upgrade else graph.of_other_members()
    for position, (_, item) in enumerate(packages):
        if _Node(position) in reached or position not in of_other_members:
            yield admitted(with_extras(item, extras_of[position]), reached.get(_Node(position), NO))
    for name in graph.missing:
        yield skip(None, name, "Another package needs it, but the lock file lacks it.")


class _Graph:
    """The packages of one lock file, and the ways from its projects to them."""

    def __init__(
        self, tables: Sequence[UvPackage], lock: _Lock, scope: Scope, meant: str | None
    ) -> None:
        self._tables = tables
        self._lock = lock
        self._scope = scope
        self.missing: dict[str, None] = {}
        self._positions: defaultdict[str, list[int]] = defaultdict(list)
        for position, table in enumerate(tables):
            self._positions[canonicalize_name(str(table.name))].append(position)
        self._extras = [{*t.optional_dependencies, *t.metadata.provides_extras} for t in tables]
        names = set(lock.manifest.members)
        root = [position for position, table in enumerate(tables) if table.folder == "."]
        self._members = root + [p for p, table in enumerate(tables) if str(table.name) in names]
        member = [p for p in self._members if tables[p].name == meant and p not in root]
        # `uv sync` installs the project that it is run in, or all if that is only a workspace.
        self._roots = member or (self._members if scope.takes_whole_lock else root or self._members)

    def declared(self) -> tuple[set[str], set[str]]:
        """The extras and the groups of the projects that are installed."""
        return self._declared_by(self._roots)

    def _declared_by(self, positions: Iterable[int]) -> tuple[set[str], set[str]]:
        extras: set[str] = set()
        groups = set(self._lock.manifest.dependency_groups)
        for position in positions:
            table = self._tables[position]
            extras |= self._extras[position]
            groups.update(table.dev_dependencies, table.metadata.requires_dev)
        return extras, groups

    def installed(self, extras: set[str], groups: set[str]) -> dict[_Node, Inclusion]:
        scope, unreferenced = self._scope, self._unreferenced()
        active = set(map(self._marker_name, self._starts(self._roots, extras, groups)))
        # An edge's marker may ask which extras are active, and edges activate extras in turn.
        while True:
            holds = partial(scope.evaluate, environment=scope.lock_environment(extra=active))
            reached = self._walk(self._roots, extras, groups, holds, unreferenced)
            if scope.takes_whole_lock or not self._lock.conflicts:
                return reached
            if (found := set(map(self._marker_name, reached))) <= active:
                self._check_conflicts(active)
                return reached
            active |= found

    def of_other_members(self) -> set[int]:
        """The packages that the projects which are installed need on no machine."""
        if self._roots == self._members:
            return set()
        reached = self._walk(self._roots, *self.declared(), lambda _marker: YES, ())
        return {position for position in range(len(self._tables)) if _Node(position) not in reached}

    def _unreferenced(self) -> list[int]:
        """The packages that no project leads to on any machine. uv writes none, so they count."""
        extras, groups = self._declared_by(self._members)
        reached = self._walk(self._members, extras, groups, lambda _marker: YES, ())
        rest = [p for p in range(len(self._tables)) if _Node(p) not in reached]
        needed = {node.position for p in rest for node, _ in self._onward(_Node(p), lambda _: YES)}
        tops = [position for position in rest if position not in needed]
        below = self._walk(tops, set(), set(), lambda _marker: YES, ())
        return tops + [position for position in rest if _Node(position) not in below]

    def _starts(self, roots: Iterable[int], extras: set[str], groups: set[str]) -> Iterator[_Node]:
        for position in roots:
            own_extras, own_groups = self._declared_by([position])
            yield _Node(position)
            yield from (_Node(position, "extra", name) for name in own_extras & extras)
            yield from (_Node(position, "group", name) for name in own_groups & groups)

    def _walk(
        self,
        roots: Iterable[int],
        extras: set[str],
        groups: set[str],
        holds: _Holds,
        unreferenced: Iterable[int],
    ) -> dict[_Node, Inclusion]:
        manifest = self._lock.manifest
        edges = [e for name in groups for e in manifest.dependency_groups.get(name, ())]
        starts = chain(
            ((node, YES) for node in self._starts(roots, extras, groups)),
            self._follow([*manifest.requirements, *edges], holds),
            ((_Node(position), self._fork_of(position, holds)) for position in unreferenced),
        )
        return reachable(starts, lambda node: self._onward(node, holds))

    def _onward(self, node: _Node, holds: _Holds) -> Iterator[tuple[_Node, Inclusion]]:
        table = self._tables[node.position]
        if node.kind == "project":
            return self._follow(table.dependencies, holds)
        edges = table.optional_dependencies if node.kind == "extra" else table.dev_dependencies
        return self._follow(edges.get(node.name, ()), holds)

    def _follow(self, edges: Iterable[_Edge], holds: _Holds) -> Iterator[tuple[_Node, Inclusion]]:
        for edge in edges:
            found = []
            for position in self._positions[canonicalize_name(edge.name)]:
                table = self._tables[position]
                if edge.version in (None, table.version) and edge.source in (None, table.source):
                    found.append(position)
            if not found:
                self.missing[edge.name] = None
            for position in found:
                # The manifest's requirements name no version, so each fork's own markers decide.
                inclusion = holds(edge.marker) & (
                    self._fork_of(position, holds) if found[1:] else YES
                )
                yield _Node(position), inclusion
                for extra in self._extras[position].intersection((*edge.extra, *edge.extras)):
                    yield _Node(position, "extra", extra), inclusion

    def _fork_of(self, position: int, holds: _Holds) -> Inclusion:
        inclusion = NO
        for marker in self._tables[position].resolution_markers or [""]:
            inclusion |= holds(marker)
        return inclusion

    def _marker_name(self, node: _Node) -> str:
        return _marker_name(str(self._tables[node.position].name), node.kind, node.name)

    def _check_conflicts(self, active: set[str]) -> None:
        for conflicting in self._lock.conflicts:
            clash = []
            for each in conflicting:
                kind = "extra" if each.extra else "group" if each.group else "project"
                if _marker_name(each.package, kind, each.extra or each.group) in active:
                    clash.append(each.extra or each.group or each.package)
            if len(clash) > 1:
                raise UnreadableFileError(
                    f"says that {listing(clash)} conflict, so choose only one"
                )


def _marker_name(package: str, kind: str, name: str) -> str:
    """The `extra` by which a marker asks for a project, or for one of its extras or groups."""
    return f"{kind}-{len(package)}-{package}-{name}".removesuffix("-")
