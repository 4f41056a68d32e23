"""Compares markers by their meaning, which is the machines on which they hold.

A tool rewrites each marker before it records it, so their texts cannot be compared.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import product

from wheelgraph_schema.model.markers import Condition, Environment, read_condition

Alternatives = Sequence[tuple[str, ...]]
"""A condition as an `or` of `and`s: it holds if all the markers of any item do."""

_COMPARISON = re.compile(r'(\w+) [^"]{1,7} "([^"]*)"|"([^"]*)" [^"]{1,7} (\w+)')
_VERSION = re.compile(r"(\d{1,3})(?:\.(\d{1,3}))?(?:\.(\d{1,3}))?")
_SYSTEMS = {"linux": "Linux", "darwin": "Darwin", "win32": "Windows", "other": "Other"}


class MarkerComparer:
    """Tries markers on each kind of machine that they tell apart, up to a limit on the work."""

    def __init__(self, most_work: int) -> None:
        self._work_left = most_work
        """How many more characters of markers may be evaluated."""

    def implies(self, first: Alternatives, second: Alternatives, where: str) -> bool:
        """Whether the second holds wherever the first and `where` do. False if not shown."""
        if set(first) <= set(second) or () in second:
            return True
        ours, theirs = _conditions([(*each, where) for each in first]), _conditions(second)
        if ours is None or theirs is None:
            return False
        conditions = [each for markers in (*ours, *theirs) for each in markers]
        for machine in _machines(each.text for each in conditions):
            self._work_left -= sum(len(each.text) for each in conditions)
            if self._work_left < 0 or (_holds(ours, machine) and not _holds(theirs, machine)):
                return False
        return True


def _conditions(alternatives: Alternatives) -> list[list[Condition]] | None:
    """The markers, parsed, or None if one cannot be read."""
    found = [[read_condition(each) for each in markers if each] for markers in alternatives]
    readable = [list(filter(None, markers)) for markers in found]
    return readable if readable == found else None


def _holds(alternatives: list[list[Condition]], machine: Environment) -> bool:
    return any(
        all(each.holds_in_project(machine) is not False for each in markers)
        for markers in alternatives
    )


def _machines(markers: Iterable[str]) -> Iterator[Environment]:
    """One for each combination of the values that the markers name. All extras are chosen."""
    named: defaultdict[str, set[str]] = defaultdict(set)
    for left, text, reversed_text, right in _COMPARISON.findall(" ".join(markers)):
        named[left or right].add(text or reversed_text)
    extras = named.pop("extra", set())
    pythons = named.pop("python_version", set()) | named.pop("python_full_version", set())
    axes = [_pythons(" ".join(pythons))]
    if {"sys_platform", "platform_system", "os_name"} & named.keys():
        systems = {name: name.title() for name in named.pop("sys_platform", ())}
        others = named.pop("platform_system", set()) - {*_SYSTEMS.values()}
        systems |= {name.lower(): name for name in others} | _SYSTEMS
        named.pop("os_name", None)
        axes.append([_system(*each) for each in systems.items()])
    axes += [[{name: value} for value in (*values, "0")] for name, values in named.items()]
    for parts in product(*axes):
        yield {"extra": extras, **{name: value for each in parts for name, value in each.items()}}


def _system(platform: str, system: str) -> dict[str, str]:
    os_name = "nt" if platform == "win32" else "posix"
    return {"sys_platform": platform, "platform_system": system, "os_name": os_name}


def _pythons(versions: str) -> list[dict[str, str]]:
    """The versions at and just after each of these, and one before them all."""
    points = {(0, 1, 0)}
    for major, minor, patch in (map(int, m.groups("0")) for m in _VERSION.finditer(versions)):
        points |= {(major, minor, 0), (major, minor, patch), (major, minor, patch + 1)}
        points.add((major, minor + 1, 0))
    return [
        {"python_version": f"{major}.{minor}", "python_full_version": f"{major}.{minor}.{patch}"}
        for major, minor, patch in points
    ]
