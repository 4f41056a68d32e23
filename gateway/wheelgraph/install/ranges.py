"""Ranges of versions, and their intersections."""

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

from msgspec import Struct

from wheelgraph_schema.model.memo import memoize
from wheelgraph_schema.model.versions import read_specifier, read_version, satisfies

if TYPE_CHECKING:
    from wheelgraph.install.requirements import Candidate


class Range(Struct, frozen=True, cache_hash=True):
    """The versions that a requirement allows, and how narrow they are."""

    specifier: str | None = None
    exactly: "Candidate | None" = None
    """Set in place of `specifier` on the tie between `name[extra]` and `name`."""
    is_limited: bool = False
    is_pinned: bool = False
    is_capped: bool = False
    names_prerelease: bool = False

    def allows(self, version: str) -> bool:
        if self.exactly is not None:
            return version == self.exactly.release.version
        return self.specifier is None or _is_in[version, self.specifier]


def _read_range(text: str | None) -> Range:
    if (specifier := read_specifier(text)) is None:
        return Range()
    clauses = {(clause.operator, clause.version.endswith(".*")) for clause in specifier}
    return Range(
        text,
        is_limited=True,
        is_pinned=any(op in ("==", "===") and not is_prefix for op, is_prefix in clauses),
        is_capped=any(op in ("<", "<=", "~=") for op, _ in clauses) or ("==", True) in clauses,
        names_prerelease=bool(specifier.prereleases),
    )


_ranges = memoize(_read_range, kib=1024, size_of=lambda text: 280 + 4 * len(text or ""))
read_range: Callable[[str | None], Range] = _ranges.__getitem__

_is_in: dict[tuple[str, str], bool] = memoize(
    lambda pair: satisfies(pair[0], read_specifier(pair[1])),
    kib=1536,
    size_of=lambda pair: 200 + 4 * sum(map(len, pair)),
)


class Intersection:
    """The versions that several ranges all allow, as a linked list with the newest range first.

    Each link remembers its answers, so a further range costs the same however many came before.
    """

    def __init__(self, newest: Range, earlier: "Intersection | None") -> None:
        self._newest = newest
        self._earlier = earlier
        self._answers: dict[str, bool] = {}
        rest = earlier or newest
        self.exactly: Candidate | None = rest.exactly or newest.exactly
        self.is_pinned: bool = rest.is_pinned or newest.is_pinned
        self.is_capped: bool = rest.is_capped or newest.is_capped
        self.is_limited: bool = rest.is_limited or newest.is_limited
        self.names_prerelease: bool = rest.names_prerelease or newest.names_prerelease

    def __iter__(self) -> Iterator[Range]:
        link: Intersection | None = self
        while link is not None:
            yield link._newest
            link = link._earlier

    def without(self, dropped: Range) -> "Intersection | None":
        """The intersection of the other ranges, if there are any."""
        rest = None
        for each in reversed(list(self)):
            if each != dropped:
                rest = Intersection(each, rest)
        return rest

    def allows(self, version: str) -> bool:
        link: Intersection | None = self
        answer, asked = True, []
        while link is not None and answer:
            if version in link._answers:
                answer = link._answers[version]
                break
            asked.append(link)
            answer, link = link._newest.allows(version), link._earlier
        for each in asked:
            each._answers[version] = answer
        return answer


Ranges = Sequence[Range | Intersection]


def in_range(ascending: Sequence[str], ranges: Ranges) -> Iterator[str]:
    """The allowed versions, highest first. One that is not PEP 440 counts only if it is named."""
    for version in reversed(ascending):
        for each in ranges:
            if not each.allows(version):
                break
        else:
            if read_version(version) or any(each.is_pinned for each in ranges):
                yield version
