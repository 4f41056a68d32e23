"""Semaphores whose slots are handed out by a fair queue."""

import asyncio
from collections.abc import Callable, Hashable
from contextlib import ExitStack
from time import monotonic

from wheelgraph.runtime.fair_queue import FairQueue, Waiters

Release = Callable[[], None]


class FairSemaphore:
    """A semaphore that charges each client for the time that it holds a slot."""

    def __init__(self, size: int) -> None:
        self._size = self._free = size
        self._queue = FairQueue()

    @property
    def is_unused(self) -> bool:
        return self._free == self._size

    async def acquire(self, waiters: Waiters) -> Release:
        """Waits for a slot, and returns the function that releases it."""
        if self._free:
            self._free -= 1
            owner = next(iter(waiters.owners))
        else:
            turn = self._queue.add(waiters)
            try:
                owner = await turn
            except BaseException:
                if not turn.cancel() and not turn.cancelled():  # The slot had just been granted.
                    self._pass_on()
                raise
        started = monotonic()

        def release() -> None:
            self._queue.charge(owner, monotonic() - started)
            self._pass_on()

        return release

    def _pass_on(self) -> None:
        if self._queue.grant() is None:
            self._free += 1


class GroupedSemaphore:
    """A fair semaphore of which one group can hold only three quarters, in case it hangs."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._loop: asyncio.AbstractEventLoop | None = None

    async def acquire(self, waiters: Waiters, group: Hashable = None) -> Release:
        """Waits for a slot, and returns the function that releases it."""
        if (loop := asyncio.get_running_loop()) is not self._loop:
            # Waiters belong to a loop, and a host app's tests may run several in turn.
            self._loop, self._all = loop, FairSemaphore(self._size)
            self._groups: dict[Hashable, FairSemaphore] = {}
        groups, group_size = self._groups, max(self._size * 3 // 4, 1)
        share = groups.get(group) or groups.setdefault(group, FairSemaphore(group_size))

        def forget_group() -> None:
            if share.is_unused:
                groups.pop(group, None)

        with ExitStack() as held:
            held.callback(forget_group)
            for semaphore in (share, self._all):
                held.callback(await semaphore.acquire(waiters))
            return held.pop_all().close
