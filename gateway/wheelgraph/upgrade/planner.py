"""Turns a project and the goals of a request into the versions of a plan."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from wheelgraph.install.finder import CandidateFinder
from wheelgraph.install.ranges import read_range
from wheelgraph.install.requirements import Candidate, Requirement, applying, requirements_of
from wheelgraph.install.rounds import TooManyRoundsError
from wheelgraph.install.versions import Bits
from wheelgraph.runtime.budget import running_budget
from wheelgraph.upgrade.baseline import Baseline
from wheelgraph.upgrade.provider import UpgradeLookahead, UpgradeProvider
from wheelgraph.upgrade.search import Goal, Solution, UpgradeSearch
from wheelgraph.upgrade.support import support_goals
from wheelgraph.upgrade.vulnerabilities import Vulnerabilities
from wheelgraph_schema.model.dependencies import Dependency
from wheelgraph_schema.model.errors import LimitExceededError
from wheelgraph_schema.model.names import Name
from wheelgraph_schema.types.upgrade import UpgradeGoals


class Outcome(NamedTuple):
    """The versions of a plan, with all that is needed to explain them."""

    finder: CandidateFinder
    provider: UpgradeProvider
    baseline: Baseline
    vulnerabilities: Vulnerabilities
    requested: Sequence[Dependency]
    support: Mapping[Goal, str]
    """The reason for each goal that moves a package to a release made for the target."""
    solution: Solution
    needed_by: dict[Name | None, list[tuple[Candidate, Dependency]]]
    """The picks that need each package, with what they ask of it."""

    def in_range(self, dependency: Dependency) -> Bits:
        assert dependency.name is not None
        return _in_range(self.finder, dependency.name, dependency.specifier)

    def allows(self, dependency: Dependency, bit: Bits) -> bool:
        return bool(bit & self.in_range(dependency))


async def find_outcome(
    finder: CandidateFinder,
    baseline: Baseline,
    requested: Sequence[Dependency],
    wanted: UpgradeGoals,
) -> Outcome:
    gather, keep = finder.context.gather, wanted.keep
    vulnerabilities = Vulnerabilities(finder, baseline, wanted.policy)
    asked = [each.dependency for each in baseline.roots] + [*requested]
    # Ranges are goals of their own, as the plan may have to miss them.
    roots = [Requirement(each.name, each.extras) for each in requirements_of(asked)]
    roots += map(Requirement, sorted(keep & baseline.releases.keys()))
    names = [*dict.fromkeys([*baseline.needs, *(each.name for each in roots)])]
    names = [name for name in names if name not in baseline.left_alone]
    await gather(map(finder.versions, names))
    await vulnerabilities.check_baseline()
    # What the index lacks may be private, and its namesake there must not replace it unasked.
    missing = {e for e in baseline.releases if not (baseline.bits[e] or vulnerabilities.present(e))}
    kept = (keep & baseline.releases.keys()) | missing.difference(each.name for each in requested)
    lookahead = UpgradeLookahead(finder, baseline)
    provider = UpgradeProvider(finder, lookahead, baseline, vulnerabilities, requested, kept)
    goals = [*map(Goal, names), *await _range_goals(finder, baseline, requested)]
    ranges = await _range_goals(finder, baseline, [each.dependency for each in baseline.declared])
    support = await support_goals(finder, baseline) if wanted.prefers_supported else {}
    try:
        while True:
            search = UpgradeSearch(provider, baseline, roots)
            solution = await search.run(
                [*goals, *_fixes(baseline, vulnerabilities)], [*support], ranges
            )
            new = (e for name, e in solution.picks.items() if e.bit != baseline.bits[name])
            if not any(await gather(vulnerabilities.check(each.release) for each in new)):
                break
    except TooManyRoundsError:
        problem = f"The search took more than {running_budget().settings.max_resolution_rounds:,}"
        advice = "Keep some packages, or accept some vulnerabilities, to narrow it."
        raise LimitExceededError(f"{problem} steps. {advice}", "--max-resolution-rounds") from None
    finally:
        lookahead.stop()
    provider.restrict({}, solution.excused)
    needed_by: defaultdict[Name | None, list[tuple[Candidate, Dependency]]] = defaultdict(list)
    for pin in solution.pins:
        await provider.dependencies(pin)
        declared = finder.known_declarations[pin.candidate].dependencies
        for each in applying(declared, finder.options.target, pin.extras):
            if (pin.candidate, each) not in needed_by[each.name]:
                needed_by[each.name].append((pin.candidate, each))
    return Outcome(
        finder, provider, baseline, vulnerabilities, requested, support, solution, needed_by
    )


def _in_range(finder: CandidateFinder, name: Name, specifier: str | None) -> Bits:
    return finder.known_versions[name].in_range(read_range(specifier))


async def _range_goals(
    finder: CandidateFinder, baseline: Baseline, dependencies: Sequence[Dependency]
) -> list[Goal]:
    ranges = [(e.name, e.specifier) for e in dependencies if e.name and e.specifier]
    ranges = [each for each in ranges if each[0] not in baseline.left_alone]
    await finder.context.gather(finder.versions(name) for name, _ in ranges)
    return [*dict.fromkeys(Goal(each[0], _in_range(finder, *each)) for each in ranges)]


def _fixes(baseline: Baseline, vulnerabilities: Vulnerabilities) -> Iterator[Goal]:
    """A goal for each vulnerability, the most urgent first."""
    for each in vulnerabilities.to_fix():
        name, barred = each.record.package_name, each.bits
        if name in baseline.releases:
            # A downgrade is no fix if it has a vulnerability that going forward would avoid.
            onward = baseline.bits[name] | baseline.later[name]
            for other in vulnerabilities.of(name):
                if other.must_be_fixed and onward & ~other.bits:
                    barred |= other.bits & ~onward
        yield Goal(name, ~barred)
