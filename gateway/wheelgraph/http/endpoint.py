"""The GraphQL route, as plain ASGI: a framework's layers would cost more than a warm query."""

from collections.abc import Sequence
from time import monotonic

from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocket

from wheelgraph.execution.errors import RequestError, describe
from wheelgraph.execution.response_cache import Response, ResponseCache
from wheelgraph.execution.results import Result
from wheelgraph.http.access import Cors, Headers
from wheelgraph.http.clients import ClientLeftError, Clients, RequestBudget
from wheelgraph.http.envelope import bad_request
from wheelgraph.http.handler import Handler
from wheelgraph.http.logs import OUTCOME
from wheelgraph.http.negotiation import GRAPHQL_RESPONSE, JSON, USUAL, Preferences, negotiate
from wheelgraph.http.rate_limit import RateLimit
from wheelgraph.http.receiving import discard_body, receive_body, too_large
from wheelgraph.http.sending import (
    PART_SIZE,
    WORTH_COMPRESSING,
    compress,
    derive,
    etag_of,
    send_in_parts,
)
from wheelgraph.http.streams.multipart import send_multipart
from wheelgraph.http.streams.sse import EventStreams
from wheelgraph.http.streams.subscriptions import Streams
from wheelgraph.runtime.quota import Capacity
from wheelgraph.settings import MIB, allowed_origins
from wheelgraph.settings.rates import read_rate
from wheelgraph.state import AppState
from wheelgraph_schema.model.errors import LimitExceededError, OverloadedError

RequestHeaders = dict[bytes, bytes]

_MAX_ETAGS = 100
_ALLOW = (b"allow", b"GET, HEAD, POST, OPTIONS")
_NO_STORE = (b"cache-control", b"no-store")
_GZIP = (b"content-encoding", b"gzip")
_CONTENT_TYPES = {
    JSON: (b"content-type", b"application/json; charset=utf-8"),
    GRAPHQL_RESPONSE: (b"content-type", b"application/graphql-response+json; charset=utf-8"),
}
_EXTRA_HEADERS = {
    401: [(b"www-authenticate", b"Bearer")],
    405: [_ALLOW],
    408: [(b"connection", b"close")],
    413: [(b"connection", b"close")],
    503: [(b"retry-after", b"1")],
}


class _Streamed(Exception):
    """Carries a result that must be streamed. As an exception, it costs other requests nothing."""

    def __init__(self, result: Result, *, as_events: bool) -> None:
        self.result, self.as_events = result, as_events


