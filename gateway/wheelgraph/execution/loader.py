"""One operation's documents and warnings."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable
from contextlib import suppress
from contextvars import ContextVar
from functools import partial
from typing import Any, TypeVar
from urllib.parse import urlsplit

from msgspec import Struct, field

from wheelgraph.cache.documents import DocumentCache
from wheelgraph.cache.flight import OVER_THE_LIMIT
from wheelgraph.cache.memory import CachedDocument, DocumentId, Lease
from wheelgraph.runtime import clock, sizes
from wheelgraph.runtime.budget import Budget
from wheelgraph.sources.base import DocumentKey
from wheelgraph.sources.batches import Batch, current_batch
from wheelgraph_schema.context import Document
from wheelgraph_schema.documents.indexes import Indexes
from wheelgraph_schema.model.enums import SourceState
from wheelgraph_schema.model.errors import (
    OverloadedError,
    UpstreamUnavailableError,
    WheelgraphError,
)
from wheelgraph_schema.model.names import Name
from wheelgraph_schema.model.times import timestamp_at
from wheelgraph_schema.model.urls import index_root

K = TypeVar("K")
T = TypeVar("T")

_Found = CachedDocument | asyncio.Future[CachedDocument]
Warnings = dict[tuple[str, str, str], dict[str, object]]

_speculative_warnings: ContextVar[Warnings | None] = ContextVar("warnings", default=None)


class Loader(Struct, eq=False):
    """Loads documents for one operation. Each is fetched once, and does not change under it."""

    cache: DocumentCache
    budget: Budget
    indexes: Indexes
    warnings: Warnings = field(default_factory=dict)
    last_awaited: tuple[object, DocumentId] | None = None
    """The future that a coroutine last began to wait for, and the document behind it."""
    _documents: defaultdict[object, dict[Any, _Found]] = field(
        default_factory=partial(defaultdict, dict)
    )
    _started: float = field(default_factory=clock.now)
    _own_lease: Lease | None = None
    _misses: list[DocumentId] | None = None
    _batches: defaultdict[object, Batch] | None = None
    _expired: set[tuple[Name, float]] | None = None

    def peek(self, document: Document[K, T], key: K) -> T | None:
        read = self._documents[document]
        if key in read:
            found = read[key]
            return found.record if type(found) is CachedDocument and not found.failure else None
        cached = self.cache.in_memory[document].get(key)
        if cached is None or (lease := cached.lease).expires_at <= self._started:
            return None
        lease.was_read, read[key] = True, cached
        return cached.record  # type: ignore[no-any-return]

    async def load(self, document: Document[K, T], key: K) -> T | None:
        if (record := self.peek(document, key)) is None:
            found = await self._wait_for(document, key)
            if (record := found.record) is None and found.failure is not None:
                raise self.cache.registry.key(document, key).unavailable(*found.failure)
        return record

    def prefetch(
        self, document: Document[K, T], key: K, *, if_missing: Document[K, Any] | None = None
    ) -> None:
        def prefetch_late(_sign: object) -> None:
            if self in self.cache.readers:  # Else the operation is over.
                with suppress(WheelgraphError):
                    self.prefetch(document, key)

        if self.is_enabled(document.source):
            with suppress(OverloadedError):  # Whoever needs the document will hear of it.
                self._start(if_missing or document, key)
            if if_missing and (sign := self.cache.probably_missing((if_missing, key))):
                sign.add_done_callback(prefetch_late)

    async def state(self, document: Document[K, T], key: K) -> tuple[SourceState, float | None]:
        if not self.is_enabled(document.source):
            return SourceState.DISABLED, None
        found = await self._wait_for(document, key)
        if found.record is None:
            state = SourceState.UNAVAILABLE if found.failure else SourceState.NOT_FOUND
        else:
            state = SourceState.STALE if found.is_stale else SourceState.FRESH
        return state, found.fetched_at

    def is_enabled(self, source: str) -> bool:
        return source in self.cache.registry.enabled

    def check_enabled(self, document: Document[K, T], key: K) -> None:
        if not self.is_enabled(document.source):
            wanted = self.cache.registry.key(document, key)
            raise wanted.unavailable(wanted.source.why_off).as_turned_off()

    def indexes_at(self, url: str) -> set[str]:
        names = self.cache.registry.index_names()
        if name := names.get(index_root(url)):
            return {name}
        return {name for root, name in names.items() if _host_of(root) == _host_of(url)}

    def expire(self, name: Name, before: float) -> None:
        self._expired = self._expired or set()
        if (name, before) not in self._expired:  # It is too slow to repeat for every alias.
            self._expired.add((name, before))
            self.cache.expire(name, before)

    def _start(self, document: Document[K, T], key: K) -> _Found:
        """The document, or the fetch that will bring it."""
        self.peek(document, key)
        if key not in (read := self._documents[document]):
            self.check_enabled(document, key)
            wanted = self.cache.registry.key(document, key)
            if wanted.kind.is_batched:
                read[key] = self._fetch_in_batch(wanted)
            else:
                self.budget.count_miss(wanted.id)
                read[key] = self.cache.fetch(wanted, self.budget.take_fetch)
            self._misses = self._misses or []
            self._misses.append(wanted.id)
            self.track_evictions()
        return read[key]

    def _fetch_in_batch(self, wanted: DocumentKey) -> _Found:
        def leave_batch(arrival: asyncio.Future[CachedDocument]) -> None:
            if not arrival.result().is_stale:  # A stale copy's refresh is still to come.
                batch.unasked.pop(wanted.key, None)

        self._batches = self._batches or defaultdict(Batch)
        batch = self._batches[wanted.kind]
        batch.unasked[wanted.key] = None
        self.budget.hold(sizes.FETCH)
        token = current_batch.set(batch)
        try:
            found = self.cache.fetch(wanted, take_fetch=lambda: True)
        finally:
            current_batch.reset(token)
        if isinstance(found, asyncio.Future):
            found.add_done_callback(leave_batch)
        return found

    async def _wait_for(self, document: Document[K, T], key: K) -> CachedDocument:
        """Waits for a document if need be, and adds a warning if its source failed."""
        if isinstance(found := self._start(document, key), asyncio.Future):
            arrival, read = found, self._documents[document]
            if not arrival.done():
                self.last_awaited = (shielded := asyncio.shield(arrival), (document, key))
                await shielded
                if read[key] is arrival:  # Once, however many were waiting.
                    self.budget.resume()
            found = read[key] = arrival.result()
        if found is OVER_THE_LIMIT:
            raise self.budget.too_many_fetches()
        if found.own_error is not None:
            raise found.own_error()
        if found.failure is not None:
            failure = self.cache.registry.key(document, key).unavailable(*found.failure)
            self.warn(failure, found.fetched_at)
        return found

    def warn(self, failure: UpstreamUnavailableError, fetched_at: float | None) -> None:
        code = "SOURCE_UNAVAILABLE" if fetched_at is None else "STALE"
        source, package = failure.extensions["source"], failure.extensions["package"]
        warning = failure.extensions | {"code": code, "message": failure.message}
        if fetched_at is not None:
            warning["fetchedAt"] = timestamp_at(round(fetched_at))
            warning["message"] += f" This is its answer of {warning['fetchedAt']}."
        held_back = _speculative_warnings.get() if fetched_at is None else None
        (self.warnings if held_back is None else held_back).setdefault(
            (package or "", source, code), warning
        )

    async def warn_only_on_success(self, work: Callable[[], Awaitable[object]]) -> None:
        """Runs work that may not be needed. If it fails, the client hears nothing of the outage.

        Give it a copy of the context variables, as it sets one.
        """
        held_back: Warnings = {}
        _speculative_warnings.set(held_back)
        with suppress(WheelgraphError):
            await self.budget.checkpoint()
            await work()
            self.warnings = held_back | self.warnings

    def expire_response_in(self, seconds: float) -> None:
        expires_at = self._started + min(seconds, self.budget.settings.ttl)
        if self._own_lease is None or expires_at < self._own_lease.expires_at:
            self._own_lease = Lease(expires_at)

    def leases(self) -> list[Lease]:
        """The leases of all that has been read."""
        documents = self._documents.values()
        held = [d.lease for read in documents for d in read.values() if type(d) is CachedDocument]
        return held if self._own_lease is None else [*held, self._own_lease]

    def track_evictions(self) -> None:
        """Counts its documents against the request's memory if the cache evicts them."""
        self.cache.readers.add(self)

    def has_read(self, document: DocumentId) -> bool:
        return document[1] in self._documents.get(document[0], ())

    def count_dropped(self, size: float) -> None:
        self.budget.hold(size)

    def close(self) -> None:
        """Drops the fetches that only this operation waited for, and reports its cache hits."""
        hits = sum(map(len, self._documents.values()))
        self.cache.readers.discard(self)
        for document, key in self._misses or ():
            hits -= 1
            if isinstance(found := self._documents[document][key], asyncio.Future):
                self.cache.abandon((document, key), found)
        self.cache.listener.cache_read("documents", "hit", hits)


def _host_of(url: str) -> str | None:
    try:
        return urlsplit(url if "//" in url else f"//{url}").hostname
    except ValueError:
        return None
