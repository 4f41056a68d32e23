"""The GraphQL route, as plain ASGI: a framework's layers would cost more than a warm query."""

import asyncio
import gzip
from functools import partial
from time import monotonic, time

from starlette.types import ASGIApp, Receive, Scope, Send

from wheelgraph.execution.errors import RequestError, describe
from wheelgraph.execution.response_cache import CacheKey, Response, ResponseCache
from wheelgraph.execution.results import Result
from wheelgraph.http.access import Cors, Headers, Tokens
from wheelgraph.http.envelope import bad_request
from wheelgraph.http.handler import Handler
from wheelgraph.http.negotiation import GRAPHQL_RESPONSE, JSON, Preferences, preferences_of
from wheelgraph.http.receiving import ClientLeftError, receive_body
from wheelgraph.settings import MIB, allowed_origins
from wheelgraph.state import AppState

WORTH_COMPRESSING = 1024
_LARGE_ENOUGH_FOR_A_THREAD = 256 * 1024
_GZIP_LEVEL = 1  # Higher levels cost several times the whole query.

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
    413: [(b"connection", b"close")],
    503: [(b"retry-after", b"1")],
}


class GraphQLEndpoint:
    """The ASGI app that answers every GraphQL request. `page` answers browsers."""

    def __init__(self, state: AppState, page: ASGIApp) -> None:
        self._page = page
        self._settings = settings = state.settings
        self._listener = state.listener
        self._tokens = Tokens(settings.api_tokens) if settings.api_tokens else None
        self._cors = Cors(allowed_origins(settings))
        size = int(settings.response_cache_size * MIB)
        self._responses = ResponseCache(size, state.documents, self._listener) if size else None
        self._body_limit = settings.max_body_size * MIB
        self._scope = b"private" if self._tokens else b"public"
        varies = ["Accept", "Accept-Encoding"]
        varies += ["Origin"] if self._cors.depends_on_origin else []
        varies += ["Authorization"] if self._tokens else []
        self._vary = (b"vary", ", ".join(varies).encode())
        self._handler = Handler(state)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        method = scope["method"]
        request: dict[bytes, bytes] = dict(scope["headers"])
        wants = preferences_of(request)
        if method == "OPTIONS":
            return await self._preflight(request, send)
        if wants.prefers_html and method in ("GET", "HEAD"):
            return await self._page(scope, receive, send)
        started, is_get = monotonic(), method != "POST"
        status, key = 200, (is_get, scope["query_string"])
        try:
            # Checked first, so that a stranger cannot make the gateway hold a large body.
            self._admit(method, request, wants)
            if not is_get:
                message = await receive()
                sent = message.get("body")
                if not sent or message.get("more_body") or len(sent) > self._body_limit:
                    sent = await receive_body(message, receive, self._settings)
                    started = monotonic()
                key = (is_get, sent)
            if self._responses is None or (response := self._responses.get(key)) is None:
                result = await self._handler.handle(scope, key[1], is_get)
                status, response = self._build_response(result, wants, key)
        except ClientLeftError:
            return None
        except Exception as error:
            refusal = (
                error if isinstance(error, RequestError) else RequestError([describe(error)], 500)
            )
            status, response = self._build_response(Result.failed(refusal), wants, key)
        body, headers = response.body, [_CONTENT_TYPES[wants.media_type or JSON]]
        # A cache may hand what one client got by GET to a page, so that always says who may read.
        if is_get or b"origin" in request:
            headers += self._cors.headers(request.get(b"origin"))
        if status != 200:
            headers += _EXTRA_HEADERS.get(status, ())
        if is_get:
            headers += self._cache_headers(response)
            if _is_known(request.get(b"if-none-match"), response):
                status, body = 304, b""
        elif response.leases is None:
            headers.append(_NO_STORE)
        if wants.takes_gzip and len(body) >= WORTH_COMPRESSING:
            body = response.gzipped or await self._compress(key, response)
            headers.append(_GZIP)
        if status != 304:
            headers.append((b"content-length", b"%d" % len(body)))
        self._listener.request_finished(status, monotonic() - started)
        await send({"type": "http.response.start", "status": status, "headers": headers})
        return await send({"type": "http.response.body", "body": b"" if method == "HEAD" else body})

    def _build_response(
        self, result: Result, wants: Preferences, key: CacheKey
    ) -> tuple[int, Response]:
        """The status and the response for a result, which is cached if it may be."""
        status = 200
        for code in result.error_codes:
            self._listener.error_reported(code)
        if result.refusal is not None:
            status = result.refusal.status or (400 if wants.media_type == GRAPHQL_RESPONSE else 200)
        elif "OVERLOADED" in result.error_codes:
            status = 503
        response = Response(result.body, result.leases, time() + self._settings.ttl)
        if self._responses and result.leases is not None and result.is_replayable:
            self._responses.put(key, response)
        return status, response

    async def _preflight(self, request: dict[bytes, bytes], send: Send) -> None:
        asked = request.get(b"access-control-request-headers", b"")
        headers = [_ALLOW, *self._cors.preflight(request.get(b"origin"), asked)]
        await send({"type": "http.response.start", "status": 204, "headers": headers})
        await send({"type": "http.response.body"})

    def _admit(self, method: str, request: dict[bytes, bytes], wants: Preferences) -> None:
        if method not in ("GET", "HEAD", "POST"):
            raise bad_request("Send a query by GET or POST.", 405)
        if self._tokens is not None:
            self._tokens.check(request.get(b"authorization", b""))
        if wants.media_type is None:
            raise bad_request(f"`Accept` must allow {GRAPHQL_RESPONSE} or {JSON}.", 406)
        if method == "POST" and not wants.sends_json:
            raise bad_request(f"`Content-Type` must be {JSON}, in UTF-8.", 415)

    def _cache_headers(self, response: Response) -> Headers:
        if response.leases is None:
            return [_NO_STORE, self._vary]
        if response.checked_at < 0:
            response.check_leases()
        lifetime = max(int(response.expires_at - time()), 0)
        control = (b"cache-control", b"%b, max-age=%d" % (self._scope, lifetime))
        return [control, (b"etag", response.etag), self._vary]

    async def _compress(self, key: CacheKey, response: Response) -> bytes:
        compress = partial(gzip.compress, response.body, _GZIP_LEVEL, mtime=0)
        is_large = len(response.body) >= _LARGE_ENOUGH_FOR_A_THREAD
        response.gzipped = gzipped = await asyncio.to_thread(compress) if is_large else compress()
        if self._responses and response.size:
            self._responses.put(key, response)
        return gzipped


def _is_known(if_none_match: bytes | None, response: Response) -> bool:
    if not if_none_match or response.leases is None:
        return False
    tags = {tag.strip().removeprefix(b"W/") for tag in if_none_match.split(b",")}
    return b"*" in tags or response.etag.removeprefix(b"W/") in tags
