"""Packages as they appear in lists: hits, suggestions and dependents."""

from collections.abc import Iterable

import strawberry
from strawberry import Private

from wheelgraph_schema.context import Context
from wheelgraph_schema.documents.catalog import DEPENDENTS, PACKAGE_FACTS, RANKING
from wheelgraph_schema.model.errors import BadInputError
from wheelgraph_schema.model.names import Name
from wheelgraph_schema.model.popularity import ListedPackage, Ranking
from wheelgraph_schema.types.declare import Info, about, field, resolver
from wheelgraph_schema.types.references import PackageRef
from wheelgraph_schema.types.scalars import DownloadCount

DEFAULT_LIST_SIZE = 20
MAX_LIST_SIZE = 100

HOW_MANY = about(f"How many to take: {DEFAULT_LIST_SIZE} by default, {MAX_LIST_SIZE} at most.")


def parse_list_size(first: int | None) -> int:
    if first is not None and not 0 <= first <= MAX_LIST_SIZE:
        raise BadInputError("first", f"it must be 0 to {MAX_LIST_SIZE}, not {first}.")
    return DEFAULT_LIST_SIZE if first is None else first


async def load_ranking(context: Context) -> Ranking:
    ranking = await context.loader.load(RANKING, None)
    assert ranking is not None  # Its source counts a 404 as a failure.
    return ranking


@strawberry.type(description="A package in a list. Only `package` asks the index about it.")
class PackageListing:
    name: Name = field("Its normalized name.", graphql_type=str)
    summary: str | None = field(
        "Null when the list has none at hand; `package { summary }` always asks. "
        "It may come from ecosyste.ms, under CC BY-SA 4.0."
    )
    listed_downloads: Private[int | None]
    has_ranking: Private[bool]

    @resolver("In the last month. Null for a package that is not ranked.", DownloadCount | None)
    async def monthly_downloads(self, info: Info) -> int | None:
        if self.listed_downloads is not None or self.has_ranking:
            return self.listed_downloads
        return (await load_ranking(info.context)).downloads_of(self.name)

    @resolver("The package itself. Null if it has since been removed.")
    async def package(self, info: Info) -> PackageRef | None:
        return await info.context.package(self.name)


def listings(
    packages: Iterable[ListedPackage], *, has_ranking: bool = False
) -> list[PackageListing]:
    return [
        PackageListing(
            name=p.name,
            summary=p.summary,
            listed_downloads=p.monthly_downloads,
            has_ranking=has_ranking,
        )
        for p in packages
    ]


@strawberry.type(
    description="The packages that need one, from ecosyste.ms, under CC BY-SA 4.0. "
    "A field is null with no error when ecosyste.ms does not know the package."
)
class PackageDependents:
    name: Private[Name]
    size: Private[int]

    @resolver(
        "How many packages have needed it in any release. `nodes` goes by latest releases alone, "
        "so it may list fewer."
    )
    async def total_count(self, info: Info) -> int | None:
        facts = await info.context.loader.load(PACKAGE_FACTS, self.name)
        return facts.dependent_count if facts else None

    @resolver("The most downloaded of the packages whose latest release needs it, in order.")
    async def nodes(self, info: Info) -> list[PackageListing] | None:
        found = await info.context.loader.load(DEPENDENTS, self.name)
        return None if found is None else listings(found[: self.size])
