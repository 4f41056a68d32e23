"""OSV's advisories by package."""

from collections.abc import Sequence
from functools import partial

import msgspec
from msgspec.structs import replace

from wheelgraph.settings import MIB
from wheelgraph.sources import values
from wheelgraph.sources.base import PackageDocumentKind
from wheelgraph.sources.batches import current_batch
from wheelgraph.sources.osv.records import ECOSYSTEM, read_record
from wheelgraph.sources.values import objects
from wheelgraph.transport.messages import NOT_THE_DOCUMENT, FetchError, FetchResult, Request, Send
from wheelgraph_schema.documents.catalog import ADVISORIES
from wheelgraph_schema.model.names import Name
from wheelgraph_schema.model.osv import Advisories

MAX_PAGES = 100
MAX_BATCH_SIZE = 1000

# The multiples of `--upstream-timeout` for a page. OSV works on one for up to 20 s and 35 s.
_TIMEOUT_FACTORS = {"query": 2.5, "querybatch": 4}


class _Page(msgspec.Struct, omit_defaults=True):
    """One answer to a query, with its records left encoded."""

    vulns: list[msgspec.Raw] | None = None
    next_page_token: str | None = None


class _Batch(msgspec.Struct):
    """The answer to many queries, in their order."""

    results: list[object]


_decode_page = msgspec.json.Decoder(_Page).decode
_decode_batch = msgspec.json.Decoder(_Batch).decode


class PackageQuery(PackageDocumentKind[Name, Advisories]):
    """The answer to one query for a package, with all its pages joined."""

    document = ADVISORIES
    is_batched = True
    timeout_factor = 30
    if_not_in_snapshot = FetchResult(404)

    async def fetch(self, key: Name, send: Send) -> FetchResult:
        batch = current_batch.get()
        if batch and await batch.is_empty(key, partial(self._find_empty, send), MAX_BATCH_SIZE):
            return FetchResult(200, body=b"{}", content_type="application/json")
        query = _query_for(key)
        records: list[msgspec.Raw] = []
        room = self.source.settings.max_upstream_size * MIB
        for _ in range(MAX_PAGES):
            result = await send(self._request("query", query))
            if result.status == 404:  # A package with no advisories is a 200.
                raise FetchError("it has no /v1/query at the address that --osv-url gives")
            if (room := room - len(result.body)) < 0:
                raise FetchError("its pages together are larger than --max-upstream-size")
            page = _read_page(result.body)
            records += page.vulns or ()
            if not page.next_page_token:
                return replace(result, body=msgspec.json.encode(_Page(records)), validator=None)
            query["page_token"] = page.next_page_token
        raise FetchError(f"its answer has more than {MAX_PAGES} pages")

    async def _find_empty(self, send: Send, names: Sequence[Name]) -> list[Name]:
        """The packages with no advisories. A batch gives only ids, so the others need a query."""
        queries = {"queries": [*map(_query_for, names)]}
        answer = await send(self._request("querybatch", queries))
        results = values.decode_json(answer.body, _decode_batch).results
        if len(results) != len(names):
            raise FetchError(NOT_THE_DOCUMENT)
        # A result that holds only the token of a further page is not empty.
        pairs = zip(names, results, strict=True)
        return [name for name, result in pairs if result in ({}, {"vulns": []})]

    def _request(self, route: str, body: object) -> Request:
        timeout = self.source.settings.upstream_timeout * _TIMEOUT_FACTORS[route]
        return Request(f"{self.source.url}/v1/{route}", json=body, timeout=timeout)

    def parse(self, key: Name, result: FetchResult) -> Advisories:
        listed = list(map(values.decode_part, _read_page(result.body).vulns or ()))
        records = tuple(filter(None, (read_record(key, entry) for entry in objects(listed))))
        if values.readable(listed, records) is None:
            raise FetchError(NOT_THE_DOCUMENT)
        return Advisories(records)


def _query_for(name: Name) -> dict[str, object]:
    return {"package": {"ecosystem": ECOSYSTEM, "name": name}}


def _read_page(body: bytes) -> _Page:
    page = values.decode_json(body, _decode_page)
    # `{}` says that there are none, but an object such as {"error": …} does not.
    if page == _Page() and values.split_object(body):
        raise FetchError(NOT_THE_DOCUMENT)
    return page
