"""The document cache: what is fresh, what is being fetched, and what is known to have changed."""

import asyncio
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol

from cachetools import LRUCache

from wheelgraph.cache.flight import Flight, Tiers
from wheelgraph.cache.memory import EXPIRED, CachedDocument, DocumentId, Failure, Memory
from wheelgraph.cache.shared.changes import Change, ChangeLog, Purge, Update
from wheelgraph.cache.shared.tier import SharedTier
from wheelgraph.runtime import clock
from wheelgraph.runtime.work import SharedTask
from wheelgraph.settings import Settings
from wheelgraph.sources.base import DocumentKey, Fetcher
from wheelgraph.sources.registry import Registry
from wheelgraph.telemetry.events import Listener
from wheelgraph_schema.model.errors import OverloadedError

MAX_FLIGHTS = 40_000

_CHANGES_REMEMBERED = 10_000


class Reader(Protocol):
    """An operation that waits, and so keeps its documents in memory after the cache drops them."""

    def has_read(self, document: DocumentId) -> bool: ...

    def count_dropped(self, size: float) -> None: ...


class DocumentCache:
    """The documents in memory, within `size` bytes. Concurrent misses share one fetch."""

    def __init__(
        self,
        registry: Registry,
        fetcher: Fetcher,
        settings: Settings,
        size: int,
        listener: Listener,
        shared: SharedTier | None = None,
        changes: ChangeLog | None = None,
        on_parsed: Callable[[DocumentKey, Any], None] = lambda _key, _record: None,
    ) -> None:
        self.registry = registry
        self.listener = listener
        self.readers: set[Reader] = set()
        self.memory = Memory(size, listener, self._charge_readers)
        self.in_memory: Mapping[object, Mapping[Any, CachedDocument]] = self.memory.by_kind
        """The documents by kind and key. Once a lease has expired, call `fetch` instead."""
        self._tiers = Tiers(self.memory, shared, changes, fetcher, settings, listener, on_parsed)
        self._flights: dict[DocumentId, Flight] = {}
        self._tasks: dict[Flight, SharedTask[None]] = {}
        self._changed_at: LRUCache[str | None, float] = LRUCache(_CHANGES_REMEMBERED)
        self._all_changed_at = 0.0

    def fetch(
        self, key: DocumentKey, take_fetch: Callable[[], bool]
    ) -> "CachedDocument | asyncio.Future[CachedDocument]":
        """Fetches a missing or expired document. Gives a stale copy meanwhile, or a future.

        `take_fetch` charges the reader for asking the source, and says whether it may.
        """
        if (entry := self.memory.get(key.id)) is not None:
            entry.document.lease.was_read = True
        if (flight := self._flights.get(key.id)) is not None:
            self._tasks[flight].join()
        elif len(self._flights) < MAX_FLIGHTS:
            flight = self._start(key)
        elif stale := self._tiers.if_error(entry):
            return stale
        else:
            raise OverloadedError
        flight.add_reader(take_fetch)
        if stale := self._tiers.while_revalidating(entry):
            return stale
        self.listener.cache_read("documents", "miss")
        return flight.arrival

    def probably_missing(self, document: DocumentId) -> "asyncio.Future[None] | None":
        """`Flight.probably_missing`, for a document that is being fetched."""
        flight = self._flights.get(document)
        return flight.probably_missing if flight else None

    def abandon(self, document: DocumentId, arrival: "asyncio.Future[CachedDocument]") -> None:
        """Gives up a future from `fetch`. A fetch that is queued and has no waiters is dropped."""
        flight = self._flights.get(document)
        if flight and flight.arrival is arrival and self._tasks[flight].leave():
            del self._flights[document], self._tasks[flight]

    def expire(self, package: str, before: float) -> None:
        """Treats the copies of a package's documents from before a Unix time as outdated.

        The next read waits for the source, and gets the old copy only if that fails.
        """
        before = min(clock.from_unix(before), clock.now())
        self._changed_at[package] = max(before, self._changed_at.get(package, 0))
        for entry in self.memory.about(package).values():
            can_change = entry.kind.changes_with_releases and entry.fresh_until < math.inf
            if can_change and entry.checked_at < before:
                self.memory.outdate(entry)
        for flight in [each for each in self._flights.values() if each.key.package == package]:
            if flight.key.kind.changes_with_releases:
                flight.changed_at = self._changed_at[package]
                if flight.started_at < before:
                    self._detach(flight)

    def expire_all(self, before: float) -> None:
        """Does as `expire` for every package, also for those that are only in the shared tier."""
        self._all_changed_at = clock.from_unix(before)
        for package in self.memory.packages():
            self.expire(package, before)

    async def purge(self, package: str) -> bool:
        """Forgets a package everywhere. False means that only this worker could be told."""
        shared, changes = self._tiers.shared, self._tiers.changes
        # These are queued at once, so no later read of this worker finds the old copy.
        told = [shared.forget(package)] if shared else []
        told += [changes.announce(Purge(package))] if changes else []
        self._forget(package)
        self._changed_at[package] = clock.now()  # In case the shared tier keeps its copy.
        return all(await asyncio.gather(*told))

    def _forget(self, package: str | None) -> None:
        self.memory.forget(package)
        for flight in [f for f in self._flights.values() if package in (None, f.key.package)]:
            self._detach(flight)

    def _detach(self, flight: Flight) -> None:
        del self._flights[flight.key.id]
        flight.detach()

    def _apply(self, changes: Sequence[Change]) -> None:
        """Follows what other processes have purged and fetched."""
        for package in {change.package for change in changes if isinstance(change, Purge)}:
            self._forget(package)
        updates = {change.key: change for change in changes if isinstance(change, Update)}
        for package in {update.package for update in updates.values()}:
            for entry in self.memory.about(package).values():
                update = updates.get(entry.shared_key)
                if update and update.supersedes(entry.fingerprint, entry.checked_at):
                    self.memory.outdate(entry)
        for flight in self._flights.values():
            if update := updates.get(flight.shared_key):
                flight.changed_at = max(flight.changed_at, update.checked_at)

    def _charge_readers(self, document: DocumentId, size: int) -> None:
        readers = [reader for reader in self.readers if reader.has_read(document)]
        for reader in readers:
            reader.count_dropped(size / len(readers))

    def _start(self, key: DocumentKey) -> Flight:
        if self._tiers.changes is not None:
            self._tiers.changes.follow(self._apply)
        changed_at = 0.0
        if key.package and key.kind.changes_with_releases:
            changed_at = max(self._changed_at.get(key.package, 0), self._all_changed_at)
        flight = Flight(self._tiers, key, changed_at)
        self._flights[key.id] = flight
        # A task of its own, as it may outlast the request that starts it.
        self._tasks[flight] = SharedTask(self._run(flight))
        return flight

    async def _run(self, flight: Flight) -> None:
        document = CachedDocument(None, EXPIRED, failure=Failure("the gateway is shutting down"))
        try:
            document = await flight.run()
        finally:
            if self._flights.get(flight.key.id) is flight:
                del self._flights[flight.key.id]
            self._tasks.pop(flight, None)
            if not flight.arrival.done():
                flight.arrival.set_result(document)

    async def aclose(self) -> None:
        tasks = [each.task for each in self._tasks.values()]
        self._flights.clear()
        self._tasks.clear()
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await self._tiers.fetcher.aclose()
