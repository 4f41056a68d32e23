"""One operation's documents and warnings."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from contextlib import suppress
from contextvars import Context, ContextVar, copy_context
from functools import partial
from itertools import islice
from time import time
from typing import Any, TypeVar

from msgspec import Struct, field

from wheelgraph.cache.documents import DocumentCache
from wheelgraph.cache.memory import CachedDocument, DocumentId, Lease
from wheelgraph.runtime import eager
from wheelgraph.runtime.budget import Budget
from wheelgraph.sources.base import DocumentKey
from wheelgraph_schema.context import Document
from wheelgraph_schema.documents.indexes import Indexes
from wheelgraph_schema.model.enums import SourceState
from wheelgraph_schema.model.errors import OverloadedError, WheelgraphError
from wheelgraph_schema.model.times import timestamp_at

K = TypeVar("K")
T = TypeVar("T")

_Found = CachedDocument | asyncio.Future[CachedDocument]
Warnings = dict[tuple[str, str, str], dict[str, object]]

MAX_WAITING = 512
"""How many fields, or items of one `gather`, may wait at once. They all wake or end together."""

_BYTES_PER_TASK = 4096

_speculative_warnings: ContextVar[Warnings | None] = ContextVar("warnings", default=None)


class Loader(Struct, eq=False, dict=True, kw_only=True):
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
    _started: float = field(default_factory=time)
    _own_lease: Lease | None = None
    _misses: list[DocumentId] | None = None
    _tasks: set[asyncio.Task[Any]] | None = None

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
                raise self.cache.registry.key(document, key).unavailable(found.failure)
        return record

    def prefetch(self, document: Document[K, T], key: K) -> None:
        if self.is_enabled(document.source):
            with suppress(OverloadedError):  # Whoever needs the document will hear of it.
                self._start(document, key)

    def prefetch_if_missing(self, first: Document[K, Any], key: K, then: Document[K, Any]) -> None:
        def prefetch() -> None:
            if self in self.cache.readers:  # Else the operation is over.
                with suppress(WheelgraphError):
                    self.prefetch(then, key)

        self.prefetch(first, key)
        self.cache.call_if_probably_missing((first, key), prefetch)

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

    def checkpoint(self) -> Coroutine[Any, Any, None]:
        return self.budget.checkpoint()

    def _start(self, document: Document[K, T], key: K) -> _Found:
        """The document, or the fetch that will bring it."""
        self.peek(document, key)
        if key not in (read := self._documents[document]):
            self.check_enabled(document, key)
            wanted = self.cache.registry.key(document, key)
            self.budget.count_fetch(wanted.id)
            read[key] = self.cache.fetch(wanted, self.budget.owner)
            self._misses = self._misses or []
            self._misses.append(wanted.id)
            self.cache.readers.add(self)
        return read[key]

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
        if found.failure is not None:
            self._warn(self.cache.registry.key(document, key), found.failure, found.fetched_at)
        return found

    def _warn(self, key: DocumentKey, failure: str, fetched_at: float | None) -> None:
        """Warns of a failed fetch. `fetched_at` is the time of the copy that is used, if one is."""
        code = "SOURCE_UNAVAILABLE" if fetched_at is None else "STALE"
        message = key.unavailable(failure).message
        if fetched_at is not None:
            message += f" This is its answer of {timestamp_at(round(fetched_at))}."
        held_back = _speculative_warnings.get() if fetched_at is None else None
        (self.warnings if held_back is None else held_back).setdefault(
            (key.package or "", key.source.name, code),
            {"code": code, "source": key.source.name, "package": key.package, "message": message},
        )

    def expire_response_in(self, seconds: float) -> None:
        """Bounds the caching of a response that rests on something other than documents."""
        expires_at = self._started + min(seconds, self.budget.settings.ttl)
        if self._own_lease is None or expires_at < self._own_lease.expires_at:
            self._own_lease = Lease(expires_at)

    def leases(self) -> list[Lease]:
        """The leases of all that has been read."""
        documents = self._documents.values()
        held = [d.lease for read in documents for d in read.values() if type(d) is CachedDocument]
        return held if self._own_lease is None else [*held, self._own_lease]

    def has_read(self, document: DocumentId) -> bool:
        return document[1] in self._documents.get(document[0], ())

    def count_dropped(self, size: float) -> None:
        self.budget.hold(size)

    def start_task(
        self, work: Coroutine[Any, Any, T], variables: Context | None = None
    ) -> "asyncio.Task[T]":
        """A task that is cancelled if it outlasts the operation."""
        task = asyncio.create_task(work, context=variables)
        self._tasks = self._tasks or set()
        self._tasks.add(task)
        task.add_done_callback(self._forget_task)
        self.budget.hold(_BYTES_PER_TASK)
        self.cache.readers.add(self)
        return task

    def _forget_task(self, task: "asyncio.Task[Any]") -> None:
        assert self._tasks is not None
        self._tasks.discard(task)
        self.budget.hold(-_BYTES_PER_TASK)

    def speculate(self, work: Callable[[], Awaitable[object]]) -> "asyncio.Task[None] | None":
        """Runs work that may not be needed up to its first wait, and gives the task for the rest.

        If the work fails, the client hears nothing of the outage.
        """
        driver, variables = eager.new_driver(), copy_context()
        answer = variables.run(driver.send, self._speculate(work))
        if type(answer) is tuple:
            return None
        return self.start_task(eager.resume(driver, answer), variables)

    async def _speculate(self, work: Callable[[], Awaitable[object]]) -> None:
        held_back: Warnings = {}
        _speculative_warnings.set(held_back)
        try:
            await self.budget.checkpoint()
            await work()
        except WheelgraphError:
            return
        self.warnings = held_back | self.warnings

    async def gather(self, work: Iterable[Coroutine[Any, Any, T]]) -> list[T]:
        results: list[T] = []
        pending = iter(work)
        while tasks := [*map(self.start_task, islice(pending, MAX_WAITING))]:
            results += await asyncio.gather(*tasks)
            await self.budget.checkpoint()
        return results

    def close(self) -> None:
        """Stops the work that only this operation was waiting for, and reports its cache hits."""
        hits = sum(map(len, self._documents.values()))
        self.cache.readers.discard(self)
        for task in self._tasks or ():
            task.cancel()
        for document, key in self._misses or ():
            hits -= 1
            if isinstance(found := self._documents[document][key], asyncio.Future):
                self.cache.abandon((document, key), found)
        self.cache.listener.cache_read("documents", "hit", hits)
