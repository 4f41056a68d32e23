"""pypistats, which counts each package's downloads by day."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import date
from typing import Any, NamedTuple, TypeVar

from wheelgraph.sources import values
from wheelgraph.sources.base import DocumentKind, Rate, Source
from wheelgraph.sources.outside import DailyFigures, OutsideSource
from wheelgraph.transport.messages import NOT_THE_DOCUMENT, FetchError, FetchResult, Request, Send
from wheelgraph_schema.context import Document
from wheelgraph_schema.documents import catalog
from wheelgraph_schema.model.names import Name
from wheelgraph_schema.model.popularity import RecentDownloads
from wheelgraph_schema.types.downloads import DailyDownloads, DownloadShare

T = TypeVar("T")

_DAYS_IN_A_SHARE = 30
_MOST_DAYS = 366  # It keeps 180. The bound stops one wrong date from adding years of zeros.


class Pypistats(OutsideSource):
    """The service at pypistats.org. Its terms allow one fetch of each route in a day."""

    name, label = "PYPISTATS", "pypistats"
    setting = "pypistats_url"
    public_url = "https://pypistats.org"
    rates = (Rate(30, 60), Rate(5, 1))
    concurrency = 32  # The rates hold requests back, and what is past them must not queue first.

    def kinds(self) -> Sequence[DocumentKind[Any, Any]]:
        return [
            _Route(self, catalog.RECENT_DOWNLOADS, "recent", _read_recent),
            _Route(self, catalog.DAILY_DOWNLOADS, "overall?mirrors=false", _read_daily),
            _Route(self, catalog.DOWNLOADS_BY_PYTHON, "python_minor", _read_shares),
            _Route(self, catalog.DOWNLOADS_BY_SYSTEM, "system", _read_shares),
        ]


class _Route(DailyFigures[T]):
    """One of a package's routes. `read` makes the record of an answer's `data`."""

    def __init__(
        self,
        source: Source,
        document: Document[Name, T],
        route: str,
        read: Callable[[object], T | None],
    ) -> None:
        super().__init__(source, document)
        self._route, self._read = route, read

    async def fetch(self, key: Name, send: Send) -> FetchResult:
        # One try, as a retry would count against the rates.
        return await send(Request(f"{self.source.url}/api/packages/{key}/{self._route}", tries=1))

    def parse(self, key: Name, result: FetchResult) -> T | None:
        data = values.mapping(values.decode_json(result.body)).get("data")
        # Some routes answer so for a package that they do not know.
        return None if data == [] else self._read(data)


class _Row(NamedTuple):
    category: str | None
    day: int
    """As an ordinal."""
    downloads: int


def _read_recent(data: object) -> RecentDownloads:
    periods = ("last_day", "last_week", "last_month")
    counts = [values.count(values.mapping(data).get(period)) for period in periods]
    if counts == [None] * len(periods):
        raise FetchError(NOT_THE_DOCUMENT)
    return RecentDownloads(*counts)


def _read_daily(data: object) -> list[DailyDownloads]:
    rows = _latest(_MOST_DAYS, [row for row in _rows(data) if row.category == "without_mirrors"])
    counts = {row.day: row.downloads for row in rows}
    return [
        DailyDownloads(date=date.fromordinal(day).isoformat(), count=counts.get(day, 0))
        for day in range(min(counts), max(counts) + 1)
    ]


def _read_shares(data: object) -> list[DownloadShare]:
    totals: Counter[str | None] = Counter()
    for row in _latest(_DAYS_IN_A_SHARE, list(_rows(data))):
        totals[row.category] += row.downloads
    return [DownloadShare(label=label, count=count) for label, count in totals.most_common()]


def _rows(data: object) -> Iterator[_Row]:
    for row in values.objects(data):
        category, downloads = values.label(row.get("category")), values.count(row.get("downloads"))
        with suppress(ValueError):
            day = date.fromisoformat(str(row.get("date"))).toordinal()
            if downloads is not None:
                yield _Row(None if category == "null" else category, day, downloads)


def _latest(days: int, rows: list[_Row]) -> list[_Row]:
    """The rows of so many days, up to the last that has one."""
    if not rows:
        raise FetchError(NOT_THE_DOCUMENT)
    last = max(row.day for row in rows)
    return [row for row in rows if last - row.day < days]
