"""Fetches documents from their sources."""

from functools import cache, partial

import httpx

from wheelgraph.events import Listener
from wheelgraph.scheduling.fair_queue import Waiters
from wheelgraph.settings import Settings
from wheelgraph.sources.base import DocumentKey, Source
from wheelgraph.tracing import Tracer
from wheelgraph.transport.breaker import Attempt
from wheelgraph.transport.client import Transport
from wheelgraph.transport.credentials import Credentials, origin_of
from wheelgraph.transport.messages import FetchResult, Validator
from wheelgraph.transport.pool import ClientPool


class NetworkFetcher:
    """A fetcher with a transport for each source, so that one's trouble never reaches another."""

    def __init__(
        self, settings: Settings, listener: Listener, tracer: Tracer | None = None
    ) -> None:
        self._tracer = tracer or Tracer()
        self._settings = settings
        self._listener = listener
        # Loading the CA certificates is slow, so all clients share one context.
        self._tls = cache(httpx.create_ssl_context)
        self._transports: dict[Source, Transport] = {}

    async def fetch(
        self, key: DocumentKey, validator: Validator | None, waiters: Waiters
    ) -> FetchResult:
        source, kind = key.source, key.kind
        if source not in self._transports:
            self._transports[source] = Transport(
                ClientPool(source.concurrency, self._tls),
                source.credentials and Credentials(origin_of(source.url), *source.credentials),
                self._settings,
                partial(self._listener.upstream_finished, source.name),
                self._tracer,
            )
        host = origin_of(kind.location(key.key) or source.url)
        attempt = Attempt(host, key.package or key.id, kind.document.name, key.group)
        steps = partial(kind.fetch, key.key)
        return await self._transports[source].fetch(attempt, waiters, validator, steps)

    async def aclose(self) -> None:
        for transport in self._transports.values():
            await transport.aclose()
