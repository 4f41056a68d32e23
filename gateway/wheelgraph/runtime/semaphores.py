"""Semaphores whose slots are handed out by a fair queue."""

from collections.abc import Callable, Hashable
from time import monotonic

from wheelgraph.runtime.fair_queue import FairQueue
from wheelgraph.runtime.work import running_work

ReleaseSlot = Callable[[], None]


class FairSemaphore:
    """A semaphore that charges each client for the time that it holds a slot."""

    def __init__(self, size: int) -> None:
        self._size = self._free = size
        self._queue = FairQueue()

    @property
    def is_unused(self) -> bool:
        return self._free == self._size

    async def acquire(self) -> ReleaseSlot:
        """Waits for a slot, and returns the function that releases it."""
        work = running_work()
        if self._free:
            self._free -= 1
            owner = work.owner
        else:
            turn = self._queue.add(work.waiters)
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
        self._all = FairSemaphore(size)
        self._group_size = max(size * 3 // 4, 1)
        self._groups: dict[Hashable, FairSemaphore] = {}

    async def acquire(self, group: Hashable) -> ReleaseSlot:
        """Waits for a slot, and returns the function that releases it. A second call is ignored."""
        groups = self._groups
        share = groups.get(group) or groups.setdefault(group, FairSemaphore(self._group_size))
        slots: list[ReleaseSlot] = []

        def release() -> None:
            while slots:
                slots.pop()()
            if share.is_unused and groups.get(group) is share:
                del groups[group]

        try:
            for semaphore in (share, self._all):
                slots.append(await semaphore.acquire())
        except BaseException:
            release()
            raise
        return release
