"""The popular packages that a name could be mistaken for."""

from wheelgraph_schema.documents.package import PackageDocuments
from wheelgraph_schema.types.listing import PackageListing, listings, load_ranking


async def lookalikes_of(package: PackageDocuments) -> list[PackageListing] | None:
    """The package need not exist. It is an error if the ranking cannot be had."""
    if not await package.is_public():
        return None
    ranking = await load_ranking(package.context)
    await package.context.checkpoint()
    return listings(ranking.lookalikes_of(package.name))
