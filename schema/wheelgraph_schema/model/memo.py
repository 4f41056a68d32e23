"""Caches of parsed text, bounded by memory, since a client chooses how long each text is."""

from collections.abc import Callable
from typing import TypeVar

K = TypeVar("K")
V = TypeVar("V")


class _Memo(dict[K, V]):
    def __init__(self, compute: Callable[[K], V], kib: int, size_of: Callable[[K], int]) -> None:
        self._compute = compute
        self._size_of = size_of
        self._capacity = kib * 1024
        self._size = 0

    def __missing__(self, key: K) -> V:
        value, size = self._compute(key), self._size_of(key)
        if size <= self._capacity:
            if self._size + size > self._capacity:
                self.cache_clear()
            self._size += size
            self[key] = value
        return value

    def cache_clear(self) -> None:
        self.clear()
        self._size = 0


def memoize(compute: Callable[[K], V], *, kib: int, size_of: Callable[[K], int]) -> dict[K, V]:
    """A function's results by argument, as a dict that fills itself. A hit needs no Python call.

    `size_of` says how many bytes an entry with that key can hold at worst. When the entries reach
    `kib`, all are forgotten.
    """
    return _Memo(compute, kib, size_of)
