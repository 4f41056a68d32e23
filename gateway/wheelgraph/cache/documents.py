"""Records in memory: fresh, stale or being fetched."""

import asyncio
import logging
import math
from collections.abc import Callable
from time import time
from typing import Any

from cachetools import LRUCache
from msgspec import Struct

from wheelgraph.events import Listener
from wheelgraph.settings import Settings
from wheelgraph.sources.documents import (
    NOT_THE_DOCUMENT,
    Address,
    Fetcher,
    FetchError,
    Ticket,
    Validator,
)
from wheelgraph.sources.reading import read_document, weigh
from wheelgraph_schema.model.errors import OverloadedError

MAX_FLIGHTS = 20_000
PATIENCE_AFTER_FAILURE = 1.0
"""How long a stale record's readers wait for a source that failed the last time."""

_log = logging.getLogger(__name__)


class Lease(Struct, gc=False):
    """Until when things built from a record may be served. It outlives the record."""

    expires_at: float


class Answer(Struct, frozen=True):
    value: Any
    """The record; None after a 404, or after a failure with nothing stale to serve."""
    lease: Lease
    fetched_at: float | None = None
    is_stale: bool = False
    failure: str | None = None


class _Entry(Struct):
    answer: Answer
    fresh_until: float
    validator: Validator | None
    size: int
    last_failure: str | None = None


class _Flight(Struct):
    answer: "asyncio.Future[Answer]"
    ticket: Ticket
    task: "asyncio.Task[None] | None" = None


class _Entries(LRUCache[Address, _Entry]):
    def __init__(self, size: int, on_evict: Callable[[_Entry], None]) -> None:
        super().__init__(size, getsizeof=lambda entry: entry.size)
        self._on_evict = on_evict

    def popitem(self) -> tuple[Address, _Entry]:
        address, entry = super().popitem()
        self._on_evict(entry)
        return address, entry


_EXPIRED = Lease(0)


class DocumentCache:
    def __init__(self, fetcher: Fetcher, settings: Settings, size: int, listener: Listener) -> None:
        self._fetcher = fetcher
        self._settings = settings
        self._listener = listener
        self._entries = _Entries(size, self._revoke)
        self._flights: dict[Address, _Flight] = {}
        self.revocations = 0
        """Grows whenever a lease ends early, so that holders know when to check theirs."""

    def fresh(self, address: Address) -> Answer | None:
        try:
            entry = self._entries[address]
        except KeyError:
            return None
        if time() >= entry.fresh_until:
            return None
        self._listener.cache_read("documents", "hit")
        return entry.answer

    def fetch(self, address: Address, owner: object) -> "Answer | asyncio.Future[Answer]":
        """For what is not fresh: a stale answer while a refresh runs, or the fetch to wait for."""
        entry = self._entries.get(address)
        flight = self._flights.get(address)
        if flight is not None and flight.answer.get_loop() is asyncio.get_running_loop():
            flight.ticket.join(owner)
        elif len(self._flights) < MAX_FLIGHTS:
            flight = self._start(address, entry, owner)
        elif stale := self._stale(entry, self._settings.stale_if_error):
            return stale
        else:
            raise OverloadedError
        if stale := self._stale(entry, self._settings.stale_while_revalidate):
            return stale
        self._listener.cache_read("documents", "miss")
        return flight.answer

    def _stale(self, entry: _Entry | None, window: float) -> Answer | None:
        # An old 404 is never served: that would say "not found" for "could not find out".
        if entry is None or entry.answer.value is None or time() >= entry.fresh_until + window:
            return None
        self._listener.cache_read("documents", "stale")
        answer = entry.answer
        return Answer(answer.value, _EXPIRED, answer.fetched_at, True, entry.last_failure)

    def _start(self, address: Address, entry: _Entry | None, owner: object) -> _Flight:
        loop = asyncio.get_running_loop()
        flight = self._flights[address] = _Flight(loop.create_future(), Ticket(owner))
        # A task of its own, so that no client's hanging up can cancel it.
        flight.task = loop.create_task(self._fly(address, entry, flight))
        if entry is not None and entry.last_failure is not None:
            loop.call_later(PATIENCE_AFTER_FAILURE, self._stop_waiting, entry, flight.answer)
        return flight

    def _stop_waiting(self, entry: _Entry, answer: "asyncio.Future[Answer]") -> None:
        if not answer.done() and (stale := self._stale(entry, self._settings.stale_if_error)):
            answer.set_result(stale)

    async def _fly(self, address: Address, entry: _Entry | None, flight: _Flight) -> None:
        answer = Answer(None, _EXPIRED, failure="the gateway is shutting down")
        try:
            answer = await self._refresh(address, entry, flight.ticket)
        except FetchError as error:
            answer = self._fall_back(address, entry, error.reason)
        except Exception:
            _log.exception("Could not read a %s document of %s", address.kind, address.name)
            answer = self._fall_back(address, entry, NOT_THE_DOCUMENT)
        finally:
            if self._flights.get(address) is flight:
                del self._flights[address]
            flight.task = None
            if not flight.answer.done():
                flight.answer.set_result(answer)

    def _fall_back(self, address: Address, entry: _Entry | None, reason: str) -> Answer:
        self._listener.fetch_failed(address.source, address.name, reason)
        if entry is not None:
            entry.last_failure = reason
        stale = self._stale(entry, self._settings.stale_if_error)
        return stale or Answer(None, _EXPIRED, failure=reason)

    async def _refresh(self, address: Address, entry: _Entry | None, ticket: Ticket) -> Answer:
        reply = await self._fetcher.fetch(address, entry.validator if entry else None, ticket)
        if reply.status == 304 and entry is not None:
            record, validator, size = entry.answer.value, entry.validator, entry.size
        else:
            record = await read_document(address, reply)
            validator, size = reply.validator, weigh(address, reply, record)
        now = time()
        fresh_until = now + self._lifetime(address, record)
        answer = Answer(record, Lease(fresh_until), reply.saved_at or now)
        self._store(address, _Entry(answer, fresh_until, validator, size))
        return answer

    def _lifetime(self, address: Address, record: object | None) -> float:
        if record is None:
            return self._settings.not_found_ttl
        # What was checked against a hash cannot change.
        return math.inf if address.sha256 else self._settings.ttl

    def _store(self, address: Address, entry: _Entry) -> None:
        if (replaced := self._entries.pop(address, None)) is not None:
            self._revoke(replaced)
        if entry.size <= self._entries.maxsize:
            self._entries[address] = entry
        else:
            self._revoke(entry)
        self._listener.cache_resized("documents", self._entries.currsize)

    def _revoke(self, entry: _Entry) -> None:
        """Once a record is gone, a change in its document would go unnoticed."""
        entry.answer.lease.expires_at = 0
        self.revocations += 1

    async def aclose(self) -> None:
        loop = asyncio.get_running_loop()
        tasks = [f.task for f in self._flights.values() if f.task and f.task.get_loop() is loop]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await self._fetcher.aclose()
