"""The log line of each request. Where it goes is for the host to say."""

import logging
import re
from collections.abc import Awaitable, Callable, Mapping
from contextvars import ContextVar
from random import getrandbits
from time import monotonic
from types import MappingProxyType

from starlette.types import ASGIApp, Message, Receive, Scope, Send

OUTCOME = "wheelgraph.outcome"
"""The key in a scope under which the GraphQL route leaves what its request ran."""
LOGGER_NAME = "wheelgraph.requests"

request_fields: ContextVar[Mapping[str, str]] = ContextVar("fields", default=MappingProxyType({}))
"""The ids of the current request, for each log line that it causes."""

_SANE_ID = re.compile(rb"[\w.:/+=@-]{1,128}")
_TRACEPARENT = re.compile(rb"[0-9a-f]{2}-(?!0{32})([0-9a-f]{32})-[0-9a-f]{16}-[0-9a-f]{2}")
_LONGEST_PATH = 200

_requests = logging.getLogger(LOGGER_NAME)


def _to_logging(message: str, fields: Mapping[str, object]) -> None:
    _requests.info("%s", message, extra={"fields": fields})


write_line: Callable[[str, Mapping[str, object]], None] = _to_logging
"""The writer of a request's line.

`wheelgraph serve` replaces it, as `logging` costs nearly as much as a warm query.
"""


async def log_request(
    app: ASGIApp, scope: Scope, receive: Receive, send: Send, trace_id: str | None = None
) -> None:
    """Runs the app under a request id, which the response carries too."""
    headers = dict(scope["headers"])
    given = headers.get(b"x-request-id", b"")
    is_given = given and _SANE_ID.fullmatch(given)
    # An id is no secret, so it is not worth the system call of `os.urandom`.
    identifier = given.decode() if is_given else getrandbits(128).to_bytes(16).hex()
    ids = {"request_id": identifier}
    if trace_id is not None:
        ids["trace_id"] = trace_id
    elif b"traceparent" in headers and (parent := _TRACEPARENT.match(headers[b"traceparent"])):
        ids["trace_id"] = parent[1].decode()
    status, size = None, 0

    def send_and_note(message: Message) -> Awaitable[None]:
        nonlocal status, size
        if (kind := message["type"]) == "http.response.start":
            status = message["status"]
            header = (b"x-request-id", identifier.encode())
            message["headers"] = [*message.get("headers", ()), header]
        elif status is None and kind.startswith("websocket."):
            status = 101 if kind == "websocket.accept" else 403
        size += len(message.get("body", b""))
        return send(message)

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
            "duration_ms": round((monotonic() - started) * 1e6) / 1000,
            "bytes": 0 if method == "HEAD" else size,
        }
        if names := [name for _, name in scope.get(OUTCOME, [()])[0] if name]:
            fields["operation_name"] = ",".join(names)
        write_line(f"{method} {path} {status or '-'}", fields)
        request_fields.reset(token)
