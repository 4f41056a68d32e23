"""OSV, the database of advisories from which PyPI takes its own."""

import asyncio
from collections.abc import Sequence
from functools import partial
from typing import Any
from urllib.parse import quote

import msgspec
from msgspec.structs import replace

from wheelgraph.settings import MIB
from wheelgraph.sources import values
from wheelgraph.sources.base import DocumentKind, PackageDocumentKind
from wheelgraph.sources.batches import current_batch
from wheelgraph.sources.outside import OutsideSource
from wheelgraph.sources.values import label, mapping, objects, text, texts
from wheelgraph.transport.messages import NOT_THE_DOCUMENT, FetchError, FetchResult, Request, Send
from wheelgraph_schema.documents.catalog import ADVISORIES
from wheelgraph_schema.model.advisories import Vulnerability
from wheelgraph_schema.model.affected import ALL_VERSIONS, read_range
from wheelgraph_schema.model.enums import VulnerabilitySeverity
from wheelgraph_schema.model.names import Name, read_name
from wheelgraph_schema.model.osv import Advisories, OsvRecord
from wheelgraph_schema.model.ratings import Rating, newest_cvss, read_cvss
from wheelgraph_schema.model.times import read_timestamp
from wheelgraph_schema.model.urls import safe_url
from wheelgraph_schema.model.versions import read_version

MAX_PAGES = 100
MAX_BATCH_SIZE = 1000

_ECOSYSTEM = "PyPI"
_PAGES_ON_THE_WEB = "https://osv.dev/vulnerability"


class Osv(OutsideSource):
    """The source of severities and affected ranges."""

    name = label = ADVISORIES.source
    setting = "osv_url"
    public_url = "https://api.osv.dev"
    concurrency = 16

    def kinds(self) -> Sequence[DocumentKind[Any, Any]]:
        return [_Advisories(self)]


class _Page(msgspec.Struct, omit_defaults=True):
    """One answer to a query, with its records left encoded."""

    vulns: list[msgspec.Raw] | None = None
    next_page_token: str | None = None


class _Batch(msgspec.Struct):
    """The answer to many queries, in their order."""

    results: list[object]


_decode_page = msgspec.json.Decoder(_Page).decode
_decode_batch = msgspec.json.Decoder(_Batch).decode


class _Advisories(PackageDocumentKind[Name, Advisories]):
    """The answer to one query for a package, with all its pages joined."""

    document = ADVISORIES
    is_batched = True
    if_not_in_snapshot = FetchResult(404)

    async def fetch(self, key: Name, send: Send) -> FetchResult:
        batch = current_batch.get()
        if batch and await batch.is_empty(key, partial(self._find_empty, send), MAX_BATCH_SIZE):
            return FetchResult(200, body=b"{}", content_type="application/json")
        query = _query_for(key)
        records: list[msgspec.Raw] = []
        room = self.source.settings.max_upstream_size * MIB
        for _ in range(MAX_PAGES):
            result = await send(Request(f"{self.source.url}/v1/query", json=query))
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
        # The rest of the time is for asking about this package alone.
        async with asyncio.timeout(self.source.settings.upstream_timeout * 0.6):
            answer = await send(Request(f"{self.source.url}/v1/querybatch", json=queries))
        results = values.decode_json(answer.body, _decode_batch).results
        if len(results) != len(names):
            raise FetchError(NOT_THE_DOCUMENT)
        # A result that holds only the token of a further page is not empty.
        pairs = zip(names, results, strict=True)
        return [name for name, result in pairs if result in ({}, {"vulns": []})]

    def parse(self, key: Name, result: FetchResult) -> Advisories:
        listed = list(map(values.decode_part, _read_page(result.body).vulns or ()))
        records = tuple(filter(None, (_read_record(key, entry) for entry in objects(listed))))
        if values.readable(listed, records) is None:
            raise FetchError(NOT_THE_DOCUMENT)
        return Advisories(records)


def _query_for(name: Name) -> dict[str, object]:
    return {"package": {"ecosystem": _ECOSYSTEM, "name": name}}


def _read_page(body: bytes) -> _Page:
    page = values.decode_json(body, _decode_page)
    # `{}` says that there are none, but an object such as {"error": …} does not.
    if page == _Page() and values.split_object(body):
        raise FetchError(NOT_THE_DOCUMENT)
    return page


def _read_record(name: Name, entry: dict[str, Any]) -> OsvRecord | None:
    if (advisory_id := label(entry.get("id"))) is None:
        return None
    affected = [each for each in objects(entry.get("affected")) if _is_about(name, each)]
    ranges = [
        _read_events(listed)
        for each in affected
        for listed in objects(each.get("ranges"))
        if listed.get("type") != "GIT"  # Its events are commits.
    ]
    versions = [version for each in affected for version in texts(each.get("versions")) or ()]
    # An empty range says nothing, which matters only if the record has no other word.
    read = [read_range(events) for events in ranges if events]
    vulnerability = Vulnerability(
        advisory_id=advisory_id,
        package_name=name,
        aliases=texts(entry.get("aliases")) or (),
        summary=text(entry.get("summary")),
        details=text(entry.get("details")),
        url=_page_of(advisory_id, entry.get("references")),
        fixed_in=tuple(
            v for events in ranges for kind, v in events if kind == "fixed" and read_version(v)
        ),
        withdrawn_at=read_timestamp(entry.get("withdrawn")),
    )
    return OsvRecord(
        vulnerability=vulnerability,
        rating=_read_rating(entry, affected),
        published_at=read_timestamp(entry.get("published")),
        intervals=[interval for known, _ in read for interval in known],
        versions=versions,
        unknown=[each for _, unknown in read for each in unknown]
        if read or versions
        else [ALL_VERSIONS],
    )


def _is_about(name: Name, affected: dict[str, Any]) -> bool:
    """A record can cover several packages, even of other languages."""
    package = mapping(affected.get("package"))
    is_python = package.get("ecosystem") == _ECOSYSTEM
    return is_python and read_name(label(package.get("name")) or "") == name


def _read_events(listed: dict[str, Any]) -> list[tuple[str, str]]:
    events = (pair for event in objects(listed.get("events")) for pair in event.items())
    return [(kind, label(given) or "") for kind, given in events]


def _read_rating(entry: dict[str, Any], affected: Sequence[dict[str, Any]]) -> Rating:
    word = label(mapping(entry.get("database_specific")).get("severity"))
    scores = (each for part in (*affected, entry) for each in objects(part.get("severity")))
    vectors = filter(None, (label(each.get("score")) for each in scores))
    return Rating(
        by_github=VulnerabilitySeverity.__members__.get(word or ""),
        cvss=newest_cvss(map(read_cvss, vectors)),
    )


def _page_of(advisory_id: str, references: object) -> str:
    """The reference that is named after the advisory, or else its page on OSV."""
    ending = f"/{quote(advisory_id, safe='')}"
    urls = (safe_url(each.get("url")) for each in objects(references))
    return next((url for url in urls if url and url.endswith(ending)), _PAGES_ON_THE_WEB + ending)
