"""`--rate-limit`: how much each client may ask for in a period."""

import math
from dataclasses import dataclass

from cachetools import LRUCache

from wheelgraph.cache.shared.tier import SharedTier
from wheelgraph.execution.errors import RequestError
from wheelgraph.http.access import Headers
from wheelgraph.runtime.clock import now
from wheelgraph.settings.rates import Allowance

MAX_CLIENTS = 50_000


@dataclass(slots=True)
class _Window:
    ends_at: float
    count: int = 0


class RateLimit:
    """A fixed window for each client, which starts with that client's first request.

    The counts in memory follow those in the shared tier for as long as that answers.
    """

    def __init__(self, allowance: Allowance, shared: SharedTier | None) -> None:
        self._allowance = allowance
        self._shared = shared
        self._windows: LRUCache[str, _Window] = LRUCache(MAX_CLIENTS)
        self._policy = b'"default";q=%d;w=%d' % (allowance.amount, allowance.seconds)

    async def admit(self, client: str) -> None:
        """Charges a client for one request, and raises a 429 if it has nothing left."""
        most = self._allowance.amount
        # Memory is read first, so a flood of refused requests never reaches the shared tier.
        if self._window(client).count >= most or await self._charge(client, 1) > most:
            message = (
                f"This client has used its {self._allowance}. A request costs one, and one more "
                "for each document fetched. The limit is set by --rate-limit."
            )
            extensions = {"code": "RATE_LIMITED", "limit": "--rate-limit"}
            raise RequestError([{"message": message, "extensions": extensions}], 429)

    async def settle(self, client: str, fetches: int, status: int = 200) -> Headers:
        """Charges for the documents that a request fetched, and gives the response's headers."""
        if fetches:
            await self._charge(client, fetches)
        window = self._window(client)
        left = max(self._allowance.amount - window.count, 0)
        seconds = max(math.ceil(window.ends_at - now()), 1) if window.count else 1
        return [
            (b"ratelimit-policy", self._policy),
            (b"ratelimit", b'"default";r=%d;t=%d' % (left, seconds)),
            *([(b"retry-after", b"%d" % seconds)] if status == 429 else []),
        ]

    def _window(self, client: str) -> _Window:
        window = self._windows.get(client)
        if window is None or now() >= window.ends_at:
            return _Window(now() + self._allowance.seconds)
        return window

    async def _charge(self, client: str, cost: int) -> int:
        """Adds to a client's count, and gives the sum."""
        window = self._windows[client] = self._window(client)
        window.count += cost
        count, (amount, multiple, unit) = window.count, self._allowance
        if self._shared is not None:
            # Replicas of older releases count under the same name.
            name = f"LIMITER/{client}/{amount}/{multiple}/{unit}"
            found = await self._shared.count(name, cost, self._allowance.seconds)
            # The count in memory is the higher one if the server came back empty.
            if found is not None and found[0] >= count:
                count, window.ends_at = found[0], now() + found[1]
                window.count = max(window.count, count)
        return count
