"""The span of a request to the GraphQL route."""

from collections.abc import Awaitable, Callable

from starlette.types import Message, Receive, Scope, Send

from wheelgraph.http.logs import OUTCOME
from wheelgraph.telemetry.tracing import Tracer

_KNOWN_METHODS = ("GET", "HEAD", "POST", "OPTIONS")


async def trace_request(
    tracer: Tracer,
    app: Callable[[Scope, Receive, Send, str | None], Awaitable[None]],
    scope: Scope,
    receive: Receive,
    send: Send,
) -> None:
    """Runs the app in a span, and gives it the trace id."""
    method = scope["method"] if scope["method"] in _KNOWN_METHODS else "_OTHER"
    with tracer.span(f"{method} /graphql", "SERVER", scope["headers"]) as span:
        span.describe({"http.request.method": method, "http.route": "/graphql"})

        async def send_and_note(message: Message) -> None:
            if message["type"] == "http.response.start":
                span.describe({"http.response.status_code": message["status"]})
            await send(message)

        await app(scope, receive, send_and_note, span.trace_id)
        span.describe_operation(*scope.get(OUTCOME, ((), ())))
