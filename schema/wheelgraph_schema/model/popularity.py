"""What the sources of download figures and dependents say about packages."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import force_setattr

from wheelgraph_schema.model.names import Name
from wheelgraph_schema.model.slips import MAX_SUGGESTIONS, SlipFinder

WELL_KNOWN = 5000
"""How many of the ranking's first names a name may be mistaken for."""

_TIMES_AS_POPULAR = 100
_MIN_DISTINCTIVE_LENGTH = 4


class ListedPackage(Struct, frozen=True):
    """A package in a list, with what the list itself knows about it."""

    name: Name
    summary: str | None = None
    monthly_downloads: int | None = None


class SearchPage(Struct, frozen=True):
    """Some hits of a search, and whether every name was searched."""

    hits: Sequence[ListedPackage]
    is_complete: bool
    has_ranking: bool
    """Whether a hit without downloads is known to have no rank."""


class Ranking(Struct, frozen=True):
    """The most downloaded packages in order, with their downloads in the last calendar month."""

    rows: Sequence[tuple[Name, int]]
    ranks: dict[Name, int]
    """By name, counted from 1."""
    well_known: SlipFinder = SlipFinder(())

    def __post_init__(self) -> None:
        # Not on first use, so that it is made off the event loop and counts in the record's size.
        force_setattr(self, "well_known", SlipFinder(name for name, _ in self.rows[:WELL_KNOWN]))

    def downloads_of(self, name: Name) -> int | None:
        return self.rows[rank - 1][1] if (rank := self.ranks.get(name)) else None

    def lookalikes_of(self, name: Name) -> list[ListedPackage]:
        """A few far more popular packages that are one slip from a name, in order."""
        least = (self.downloads_of(name) or 0) * _TIMES_AS_POPULAR
        near = (self.rows[position] for position in self.well_known.near(name))
        return [
            ListedPackage(other, None, downloads)
            for other, downloads in near
            if downloads > least
            # Many sound names are a letter from a short one, as sox and sip are from six.
            if len(other) >= _MIN_DISTINCTIVE_LENGTH or set(other) == set(name)
        ][:MAX_SUGGESTIONS]


class RecentDownloads(Struct, frozen=True):
    """A package's downloads over three periods that end with yesterday."""

    last_day: int | None = None
    last_week: int | None = None
    last_month: int | None = None


class Description(Struct, frozen=True):
    """The words by which a package can be found, besides its name."""

    name: str
    summary: str | None = None
    keywords: Sequence[str] = ()
