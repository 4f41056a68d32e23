"""The root fields that search for packages and list the popular ones."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Protocol

import strawberry
from strawberry import Private

from wheelgraph_schema.context import DocumentLoader, Service
from wheelgraph_schema.model.errors import BadInputError, quoted
from wheelgraph_schema.model.keys import pack, unpack
from wheelgraph_schema.model.names import Name
from wheelgraph_schema.model.popularity import ListedPackage, SearchPage
from wheelgraph_schema.types.connection import PageInfo
from wheelgraph_schema.types.declare import Info, about, field, resolver
from wheelgraph_schema.types.listing import (
    HOW_MANY,
    PackageListing,
    listings,
    load_ranking,
    parse_list_size,
)

First = Annotated[int | None, HOW_MANY]
After = Annotated[str | None, about("Only those after this cursor.")]


class PackageSearch(Protocol):
    """The search index."""

    async def search(
        self, loader: DocumentLoader, text: str, offset: int, limit: int
    ) -> SearchPage:
        """The hits for any text, the best first."""

    async def suggest(self, text: str) -> Sequence[ListedPackage]:
        """The popular packages that a text may be a slip for."""

    async def known_summaries(
        self, loader: DocumentLoader, names: Sequence[Name]
    ) -> Mapping[str, str]:
        """Those of these packages' summaries that can be had without a fetch."""


SEARCH: Service[PackageSearch] = Service("search")


def _cursor(place: int) -> str:
    return pack(f"place:{place}")


def _parse_offset(after: str | None) -> int:
    if after is None:
        return 0
    match unpack(after):
        case ["place", place] if place.isascii() and place.isdigit() and len(place) < 10:
            return int(place) + 1
    raise BadInputError("after", f"{quoted(after)} is not a cursor of a list of packages.")


@strawberry.type(description="A package and its place in a list.")
class PackageListingEdge:
    cursor: str = field("Its place. The list may shift when the figures are refreshed.")
    node: PackageListing = field("The package at this place.")


@strawberry.type(description="One page of a list of packages.")
class PackageSearchConnection:
    packages: Private[Sequence[ListedPackage]]
    offset: Private[int]
    has_more: Private[bool]
    text: Private[str | None]
    has_ranking: Private[bool]
    is_complete: bool = field(
        "False while some of the names are unknown, or the summaries and the ranking are still "
        "being fetched, so that a package may match and yet not be found. If a source of those "
        "two fails, a warning says so."
    )

    @resolver("The packages on this page.")
    def nodes(self) -> list[PackageListing]:
        return listings(self.packages, has_ranking=self.has_ranking)

    @resolver("The same, each with its cursor.")
    def edges(self) -> list[PackageListingEdge]:
        placed = enumerate(self.nodes(), self.offset)
        return [PackageListingEdge(cursor=_cursor(place), node=node) for place, node in placed]

    @resolver("How to get the next page.")
    def page_info(self) -> PageInfo:
        size = len(self.packages)
        return PageInfo(
            has_next_page=self.has_more,
            has_previous_page=self.offset > 0,
            start_cursor=_cursor(self.offset) if size else None,
            end_cursor=_cursor(self.offset + size - 1) if size else None,
        )

    @resolver(
        "Up to three popular packages whose names are a slip or two from the text, the likeliest "
        "first. An obscure package is never suggested, as it may be squatting on the slip, nor "
        "is one that is less popular than a good hit."
    )
    async def suggestions(self, info: Info) -> list[PackageListing]:
        search = info.context.service(SEARCH)
        return [] if self.text is None else listings(await search.suggest(self.text))


@strawberry.type
class SearchQueries:
    """The root fields that find packages without their exact names."""

    @resolver(
        "Finds packages by their names, summaries and keywords. The exact name comes first, in "
        "any spelling, and the rest by match and popularity together. It ends after 1,000 hits."
    )
    async def search_packages(
        self,
        info: Info,
        text: Annotated[str, about("Any text. A requirement is searched for by its name.")],
        first: First = None,
        after: After = None,
    ) -> PackageSearchConnection | None:
        size, offset = parse_list_size(first), _parse_offset(after)
        page = await info.context.service(SEARCH).search(
            info.context.loader, text, offset, size + 1
        )
        return PackageSearchConnection(
            packages=page.hits[:size],
            offset=offset,
            has_more=len(page.hits) > size,
            text=text,
            has_ranking=page.has_ranking,
            is_complete=page.is_complete,
        )

    @resolver("The most downloaded packages of the last calendar month, in order.")
    async def popular_packages(
        self, info: Info, first: First = None, after: After = None
    ) -> PackageSearchConnection | None:
        size, offset = parse_list_size(first), _parse_offset(after)
        ranking = await load_ranking(info.context)
        rows = ranking.rows[offset : offset + size]
        names = [name for name, _ in rows]
        summaries = await info.context.service(SEARCH).known_summaries(info.context.loader, names)
        return PackageSearchConnection(
            packages=[ListedPackage(name, summaries.get(name), count) for name, count in rows],
            offset=offset,
            has_more=offset + size < len(ranking.rows),
            text=None,
            has_ranking=True,
            is_complete=True,
        )
