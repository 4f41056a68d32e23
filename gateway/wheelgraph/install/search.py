"""The backtracking search: resolvelib, steered as pip steers it so that the two pick alike."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from resolvelib import AbstractProvider, BaseReporter
from resolvelib.structs import RequirementInformation

from wheelgraph.install.demands import (
    PYTHON,
    Candidate,
    Demand,
    Extras,
    Offer,
    applying,
    demands_of,
)
from wheelgraph.install.rounds import Rounds
from wheelgraph.install.scout import Scout
from wheelgraph.install.shelf import Declared, Shelf, matching
from wheelgraph.install.turns import Turns
from wheelgraph_schema.model.dependencies import Dependency
from wheelgraph_schema.model.names import Name

Cause = RequirementInformation[Demand, Candidate]

_CONFLICTS_BEFORE_PROMOTION = 5


class Search(AbstractProvider[Demand, Candidate, str], BaseReporter[Demand, Candidate, str]):
    """Runs in the thread of its `Turns`, and reaches the catalog through those alone."""

    def __init__(self, shelf: Shelf, scout: Scout, turns: Turns, asked: Sequence[Demand]) -> None:
        self._shelf = shelf
        self._scout = scout
        self._turns = turns
        self._asked = asked
        self._rounds = Rounds(self, self)
        self._order_asked: dict[str, int] = {}
        for position, demand in enumerate(asked):
            self._order_asked.setdefault(demand.identifier, position)
        self._candidates: dict[tuple[Offer, Extras], Candidate] = {}
        self._dependencies: dict[Candidate, list[Demand]] = {}
        self._latest_demands: dict[Name, Sequence[Demand]] = {}
        self._conflicts_while_open: Counter[str] = Counter()
        self.contested: Counter[str] = Counter()
        """How often each package stood in a conflict."""

    def run(self, max_rounds: int) -> list[Candidate]:
        """The picks that the request leads to: backtracking can leave others behind."""
        plain_first = sorted(self._asked, key=lambda demand: bool(demand.extras))
        try:
            pins = self._rounds.resolve(plain_first, max_rounds).mapping
        finally:
            self._rounds.forget_states()
        needed: dict[Candidate, None] = {}
        waiting = list(self._asked)
        while waiting:
            if (pin := pins[waiting.pop().identifier]) not in needed:
                needed[pin] = None
                waiting += self.get_dependencies(pin)
        return list(needed)

    def identify(self, requirement_or_candidate: Demand | Candidate) -> str:
        return requirement_or_candidate.identifier

    def is_satisfied_by(self, requirement: Demand, candidate: Candidate) -> bool:
        return requirement.allows(candidate.offer.release.version)

    def starting_round(self, index: int) -> None:
        self._turns.pace()

    def resolving_conflicts(self, causes: Iterable[Cause]) -> None:
        self.contested.update({cause.requirement.name for cause in causes})

    def narrow_requirement_selection(
        self,
        identifiers: Iterable[str],
        resolutions: Mapping[str, Candidate],
        candidates: Mapping[str, Iterator[Candidate]],
        information: Mapping[str, Iterator[Cause]],
        backtrack_causes: Sequence[Cause],
    ) -> Iterable[str]:
        """What took part in the last conflict comes first, then what keeps taking part."""
        involved = [each.identifier for cause in backtrack_causes for each in cause if each]
        if involved:
            self._conflicts_while_open.update(each for each in involved if each not in resolutions)
            self._rounds.forget_preferences()
        elif not self._conflicts_while_open:
            return identifiers
        open_ones = list(identifiers)
        return (
            list(filter(set(involved).__contains__, open_ones))
            or list(filter(self._is_promoted, open_ones))
            or open_ones
        )

    def _is_promoted(self, identifier: str) -> bool:
        return self._conflicts_while_open.get(identifier, 0) >= _CONFLICTS_BEFORE_PROMOTION

    def get_preference(
        self,
        identifier: str,
        resolutions: Mapping[str, Candidate],
        candidates: Mapping[str, Iterator[Candidate]],
        information: Mapping[str, Iterator[Cause]],
        backtrack_causes: Sequence[Cause],
    ) -> Any:
        is_exact = is_pinned = is_capped = is_limited = False
        for demand, _ in information[identifier]:
            is_exact |= demand.exactly is not None
            is_pinned |= demand.is_pinned
            is_capped |= demand.is_capped
            is_limited |= demand.specifier is not None
        return (
            not self._is_promoted(identifier),
            not is_exact,
            not is_pinned,
            not is_capped,
            self._order_asked.get(identifier, math.inf),
            not is_limited,
            identifier,
        )

    def find_matches(
        self,
        identifier: str,
        requirements: Mapping[str, Iterator[Demand]],
        incompatibilities: Mapping[str, Iterator[Candidate]],
    ) -> Callable[[], Iterator[Candidate]]:
        self._turns.pace()
        demands = list(requirements[identifier])
        if not demands or identifier == PYTHON:
            return lambda: iter(())
        name, extras = demands[0].name, demands[0].extras
        if extras:
            demands += requirements.get(name, ())
        ruled_out = set(incompatibilities.get(identifier, ()))

        def matches() -> Iterator[Candidate]:
            for offer in self._offers(name, demands):
                candidate = self._candidates.setdefault((offer, extras), Candidate(offer, extras))
                if candidate not in ruled_out:
                    yield candidate

        return matches

    def _offers(self, name: Name, demands: Sequence[Demand]) -> Iterator[Offer]:
        shelf = self._shelf
        if exact := next((demand.exactly for demand in demands if demand.exactly), None):
            if all(demand.allows(exact.release.version) for demand in demands):
                yield exact
            return
        if name not in shelf.known_versions:
            self._turns.ask(partial(shelf.versions, name))
        self._latest_demands[name] = demands
        yield from matching(shelf.known_versions[name], demands, partial(self._offer, name))

    def _offer(self, name: Name, version: str) -> Offer | None:
        if (name, version) not in self._shelf.known_offers:
            self._turns.ask(partial(self._shelf.offer, name, version))
        return self._shelf.known_offers[name, version]

    def _declared(self, offer: Offer) -> Declared:
        if offer not in self._shelf.known_declarations:
            demands = self._latest_demands[offer.release.package_name]
            self._turns.ask(partial(self._scout.expect_backtracking, offer, demands))
            self._turns.ask(partial(self._shelf.declared, offer))
        return self._shelf.known_declarations[offer]

    def get_dependencies(self, candidate: Candidate) -> list[Demand]:
        if candidate not in self._dependencies:
            offer, extras = candidate.offer, candidate.extras
            target, declared = self._shelf.terms.target, self._declared(offer)
            demands = [Demand(offer.release.package_name, exactly=offer)] if extras else []
            # An index may leave the Python that a file needs to the file's own metadata.
            if not target.accepts_python(declared.requires_python):
                python = Dependency(f"Python {declared.requires_python}", is_valid=False)
                demands.append(Demand(PYTHON, declared=python))
            demands += demands_of(applying(declared.dependencies, target, extras))
            self._dependencies[candidate] = demands
            if any(demand.name not in self._shelf.known_versions for demand in demands):
                self._turns.ask(partial(self._scout.follow, demands))
        return self._dependencies[candidate]
