"""Older locks of Poetry and PDM. They have no markers on packages, so their graph is walked."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from wheelgraph.projects.items import Effect, Listed, Skipped, skip
from wheelgraph.projects.locks.packages import Locked, P
from wheelgraph.projects.pyproject import Pyproject
from wheelgraph.projects.scope import NO, YES, Inclusion, Scope, admitted, reachable
from wheelgraph_schema.model.names import Name
from wheelgraph_schema.model.versions import read_specifier, satisfies, version_key

_Node = tuple[Name | None, str]
"""A package's name, and one of its extras or none."""


class Edge(NamedTuple):
    """A dependency. Its version must be within one of the specifiers."""

    name: Name | None
    specifiers: Sequence[str | None]
    extras: Sequence[str]
    inclusion: Inclusion


def walk(
    packages: Sequence[Locked[P]],
    edges_of: Callable[[P, str], Iterable[Edge]],
    fits: Callable[[P], bool],
    pyproject: Pyproject | None,
    chosen: tuple[set[str], set[str]],
    scope: Scope,
) -> Iterator[Listed | Skipped]:
    """The packages that the chosen extras and groups lead to, by the edges of each extra."""
    if pyproject is None or scope.target is None:
        yield from (item for _, item in packages)
        if not scope.is_audit:
            reason = (
                "It is too old to say which packages the target needs. Give its pyproject.toml."
            )
            yield skip(None, "the lock file's format", reason, Effect.MAY_DIFFER)
        return
    by_name: defaultdict[Name | None, list[Locked[P]]] = defaultdict(list)
    for package in packages:
        by_name[package.item.name].append(package)
    # Each version of a name stays a candidate until an edge that may apply rules it out.
    ruled_out: set[tuple[Name | None, object]] = set()

    def best(name: Name | None) -> str:
        versions = [(each.table, str(each.table.version)) for each in by_name[name]]
        ranked = [(fits(t), (name, v) not in ruled_out, version_key(v)) for t, v in versions]
        return str(max(ranked)[-1][-1]) if ranked else ""

    def follow(edges: Iterable[Edge]) -> Iterator[tuple[_Node, Inclusion]]:
        for name, specifiers, extras, inclusion in edges:
            for table, _ in by_name[name] if inclusion.is_possible else ():
                version = str(table.version)
                if not any(satisfies(version, read_specifier(each)) for each in specifiers):
                    ruled_out.add((name, version))
            yield from (((name, extra), inclusion) for extra in ("", *extras))

    def onward(node: _Node) -> Iterator[tuple[_Node, Inclusion]]:
        name, extra = node
        version = best(name)
        for table, _ in by_name[name]:
            if str(table.version) == version:
                yield from follow(edges_of(table, extra))

    roots = [
        Edge(item.name, [item.dependency.specifier], item.dependency.extras, inclusion)
        if isinstance(item, Listed)
        else Edge(item.name, [None], (), inclusion)
        for item, inclusion in pyproject.declared(*chosen, scope)
    ]
    # Ruling out a version changes which edges are followed, so walk until none is ruled out anew.
    known = -1
    while known < len(ruled_out):
        known = len(ruled_out)
        reached = reachable(follow(roots), onward)
    picks = {name: best(name) for name in list(by_name)}
    for table, item in packages:
        inclusion = (
            reached.get((item.name, ""), NO) if str(table.version) == picks[item.name] else NO
        )
        yield admitted(item, inclusion if item.name else YES)
