"""Runs ahead of the search, which asks for one document at a time."""

from collections import defaultdict, deque
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Sequence
from functools import partial
from typing import Any, TypeVar

from wheelgraph.install.finder import CandidateFinder
from wheelgraph.install.ranges import Range
from wheelgraph.install.requirements import (
    PYTHON,
    Candidate,
    Extras,
    Requirement,
    applying,
    requirements_of,
)
from wheelgraph.install.versions import Bits
from wheelgraph.runtime import eager
from wheelgraph.runtime.budget import running_budget
from wheelgraph_schema.context import Cancellable
from wheelgraph_schema.model.dependencies import Dependency
from wheelgraph_schema.model.names import Name
from wheelgraph_schema.model.versions import is_prerelease

T = TypeVar("T")

_MOST_RELEASES_AHEAD = 64

_Job = Callable[[], Awaitable[object]]


class Lookahead:
    """Follows every requirement to its likeliest release at once.

    A cold resolution then waits about once for each level of the tree. These are only guesses:
    what fails here fails again if it is needed. They are held back until the operation has had to
    fetch something, since there is nothing to gain while every document is in memory.
    """

    def __init__(self, finder: CandidateFinder, asked: Sequence[Requirement]):
        self._finder = finder
        self._asked: defaultdict[Name, list[Range]] = defaultdict(list)
        for requirement in asked:
            self._asked[requirement.name].append(requirement.range)
        self._queue: deque[_Job] = deque()
        self._is_running = False
        self._tasks: list[Cancellable] = []
        self._seen: set[object] = set()
        self._tried: defaultdict[Name, Bits] = defaultdict(int)
        self._guessed: defaultdict[Name, Bits] = defaultdict(int)

    def follow(self, requirements: Iterable[Requirement]) -> None:
        for each in requirements:
            key = (each.identifier, each.range)
            if each.range.exactly is None and each.name != PYTHON and key not in self._seen:
                self._seen.add(key)
                self._start(partial(self._find, each))

    def expect_backtracking(self, tried: Candidate) -> None:
        """Prefetches the releases that follow the one tried. Each further try looks further.

        Only the request's ranges count, as the others change when their packages step back too.
        """
        finder, name = self._finder, tried.release.package_name
        self._tried[name] |= tried.bit
        if not (count := min(2 * (self._tried[name].bit_count() - 1), _MOST_RELEASES_AHEAD)):
            return
        versions = finder.known_versions[name]
        ranges = [*self._asked[name], *finder.rules[name].ranges]
        wanted = self._following(tried, count) & versions.in_ranges(ranges)
        for version in versions.descending(wanted & ~self._guessed[name]):
            if not is_prerelease(version) or is_prerelease(tried.release.version):
                self._start(partial(self._read_release, name, version))
        self._guessed[name] |= wanted

    async def run_during(self, read: Coroutine[Any, Any, T]) -> T:
        """Awaits what the search needs now. If that has to wait, the guesses go ahead meanwhile."""
        driver = eager.new_driver()
        if type(answer := driver.send(read)) is tuple:
            found: T = answer[0]
        else:
            self._run_queue()
            found = await eager.resume(driver, answer)
        return found

    def stop(self) -> None:
        self._queue.clear()
        for task in self._tasks:
            task.cancel()

    def _following(self, tried: Candidate, count: int) -> Bits:
        """The versions that the search would try next."""
        return tried.bit - max(tried.bit >> count, 1)

    async def _find(self, requirement: Requirement) -> None:
        name, extras = requirement.name, requirement.extras
        candidate = await self._finder.best(name, [*self._asked.get(name, ()), requirement.range])
        if candidate is None or (candidate, extras) in self._seen:
            return
        self._seen.add((candidate, extras))
        if self._finder.rules[name].is_locked and not extras:
            self._start(partial(self._finder.declared, candidate))
            return
        if task := self._finder.context.speculate(
            partial(self._follow_candidate, candidate, extras)
        ):
            self._tasks.append(task)
            # Meanwhile, go by the latest release's dependencies. They are nearly always the file's.
            project = await candidate.release.package.project()
            if project and project.latest and project.latest.version == candidate.release.version:
                self._follow_declared(project.latest.metadata.dependencies, extras)

    async def _read_release(self, name: Name, version: str) -> None:
        if (candidate := await self._finder.candidate(name, version)) and not candidate.is_yanked:
            await self._finder.declared(candidate)

    async def _follow_candidate(self, candidate: Candidate, extras: Extras) -> None:
        self._follow_declared((await self._finder.declared(candidate)).dependencies, extras)

    def _follow_declared(self, declared: Sequence[Dependency] | None, extras: Extras) -> None:
        self.follow(requirements_of(applying(declared, self._finder.options.target, extras)))

    def _start(self, job: _Job) -> None:
        self._queue.append(job)
        self._run_queue()

    def _run_queue(self) -> None:
        """Runs each job up to its first wait. Those that it starts queue, to bound the stack."""
        if running_budget().misses and not self._is_running:
            self._is_running = True
            while self._queue:
                if task := self._finder.context.speculate(self._queue.popleft()):
                    self._tasks.append(task)
            self._is_running = False
