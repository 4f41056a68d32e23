"""The GraphQL route, as plain ASGI: a framework's layers would cost more than a warm query."""

import asyncio
import gzip
from time import monotonic, time

from starlette.types import ASGIApp, Receive, Scope, Send

from wheelgraph.execution.errors import RequestError, describe
from wheelgraph.execution.response_cache import CacheKey, Response, ResponseCache
from wheelgraph.execution.results import Result
from wheelgraph.http.access import Cors, Headers, Tokens
from wheelgraph.http.answering import Answerer
from wheelgraph.http.envelope import bad_request
from wheelgraph.http.negotiation import GRAPHQL_RESPONSE, JSON, Preferences, negotiate
from wheelgraph.http.receiving import ClientLeftError, receive_body
from wheelgraph.service import Service
from wheelgraph.settings import MIB, allowed_origins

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
    def __init__(self, service: Service, page: ASGIApp) -> None:
        """`page` answers browsers."""
        self._page = page
        self._settings = settings = service.settings
        self._listener = service.listener
        self._tokens = Tokens(settings.api_tokens) if settings.api_tokens else None
        self._cors = Cors(allowed_origins(settings))
        size = int(settings.response_cache_size * MIB)
        self._responses = ResponseCache(size, service.documents, self._listener) if size else None
        self._body_limit = settings.max_body_size * MIB
        self._scope = b"private" if self._tokens else b"public"
        varies = ["Accept", "Accept-Encoding"]
        varies += ["Origin"] if self._cors.depends_on_origin else []
        varies += ["Authorization"] if self._tokens else []
        self._vary = (b"vary", ", ".join(varies).encode())
        self._answerer = Answerer(service, self._responses)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = monotonic()
        method = scope["method"]
        request: dict[bytes, bytes] = dict(scope["headers"])
        get = request.get
        wants = negotiate(
            get(b"accept", b""), get(b"accept-encoding", b""), get(b"content-type", b"")
        )
        is_get = method != "POST"
        if is_get:
            if method == "OPTIONS":
                return await self._preflight(request, send)
            if wants.prefers_html and method in ("GET", "HEAD"):
                return await self._page(scope, receive, send)
        key: CacheKey | None = None
        status = 200
        try:
            if is_get or self._tokens or not wants.sends_json or wants.media_type is None:
                self._admit(method, request, wants)
            if is_get:
                key = (True, scope["query_string"])
            else:
                message = await receive()
                body = message.get("body", b"")
                if message.get("more_body") or len(body) > self._body_limit or not body:
                    body = await receive_body(message, receive, self._settings)
                key = (False, body)
            response = self._responses.get(key) if self._responses else None
            if response is None:
                status, response = await self._answerer.answer(key, wants)
        except ClientLeftError:
            return None
        except RequestError as refusal:
            status, response = self._answerer.conclude(Result.refused(refusal), wants)
        except Exception as error:
            status, response = self._answerer.conclude(
                Result.refused(RequestError([describe(error)], 500)), wants
            )

        body = response.body
        headers = [_CONTENT_TYPES[wants.media_type or JSON]]
        origin = get(b"origin")
        # A cache may hand what one client got by GET to a page, so that always says who may read.
        if is_get or origin is not None:
            headers += self._cors.headers(origin)
        if status != 200:
            headers += _EXTRA_HEADERS.get(status, ())
        if is_get:
            headers += self._cache_headers(response)
            if response.leases is not None and _matches(get(b"if-none-match"), response.etag):
                status, body = 304, b""
        elif response.leases is None:
            headers.append(_NO_STORE)
        if wants.takes_gzip and len(body) >= WORTH_COMPRESSING:
            body = response.gzipped or await self._compress(key, response)
            headers.append(_GZIP)
        if status != 304:
            headers.append((b"content-length", b"%d" % len(body)))
        await send({"type": "http.response.start", "status": status, "headers": headers})
        await send({"type": "http.response.body", "body": b"" if method == "HEAD" else body})
        return self._listener.request_finished(status, monotonic() - started)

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

    async def _compress(self, key: CacheKey | None, response: Response) -> bytes:
        if len(response.body) < _LARGE_ENOUGH_FOR_A_THREAD:
            gzipped = gzip.compress(response.body, _GZIP_LEVEL, mtime=0)
        else:
            gzipped = await asyncio.to_thread(gzip.compress, response.body, _GZIP_LEVEL, mtime=0)
        response.gzipped = gzipped
        if self._responses and key and response.size:
            self._responses.put(key, response)
        return gzipped


def _matches(if_none_match: bytes | None, etag: bytes) -> bool:
    if if_none_match is None:
        return False
    tags = {tag.strip().removeprefix(b"W/") for tag in if_none_match.split(b",")}
    return b"*" in tags or etag.removeprefix(b"W/") in tags
