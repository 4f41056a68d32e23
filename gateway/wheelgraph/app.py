"""The ASGI application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import strawberry
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from wheelgraph.events import combine
from wheelgraph.http.endpoint import GraphQLEndpoint
from wheelgraph.http.graphiql import graphiql_page, graphiql_routes
from wheelgraph.http.logs import FailureLog, log_request
from wheelgraph.http.metrics import Metrics
from wheelgraph.settings import Settings
from wheelgraph.state import AppState


class Gateway(Starlette):
    """The Starlette app: the GraphQL route, GraphiQL, the health check and the metrics."""

    def __init__(self, state: AppState, metrics: Metrics) -> None:
        self._app_state = state
        self._graphql = GraphQLEndpoint(state, graphiql_page(state.settings))
        routes = [
            Route("/graphql", self._graphql),
            Route("/", _lead_to_graphiql),
            Route("/healthz", _health),
            Route("/metrics", metrics.scrape),
            *graphiql_routes(),
        ]
        super().__init__(routes=routes, lifespan=self._lifespan)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # Starlette's routing and error layers cost as much as a warm query, so queries skip them
        # unless someone has added middleware.
        if (
            scope["type"] == "http"
            and scope["path"].removeprefix(scope.get("root_path", "")) == "/graphql"
            and not self.user_middleware
        ):
            scope["app"] = self
            await self._graphql(scope, receive, send)
        else:
            await super().__call__(scope, receive, send)

    async def aclose(self) -> None:
        """Closes connections and helpers. A host app calls it, as mounted apps get no lifespan."""
        await self._app_state.aclose()

    @asynccontextmanager
    async def _lifespan(self, _app: Starlette) -> AsyncIterator[None]:
        self._app_state.start()
        try:
            yield
        finally:
            await self.aclose()


class _LoggedGateway(Gateway):
    """A gateway that logs each request."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await log_request(super().__call__, scope, receive, send)


async def _lead_to_graphiql(request: Request) -> Response:
    # Relative, so that it holds under any prefix that a proxy adds.
    return RedirectResponse("graphql" + (f"?{request.url.query}" if request.url.query else ""))


async def _health(_request: Request) -> Response:
    return JSONResponse({"status": "ok"}, headers={"cache-control": "no-store"})


def build_app(
    settings: Settings, metrics: Metrics, schema: strawberry.Schema | None = None
) -> Gateway:
    state = AppState(settings, schema, combine([metrics, FailureLog()]))
    return (_LoggedGateway if settings.log_format == "json" else Gateway)(state, metrics)


def create_app(
    settings: Settings | None = None, *, schema: strawberry.Schema | None = None
) -> Gateway:
    """An app that can be served or mounted.

    Without settings, it reads the environment. `schema` is one from `build_schema`.
    """
    return build_app(settings or Settings(), Metrics(), schema)
