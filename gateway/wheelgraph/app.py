"""The ASGI application."""

from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path

import strawberry
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.routing import Route, WebSocketRoute
from starlette.types import Receive, Scope, Send

from wheelgraph.http.clients import Clients
from wheelgraph.http.endpoint import GraphQLEndpoint
from wheelgraph.http.logs import log_request
from wheelgraph.http.pages.explorer import explorer_routes
from wheelgraph.http.pages.graphiql import graphiql_page, graphiql_routes
from wheelgraph.http.purge import purge_routes
from wheelgraph.http.spans import trace_request
from wheelgraph.runtime.quota import Capacity
from wheelgraph.runtime.scheduler import Turns, scheduler
from wheelgraph.settings import Settings
from wheelgraph.sources.registry import Registry
from wheelgraph.state import AppState
from wheelgraph.telemetry.events import combine
from wheelgraph.telemetry.failure_log import FailureLog
from wheelgraph.telemetry.metrics import Metrics
from wheelgraph.telemetry.tracing import load_tracer


class Gateway(Starlette):
    """The Starlette app: the GraphQL route, the two web pages, the health check and the metrics."""

    def __init__(self, state: AppState, metrics: Metrics) -> None:
        self._app_state = state
        self.settings, self.listener = state.settings, state.listener
        self.capacity = Capacity(state.settings)
        self._clients = Clients(state.settings)
        page = graphiql_page(state.settings) if has_pages(state.settings) else None
        self._graphql = GraphQLEndpoint(state, self.capacity, self._clients, page)
        routes = [
            Route("/graphql", self._graphql),
            WebSocketRoute("/graphql", self._graphql.serve_websocket),
            Route("/healthz", _health),
            Route("/metrics", partial(_scrape, metrics)),
            *purge_routes(state),
        ]
        if page is not None:
            routes += [Route("/", _lead_to_graphiql), *graphiql_routes()]
            routes += explorer_routes(state.settings)
        super().__init__(routes=routes, lifespan=self._lifespan)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not self._app_state.is_connected:  # A mounted app gets no lifespan.
            await self._app_state.start()
        if scheduler.is_busy() and scope["type"] == "http":
            await Turns(self._clients.identify(scope)).wait()
        # Starlette's routing and error layers cost as much as a warm query, so queries skip them
        # unless someone has added middleware.
        if _is_graphql(scope) and not self.user_middleware:
            scope["app"] = self
            await self._graphql(scope, receive, send)
        else:
            await super().__call__(scope, receive, send)

    async def aclose(self) -> None:
        """Closes connections and helpers. A host app calls it, as mounted apps get no lifespan."""
        await self._app_state.aclose()

    @asynccontextmanager
    async def _lifespan(self, _app: Starlette) -> AsyncIterator[None]:
        await self._app_state.start()  # A host app may run this without calling the gateway.
        try:
            yield
        finally:
            await self.aclose()


class _ObservedGateway(Gateway):
    """A gateway that logs or traces each request."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if (tracer := self._app_state.tracer).is_on and _is_graphql(scope):
            await trace_request(tracer, self._log, scope, receive, send)
        else:
            await self._log(scope, receive, send, None)

    def _log(
        self, scope: Scope, receive: Receive, send: Send, trace_id: str | None
    ) -> Awaitable[None]:
        if self.settings.log_format == "json" and scope["type"] != "lifespan":
            return log_request(super().__call__, scope, receive, send, trace_id)
        return super().__call__(scope, receive, send)


def has_pages(settings: Settings) -> bool:
    """Whether GraphiQL and the explorer are served. They send texts that no manifest has."""
    return not (settings.no_pages or settings.only_trusted)


def _is_graphql(scope: Scope) -> bool:
    path: str = scope["path"] if scope["type"] == "http" else ""
    return path.removeprefix(scope.get("root_path", "")) == "/graphql"


async def _lead_to_graphiql(request: Request) -> Response:
    # Relative, so that it holds under any prefix that a proxy adds.
    return RedirectResponse("graphql" + (f"?{request.url.query}" if request.url.query else ""))


async def _health(_request: Request) -> Response:
    return JSONResponse({"status": "ok"}, headers={"cache-control": "no-store"})


async def _scrape(metrics: Metrics, _request: Request) -> Response:
    kind = "text/plain; version=0.0.4; charset=utf-8"
    return Response(metrics.exposition(), 200, {"cache-control": "no-store"}, kind)


def build_app(
    settings: Settings,
    metrics: Metrics,
    schema: strawberry.Schema | None = None,
    workers_folder: Path | None = None,
) -> Gateway:
    listener = combine([metrics, FailureLog()])
    state = AppState(settings, schema, listener, None, load_tracer(), workers_folder)
    is_observed = settings.log_format == "json" or state.tracer.is_on
    return (_ObservedGateway if is_observed else Gateway)(state, metrics)


def create_app(
    settings: Settings | None = None, *, schema: strawberry.Schema | None = None
) -> Gateway:
    """An app that can be served or mounted.

    Without settings, it reads the environment. `schema` is one from `build_schema`.
    """
    settings = settings or Settings()
    return build_app(settings, Metrics(Registry(settings).names), schema)
