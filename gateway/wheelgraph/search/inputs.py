"""The documents that a search index is built from."""

from collections.abc import Callable, Sequence
from itertools import count
from typing import Any, NamedTuple

from wheelgraph.search.records import Input, InputState
from wheelgraph.settings import Settings
from wheelgraph.sources.base import DocumentKey, Fetcher
from wheelgraph.sources.ecosystems.lists import page_size
from wheelgraph.sources.registry import Registry
from wheelgraph.transport.messages import FetchError, FetchResult, Validator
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
_NEVER_FETCHED = InputState()

KeepPage = Callable[[Sequence[Description], int], None]
"""Takes a page of words, and the number of the page at which a later attempt would go on."""


class Fetched(NamedTuple):
    """An input's rows, which are None if the index has them already."""

    rows: Sequence[Any] | None
    validator: Validator | None


def with_long_timeout(settings: Settings) -> Settings:
    """The settings for fetching the inputs, which are far larger than other documents."""
    timeout = settings.upstream_timeout * _TIMEOUT_FACTOR
    return settings.model_copy(update={"upstream_timeout": timeout})


def enabled_inputs(registry: Registry) -> dict[str, DocumentKey]:
    """The inputs whose sources are turned on, each with its first or only document."""
    keys = {each: registry.key(*document) for each, document in _FIRST_DOCUMENTS.items()}
    keys |= {index.source: registry.key(index.names, None) for index in registry.indexes.added}
    return {each: key for each, key in keys.items() if key.source.is_enabled}


async def fetch_input(
    wanted: str,
    key: DocumentKey,
    fetcher: Fetcher,
    state: InputState = _NEVER_FETCHED,
    keep_page: KeepPage = lambda _words, _next_page: None,
) -> Fetched:
    """The ranking's rows or the names. Words go to `keep_page` instead. Raises `FetchError`."""
    if wanted == Input.WORDS:
        await _fetch_words(key, fetcher, state.next_page, keep_page)
        return Fetched(None, None)
    if (result := await fetcher.fetch(key, state.validator)).status == 304:
        return Fetched(None, state.validator)
    record = _parse(key, result)
    return Fetched(record.rows if wanted == Input.RANKING else record, result.validator)


async def _fetch_words(key: DocumentKey, fetcher: Fetcher, first: int, keep_page: KeepPage) -> None:
    sizes = set()
    for number in count(first):
        result = await fetcher.fetch(key := DocumentKey(key.kind, number), None)
        sizes.add(size := page_size(result))
        if len(sizes) > 1:
            raise FetchError("the snapshot's pages are of two sizes; record it again")
        words = _parse(key, result)
        # A page may lose a few records that cannot be read, so only a much shorter one is the last.
        is_last = len(words) < size / 2 or number * size >= DESCRIBED_PACKAGES
        keep_page(words, number if is_last else number + 1)
        if is_last:
            return


def _parse(key: DocumentKey, result: FetchResult) -> Any:
    if result.status == 404 or (record := key.kind.parse(key.key, result)) is None:
        raise FetchError("it has no list of its packages")
    return record
