"""What workers and replicas share: documents, their locks, persisted queries and rate limits."""

import asyncio
import contextlib
import hashlib
import math
from time import monotonic

from wheelgraph.cache.codec import PREFIX, SharedCopy, document_suffix, source_prefix
from wheelgraph.cache.valkey import Valkey
from wheelgraph.events import CacheOutcome, Listener
from wheelgraph.scheduling.fair_queue import Waiters
from wheelgraph.scheduling.semaphores import GroupedSemaphore, Release
from wheelgraph.settings import MIB, Settings
from wheelgraph.sources.base import DocumentKey
from wheelgraph.sources.registry import Registry
from wheelgraph.transport.messages import FetchResult

LOCK_MILLISECONDS = 2000
"""A holder keeps renewing its lock, so this is how long a dead one holds the others up."""
LONGEST_KEPT = 30 * 86400
QUERIES_KEPT = 86400
"""A worker that has ended cannot delete its persisted queries, so they expire after this."""
LARGEST_COPY = 16 * MIB

_READS_AT_ONCE = 32
_FIRST_POLL = 0.005
_LONGEST_POLL = 0.05
_NO_SUCH_KEY = -2


class Claim:
    """A slot in which to fetch one document, with its lock if that could be had."""

    def __init__(self, server: Valkey, key: str, waiters: Waiters, release_slot: Release) -> None:
        self.key = key
        self.waiters = waiters
        self.lock = f"{key}:lock"
        self.is_taken = False
        """Another process has the lock."""
        self.copy: SharedCopy | None = None
        """What the server held when the lock was taken."""
        self._server = server
        self._release_slot = release_slot
        self._renewal: asyncio.TimerHandle | None = None

    @property
    def is_locked(self) -> bool:
        return self._renewal is not None

    def keep_lock(self) -> None:
        if self.is_locked:
            self._server.call("PEXPIRE", self.lock, LOCK_MILLISECONDS)
        loop = asyncio.get_running_loop()
        self._renewal = loop.call_later(LOCK_MILLISECONDS / 4000, self.keep_lock)

    def release(self) -> None:
        if self._renewal is not None:
            self._renewal.cancel()
            # Should the lock have passed to another by now, this costs one more fetch at worst.
            self._server.call("DEL", self.lock)
        self._release_slot()


