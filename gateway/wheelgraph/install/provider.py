"""Gives the search its candidates and their dependencies."""

from collections.abc import AsyncGenerator, Mapping, Sequence
from contextlib import aclosing

from wheelgraph.install.finder import CandidateFinder, matching
from wheelgraph.install.lookahead import Lookahead
from wheelgraph.install.ranges import Range
from wheelgraph.install.requirements import (
    PYTHON,
    Candidate,
    Extras,
    Pin,
    Requirement,
    applying,
    requirements_of,
)
from wheelgraph.install.state import Criterion
from wheelgraph.install.versions import Bits, VersionList
from wheelgraph_schema.model.dependencies import Dependency
from wheelgraph_schema.model.names import Name


class Provider:
    """The search's view of the sources. It tells the lookahead where the search is heading."""

    def __init__(self, finder: CandidateFinder, lookahead: Lookahead) -> None:
        self._finder = finder
        self._lookahead = lookahead
        self.rules = finder.rules
        self.known_versions = finder.known_versions
        self._pins: dict[tuple[Candidate, Extras], Pin] = {}
        self._versions_with_need: dict[tuple[str, str, Range], Bits] = {}
        self.known_dependencies: dict[Pin, list[Requirement]] = {}
        self.without_files: dict[tuple[Name, str], None] = {}
        """The releases that the search would have tried, had they a file for the target."""

    async def versions(self, name: Name) -> VersionList:
        if name not in self.known_versions:
            await self._lookahead.run_during(self._finder.versions(name))
        return self.known_versions[name]

    def allowed(self, need: Requirement, versions: VersionList) -> Bits:
        """The versions that would meet a need."""
        return versions.in_ranges([need.range, *self.rules[need.name].ranges])

    def versions_with_need(self, pin: Pin, need: Requirement) -> Bits:
        """The versions known to have the same need as a pin. A conflict over it holds for all."""
        key = pin.identifier, need.identifier, need.range
        bits = self._versions_with_need.get(key, 0) | pin.candidate.bit
        self._versions_with_need[key] = bits
        return bits

    def pin(self, candidate: Candidate, extras: Extras) -> Pin:
        key = candidate, extras
        return self._pins.get(key) or self._pins.setdefault(key, Pin(candidate, extras))

    async def matches(self, criterion: Criterion) -> AsyncGenerator[Pin, None]:
        """The pins that meet a criterion, in the order in which pip would try them."""
        name, extras, _, ranges, ruled_out = criterion
        if exact := next((each.exactly for each in ranges if each.exactly), None):
            if all(each.bits & exact.bit & ~ruled_out for each in ranges):
                yield self.pin(exact, extras)
        elif ranges:
            versions, rules = self.known_versions[name], self.rules[name]
            candidates = matching(name, versions, ranges, rules, self.candidate, ruled_out)
            async with aclosing(candidates):
                async for candidate in candidates:
                    yield self.pin(candidate, extras)

    async def first_match(self, criterion: Criterion) -> Pin | None:
        if criterion.searched and not criterion.searched[0].bits:
            return None  # Most clashes end here, at a fraction of the cost.
        async with aclosing(self.matches(criterion)) as pins:
            return await anext(pins, None)

    async def candidate(self, name: Name, version: str) -> Candidate | None:
        if (name, version) not in self._finder.known_candidates:
            await self._lookahead.run_during(self._finder.candidate(name, version))
        if (candidate := self._finder.known_candidates[name, version]) is None:
            self.without_files[name, version] = None
        return candidate

    async def dependencies(self, pin: Pin) -> list[Requirement]:
        if pin in self.known_dependencies:
            return self.known_dependencies[pin]
        finder, candidate, extras = self._finder, pin.candidate, pin.extras
        self._lookahead.expect_backtracking(candidate)
        if candidate not in finder.known_declarations:
            await self._lookahead.run_during(finder.declared(candidate))
        target, declared = finder.options.target, finder.known_declarations[candidate]
        needs = [Requirement(candidate.release.package_name, exactly=candidate)] if extras else []
        # An index may leave the Python that a file needs to the file's own metadata.
        if not target.accepts_python(declared.requires_python):
            python = Dependency(f"Python {declared.requires_python}", is_valid=False)
            needs.append(Requirement(PYTHON, declared=python))
        if extras or not finder.rules[candidate.release.package_name].is_locked:
            needs += requirements_of(applying(declared.dependencies, target, extras))
        if any(each.name not in finder.known_versions for each in needs):
            self._lookahead.follow(needs)
        self.known_dependencies[pin] = needs
        return needs

    def needed_pins(
        self, asked: Sequence[Requirement], pins: Mapping[str, Pin]
    ) -> list[Pin] | None:
        """Those of the pins that the request leads to, or None if they leave a need unmet."""
        needed: dict[Pin, None] = {}
        waiting = list(asked)
        while waiting:
            need = waiting.pop()
            pin = pins.get(need.identifier)
            allowed = self.known_versions[need.name].in_range(need.range)
            if pin is None or not pin.candidate.bit & allowed:
                return None
            if pin not in needed:
                needed[pin] = None
                waiting += self.known_dependencies[pin]
        return list(needed)
