"""Documents in memory: fresh, stale or being fetched."""

import asyncio
import logging
import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping
from contextlib import ExitStack
from time import time
from typing import TYPE_CHECKING, Any, Protocol

from cachetools import FIFOCache
from msgspec import Struct

from wheelgraph.events import CacheOutcome, Listener
from wheelgraph.scheduling.fair_queue import Owner, Waiters
from wheelgraph.settings import MIB, Settings
from wheelgraph.sources.base import DocumentKey, Fetcher
from wheelgraph.sources.registry import Registry
from wheelgraph.transport.messages import NOT_THE_DOCUMENT, FetchError, FetchResult, Validator
from wheelgraph_schema.context import Document
from wheelgraph_schema.model.errors import OverloadedError

if TYPE_CHECKING:  # The client library is slow to import, and most runs have no use for it.
    from wheelgraph.cache.codec import SharedCopy
    from wheelgraph.cache.shared import Claim, SharedTier

MAX_FLIGHTS = 40_000
PATIENCE_AFTER_FAILURE = 1.0
"""How long a stale record's readers wait for a source that failed the last time."""
ENTRY_OVERHEAD = 1000
"""The bytes that any entry takes beside its record: its key, validator and times."""

_WAITS_FOR_OTHERS = 2
_KEPT_FOR_ITS_ETAG = 3600

_log = logging.getLogger(__name__)

DocumentId = tuple[Document[Any, Any], Hashable]


class Lease(Struct, gc=False):
    """The time until which things built from a record may be served. It outlives the record."""

    expires_at: float
    was_read: bool = False
    """Whoever reads the record sets this, which spares it from the next eviction."""


class CachedDocument(Struct, frozen=True):
    """A document as an operation gets it from the cache."""

    record: Any
    """None after a 404, or after a failure with nothing stale to serve."""
    lease: Lease
    fetched_at: float | None = None
    is_stale: bool = False
    failure: str | None = None


class Reader(Protocol):
    """An operation that waits, and so keeps its documents in memory after the cache drops them."""

    def has_read(self, document: DocumentId) -> bool: ...

    def count_dropped(self, size: float) -> None: ...


class _Entry(Struct):
    document: CachedDocument
    fresh_until: float
    validator: Validator | None
    size: int
    last_failure: str | None = None


class _Flight(Struct):
    """A fetch in progress, which all who need the document share."""

    key: DocumentKey
    arrival: "asyncio.Future[CachedDocument]"
    waiters: Waiters
    entry: _Entry | None
    """The latest that is known, from memory or the shared tier."""
    started_at: float
    task: "asyncio.Task[None] | None" = None

    def answer_early(self, document: CachedDocument) -> None:
        """Answers those who wait now. Later readers wait for the outcome."""
        if not self.arrival.done():
            self.arrival.set_result(document)
            self.arrival = self.arrival.get_loop().create_future()


class _Entries(FIFOCache[DocumentId, _Entry]):
    """A second-chance cache. It evicts much as an LRU does, but a read only sets a flag."""

    def __init__(self, size: int, on_drop: Callable[[DocumentId, int], None]) -> None:
        super().__init__(size, getsizeof=lambda entry: entry.size)
        self._on_drop = on_drop
        self.by_kind: defaultdict[object, dict[Any, CachedDocument]] = defaultdict(dict)
        self.revocations = 0
        """Grows whenever a lease ends early, so that holders know when to check theirs."""

    def __setitem__(self, key: DocumentId, entry: _Entry) -> None:
        super().__setitem__(key, entry)
        self.by_kind[key[0]][key[1]] = entry.document

    def __delitem__(self, key: DocumentId) -> None:
        super().__delitem__(key)
        del self.by_kind[key[0]][key[1]]

    def popitem(self) -> tuple[DocumentId, _Entry]:
        key, entry = super().popitem()
        while entry.document.lease.was_read:
            entry.document.lease.was_read = False
            self[key] = entry
            key, entry = super().popitem()
        self.revoke(entry)
        self._on_drop(key, entry.size)
        return key, entry

    def revoke(self, entry: _Entry) -> None:
        """Ends a lease. Once a record is gone, a change in its document would go unnoticed."""
        entry.document.lease.expires_at = 0
        self.revocations += 1


_EXPIRED = Lease(0)


def _is_copy_of(entry: _Entry | None, copy: "SharedCopy | None") -> bool:
    return entry is not None and copy is not None and entry.validator == copy.packed.validator


