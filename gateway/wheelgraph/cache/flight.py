"""One refresh of one document, from the shared tier or from its source."""

import asyncio
import math
import zlib
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Any, NamedTuple

from msgspec.structs import replace

from wheelgraph.cache.memory import (
    ENTRY_OVERHEAD,
    EXPIRED,
    CachedDocument,
    CacheEntry,
    Failure,
    Lease,
    Memory,
)
from wheelgraph.cache.shared.changes import ChangeLog, Update
from wheelgraph.cache.shared.codec import SharedCopy
from wheelgraph.cache.shared.keys import document_key
from wheelgraph.cache.shared.tier import Claim, SharedTier
from wheelgraph.runtime import clock
from wheelgraph.runtime.budget import Budget
from wheelgraph.runtime.shortages import report_own_failure, shortage_in
from wheelgraph.runtime.work import running_work
from wheelgraph.settings import MIB, Settings
from wheelgraph.sources.base import DocumentKey, Fetcher, on_probable_404
from wheelgraph.telemetry.events import CacheOutcome, Listener
from wheelgraph.transport.messages import FetchError, FetchResult, Validator

PATIENCE_AFTER_FAILURE = 1.0
"""How long a stale record's readers wait for a source that failed the last time."""
OVER_THE_LIMIT = CachedDocument(None, EXPIRED, failure=Failure("the request may fetch no more"))
"""The outcome for a document that no cache has, and that none of its readers may fetch."""

_WAITS_FOR_OTHERS = 2
_KEPT_FOR_ITS_ETAG = 3600
_SHARE_FOR_A_SLOW_DOCUMENT = 0.75  # Of the time that a request has left.


class Tiers(NamedTuple):
    """The places that a document comes from and goes to, and the rules for keeping it."""

    memory: Memory
    shared: SharedTier | None
    changes: ChangeLog | None
    fetcher: Fetcher
    settings: Settings
    listener: Listener
    on_parsed: Callable[[DocumentKey, Any], None]

    def while_revalidating(self, entry: CacheEntry | None) -> CachedDocument | None:
        """The entry as a stale document, if it may be served during its refresh."""
        if entry is None or entry.is_outdated or not entry.kind.is_served_while_revalidating:
            return None
        return self._stale(entry, self.settings.stale_while_revalidate)

    def if_error(self, entry: CacheEntry | None) -> CachedDocument | None:
        """The entry as a stale document, if it may be served in an outage."""
        return None if entry is None else self._stale(entry, self.settings.stale_if_error)

    def _stale(self, entry: CacheEntry, window: float) -> CachedDocument | None:
        # An old 404 is never served: that would say "not found" for "could not find out".
        if (known := entry.document).record is None or clock.now() >= entry.fresh_until + window:
            return None
        self.listener.cache_read("documents", "stale")
        return CachedDocument(known.record, EXPIRED, known.fetched_at, True, entry.last_failure)


