"""The search picks the same releases as resolvelib with pip's preferences.

`python -m tests.gateway.install.test_search_against_resolvelib 20000` compares more graphs.
"""

import math
import sys
from collections import Counter

import pytest
from resolvelib import AbstractProvider, BaseReporter, ResolutionImpossible, ResolutionTooDeep
from resolvelib.resolvers import Resolution

from tests.gateway.install.small_graphs import (
    asked_of,
    finish,
    generate,
    holds_together,
    is_admitted,
    picks_of,
    provider_of,
    search,
)
from wheelgraph.install.ranges import Intersection
from wheelgraph.install.state import Criterion

MAX_ROUNDS = 10_000
"""resolvelib stops being optimistic after a tenth of them, which these graphs hardly reach."""


class Reference(AbstractProvider, BaseReporter):
    """pip's preferences, in the plain form that resolvelib asks for."""

    def __init__(self, provider, asked):
        self.provider = provider
        self.asked = [e.identifier for e in asked if not (e.extras and e.range.is_limited)]
        self.conflicts, self.has_backtracked = Counter(), False

    def identify(self, requirement_or_candidate):
        return requirement_or_candidate.identifier

    def is_satisfied_by(self, requirement, candidate):
        versions = self.provider.known_versions[requirement.name]
        return bool(versions.in_range(requirement.range) & candidate.candidate.bit)

    def get_dependencies(self, candidate):
        return finish(self.provider.dependencies(candidate))

    def find_matches(self, identifier, requirements, incompatibilities):
        if not (needs := list(requirements[identifier])):
            return []
        name, extras = needs[0].name, needs[0].extras
        if extras:
            needs += requirements.get(name, ())
        versions = self.provider.known_versions[name]
        criterion = Criterion(
            name,
            extras,
            searched=[Intersection(versions, each.range, None) for each in needs],
            ruled_out=sum({pin.candidate.bit for pin in incompatibilities.get(identifier, ())}),
        )

        async def listed():
            return [pin async for pin in self.provider.matches(criterion)]

        return finish(listed())

    def narrow_requirement_selection(self, identifiers, resolutions, backtrack_causes, **_):
        involved = [each.identifier for cause in backtrack_causes for each in cause if each]
        self.conflicts.update(each for each in involved if each not in resolutions)
        return [each for each in identifiers if each in involved] or identifiers

    def get_preference(self, identifier, information, **_):
        ranges = [cause.requirement.range for cause in information[identifier]]
        return (
            self.conflicts[identifier] < 5,
            not any(each.exactly for each in ranges),
            not any(each.is_pinned for each in ranges),
            not any(each.is_capped for each in ranges),
            self.asked.index(identifier) if identifier in self.asked else math.inf,
            not any(each.is_limited for each in ranges),
            identifier,
        )

    def resolving_conflicts(self, causes):
        self.has_backtracked = True


def by_resolvelib(graph):
    """Its picks, if it finds any, and whether it had to backtrack."""
    asked = asked_of(graph)
    reference = Reference(provider_of(graph), asked)
    plain_first = sorted(asked, key=lambda each: bool(each.extras))
    try:
        # `Resolver` would also walk the result, and some cycles overflow the stack in that walk.
        pins = Resolution(reference, reference).resolve(plain_first, MAX_ROUNDS).mapping
    except (ResolutionImpossible, ResolutionTooDeep):
        return None, True
    needed, waiting = set(), list(asked)
    while waiting:
        if (pin := pins[waiting.pop().identifier]) not in needed:
            needed.add(pin)
            waiting += reference.get_dependencies(pin)
    return picks_of(needed), reference.has_backtracked


def compare(seeds):
    """How often each kind of outcome came up."""
    tally = Counter()
    for seed in seeds:
        graph = generate(seed, most_packages=16)
        ours, (theirs, has_backtracked) = search(graph, MAX_ROUNDS), by_resolvelib(graph)
        if theirs and holds_together(graph, theirs):
            assert ours == theirs, f"graph {seed}"
            tally["the same picks" + " after backtracking" * has_backtracked] += 1
            continue
        if isinstance(ours, dict):
            assert holds_together(graph, ours), f"graph {seed}"
            assert is_admitted(graph, ours), f"graph {seed}"
            ours = "a plan"
        tally[f"{ours}, where resolvelib has {'a broken plan' if theirs else 'none'}"] += 1
    return tally


@pytest.mark.parametrize("first", range(0, 1000, 250))
def test_generated_graphs_get_the_same_picks(first):
    tally = compare(range(first, first + 250))
    assert tally["the same picks after backtracking"] > 0


if __name__ == "__main__":
    for outcome, times in compare(range(int(sys.argv[1]))).most_common():
        print(f"{times:6} {outcome}")
