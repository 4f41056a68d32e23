"""One operation's documents and warnings."""

import asyncio
from collections.abc import Coroutine, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import Context, ContextVar, copy_context
from typing import Any, TypeVar

from wheelgraph import eager
from wheelgraph.budget import Budget
from wheelgraph.cache.documents import CachedDocument, DocumentCache, DocumentId, Lease
from wheelgraph_schema.context import Document
from wheelgraph_schema.model.enums import SourceState
from wheelgraph_schema.model.errors import TURNED_OFF, OverloadedError, WheelgraphError
from wheelgraph_schema.model.times import timestamp_at

K = TypeVar("K")
T = TypeVar("T")

Warnings = dict[tuple[str, str, str], dict[str, object]]

_speculative_warnings: ContextVar[Warnings | None] = ContextVar("warnings", default=None)


class Loader:
    """Loads documents for one operation. Each is fetched once, and does not change under it."""

    last_awaited: tuple[object, DocumentId] | None = None
    """The future that a coroutine last began to wait for, and the document behind it."""
    _misses = 0
    _tasks: "set[asyncio.Task[Any]] | None" = None

    def __init__(self, cache: DocumentCache, budget: Budget) -> None:
        self.budget = budget
        self.checkpoint = budget.checkpoint
        self.warnings: Warnings = {}
        self._cache = cache
        self._documents: dict[DocumentId, CachedDocument | asyncio.Future[CachedDocument]] = {}

    async def load(self, document: Document[K, T], key: K) -> T | None:
        found = self._start((document, key))
        if type(found) is not CachedDocument or found.failure is not None:
            found = await self._settle((document, key))
            if found.record is None and found.failure is not None:
                raise self._cache.registry.key(document, key).unavailable(found.failure)
        record: T | None = found.record
        return record

    def prefetch(self, document: Document[K, T], key: K) -> None:
        if self.is_enabled(document.source):
            with suppress(OverloadedError):  # Whoever needs the document will hear of it.
                self._start((document, key))

    async def state(self, document: Document[K, T], key: K) -> tuple[SourceState, float | None]:
        if not self.is_enabled(document.source):
            return SourceState.DISABLED, None
        found = await self._settle((document, key))
        if found.record is None:
            state = SourceState.UNAVAILABLE if found.failure else SourceState.NOT_FOUND
        else:
            state = SourceState.STALE if found.is_stale else SourceState.FRESH
        return state, found.fetched_at

    def is_enabled(self, source: str) -> bool:
        return source in self._cache.registry.enabled

    def _start(self, wanted: DocumentId) -> "CachedDocument | asyncio.Future[CachedDocument]":
        found = self._documents.get(wanted)
        if found is None:
            found = self._documents[wanted] = self._cache.fresh(wanted) or self._fetch(wanted)
        return found

    def _fetch(self, wanted: DocumentId) -> "CachedDocument | asyncio.Future[CachedDocument]":
        key = self._cache.registry.key(*wanted)
        if not key.source.is_enabled:
            raise key.unavailable(TURNED_OFF)
        self.budget.count_fetch(wanted)
        found = self._cache.fetch(key, owner=self.budget)
        self._misses += 1
        return found

    async def _settle(self, wanted: DocumentId) -> CachedDocument:
        """Waits for a document if need be, and adds a warning if its source failed."""
        if isinstance(found := self._start(wanted), asyncio.Future):
            arrival = found
            if not arrival.done():
                self.last_awaited = (shielded := asyncio.shield(arrival), wanted)
                await shielded
                if self._documents[wanted] is arrival:  # Once, however many were waiting.
                    self.budget.start_slice()
            found = self._documents[wanted] = arrival.result()
        if found.failure is not None:
            self._warn(wanted, found, found.failure)
        return found

    def _warn(self, wanted: DocumentId, found: CachedDocument, failure: str) -> None:
        key = self._cache.registry.key(*wanted)
        code = "SOURCE_UNAVAILABLE" if found.record is None else "STALE"
        message = key.unavailable(failure).message
        if found.fetched_at is not None:
            message += f" This is its answer of {timestamp_at(round(found.fetched_at))}."
        held_back = _speculative_warnings.get() if found.record is None else None
        (self.warnings if held_back is None else held_back).setdefault(
            (key.package or "", key.source.name, code),
            {"code": code, "source": key.source.name, "package": key.package, "message": message},
        )

    @contextmanager
    def speculating(self) -> Iterator[None]:
        """Around spawned work that is only a guess. If that fails, nobody hears of the outage."""
        _speculative_warnings.set(held_back := Warnings())
        with suppress(WheelgraphError):
            yield
            self.warnings = held_back | self.warnings

    def leases(self) -> list[Lease]:
        """Those of the documents that have been read."""
        return [each.lease for each in self._documents.values() if type(each) is CachedDocument]

    def start_task(
        self, work: Coroutine[Any, Any, T], variables: Context | None = None
    ) -> "asyncio.Task[T]":
        """A task that is cancelled if it outlasts the operation."""
        task = asyncio.create_task(work, context=variables)
        self._tasks = self._tasks or set()
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    def spawn(self, work: Coroutine[Any, Any, None]) -> "asyncio.Task[None] | None":
        """Runs a coroutine up to its first wait. Gives the task for the rest, if any is left."""
        driver, variables = eager.new_driver(), copy_context()
        answer = variables.run(driver.send, work)
        if type(answer) is tuple:
            return None
        return self.start_task(eager.resume(driver, answer), variables)

    async def gather(self, work: Iterable[Coroutine[Any, Any, T]]) -> list[T]:
        return await asyncio.gather(*map(self.start_task, work))

    def close(self) -> None:
        """Stops the work that only this operation was waiting for, and reports its cache hits."""
        self._cache.count_hits(len(self._documents) - self._misses)
        for task in self._tasks or ():
            task.cancel()
