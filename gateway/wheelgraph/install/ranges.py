"""Ranges of versions, and their intersections."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from msgspec import Struct

from wheelgraph_schema.model.memo import memoize
from wheelgraph_schema.model.versions import read_specifier

if TYPE_CHECKING:
    from wheelgraph.install.requirements import Candidate
    from wheelgraph.install.versions import Bits, VersionList


class Range(Struct, frozen=True, cache_hash=True):
    """The versions that a requirement allows, and how narrow they are."""

    clauses: frozenset[tuple[str, str]] = frozenset()
    """The operators of its specifier, each with its version."""
    exactly: "Candidate | None" = None
    """Set in place of `clauses` on the tie between `name[extra]` and `name`."""
    is_limited: bool = False
    is_pinned: bool = False
    is_capped: bool = False
    names_prerelease: bool = False


def _read_range(text: str | None) -> Range:
    if (specifier := read_specifier(text)) is None:
        return Range()
    kinds = {(clause.operator, clause.version.endswith(".*")) for clause in specifier}
    return Range(
        frozenset((clause.operator, clause.version) for clause in specifier),
        is_limited=True,
        is_pinned=any(op in ("==", "===") and not is_prefix for op, is_prefix in kinds),
        is_capped=any(op in ("<", "<=", "~=") for op, _ in kinds) or ("==", True) in kinds,
        names_prerelease=bool(specifier.prereleases),
    )


_ranges = memoize(_read_range, kib=2560, size_of=lambda text: 400 + 40 * len(text or ""))
read_range: Callable[[str | None], Range] = _ranges.__getitem__


class Intersection:
    """The versions that several ranges all allow, as a linked list with the newest range first.

    Each link sums up those before it, so a further range costs the same however many there are.
    """

    def __init__(self, versions: "VersionList", newest: Range, earlier: "Intersection | None"):
        self._versions = versions
        self._newest = newest
        self._earlier = earlier
        self.bits: Bits = versions.in_range(newest) & (earlier.bits if earlier else versions.all)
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
                rest = Intersection(self._versions, each, rest)
        return rest
