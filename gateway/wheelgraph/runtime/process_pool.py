"""Child processes that clients share fairly."""

import asyncio
from collections.abc import Hashable
from contextlib import ExitStack
from typing import Any
from weakref import WeakSet

from wheelgraph.runtime.processes import ChildProcess, Flag
from wheelgraph.runtime.quota import Quota
from wheelgraph.runtime.semaphores import FairSemaphore, GroupedSemaphore
from wheelgraph.runtime.work import running_work

_SECONDS_WORTH_FINISHING = 2.0  # Starting another process can take longer than a short call.
_SECONDS_BETWEEN_MEASUREMENTS = 0.1
_SECONDS_BEFORE_A_NEW_TRY = 1.0
_LARGEST_SHARE = 1 / 2
"""How much of the requests' memory a process counts for at most, so that its request fits too."""


class _EvictedError(Exception):
    """The process of a long call held the most when the requests' memory ran out."""


class _LongCall:
    """A process as the quota of memory knows it."""

    def __init__(self, client: Hashable) -> None:
        self.client = client
        self.is_evicted = False

    def evict(self, _quota: Quota[Any], _amount: float) -> None:
        self.is_evicted = True


class ProcessPool:
    """Bounded child processes that start on demand.

    Short calls share `size` processes; of three, one client can hold two. Long ones go one at a
    time, each to a process of its own, so they never hold up the short ones.
    """

    def __init__(self, label: str, size: int = 3) -> None:
        self._label = label
        self._short_slots, self._long_slot = GroupedSemaphore(size), FairSemaphore(1)
        self._children: WeakSet[ChildProcess] = WeakSet()
        self._idle: list[ChildProcess] = []

    async def call(self, function: str, *arguments: object, is_long: bool = False) -> Any:
        """As `ChildProcess.call`. A long call may have to give way and start again."""
        if not is_long:
            return await self._call_short(function, *arguments)
        while True:
            try:
                return await self._call_long(function, *arguments)
            except _EvictedError:
                await asyncio.sleep(_SECONDS_BEFORE_A_NEW_TRY)

    async def _call_short(self, function: str, *arguments: object) -> Any:
        with ExitStack() as unless_started:
            unless_started.callback(await self._short_slots.acquire(running_work().owner.client))
            self._idle = [each for each in self._idle if each.is_running]
            child = self._idle.pop() if self._idle else self._start()
            slot = unless_started.pop_all()

        def finish(task: asyncio.Task[Any]) -> None:
            if not task.cancelled():
                task.exception()  # Or asyncio would log it, if the caller has left.
            self._idle.append(child)
            slot.close()

        call = asyncio.create_task(child.call(function, *arguments))
        call.add_done_callback(finish)
        try:
            await asyncio.wait([call])
        except asyncio.CancelledError:
            call.get_loop().call_later(_SECONDS_WORTH_FINISHING, call.cancel)
            raise
        return call.result()

    async def _call_long(self, function: str, *arguments: object) -> Any:
        """The process can grow large, so it counts towards the memory that requests share."""
        work = running_work()
        memory, holder = work.capacity.memory, _LongCall(work.owner.client)
        with ExitStack() as held:
            held.callback(await self._long_slot.acquire())
            held.callback(memory.release, holder)
            held.callback((child := self._start("nice", "once")).kill)
            held.callback((call := asyncio.create_task(child.call(function, *arguments))).cancel)
            while not (call.done() or holder.is_evicted):
                memory.hold(holder, int(min(child.memory, memory.size * _LARGEST_SHARE)))
                await asyncio.wait([call], timeout=_SECONDS_BETWEEN_MEASUREMENTS)
            if not call.done():
                raise _EvictedError
            return call.result()

    def _start(self, *flags: Flag) -> ChildProcess:
        self._children.add(child := ChildProcess(self._label, "bounded", *flags))
        return child

    def close(self) -> None:
        """Ends the processes. A later call starts new ones."""
        for child in list(self._children):
            child.close()
