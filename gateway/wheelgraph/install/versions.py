"""A package's versions, and sets of them."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence

from wheelgraph.install.ranges import Range
from wheelgraph_schema.model.versions import parse_specifier, read_version, version_key

Bits = int
"""A set of one package's versions. Bit n stands for the nth lowest."""


class VersionList:
    """The versions of one package. Those in a range are found by bisection."""

    def __init__(self, ascending: Sequence[str]) -> None:
        self.ascending = ascending
        self._lowest_standard = bisect_left(ascending, True, key=lambda v: bool(read_version(v)))
        self.all: Bits = (1 << len(ascending)) - 1
        self.standard: Bits = self.all & (-1 << self._lowest_standard)
        """Those that are PEP 440. The others sort below them."""
        self._in_range: dict[Range, Bits] = {}

    def bit_of(self, version: str) -> Bits:
        return 1 << bisect_left(self.ascending, version_key(version), key=version_key)

    def descending(self, bits: Bits) -> Iterator[str]:
        while bits:
            position = bits.bit_length() - 1
            yield self.ascending[position]
            bits ^= 1 << position

    def rising(self, bits: Bits) -> Iterator[str]:
        while bits:
            lowest = bits & -bits
            yield self.ascending[lowest.bit_length() - 1]
            bits ^= lowest

    def in_range(self, wanted: Range) -> Bits:
        if (bits := self._in_range.get(wanted)) is None:
            bits = wanted.exactly.bit if wanted.exactly else self.all
            for operator, operand in wanted.clauses:
                bits &= self._in_clause(operator, operand)
            self._in_range[wanted] = bits
        return bits

    def in_ranges(self, ranges: Iterable[Range]) -> Bits:
        bits = self.all
        for each in ranges:
            bits &= self.in_range(each)
        return bits

    def eligible(self, *, is_pinned: bool) -> Bits:
        """The versions that may be chosen. One that is not PEP 440 counts only if it is pinned."""
        return self.all if is_pinned else self.standard

    def _in_clause(self, operator: str, operand: str) -> Bits:
        """The versions that one clause allows. They are adjacent, except with `!=` and `===`."""
        ascending = self.ascending
        if operator == "===":
            text = operand.lower()
            return sum(1 << n for n, version in enumerate(ascending) if version.lower() == text)
        if operator == "!=":
            return self.standard & ~self._in_clause("==", operand)
        specifier, start = parse_specifier(operator + operand), self._lowest_standard

        def allows(text: str) -> bool:
            return specifier.contains(read_version(text) or text, prereleases=True)

        if operator in (">", ">="):
            return self.all & (-1 << bisect_left(ascending, True, start, key=allows))
        if operator in ("==", "~="):
            lowest = version_key(operand.replace(".*", ".dev0"))[:2]
            start = bisect_left(ascending, lowest, start, key=version_key)
        end = bisect_left(ascending, True, start, key=lambda text: not allows(text))
        return (1 << end) - (1 << start)