class Flight:
    """A refresh in progress, which all who need the document share. They await `arrival`."""

    def __init__(self, tiers: Tiers, key: DocumentKey, changed_at: float) -> None:
        self.key = key
        self.shared_key = document_key(key) if tiers.changes else ""
        self.started_at = clock.now()
        self.changed_at = changed_at
        """The document is known to have changed at this time, so an earlier copy is outdated."""
        self._loop = asyncio.get_running_loop()
        self.arrival: asyncio.Future[CachedDocument] = self._loop.create_future()
        self.probably_missing: asyncio.Future[None] = self._loop.create_future()
        """Done once the source has all but said that there is no such document."""
        self._charges: list[Callable[[], bool]] | None = []
        """Each reader's `take_fetch`, until one has been charged."""
        self._tiers, self._settings = tiers, tiers.settings
        self._entry = tiers.memory.get(key.id)
        """The latest that is known, from memory or the shared tier."""
        self._claim: Claim | None = None
        self._is_detached = False
        if self._entry is not None and self._entry.last_failure is not None:
            self._loop.call_later(PATIENCE_AFTER_FAILURE, self._stop_waiting)

    def add_reader(self, take_fetch: Callable[[], bool]) -> None:
        """Adds a reader that may be charged, should the source have to be asked."""
        if self._charges is not None:
            self._charges.append(take_fetch)
        if self.key.kind.timeout_factor > 1 and isinstance(request := running_work(), Budget):
            timer = self._give_up_in(request.seconds_left * _SHARE_FOR_A_SLOW_DOCUMENT)
            self.arrival.add_done_callback(lambda _: timer.cancel())

    def detach(self) -> None:
        """Keeps the result from every cache. Only those who already wait for it will get it."""
        self._is_detached = True
        if self._claim is not None:
            self._claim.unlock()

    async def run(self) -> CachedDocument:
        """The document, a stale copy, or the reason why there is neither."""
        on_probable_404.set(partial(self.probably_missing.set_result, None))
        try:
            return await self._refresh()
        except Exception as error:
            if isinstance(error, FetchError) and not shortage_in(error):
                return self._fall_back(Failure(error.reason, clock.now() + error.pause))
            failure, own_error = Failure("the gateway failed"), report_own_failure(error)
            return CachedDocument(None, EXPIRED, failure=failure, own_error=own_error)

    def _stop_waiting(self) -> None:
        if not self.arrival.done() and (stale := self._tiers.if_error(self._entry)):
            self.arrival.set_result(stale)

    def _answer_early(self, document: CachedDocument) -> None:
        """Answers those who wait now. Later readers wait for the outcome."""
        if not self.arrival.done():
            self.arrival.set_result(document)
            self.arrival = self._loop.create_future()

    def _fall_back(self, failure: Failure) -> CachedDocument:
        self._tiers.listener.fetch_failed(self.key.unavailable(failure.reason))
        if self._entry is not None:
            self._entry.last_failure = failure
        return self._tiers.if_error(self._entry) or CachedDocument(None, EXPIRED, failure=failure)

    async def _refresh(self) -> CachedDocument:
        if (shared := self._tiers.shared) is not None:
            if not shared.is_lost:
                return await self._refresh_with_others(shared)
            shared.report("error")
        if not self._charge_a_reader():
            return OVER_THE_LIMIT
        result, entry = await self._fetch(self._entry.validator if self._entry else None)
        self._announce(result, entry)
        return entry.document

    def _charge_a_reader(self) -> bool:
        """Charges the fetch, once, to the first reader that has one left. False if none has."""
        charges, self._charges = self._charges, None
        return charges is None or any(take_fetch() for take_fetch in charges)

    async def _fetch(self, validator: Validator | None) -> tuple[FetchResult, CacheEntry]:
        result = await self._tiers.fetcher.fetch(self.key, validator)
        return result, await self._accept(result)

    def _announce(self, result: FetchResult, entry: CacheEntry) -> None:
        """Tells the other workers, which may hold an older copy."""
        can_change = entry.fresh_until < math.inf
        if self._tiers.changes and result.status != 304 and can_change and not self._is_detached:
            update = Update(self.key.package, self.shared_key, entry.fingerprint, entry.checked_at)
            self._tiers.changes.announce(update)

    async def _accept(self, result: FetchResult, checked_at: float = math.inf) -> CacheEntry:
        """Makes a result the current entry. `checked_at` is the age of a shared copy."""
        entry = self._entry if result.status == 304 else None
        entry = entry or await self._parse(result)
        lifetime = self._lifetime(record := entry.document.record)
        is_outdated = checked_at < self.changed_at and lifetime < math.inf
        checked_at = min(checked_at, clock.now())
        lease = Lease(0 if is_outdated or self._is_detached else checked_at + lifetime)
        self._entry = replace(
            entry,
            document=CachedDocument(record, lease, result.saved_at or clock.to_unix(checked_at)),
            checked_at=checked_at,
            fresh_until=checked_at + lifetime,
            is_outdated=is_outdated,
            last_failure=None,
        )
        if not self._is_detached:
            self._tiers.memory.put(self.key, self._entry)
        return self._entry

    async def _parse(self, result: FetchResult) -> CacheEntry:
        record, size = await self.key.read(result)
        self._tiers.on_parsed(self.key, record)
        etag = result.validator.etag if result.validator else None
        return CacheEntry(
            document=CachedDocument(record, EXPIRED),
            kind=self.key.kind,
            package=self.key.package,
            checked_at=0,
            fresh_until=0,
            validator=result.validator,
            size=size + ENTRY_OVERHEAD,
            shrinkable=None if record is None else self.key.kind.shrinkable_part(record),
            shared_key=self.shared_key,
            fingerprint=etag or str(zlib.crc32(result.body)),
        )

    def _lifetime(self, record: object | None) -> float:
        if record is None:
            return self.key.kind.lifetime_of_404(self._settings.not_found_ttl)
        return self.key.kind.lifetime(self.key.key, self._settings.ttl)

    async def _refresh_with_others(self, shared: SharedTier) -> CachedDocument:
        """Takes the shared copy, else waits for whoever is fetching it, else fetches for all."""
        waits = 0
        with ExitStack() as timers:
            while True:
                outcome: CacheOutcome = "miss"
                try:
                    copy = await shared.read(self.key, self.shared_key)
                    if document := await self._adopt(copy):
                        shared.report("hit")
                        return document
                    outcome = "stale" if copy else "miss"
                except ValueError:
                    outcome = "error"
                copy = None  # Thousands of flights may be queueing.
                if not self._charge_a_reader():
                    return OVER_THE_LIMIT
                claim = await shared.claim(self.key, self.shared_key)
                if not claim.is_taken or waits == _WAITS_FOR_OTHERS:
                    return await self._fetch_for_all(shared, claim, outcome)
                claim.release()
                if not waits:
                    # Should the holder fail, our own try must not double the readers' wait.
                    timers.callback(self._give_up_in(self.key.timeout).cancel)
                waits += 1
                await shared.wait_for_holder(claim, self.key.timeout)

    def _give_up_in(self, seconds: float) -> asyncio.TimerHandle:
        """Sets a timer that answers the readers as in an outage. The fetch goes on."""
        slow = Failure(f"it gave no whole answer within {round(seconds, 1):g} s")
        return self._loop.call_later(seconds, lambda: self._answer_early(self._fall_back(slow)))

    def _holds(self, copy: SharedCopy | None) -> bool:
        entry = self._entry
        return entry is not None and copy is not None and entry.validator == copy.packed.validator

    async def _adopt(self, copy: SharedCopy | None) -> CachedDocument | None:
        """The document, if the copy spares a fetch. Raises `ValueError` if it cannot be read."""
        entry = self._entry
        if copy is None or (entry and copy.checked_at <= entry.checked_at):
            return None
        if entry and entry.validator and entry.validator.etag and self._holds(copy):
            result = FetchResult(304)
        else:
            result = await copy.unpack(int(self._settings.max_upstream_size * MIB))
        try:
            entry = await self._accept(result, copy.checked_at)
        except FetchError as error:
            raise ValueError("not the document") from error
        is_fresh = clock.now() < entry.fresh_until or copy.checked_at >= self.started_at
        if is_fresh and not entry.is_outdated:
            return entry.document
        if stale := self._tiers.while_revalidating(entry):
            self._answer_early(stale)
        return None

    async def _fetch_for_all(
        self, shared: SharedTier, claim: Claim, outcome: CacheOutcome
    ) -> CachedDocument:
        self._claim = claim
        if self._is_detached:
            claim.unlock()
        with ExitStack() as unless_published:
            unless_published.callback(claim.release)
            try:
                if document := await self._adopt(claim.copy):
                    shared.report("hit")
                    return document
            except ValueError:
                claim.copy = None
            shared.report(outcome)
            validator = self._entry.validator if self._entry else None
            if not self._holds(claim.copy):
                claim.copy = None
                # Memory holds records, not bodies: a 304 would leave nothing to share.
                validator = None if claim.is_locked else validator
            result, entry = await self._fetch(validator)
            if not self._is_detached:
                shared.publish(claim, partial(self._share, shared, claim, result, entry))
                unless_published.pop_all()
            return entry.document

    async def _share(
        self, shared: SharedTier, claim: Claim, result: FetchResult, entry: CacheEntry
    ) -> None:
        self._announce(result, entry)
        await shared.write(claim, result, entry.checked_at, self._useful_for(entry))

    def _useful_for(self, entry: CacheEntry) -> float:
        lifetime = entry.fresh_until - entry.checked_at
        if entry.document.record is None:
            return lifetime
        windows = (self._settings.stale_while_revalidate, self._settings.stale_if_error)
        return lifetime + max(*windows, _KEPT_FOR_ITS_ETAG)
