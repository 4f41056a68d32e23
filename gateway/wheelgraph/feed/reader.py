"""The one reader of the index's feed of new releases, which serves all of a worker's listeners."""

import asyncio
from collections import deque
from collections.abc import AsyncGenerator, Collection, Sequence
from contextvars import Context
from functools import partial
from itertools import dropwhile
from time import monotonic, time
from weakref import WeakSet

from cachetools import LRUCache

from wheelgraph.cache.documents import DocumentCache
from wheelgraph.runtime import clock
from wheelgraph.runtime.shortages import NewError, report_own_failure, shortage_in
from wheelgraph.settings import Settings
from wheelgraph.sources.base import Fetcher
from wheelgraph.transport.messages import FetchError, Validator
from wheelgraph_schema.documents.catalog import RELEASE_FEED
from wheelgraph_schema.model.errors import (
    NO_FEED,
    FeedGapError,
    LimitExceededError,
    ShuttingDownError,
    WheelgraphError,
)
from wheelgraph_schema.model.names import Name
from wheelgraph_schema.types.announcement import ReleaseAnnouncement

MAX_BACKLOG = 200
"""How many events a subscriber may still have to take when more arrive."""
SECONDS_TO_SETTLE = 60.0
"""When an announced package is expired once more, as a release can precede most of its files."""

_REMEMBERED = 20_000
"""More releases than a feed of the largest size can hold."""

Event = ReleaseAnnouncement | WheelgraphError
"""An error is sent in place of a release, and does not end the subscription."""


class _History:
    """The releases that the feed has shown, starting with those of a first reading."""

    def __init__(self, first: Sequence[ReleaseAnnouncement]) -> None:
        self._seen: LRUCache[tuple[Name, str], bool] = LRUCache(_REMEMBERED)
        self._start = min((each.published_at for each in first), default="")
        self.add(first)

    def add(self, feed: Sequence[ReleaseAnnouncement]) -> tuple[list[ReleaseAnnouncement], bool]:
        """The new releases in a reading, oldest first, and whether others may have been missed.

        Dates cannot tell what is new, as an older copy of the feed can follow a newer one. They
        only rule out the end of a copy that reaches further back than the first reading did.
        """
        knew_some, new = bool(self._seen), []
        for each in dropwhile(lambda each: each.published_at < self._start, reversed(feed)):
            if (key := (each.package_name, each.version)) not in self._seen:
                new.append(each)
            self._seen[key] = True
        return new, knew_some and 0 < len(new) == len(feed)


class _Subscriber:
    """The events that one subscription has yet to take."""

    def __init__(self, names: Collection[Name] | None) -> None:
        self._names = names
        self._backlog: deque[Event] = deque()
        self._ended_by: WheelgraphError | None = None
        self._has_news = asyncio.Event()

    def wants(self, announcement: ReleaseAnnouncement) -> bool:
        return self._names is None or announcement.package_name in self._names

    def put(self, events: Sequence[Event]) -> None:
        if not events or self._ended_by is not None:
            return
        if len(self._backlog) > MAX_BACKLOG:
            problem = f"The subscription was ended, as it fell over {MAX_BACKLOG} events behind."
            self.end(LimitExceededError(problem, "subscription-backlog"))
        else:
            self._backlog.extend(events)
            self._has_news.set()

    def end(self, reason: WheelgraphError) -> None:
        self._ended_by = reason
        self._backlog.clear()
        self._has_news.set()

    async def get(self) -> Event:
        while not self._backlog:
            if self._ended_by is not None:
                raise self._ended_by
            self._has_news.clear()
            await self._has_news.wait()
        return self._backlog.popleft()


