"""The lists of packages that ecosyste.ms gives: dependents, and the most downloaded."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from wheelgraph.sources import values
from wheelgraph.sources.base import DocumentKind
from wheelgraph.sources.outside import DailyFigures
from wheelgraph.transport.messages import NOT_THE_DOCUMENT, FetchError, FetchResult, Request, Send
from wheelgraph_schema.documents import catalog
from wheelgraph_schema.model.names import Name, read_name
from wheelgraph_schema.model.popularity import Description, ListedPackage
from wheelgraph_schema.types.listing import MAX_LIST_SIZE

if TYPE_CHECKING:
    from wheelgraph.sources.ecosystems import Ecosystems

DESCRIPTIONS_ON_A_PAGE = 1000

_MOST_DOWNLOADED = "sort=downloads&order=desc"


class Dependents(DailyFigures[Sequence[ListedPackage]]):
    source: "Ecosystems"
    document = catalog.DEPENDENTS

    async def fetch(self, key: Name, send: Send) -> FetchResult:
        query = f"{_MOST_DOWNLOADED}&per_page={MAX_LIST_SIZE}"
        return await send(Request(f"{self.source.packages_url}/{key}/dependent_packages?{query}"))

    def parse(self, key: Name, result: FetchResult) -> list[ListedPackage]:
        found = [
            ListedPackage(
                name, values.label(r.get("description")), values.count(r.get("downloads"))
            )
            for name, r in _records(result).items()
        ]
        return sorted(found, key=lambda each: -(each.monthly_downloads or 0))[:MAX_LIST_SIZE]


class Descriptions(DocumentKind[int, Sequence[Description]]):
    """A page of the most downloaded packages, by its number from 1."""

    source: "Ecosystems"
    document = catalog.DESCRIPTIONS

    async def fetch(self, key: int, send: Send) -> FetchResult:
        query = f"{_MOST_DOWNLOADED}&per_page={DESCRIPTIONS_ON_A_PAGE}&page={key}"
        return await send(Request(f"{self.source.packages_url}?{query}"))

    def parse(self, key: int, result: FetchResult) -> list[Description]:
        return [
            Description(
                name,
                values.label(record.get("description")),
                values.texts(record.get("keywords_array")) or (),
            )
            for name, record in _records(result).items()
        ]


def _records(result: FetchResult) -> dict[Name, dict[str, Any]]:
    """The records in a list, by name."""
    listed: object = values.decode_json(result.body)
    named = ((read_name(values.text(r.get("name")) or ""), r) for r in values.objects(listed))
    records = {name: record for name, record in named if name}
    if not records and listed != []:
        raise FetchError(NOT_THE_DOCUMENT)
    return records
