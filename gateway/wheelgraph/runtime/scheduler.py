"""The scheduler, which shares the event loop's time among clients."""

import asyncio
import threading
from collections.abc import Hashable
from time import monotonic

from wheelgraph.runtime.fair_queue import FairQueue, Owner, Waiters

TIME_SLICE = 0.01
"""For how many seconds work may compute before other work gets to run."""
CONTESTED_SLICE = 0.004
"""The same, while several clients wait for a turn."""

# A pause after a long turn gives the loop several passes in which to do I/O.
_LONG_TURN = 0.002
_PAUSE = 0.001

_FETCHES = Owner("fetches")


class _Scheduler(threading.local):
    """Gives out time slices, one on each pass of the loop, so that sockets are polled in between.

    Work may start without a turn while a slice lasts, so a lightly loaded worker queues nothing.
    Each event loop has a state of its own, which is found through its thread.
    """

    def __init__(self) -> None:
        self._loop: asyncio.AbstractEventLoop | None = None
        self._slice_ends = self._turn_started = 0.0
        self.slice = TIME_SLICE

    def _running_loop(self) -> asyncio.AbstractEventLoop:
        if (loop := asyncio.get_running_loop()) is not self._loop:
            self._loop, self._queue = loop, FairQueue()
            self._has_polled, self._is_granting = True, False
        return loop

    def is_busy(self) -> bool:
        """Whether work must wait for a turn before it starts."""
        if (now := monotonic()) < self._slice_ends:
            return False
        loop = self._running_loop()
        if self._is_granting or not self._has_polled:
            return True
        self._slice_ends, self._has_polled = now + TIME_SLICE, False
        loop.call_soon(setattr, self, "_has_polled", True)
        return False

    def may_resume(self, owner: Owner) -> bool:
        """Whether work that has waited for something else may go on without a turn."""
        self._running_loop()
        return not self._queue.has_waiting(owner.client) and not self.is_busy()

    async def wait_if_busy(self, waiters: Waiters) -> None:
        """Waits for a turn for shared work, such as a fetch, if one is needed.

        A fetch holds a connection that others want, so it must not wait long behind its client's
        other work. It therefore also queues under an owner that all fetches share.
        """
        if not any(map(self.may_resume, waiters.owners)):
            either = Waiters(_FETCHES)
            for owner in waiters.owners:
                either.join(owner)
            await self.wait_for_turn(either)

    async def wait_for_turn(self, waiters: Waiters) -> None:
        loop = self._running_loop()
        turn, asked_at = self._queue.add(waiters), monotonic()
        if not self._is_granting:
            self._is_granting = True
            loop.call_later(_PAUSE, self._grant, loop)
        await turn
        self._turn_started = monotonic()
        # Others may share this slice without queueing, but not if that would go uncharged in a
        # contest, or keep those in the queue waiting for long.
        if self.slice == TIME_SLICE and self._turn_started - asked_at < TIME_SLICE:
            self._slice_ends = self._turn_started + TIME_SLICE

    def _grant(self, loop: asyncio.AbstractEventLoop) -> None:
        self._turn_started = monotonic()
        self.slice = CONTESTED_SLICE if self._queue.client_count > 1 else TIME_SLICE
        if (owner := self._queue.grant()) is None:
            self._is_granting = False
        else:
            # The loop calls this straight after the work that has just been woken.
            loop.call_soon(self._end_turn, loop, owner)

    def _end_turn(self, loop: asyncio.AbstractEventLoop, owner: Owner) -> None:
        used = monotonic() - self._turn_started
        self._queue.charge(owner, used)
        if used > _LONG_TURN:
            loop.call_later(_PAUSE, self._grant, loop)
        else:
            self._grant(loop)


scheduler = _Scheduler()


class Turns:
    """A client's turns for what happens outside its requests, such as parsing what it sends."""

    def __init__(self, client: Hashable) -> None:
        self._owner = Owner(client)

    def must_wait(self) -> bool:
        return not scheduler.may_resume(self._owner)

    async def wait(self) -> None:
        await scheduler.wait_for_turn(Waiters(self._owner))

    async def wait_if_busy(self) -> None:
        if scheduler.is_busy():
            await self.wait()
