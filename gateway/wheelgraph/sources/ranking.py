"""The ranking of packages by downloads, which the top-pypi-packages project writes each month."""

from collections.abc import Sequence
from typing import Any

from wheelgraph.sources import values
from wheelgraph.sources.base import DAY, DocumentKind
from wheelgraph.sources.outside import OutsideSource
from wheelgraph.transport.messages import NOT_THE_DOCUMENT, FetchError, FetchResult, Request, Send
from wheelgraph_schema.documents.catalog import RANKING
from wheelgraph_schema.model.names import Name, read_name
from wheelgraph_schema.model.popularity import Ranking


class RankingFile(OutsideSource):
    """The source whose address is that of one file."""

    name, label = "RANKING", "the ranking of downloads"
    setting = "ranking_url"
    public_url = "https://hugovk.dev/top-pypi-packages/top-pypi-packages.min.json"

    def kinds(self) -> Sequence[DocumentKind[Any, Any]]:
        return [_Ranking(self)]


class _Ranking(DocumentKind[None, Ranking]):
    document = RANKING

    async def fetch(self, key: None, send: Send) -> FetchResult:
        if (result := await send(Request(self.source.url))).status == 404:
            raise FetchError("there is no file at --ranking-url")
        return result

    def parse(self, key: None, result: FetchResult) -> Ranking:
        counts: dict[Name, int] = {}
        for row in values.objects(values.mapping(values.decode_json(result.body)).get("rows")):
            name = read_name(values.text(row.get("project")) or "")
            if name and (count := values.count(row.get("download_count"))) is not None:
                counts.setdefault(name, count)
        if not counts:
            raise FetchError(NOT_THE_DOCUMENT)
        rows = sorted(counts.items(), key=lambda row: -row[1])
        return Ranking(rows, {name: rank for rank, (name, _) in enumerate(rows, 1)})

    def lifetime(self, key: None, ttl: float) -> float:
        return DAY
