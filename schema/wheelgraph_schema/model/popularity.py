"""What the sources of download figures and dependents say about packages."""

from collections.abc import Sequence

from msgspec import Struct

from wheelgraph_schema.model.names import Name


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

    def downloads_of(self, name: Name) -> int | None:
        return self.rows[rank - 1][1] if (rank := self.ranks.get(name)) else None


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
