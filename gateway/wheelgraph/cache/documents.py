"""Records in memory: fresh, stale or being fetched."""

import asyncio
import logging
import math
from collections.abc import Callable
from contextlib import ExitStack
from time import time
from typing import TYPE_CHECKING, Any

from cachetools import LRUCache
from msgspec import Struct

from wheelgraph.events import CacheOutcome, Listener
from wheelgraph.settings import MIB, Settings
from wheelgraph.sources.documents import (
    NOT_THE_DOCUMENT,
    Address,
    Fetcher,
    FetchError,
    Reply,
    Ticket,
    Validator,
)
from wheelgraph.sources.reading import read_document, weigh
from wheelgraph_schema.model.errors import OverloadedError

if TYPE_CHECKING:  # The client library is slow to import, and most runs have no use for it.
    from wheelgraph.cache.copies import Copy
    from wheelgraph.cache.shared import Claim, SharedTier

MAX_FLIGHTS = 20_000
PATIENCE_AFTER_FAILURE = 1.0
"""How long a stale record's readers wait for a source that failed the last time."""

_WAITS_FOR_OTHERS = 2
_KEPT_FOR_ITS_ETAG = 3600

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
    entry: _Entry | None
    """The latest that is known, from memory or the shared tier."""
    started_at: float
    task: "asyncio.Task[None] | None" = None

    def answer_early(self, answer: Answer) -> None:
        """For those who wait now. Later readers wait for the outcome."""
        if not self.answer.done():
            self.answer.set_result(answer)
            self.answer = self.answer.get_loop().create_future()


class _Entries(LRUCache[Address, _Entry]):
    def __init__(self, size: int, on_evict: Callable[[_Entry], None]) -> None:
        super().__init__(size, getsizeof=lambda entry: entry.size)
        self._on_evict = on_evict

    def popitem(self) -> tuple[Address, _Entry]:
        address, entry = super().popitem()
        self._on_evict(entry)
        return address, entry


_EXPIRED = Lease(0)


def _is_copy_of(entry: _Entry | None, copy: "Copy | None") -> bool:
    return entry is not None and copy is not None and entry.validator == copy.packed.validator


