"""Room for so many documents at once, shared out by the same rules as a source's connections."""

import asyncio
from collections.abc import Callable, Hashable
from contextlib import ExitStack

from wheelgraph.sources.credentials import origin_of
from wheelgraph.sources.documents import Address, Ticket
from wheelgraph.sources.turns import Turns


class Slots:
    def __init__(self, size: int) -> None:
        self._size = size
        self._loop: asyncio.AbstractEventLoop | None = None
        self._all = Turns(size)
        self._groups: dict[Hashable, Turns] = {}

    async def take(self, address: Address, ticket: Ticket) -> Callable[[], None]:
        """Returns the function that gives the slot back."""
        if (loop := asyncio.get_running_loop()) is not self._loop:
            self._loop, self._all, self._groups = loop, Turns(self._size), {}
        # One file host, or one package, may hang as a whole, so neither gets every slot.
        group = origin_of(address.url) if address.url else address.name
        groups = self._groups
        share = groups.get(group) or groups.setdefault(group, Turns(self._size * 3 // 4 or 1))

        def forget_group() -> None:
            if share.is_unused:
                groups.pop(group, None)

        with ExitStack() as held:
            held.callback(forget_group)
            for turns in (share, self._all):
                await turns.take(ticket)
                held.callback(turns.give_back)
            return held.pop_all().close
