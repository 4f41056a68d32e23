"""The popular packages that a name could be mistaken for."""

from rapidfuzz.distance import OSA

from wheelgraph_schema.documents.package import PackageDocuments
from wheelgraph_schema.model.popularity import ListedPackage
from wheelgraph_schema.types.listing import PackageListing, listings, load_ranking

_TIMES_AS_POPULAR = 100


async def lookalikes_of(package: PackageDocuments) -> list[PackageListing] | None:
    if not await package.is_public():
        return None
    ranking = await load_ranking(package.context)
    least = (ranking.downloads_of(package.name) or 0) * _TIMES_AS_POPULAR
    near = (
        ListedPackage(name, None, downloads)
        for name, downloads in ranking.rows
        if downloads > least and OSA.distance(name, package.name) == 1
    )
    return listings(near, has_ranking=True)
