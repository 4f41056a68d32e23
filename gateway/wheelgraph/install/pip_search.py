"""The search that gives pip's picks.

It takes the steps of resolvelib, which pip uses, and a test compares their picks. resolvelib itself
copies and scans every package in each round, so its time grows with their square.
"""

from collections import Counter
from collections.abc import Container, Sequence
from contextlib import aclosing
from itertools import count

from wheelgraph.install.preferences import Unsatisfied
from wheelgraph.install.provider import Provider
from wheelgraph.install.ranges import Intersection
from wheelgraph.install.requirements import Pin, Requirement
from wheelgraph.install.rounds import Rounds
from wheelgraph.install.state import Cause, Conflict, Criterion, Level, State
from wheelgraph.runtime.work import checkpoint


class PipSearch:
    """A backtracking search. Each round pins a package, or backjumps from a dead end.

    Backjumps are optimistic at first: they skip the pins that seem to have no part in the conflict.
    If that fails, the search returns to the first pin that it skipped, and is more careful. Even
    then it can miss a solution, as it skips other pins and replaces some without a way back.
    """

    def __init__(self, provider: Provider, asked: Sequence[Requirement]) -> None:
        self._provider = provider
        self._asked = asked
        self._state = State()
        self._unsatisfied = Unsatisfied(self._state, asked)
        self._serials = count()
        self._is_optimistic = True
        self._before_skipping: list[Level] | None = None
        self._ever_ruled_out: set[str] = set()
        self._maybe_outdated: set[str] = set()
        """Identifiers whose ranges can change without a new search for their candidates."""
        self.contested: Counter[str] = Counter()
        """How often each package stood in a conflict."""
        self.causes: Sequence[Cause] = ()
        """Those of the latest conflict."""

    async def run(self, rounds: Rounds) -> list[Pin] | None:
        """The pins of a solution. It gives up once half of the rounds have been in vain."""
        plain_first = sorted(self._asked, key=lambda requirement: bool(requirement.extras))
        self.causes = await self._require(plain_first, None)
        if self.causes:
            return None
        self._state.push()
        while rounds.spent - len(self._state.pins) < rounds.limit / 2:
            await checkpoint()
            if (identifier := self._unsatisfied.choose()) is None:
                return self._provider.needed_pins(self._asked, self._state.pins)
            rounds.spend()
            if causes := await self._pin(identifier):
                self.causes = causes
                if await self._backjump(conflict := Conflict(causes)):
                    self._state.levels[-1].conflict = conflict
                elif self._before_skipping is not None:
                    await self._give_up_optimism(self._before_skipping)
                else:
                    break
        return None

    async def _pin(self, identifier: str) -> list[Cause]:
        """Pins the first candidate whose needs can be met, or gives the causes of failure."""
        state, criterion = self._state, self._state.criteria[identifier]
        clashes = []
        async with aclosing(self._provider.matches(criterion)) as pins:
            async for pin in pins:
                needs = await self._provider.dependencies(pin)
                if clash := await self._require(needs, pin):
                    clashes.append(clash)
                    continue
                # A pin that is now out of range will be replaced, so its needs no longer count.
                for broken in self._unsatisfied.update():
                    self._maybe_outdated.update(state.withdraw_causes(broken))
                state.push()
                return []
        self.contested.update({clash[0].requirement.name: 1 for clash in clashes})
        causes, listed = [], set()
        for clash in clashes:
            if (needed := clash[0].requirement.identifier) not in listed:
                listed.add(needed)
                causes += state.causes_of(needed)
            causes += clash
        return causes

    async def _require(self, needs: Sequence[Requirement], parent: Pin | None) -> list[Cause]:
        """Adds the needs of a pin or of the request, unless they leave a package no candidate.

        In that case nothing changes, and it gives those of the needs that name that package.
        """
        state, causes = self._state, []
        narrowed: dict[str, Criterion] = {}
        for need in needs:
            await checkpoint()
            causes.append(Cause(next(self._serials), need, parent))
            identifier = need.identifier
            known = narrowed.get(identifier) or state.criteria.get(identifier)
            criterion = known or Criterion(need.name, need.extras)
            if not state.has_range(need):
                versions = await self._provider.versions(need.name)
                ranges = Intersection(versions, need.range, criterion.ranges)
                criterion = criterion._replace(ranges=ranges)
            if need.extras:
                self._maybe_outdated.add(identifier)
            criterion = _up_to_date(
                criterion, narrowed.get(need.name) or state.criteria.get(need.name)
            )
            if criterion is not known:
                if not await self._provider.first_match(criterion):
                    return [each for each in causes if each.requirement.identifier == identifier]
                narrowed[identifier] = criterion
        state.add(narrowed, causes, parent)
        return []

    async def _backjump(self, conflict: Conflict) -> bool:
        """Rules out an earlier pin that may be to blame. It fails if none can be replaced."""
        # The bottom level is the request's, and the top one is where the search is stuck.
        while len(self._state.levels) > 2:
            self._state.undo()
            if (blamed := await self._undo_to_blame(conflict.involved)) is None:
                return False
            self._state.push()
            if await self._rule_out(*blamed):
                return True
        return False

    async def _undo_to_blame(self, involved: Container[str]) -> tuple[Pin, Level] | None:
        """Undoes levels, up to and including the one whose pin is to be ruled out."""
        state = self._state
        while len(state.levels) > 1:
            await checkpoint()
            is_only_pin = len(state.pins) == 1
            level = state.undo()
            pin = level.pin
            assert pin is not None  # Only the bottom and the top level can be without one.
            if pin.identifier not in involved:
                if not self._is_optimistic:
                    return pin, level
                self._before_skipping = self._before_skipping or state.levels.copy()
            needs = self._provider.known_dependencies[pin]
            if is_only_pin or any(need.identifier in involved for need in needs):
                return pin, level
        return None

    async def _rule_out(self, pin: Pin, undone: Level) -> bool:
        """Rules out a pin, and again what its level had. It fails if a package has none left."""
        state, level = self._state, self._state.levels[-1]
        # pip also searches anew for every other package that has had a pin ruled out.
        outdated = self._maybe_outdated & self._ever_ruled_out
        ruled_out = dict.fromkeys(sorted(outdated), 0) | undone.ruled_out
        ruled_out[pin.identifier] = ruled_out.get(pin.identifier, 0) | pin.candidate.bit
        self._ever_ruled_out.add(pin.identifier)
        for identifier, bits in ruled_out.items():
            await checkpoint()
            known = state.criteria.get(identifier)
            if known is None or not (bits or known.ruled_out):
                continue
            criterion = _up_to_date(known, state.criteria.get(known.name))
            if bits:
                level.ruled_out[identifier] = bits
                criterion = criterion._replace(ruled_out=known.ruled_out | bits)
            if criterion is not known:
                if not await self._provider.first_match(criterion):
                    return False
                state.set_criterion(identifier, criterion)
        return True

    async def _give_up_optimism(self, levels: Sequence[Level]) -> None:
        """Returns to the levels that stood when the first pin was skipped."""
        self._is_optimistic, self._before_skipping = False, None
        while self._state.levels:
            await checkpoint()
            self._state.undo()
        for level in levels:
            await checkpoint()
            self._state.redo(level)


def _up_to_date(criterion: Criterion, plain: Criterion | None) -> Criterion:
    """The criterion, set to search its present ranges. Those of `name` bind `name[extra]` too."""
    ranges = [criterion.ranges] if criterion.ranges else []
    if ranges and criterion.extras and plain and plain.ranges:
        ranges.append(plain.ranges)
    return criterion if ranges == criterion.searched else criterion._replace(searched=ranges)
