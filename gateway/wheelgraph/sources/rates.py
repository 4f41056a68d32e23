"""Keeps the requests to a source within the rates that it allows."""

import asyncio
from collections import defaultdict, deque
from collections.abc import Awaitable, Callable
from time import monotonic

from wheelgraph.sources.base import Rate, Source
from wheelgraph.transport.messages import FetchError

LONGEST_WAIT = 2.5

_MARGIN = 1.1
"""Each period is taken as this much longer, since requests can bunch up on their way."""


TakeSlot = Callable[[str, int, float], Awaitable[float]]
"""`Store.take_slot`, by which processes share a rate."""


class SourceRates:
    """Holds a request back for up to `patience` seconds, or else refuses it.

    It plans its own requests in memory. `take_slot` lets it leave room for other processes'.
    """

    def __init__(self, take_slot: TakeSlot | None = None, patience: float = LONGEST_WAIT) -> None:
        self._take_slot = take_slot
        self._patience = patience
        self._planned: defaultdict[Source, deque[float]] = defaultdict(deque)

    async def wait_for_room(self, source: Source) -> None:
        """Returns when a request may be sent. Raises `FetchError`."""
        planned, moment = self._planned[source], monotonic()
        deadline = moment + self._patience
        for rate in source.rates:
            if len(planned) >= rate.requests:
                moment = max(moment, planned[-rate.requests] + rate.seconds * _MARGIN)
                if moment > deadline:
                    raise _refusal(rate, moment)
        planned.append(moment)
        if len(planned) > max(rate.requests for rate in source.rates):
            planned.popleft()
        await asyncio.sleep(moment - monotonic())
        if self._take_slot is None:
            return
        for rate in source.rates:
            name = f"{source.name.lower()}:{rate.seconds}"
            while wait := await self._take_slot(name, rate.requests, rate.seconds * _MARGIN):
                if monotonic() + wait > deadline:
                    raise _refusal(rate, monotonic() + wait)
                await asyncio.sleep(wait)


def _refusal(rate: Rate, until: float) -> FetchError:
    return FetchError(
        f"it allows only {rate.requests} requests in {rate.seconds:g} s, and those are used up; "
        f"try again in {until - monotonic():.0f} s",
        is_transient=True,
        pause=until - monotonic(),
    )
