"""What workers and replicas share: documents, their locks, persisted queries and rate limits."""

import asyncio
import contextlib
import hashlib
import secrets
from collections.abc import Awaitable, Callable
from time import monotonic

from wheelgraph.cache.shared import keys
from wheelgraph.cache.shared.codec import SharedCopy, pack
from wheelgraph.cache.shared.store import Store
from wheelgraph.runtime.semaphores import FairSemaphore, GroupedSemaphore, ReleaseSlot
from wheelgraph.settings import MIB, Settings
from wheelgraph.sources.base import DocumentKey
from wheelgraph.sources.registry import Registry
from wheelgraph.telemetry.events import CacheOutcome, Listener
from wheelgraph.transport.messages import FetchResult

LOCK_SECONDS = 2.0
"""A holder keeps renewing its lock, so this is how long a dead one holds the others up."""
LONGEST_KEPT = 30 * 86400
QUERIES_KEPT = 86400
"""A worker that has ended cannot delete its persisted queries, so they expire after this."""
LARGEST_COPY = 16 * MIB

_READS_AT_ONCE = 32
_WRITES_AT_ONCE = 64
_SECONDS_BEFORE_WRITING = 0.02
_FIRST_POLL = 0.005
_LONGEST_POLL = 0.05
_FIRST_LIFE_OF_A_GENERATION = 3600


class Claim:
    """A slot in which to fetch one document, with its lock if that could be had."""

    def __init__(
        self, store: Store, key: str, package: str | None, release_slot: ReleaseSlot
    ) -> None:
        self.key, self.package = key, package
        self.lock = keys.lock_key(key)
        self.is_taken = False
        """Another process has the lock."""
        self.generation: bytes | None = None
        self.copy: SharedCopy | None = None
        """What the store held when the lock was taken."""
        self.release_slot = release_slot
        self._store = store
        self._renewal: asyncio.TimerHandle | None = None

    @property
    def is_locked(self) -> bool:
        return self._renewal is not None

    def keep_lock(self) -> None:
        if self.is_locked:
            self._store.renew(self.lock, LOCK_SECONDS)
        self._renewal = asyncio.get_running_loop().call_later(LOCK_SECONDS / 4, self.keep_lock)

    def unlock(self) -> None:
        if self._renewal is not None:
            self._renewal.cancel()
            self._renewal = None
            # Should the lock have passed to another by now, this costs one more fetch at worst.
            self._store.delete(self.lock)

    def release(self) -> None:
        self.unlock()
        self.release_slot()


