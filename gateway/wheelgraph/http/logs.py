"""The log line of each request. Where it goes is for the host to say."""

import logging
import os
import re
from collections.abc import Mapping
from contextvars import ContextVar
from time import monotonic
from types import MappingProxyType

from starlette.types import ASGIApp, Message, Receive, Scope, Send

OUTCOME = "wheelgraph.outcome"
"""The key in a scope under which the GraphQL route leaves what its request ran."""

request_fields: ContextVar[Mapping[str, str]] = ContextVar("fields", default=MappingProxyType({}))
"""The ids of the current request, for each log line that it causes."""

_SANE_ID = re.compile(rb"[\w.:/+=@-]{1,128}")
_TRACEPARENT = re.compile(rb"[0-9a-f]{2}-(?!0{32})([0-9a-f]{32})-[0-9a-f]{16}-[0-9a-f]{2}")
_LONGEST_PATH = 200

_requests = logging.getLogger("wheelgraph.requests")


async def log_request(
    app: ASGIApp, scope: Scope, receive: Receive, send: Send, trace_id: str | None = None
) -> None:
    """Runs the app under a request id, which the response carries too."""
    headers = dict(scope["headers"])
    given = headers.get(b"x-request-id", b"")
    identifier = given.decode() if _SANE_ID.fullmatch(given) else os.urandom(16).hex()
    ids = {"request_id": identifier}
    if trace_id is not None:
        ids["trace_id"] = trace_id
    elif parent := _TRACEPARENT.match(headers.get(b"traceparent", b"")):
        ids["trace_id"] = parent[1].decode()
    status, size = None, 0

    async def send_and_note(message: Message) -> None:
        nonlocal status, size
        if message["type"] == "http.response.start":
            status = message["status"]
            headers = [*message.get("headers", ()), (b"x-request-id", identifier.encode())]
            message = {**message, "headers": headers}
        elif message["type"].startswith("websocket."):
            status = status or (101 if message["type"] == "websocket.accept" else 403)
        size += len(message.get("body", b""))
        await send(message)

    started = monotonic()
    token = request_fields.set(ids)
    try:
        return await app(scope, receive, send_and_note)
    finally:
        # The query string is left out: it holds the query, and may hold a misplaced token.
        method, path = scope.get("method", "GET"), scope["path"][:_LONGEST_PATH]
        fields = {
            **ids,
            "method": method,
            "path": path,
            "status": status,
            "duration_ms": round((monotonic() - started) * 1000, 3),
            "bytes": size,
        }
        if names := [name for _, name in scope.get(OUTCOME, [()])[0] if name]:
            fields["operation_name"] = ",".join(names)
        _requests.info("%s %s %s", method, path, status or "-", extra={"fields": fields})
        request_fields.reset(token)
