"""Room for so many documents at once, shared out by the same rules as a source's connections."""

import asyncio
from collections.abc import Callable

from wheelgraph.sources.credentials import origin_of
from wheelgraph.sources.documents import Address, Ticket
from wheelgraph.sources.turns import GroupedTurns


class Slots:
    def __init__(self, size: int) -> None:
        self._size = size
        self._loop: asyncio.AbstractEventLoop | None = None
        self._turns = GroupedTurns(size)

    async def take(self, address: Address, ticket: Ticket) -> Callable[[], None]:
        """Returns the function that gives the slot back."""
        if (loop := asyncio.get_running_loop()) is not self._loop:
            self._loop, self._turns = loop, GroupedTurns(self._size)
        # One file host, or one package, may hang as a whole, so neither gets every slot.
        group = origin_of(address.url) if address.url else address.name
        return await self._turns.take(ticket, group)
