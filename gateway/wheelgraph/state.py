"""Everything below HTTP, wired together."""

import asyncio
from typing import TYPE_CHECKING

import strawberry

from wheelgraph.audit.entries import AuditReader
from wheelgraph.cache.documents import DocumentCache
from wheelgraph.events import Listener
from wheelgraph.execution.engine import Engine
from wheelgraph.execution.persisted import PersistedQueries
from wheelgraph.rendering import DescriptionRenderer
from wheelgraph.settings import MIB, Settings
from wheelgraph.sources.base import Fetcher
from wheelgraph.sources.network import NetworkFetcher
from wheelgraph.sources.registry import Registry
from wheelgraph.sources.snapshot import SnapshotFetcher
from wheelgraph.tracing import Tracer
from wheelgraph_schema.build import Schema, build_schema

if TYPE_CHECKING:
    from wheelgraph.cache.shared import SharedTier

_SHARE_FOR_DESCRIPTIONS = 1 / 16


class AppState:
    """The caches, connections and engine that outlive a request. An app or a client has one."""

    def __init__(
        self,
        settings: Settings,
        schema: strawberry.Schema | None,
        listener: Listener,
        fetcher: Fetcher | None = None,
        tracer: Tracer | None = None,
    ) -> None:
        if schema is None:
            node_field = not settings.no_node_field
            schema = build_schema(node_field=node_field, type_prefix=settings.type_prefix)
        self.settings = settings = _fit_to_schema(settings, schema)
        self.listener = listener
        self.tracer = tracer or Tracer()
        registry = Registry(settings)
        self.shared: SharedTier | None = None
        # A caller's own fetcher must see every document, as when it records them.
        if fetcher is None and settings.snapshot:
            fetcher = SnapshotFetcher(settings.snapshot)
        elif fetcher is None:
            fetcher = NetworkFetcher(settings, listener, self.tracer)
            if settings.cache_url is not None:
                from wheelgraph.cache import shared  # Slow to import.

                self.shared = shared.SharedTier(settings.cache_url, registry, settings, listener)
        for_descriptions = int(settings.cache_size * MIB * _SHARE_FOR_DESCRIPTIONS)
        size = int(settings.cache_size * MIB) - for_descriptions
        self.documents = DocumentCache(registry, fetcher, settings, size, listener, self.shared)
        self._renderer = DescriptionRenderer(for_descriptions)
        self._audits = AuditReader()
        self.engine = Engine(schema, settings, self.documents, self._renderer, self._audits)
        self.persisted_queries = PersistedQueries(self.shared)

    def start(self) -> None:
        """Connects ahead of the first query, which would otherwise do it."""
        if self.shared is not None:
            self.shared.connect()

    async def aclose(self) -> None:
        self._renderer.close()
        self._audits.close()
        await self.documents.aclose()
        if self.shared is not None:
            await self.shared.aclose()
        if self.tracer.is_on:
            await asyncio.to_thread(self.tracer.flush)


def _fit_to_schema(settings: Settings, schema: strawberry.Schema) -> Settings:
    """The settings with the schema's own prefix. It is an error if they contradict it."""
    if not isinstance(schema, strawberry.Schema):
        raise TypeError(f"schema must be the result of build_schema(), not {schema!r}")
    if not isinstance(schema, Schema):
        return settings
    if settings.type_prefix not in ("", schema.type_prefix):
        raise ValueError("the type_prefix setting differs from that given to build_schema()")
    if settings.no_node_field and schema.node_field:
        raise ValueError("the no_node_field setting needs build_schema(node_field=False)")
    return settings.model_copy(update={"type_prefix": schema.type_prefix})
