"""Gives the search its candidates and their dependencies."""

from collections.abc import AsyncGenerator
from contextlib import aclosing

from wheelgraph.install.finder import CandidateFinder, matching
from wheelgraph.install.lookahead import Lookahead
from wheelgraph.install.ranges import Ranges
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
from wheelgraph_schema.model.dependencies import Dependency
from wheelgraph_schema.model.names import Name


class Provider:
    """The search's view of the sources. It tells the lookahead where the search is heading."""

    def __init__(self, finder: CandidateFinder, lookahead: Lookahead) -> None:
        self._finder = finder
        self._lookahead = lookahead
        self._pins: dict[tuple[Candidate, Extras], Pin] = {}
        self.known_dependencies: dict[Pin, list[Requirement]] = {}
        self.without_files: dict[tuple[Name, str], None] = {}
        """The releases that the search would have tried, had they a file for the target."""

    async def matches(self, criterion: Criterion) -> AsyncGenerator[Pin, None]:
        """The pins that meet a criterion, in the order in which pip would try them."""
        extras = criterion.extras
        async with aclosing(self._candidates(criterion.name, criterion.searched)) as candidates:
            async for candidate in candidates:
                if (pin := self._pins.get((candidate, extras))) is None:
                    pin = self._pins[candidate, extras] = Pin(candidate, extras)
                if pin not in criterion.ruled_out:
                    yield pin

    async def has_match(self, criterion: Criterion) -> bool:
        async with aclosing(self.matches(criterion)) as pins:
            return await anext(pins, None) is not None

    async def _candidates(self, name: Name, ranges: Ranges) -> AsyncGenerator[Candidate, None]:
        if not ranges or name == PYTHON:
            return
        if exact := next((each.exactly for each in ranges if each.exactly), None):
            if all(each.allows(exact.release.version) for each in ranges):
                yield exact
            return
        if name not in self._finder.known_versions:
            await self._lookahead.run_during(self._finder.versions(name))
        versions, rules = self._finder.known_versions[name], self._finder.rules[name]
        async with aclosing(matching(name, versions, ranges, rules, self._candidate)) as candidates:
            async for candidate in candidates:
                yield candidate

    async def _candidate(self, name: Name, version: str) -> Candidate | None:
        if (name, version) not in self._finder.known_candidates:
            await self._lookahead.run_during(self._finder.candidate(name, version))
        if (candidate := self._finder.known_candidates[name, version]) is None:
            self.without_files[name, version] = None
        return candidate

    async def dependencies(self, pin: Pin, criterion: Criterion) -> list[Requirement]:
        """What a pin requires. If it fails, the criterion's other matches are tried next."""
        if pin in self.known_dependencies:
            return self.known_dependencies[pin]
        finder, candidate, extras = self._finder, pin.candidate, pin.extras
        if candidate not in finder.known_declarations:
            self._lookahead.expect_backtracking(candidate, criterion.searched)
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
