"""Everything below HTTP, wired together."""

import asyncio
from collections.abc import AsyncGenerator
from functools import cache
from pathlib import Path

import strawberry

from wheelgraph.audit.service import AuditService
from wheelgraph.cache.documents import DocumentCache
from wheelgraph.cache.shared.changes import ChangeLog
from wheelgraph.cache.shared.disk import Disk
from wheelgraph.cache.shared.store import Store
from wheelgraph.cache.shared.tier import SharedTier
from wheelgraph.execution.context import Services
from wheelgraph.execution.engine import Engine
from wheelgraph.execution.persisted import PersistedQueries
from wheelgraph.feed.reader import ReleaseFeed
from wheelgraph.install.project_reader import ProjectReader
from wheelgraph.install.service import ResolverService
from wheelgraph.rendering.renderer import DescriptionRenderer
from wheelgraph.runtime.process_pool import ProcessPool
from wheelgraph.search.service import SearchService
from wheelgraph.settings import MIB, Settings
from wheelgraph.sources.base import Fetcher
from wheelgraph.sources.network import NetworkFetcher
from wheelgraph.sources.rates import SourceRates
from wheelgraph.sources.registry import Registry
from wheelgraph.sources.snapshot import SnapshotFetcher
from wheelgraph.telemetry.events import Listener
from wheelgraph.telemetry.tracing import Tracer
from wheelgraph.upgrade.service import UpgradeService
from wheelgraph_schema.build import Schema, build_schema
from wheelgraph_schema.types.announcement import FEED
from wheelgraph_schema.types.audit import AUDITOR
from wheelgraph_schema.types.core_metadata import RENDERER
from wheelgraph_schema.types.install import RESOLVER
from wheelgraph_schema.types.project import READER
from wheelgraph_schema.types.search import SEARCH
from wheelgraph_schema.types.upgrade import PLANNER

_SHARE_FOR_DESCRIPTIONS = 1 / 16
# Building a schema is slow, and the gateways of one process can share one.
_built_in_schema = cache(build_schema)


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
            schema = _built_in_schema(node_field=node_field, type_prefix=settings.type_prefix)
        self.settings = settings = _fit_to_schema(settings, schema)
        self.listener = listener
        self.tracer = tracer or Tracer()
        registry = Registry(settings)
        # A caller's own fetcher must see every document, as when it records them.
        store = None if fetcher or settings.snapshot else _open_store(settings)
        self.shared = SharedTier(store, registry, settings, listener) if store else None
        if store is None and workers_folder is not None and not settings.snapshot:
            store = Disk(workers_folder, int(settings.cache_dir_size * MIB))
        self._store, self._changes = store, ChangeLog(store) if store else None
        fetcher = fetcher or self._new_fetcher()
        self._search = SearchService(settings, registry, listener, workers_folder, is_command)
        for_descriptions = int(settings.cache_size * MIB * _SHARE_FOR_DESCRIPTIONS)
        self.documents = DocumentCache(
            registry,
            fetcher,
            settings,
            int(settings.cache_size * MIB) - for_descriptions,
            listener,
            self.shared,
            self._changes,
            self._search.learn,
        )
        self._feed = ReleaseFeed(self.documents, fetcher, settings)
        self._processes = ProcessPool("descriptions and projects")
        projects = ProjectReader(registry, None if is_command else self._processes)

        services = Services()
        services.add(SEARCH, self._search)
        services.add(FEED, self._feed)
        services.add(RENDERER, DescriptionRenderer(self._processes, for_descriptions))
        services.add(READER, projects)
        services.add(RESOLVER, ResolverService(projects))
        services.add(AUDITOR, AuditService(projects))
        services.add(PLANNER, UpgradeService(projects))

        self.engine = Engine(schema, settings, self.documents, services)
        self.persisted_queries = PersistedQueries(self.shared)
        self.is_connected = False
        self._connections: AsyncGenerator[None, None] | None = None

    def _new_fetcher(self) -> Fetcher:
        if self.settings.snapshot:
            return SnapshotFetcher(self.settings.snapshot)
        rates = SourceRates(self._store.take_slot if self._store else None)
        return NetworkFetcher(self.settings, self.listener, self.tracer, rates)

    async def start(self) -> None:
        """Connects, and starts a server's background work, unless that has been done.

        The ping gets a wrong address into the log before the first query.
        """
        if self.is_connected:
            return
        await self.connect()
        if self._store is not None:
            self._store.ping()
        if self.settings.watch_releases:
            self._feed.start()

    async def connect(self) -> None:
        """Ties the connections to the running event loop. Call it before each query."""
        if not self.is_connected:
            self._connections = self._hold_connections()
            await anext(self._connections)

    async def _hold_connections(self) -> AsyncGenerator[None, None]:
        """Closes the connections when the event loop ends, so that another can connect anew.

        It is a generator because a loop closes its open generators as it shuts down.
        """
        self.is_connected = True
        try:
            yield
        finally:
            await self._feed.aclose()
            await self.documents.aclose()
            if self.shared is not None:
                await self.shared.finish_writes()
            if self._store is not None and self._changes is not None:
                await self._changes.aclose()
                await self._store.aclose()
            self.is_connected = False

    async def aclose(self) -> None:
        self._processes.close()
        self._search.close()
        if self._connections is not None:
            await self._connections.aclose()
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
