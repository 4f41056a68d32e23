"""`--rate-limit`: how much each client may ask for in a period."""

import math
from dataclasses import dataclass
from time import time
from typing import TYPE_CHECKING

import limits
from cachetools import LRUCache
from limits.aio.storage import Storage
from limits.aio.strategies import FixedWindowRateLimiter

from wheelgraph.execution.errors import RequestError
from wheelgraph.http.access import Headers

if TYPE_CHECKING:
    from wheelgraph.cache.shared.tier import SharedTier

MAX_CLIENTS = 50_000


@dataclass(slots=True)
class _Window:
    ends_at: float
    count: int = 0


class _Counters(Storage):
    """Counters in memory, which follow those in the shared cache for as long as that answers.

    The library's own memory storage has no bound and scans every key on each hit, and its Redis
    storage would open connections that know nothing of a lost server.
    """

    STORAGE_SCHEME = None
    base_exceptions = ()

    def __init__(self, shared: "SharedTier | None") -> None:
        super().__init__()
        self._shared = shared
        self._windows: LRUCache[str, _Window] = LRUCache(MAX_CLIENTS)

    def _window(self, key: str, seconds: int = 0) -> _Window:
        window = self._windows.get(key)
        return window if window and time() < window.ends_at else _Window(time() + seconds)

    async def incr(self, key: str, expiry: int, amount: int = 1) -> int:
        window = self._windows[key] = self._window(key, expiry)
        window.count += amount
        count = window.count
        found = await self._shared.count(key, amount, expiry) if self._shared else None
        # The count in memory is the higher one if the server came back empty.
        if found is not None and found[0] >= count:
            count, window.ends_at = found[0], time() + found[1]
            window.count = max(window.count, count)
        return count

    async def get(self, key: str) -> int:
        return self._window(key).count

    async def get_expiry(self, key: str) -> float:
        return self._window(key).ends_at

    async def check(self) -> bool:
        return True

    async def reset(self) -> None:
        self._windows.clear()

    async def clear(self, key: str) -> None:
        self._windows.pop(key, None)


class RateLimit:
    """A fixed window for each client, which starts with that client's first request."""

    def __init__(self, rate: str, shared: "SharedTier | None") -> None:
        self._rate = limits.parse(rate)
        self._limiter = FixedWindowRateLimiter(_Counters(shared))
        self._policy = b'"default";q=%d;w=%d' % (self._rate.amount, self._rate.get_expiry())

    async def admit(self, client: str) -> None:
        """Charges a client for one request, and raises a 429 if it has nothing left."""
        # The test reads memory alone, so a flood of refused requests never reaches the server.
        limiter, rate = self._limiter, self._rate
        if not (await limiter.test(rate, client) and await limiter.hit(rate, client)):
            message = (
                f"This client has used its {rate}. A request costs one, and one more for each "
                "document fetched. The limit is set by --rate-limit."
            )
            extensions = {"code": "RATE_LIMITED", "limit": "--rate-limit"}
            raise RequestError([{"message": message, "extensions": extensions}], 429)

    async def settle(self, client: str, fetches: int, status: int = 200) -> Headers:
        """Charges for the documents that a request fetched, and gives the response's headers."""
        if fetches:
            await self._limiter.hit(self._rate, client, cost=fetches)
        ends_at, left = await self._limiter.get_window_stats(self._rate, client)
        seconds = max(math.ceil(ends_at - time()), 1)
        return [
            (b"ratelimit-policy", self._policy),
            (b"ratelimit", b'"default";r=%d;t=%d' % (left, seconds)),
            *([(b"retry-after", b"%d" % seconds)] if status == 429 else []),
        ]
