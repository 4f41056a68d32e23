"""Whole responses, kept no longer than the first of their documents to expire or change."""

from collections.abc import Sequence

from cachetools import LRUCache
from msgspec import Struct

from wheelgraph.cache.memory import Lease, Memory
from wheelgraph.execution.results import Result
from wheelgraph.runtime.clock import now
from wheelgraph.telemetry.events import Listener
from wheelgraph.telemetry.tracing import Outcome

CacheKey = tuple[bool, bytes]
"""Whether the request was a GET, and its query string or body."""

_OVERHEAD = 700
_PER_LEASE = 60


class Response(Struct, gc=False):
    """A body, with what has been derived from it so far."""

    status: int
    body: bytes
    leases: Sequence[Lease] | None
    expires_at: float
    outcome: Outcome
    gzipped: bytes | None = None
    checked_at: int = -1
    size: int = 0
    etag: bytes | None = None

    @classmethod
    def of(cls, result: Result, status: int, ttl: float) -> "Response":
        outcome = (result.labels, result.error_codes)
        return cls(status, result.body, result.leases, now() + ttl, outcome)

    def lifetime(self) -> int:
        """The whole seconds for which others may keep it."""
        if self.checked_at < 0:
            self.check_leases()
        return max(int(self.expires_at - now()), 0)

    def check_leases(self) -> None:
        if self.leases is None:
            self.expires_at = 0
        for lease in self.leases or ():
            self.expires_at = min(self.expires_at, lease.expires_at)


class ResponseCache:
    """Responses by the bytes of their requests, within `size` bytes."""

    def __init__(self, size: int, documents: Memory, listener: Listener) -> None:
        self._responses: LRUCache[CacheKey, Response] = LRUCache(size, lambda each: each.size)
        self._documents = documents
        self._listener = listener

    def get(self, key: CacheKey) -> Response | None:
        try:
            response = self._responses[key]
        except KeyError:
            pass
        else:
            if response.checked_at != (revocations := self._documents.revocations):
                response.checked_at = revocations
                response.check_leases()
                # Only an eviction clears these flags, so they need not be set on every hit.
                for lease in response.leases or ():
                    lease.was_read = True
            if now() < response.expires_at:
                self._listener.cache_read("responses", "hit")
                return response
            del self._responses[key]
        self._listener.cache_read("responses", "miss")
        return None

    def put(self, key: CacheKey, response: Response) -> None:
        """Stores a response, or updates its size once it has grown."""
        response.check_leases()
        self._responses.pop(key, None)
        held = len(key[1]) + len(response.body) + len(response.gzipped or b"")
        response.size = _OVERHEAD + held + _PER_LEASE * len(response.leases or ())
        # One large response must not push out thousands of small ones.
        if now() < response.expires_at and response.size <= self._responses.maxsize / 4:
            self._responses[key] = response
        self._listener.cache_resized("responses", self._responses.currsize)
