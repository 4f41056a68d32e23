"""The slips that turn one name into another, for search's suggestions and for look-alikes.

A slip is a character that is added, dropped, mistyped or swapped with the next. Other separators
count as one slip, and so does another order of the words.
"""

from collections.abc import Iterable, Mapping, Sequence

MAX_SUGGESTIONS = 3


class SlipFinder:
    """Normalized names that a text can be compared with. A name is known by its position."""

    def __init__(self, names: Iterable[str]) -> None:
        self._by_length: dict[int, dict[int, str]] = {}
        self._by_words: dict[str, tuple[int, ...]] = {}
        for position, name in enumerate(names):
            self._by_length.setdefault(len(name), {})[position] = name
            for key in _word_keys(name):
                self._by_words[key] = (*self._by_words.get(key, ()), position)

    def near(self, text: str, most: int = 1) -> list[int]:
        """The names that are up to `most` slips from a text, the nearest first."""
        slips: dict[int, int] = {}
        for length in range(len(text) - most, len(text) + most + 1):
            slips |= _count_slips(text, self._by_length.get(length, {}), most)
        for key in _word_keys(text):
            slips |= dict.fromkeys(self._by_words.get(key, ()), 1)
        return sorted(slips, key=lambda position: (slips[position], position))


def beginnings_near(text: str, names: Sequence[str]) -> list[int]:
    """The positions of the names whose beginning is one slip from a text."""
    found: set[int] = set()
    for length in range(len(text) - 1, len(text) + 2):
        found.update(_count_slips(text, [name[:length] for name in names], 1))
    return sorted(found)


def did_you_mean(names: Iterable[str]) -> str:
    return f"Did you mean {' or '.join(names)}?"


def lookalike_note(name: str, lookalikes: Iterable[str]) -> str:
    return f"{name} could be mistaken for the far more popular {' or '.join(lookalikes)}."


def _word_keys(name: str) -> set[str]:
    """A key that ignores the separators, and one that ignores the order of the words."""
    return {name.replace("-", ""), "-".join(sorted(name.split("-")))}


def _count_slips(text: str, names: Sequence[str] | Mapping[int, str], most: int) -> dict[int, int]:
    from rapidfuzz import distance, process  # Slow to import.

    found = process.extract(
        text, names, scorer=distance.OSA.distance, score_cutoff=most, limit=None
    )
    return {position: slips for _, slips, position in found}
