"""Keeps the requests to a source within the rates that it allows."""

import asyncio
import random
from collections import defaultdict, deque
from time import monotonic

from wheelgraph.cache.shared.keys import slot_key
from wheelgraph.cache.shared.store import Store
from wheelgraph.runtime.fair_queue import Waiters
from wheelgraph.sources.base import DocumentKey, Fetcher, Rate, Source
from wheelgraph.transport.messages import FetchError, FetchResult, Validator

LONGEST_WAIT = 2.5

_MARGIN = 1.1
"""Each period is taken as this much longer, since requests can bunch up on their way."""


class RateLimitedFetcher:
    """A fetcher that holds a request back for up to `patience` seconds, or else refuses it.

    It plans its own requests in memory. A store lets it leave room for those of other processes.
    """

    def __init__(self, inner: Fetcher, store: Store | None, patience: float = LONGEST_WAIT) -> None:
        self._inner = inner
        self._store = store
        self._patience = patience
        self._planned: defaultdict[Source, deque[float]] = defaultdict(deque)

    async def fetch(
        self, key: DocumentKey, validator: Validator | None, waiters: Waiters
    ) -> FetchResult:
        if key.source.rates:
            await self._wait_for_room(key.source)
        return await self._inner.fetch(key, validator, waiters)

    async def _wait_for_room(self, source: Source) -> None:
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
        if self._store is not None:
            for rate in source.rates:
                await _take_slot(self._store, source, rate, deadline)

    async def aclose(self) -> None:
        await self._inner.aclose()


async def _take_slot(store: Store, source: Source, rate: Rate, deadline: float) -> None:
    """Takes one of a rate's slots for a whole period. It returns at once if the store is lost."""
    slots = [slot_key(source.name, rate.seconds, number) for number in range(rate.requests)]
    while True:
        waits = [wait or 0 for wait in await asyncio.gather(*map(store.seconds_left, slots))]
        if free := [slot for slot, wait in zip(slots, waits, strict=True) if not wait]:
            if await store.add(random.choice(free), b"1", rate.seconds * _MARGIN) is not False:
                return
        elif monotonic() + min(waits) > deadline:
            raise _refusal(rate, monotonic() + min(waits))
        await asyncio.sleep(min(waits))


def _refusal(rate: Rate, until: float) -> FetchError:
    return FetchError(
        f"it allows only {rate.requests} requests in {rate.seconds:g} s, and those are used up; "
        f"try again in {until - monotonic():.0f} s",
        is_transient=True,
    )
