"""Relay paging over versions.

A cursor holds a position in the order, not an index, so it outlives the release that it came from.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from wheelgraph_schema.model.enums import ReleaseOrder
from wheelgraph_schema.model.errors import BadInputError, quoted
from wheelgraph_schema.model.keys import escape, pack, unpack
from wheelgraph_schema.model.memo import memoize
from wheelgraph_schema.model.times import Timestamp, read_timestamp
from wheelgraph_schema.model.versions import version_key

DEFAULT_PAGE_SIZE = 100
MAX_PAGE_SIZE = 1000

_DESCENDING = (ReleaseOrder.VERSION_DESC, ReleaseOrder.PUBLISHED_DESC)
_BY_DATE = (ReleaseOrder.PUBLISHED_DESC, ReleaseOrder.PUBLISHED_ASC)


class Position(NamedTuple):
    """A decoded cursor: a place in the order of releases."""

    version: str
    published_at: Timestamp | None


class Page(NamedTuple):
    """One page of versions, and whether there are more before and after it."""

    versions: Sequence[str]
    has_previous: bool
    has_next: bool


class Paging:
    """Validated Relay paging arguments, which select a page and make its cursors."""

    def __init__(
        self,
        order: ReleaseOrder,
        first: int | None,
        after: str | None,
        last: int | None,
        before: str | None,
    ) -> None:
        for argument, size in (("first", first), ("last", last)):
            if size is not None and not 0 <= size <= MAX_PAGE_SIZE:
                raise BadInputError(argument, f"a page holds 0 to 1,000 releases, not {size}.")
        if first is None and last is None:
            backward = before is not None and after is None
            first, last = (None, DEFAULT_PAGE_SIZE) if backward else (DEFAULT_PAGE_SIZE, None)
        self._first, self._last = first, last
        self._descending = order in _DESCENDING
        self.by_date = order in _BY_DATE
        self._after = None if after is None else self._read_cursor(after, "after")
        self._before = None if before is None else self._read_cursor(before, "before")

    def cursor(self, version: str, date_of: Callable[[str], Timestamp | None]) -> str:
        if self.by_date:
            return pack(f"published:{escape(version)}:{escape(date_of(version) or '')}")
        return pack(f"version:{escape(version)}")

    def _read_cursor(self, cursor: str, argument: str) -> Position:
        match unpack(cursor):
            case ["version", version] if version and not self.by_date:
                return Position(version, None)
            case ["published", version, date] if version and (not date or read_timestamp(date)):
                if self.by_date:
                    return Position(version, read_timestamp(date))
        raise BadInputError(
            argument, f"{quoted(cursor)} is not a cursor that `releases` gave for this order."
        )

    def _key(self, version: str, date: Timestamp | None) -> tuple[Any, ...]:
        if not self.by_date:
            return version_key(version)
        # Unknown dates come last whichever way the list is read.
        return ((date is None) != self._descending, date or "", version_key(version))

    def page(self, ascending: Sequence[str], date_of: Callable[[str], Timestamp | None]) -> Page:
        def key(version: str) -> tuple[Any, ...]:
            return self._key(version, date_of(version) if self.by_date else None)

        if self.by_date:
            ascending = sorted(ascending, key=key)
        total = len(ascending)
        start, end = 0, total
        if self._after is not None:
            mark = self._key(*self._after)
            start = (
                total - bisect_left(ascending, mark, key=key)
                if self._descending
                else bisect_right(ascending, mark, key=key)
            )
        if self._before is not None:
            mark = self._key(*self._before)
            end = (
                total - bisect_right(ascending, mark, key=key)
                if self._descending
                else bisect_left(ascending, mark, key=key)
            )
            end = max(start, end)
        if self._first is not None:
            end = min(end, start + self._first)
        if self._last is not None:
            start = max(start, end - self._last)
        if self._descending:
            return Page(ascending[total - end : total - start][::-1], start > 0, end < total)
        return Page(ascending[start:end], start > 0, end < total)


_Arguments = tuple[ReleaseOrder, int | None, str | None, int | None, str | None]

_pagings: dict[_Arguments, Paging] = memoize(
    lambda arguments: Paging(*arguments),
    kib=256,
    size_of=lambda arguments: 700 + 4 * sum(len(a) for a in arguments if isinstance(a, str)),
)
parse_paging: Callable[[_Arguments], Paging] = _pagings.__getitem__
