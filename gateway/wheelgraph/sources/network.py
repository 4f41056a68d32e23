"""Fetches documents from their sources."""

from collections.abc import Awaitable
from functools import partial
from typing import TYPE_CHECKING

from msgspec.structs import replace

from wheelgraph.settings import Settings
from wheelgraph.sources.base import DocumentKey, Source
from wheelgraph.sources.rates import SourceRates
from wheelgraph.telemetry.events import Listener
from wheelgraph.telemetry.tracing import Tracer
from wheelgraph.transport.breaker import Attempt
from wheelgraph.transport.credentials import Credentials
from wheelgraph.transport.messages import FetchResult, Request, Send, Validator
from wheelgraph_schema.model.urls import origin_of

if TYPE_CHECKING:
    from wheelgraph.transport.client import Transport


class NetworkFetcher:
    """A fetcher with a transport for each source, so that one's trouble never reaches another."""

    def __init__(
        self,
        settings: Settings,
        listener: Listener,
        tracer: Tracer | None = None,
        rates: SourceRates | None = None,
    ) -> None:
        self._settings = settings
        self._listener = listener
        self._tracer = tracer or Tracer()
        self._rates = rates or SourceRates()
        self._transports: dict[Source, Transport] = {}

    async def fetch(self, key: DocumentKey, validator: Validator | None) -> FetchResult:
        source, kind = key.source, key.kind
        if source not in self._transports:
            self._transports[source] = self._new_transport(source)
        host = origin_of(kind.location(key.key) or source.url)
        attempt = Attempt(host, key.package or key.id, kind.document.name, key.group)
        transport = self._transports[source]
        if source.rates:
            transport.check_allowed(attempt)  # What is not sent must not use up the rate.
            await self._rates.wait_for_room(source)
        async with transport.connection(attempt, validator, kind.timeout_factor) as send:
            if source.forbidden_means_missing:
                return await kind.fetch(key.key, partial(_send_as_guess, send))
            return await kind.fetch(key.key, send)

    def _new_transport(self, source: Source) -> "Transport":
        # httpx is slow to import, and a command with a warm cache has no use for it.
        from wheelgraph.transport.client import Transport

        return Transport(
            source.concurrency,
            source.credentials and Credentials(origin_of(source.url), *source.credentials),
            self._settings,
            partial(self._listener.upstream_finished, source.name),
            self._tracer,
        )

    async def aclose(self) -> None:
        for transport in self._transports.values():
            await transport.aclose()


def _send_as_guess(send: Send, request: Request) -> Awaitable[FetchResult]:
    return send(replace(request, is_guess=True))