class DocumentCache:
    """The documents in memory, within `size` bytes. Concurrent misses share one fetch."""

    def __init__(
        self,
        registry: Registry,
        fetcher: Fetcher,
        settings: Settings,
        size: int,
        listener: Listener,
        shared: "SharedTier | None" = None,
    ) -> None:
        self.registry = registry
        self._fetcher = fetcher
        self._shared = shared
        self._settings = settings
        self.listener = listener
        self._entries = _Entries(size, self._charge_readers)
        self.readers: set[Reader] = set()
        self._flights: dict[DocumentId, _Flight] = {}
        self.in_memory: Mapping[object, Mapping[Any, CachedDocument]] = self._entries.by_kind
        """The documents by kind and key. Once a lease has expired, call `fetch` instead."""

    @property
    def revocations(self) -> int:
        return self._entries.revocations

    def fetch(
        self, key: DocumentKey, owner: Owner
    ) -> "CachedDocument | asyncio.Future[CachedDocument]":
        """Fetches a missing or expired document. Gives a stale copy meanwhile, or a future."""
        if (entry := self._entries.get(key.id)) is not None:
            entry.document.lease.was_read = True
        flight = self._flights.get(key.id)
        if flight is not None and flight.arrival.get_loop() is asyncio.get_running_loop():
            flight.waiters.join(owner)
        elif len(self._flights) < MAX_FLIGHTS:
            flight = self._start(key, entry, owner)
        elif stale := self._stale(entry, self._settings.stale_if_error):
            return stale
        else:
            raise OverloadedError
        if stale := self._stale(entry, self._settings.stale_while_revalidate):
            return stale
        self.listener.cache_read("documents", "miss")
        return flight.arrival

    def abandon(self, document: DocumentId, arrival: "asyncio.Future[CachedDocument]") -> None:
        """Gives up a future from `fetch`. A fetch that is queued and has no waiters is dropped."""
        flight = self._flights.get(document)
        if flight and flight.task and flight.arrival is arrival and flight.waiters.leave():
            del self._flights[document]
            flight.task.cancel()

    def _charge_readers(self, document: DocumentId, size: int) -> None:
        readers = [reader for reader in self.readers if reader.has_read(document)]
        for reader in readers:
            reader.count_dropped(size / len(readers))

    def _stale(self, entry: _Entry | None, window: float) -> CachedDocument | None:
        # An old 404 is never served: that would say "not found" for "could not find out".
        if entry is None or entry.document.record is None or time() >= entry.fresh_until + window:
            return None
        self.listener.cache_read("documents", "stale")
        known = entry.document
        return CachedDocument(known.record, _EXPIRED, known.fetched_at, True, entry.last_failure)

    def _start(self, key: DocumentKey, entry: _Entry | None, owner: Owner) -> _Flight:
        loop = asyncio.get_running_loop()
        flight = _Flight(key, loop.create_future(), Waiters(owner), entry, time())
        self._flights[key.id] = flight
        # A task of its own, as it may outlast the request that starts it.
        flight.task = loop.create_task(self._run(flight))
        if entry is not None and entry.last_failure is not None:
            loop.call_later(PATIENCE_AFTER_FAILURE, self._stop_waiting, flight)
        return flight

    def _stop_waiting(self, flight: _Flight) -> None:
        window = self._settings.stale_if_error
        if not flight.arrival.done() and (stale := self._stale(flight.entry, window)):
            flight.arrival.set_result(stale)

    async def _run(self, flight: _Flight) -> None:
        document = CachedDocument(None, _EXPIRED, failure="the gateway is shutting down")
        try:
            document = await self._refresh(flight)
        except FetchError as error:
            document = self._fall_back(flight, error.reason)
        except Exception:
            _log.exception("Could not read %s for %s", flight.key.kind.document, flight.key.package)
            document = self._fall_back(flight, NOT_THE_DOCUMENT)
        finally:
            if self._flights.get(flight.key.id) is flight:
                del self._flights[flight.key.id]
            flight.task = None
            if not flight.arrival.done():
                flight.arrival.set_result(document)

    def _fall_back(self, flight: _Flight, reason: str) -> CachedDocument:
        self.listener.fetch_failed(flight.key.unavailable(reason))
        if (entry := flight.entry) is not None:
            entry.last_failure = reason
        stale = self._stale(entry, self._settings.stale_if_error)
        return stale or CachedDocument(None, _EXPIRED, failure=reason)

    async def _refresh(self, flight: _Flight) -> CachedDocument:
        if self._shared is not None:
            if not self._shared.is_lost:
                return await self._refresh_with_others(self._shared, flight)
            self._shared.report("error")
        validator = flight.entry.validator if flight.entry else None
        result = await self._fetcher.fetch(flight.key, validator, flight.waiters)
        return (await self._accept(flight, result)).document

    async def _accept(
        self, flight: _Flight, result: FetchResult, checked_at: float | None = None
    ) -> _Entry:
        entry = flight.entry
        if result.status == 304 and entry is not None:
            record, validator, size = entry.document.record, entry.validator, entry.size
        else:
            record, size = await flight.key.read(result, flight.waiters)
            validator, size = result.validator, size + ENTRY_OVERHEAD
        checked_at = min(checked_at or math.inf, time())
        fresh_until = checked_at + self._lifetime(flight.key, record)
        document = CachedDocument(record, Lease(fresh_until), result.saved_at or checked_at)
        flight.entry = _Entry(document, fresh_until, validator, size)
        self._store(flight.key, flight.entry)
        return flight.entry

    async def _refresh_with_others(self, shared: "SharedTier", flight: _Flight) -> CachedDocument:
        """Takes the shared copy, else waits for whoever is fetching it, else fetches for all."""
        waits = 0
        with ExitStack() as timers:
            while True:
                outcome: CacheOutcome = "miss"
                try:
                    copy = await shared.read(flight.key, flight.waiters)
                    if document := await self._adopt(flight, copy):
                        shared.report("hit")
                        return document
                    outcome = "stale" if copy else "miss"
                except ValueError:
                    outcome = "error"
                copy = None  # Thousands of flights may be queueing.
                claim = await shared.claim(flight.key, flight.waiters)
                if not claim.is_taken or waits == _WAITS_FOR_OTHERS:
                    return await self._fetch_for_all(shared, claim, flight, outcome)
                claim.release()
                if not waits:
                    # Should the holder fail, our own try must not double the readers' wait.
                    seconds, loop = self._settings.upstream_timeout, flight.arrival.get_loop()
                    timers.callback(loop.call_later(seconds, self._give_up, flight).cancel)
                waits += 1
                await shared.wait_for_holder(claim)

    def _give_up(self, flight: _Flight) -> None:
        reason = f"it gave no whole answer within {self._settings.upstream_timeout:g} s"
        flight.answer_early(self._fall_back(flight, reason))

    async def _adopt(self, flight: _Flight, copy: "SharedCopy | None") -> CachedDocument | None:
        """The document, if the copy spares a fetch. Raises `ValueError` if it cannot be read."""
        entry = flight.entry
        if copy is None or (entry and copy.checked_at <= (entry.document.fetched_at or 0)):
            return None
        if entry and entry.validator and entry.validator.etag and _is_copy_of(entry, copy):
            result = FetchResult(304)
        else:
            result = await copy.unpack(int(self._settings.max_upstream_size * MIB), flight.waiters)
        try:
            entry = await self._accept(flight, result, copy.checked_at)
        except Exception as error:
            raise ValueError("not the document") from error
        if time() < entry.fresh_until or copy.checked_at >= flight.started_at:
            return entry.document
        if stale := self._stale(entry, self._settings.stale_while_revalidate):
            flight.answer_early(stale)
        return None

    async def _fetch_for_all(
        self,
        shared: "SharedTier",
        claim: "Claim",
        flight: _Flight,
        outcome: CacheOutcome,
    ) -> CachedDocument:
        with ExitStack() as unless_published:
            unless_published.callback(claim.release)
            try:
                if document := await self._adopt(flight, claim.copy):
                    shared.report("hit")
                    return document
            except ValueError:
                claim.copy = None
            shared.report(outcome)
            validator = flight.entry.validator if flight.entry else None
            if not _is_copy_of(flight.entry, claim.copy):
                claim.copy = None
                # Memory holds records, not bodies: a 304 would leave nothing to share.
                validator = None if claim.is_locked else validator
            result = await self._fetcher.fetch(flight.key, validator, flight.waiters)
            document = (await self._accept(flight, result)).document
            useful_for = self._lifetime(flight.key, document.record)
            if document.record is not None:
                settings = self._settings
                windows = (settings.stale_while_revalidate, settings.stale_if_error)
                useful_for += max(*windows, _KEPT_FOR_ITS_ETAG)
            shared.publish(claim, result, document.fetched_at or time(), useful_for)
            unless_published.pop_all()
            return document

    def _lifetime(self, key: DocumentKey, record: object | None) -> float:
        if record is None:
            return self._settings.not_found_ttl
        return key.kind.lifetime(key.key, self._settings.ttl)

    def _store(self, key: DocumentKey, entry: _Entry) -> None:
        if (replaced := self._entries.pop(key.id, None)) is not None:
            self._entries.revoke(replaced)
            entry.document.lease.was_read = replaced.document.lease.was_read
        if entry.size <= self._entries.maxsize:
            self._entries[key.id] = entry
        else:
            self._entries.revoke(entry)
            self._charge_readers(key.id, entry.size)
        self.listener.cache_resized("documents", self._entries.currsize)

    async def aclose(self) -> None:
        loop = asyncio.get_running_loop()
        tasks = [f.task for f in self._flights.values() if f.task and f.task.get_loop() is loop]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await self._fetcher.aclose()
