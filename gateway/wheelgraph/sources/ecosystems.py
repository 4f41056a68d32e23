"""ecosyste.ms, which knows the dependents of packages, and the words that describe them."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit

from wheelgraph.settings import default_pypi_url
from wheelgraph.sources import values
from wheelgraph.sources.base import DocumentKind
from wheelgraph.sources.outside import DailyFigures, OutsideSource
from wheelgraph.transport.messages import NOT_THE_DOCUMENT, FetchError, FetchResult, Request, Send
from wheelgraph_schema.documents import catalog
from wheelgraph_schema.model.names import Name, read_name
from wheelgraph_schema.model.popularity import Description, ListedPackage
from wheelgraph_schema.types.listing import MAX_LIST_SIZE

DESCRIPTIONS_ON_A_PAGE = 1000

_MOST_DOWNLOADED = "sort=downloads&order=desc"
_MAX_GRAPHQL_INT = 2**31 - 1


class Ecosystems(OutsideSource):
    """The package service of ecosyste.ms. Its data is under CC BY-SA 4.0."""

    name, label = "ECOSYSTEMS", "ecosyste.ms"
    setting = "ecosystems_url"
    public_url = "https://packages.ecosyste.ms"

    @cached_property
    def packages_url(self) -> str:
        registry = urlsplit(default_pypi_url()).hostname
        return f"{self.url}/api/v1/registries/{registry}/packages"

    def kinds(self) -> Sequence[DocumentKind[Any, Any]]:
        return [_DependentCount(self), _Dependents(self), _Descriptions(self)]


class _DependentCount(DailyFigures[int]):
    source: Ecosystems
    document = catalog.DEPENDENT_COUNT

    async def fetch(self, key: Name, send: Send) -> FetchResult:
        return await send(Request(f"{self.source.packages_url}/{key}"))

    def parse(self, key: Name, result: FetchResult) -> int | None:
        record = values.mapping(values.decode_json(result.body))
        if "dependent_packages_count" not in record:
            raise FetchError(NOT_THE_DOCUMENT)
        count = values.count(record["dependent_packages_count"])
        return count if count is None or count <= _MAX_GRAPHQL_INT else None


class _Dependents(DailyFigures[Sequence[ListedPackage]]):
    source: Ecosystems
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


class _Descriptions(DocumentKind[int, Sequence[Description]]):
    """A page of the most downloaded packages, by its number from 1."""

    source: Ecosystems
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
