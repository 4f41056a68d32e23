"""Fetches documents from their sources."""

from collections.abc import Awaitable
from functools import partial
from typing import TYPE_CHECKING

from msgspec.structs import replace

from wheelgraph.runtime.fair_queue import Waiters
from wheelgraph.settings import Settings
from wheelgraph.sources.base import DocumentKey, Source
from wheelgraph.telemetry.events import Listener
from wheelgraph.telemetry.tracing import Tracer
from wheelgraph.transport.breaker import Attempt
from wheelgraph.transport.credentials import Credentials, origin_of
from wheelgraph.transport.messages import FetchResult, Request, Send, Validator

if TYPE_CHECKING:
    from ssl import SSLContext

    from wheelgraph.transport.client import Transport


async def _steps(key: DocumentKey, send: Send) -> FetchResult:
    def send_for_source(request: Request) -> Awaitable[FetchResult]:
        if request.is_second_look and key.on_second_look:
            key.on_second_look()
        return send(
            replace(request, is_guess=True) if key.source.forbidden_means_missing else request
        )

    return await key.kind.fetch(key.key, send_for_source)


class NetworkFetcher:
    """A fetcher with a transport for each source, so that one's trouble never reaches another."""

    def __init__(
        self, settings: Settings, listener: Listener, tracer: Tracer | None = None
    ) -> None:
        self._tracer = tracer or Tracer()
        self._settings = settings
        self._listener = listener
        self._tls: SSLContext | None = None
        self._transports: dict[Source, Transport] = {}

    async def fetch(
        self, key: DocumentKey, validator: Validator | None, waiters: Waiters
    ) -> FetchResult:
        source, kind = key.source, key.kind
        if source not in self._transports:
            self._transports[source] = self._new_transport(source)
        host = origin_of(kind.location(key.key) or source.url)
        attempt = Attempt(host, key.package or key.id, kind.document.name, key.group)
        steps = partial(_steps, key)
        return await self._transports[source].fetch(attempt, waiters, validator, steps)

    def _new_transport(self, source: Source) -> "Transport":
        # httpx is slow to import, and a command with a warm cache has no use for it.
        from wheelgraph.transport.client import Transport
        from wheelgraph.transport.pool import ClientPool

        return Transport(
            ClientPool(source.concurrency, self._shared_tls),
            source.credentials and Credentials(origin_of(source.url), *source.credentials),
            self._settings,
            partial(self._listener.upstream_finished, source.name),
            self._tracer,
        )

    def _shared_tls(self) -> "SSLContext":
        """One context for all clients, as loading the CA certificates is slow."""
        import httpx

        self._tls = self._tls or httpx.create_ssl_context()
        return self._tls

    async def aclose(self) -> None:
        for transport in self._transports.values():
            await transport.aclose()
