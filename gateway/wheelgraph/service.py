"""Everything below HTTP, wired together. The server and the commands each make one."""

from typing import TYPE_CHECKING, Any, Self

import msgspec

from wheelgraph.cache.documents import DocumentCache
from wheelgraph.catalog.budget import Budget
from wheelgraph.catalog.catalog import Library
from wheelgraph.events import Listener
from wheelgraph.execution.engine import Call, Engine
from wheelgraph.execution.persisted import PersistedQueries
from wheelgraph.rendering import DescriptionRenderer
from wheelgraph.settings import MIB, Settings
from wheelgraph.sources.documents import Fetcher
from wheelgraph.sources.network import NetworkFetcher
from wheelgraph.sources.snapshot import SnapshotFetcher

if TYPE_CHECKING:
    from wheelgraph.cache.shared import SharedTier

_SHARE_FOR_DESCRIPTIONS = 1 / 16


def _shared_tier(settings: Settings, listener: Listener) -> "SharedTier | None":
    if settings.cache_url is None or settings.snapshot:
        return None
    from wheelgraph.cache.shared import SharedTier  # Slow to import.

    return SharedTier(settings.cache_url, settings, listener)


class Service:
    def __init__(
        self, settings: Settings, listener: Listener | None = None, fetcher: Fetcher | None = None
    ) -> None:
        self.settings = settings
        self.listener = listener = listener or Listener()
        # A caller's own fetcher must see every document, as when it records them.
        self._shared = shared = None if fetcher else _shared_tier(settings, listener)
        if fetcher is None:
            snapshot = settings.snapshot
            fetcher = SnapshotFetcher(snapshot) if snapshot else NetworkFetcher(settings, listener)
        size = int(settings.cache_size * MIB)
        for_descriptions = int(size * _SHARE_FOR_DESCRIPTIONS)
        self.documents = DocumentCache(fetcher, settings, size - for_descriptions, listener, shared)
        self._descriptions = DescriptionRenderer(for_descriptions)
        self.engine = Engine(Library(settings, self.documents, self._descriptions, listener))
        self.persisted_queries = PersistedQueries(shared)

    def start(self) -> None:
        """Optional: connects ahead of the first query."""
        if self._shared is not None:
            self._shared.connect()

    async def query(
        self, text: str, variables: dict[str, Any] | None = None, operation_name: str | None = None
    ) -> dict[str, Any]:
        """The response as a client would get it."""
        budget = Budget(self.settings)
        result = await self.engine.execute(Call(text, variables or {}, operation_name, budget))
        response: dict[str, Any] = msgspec.json.decode(result.body)
        return response

    async def aclose(self) -> None:
        self._descriptions.close()
        await self.documents.aclose()
        if self._shared is not None:
            await self._shared.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_exception: object) -> None:
        await self.aclose()
