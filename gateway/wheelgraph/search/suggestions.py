"""Suggestions of popular names for a text with a slip in it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations

from rapidfuzz import process
from rapidfuzz.distance import OSA

from wheelgraph.search.words import split_words

MAX_SUGGESTIONS = 3

# A shorter text is two slips away from too many names that have nothing to do with it.
_MIN_LENGTH_FOR_TWO_SLIPS = 8
_MAX_SWAPPED_WORDS = 8


class Suggester:
    """The popular packages' names, kept in memory to be compared with a text."""

    def __init__(self, ranked: Iterable[tuple[int, str]]) -> None:
        """Takes ids and normalized names. A lower id means more downloads."""
        self._ids = {name: package_id for package_id, name in ranked}
        self._by_length: defaultdict[int, list[str]] = defaultdict(list)
        for name in self._ids:
            self._by_length[len(name)].append(name)
        self._words = {word for name in self._ids for word in name.split("-")}

    def suggest(self, text: str) -> list[int]:
        """The ids of the nearest names, by the number of slips and then by popularity."""
        words = split_words(text)
        typed = "-".join(words)
        if len(typed) < 2 or typed in self._ids:
            return []
        # Words that all occur in popular names, as in `django rest`, are likely spelled right.
        may_have_two = len(typed) >= _MIN_LENGTH_FOR_TWO_SLIPS and not self._words.issuperset(words)
        most = 2 if may_have_two else 1
        slips = {}
        for length in range(len(typed) - most, len(typed) + most + 1):
            names = self._by_length.get(length, [])
            for name, distance, _ in process.extract(
                typed, names, scorer=OSA.distance, score_cutoff=most, limit=None
            ):
                slips[self._ids[name]] = distance
        slips.update((self._ids[name], 1) for name in _swaps(words) if name in self._ids)
        nearest = sorted(slips, key=lambda package_id: (slips[package_id], package_id))
        return nearest[:MAX_SUGGESTIONS]


def _swaps(words: Sequence[str]) -> Iterator[str]:
    """The names that result when two of the words change places."""
    for first, second in combinations(range(min(len(words), _MAX_SWAPPED_WORDS)), 2):
        swapped = list(words)
        swapped[first], swapped[second] = words[second], words[first]
        yield "-".join(swapped)
