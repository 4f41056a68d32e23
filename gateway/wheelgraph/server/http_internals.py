"""Bounds on connections, as a subclass of uvicorn's protocol. It answers no query.

It uses uvicorn beyond its public API. `test_connections.py` covers it.
"""

import asyncio
import weakref
from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any

import httptools
from uvicorn.protocols.http.flow_control import FlowControl
from uvicorn.protocols.http.httptools_impl import (
    STATUS_LINE,
    HttpToolsProtocol,
    RequestResponseCycle,
)

from wheelgraph.app import Gateway
from wheelgraph.execution.errors import RequestError
from wheelgraph.execution.results import Result
from wheelgraph.http.clients import client_at
from wheelgraph.http.envelope import bad_request
from wheelgraph.http.sending import ABORT, PART_SIZE
from wheelgraph.runtime import sizes
from wheelgraph.runtime.quota import Quota
from wheelgraph.runtime.scheduler import Turns
from wheelgraph.server.batching import BatchingTransport
from wheelgraph_schema.model.errors import LimitExceededError, OverloadedError

KEEP_ALIVE = 75
"""Longer than load balancers keep an idle connection, so that they never use a closing one."""
MAX_URL = 65_535
MAX_HEADERS_SIZE = 64 * 1024
MAX_HEADERS = 200
MAX_CHUNKS = 16_384

# The parser is fed in pieces, so that limits are checked and pipelined requests stop in between.
_SMALLEST_PIECE, _LARGEST_PIECE = 1024, 16 * 1024
_MAX_BACKLOG = 64 * 1024
_SMALL_SIZE = 8 * 1024
"""Fewer bytes than this need no turn, no check of their size and no place in the quota."""
_FULL_BUFFER = 2 * PART_SIZE
_NO_REQUEST: Any = SimpleNamespace(response_complete=True)
_REFUSAL = (
    b"content-type: application/json; charset=utf-8\r\naccess-control-allow-origin: *\r\n"
    b"connection: close\r\ncontent-length: %d\r\n\r\n%b"
)


def _limit_refusal(status: int, limit: str, problem: str) -> RequestError:
    return RequestError.of(LimitExceededError(problem, limit), status)


def _split(data: bytes) -> tuple[bytes, bytes]:
    """The next piece to parse, which ends with a head if one is near, and the rest."""
    blank_line = data.find(b"\r\n\r\n", _SMALLEST_PIECE, _LARGEST_PIECE)
    end = _LARGEST_PIECE if blank_line < 0 else blank_line + 4
    return data[:end], data[end:]


def _refusal_in(error: Exception) -> RequestError:
    for cause in (error, error.__context__):  # The parser wraps what a callback raises.
        if isinstance(cause, RequestError):
            return cause
    return bad_request("The request is not valid HTTP.")


class _Flow(FlowControl):
    """Flow control that stays paused while there is a backlog.

    uvicorn's own resumes whenever a request begins or ends, however many more are waiting.
    """

    backlog = b""
    """What has been read, but not yet parsed."""
    turn: "asyncio.Task[None] | None" = None
    """The wait for a turn in which to parse that."""

    def resume_reading(self) -> None:
        if self.read_paused and len(self.backlog) < _MAX_BACKLOG and self.turn is None:
            super().resume_reading()


