"""A semaphore that serves requests in turn, however many fetches each has waiting."""

import asyncio
from collections import OrderedDict, deque

from wheelgraph.sources.documents import Ticket


class Turns:
    def __init__(self, size: int) -> None:
        self._size = self._free = size
        self._loop: asyncio.AbstractEventLoop | None = None
        self._lanes: OrderedDict[object, deque[asyncio.Future[None]]] = OrderedDict()

    async def acquire(self, ticket: Ticket) -> None:
        if (loop := asyncio.get_running_loop()) is not self._loop:
            self._loop, self._free, self._lanes = loop, self._size, OrderedDict()
        if self._free:
            self._free -= 1
            return
        granted: asyncio.Future[None] = loop.create_future()
        ticket.on_join = lambda owner: self._lanes.setdefault(owner, deque()).append(granted)
        for owner in ticket.owners:
            ticket.on_join(owner)
        try:
            await granted
        except asyncio.CancelledError:
            if not granted.cancelled():
                self.release()
            raise
        finally:
            ticket.on_join = None

    def release(self) -> None:
        while self._lanes:
            owner, lane = self._lanes.popitem(last=False)
            granted = lane.popleft()
            if lane:
                self._lanes[owner] = lane
            if not granted.done():
                granted.set_result(None)
                return
        self._free += 1
