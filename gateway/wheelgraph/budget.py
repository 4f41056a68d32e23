"""The limits on one HTTP request, which the operations of a batch share."""

import asyncio
from collections.abc import Awaitable, Hashable
from time import monotonic
from typing import TypeVar

from msgspec import Struct, field

from wheelgraph.settings import MIB, Settings
from wheelgraph_schema.model.errors import BudgetSpentError

T = TypeVar("T")

TIME_SLICE = 0.01
"""For how many seconds a request may compute before others get to run."""


class Budget(Struct, eq=False, gc=False):
    """The time, output and fetches that a request has used so far."""

    settings: Settings
    started: float = field(default_factory=monotonic)
    objects: int = 0
    size: int = 0
    encoded: int = 0
    _slice_started: float | None = None
    _fetched: set[Hashable] | None = None
    _pausing: asyncio.Lock | None = None

    async def in_time(self, work: Awaitable[T]) -> T:
        """Awaits work until the request times out. Setting the timer costs a few microseconds."""
        seconds = self.settings.request_timeout
        try:
            async with asyncio.timeout(self.started + seconds - monotonic()):
                return await work
        except TimeoutError:
            problem = f"The request took more than {seconds:g} s."
            raise BudgetSpentError(problem, "--request-timeout") from None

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

    def count_fetch(self, document: Hashable) -> None:
        self._fetched = self._fetched or set()
        if document not in self._fetched and len(self._fetched) >= self.settings.max_fetches:
            raise BudgetSpentError(
                f"The request needs more than {self.settings.max_fetches:,} documents fetched.",
                "--max-fetches",
            )
        self._fetched.add(document)

    def is_slice_over(self) -> bool:
        return monotonic() > (self._slice_started or self.started) + TIME_SLICE

    def start_slice(self) -> None:
        """Starts a new time slice, after a wait in which others could run."""
        self._slice_started = monotonic()

    async def checkpoint(self) -> None:
        """Lets other requests run if the time slice is used up."""
        if self.is_slice_over():
            self._pausing = self._pausing or asyncio.Lock()
            # The lock wakes the request's coroutines one by one, however many have come here.
            async with self._pausing:
                if self.is_slice_over():
                    await asyncio.sleep(0.001)  # Not 0, so that sockets are polled first.
                    self.start_slice()
