"""Semaphores that share their slots evenly among requests."""

import asyncio
from collections import deque
from collections.abc import Callable, Hashable
from contextlib import ExitStack


class Waiters:
    """The requests that wait for one fetch, which takes the first slot that any of them gets."""

    def __init__(self, owner: object) -> None:
        self.owners = {owner}
        self.on_join: Callable[[object], None] | None = None

    def join(self, owner: object) -> None:
        if owner not in self.owners:
            self.owners.add(owner)
            if self.on_join is not None:
                self.on_join(owner)


class FairSemaphore:
    """A semaphore with a queue for each request, served in turn, so that none starves another."""

    def __init__(self, size: int) -> None:
        self._size = self._free = size
        self._queues: dict[object, deque[asyncio.Future[None]]] = {}

    @property
    def is_unused(self) -> bool:
        return self._free == self._size

    async def acquire(self, waiters: Waiters) -> None:
        if self._free:
            self._free -= 1
            return
        slot: asyncio.Future[None] = asyncio.get_running_loop().create_future()

        def enqueue(owner: object) -> None:
            self._queues.setdefault(owner, deque()).append(slot)

        for owner in waiters.owners:
            enqueue(owner)
        waiters.on_join = enqueue
        try:
            await slot
        except asyncio.CancelledError:
            if slot.done() and not slot.cancelled():
                self.release()
            raise
        finally:
            waiters.on_join = None

    def release(self) -> None:
        while self._queues:
            owner = next(iter(self._queues))
            queue = self._queues.pop(owner)
            slot = queue.popleft()
            if queue:
                self._queues[owner] = queue
            if not slot.done():
                slot.set_result(None)
                return
        self._free += 1


class GroupedSemaphore:
    """A fair semaphore of which one group can hold only three quarters, in case it hangs."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._loop: asyncio.AbstractEventLoop | None = None

    async def acquire(self, waiters: Waiters, group: Hashable) -> Callable[[], None]:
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
                await semaphore.acquire(waiters)
                held.callback(semaphore.release)
            return held.pop_all().close
