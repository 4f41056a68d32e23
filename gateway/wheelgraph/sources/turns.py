"""A semaphore that is fair between requests, not between fetches."""

import asyncio
from collections import deque
from collections.abc import Callable, Hashable
from contextlib import ExitStack

from wheelgraph.sources.documents import Ticket


class Turns:
    """Each request has a lane, served in turn: a query for 2,000 packages cannot starve another."""

    def __init__(self, size: int) -> None:
        self._size = self._free = size
        self._lanes: dict[object, deque[asyncio.Future[None]]] = {}

    @property
    def is_unused(self) -> bool:
        return self._free == self._size

    async def take(self, ticket: Ticket) -> None:
        if self._free:
            self._free -= 1
            return
        turn: asyncio.Future[None] = asyncio.get_running_loop().create_future()

        def queue(owner: object) -> None:
            self._lanes.setdefault(owner, deque()).append(turn)

        for owner in ticket.owners:
            queue(owner)
        ticket.on_join = queue
        try:
            await turn
        except asyncio.CancelledError:
            if turn.done() and not turn.cancelled():
                self.give_back()
            raise
        finally:
            ticket.on_join = None

    def give_back(self) -> None:
        while self._lanes:
            owner = next(iter(self._lanes))
            lane = self._lanes.pop(owner)
            turn = lane.popleft()
            if lane:
                self._lanes[owner] = lane
            if not turn.done():
                turn.set_result(None)
                return
        self._free += 1


class GroupedTurns:
    """A group is what may hang together. None gets all the turns, so others still move."""

    def __init__(self, size: int) -> None:
        self._share = max(size * 3 // 4, 1)
        self._all = Turns(size)
        self._groups: dict[Hashable, Turns] = {}

    async def take(self, ticket: Ticket, group: Hashable) -> Callable[[], None]:
        """Returns the function that gives the turn back."""
        groups = self._groups
        share = groups.get(group) or groups.setdefault(group, Turns(self._share))

        def forget_group() -> None:
            if share.is_unused:
                groups.pop(group, None)

        with ExitStack() as held:
            held.callback(forget_group)
            for turns in (share, self._all):
                await turns.take(ticket)
                held.callback(turns.give_back)
            return held.pop_all().close
