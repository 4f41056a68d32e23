"""Dependency graphs of any size whose right plan is known, for tests and benchmarks."""

from itertools import pairwise
from typing import NamedTuple

from tests.support.plans import publish


class Graph(NamedTuple):
    """The first package is the one to ask for. The plan has every package."""

    packages: dict[str, dict[str, list[str]]]
    picks: dict[str, str]

    @property
    def root(self):
        return next(iter(self.packages))

    def publish(self, pypi):
        for name, versions in self.packages.items():
            publish(pypi, name, versions)


def _names(shape, size):
    return [f"{shape}{size}-{n:05}" for n in range(size)]


def _of_latest(needs):
    packages = {name: {"1.0": [], "2.0": listed} for name, listed in needs.items()}
    return Graph(packages, dict.fromkeys(needs, "2.0"))


def wide(size):
    """One package needs all the others."""
    root, *leaves = _names("wide", size)
    return _of_latest({root: [f"{leaf}>=1" for leaf in leaves]} | {leaf: [] for leaf in leaves})


def chain(size):
    """Each package needs the next."""
    names = _names("chain", size)
    return _of_latest(
        {name: [f"{each}>=1" for each in names[n + 1 : n + 2]] for n, name in enumerate(names)}
    )


def shared(size):
    """All packages need the same three, one in a different range each, and one with an extra."""
    root, *users, first, second, third = _names("shared", size)
    needs = {name: [first, f"{second}>=1.{n}", f"{third}[more]<3"] for n, name in enumerate(users)}
    return _of_latest({root: users, **needs, first: [], second: [], third: []})


def backtracking(size):
    """All packages share one. In each ten, three must give up their latest release.

    The first is rejected at once, the second leads to a dead end, and the third is pinned before
    another package rules it out.
    """
    root, base, *users = _names("backtracking", size)
    graph = _of_latest({root: [base, *users], base: []} | {name: [f"{base}>=2"] for name in users})
    for start in range(0, len(users) - 4, 10):
        rejected, misled, plugin, replaced, strict = users[start : start + 5]
        graph.packages[rejected]["2.0"] = [f"{base}<2"]
        graph.packages[misled]["2.0"] = [f"{plugin}==1.0"]
        graph.packages[plugin]["1.0"] = [f"{misled}>2"]
        graph.packages[strict]["2.0"].append(f"{replaced}<2")
        graph.picks.update(dict.fromkeys([rejected, misled, replaced], "1.0"))
    return graph


def held_back(releases, highest_fit, names=("boto3", "botocore")):
    """Each package needs one of the next one's 15 releases from its own version on.

    Above `1.{highest_fit}`, the last needs `urllib3<1.3`. Ask for the first and `urllib3>=1.4`.
    """
    packages = {
        name: {f"1.{n}.0": [f"{needed}>=1.{n}.0,<1.{n + 15}.0"] for n in range(releases)}
        for name, needed in pairwise(names)
    }
    packages[names[-1]] = {
        f"1.{n}.0": ["urllib3<1.3" if n > highest_fit else "urllib3"] for n in range(releases)
    }
    packages["urllib3"] = {f"1.{n}": [] for n in range(10)}
    return Graph(packages, dict.fromkeys(names, f"1.{highest_fit}.0") | {"urllib3": "1.9"})
