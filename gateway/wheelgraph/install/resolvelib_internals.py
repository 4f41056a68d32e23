"""All that Wheelgraph uses of resolvelib beyond its public API: its loop, with a cache.

Each round, the loop asks of every package whether its pin holds and how urgent it is, which is most
of a warm resolution's time. Neither changes until the package's criterion is replaced. A test fails
if the private names used here move.
"""

from typing import Any

from resolvelib import AbstractProvider, BaseReporter
from resolvelib.resolvers import Criterion, Resolution

from wheelgraph.install.requirements import Pin, Requirement


class CachingResolution(Resolution[Requirement, Pin, str]):
    """A resolution that remembers what it found for each criterion."""

    def __init__(
        self,
        provider: AbstractProvider[Requirement, Pin, str],
        reporter: BaseReporter[Requirement, Pin, str],
    ) -> None:
        super().__init__(provider, reporter)
        self._checked: dict[str, tuple[object, Pin, bool]] = {}
        self._ranked: dict[str, tuple[object, Any]] = {}

    def forget_preferences(self) -> None:
        """Drops the cached order, when the provider's has changed for a reason of its own."""
        self._ranked.clear()

    def forget_states(self) -> None:
        """Frees the state of each round, which a cycle would keep until a full collection."""
        self._states.clear()

    def _push_new_state(self) -> None:
        # The pins are copied for every round; a plain dict keeps their order at a third the size.
        if type((state := self._states[-1]).mapping) is not dict:
            self._states[-1] = state._replace(mapping=dict(state.mapping))
        super()._push_new_state()

    def _is_current_pin_satisfying(self, name: str, criterion: Criterion[Requirement, Pin]) -> bool:
        if (pin := self._states[-1].mapping.get(name)) is None:
            return False
        known = self._checked.get(name)
        if known is None or known[0] is not criterion or known[1] is not pin:
            holds = super()._is_current_pin_satisfying(name, criterion)
            known = self._checked[name] = (criterion, pin, holds)
        return known[2]

    def _get_preference(self, name: str) -> Any:
        criterion, known = self._states[-1].criteria[name], self._ranked.get(name)
        if known is None or known[0] is not criterion:
            known = self._ranked[name] = (criterion, super()._get_preference(name))
        return known[1]
