"""Counts for Prometheus, kept in a flat row of numbers for each worker and summed when scraped.

The client library's own counters take a lock, and with workers a file write too: several times
what a cached request can spare. Every label is known in advance, so each series has a fixed cell.
"""

import itertools
from bisect import bisect_left
from collections.abc import Iterable, Iterator, MutableSequence, Sequence
from typing import TYPE_CHECKING, TypeVar, get_args

from wheelgraph.telemetry.events import CacheName, CacheOutcome, Listener, UpstreamOutcome
from wheelgraph_schema.model.errors import UpstreamUnavailableError

if TYPE_CHECKING:
    from prometheus_client import Metric

BUCKETS = (0.0001, 0.00025, 0.001, 0.0025, 0.01, 0.025, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 60.0)
STATUSES = (200, 304, 400, 401, 403, 405, 406, 408, 413, 414, 415, 429, 431, 500, 503)
ERROR_CODES = (
    "GRAPHQL_PARSE_FAILED",
    "GRAPHQL_VALIDATION_FAILED",
    "BAD_REQUEST",
    "BAD_USER_INPUT",
    "UPSTREAM_UNAVAILABLE",
    "LIMIT_EXCEEDED",
    "OVERLOADED",
    "RATE_LIMITED",
    "CLIENT_LEFT",
    "UNAUTHENTICATED",
    "PERSISTED_QUERY_NOT_FOUND",
    "QUERY_NOT_TRUSTED",
    "FEED_GAP",
    "SHUTTING_DOWN",
    "INTERNAL_SERVER_ERROR",
)

_OTHER = "other"
_HISTOGRAM = len(BUCKETS) + 1

K = TypeVar("K")
Row = MutableSequence[float]

_cells = itertools.count()


def _allot(labels: Iterable[K], width: int = 1) -> dict[K, int]:
    """The first of `width` new cells for each label."""
    return {label: min(itertools.islice(_cells, width)) for label in labels}


# One cell counts both the status and the bucket.
_REQUESTS = _allot([*STATUSES, _OTHER], _HISTOGRAM)
_REQUEST_SECONDS = next(_cells)
_ERRORS = _allot([*ERROR_CODES, _OTHER])
_READS = {cache: _allot(get_args(CacheOutcome)) for cache in get_args(CacheName)}
_SIZES = _allot(["documents", "responses"])
_SUBSCRIPTIONS = next(_cells)
_SOURCES_START = next(_cells)
# Each source has a block of cells, and these are places in it.
_OUTCOMES = {outcome: place for place, outcome in enumerate(get_args(UpstreamOutcome))}
_FAILURES, _SECONDS, _FIRST_BUCKET = range(len(_OUTCOMES), len(_OUTCOMES) + 3)
_PER_SOURCE = _FIRST_BUCKET + _HISTOGRAM


def row_size(sources: Sequence[str]) -> int:
    return _SOURCES_START + len(sources) * _PER_SOURCE


def forget_gauges(row: Row) -> None:
    """Clears a dead worker's gauges. Its counts stay, and its successor adds to them."""
    for cell in (*_SIZES.values(), _SUBSCRIPTIONS):
        row[cell] = 0


