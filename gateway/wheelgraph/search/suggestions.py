"""Suggestions of popular names for a text with a slip in it."""

from collections.abc import Sequence

from wheelgraph.search.words import split_words
from wheelgraph_schema.model.popularity import WELL_KNOWN
from wheelgraph_schema.model.slips import MAX_SUGGESTIONS, SlipFinder, beginnings_near

# A shorter text is that near to too many names that have nothing to do with it.
_MIN_LENGTH_FOR_TWO_SLIPS = 8
_MIN_LENGTH_FOR_BEGINNINGS = 5


class Suggester:
    """The popular packages' names, kept in memory to be compared with a text."""

    def __init__(self, ranked: Sequence[tuple[int, str, int]]) -> None:
        """Takes ids, normalized names and downloads, the most downloaded first."""
        self._ranked = ranked
        names = [name for _, name, _ in ranked]
        self._finder = SlipFinder(names)
        self._names, self._well_known = set(names), names[:WELL_KNOWN]
        self._words = {word for name in names for word in name.split("-")}

    def suggest(self, text: str, hit_downloads: float) -> list[int]:
        """The ids of the nearest names, by the number of slips and then by popularity.

        None has fewer downloads than the text's most popular hit, which is then the likelier.
        """
        words = split_words(text)
        typed = "-".join(words)
        if len(typed) < 2 or typed in self._names:
            return []
        # Words that all occur in popular names, as in `django rest`, are likely spelled right.
        may_have_two = len(typed) >= _MIN_LENGTH_FOR_TWO_SLIPS and not self._words.issuperset(words)
        near = self._finder.near(typed, 2 if may_have_two else 1)
        if not near and not hit_downloads and len(typed) >= _MIN_LENGTH_FOR_BEGINNINGS:
            near = beginnings_near(typed, self._well_known)
        rows = (self._ranked[position] for position in near)
        return [each for each, _, downloads in rows if downloads >= hit_downloads][:MAX_SUGGESTIONS]
