"""Answers a query inside uvicorn's parser callback, when nothing has to be waited for.

The task, the events and the messages of an ASGI call cost twice what a small warm query does.
Only the plain case is taken: one whole request for the GraphQL route, on an idle HTTP/1.1
connection that stays open. All else goes to the app as usual.
"""

from collections.abc import Awaitable
from functools import partial
from typing import Any, ClassVar

from starlette.types import Receive, Scope, Send
from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

from wheelgraph.http.endpoint import GraphQLEndpoint, Outgoing, send_outgoing


class _DirectProtocol(HttpToolsProtocol):
    endpoint: ClassVar[GraphQLEndpoint]

    _held_body: bytes | None = None
    """Not None while uvicorn has yet to be told of the request that is being parsed."""
    _may_hold = False

    def data_received(self, data: bytes) -> None:
        # One for each read, so that a client cannot keep the loop by pipelining.
        self._may_hold = True
        super().data_received(data)
        if self._held_body is not None and not self.transport.is_closing():
            self._hand_over()

    def on_headers_complete(self) -> None:
        parser, url = self.parser, self.url
        method = parser.get_method()
        if (
            self._may_hold
            and (url == b"/graphql" if method == b"POST" else _is_query_by_get(method, url))
            and (self.cycle is None or self.cycle.response_complete)
            and not (self.expect_100_continue or self.flow.write_paused or parser.should_upgrade())
            and parser.should_keep_alive()
            and parser.get_http_version() == "1.1"
        ):
            self._held_body = b""
        else:
            super().on_headers_complete()
        self._may_hold = False

    def on_body(self, body: bytes) -> None:
        if self._held_body is None:
            super().on_body(body)
        else:
            self._held_body += body

    def on_message_complete(self) -> None:
        if self._held_body is not None:
            query_string = self.url[len(b"/graphql?") :]
            method = "GET" if query_string else "POST"
            outgoing = self.endpoint.respond_to_whole(
                method, dict(self.headers), query_string or self._held_body
            )
            if isinstance(outgoing, tuple):
                self._write(*outgoing)
                return
            self._hand_over(None if outgoing is None else partial(_send_when_ready, outgoing))
        super().on_message_complete()

    def _write(self, status: int, headers: list[tuple[bytes, bytes]], body: bytes) -> None:
        self._held_body = None
        lines = b"\r\n".join(map(b": ".join, self.server_state.default_headers + headers))
        self.transport.writelines((STATUS_LINE[status], lines, b"\r\n\r\n", body))
        self.on_response_complete()

    def _hand_over(self, app: Any = None) -> None:
        body, self._held_body = self._held_body, None
        usual, self.app = self.app, app or self.app
        try:
            super().on_headers_complete()
        finally:
            self.app = usual
        if body:
            super().on_body(body)


def _is_query_by_get(method: bytes, url: bytes) -> bool:
    is_route = method == b"GET" and url.startswith(b"/graphql?")
    return is_route and len(url) > len(b"/graphql?") and b"#" not in url


async def _send_when_ready(
    outgoing: Awaitable[Outgoing], _scope: Scope, _receive: Receive, send: Send
) -> None:
    await send_outgoing(await outgoing, send)


def direct_protocol(endpoint: GraphQLEndpoint) -> type[HttpToolsProtocol]:
    """For uvicorn's `http` option."""
    return type("DirectProtocol", (_DirectProtocol,), {"endpoint": endpoint})