class Metrics(Listener):
    """The listener that counts. Each worker writes to its own row alone, so none needs a lock."""

    def __init__(
        self, sources: Sequence[str], rows: Sequence[Row] | None = None, own: int = 0
    ) -> None:
        self._blocks = {
            name: _SOURCES_START + place * _PER_SOURCE for place, name in enumerate(sources)
        }
        self._rows = rows or [[0.0] * row_size(sources)]
        self._row = self._rows[own]

    def request_finished(self, status: int, seconds: float) -> None:
        row = self._row
        try:
            row[_REQUESTS[status] + bisect_left(BUCKETS, seconds)] += 1.0
        except KeyError:
            row[_REQUESTS[_OTHER] + bisect_left(BUCKETS, seconds)] += 1.0
        row[_REQUEST_SECONDS] += seconds

    def error_reported(self, code: str) -> None:
        self._row[_ERRORS.get(code, _ERRORS[_OTHER])] += 1.0

    def subscriptions_changed(self, count: int) -> None:
        self._row[_SUBSCRIPTIONS] = count

    def cache_read(self, cache: CacheName, outcome: CacheOutcome, count: int = 1) -> None:
        self._row[_READS[cache][outcome]] += count

    def cache_resized(self, cache: CacheName, size: float) -> None:
        self._row[_SIZES[cache]] = size

    def upstream_finished(self, source: str, outcome: UpstreamOutcome, seconds: float) -> None:
        block = self._blocks[source]
        self._row[block + _OUTCOMES[outcome]] += 1.0
        if outcome != "skipped":
            self._row[block + _FIRST_BUCKET + bisect_left(BUCKETS, seconds)] += 1.0
            self._row[block + _SECONDS] += seconds

    def fetch_failed(self, error: UpstreamUnavailableError) -> None:
        self._row[self._blocks[error.extensions["source"]] + _FAILURES] += 1.0

    def exposition(self) -> bytes:
        """The counts in Prometheus' text format."""
        from prometheus_client import generate_latest  # Slow to import.

        return generate_latest(self)

    def collect(self) -> "Iterator[Metric]":
        """Makes this a collector, in the client library's terms."""
        totals = [sum(column) for column in zip(*self._rows, strict=True)]
        yield from _counts(totals, self._blocks)
        yield from _histograms(totals, self._blocks)


def _counts(totals: list[float], blocks: dict[str, int]) -> "Iterator[Metric]":
    from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily

    def family(
        name: str, meaning: str, labels: str, series: Iterable[tuple[object, ...]], width: int = 1
    ) -> "Metric":
        """A series is its labels' values, and then its first cell."""
        kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
        metric = kind(f"wheelgraph_{name}", meaning, labels=labels.split())
        for *values, cell in series:
            assert isinstance(cell, int)
            metric.add_metric([*map(str, values)], sum(totals[cell : cell + width]))
        return metric

    yield family("requests_total", "GraphQL requests.", "status", _REQUESTS.items(), _HISTOGRAM)
    yield family("errors_total", "Responses with an error of this code.", "code", _ERRORS.items())
    yield family("subscriptions", "Open subscriptions.", "", [(_SUBSCRIPTIONS,)])
    reads = [(cache, *each) for cache, cells in _READS.items() for each in cells.items()]
    yield family("cache_reads_total", "Look-ups in each cache.", "cache outcome", reads)
    yield family("cache_size_bytes", "Memory that each cache holds.", "cache", _SIZES.items())
    asked = [(s, o, at + place) for s, at in blocks.items() for o, place in _OUTCOMES.items()]
    yield family("upstream_requests_total", "Requests to the sources.", "source outcome", asked)
    failed = [(source, block + _FAILURES) for source, block in blocks.items()]
    yield family("fetch_failures_total", "Documents not had, after retries.", "source", failed)


def _histograms(totals: list[float], blocks: dict[str, int]) -> "Iterator[Metric]":
    from prometheus_client.core import HistogramMetricFamily

    def buckets(*starts: int) -> list[tuple[str, float]]:
        counts = (sum(totals[start + step] for start in starts) for step in range(_HISTOGRAM))
        return list(zip([*map(str, BUCKETS), "+Inf"], itertools.accumulate(counts), strict=True))

    yield HistogramMetricFamily(
        "wheelgraph_request_duration_seconds",
        "Time to answer a GraphQL request.",
        buckets(*_REQUESTS.values()),
        totals[_REQUEST_SECONDS],
    )
    upstream = HistogramMetricFamily(
        "wheelgraph_upstream_duration_seconds", "Time for a source to answer.", labels=["source"]
    )
    for source, block in blocks.items():
        upstream.add_metric([source], buckets(block + _FIRST_BUCKET), totals[block + _SECONDS])
    yield upstream
