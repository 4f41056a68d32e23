"""Everything below HTTP, wired together."""

import asyncio
from pathlib import Path

import strawberry

from wheelgraph.cache.documents import DocumentCache
from wheelgraph.cache.shared.changes import ChangeLog
from wheelgraph.cache.shared.disk import Disk
from wheelgraph.cache.shared.store import Store
from wheelgraph.cache.shared.tier import SharedTier
from wheelgraph.execution.engine import Engine
from wheelgraph.execution.persisted import PersistedQueries
from wheelgraph.feed.reader import ReleaseFeed
from wheelgraph.install.project_reader import ProjectReader
from wheelgraph.rendering import DescriptionRenderer
from wheelgraph.search.service import Search
from wheelgraph.settings import MIB, Settings
from wheelgraph.sources.base import Fetcher
from wheelgraph.sources.network import NetworkFetcher
from wheelgraph.sources.rates import RateLimitedFetcher
from wheelgraph.sources.registry import Registry
from wheelgraph.sources.snapshot import SnapshotFetcher
from wheelgraph.telemetry.events import Listener
from wheelgraph.telemetry.tracing import Tracer
from wheelgraph_schema.build import Schema, build_schema

_SHARE_FOR_DESCRIPTIONS = 1 / 16


class AppState:
    """The caches, connections and engine that outlive a request. An app or a client has one.

    `workers_folder` is a temporary folder for what workers share when they have no cache for it.
    """

    def __init__(
        self,
        settings: Settings,
        schema: strawberry.Schema | None,
        listener: Listener,
        fetcher: Fetcher | None = None,
        tracer: Tracer | None = None,
        workers_folder: Path | None = None,
        is_command: bool = False,
    ) -> None:
        if schema is None:
            node_field = not settings.no_node_field
            schema = build_schema(node_field=node_field, type_prefix=settings.type_prefix)
        self.settings = settings = _fit_to_schema(settings, schema)
        self.listener = listener
        self.tracer = tracer or Tracer()
        registry = Registry(settings)
        store, self.shared = None, None
        # A caller's own fetcher must see every document, as when it records them.
        if fetcher is None and settings.snapshot:
            fetcher = SnapshotFetcher(settings.snapshot)
        elif fetcher is None:
            if (store := _open_store(settings)) is not None:
                self.shared = SharedTier(store, registry, settings, listener)
            elif workers_folder is not None:
                store = Disk(workers_folder, int(settings.cache_dir_size * MIB))
            fetcher = RateLimitedFetcher(NetworkFetcher(settings, listener, self.tracer), store)
        self._search = Search(settings, registry, listener, workers_folder, is_command)
        self._store, self._changes = store, ChangeLog(store) if store else None
        for_descriptions = int(settings.cache_size * MIB * _SHARE_FOR_DESCRIPTIONS)
        size = int(settings.cache_size * MIB) - for_descriptions
        self.documents = DocumentCache(
            registry,
            fetcher,
            settings,
            size,
            listener,
            self.shared,
            self._changes,
            self._search.learn,
        )
        self._renderer = DescriptionRenderer(for_descriptions)
        self._projects = ProjectReader()
        self.feed = ReleaseFeed(self.documents, fetcher, settings)
        self.engine = Engine(
            schema,
            settings,
            self.documents,
            self._renderer,
            self._projects,
            self.feed,
            self._search,
        )
        self.persisted_queries = PersistedQueries(self.shared)

    def start(self) -> None:
        """Connects early, which gets a wrong address into the log before the first query."""
        if self._store is not None:
            self._store.ping()
        if self.settings.watch_releases:
            self.feed.start()

    async def aclose(self) -> None:
        self._renderer.close()
        self._projects.close()
        self._search.close()
        await self.feed.aclose()
        await self.documents.aclose()
        if self.shared is not None:
            await self.shared.finish_writes()
        if self._store is not None and self._changes is not None:
            await self._changes.aclose()
            await self._store.aclose()
        if self.tracer.is_on:
            await asyncio.to_thread(self.tracer.flush)


def _open_store(settings: Settings) -> Store | None:
    if settings.cache_url is not None:
        from wheelgraph.cache.shared.valkey import Valkey  # Slow to import.

        return Valkey(settings.cache_url)
    if settings.cache_dir is not None:
        return Disk(settings.cache_dir, int(settings.cache_dir_size * MIB))
    return None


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
