"""The documents that a search index is built from."""

from collections.abc import Sequence
from typing import Any

from wheelgraph.search.records import Input
from wheelgraph.settings import Settings
from wheelgraph.sources.base import DocumentKey, Fetcher
from wheelgraph.sources.ecosystems.lists import DESCRIPTIONS_ON_A_PAGE
from wheelgraph.sources.registry import Registry
from wheelgraph.transport.messages import FetchError
from wheelgraph_schema.context import Document
from wheelgraph_schema.documents.catalog import DESCRIPTIONS, RANKING
from wheelgraph_schema.documents.indexes import DEFAULT_INDEX
from wheelgraph_schema.model.popularity import Description

DESCRIBED_PACKAGES = 5000

_TIMEOUT_FACTOR = 12
_FIRST_DOCUMENTS: dict[str, tuple[Document[Any, Any], int | None]] = {
    Input.RANKING: (RANKING, None),
    Input.WORDS: (DESCRIPTIONS, 1),
    Input.NAMES: (DEFAULT_INDEX.names, None),
}


def with_long_timeout(settings: Settings) -> Settings:
    """The settings for fetching the inputs, which are far larger than other documents."""
    timeout = settings.upstream_timeout * _TIMEOUT_FACTOR
    return settings.model_copy(update={"upstream_timeout": timeout})


def enabled_inputs(registry: Registry) -> dict[str, DocumentKey]:
    """The inputs whose sources are turned on, each with its first or only document."""
    keys = {each: registry.key(*document) for each, document in _FIRST_DOCUMENTS.items()}
    keys |= {index.source: registry.key(index.names, None) for index in registry.indexes.added}
    return {each: key for each, key in keys.items() if key.source.is_enabled}


async def fetch_input(wanted: str, key: DocumentKey, fetcher: Fetcher) -> Sequence[Any]:
    """The ranking's rows, the descriptions or the names. Raises `FetchError`."""
    record = await _fetch(key, fetcher)
    if wanted == Input.WORDS:
        return await _with_later_pages(record, key, fetcher)
    found: Sequence[Any] = record.rows if wanted == Input.RANKING else record
    return found


async def _with_later_pages(
    page: Sequence[Description], key: DocumentKey, fetcher: Fetcher
) -> list[Description]:
    descriptions = list(page)
    for number in range(2, DESCRIBED_PACKAGES // DESCRIPTIONS_ON_A_PAGE + 1):
        # A page may lose a few records that cannot be read, so only a much shorter one is the last.
        if len(page) < DESCRIPTIONS_ON_A_PAGE / 2:
            break
        descriptions += (page := await _fetch(DocumentKey(key.kind, number), fetcher))
    return descriptions


async def _fetch(key: DocumentKey, fetcher: Fetcher) -> Any:
    result = await fetcher.fetch(key, None)
    if result.status == 404 or (record := key.kind.parse(key.key, result)) is None:
        raise FetchError("it has no list of its packages")
    return record
