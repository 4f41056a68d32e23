"""The order in which packages are pinned. It is pip's, so that the two pick alike."""

import math
from collections import Counter
from collections.abc import Sequence
from heapq import heappop, heappush

from wheelgraph.install.ranges import Range
from wheelgraph.install.requirements import Requirement
from wheelgraph.install.state import Conflict, State

_CONFLICTS_BEFORE_PROMOTION = 5

_Preference = tuple[bool, bool, bool, bool, bool, float, bool, str]
"""A sort key that ends with the identifier. The lowest is pinned first."""


class Unsatisfied:
    """A priority queue of the identifiers that have no pin, or one that is out of range."""

    def __init__(self, state: State, asked: Sequence[Requirement]) -> None:
        self._state = state
        self._order_asked: dict[str, int] = {}
        for position, requirement in enumerate(asked):
            # For `name[extra]>=1`, pip records the position of `name` only.
            if not (requirement.extras and requirement.range.is_limited):
                self._order_asked.setdefault(requirement.identifier, position)
        self._preferences: dict[str, _Preference] = {}
        self._heap: list[_Preference] = []
        """It also holds outdated preferences, which are dropped when they reach the top."""
        self._conflict = Conflict()
        self._rising: set[str] = set()
        """The parts of that conflict that may still be promoted."""
        self._conflicts_while_open: Counter[str] = Counter()

    def update(self) -> list[str]:
        """Catches up with the state, and gives the identifiers whose pins no longer hold."""
        state, broken = self._state, []
        for identifier in state.changed:
            if identifier not in state.criteria or state.is_satisfied(identifier):
                self._preferences.pop(identifier, None)
                continue
            if identifier in state.pins and identifier not in self._preferences:
                broken.append(identifier)
            self._rank(identifier)
        # A pin may have been undone.
        self._rising.update(filter(self._conflict.involved.__contains__, state.changed))
        state.changed.clear()
        return broken

    def choose(self) -> str | None:
        """The identifier to pin in this round, or None when all are satisfied."""
        self.update()
        self._follow_conflict()
        if len(self._preferences) > 1:
            self._promote()
        while self._heap:
            best = self._heap[0]
            if self._preferences.get(identifier := best[-1]) is best:
                return identifier
            heappop(self._heap)
        return None

    def _follow_conflict(self) -> None:
        """Puts first what took part in the last conflict."""
        if (conflict := self._state.levels[-1].conflict) is self._conflict:
            return
        earlier, self._conflict = self._conflict, conflict
        self._rising = set(conflict.involved).difference(self._state.pins)
        waiting = self._preferences.keys()
        for identifier in waiting & earlier.involved.keys() | waiting & conflict.involved.keys():
            self._rank(identifier)

    def _promote(self) -> None:
        """Counts a round against each part of the last conflict that still has no pin."""
        pins = self._state.pins
        self._rising = {i for i in self._rising if i not in pins and not self._is_promoted(i)}
        for identifier in self._rising:
            self._conflicts_while_open[identifier] += self._conflict.involved[identifier]
            if identifier in self._preferences:
                self._rank(identifier)

    def _is_promoted(self, identifier: str) -> bool:
        return self._conflicts_while_open.get(identifier, 0) >= _CONFLICTS_BEFORE_PROMOTION

    def _rank(self, identifier: str) -> None:
        ranges = self._state.criteria[identifier].ranges or Range()
        preference = (
            identifier not in self._conflict.involved,
            not self._is_promoted(identifier),
            ranges.exactly is None,
            not ranges.is_pinned,
            not ranges.is_capped,
            self._order_asked.get(identifier, math.inf),
            not ranges.is_limited,
            identifier,
        )
        if preference != self._preferences.get(identifier):
            self._preferences[identifier] = preference
            heappush(self._heap, preference)
