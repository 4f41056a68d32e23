"""Lets the fetches of one operation share a request, where a source can answer for many."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable, Iterable, Sequence
from contextvars import ContextVar
from itertools import islice
from typing import Any

from wheelgraph.transport.messages import FetchError

FindEmpty = Callable[[Sequence[Any]], Awaitable[Iterable[Hashable]]]
"""Asks a source which of some keys it has nothing about."""


class Batch:
    """The documents of one kind that an operation waits for, and those found to be empty."""

    def __init__(self) -> None:
        self.unasked: dict[Hashable, None] = {}
        self._empty: set[Hashable] = set()
        self._lock = asyncio.Lock()
        self._has_failed = False

    async def is_empty(self, key: Hashable, find_empty: FindEmpty, size: int) -> bool:
        """True spares the document its own request. The first fetch to call asks for the rest."""
        async with self._lock:
            if key in self.unasked and not self._has_failed:
                del self.unasked[key]
                if others := [*islice(self.unasked, size - 1)]:
                    for other in others:
                        del self.unasked[other]
                    try:
                        self._empty.update(await find_empty([key, *others]))
                    except FetchError:
                        self._has_failed = True  # Each is now asked for alone.
        return key in self._empty


current_batch: ContextVar[Batch | None] = ContextVar("batch", default=None)
"""The batch of the operation that started the running fetch."""