class SharedTier:
    """The cache behind memory. One process at a time fetches a document.

    A package has a random *generation*, and a copy counts only in the one in which its fetch began.
    A purge deletes the generation, so a fetch that is under way cannot bring the old copy back.
    """

    def __init__(
        self, store: Store, registry: Registry, settings: Settings, listener: Listener
    ) -> None:
        self._store = store
        self._settings = settings
        self._listener = listener
        self._reads = GroupedSemaphore(_READS_AT_ONCE)
        # A lock is taken only once its fetch can start. Else a small query on one replica would
        # wait for a document at the far end of a large query's queue on another.
        sources = registry.enabled.values()
        self._fetches = {source: GroupedSemaphore(source.concurrency) for source in sources}
        self._write_slots = FairSemaphore(_WRITES_AT_ONCE)
        self._writes: set[asyncio.Task[None]] = set()
        self._write_delay: asyncio.Task[None] | None = None

    @property
    def is_lost(self) -> bool:
        return self._store.is_lost

    def report(self, outcome: CacheOutcome) -> None:
        self._listener.cache_read("shared", outcome)

    async def read(self, document: DocumentKey, key: str) -> SharedCopy | None:
        """The stored copy. Raises `ValueError` if the store failed, or holds something else."""
        release_slot = await self._reads.acquire(document.group)
        try:
            value, generation = map(self._store.get, (key, keys.generation_key(document.package)))
            return _current_copy(key, await value, await generation)
        finally:
            release_slot()

    async def claim(self, document: DocumentKey, key: str) -> Claim:
        """Tries to lock a document. Pass the result to `publish`, or release it."""
        release_slot = await self._fetches[document.source].acquire(document.group)
        claim = Claim(self._store, key, document.package, release_slot)
        try:
            await self._lock(claim)
        except BaseException:
            claim.release()
            raise
        return claim

    async def _lock(self, claim: Claim) -> None:
        store, generation_key = self._store, keys.generation_key(claim.package)
        locking = store.add(claim.lock, b"1", LOCK_SECONDS)
        lifetime = _FIRST_LIFE_OF_A_GENERATION + self._settings.not_found_ttl
        store.add(generation_key, secrets.token_bytes(8), min(lifetime, LONGEST_KEPT))
        value, generation = store.get(claim.key), store.get(generation_key)
        claim.is_taken = (is_locked := await locking) is False
        if is_locked:
            claim.keep_lock()
        claim.generation = await generation
        with contextlib.suppress(ValueError):
            claim.copy = _current_copy(claim.key, await value, claim.generation)

    async def wait_for_holder(self, claim: Claim, timeout: float) -> None:
        deadline = monotonic() + timeout + LOCK_SECONDS
        pause = _FIRST_POLL
        while monotonic() < deadline:
            await asyncio.sleep(pause)
            pause = min(pause * 1.5, _LONGEST_POLL)
            if not (left := await self._store.seconds_left(claim.lock)):
                return
            if left > LOCK_SECONDS:
                await self._store.delete(claim.lock)  # No gateway wrote that.
                return

    def publish(self, claim: Claim, write: Callable[[], Awaitable[None]]) -> None:
        """Runs `write` in the background, then releases the claim.

        It waits a moment, so that the answer goes out first and several writes share a round trip.
        """

        async def write_later() -> None:
            with contextlib.ExitStack() as held:
                held.callback(claim.release)
                # While the store is slow, fetches must wait rather than pile their bodies up.
                held.callback(await self._write_slots.acquire())
                claim.release_slot()
                if self._write_delay is None or self._write_delay.done():
                    pause = asyncio.sleep(_SECONDS_BEFORE_WRITING)
                    self._write_delay = asyncio.create_task(pause)
                await self._write_delay
                await write()

        task = asyncio.create_task(write_later())
        self._writes.add(task)
        task.add_done_callback(self._writes.discard)

    async def write(
        self, claim: Claim, result: FetchResult, checked_at: float, seconds: float
    ) -> None:
        """Stores a result for so many seconds. A 304 renews its copy."""
        store, is_stored = self._store, None
        if self.is_lost or not claim.generation:
            return
        if result.status != 304:
            packed = await pack(result)
        elif claim.copy is not None:
            packed = claim.copy.packed
        else:
            return
        value = SharedCopy(checked_at, claim.generation, packed).encode(claim.key)
        if len(value) <= LARGEST_COPY:
            # Even what is never fresh must last until those who wait for it have read it.
            storing = store.set(claim.key, value, min(seconds, LONGEST_KEPT) + 1)
            if seconds > _FIRST_LIFE_OF_A_GENERATION:
                store.renew(keys.generation_key(claim.package), LONGEST_KEPT)
            claim.unlock()
            is_stored = await storing
        if not is_stored:
            store.delete(claim.key)  # Others must not go back to the copy before it.

    def forget(self, package: str) -> Awaitable[bool | None]:
        """Makes every copy of a package's documents void, and says whether that worked."""
        return self._store.delete(keys.generation_key(package))

    async def find_query(self, digest: str) -> str | None:
        value = await self._store.get(keys.query_key(digest))
        if value and hashlib.sha256(value).hexdigest() == digest:
            self.report("hit")
            return value.decode(errors="replace")
        self.report("miss" if value == b"" else "error")
        return None

    async def keep_query(self, digest: str, text: str) -> None:
        await self._store.set(keys.query_key(digest), text.encode(), QUERIES_KEPT)

    def forget_query(self, digest: str) -> None:
        self._store.delete(keys.query_key(digest))

    async def count(self, name: str, amount: int, seconds: int) -> tuple[int, float] | None:
        """Adds to a counter that lasts `seconds`, and gives its total and the seconds it has left.

        The result is None if the store failed.
        """
        store, key = self._store, keys.counter_key(name)
        store.add(key, b"0", seconds)
        total, left = await asyncio.gather(store.increment(key, amount), store.seconds_left(key))
        if total is None or left is None:
            return None
        if not 0 < left <= seconds:  # It expired between those operations.
            store.renew(key, left := seconds)
        return total, left

    async def finish_writes(self) -> None:
        await asyncio.gather(*self._writes, return_exceptions=True)


def _current_copy(key: str, value: bytes | None, generation: bytes | None) -> SharedCopy | None:
    if value == b"":
        return None
    copy = SharedCopy.decode(key, value)
    return copy if copy.generation == generation else None
