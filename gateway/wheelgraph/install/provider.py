"""Steers resolvelib as pip does, so that the two pick alike."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from resolvelib import AbstractProvider, BaseReporter
from resolvelib.structs import RequirementInformation

from wheelgraph.install.finder import CandidateFinder, Declared, matching
from wheelgraph.install.prefetcher import Prefetcher
from wheelgraph.install.requirements import (
    PYTHON,
    Candidate,
    Extras,
    Pin,
    Requirement,
    applying,
    requirements_of,
)
from wheelgraph.install.resolvelib_internals import CachingResolution
from wheelgraph.thread_bridge import ThreadBridge, iterate
from wheelgraph_schema.model.dependencies import Dependency
from wheelgraph_schema.model.names import Name

Cause = RequirementInformation[Requirement, Pin]

_CONFLICTS_BEFORE_PROMOTION = 5


class Provider(AbstractProvider[Requirement, Pin, str], BaseReporter[Requirement, Pin, str]):
    """resolvelib's provider. It runs in the bridge's thread, and waits only through the bridge."""

    def __init__(
        self,
        finder: CandidateFinder,
        prefetcher: Prefetcher,
        bridge: ThreadBridge,
        asked: Sequence[Requirement],
    ) -> None:
        self._finder = finder
        self._prefetcher = prefetcher
        self._bridge = bridge
        self._asked = asked
        self._resolution = CachingResolution(self, self)
        self._order_asked: dict[str, int] = {}
        for position, requirement in enumerate(asked):
            self._order_asked.setdefault(requirement.identifier, position)
        self._pins: dict[tuple[Candidate, Extras], Pin] = {}
        self._dependencies: dict[Pin, list[Requirement]] = {}
        self._latest_needs: dict[Name, Sequence[Requirement]] = {}
        self._conflicts_while_open: Counter[str] = Counter()
        self.contested: Counter[str] = Counter()
        """How often each package stood in a conflict."""

    def run(self, max_rounds: int) -> list[Pin]:
        """Resolves, and gives the pins that the request leads to. Backtracking can leave others."""
        plain_first = sorted(self._asked, key=lambda requirement: bool(requirement.extras))
        try:
            pins = self._resolution.resolve(plain_first, max_rounds).mapping
        finally:
            self._resolution.forget_states()
        needed: dict[Pin, None] = {}
        waiting = list(self._asked)
        while waiting:
            if (pin := pins[waiting.pop().identifier]) not in needed:
                needed[pin] = None
                waiting += self.get_dependencies(pin)
        return list(needed)

    def identify(self, requirement_or_candidate: Requirement | Pin) -> str:
        return requirement_or_candidate.identifier

    def is_satisfied_by(self, requirement: Requirement, candidate: Pin) -> bool:
        return requirement.allows(candidate.candidate.release.version)

    def starting_round(self, index: int) -> None:
        self._bridge.checkpoint()

    def resolving_conflicts(self, causes: Iterable[Cause]) -> None:
        self.contested.update({cause.requirement.name for cause in causes})

    def narrow_requirement_selection(
        self,
        identifiers: Iterable[str],
        resolutions: Mapping[str, Pin],
        candidates: Mapping[str, Iterator[Pin]],
        information: Mapping[str, Iterator[Cause]],
        backtrack_causes: Sequence[Cause],
    ) -> Iterable[str]:
        """What took part in the last conflict comes first, then what keeps taking part."""
        involved = [each.identifier for cause in backtrack_causes for each in cause if each]
        if involved:
            self._conflicts_while_open.update(each for each in involved if each not in resolutions)
            self._resolution.forget_preferences()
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
        resolutions: Mapping[str, Pin],
        candidates: Mapping[str, Iterator[Pin]],
        information: Mapping[str, Iterator[Cause]],
        backtrack_causes: Sequence[Cause],
    ) -> Any:
        is_exact = is_pinned = is_capped = is_limited = False
        for requirement, _ in information[identifier]:
            is_exact |= requirement.exactly is not None
            is_pinned |= requirement.is_pinned
            is_capped |= requirement.is_capped
            is_limited |= requirement.specifier is not None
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
        requirements: Mapping[str, Iterator[Requirement]],
        incompatibilities: Mapping[str, Iterator[Pin]],
    ) -> Callable[[], Iterator[Pin]]:
        self._bridge.checkpoint()
        needs = list(requirements[identifier])
        if not needs or identifier == PYTHON:
            return lambda: iter(())
        name, extras = needs[0].name, needs[0].extras
        if extras:
            needs += requirements.get(name, ())
        ruled_out = set(incompatibilities.get(identifier, ()))

        def matches() -> Iterator[Pin]:
            for candidate in self._candidates(name, needs):
                pin = self._pins.setdefault((candidate, extras), Pin(candidate, extras))
                if pin not in ruled_out:
                    yield pin

        return matches

    def _candidates(self, name: Name, needs: Sequence[Requirement]) -> Iterator[Candidate]:
        finder = self._finder
        if exact := next((each.exactly for each in needs if each.exactly), None):
            if all(each.allows(exact.release.version) for each in needs):
                yield exact
            return
        if name not in finder.known_versions:
            self._bridge.call(partial(finder.versions, name))
        self._latest_needs[name] = needs
        yield from iterate(matching(name, finder.known_versions[name], needs, self._candidate))

    async def _candidate(self, name: Name, version: str) -> Candidate | None:
        if (name, version) not in self._finder.known_candidates:
            self._bridge.call(partial(self._finder.candidate, name, version))
        return self._finder.known_candidates[name, version]

    def _declared(self, candidate: Candidate) -> Declared:
        if candidate not in self._finder.known_declarations:
            needs = self._latest_needs[candidate.release.package_name]
            self._bridge.call(partial(self._prefetcher.expect_backtracking, candidate, needs))
            self._bridge.call(partial(self._finder.declared, candidate))
        return self._finder.known_declarations[candidate]

    def get_dependencies(self, candidate: Pin) -> list[Requirement]:
        if candidate not in self._dependencies:
            self._dependencies[candidate] = self._find_dependencies(candidate)
        return self._dependencies[candidate]

    def _find_dependencies(self, pin: Pin) -> list[Requirement]:
        candidate, extras = pin.candidate, pin.extras
        target, declared = self._finder.options.target, self._declared(candidate)
        needs = [Requirement(candidate.release.package_name, exactly=candidate)] if extras else []
        # An index may leave the Python that a file needs to the file's own metadata.
        if not target.accepts_python(declared.requires_python):
            python = Dependency(f"Python {declared.requires_python}", is_valid=False)
            needs.append(Requirement(PYTHON, declared=python))
        needs += requirements_of(applying(declared.dependencies, target, extras))
        if any(each.name not in self._finder.known_versions for each in needs):
            self._bridge.call(partial(self._prefetcher.follow, needs))
        return needs
