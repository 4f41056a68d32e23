"""The documents that one worker holds in memory."""

import logging
import math
from collections import defaultdict
from collections.abc import Callable, Hashable
from functools import partial
from typing import Any, NamedTuple

from cachetools import FIFOCache, LRUCache
from msgspec import Struct

from wheelgraph.runtime.shortages import NewError
from wheelgraph.settings import MIB
from wheelgraph.sources.base import DocumentKey, DocumentKind, Shrinkable
from wheelgraph.telemetry.events import Listener
from wheelgraph.transport.messages import Validator
from wheelgraph_schema.context import Document

ENTRY_OVERHEAD = 1500
"""The bytes that any entry takes beside its record: its keys, validator and times."""
SHARE_FOR_DECODED = 1 / 8
"""How much of a full cache is left to what has been decoded. The rest holds whole documents."""

_OVERSIZED_REMEMBERED = 1000

_log = logging.getLogger(__name__)

DocumentId = tuple[Document[Any, Any], Hashable]


class Lease(Struct, gc=False):
    """The time until which things built from a record may be served. It outlives the record."""

    expires_at: float
    """By `clock.now`, as are all of the cache's times."""
    was_read: bool = False
    """Whoever uses the record sets this, which spares it from the next eviction."""


EXPIRED = Lease(0)


class Failure(NamedTuple):
    """Why a fetch failed, and the time until which its source will not be asked again."""

    reason: str
    retry_at: float = 0


class CachedDocument(Struct, frozen=True):
    """A document as an operation gets it from the cache."""

    record: Any
    """None after a 404, or after a failure with nothing stale to serve."""
    lease: Lease
    fetched_at: float | None = None
    """A Unix time, for clients."""
    is_stale: bool = False
    failure: Failure | None = None
    own_error: NewError | None = None
    """What a reader raises if the failure was the gateway's, and not the source's."""


class CacheEntry(Struct):
    """A document, with what is needed to keep and refresh it."""

    document: CachedDocument
    kind: DocumentKind[Any, Any]
    package: str | None
    checked_at: float
    """When the source last gave or confirmed it."""
    fresh_until: float
    validator: Validator | None
    size: int
    shrinkable: Shrinkable | None
    shared_key: str
    fingerprint: str
    """Tells this state of the document from another."""
    is_outdated: bool = False
    """It is known to have changed, so it is served only in an outage."""
    last_failure: Failure | None = None


class Memory:
    """Entries within `size` bytes. `on_drop` hears of the bytes that it stops counting.

    Documents get a second chance, which evicts much as an LRU does while a read only sets a flag.
    What has been decoded from them is evicted apart, as that is large and quick to make again.
    """

    def __init__(
        self, size: int, listener: Listener, on_drop: Callable[[DocumentId, int], None]
    ) -> None:
        self._size = size
        self._listener = listener
        self._on_drop = on_drop
        self._entries: FIFOCache[DocumentId, CacheEntry] = FIFOCache(
            math.inf, lambda each: each.size
        )
        self._grown: FIFOCache[DocumentId, Shrinkable] = FIFOCache(math.inf, lambda x: x.grown_by)
        self._oversized: LRUCache[DocumentId, None] = LRUCache(_OVERSIZED_REMEMBERED)
        self._by_package: dict[str | None, dict[DocumentId, CacheEntry]] = {}
        self.by_kind: defaultdict[object, dict[Any, CachedDocument]] = defaultdict(dict)
        self.revocations = 0
        """Grows whenever a lease ends early, so that holders know when to check theirs."""

    def get(self, document: DocumentId) -> CacheEntry | None:
        return self._entries.get(document)

    def packages(self) -> list[str]:
        return [*filter(None, self._by_package)]

    def about(self, package: str | None) -> dict[DocumentId, CacheEntry]:
        return dict(self._by_package.get(package, {}))

    def put(self, key: DocumentKey, entry: CacheEntry) -> None:
        if (replaced := self._entries.get(key.id)) is not None:
            entry.document.lease.was_read = replaced.document.lease.was_read
            self._remove(key.id, replaced)
        if entry.shrinkable is not None:
            entry.shrinkable.on_growth = partial(self._count_growth, key.id)
        if entry.size > self._size:
            self._refuse(key, entry)
        else:
            self._entries[key.id] = self._by_package.setdefault(key.package, {})[key.id] = entry
            self.by_kind[key.id[0]][key.id[1]] = entry.document
            if entry.shrinkable is not None and entry.shrinkable.grown_by:
                self._grown[key.id] = entry.shrinkable
        self._make_room()

    def outdate(self, entry: CacheEntry) -> None:
        entry.is_outdated = True
        self._revoke(entry)

    def forget(self, package: str | None) -> None:
        """Drops a package's documents, or with None all documents."""
        for document, entry in (self.about(package) if package else dict(self._entries)).items():
            self._drop(document, entry)
        self._make_room()

    def _refuse(self, key: DocumentKey, entry: CacheEntry) -> None:
        self._revoke(entry)
        self._on_drop(key.id, entry.size)
        if self._size and key.id not in self._oversized:
            self._oversized[key.id] = None
            _log.warning(
                "%s is too large to keep in memory: it takes %.1f MiB. Raise --cache-size.",
                key.describe(),
                entry.size / MIB,
            )

    def _count_growth(self, document: DocumentId, part: Shrinkable, size: int) -> None:
        if (entry := self._entries.get(document)) is not None and entry.shrinkable is part:
            self._grown[document] = part
            self._make_room()
        else:
            self._on_drop(document, size)

    def _make_room(self) -> None:
        while (held := self._entries.currsize + self._grown.currsize) > self._size:
            if self._grown.currsize > self._size * SHARE_FOR_DECODED:
                self._grown.popitem()[1].shrink()
                continue
            document, entry = self._entries.popitem()
            if entry.document.lease.was_read:
                entry.document.lease.was_read = False
                self._entries[document] = entry
            else:
                self._drop(document, entry)
        self._listener.cache_resized("documents", held)

    def _drop(self, document: DocumentId, entry: CacheEntry) -> None:
        self._remove(document, entry)
        self._on_drop(document, entry.size + (entry.shrinkable.grown_by if entry.shrinkable else 0))

    def _remove(self, document: DocumentId, entry: CacheEntry) -> None:
        self._entries.pop(document, None)
        self._grown.pop(document, None)
        del self.by_kind[document[0]][document[1]]
        del self._by_package[entry.package][document]
        if not self._by_package[entry.package]:
            del self._by_package[entry.package]
        # Once a record is gone, a change in its document would go unnoticed.
        self._revoke(entry)

    def _revoke(self, entry: CacheEntry) -> None:
        entry.document.lease.expires_at = 0
        self.revocations += 1
