"""The document that ecosyste.ms has about one package."""

from typing import TYPE_CHECKING

from wheelgraph.sources import values
from wheelgraph.sources.outside import DailyFigures
from wheelgraph.transport.messages import NOT_THE_DOCUMENT, FetchError, FetchResult, Request, Send
from wheelgraph_schema.documents import catalog
from wheelgraph_schema.model.names import Name

if TYPE_CHECKING:
    from wheelgraph.sources.ecosystems import Ecosystems

_MAX_GRAPHQL_INT = 2**31 - 1


class DependentCount(DailyFigures[int]):
    source: "Ecosystems"
    document = catalog.DEPENDENT_COUNT

    async def fetch(self, key: Name, send: Send) -> FetchResult:
        return await send(Request(f"{self.source.packages_url}/{key}"))

    def parse(self, key: Name, result: FetchResult) -> int | None:
        record = values.mapping(values.decode_json(result.body))
        if "dependent_packages_count" not in record:
            raise FetchError(NOT_THE_DOCUMENT)
        count = values.count(record["dependent_packages_count"])
        return count if count is None or count <= _MAX_GRAPHQL_INT else None
