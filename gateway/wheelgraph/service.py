"""Everything below HTTP, wired together. The server and the commands each make one."""

from typing import Any, Self

import msgspec

from wheelgraph.cache.documents import DocumentCache
from wheelgraph.catalog.budget import Budget
from wheelgraph.catalog.catalog import Library
from wheelgraph.catalog.descriptions import Descriptions
from wheelgraph.events import Listener
from wheelgraph.execution.engine import Engine
from wheelgraph.execution.persisted import PersistedQueries
from wheelgraph.settings import MIB, Settings
from wheelgraph.sources.documents import Fetcher
from wheelgraph.sources.network import NetworkFetcher
from wheelgraph.sources.snapshot import SnapshotFetcher

_SHARE_FOR_DESCRIPTIONS = 1 / 16


class Service:
    def __init__(
        self, settings: Settings, listener: Listener | None = None, fetcher: Fetcher | None = None
    ) -> None:
        self.settings = settings
        self.listener = listener = listener or Listener()
        if fetcher is None:
            snapshot = settings.snapshot
            fetcher = SnapshotFetcher(snapshot) if snapshot else NetworkFetcher(settings, listener)
        size = int(settings.cache_size * MIB)
        for_descriptions = int(size * _SHARE_FOR_DESCRIPTIONS)
        self.documents = DocumentCache(fetcher, settings, size - for_descriptions, listener)
        self._descriptions = Descriptions(for_descriptions)
        self.engine = Engine(Library(settings, self.documents, self._descriptions))
        self.persisted_queries = PersistedQueries()

    async def query(
        self, text: str, variables: dict[str, Any] | None = None, operation_name: str | None = None
    ) -> dict[str, Any]:
        """The response as a client would get it."""
        budget = Budget(self.settings)
        result = await self.engine.execute(text, variables or {}, operation_name, budget)
        response: dict[str, Any] = msgspec.json.decode(result.body)
        return response

    async def aclose(self) -> None:
        self._descriptions.close()
        await self.documents.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_exception: object) -> None:
        await self.aclose()
