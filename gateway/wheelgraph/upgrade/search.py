"""The search for a plan, which asks the resolver again and again under more goals."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from wheelgraph.install.exhaustive_search import ExhaustiveSearch
from wheelgraph.install.requirements import Candidate, Extras, Pin, Requirement
from wheelgraph.install.rounds import Rounds, TooManyRoundsError
from wheelgraph.install.versions import Bits
from wheelgraph.runtime.budget import running_budget
from wheelgraph.runtime.work import checkpoint
from wheelgraph.upgrade.baseline import Baseline
from wheelgraph.upgrade.provider import UpgradeProvider
from wheelgraph_schema.model.names import Name


class Goal(NamedTuple):
    """A condition on a plan: a package has one of these versions, or nothing needs it."""

    name: Name
    bits: Bits = -1
    extras: Extras = ()
    """Those that it must be installed with."""


class Solution(NamedTuple):
    """Versions that hold together."""

    pins: Sequence[Pin]
    picks: Mapping[Name, Candidate]
    excused: frozenset[Name]
    """The packages that it leaves as they are, whether or not they install."""

    def meets(self, goal: Goal) -> bool:
        pick = self.picks.get(goal.name)
        if goal.extras and goal.extras not in (e.extras for e in self.pins if e.candidate is pick):
            return False
        return goal.name not in self.excused and (pick is None or bool(pick.bit & goal.bits))


class UpgradeSearch:
    """A search that meets as many goals as it can, and then changes as little as it can.

    The resolver's exhaustive search tries each package's versions from today's upwards, and passes
    over one only when it cannot work. So no change of any solution can be dropped or lowered alone.
    """

    def __init__(
        self, provider: UpgradeProvider, baseline: Baseline, asked: Sequence[Requirement]
    ) -> None:
        self._provider = provider
        self._baseline = baseline
        self._asked = asked
        self._names = frozenset([*baseline.needs, *baseline.left_alone, *(e.name for e in asked)])
        self._required: list[Goal] = []
        self._best = Solution((), {}, self._names)
        self._no_downgrades = [
            Goal(name, baseline.bits[name] | baseline.later[name]) for name in baseline.releases
        ]

    async def run(
        self,
        essential: Sequence[Goal],
        fixes: Sequence[Goal],
        support: Sequence[Goal],
        ranges: Sequence[Goal],
    ) -> Solution:
        """A solution. Each list of goals gives way to those before it."""

        def cost(solution: Solution) -> tuple[int, ...]:
            tiers = (self._no_downgrades, ranges)
            misses = (sum(not solution.meets(goal) for goal in tier) for tier in tiers)
            return *misses, len(changed_names(self._baseline, solution))

        await self._meet(essential, may_downgrade=True)
        # Downgrades come second, so that none undoes a fix or goes back to an old vulnerability.
        await self._meet(fixes, may_downgrade=False)
        met = set(self._required)
        await self._meet([each for each in fixes if each not in met], may_downgrade=True)
        await self._prefer(lambda: self._no_downgrades, cost)
        await self._meet(support, may_downgrade=False)
        await self._prefer(lambda: ranges, cost)
        await self._prefer(self._no_changes, cost)
        return self._best

    async def _meet(self, goals: Sequence[Goal], *, may_downgrade: bool) -> None:
        """Requires all of the goals at once, or else what it can of each half."""
        if not all(map(self._best.meets, goals)):
            wanted, picks = [*self._required, *goals], self._best.picks
            upwards = [e for e in self._no_downgrades if e.name not in picks or self._best.meets(e)]
            found = await self._solve(wanted, upwards)
            if found is None and may_downgrade:
                found = await self._solve(wanted, ())
            if found is None:
                if half := len(goals) // 2:
                    await self._meet(goals[:half], may_downgrade=may_downgrade)
                    await self._meet(goals[half:], may_downgrade=may_downgrade)
                return
            self._best = found
        self._required += goals

    def _no_changes(self) -> list[Goal]:
        names = dict.fromkeys([*self._baseline.releases, *self._best.picks])
        return [Goal(name, self._baseline.bits[name]) for name in names]

    def _no_older_additions(self) -> list[Goal]:
        """A goal for each added package, that it keeps its release or takes a later one."""
        picks, today = self._best.picks, self._baseline.releases
        return [Goal(name, -pick.bit) for name, pick in picks.items() if name not in today]

    async def _prefer(
        self, tier: Callable[[], Sequence[Goal]], cost: Callable[[Solution], tuple[int, ...]]
    ) -> None:
        """Tries for a cheaper solution with each goal that is missed. Requires those then met."""
        limits, tried = _limits_of(self._required), set()
        while goal := next((e for e in tier() if not (e in tried or self._best.meets(e))), None):
            await checkpoint()
            tried.add(goal)
            usable = self._provider.usable(goal.name, goal.bits & limits.get(goal.name, -1))
            if goal.name in self._best.excused or (goal.bits and not usable):
                continue
            # No added package may go back to an old release just so that one fewer is added.
            newest = () if goal.bits else self._no_older_additions()
            # Other packages may have to give way. If that gains nothing, they are held.
            with suppress(TooManyRoundsError):
                for held in ((), [*filter(self._best.meets, tier())]):
                    found = await self._solve(self._required, [*newest, *held, goal], goal.name)
                    if found is None:
                        break
                    if cost(found) < cost(self._best):
                        self._best = found
                        break
        self._required += [each for each in tier() if self._best.meets(each)]

    async def _solve(
        self, required: Sequence[Goal], preferred: Sequence[Goal], *contested: Name
    ) -> Solution | None:
        provider, today = self._provider, self._baseline.bits
        limits = _limits_of([*required, *preferred])
        excused = self._names.difference(goal.name for goal in required)
        provider.restrict(limits, excused)
        # What must move is pinned first, or each of its new needs would undo all later pins.
        moving = [name for name in limits if not provider.usable(name, limits[name] & today[name])]
        moved = self._baseline.moved(self._best.picks)
        extras = [Requirement(each.name, each.extras) for each in required if each.extras]
        asked = provider.without_excused([*self._asked, *extras])
        search = ExhaustiveSearch(provider, asked, first={*moving, *moved, *contested})
        pins = await search.run(Rounds(running_budget().settings.max_resolution_rounds))
        if pins is None:
            return None
        picks = {each.candidate.release.package_name: each.candidate for each in pins}
        return Solution(pins, picks, excused)


def _limits_of(goals: Iterable[Goal]) -> dict[Name, Bits]:
    limits: dict[Name, Bits] = {}
    for name, bits, _ in goals:
        limits[name] = limits.get(name, -1) & bits
    return limits


def changed_names(baseline: Baseline, solution: Solution) -> list[Name]:
    """The packages that a solution moves, adds or removes, sorted."""
    moved = baseline.moved(solution.picks)
    return sorted([*moved, *baseline.releases.keys() - solution.picks.keys() - solution.excused])