class ReleaseFeed:
    """Reads the feed while anyone subscribes, or all the time with `--watch-releases`.

    It asks the fetcher itself, as a cached copy would make releases late and hide an outage.
    """

    def __init__(self, documents: DocumentCache, fetcher: Fetcher, settings: Settings) -> None:
        self._documents = documents
        self._fetcher = fetcher
        self._settings = settings
        self._key = documents.registry.key(RELEASE_FEED, None)
        # Weak, as a subscription that is refused never runs the `finally` of its events.
        self._subscribers: WeakSet[_Subscriber] = WeakSet()
        self.latest: Sequence[ReleaseAnnouncement] = ()
        self._unsettled: deque[tuple[float, set[Name]]] = deque()
        self._reader: asyncio.Task[None] | None = None

    def start(self) -> None:
        """Starts to read, unless that is under way."""
        if self._reader is None or self._reader.done():
            self._history: _History | None = None
            self._validator: Validator | None = None
            self._failure: NewError | None = None
            self._has_tried = asyncio.Event()
            # An empty context, as it belongs to no request's logs or trace.
            self._reader = asyncio.create_task(self._keep_reading(), context=Context())

    async def subscribe(self, names: Collection[Name] | None) -> AsyncGenerator[Event, None]:
        """The events from now on. Raises if the feed has not once been read."""
        self.start()
        await self._has_tried.wait()
        if self._history is None:
            raise (self._failure or ShuttingDownError)()
        subscriber = _Subscriber(names)
        if self._failure is not None:
            subscriber.put([self._failure()])
        self._subscribers.add(subscriber)  # Before the response's headers can go out.
        return self._events(subscriber)

    async def _events(self, subscriber: _Subscriber) -> AsyncGenerator[Event, None]:
        try:
            while True:
                yield await subscriber.get()
        finally:
            self._subscribers.discard(subscriber)

    async def _keep_reading(self) -> None:
        while True:
            while self._unsettled and self._unsettled[0][0] <= monotonic():
                self._expire(self._unsettled.popleft()[1])
            try:
                await self._read()
            except Exception as error:
                self._report_failure(error)
            finally:
                self._has_tried.set()
            # Also when nobody is left, so that clients who come and go cause no extra requests.
            await asyncio.sleep(self._settings.feed_interval)
            if not (self._subscribers or self._settings.watch_releases):
                self.latest = ()
                return

    async def _read(self) -> None:
        result = await self._fetcher.fetch(self._key, self._validator)
        if result.status != 304:
            feed, _ = await self._key.read(result)
            if feed is None:
                raise FetchError(NO_FEED)
            self._validator = result.validator
            self._announce(feed)
        self._failure = None

    def _announce(self, feed: Sequence[ReleaseAnnouncement]) -> None:
        if self._history is None:
            self._history = _History(feed)
            self._set_latest(feed)
            for each in feed:
                self._documents.expire(each.package_name, each.published_by)
            return
        new, has_gap = self._history.add(feed)
        self._expire(names := {each.package_name for each in new})
        if names:
            self._set_latest(feed)
            self._unsettled.append((monotonic() + SECONDS_TO_SETTLE, names))
        if has_gap:
            self._tell_all(FeedGapError)
        for subscriber in self._subscribers:
            subscriber.put([each for each in new if subscriber.wants(each)])

    def _set_latest(self, feed: Sequence[ReleaseAnnouncement]) -> None:
        self.latest = feed
        if (cached := self._documents.memory.get(self._key.id)) is not None:
            self._documents.memory.outdate(cached)  # And so the responses that were built on it.

    def _expire(self, names: Collection[Name]) -> None:
        for name in names:
            self._documents.expire(name, time())

    def _report_failure(self, error: Exception) -> None:
        if isinstance(error, FetchError) and not shortage_in(error):
            self._documents.listener.fetch_failed(self._key.unavailable(error.reason))
            interval = self._settings.feed_interval
            next_reading = clock.now() + (error.pause // interval + 1) * interval
            failure: NewError = partial(self._key.unavailable, error.reason, next_reading)
        else:
            failure = report_own_failure(error)
        if self._failure is None:
            self._tell_all(failure)
        self._failure = failure

    def _tell_all(self, new_error: NewError) -> None:
        for subscriber in self._subscribers:
            subscriber.put([new_error()])

    async def aclose(self) -> None:
        for subscriber in self._subscribers:
            subscriber.end(ShuttingDownError())
        if self._reader is not None:
            self._reader.cancel()
            await asyncio.wait([self._reader])
            self._reader = None