class DocumentCache:
    def __init__(
        self,
        fetcher: Fetcher,
        settings: Settings,
        size: int,
        listener: Listener,
        shared: "SharedTier | None" = None,
    ) -> None:
        self._fetcher = fetcher
        self._shared = shared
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
        flight = _Flight(loop.create_future(), Ticket(owner), entry, time())
        self._flights[address] = flight
        # A task of its own, so that no client's hanging up can cancel it.
        flight.task = loop.create_task(self._fly(address, flight))
        if entry is not None and entry.last_failure is not None:
            loop.call_later(PATIENCE_AFTER_FAILURE, self._stop_waiting, flight)
        return flight

    def _stop_waiting(self, flight: _Flight) -> None:
        window = self._settings.stale_if_error
        if not flight.answer.done() and (stale := self._stale(flight.entry, window)):
            flight.answer.set_result(stale)

    async def _fly(self, address: Address, flight: _Flight) -> None:
        answer = Answer(None, _EXPIRED, failure="the gateway is shutting down")
        try:
            answer = await self._refresh(address, flight)
        except FetchError as error:
            answer = self._fall_back(address, flight.entry, error.reason)
        except Exception:
            _log.exception("Could not read a %s document of %s", address.kind, address.name)
            answer = self._fall_back(address, flight.entry, NOT_THE_DOCUMENT)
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

    async def _refresh(self, address: Address, flight: _Flight) -> Answer:
        if self._shared is not None:
            if not self._shared.is_lost:
                return await self._refresh_with_others(self._shared, address, flight)
            self._shared.report("error")
        validator = flight.entry.validator if flight.entry else None
        reply = await self._fetcher.fetch(address, validator, flight.ticket)
        return (await self._accept(address, flight, reply)).answer

    async def _accept(
        self, address: Address, flight: _Flight, reply: Reply, checked_at: float | None = None
    ) -> _Entry:
        entry = flight.entry
        if reply.status == 304 and entry is not None:
            record, validator, size = entry.answer.value, entry.validator, entry.size
        else:
            record = await read_document(address, reply)
            validator, size = reply.validator, weigh(address, reply, record)
        checked_at = min(checked_at or math.inf, time())
        fresh_until = checked_at + self._lifetime(address, record)
        answer = Answer(record, Lease(fresh_until), reply.saved_at or checked_at)
        flight.entry = _Entry(answer, fresh_until, validator, size)
        self._store(address, flight.entry)
        return flight.entry

    async def _refresh_with_others(
        self, shared: "SharedTier", address: Address, flight: _Flight
    ) -> Answer:
        """Takes the shared copy, else waits for whoever is fetching it, else fetches for all."""
        waits = 0
        with ExitStack() as timers:
            while True:
                outcome: CacheOutcome = "miss"
                try:
                    copy = await shared.read(address, flight.ticket)
                    if answer := await self._adopt(address, flight, copy):
                        shared.report("hit")
                        return answer
                    outcome = "stale" if copy else "miss"
                except ValueError:
                    outcome = "error"
                copy = None  # Thousands of flights may be queueing.
                claim = await shared.claim(address, flight.ticket)
                if not claim.is_taken or waits == _WAITS_FOR_OTHERS:
                    return await self._fetch_for_all(shared, claim, address, flight, outcome)
                claim.release()
                if not waits:
                    # Should the holder fail, our own try must not double the readers' wait.
                    seconds, loop = self._settings.upstream_timeout, flight.answer.get_loop()
                    timers.callback(loop.call_later(seconds, self._give_up, address, flight).cancel)
                waits += 1
                await shared.wait_for_holder(claim)

    def _give_up(self, address: Address, flight: _Flight) -> None:
        reason = f"it gave no whole answer within {self._settings.upstream_timeout:g} s"
        flight.answer_early(self._fall_back(address, flight.entry, reason))

    async def _adopt(self, address: Address, flight: _Flight, copy: "Copy | None") -> Answer | None:
        """An answer if the copy spares a fetch. Raises `ValueError` if it cannot be read."""
        entry = flight.entry
        if copy is None or (entry and copy.checked_at <= (entry.answer.fetched_at or 0)):
            return None
        if entry and entry.validator and entry.validator.etag and _is_copy_of(entry, copy):
            reply = Reply(304)
        else:
            reply = await copy.unpack(int(self._settings.max_upstream_size * MIB))
        try:
            entry = await self._accept(address, flight, reply, copy.checked_at)
        except Exception as error:
            raise ValueError("not the document") from error
        if time() < entry.fresh_until or copy.checked_at >= flight.started_at:
            return entry.answer
        if stale := self._stale(entry, self._settings.stale_while_revalidate):
            flight.answer_early(stale)
        return None

    async def _fetch_for_all(
        self,
        shared: "SharedTier",
        claim: "Claim",
        address: Address,
        flight: _Flight,
        outcome: CacheOutcome,
    ) -> Answer:
        with ExitStack() as unless_published:
            unless_published.callback(claim.release)
            try:
                if answer := await self._adopt(address, flight, claim.copy):
                    shared.report("hit")
                    return answer
            except ValueError:
                claim.copy = None
            shared.report(outcome)
            validator = flight.entry.validator if flight.entry else None
            if not _is_copy_of(flight.entry, claim.copy):
                claim.copy = None
                # Memory holds records, not bodies: a 304 would leave nothing to share.
                validator = None if claim.is_locked else validator
            reply = await self._fetcher.fetch(address, validator, flight.ticket)
            answer = (await self._accept(address, flight, reply)).answer
            useful_for = self._lifetime(address, answer.value)
            if answer.value is not None:
                settings = self._settings
                windows = (settings.stale_while_revalidate, settings.stale_if_error)
                useful_for += max(*windows, _KEPT_FOR_ITS_ETAG)
            shared.publish(claim, reply, answer.fetched_at or time(), useful_for)
            unless_published.pop_all()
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
