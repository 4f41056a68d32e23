"""The search tries the same releases, in the same order, as resolvelib with pip's preferences.

`python -m tests.gateway.install.test_search_against_resolvelib 20000` compares more graphs.
"""

import math
import random
import sys
from collections import Counter
from types import SimpleNamespace

import pytest
from resolvelib import AbstractProvider, BaseReporter, ResolutionImpossible, ResolutionTooDeep
from resolvelib.resolvers import Resolution

from wheelgraph.install.finder import Declared
from wheelgraph.install.provider import Provider
from wheelgraph.install.requirements import Candidate, requirements_of
from wheelgraph.install.rules import RulesByName
from wheelgraph.install.search import NoSolutionError, TooManyRoundsError, VersionSearch
from wheelgraph.install.state import Criterion
from wheelgraph.projects.project import Project
from wheelgraph_schema.model.dependencies import read_dependency
from wheelgraph_schema.model.targets import parse_target

VERSIONS = ["1", "2", "3rc1", "3", "4", "5"]
OPTIONS = SimpleNamespace(target=parse_target(None, "3.12", "win_amd64"))


def generate(seed):
    """A finder that already knows a whole graph, a request, and a limit on rounds."""
    draw = random.Random(seed)
    names = [f"p{n}" for n in range(draw.randint(3, 16))]
    strictness, extras = draw.choice([0.3, 0.6, 0.9]), draw.choice([0, 0.1, 0.4])

    def dependency(name, marker=""):
        text = name + "[more]" * (draw.random() < extras)
        if draw.random() < strictness:
            text += draw.choice([">=", "<=", "<", "==", "!="]) + draw.choice(VERSIONS)
        return read_dependency(text + marker)

    candidates, declarations = {}, {}
    for name in names:
        for version in VERSIONS:
            release = SimpleNamespace(package_name=name, version=version)
            candidate = Candidate(release, None, (), is_yanked=draw.random() < 0.08)
            needs = [
                dependency(each, "; extra == 'more'" * (draw.random() < extras))
                for each in draw.choices(names, k=draw.randint(0, 4))
            ]
            candidates[name, version] = candidate if draw.random() < 0.9 else None
            declarations[candidate] = Declared(needs, ">=4" if draw.random() < 0.03 else None)
    finder = SimpleNamespace(
        options=OPTIONS,
        rules=RulesByName(Project()),
        known_versions=dict.fromkeys([*names, "<python>"], VERSIONS),
        known_candidates=candidates,
        known_declarations=declarations,
    )
    asked = requirements_of(map(dependency, draw.sample(names, draw.randint(1, len(names) // 2))))
    return finder, list(asked), draw.choice([12, 40, 150, 400])


def finish(awaitable):
    """The result of something that never has to wait."""
    try:
        awaitable.send(None)
    except StopIteration as stop:
        return stop.value
    raise AssertionError("it waited")


def described(pin):
    return pin and (pin.identifier, pin.candidate.release.version)


def described_causes(causes):
    return [(c.requirement.identifier, c.requirement.range, described(c.parent)) for c in causes]


class Reference(AbstractProvider, BaseReporter):
    """pip's preferences, in the plain form that resolvelib asks for."""

    def __init__(self, provider, asked):
        self.provider, self.asked = provider, [each.identifier for each in asked]
        self.tried, self.contested, self.conflicts = [], Counter(), Counter()

    def identify(self, requirement_or_candidate):
        return requirement_or_candidate.identifier

    def is_satisfied_by(self, requirement, candidate):
        return requirement.range.allows(candidate.candidate.release.version)

    def get_dependencies(self, candidate):
        return finish(self.provider.dependencies(candidate, None))

    def find_matches(self, identifier, requirements, incompatibilities):
        if not (needs := list(requirements[identifier])):
            return []
        name, extras = needs[0].name, needs[0].extras
        if extras:
            needs += requirements.get(name, ())
        criterion = Criterion(
            name,
            extras,
            searched=tuple(each.range for each in needs),
            ruled_out=frozenset(incompatibilities.get(identifier, ())),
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
            not any(each.specifier for each in ranges),
            identifier,
        )

    def pinning(self, candidate):
        self.tried.append(described(candidate))

    def rejecting_candidate(self, criterion, candidate):
        self.tried.append(described(candidate))

    def resolving_conflicts(self, causes):
        self.contested.update({cause.requirement.name for cause in causes})


def by_resolvelib(finder, asked, max_rounds):
    reference = Reference(Provider(finder, None), asked)
    plain_first = sorted(asked, key=lambda each: bool(each.extras))
    try:
        # `Resolver` would also walk the result, and some cycles overflow the stack in that walk.
        pins = Resolution(reference, reference).resolve(plain_first, max_rounds).mapping
    except ResolutionImpossible as failure:
        outcome = "impossible", described_causes(failure.causes)
    except ResolutionTooDeep:
        outcome = "too many rounds", None
    else:
        needed, waiting = set(), list(asked)
        while waiting:
            if (pin := pins[waiting.pop().identifier]) not in needed:
                needed.add(pin)
                waiting += reference.get_dependencies(pin)
        outcome = "solved", set(map(described, needed))
    return *outcome, reference.tried, reference.contested


@pytest.fixture(autouse=True)
def _never_pause(monkeypatch):
    """These searches run without an event loop."""

    async def go_on():
        pass

    monkeypatch.setattr("wheelgraph.install.search.checkpoint", go_on)


def by_our_search(finder, asked, max_rounds):
    tried = []

    class Recording(Provider):
        async def dependencies(self, pin, criterion):
            tried.append(described(pin))
            return await super().dependencies(pin, criterion)

    search = VersionSearch(Recording(finder, None), asked)
    try:
        outcome = "solved", set(map(described, finish(search.run(max_rounds))))
    except NoSolutionError as failure:
        outcome = "impossible", described_causes(failure.causes)
    except TooManyRoundsError:
        outcome = "too many rounds", None
    return *outcome, tried, search.contested


def compare(seeds):
    """How often each kind of outcome came up, with and without backtracking."""
    tally = Counter()
    for seed in seeds:
        case = generate(seed)
        kind, _, _, contested = ours = by_our_search(*case)
        assert ours == by_resolvelib(*case), f"graph {seed}"
        tally[kind, "after backtracking" if contested else "directly"] += 1
    return tally


@pytest.mark.parametrize("first", range(0, 1000, 250))
def test_generated_graphs_take_the_same_steps(first):
    tally = compare(range(first, first + 250))
    for kind in ("solved", "impossible", "too many rounds"):
        assert tally[kind, "after backtracking"] > 0


def test_a_conflict_counts_again_for_a_pin_that_a_rollback_undoes():
    assert compare([2252]) == {("too many rounds", "after backtracking"): 1}


if __name__ == "__main__":
    for outcome, times in compare(range(int(sys.argv[1]))).most_common():
        print(f"{times:6}", *outcome)
