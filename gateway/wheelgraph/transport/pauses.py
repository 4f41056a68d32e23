"""The pauses that a source asked for with 429 or `Retry-After`."""

import time
from collections.abc import Hashable
from datetime import UTC
from email.utils import parsedate_to_datetime

import httpx
from cachetools import LRUCache

from wheelgraph.transport.breaker import Attempt

PAUSE_AFTER_A_BARE_429 = 1.0
LONGEST_PAUSE = 3600.0


class Pauses:
    """Until when each host and each document is to be left alone."""

    def __init__(self) -> None:
        self._until: LRUCache[Hashable, float] = LRUCache(1024)

    def seconds_left(self, attempt: Attempt) -> float:
        if not self._until:
            return 0
        until = max(self._until.get(attempt.host, 0), self._until.get(attempt.document, 0))
        return max(until - time.monotonic(), 0)

    def note(self, attempt: Attempt, response: httpx.Response) -> None:
        is_rate_limit = response.status_code == 429
        seconds = _retry_after(response.headers)
        if seconds is None:
            seconds = PAUSE_AFTER_A_BARE_429 if is_rate_limit else 0
        if seconds > 0:
            # A rate limit is the host's word to us; a 503 may be about this document alone.
            key = attempt.host if is_rate_limit else attempt.document
            until = time.monotonic() + min(seconds, LONGEST_PAUSE)
            self._until[key] = max(until, self._until.get(key, 0))


def _retry_after(headers: httpx.Headers) -> float | None:
    text = headers.get("retry-after", "").strip()
    if text.isascii() and text.replace(".", "", 1).isdigit():
        return float(text)
    if (moment := _read_date(text)) is None:
        return None
    # By the source's own clock, which need not agree with ours.
    return moment - (_read_date(headers.get("date", "")) or time.time())


def _read_date(text: str) -> float | None:
    try:
        moment = parsedate_to_datetime(text)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        return None
