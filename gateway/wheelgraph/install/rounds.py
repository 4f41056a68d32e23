"""resolvelib's loop, with a memory.

Each round it asks of every package whether its pin holds and how urgent it is, which is most of a
warm resolution's time. Neither changes until the package's criterion is replaced. The overrides
are of private methods: should resolvelib rename them, resolutions get slower and stay right.
"""

from typing import Any

from resolvelib import AbstractProvider, BaseReporter
from resolvelib.resolvers import Criterion, Resolution

from wheelgraph.install.demands import Candidate, Demand


class Rounds(Resolution[Demand, Candidate, str]):
    def __init__(
        self,
        provider: AbstractProvider[Demand, Candidate, str],
        reporter: BaseReporter[Demand, Candidate, str],
    ) -> None:
        super().__init__(provider, reporter)
        self._checked: dict[str, tuple[object, Candidate, bool]] = {}
        self._ranked: dict[str, tuple[object, Any]] = {}

    def forget_preferences(self) -> None:
        """For when the provider's order has changed for a reason of its own."""
        self._ranked.clear()

    def forget_states(self) -> None:
        """There is one for each round, and a cycle would keep them until a full collection."""
        self._states.clear()

    def _push_new_state(self) -> None:
        # The pins are copied for every round; a plain dict keeps their order at a third the size.
        if type((state := self._states[-1]).mapping) is not dict:
            self._states[-1] = state._replace(mapping=dict(state.mapping))
        super()._push_new_state()

    def _is_current_pin_satisfying(
        self, name: str, criterion: Criterion[Demand, Candidate]
    ) -> bool:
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
