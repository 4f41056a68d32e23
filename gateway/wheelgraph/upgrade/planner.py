"""Turns a project and the goals of a request into the versions of a plan."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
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
from wheelgraph_schema.types.upgrade import UpgradeOptions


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
        return _goal_of(self.finder, dependency).bits

    def allows(self, dependency: Dependency, bit: Bits) -> bool:
        return bool(bit & self.in_range(dependency))

    def meets(self, request: Dependency) -> bool:
        return self.solution.meets(_goal_of(self.finder, request))


async def find_outcome(
    finder: CandidateFinder,
    baseline: Baseline,
    requested: Sequence[Dependency],
    wanted: UpgradeOptions,
) -> Outcome:
    gather, keep = finder.context.gather, wanted.keep
    vulnerabilities = Vulnerabilities(finder, baseline, wanted.policy)
    # Ranges and requested extras are goals of their own, as the plan may have to miss them.
    asked = requirements_of(each.dependency for each in baseline.roots)
    roots = [Requirement(each.name, each.extras) for each in asked]
    roots += [Requirement(each.name) for each in requested if each.name]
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
    essential = [*map(Goal, names), *(_goal_of(finder, each) for each in requested)]
    ranges = await _declared_ranges(finder, baseline)
    support = await support_goals(finder, baseline) if wanted.prefers_supported else {}
    try:
        while True:
            malware, fixes = _fixes(vulnerabilities)
            search = UpgradeSearch(provider, baseline, roots)
            solution = await search.run([*essential, *malware], fixes, [*support], ranges)
            new = baseline.moved(solution.picks).values()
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


def _goal_of(finder: CandidateFinder, dependency: Dependency) -> Goal:
    assert dependency.name is not None
    bits = finder.known_versions[dependency.name].in_range(read_range(dependency.specifier))
    return Goal(dependency.name, bits, dependency.extras)


async def _declared_ranges(finder: CandidateFinder, baseline: Baseline) -> list[Goal]:
    own = [
        e
        for e in baseline.own_ranges
        if e.dependency.specifier and e.name not in baseline.left_alone
    ]
    await finder.context.gather(finder.versions(each.name) for each in own)
    return [*dict.fromkeys(_goal_of(finder, each.dependency)._replace(extras=()) for each in own)]


def _fixes(vulnerabilities: Vulnerabilities) -> tuple[list[Goal], list[Goal]]:
    """A goal for each piece of malware, and one for each other vulnerability."""
    malware: list[Goal] = []
    others: list[Goal] = []
    for each in vulnerabilities.to_fix():
        goal = Goal(each.record.package_name, ~each.bits)
        (malware if each.record.is_malware else others).append(goal)
    return malware, others
