"""Fetches ahead of resolvelib, which asks for one document at a time."""

import asyncio
from collections import Counter, defaultdict, deque
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import aclosing
from functools import partial

from wheelgraph.install.finder import CandidateFinder, matching
from wheelgraph.install.requirements import (
    PYTHON,
    Candidate,
    Extras,
    Requirement,
    applying,
    requirements_of,
)
from wheelgraph.loader import Loader
from wheelgraph_schema.model.dependencies import Dependency
from wheelgraph_schema.model.names import Name

_MOST_RELEASES_AHEAD = 16

_Job = Callable[[], Awaitable[object]]


class Prefetcher:
    """Follows every requirement to its likeliest release at once.

    A cold resolution then waits about once for each level of the tree. These are only guesses:
    what fails here fails again if it is needed.
    """

    def __init__(self, loader: Loader, finder: CandidateFinder, asked: Sequence[Requirement]):
        self._loader = loader
        self._finder = finder
        self._asked: defaultdict[Name, list[Requirement]] = defaultdict(list)
        for requirement in asked:
            self._asked[requirement.name].append(requirement)
        self._queue: deque[_Job] = deque()
        self._tasks: list[asyncio.Task[None]] = []
        self._seen: set[object] = set()
        self._tries: Counter[Name] = Counter()

    async def follow(self, requirements: Iterable[Requirement]) -> None:
        for each in requirements:
            key = (each.identifier, each.declared and each.declared.specifier)
            if each.exactly is None and each.name != PYTHON and key not in self._seen:
                self._seen.add(key)
                self._start(partial(self._find, each))

    async def expect_backtracking(self, tried: Candidate, needs: Sequence[Requirement]) -> None:
        """Prefetches older releases than the one tried. Each further try looks further back."""
        finder, name = self._finder, tried.release.package_name
        self._tries[name] += 1

        async def look_below(count: int) -> None:
            is_below = False
            versions = await finder.versions(name)
            async with aclosing(matching(name, versions, needs, finder.candidate)) as candidates:
                while count and (candidate := await anext(candidates, None)):
                    if is_below:
                        count -= 1
                        self._start(partial(finder.declared, candidate))
                    is_below |= candidate is tried

        self._start(partial(look_below, min(2 * (self._tries[name] - 1), _MOST_RELEASES_AHEAD)))

    def stop(self) -> None:
        for task in self._tasks:
            task.cancel()

    async def _find(self, requirement: Requirement) -> None:
        name, extras = requirement.name, requirement.extras
        candidate = await self._finder.best(name, [*self._asked.get(name, ()), requirement])
        if candidate is None or (candidate, extras) in self._seen:
            return
        self._seen.add((candidate, extras))
        if task := self._loader.speculate(partial(self._follow_candidate, candidate, extras)):
            self._tasks.append(task)
            # Meanwhile, go by the latest release's dependencies. They are nearly always the file's.
            project = await candidate.release.package.project()
            if project and project.latest and project.latest.version == candidate.release.version:
                await self._follow_declared(project.latest.metadata.dependencies, extras)

    async def _follow_candidate(self, candidate: Candidate, extras: Extras) -> None:
        await self._follow_declared((await self._finder.declared(candidate)).dependencies, extras)

    async def _follow_declared(self, declared: Sequence[Dependency] | None, extras: Extras) -> None:
        await self.follow(requirements_of(applying(declared, self._finder.options.target, extras)))

    def _start(self, job: _Job) -> None:
        """Runs a job up to its first wait. Those that it starts are queued, to bound the stack."""
        self._queue.append(job)
        if len(self._queue) == 1:
            while self._queue:
                if task := self._loader.speculate(self._queue[0]):
                    self._tasks.append(task)
                self._queue.popleft()
