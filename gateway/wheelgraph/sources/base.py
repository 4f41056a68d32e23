"""The classes that a source extends. docs/extending.md shows how to add one."""

import logging
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from contextvars import ContextVar
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

from wheelgraph.runtime import clock
from wheelgraph.runtime.shortages import shortage_in
from wheelgraph.runtime.threads import off_loop_if_large
from wheelgraph.runtime.work import checkpoint
from wheelgraph.settings import Settings
from wheelgraph.sources.sizes import deep_size
from wheelgraph.transport.messages import NOT_THE_DOCUMENT, FetchError, FetchResult, Send, Validator
from wheelgraph_schema.context import Document
from wheelgraph_schema.model.errors import TURNED_OFF, UpstreamUnavailableError
from wheelgraph_schema.model.urls import origin_of

K = TypeVar("K")
T = TypeVar("T")

DAY = 86400

_log = logging.getLogger(__name__)

on_probable_404: ContextVar[Callable[[], object]] = ContextVar("404", default=lambda: None)
"""What a fetch calls when only a further request is left to confirm that a document is missing."""


class Rate(NamedTuple):
    """The number of requests that a source allows in any period of so many seconds."""

    requests: int
    seconds: float


class Source(ABC):
    """A service that documents come from, as the settings configure it."""

    name: str
    """Its name in capitals, as in errors, metrics, cache keys and snapshots."""
    label: str
    """Its name in a sentence."""
    is_enabled = True
    why_off = TURNED_OFF
    """The reason that a field gives while the source is not enabled."""
    concurrency = 6
    rates: tuple[Rate, ...] = ()
    """Its limits on requests, with the longest period first."""
    credentials: tuple[str, str] | None = None
    forbidden_means_missing = False
    variant: Hashable = None
    """Any further settings that change what its documents say. They are part of cache keys."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    @property
    @abstractmethod
    def url(self) -> str:
        """Its address, without credentials. Those are sent to this origin alone."""

    @abstractmethod
    def kinds(self) -> "Sequence[DocumentKind[Any, Any]]":
        """The kinds of document that it serves."""


class Shrinkable:
    """The part of a record that grows as it is read, and can give that memory back."""

    grown_by = 0
    on_growth: "Callable[[Shrinkable, int], None] | None" = None
    """The cache sets this, to count the bytes."""

    def grow(self, size: int) -> None:
        self.grown_by += size
        if self.on_growth is not None:
            self.on_growth(self, size)

    def shrink(self) -> None:
        self.grown_by = 0


class DocumentKind(ABC, Generic[K, T]):
    """The way to fetch, parse and keep one kind of document, with keys `K` and records `T`."""

    document: Document[K, T]
    is_served_while_revalidating = True
    """False makes readers of an expired copy wait for the source, unless that is down."""
    changes_with_releases = True
    """Whether the news of a package's release makes its copy outdated."""
    is_batched = False
    """Whether `fetch` uses `current_batch`. Such a document does not count as a fetch."""
    timeout_factor: float = 1
    """Its time-out, as a multiple of `--upstream-timeout`. Above 1, a request stops waiting for it
    in time to answer without it."""
    if_not_in_snapshot: FetchResult | None = None
    """What a snapshot that lacks the document answers. With None, it fails."""

    def __init__(self, source: Source, document: Document[K, T] | None = None) -> None:
        """`document` is for a kind that several sources serve. Others set it on their class."""
        self.source = source
        if document is not None:
            self.document = document

    @abstractmethod
    async def fetch(self, key: K, send: Send) -> FetchResult:
        """Requests the document through `send`, which adds the retries and the credentials."""

    @abstractmethod
    def parse(self, key: K, result: FetchResult) -> T | None:
        """The record in a 200, or None if that amounts to a 404. Raises `FetchError`."""

    def is_slow_to_parse(self, result: FetchResult) -> bool:
        """Whether to parse a large body in a thread, so that other requests are not held up."""
        return True

    def size(self, record: T, result: FetchResult) -> int:
        """The bytes that a record holds, with any growth that it does not report itself."""
        return deep_size(record)

    def shrinkable_part(self, record: T) -> Shrinkable | None:
        """The part of a record that reports its growth, if it has one."""
        return None

    def lifetime(self, key: K, ttl: float) -> float:
        """For how many seconds a record is fresh, given `--ttl`."""
        return ttl

    def lifetime_of_404(self, not_found_ttl: float) -> float:
        return not_found_ttl

    def package(self, key: K) -> str | None:
        """The normalized name of the package that the document is about, if there is one."""
        return None

    def detail(self, key: K) -> str:
        """Text that tells the document from others of its kind and package, as in a file name."""
        return "" if key is None else str(key)

    def location(self, key: K) -> str | None:
        """The document's address, if another document gave it. It may be on another host."""
        return None


class PackageDocumentKind(DocumentKind[K, T]):
    """A kind whose key is a package's name, or a tuple of that and a version or a file name."""

    def package(self, key: K) -> str:
        return str(key[0] if isinstance(key, tuple) else key)

    def detail(self, key: K) -> str:
        return str(key[1]) if isinstance(key, tuple) else ""


class DocumentKey:
    """One document, with all that the caches and the fetchers need to know about it."""

    def __init__(self, kind: DocumentKind[Any, Any], key: Hashable) -> None:
        self.source, self.kind, self.key = kind.source, kind, key
        self.id = (kind.document, key)
        self.package, self.detail = kind.package(key), kind.detail(key)

    @property
    def timeout(self) -> float:
        return self.source.settings.upstream_timeout * self.kind.timeout_factor

    @property
    def group(self) -> Hashable:
        """The key under which it shares connections: its file host, or else its package.

        One group can hold only some of the connections, in case all its requests hang.
        """
        location = self.kind.location(self.key)
        if location and (host := origin_of(location)) != origin_of(self.source.url):
            return host
        return self.package or self.id

    def describe(self) -> str:
        """Its name at the start of a sentence."""
        subject = " ".join(filter(None, (self.package, self.detail)))
        about = f" about {subject}" if subject else ""
        return f"{self.source.label}'s {self.kind.document.name} document{about}"

    def unavailable(self, reason: str, retry_at: float = 0) -> UpstreamUnavailableError:
        """Its error. Until `retry_at`, by `clock.now`, the source will not be asked for it."""
        error = UpstreamUnavailableError(self.source.name, self.source.label, self.package, reason)
        if (seconds := retry_at - clock.now()) > 0:
            error.extensions["retryAfter"] = math.ceil(seconds)
        return error

    async def read(self, result: FetchResult) -> tuple[Any, int]:
        """The record, or None for a 404, and its size. Raises `FetchError`."""

        def parse() -> tuple[Any, int]:
            try:
                record = None if result.status == 404 else self.kind.parse(self.key, result)
            except Exception as error:
                if isinstance(error, FetchError) or shortage_in(error):
                    raise
                # The document is malformed in a way that its parser did not foresee.
                _log.exception("%s could not be parsed", self.describe())
                raise FetchError(NOT_THE_DOCUMENT) from None
            return record, 0 if record is None else self.kind.size(record, result)

        await checkpoint()
        size = len(result.body) if self.kind.is_slow_to_parse(result) else 0
        return await off_loop_if_large(parse, size)


class Fetcher(Protocol):
    """Where documents come from: the network or a snapshot."""

    async def fetch(self, key: DocumentKey, validator: Validator | None) -> FetchResult:
        """The source's answer for a document. Raises `FetchError`."""

    async def aclose(self) -> None: ...