class GraphQLEndpoint:
    """The ASGI app that answers every GraphQL request. `page`, if any, answers browsers."""

    def __init__(
        self, state: AppState, capacity: Capacity, clients: Clients, page: ASGIApp | None
    ) -> None:
        self._page = page
        self._capacity = capacity
        self._clients = clients
        self._settings = settings = state.settings
        self._listener = state.listener
        self._cors = Cors(allowed_origins(settings))
        size = int(settings.response_cache_size * MIB)
        self._responses = (
            ResponseCache(size, state.documents.memory, self._listener) if size else None
        )
        self._body_limit = settings.max_body_size * MIB
        self._max_age = b"private, max-age=%d" if clients.tokens else b"public, max-age=%d"
        varies = ["Accept", "Accept-Encoding"]
        varies += ["Origin"] if self._cors.depends_on_origin else []
        varies += ["Authorization"] if clients.tokens else []
        self._vary = (b"vary", ", ".join(varies).encode())
        self._handler = Handler(state)
        rate = settings.rate_limit
        self._rate_limit = None if rate is None else RateLimit(read_rate(rate), state.shared)
        self._streams = Streams(state, capacity, clients, self._rate_limit)
        self._event_streams = EventStreams(self._streams)

    async def serve_websocket(self, socket: WebSocket) -> None:
        from wheelgraph.http.streams.websocket import Session  # Most gateways never need it.

        await Session(socket, self._handler, self._streams, self._cors).run()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        method = scope["method"]
        request: RequestHeaders = dict(scope["headers"])
        if method == "OPTIONS":
            return await self._preflight(request, send)
        budget = RequestBudget(self._settings, self._capacity, scope=scope, clients=self._clients)
        started, wants = budget.started, USUAL
        try:
            try:
                get = request.get
                wants = negotiate(
                    get(b"accept", b""), get(b"accept-encoding", b""), get(b"content-type", b"")
                )
                if wants.prefers_html and self._page and method in ("GET", "HEAD"):
                    return await self._page(scope, receive, send)
                response, body = await self._answer(request, wants, receive, budget)
            except _Streamed as streamed:
                streamed.__traceback__ = None  # Its frames hold the request's body.
                if not streamed.as_events:
                    return await self._send_parts(streamed.result, request, send, budget)
                return await self._send_events(streamed.result, request, receive, send, budget)
            except ClientLeftError as left:
                self._listener.error_reported(left.code)
                if self._rate_limit is not None:
                    await self._rate_limit.settle(budget.client, budget.fetches)
                return None
            except Exception as error:
                response = self._build_response(_refusal_for(error), wants)
                body = response.body
            scope[OUTCOME] = response.outcome
            status, headers = response.status, self._headers(method, request, wants, response)
            if self._rate_limit is not None:
                headers += await self._rate_limit.settle(budget.client, budget.fetches, status)
            if method != "POST" and _is_known(request.get(b"if-none-match"), response):
                status, body = 304, b""
            else:
                headers.append((b"content-length", b"%d" % len(body)))
                if body is response.gzipped:
                    headers.append(_GZIP)
            del response  # Only the form that is sent is counted while the client reads it.
            self._listener.request_finished(status, monotonic() - started)
            await send({"type": "http.response.start", "status": status, "headers": headers})
            if method == "HEAD":
                body = b""
            elif len(body) > PART_SIZE:
                return await send_in_parts(send, body, budget)
            elif status == 413 and not budget.is_body_read:
                await send({"type": "http.response.body", "body": body, "more_body": True})
                await discard_body(receive, budget)
                body = b""
            return await send({"type": "http.response.body", "body": body})
        finally:
            budget.close()

    async def _answer(
        self, request: RequestHeaders, wants: Preferences, receive: Receive, budget: RequestBudget
    ) -> tuple[Response, bytes]:
        """The response to a query, and the form of its body to send. Raises to refuse it."""
        scope = budget.scope
        # Checked first, so that a stranger cannot make the gateway hold a large body.
        if self._rate_limit is not None:
            await self._rate_limit.admit(budget.client)
        self._admit(scope["method"], request, wants)
        if is_get := scope["method"] != "POST":
            sent = scope["query_string"]
        else:
            message, encoding = await receive(), request.get(b"content-encoding", b"")
            sent = message.get("body")
            if encoding or not sent or message.get("more_body") or len(sent) > self._body_limit:
                sent = await receive_body(message, receive, encoding, budget)
                budget.started = monotonic()
        budget.receive, budget.is_body_read = receive, True
        key, responses = (is_get, sent), self._responses if wants.media_type else None
        if responses is None or (response := responses.get(key)) is None:
            has_body = scope["method"] != "HEAD"
            can_stream, in_parts = wants.takes_events and has_body, wants.takes_parts and has_body
            result = await self._handler.handle(scope, sent, is_get, budget, can_stream, in_parts)
            if result.later_parts is not None:
                raise _Streamed(result, as_events=False)
            if budget.stopped_by is not None:
                raise budget.stopped_by
            # urql accepts streams with every query, so what is accepted does not decide alone.
            if result.stream is not None or (wants.media_type is None and has_body):
                raise _Streamed(result, as_events=can_stream)
            response = self._build_response(result, wants)
            if responses and result.leases is not None and result.is_replayable:
                responses.put(key, response)
        body = response.body
        if is_get and response.etag is None and response.leases is not None:
            response.etag = await derive(etag_of, body, budget)
        if wants.takes_gzip and len(body) >= WORTH_COMPRESSING:
            if response.gzipped is None:
                response.gzipped = await derive(compress, body, budget)
                if responses and response.size:
                    responses.put(key, response)
            body = response.gzipped
        if len(body) > PART_SIZE:
            budget.hold_only(len(sent) + len(body))
            if budget.stopped_by is not None:
                raise budget.stopped_by
        return response, body

    async def _send_events(
        self,
        result: Result,
        request: RequestHeaders,
        receive: Receive,
        send: Send,
        budget: RequestBudget,
    ) -> None:
        headers = self._cors.headers(request.get(b"origin"))
        if self._rate_limit is not None:
            headers += await self._rate_limit.settle(budget.client, budget.fetches)
        self._report_stream(result, result.error_codes, budget)
        budget.close()  # A subscription does not count as a request between its events.
        await self._event_streams.respond(result, headers, budget.scope, receive, send)

    async def _send_parts(
        self, first: Result, request: RequestHeaders, send: Send, budget: RequestBudget
    ) -> None:
        headers, charged = self._cors.headers(request.get(b"origin")), budget.fetches
        try:
            if self._rate_limit is not None:
                headers += await self._rate_limit.settle(budget.client, charged)
            codes = await send_multipart(first, headers, send, budget)
        finally:
            if first.later_parts is not None:
                await first.later_parts.aclose()
        if self._rate_limit is not None:
            await self._rate_limit.settle(budget.client, budget.fetches - charged)
        self._report_stream(first, [*codes], budget)

    def _report_stream(self, result: Result, codes: Sequence[str], budget: RequestBudget) -> None:
        for code in codes:
            self._listener.error_reported(code)
        self._listener.request_finished(200, monotonic() - budget.started)
        budget.scope[OUTCOME] = (result.labels, codes)

    def _admit(self, method: str, request: RequestHeaders, wants: Preferences) -> None:
        if method not in ("GET", "HEAD", "POST"):
            raise bad_request("Send a query by GET or POST.", 405)
        if self._clients.tokens is not None:
            self._clients.tokens.check(request.get(b"authorization", b""))
        if wants.media_type is None and not (wants.takes_events or wants.takes_parts):
            raise bad_request(f"`Accept` must allow {GRAPHQL_RESPONSE} or {JSON}.", 406)
        if method == "POST" and not wants.sends_json:
            raise bad_request(f"`Content-Type` must be {JSON}, in UTF-8.", 415)
        length = request.get(b"content-length", b"")
        if length.isdigit() and float(length) > self._body_limit:
            raise too_large(self._settings)

    def _build_response(self, result: Result, wants: Preferences) -> Response:
        status = 200
        for code in result.error_codes:
            self._listener.error_reported(code)
        if result.refusal is not None:
            status = result.refusal.status or (400 if wants.media_type == GRAPHQL_RESPONSE else 200)
        elif "OVERLOADED" in result.error_codes:
            status = 503
        return Response.of(result, status, self._settings.ttl)

    def _headers(
        self, method: str, request: RequestHeaders, wants: Preferences, response: Response
    ) -> Headers:
        headers, is_get = [_CONTENT_TYPES[wants.media_type or JSON]], method != "POST"
        # A cache may hand what one client got by GET to a page, so that always says who may read.
        if is_get or b"origin" in request:
            headers += self._cors.headers(request.get(b"origin"))
        if response.status != 200:
            headers += _EXTRA_HEADERS.get(response.status, ())
        if response.leases is None:
            headers.append(_NO_STORE)
        else:  # Also for a POST, as that is what routers send and then cache.
            headers.append((b"cache-control", self._max_age % response.lifetime()))
            if response.etag is not None:
                headers.append((b"etag", response.etag))
        if is_get or response.leases is not None:
            headers.append(self._vary)
        return headers

    async def _preflight(self, request: RequestHeaders, send: Send) -> None:
        asked = request.get(b"access-control-request-headers", b"")
        headers = [_ALLOW, *self._cors.preflight(request.get(b"origin"), asked)]
        await send({"type": "http.response.start", "status": 204, "headers": headers})
        await send({"type": "http.response.body"})


def _refusal_for(error: Exception) -> Result:
    if isinstance(error, OverloadedError):
        error = RequestError.of(error, 503)
    elif not isinstance(error, RequestError | LimitExceededError):
        error = RequestError([describe(error)], 500)
    return Result.failed(error)


def _is_known(if_none_match: bytes | None, response: Response) -> bool:
    if not if_none_match or response.etag is None:
        return False
    tags = {tag.strip().removeprefix(b"W/") for tag in if_none_match.split(b",", _MAX_ETAGS)}
    return b"*" in tags or response.etag.removeprefix(b"W/") in tags