class SharedTier:
    """The cache behind memory, in Valkey or Redis. One process at a time fetches a document."""

    def __init__(
        self, url: str, registry: Registry, settings: Settings, listener: Listener
    ) -> None:
        sources = registry.enabled.values()
        self._server = Valkey(url)
        self._prefixes = {source: source_prefix(source) for source in sources}
        self._settings = settings
        self._listener = listener
        self._reads = GroupedSemaphore(_READS_AT_ONCE)
        # A lock is taken only once its fetch can start. Else a small query on one replica would
        # wait for a document at the far end of a large query's queue on another.
        self._fetches = {source: GroupedSemaphore(source.concurrency) for source in sources}
        self._writes: set[asyncio.Task[None]] = set()

    @property
    def is_lost(self) -> bool:
        return self._server.is_lost

    def connect(self) -> None:
        """Connects early, which gets a wrong address into the log before the first query."""
        self._server.call("PING")

    def report(self, outcome: CacheOutcome) -> None:
        self._listener.cache_read("shared", outcome)

    def _key(self, document: DocumentKey) -> str:
        return f"{self._prefixes[document.source]}:{document_suffix(document)}"

    async def read(self, document: DocumentKey, waiters: Waiters) -> SharedCopy | None:
        """The stored copy. Raises `ValueError` if the server failed, or holds something else."""
        key = self._key(document)
        release_slot = await self._reads.acquire(waiters, document.group)
        try:
            value = await self._server.call("GET", key)
        finally:
            release_slot()
        return None if value is None else SharedCopy.decode(key, value)

    async def claim(self, document: DocumentKey, waiters: Waiters) -> Claim:
        """Tries to lock a document. Pass the result to `publish`, or release it."""
        release_slot = await self._fetches[document.source].acquire(waiters, document.group)
        claim = Claim(self._server, self._key(document), waiters, release_slot)
        try:
            await self._lock(claim)
        except BaseException:
            claim.release()
            raise
        return claim

    async def _lock(self, claim: Claim) -> None:
        locking = self._server.call("SET", claim.lock, 1, "NX", "PX", LOCK_MILLISECONDS)
        reading = self._server.call("GET", claim.key)
        locked = await locking
        claim.is_taken = locked is None
        if locked == b"OK":
            claim.keep_lock()
        with contextlib.suppress(ValueError):
            claim.copy = SharedCopy.decode(claim.key, await reading)

    async def wait_for_holder(self, claim: Claim) -> None:
        deadline = monotonic() + self._settings.upstream_timeout + LOCK_MILLISECONDS / 1000
        pause = _FIRST_POLL
        while monotonic() < deadline:
            await asyncio.sleep(pause)
            pause = min(pause * 1.5, _LONGEST_POLL)
            left = await self._server.call("PTTL", claim.lock)
            if not isinstance(left, int) or left == _NO_SUCH_KEY:
                return
            if not 0 <= left <= LOCK_MILLISECONDS:
                await self._server.call("DEL", claim.lock)  # No gateway wrote that.
                return

    def publish(
        self, claim: Claim, result: FetchResult, checked_at: float, useful_for: float
    ) -> None:
        """Stores a result in the background, then releases the claim. A 304 renews its copy."""
        task = asyncio.create_task(self._write(claim, result, checked_at, useful_for))
        self._writes.add(task)
        task.add_done_callback(self._writes.discard)

    async def _write(
        self, claim: Claim, result: FetchResult, checked_at: float, seconds: float
    ) -> None:
        try:
            if self.is_lost:
                return
            if result.status != 304:
                copy = await SharedCopy.of(result, checked_at, claim.waiters)
            elif claim.copy is not None:
                copy = SharedCopy(checked_at, claim.copy.packed)
            else:
                return
            value = copy.encode(claim.key)
            if len(value) > LARGEST_COPY:
                await self._server.call("DEL", claim.key)
            else:
                # Even what is never fresh must last until those who wait for it have read it.
                kept_for = math.ceil(min(seconds, LONGEST_KEPT)) + 1
                await self._server.call("SET", claim.key, value, "EX", kept_for)
        finally:
            claim.release()

    async def find_query(self, digest: str) -> str | None:
        value = await self._server.call("GET", f"{PREFIX}:query:{digest}")
        if isinstance(value, bytes) and hashlib.sha256(value).hexdigest() == digest:
            self.report("hit")
            return value.decode(errors="replace")
        self.report("miss" if value is None else "error")
        return None

    async def keep_query(self, digest: str, text: str) -> None:
        await self._server.call("SET", f"{PREFIX}:query:{digest}", text, "EX", QUERIES_KEPT)

    def forget_query(self, digest: str) -> None:
        self._server.call("DEL", f"{PREFIX}:query:{digest}")

    async def count(self, key: str, amount: int, seconds: int) -> tuple[int, float] | None:
        """Adds to a counter that lasts `seconds`, and gives its total and the seconds it has left.

        The result is None if the server failed.
        """
        key = f"{PREFIX}:rate:{key}"
        self._server.call("SET", key, 0, "NX", "EX", seconds)
        adding, timing = self._server.call("INCRBY", key, amount), self._server.call("PTTL", key)
        total, left = await asyncio.gather(adding, timing)
        if not isinstance(total, int) or not isinstance(left, int):
            return None
        if not 0 <= left <= seconds * 1000:  # It expired between those commands.
            self._server.call("PEXPIRE", key, left := seconds * 1000)
        return total, left / 1000

    async def aclose(self) -> None:
        loop = asyncio.get_running_loop()
        writes = [task for task in self._writes if task.get_loop() is loop]
        await asyncio.gather(*writes, return_exceptions=True)
        await self._server.aclose()
