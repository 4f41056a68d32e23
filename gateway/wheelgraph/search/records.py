"""What goes into the search index, and what comes out of it."""

from collections.abc import Sequence

from msgspec import Struct


class Description(Struct, frozen=True):
    """The words by which a package can be found, besides its name."""

    name: str
    summary: str | None = None
    keywords: Sequence[str] = ()


class Hit(Struct, frozen=True):
    """A package that a search found or suggested, under its normalized name."""

    name: str
    summary: str | None
    monthly_downloads: int | None
