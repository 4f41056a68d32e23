"""The limits on one request, which the operations of a batch share, and on all of them together."""

import asyncio
from collections.abc import AsyncIterator, Coroutine, Hashable
from contextlib import asynccontextmanager
from time import monotonic
from typing import Any, TypeVar

from msgspec import Struct, field

from wheelgraph.runtime import sizes
from wheelgraph.runtime.fair_queue import Owner, Waiters
from wheelgraph.runtime.quota import Capacity, Quota
from wheelgraph.runtime.scheduler import scheduler
from wheelgraph.runtime.work import current_work
from wheelgraph.settings import MIB, Settings
from wheelgraph_schema.model.errors import BudgetSpentError, OverloadedError, WheelgraphError

T = TypeVar("T")

_LARGE_JOBS_AT_ONCE = 4


class Budget(Struct, eq=False, gc=False):
    """The time, output, fetches and memory that a request has used so far.

    A request that never waits holds nothing while others run, so it is counted against the
    worker's capacity only from its first wait. From then on it must be closed.
    """

    settings: Settings
    capacity: Capacity
    started: float = field(default_factory=monotonic)
    objects: int = 0
    size: int = 0
    encoded: int = 0
    errors: int = 0
    fetches: int = 0
    stopped_by: WheelgraphError | None = None
    _held: float = 0
    _owner: Owner | None = None
    _slice_started: float | None = None
    _missed: set[Hashable] | None = None
    _timeouts: set[asyncio.Timeout] | None = None
    _large_jobs: asyncio.Semaphore | None = None

    @property
    def client(self) -> Hashable:
        """A key for whoever sent the request."""
        return None

    @property
    def misses(self) -> int:
        """How many documents were not in memory. Each may still turn out to be a fetch."""
        return len(self._missed or ())

    @property
    def seconds_left(self) -> float:
        return self.started + self.settings.request_timeout - monotonic()

    @property
    def owner(self) -> Owner:
        """The request's identity in the queues. Reading it counts the request as unfinished."""
        return self._owner or self._admit()

    @property
    def waiters(self) -> Waiters:
        return Waiters(self.owner)

    def _admit(self) -> Owner:
        """Counts the request as unfinished, which stops it if there are too many."""
        if self._owner is None:
            self._owner = Owner(self.client)
            self.capacity.requests.hold(self, 1)
        return self._owner

    async def in_time(self, work: Coroutine[Any, Any, T]) -> T:
        """Awaits work until the request times out or is stopped. This takes a few microseconds."""
        self.before_waiting()
        if self.stopped_by is not None:
            work.close()
            raise self.stopped_by
        timeout = asyncio.timeout(self.seconds_left)
        timeouts = self._timeouts = self._timeouts or set()
        token = current_work.set(self)
        try:
            async with timeout:
                timeouts.add(timeout)
                return await work
        except TimeoutError:
            problem = f"The request took more than {self.settings.request_timeout:g} s."
            raise self.stopped_by or BudgetSpentError(problem, "--request-timeout") from None
        finally:
            current_work.reset(token)
            timeouts.discard(timeout)

    def before_waiting(self) -> None:
        """Counts the request and its memory against the worker's capacity."""
        self.hold(0)

    def stop(self, reason: WheelgraphError) -> None:
        """Ends every wait of the request with this error, now and later."""
        if self.stopped_by is None:
            self.stopped_by = reason
            self._release()
            for timeout in self._timeouts or ():
                if not timeout.expired():
                    timeout.reschedule(0)

    def close(self) -> None:
        """Gives back what the request holds."""
        if self._owner is not None:
            self._release()
            # Tasks that are still being cancelled must not take anything anew.
            self.stopped_by = _CLOSED

    def _release(self) -> None:
        self.capacity.requests.release(self)
        self.capacity.memory.release(self)

    def hold(self, change: float) -> None:
        """Counts bytes of memory that the request takes or gives back, beside its output."""
        self._held += change
        self._admit()
        if self.stopped_by is None:
            output = self.size * sizes.BYTE_OF_OUTPUT + self.objects * sizes.OBJECT_OF_OUTPUT
            self.capacity.memory.hold(self, round(self._held) + output)

    def count_task(self, task: "asyncio.Future[Any]") -> None:
        """Counts the memory of a task until it ends."""
        self.hold(sizes.TASK)
        task.add_done_callback(lambda _: self.hold(-sizes.TASK))

    @asynccontextmanager
    async def large_job(self) -> AsyncIterator[None]:
        """A slot for a resolution or an audit. A request has only a few, as each takes memory."""
        self._large_jobs = self._large_jobs or asyncio.Semaphore(_LARGE_JOBS_AT_ONCE)
        async with self._large_jobs:
            self.hold(sizes.LARGE_JOB)
            try:
                yield
            finally:
                self.hold(-sizes.LARGE_JOB)

    def hold_only(self, size: int) -> None:
        """Counts `size` bytes in place of all that the request held, once its response is made."""
        self._held = self.size = self.objects = 0
        self.hold(size)

    def evict(self, quota: Quota[Any], amount: float) -> None:
        if quota is self.capacity.requests:
            self.stop(OverloadedError("--max-concurrent-requests"))
        elif amount <= quota.size * 3 / 4:  # It may well fit once others have finished.
            self.stop(OverloadedError("--max-request-memory"))
        else:
            problem = f"The request needs too much memory: all share {quota.size / MIB:g} MiB."
            self.stop(BudgetSpentError(problem, "--max-request-memory"))

    def too_large(self) -> BudgetSpentError:
        return BudgetSpentError(
            f"The response would be larger than {self.settings.max_response_size:g} MiB.",
            "--max-response-size",
        )

    def spend(self, objects: int, size: int) -> None:
        """Counts output while it is built. `size` is a lower bound of its bytes."""
        self.objects += objects
        self.size += size
        if self.objects > self.settings.max_objects:
            raise BudgetSpentError(
                f"The response would hold more than {self.settings.max_objects:,} objects.",
                "--max-objects",
            )
        if self.size > self.settings.max_response_size * MIB:
            raise self.too_large()

    def count_error(self) -> None:
        self.errors += 1
        if self.errors > self.settings.max_errors:
            raise BudgetSpentError(
                f"The response would hold more than {self.settings.max_errors:,} errors.",
                "--max-errors",
            )

    def count_miss(self, document: Hashable) -> None:
        self._missed = self._missed or set()
        if document not in self._missed:
            self._missed.add(document)
            self.hold(sizes.FETCH)

    def take_fetch(self) -> bool:
        """Counts a document that no cache has, unless the request may fetch no more."""
        has_room = self.fetches < self.settings.max_fetches
        self.fetches += has_room
        return has_room

    def too_many_fetches(self) -> BudgetSpentError:
        return BudgetSpentError(
            f"The request needs more than {self.settings.max_fetches:,} documents fetched.",
            "--max-fetches",
        )

    @property
    def slice_ends(self) -> float:
        return (self._slice_started or self.started) + scheduler.slice

    def is_slice_over(self) -> bool:
        # Not through `slice_ends`, as every warm query asks this several times.
        return monotonic() > (self._slice_started or self.started) + scheduler.slice

    def resume(self) -> None:
        """Starts a new time slice after a wait, unless others are waiting for one."""
        if scheduler.may_resume(self.owner):
            self._slice_started = monotonic()

    async def checkpoint(self) -> None:
        """Lets other requests run if the time slice is used up."""
        if self.is_slice_over():
            self.hold(0)
            await scheduler.wait_for_turn(self.waiters)
            self._slice_started = monotonic()


_CLOSED = WheelgraphError("The request has ended.")


def running_budget() -> Budget:
    """The budget of the request that the calling code works for."""
    budget = current_work.get()
    assert isinstance(budget, Budget), "This code must run for a request."
    return budget