class Connection(HttpToolsProtocol):
    """A connection with bounds on its headers, its buffers and the time that its client takes."""

    flow: _Flow
    transport: BatchingTransport  # type: ignore[assignment]

    def __init__(self, gateway: Gateway, quota: "Quota[ConnectionHolder]", **given: Any) -> None:
        super().__init__(**given)
        self.app_state = {**self.app_state, ABORT: self.abort}
        self._gateway, self._quota = gateway, quota
        self.url, self.headers = b"", []
        self._answering: RequestResponseCycle | None = None
        self._is_refused = self._is_counted = self._is_between_requests = False
        self._head_without_upgrade = b""
        self._received = self._chunks = 0
        self._framing = 0
        """The bytes parsed since the last that were body: a head, a chunk's header or trailers."""
        self._progress: object = None
        self._stalled_since = 0.0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self.flow, self.transport = _Flow(transport), BatchingTransport(transport)
        self._holder = ConnectionHolder(self, client_at(self.client[0] if self.client else ""))
        self._turns = Turns(self._holder.client)
        self._quota.hold(self._holder, 1)

    def connection_lost(self, exc: Exception | None) -> None:
        self._release()
        super().connection_lost(exc)
        self._progress = None
        # These refer back to the connection, which would keep its buffers until a full collection.
        self.app_state = self.scope = self.cycle = self._answering = None  # type: ignore[assignment]

    def eof_received(self) -> None:
        self.transport.flush()  # The transport is about to close itself.

    @property
    def is_idle(self) -> bool:
        """Whether no request is being answered."""
        return self._answering is None or self._answering.response_complete

    @property
    def _is_in_head(self) -> bool:
        return self.scope is not None and "method" not in self.scope

    def data_received(self, data: bytes, has_turn: bool = False) -> None:
        """Parses the backlog and these bytes, as far as the next request that must wait."""
        flow = self.flow
        if data:
            self._is_between_requests = False
        if len(data) > _SMALL_SIZE and not has_turn and self._turns.must_wait():
            flow.pause_reading()
            flow.turn = self.loop.create_task(self._parse_in_turn())
            flow.backlog += data
            return self._count_memory()
        data = flow.backlog + data
        while data and not self.pipeline and not self._is_refused:
            piece, data = (data, b"") if len(data) <= _SMALLEST_PIECE else _split(data)
            self._received += len(piece)
            self._framing += len(piece)
            try:
                self.parser.feed_data(piece)
                if self._framing > _SMALL_SIZE:
                    self._check_head()
            except httptools.HttpParserUpgrade as upgrade:
                data = piece[upgrade.args[0] :] + data
                if self._opens_websocket:
                    return self._hand_over(data)
                data = self._restart_parser() + data
            except (RequestError, httptools.HttpParserError) as error:
                self._refuse(_refusal_in(error))
        flow.backlog = b"" if self._is_refused else data
        if self._is_counted or self.pipeline or self._received > _SMALL_SIZE:
            if len(flow.backlog) >= _MAX_BACKLOG:
                flow.pause_reading()
            self._count_memory()
        return None

    async def _parse_in_turn(self) -> None:
        await self._turns.wait()
        data, self.flow.backlog, self.flow.turn = self.flow.backlog, b"", None
        self.flow.resume_reading()
        self.data_received(data, has_turn=True)

    def _restart_parser(self) -> bytes:
        """The head to parse anew: the parser stops at one that offers a protocol such as h2c."""
        self.parser = httptools.HttpRequestParser(self)
        self.cycle = None if self.cycle is _NO_REQUEST else self.cycle  # type: ignore[assignment]
        head, self._head_without_upgrade = self._head_without_upgrade, b""
        return head

    @property
    def _opens_websocket(self) -> bool:
        """Whether the head just parsed is a handshake, with no earlier answer still owed."""
        is_get = self.parser.get_method() == b"GET"
        return is_get and self.is_idle and self._get_upgrade() == b"websocket"

    def _hand_over(self, rest: bytes) -> None:
        """Gives the connection, and its place in the quota, to the WebSocket protocol."""
        from wheelgraph.server.websocket_internals import WebSocketConnection  # Slow to import.

        head = self._head(self.headers)
        protocol = WebSocketConnection(
            self._gateway,
            self._quota,
            self._holder,
            len(head),
            config=self.config,
            server_state=self.server_state,
            app_state={},
        )
        self._holder.connection = weakref.proxy(protocol)
        self.connections.discard(self)
        self.transport.set_protocol(protocol)
        protocol.connection_made(self.transport.wrapped)
        protocol.data_received(head + rest)
        self.app_state = self.scope = self.cycle = self._answering = None  # type: ignore[assignment]

    def _head(self, headers: list[tuple[bytes, bytes]]) -> bytes:
        method, version = self.parser.get_method(), self.parser.get_http_version().encode()
        lines = [b"%b %b HTTP/%b" % (method, self.url, version)]
        return b"\r\n".join([*lines, *(b"%b: %b" % pair for pair in headers), b"\r\n"])

    def _head_size(self) -> int:
        return len(self.url) + sum(len(name) + len(value) for name, value in self.headers)

    def _check_head(self) -> None:
        if len(self.url) > MAX_URL:
            problem = f"The address is longer than {MAX_URL:,} bytes. Send the query by POST."
            raise _limit_refusal(414, "url-size", problem)
        if len(self.headers) > MAX_HEADERS:
            raise _limit_refusal(
                431, "header-size", f"The request has more than {MAX_HEADERS} headers."
            )
        # The parser keeps an unfinished header to itself, so that is told from the bytes fed.
        unfinished = self._framing - len(self.url) - 2 * _LARGEST_PIECE
        if max(self._head_size() - len(self.url), unfinished) > MAX_HEADERS_SIZE:
            problem = f"The headers are larger than {MAX_HEADERS_SIZE // 1024} KiB."
            raise _limit_refusal(431, "header-size", problem)

    # The callbacks below run for every request, so they name their base, which is quicker.

    def on_headers_complete(self) -> None:
        if self._framing > _SMALL_SIZE or len(self.headers) > MAX_HEADERS:
            self._check_head()
        if self.parser.should_upgrade():
            return self._drop_upgrade()
        self._framing = self._chunks = 0
        HttpToolsProtocol.on_headers_complete(self)
        if not self.pipeline:
            self._answering = self.cycle
        return None

    def _drop_upgrade(self) -> None:
        if self.parser.get_method() == b"CONNECT":
            raise bad_request("The gateway is not a proxy.")
        others = [pair for pair in self.headers if pair[0] != b"upgrade"]
        self._head_without_upgrade, self._framing = self._head(others), 0
        # The parser is about to end this message, which uvicorn would note in its latest request.
        self.cycle = self.cycle or _NO_REQUEST

    def on_chunk_header(self) -> None:
        self._chunks += 1
        if self._chunks > MAX_CHUNKS:
            raise _limit_refusal(
                413, "body-chunks", f"The body has more than {MAX_CHUNKS:,} chunks."
            )

    def on_body(self, body: bytes) -> None:
        self._framing = 0
        HttpToolsProtocol.on_body(self, body)

    def on_response_complete(self) -> None:
        # Without a next request, uvicorn would only set a timer, which `check_stall` replaces.
        if self.pipeline:
            self._answering = self.pipeline[-1][0]
            HttpToolsProtocol.on_response_complete(self)
        self._is_between_requests, self._received = True, 0
        if self._is_counted and not self.transport.is_closing():
            # The last head stays in memory until another comes.
            self._received = self._head_size() + self._framing
            self.data_received(b"")
        if self.flow.read_paused:
            self.flow.resume_reading()

    def pause_writing(self) -> None:
        super().pause_writing()
        self._count_memory()

    def resume_writing(self) -> None:
        super().resume_writing()
        self._progress = None
        self._count_memory()

    def _count_memory(self) -> None:
        size = min(self._received, _FULL_BUFFER) + len(self.flow.backlog)
        size += len(self.pipeline) * sizes.PIPELINED_REQUEST
        size += _FULL_BUFFER if self.flow.write_paused else 0
        self._is_counted = bool(self.pipeline) or size > _SMALL_SIZE
        if self._is_counted and self in self.connections:
            self._gateway.capacity.memory.hold(self._holder, size)
        else:
            self._gateway.capacity.memory.release(self._holder)

    def check_stall(self, now: float) -> None:
        """Closes the connection if its client has owed a request, or a read, for too long.

        The app itself times a body that it waits for.
        """
        unsent = self.transport.get_write_buffer_size()
        is_resting = self._is_between_requests and not unsent
        seconds = KEEP_ALIVE if is_resting else self._gateway.settings.client_timeout
        progress = (self._answering, unsent, is_resting) if unsent or self.is_idle else None
        if progress is None or progress != self._progress:
            self._progress, self._stalled_since = progress, now
        elif now - self._stalled_since >= seconds:
            if self._is_in_head and not unsent:
                problem = f"The headers took more than {seconds:g} s."
                self._refuse(_limit_refusal(408, "--client-timeout", problem))
            self.abort()

    def evict(self, quota: Quota[Any]) -> None:
        if self._answering is None:
            flag = "--max-connections" if quota is self._quota else "--max-request-memory"
            self._refuse(RequestError.of(OverloadedError(flag), 503))
        self.abort()

    def _refuse(self, refusal: RequestError) -> None:
        """Answers with an error. What the client still sends is dropped, to spare it a reset."""
        if self._is_refused:
            return
        self._is_refused, answering = True, self._answering
        if (
            answering
            and not self.is_idle
            and (answering.response_started or not answering.more_body)
        ):
            answering.keep_alive = False  # An earlier answer is owed, and will be the last.
            return
        self._end_request()
        assert refusal.status is not None
        result = Result.failed(refusal)
        self._gateway.listener.request_finished(refusal.status, 0)
        self._gateway.listener.error_reported(result.error_codes[0])
        self.transport.write(
            STATUS_LINE[refusal.status] + _REFUSAL % (len(result.body), result.body)
        )
        self.transport.write_eof()
        self.flow.backlog = b""
        self.flow.resume_reading()

    def abort(self) -> None:
        """Closes at once, without sending what the client has not yet read."""
        self._is_refused = True
        self._release()
        if self.transport.get_write_buffer_size():
            self.transport.abort()
        else:
            self.transport.close()

    def _release(self) -> None:
        self._end_request()
        self.pipeline.clear()
        self.flow.backlog = b""
        if self.flow.turn is not None:
            self.flow.turn.cancel()
        self.connections.discard(self)
        self._quota.release(self._holder)
        self._gateway.capacity.memory.release(self._holder)

    def _end_request(self) -> None:
        # uvicorn tells only the latest request of a hang-up, which may not be the one that runs.
        if (cycle := self._answering) is not None and not cycle.response_complete:
            cycle.disconnected = cycle.response_complete = True
            cycle.message_event.set()


class ConnectionHolder:
    """A connection as quotas know it. uvicorn's own `client` is the address with its port."""

    def __init__(self, connection: Connection, client: str) -> None:
        self.connection: Connection = weakref.proxy(connection)
        self.client = client

    def evict(self, quota: Quota[Any], _amount: float) -> None:
        self.connection.evict(quota)


def least_needed(holders: Mapping[ConnectionHolder, float]) -> ConnectionHolder:
    """The oldest connection that is idle, and else the newest."""
    return next((each for each in holders if each.connection.is_idle), None) or [*holders][-1]
