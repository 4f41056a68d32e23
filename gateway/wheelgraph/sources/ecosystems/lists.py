"""The lists of packages that ecosyste.ms gives: dependents, and the most downloaded."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec.structs import replace

from wheelgraph.runtime.threads import off_loop_if_large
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

_PAGE_SIZE = 100
_MOST_DOWNLOADED = "sort=downloads&order=desc"
_MEMBERS = ("name", "description", "keywords_array", "downloads")
"""Those of a record that are read. The rest, mostly Git tags, can take over 600 kB."""


class Dependents(DailyFigures[Sequence[ListedPackage]]):
    """The most downloaded of the packages whose latest release needs one."""

    source: "Ecosystems"
    document = catalog.DEPENDENTS

    async def fetch(self, key: Name, send: Send) -> FetchResult:
        query = f"{_MOST_DOWNLOADED}&per_page={MAX_LIST_SIZE}"
        return await _fetch(send, f"{self.source.packages_url}/{key}/dependent_packages?{query}")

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
        query = f"{_MOST_DOWNLOADED}&per_page={_PAGE_SIZE}&page={key}"
        return await _fetch(send, f"{self.source.packages_url}?{query}")

    def parse(self, key: int, result: FetchResult) -> list[Description]:
        return [
            Description(
                name,
                values.label(record.get("description")),
                values.texts(record.get("keywords_array")) or (),
            )
            for name, record in _records(result).items()
        ]


def page_size(result: FetchResult) -> int:
    """The records on a full page of descriptions. Older snapshots have pages of 1,000."""
    return _PAGE_SIZE if not result.saved_at or f"per_page={_PAGE_SIZE}&" in result.url else 1000


async def _fetch(send: Send, url: str) -> FetchResult:
    """A list, narrowed before a cache or a snapshot gets it. The service cannot send less."""
    if (result := await send(Request(url))).status != 200:
        return result
    body = await off_loop_if_large(lambda: _narrow(result.body), len(result.body))
    return replace(result, body=body)


def _narrow(body: bytes) -> bytes:
    return msgspec.json.encode(values.members_of_each(body, *_MEMBERS))


def _records(result: FetchResult) -> dict[Name, dict[str, Any]]:
    """The records in a list, by name."""
    listed = values.members_of_each(result.body, *_MEMBERS)  # An older copy has whole records.
    named = ((read_name(values.text(r.get("name")) or ""), r) for r in listed)
    records = {name: record for name, record in named if name}
    if listed and not records:
        raise FetchError(NOT_THE_DOCUMENT)
    return records
