"""The versions that an advisory affects, by OSV's evaluation rules and in PEP 440's order."""

from bisect import bisect
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from wheelgraph_schema.model.versions import (
    read_specifier,
    read_version,
    satisfies,
    version_key,
)


@dataclass(frozen=True, order=True, slots=True)
class _Bound:
    """A place in the order of versions: just before one, or just after it."""

    key: tuple[object, ...]
    is_after: bool = False
    version: str = field(default="", compare=False)

    @staticmethod
    def at(version: str, *, is_after: bool = False) -> "_Bound":
        parsed = read_version(version)
        # 1.0+cpu is a build of 1.0, and has its vulnerabilities.
        public = parsed.public if parsed and parsed.local else version
        return _Bound((1, read_version(public)) if parsed else (0, public), is_after, public)


_LOWEST, _HIGHEST = _Bound((-1,)), _Bound((2,))
_EVENTS = ("introduced", "fixed", "last_affected", "limit")


class Interval(NamedTuple):
    """The versions between two bounds."""

    start: _Bound
    end: _Bound

    def specifier(self) -> str:
        start, end = read_version(self.start.version), read_version(self.end.version)
        if end is None:
            return f">={start or 0}"
        if start == end:
            return f"=={end}"
        below = f"{'<=' if self.end.is_after else '<'}{end}"
        return f">={start},{below}" if start else below


ALL_VERSIONS = Interval(_LOWEST, _HIGHEST)


def read_range(events: Sequence[tuple[str, str]]) -> tuple[list[Interval], list[Interval]]:
    """The intervals of one OSV range, and those of which it cannot be told.

    Its events are kinds with versions. They may be in any order, but a version that is not
    PEP 440 has no place in that, so its interval is known only by the event beside it.
    """
    if all(map(_is_readable, events)) and any(kind == "introduced" for kind, _ in events):
        return [*_intervals_of(events)], []
    pairs: list[list[tuple[str, str]]] = []
    for event in events:
        if event[0] == "introduced" or not pairs:
            pairs.append([])
        pairs[-1].append(event)
    known: list[Interval] = []
    unknown: list[Interval] = []
    for pair in pairs:
        readable = [*filter(_is_readable, pair)]
        if not readable or readable[0][0] != "introduced":
            readable.insert(0, ("introduced", "0"))
        (known if readable == pair else unknown).extend(_intervals_of(readable))
    return known, unknown


def _is_readable(event: tuple[str, str]) -> bool:
    return event == ("limit", "*") or (event[0] in _EVENTS and read_version(event[1]) is not None)


def _intervals_of(events: Sequence[tuple[str, str]]) -> Iterator[Interval]:
    limits = [_HIGHEST if v == "*" else _Bound.at(v) for kind, v in events if kind == "limit"]
    limit = max(limits, default=_HIGHEST)
    starts = {_LOWEST if v == "0" else _Bound.at(v) for kind, v in events if kind == "introduced"}
    ends = {_Bound.at(v) for kind, v in events if kind == "fixed"}
    ends |= {_Bound.at(v, is_after=True) for kind, v in events if kind == "last_affected"}
    start = None
    # Where one interval ends just as another starts, nothing changes.
    for bound in sorted(each for each in starts ^ ends if each < limit):
        if bound in starts:
            start = start or bound
        elif start:
            yield Interval(start, bound)
            start = None
    if start:
        yield Interval(start, limit)


class AffectedVersions:
    """The versions that lie in any of some intervals, or are listed beside them.

    Of the others, those in the `unknown` intervals may or may not be affected.
    """

    def __init__(
        self, intervals: Iterable[Interval], listed: Iterable[str], unknown: Sequence[Interval]
    ) -> None:
        self.intervals = united = _unite(intervals)
        self._bounds = [bound for interval in united for bound in interval]
        self._unknown = unknown
        ranges = [interval.specifier() for interval in united]
        # A prerelease of the fix is among these: OSV counts 2.0rc1 as below 2.0, and <2.0 does not.
        self.listed = others = sorted(_matched_by_none(ranges, set(listed)), key=version_key)
        self._others = frozenset(map(_Bound.at, others))
        self.specifiers = (*ranges, *filter(None, map(_exactly, others)))

    def __contains__(self, version: str) -> bool:
        bound = _Bound.at(version)
        return bisect(self._bounds, bound) % 2 == 1 or bound in self._others

    def is_unknown(self, version: str) -> bool:
        is_inside = any(start <= _Bound.at(version) < end for start, end in self._unknown)
        return is_inside and version not in self

    def last_affected(self) -> list[str]:
        """The last version of each interval that ends with one, and not with a fix."""
        return [end.version for _, end in self.intervals if end.is_after]


def _unite(intervals: Iterable[Interval]) -> list[Interval]:
    united: list[Interval] = []
    for interval in sorted(intervals):
        if united and interval.start <= united[-1].end:
            united[-1] = Interval(united[-1].start, max(united[-1].end, interval.end))
        else:
            united.append(interval)
    return united


def _matched_by_none(ranges: Iterable[str], versions: Iterable[str]) -> Iterable[str]:
    for specifier in map(read_specifier, ranges):
        versions = [version for version in versions if not satisfies(version, specifier)]
    return versions


def _exactly(version: str) -> str | None:
    specifier = f"=={version}" if read_version(version) else f"==={version}"
    return specifier if read_specifier(specifier) else None
