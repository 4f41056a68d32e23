"""The GraphQL route, as plain ASGI: a framework's layers would cost more than a warm query."""

import asyncio
import gzip
from collections.abc import Awaitable
from time import monotonic, time

from starlette.types import ASGIApp, Receive, Scope, Send

from wheelgraph.execution.errors import RequestError, describe
from wheelgraph.execution.response_cache import CacheKey, Response, ResponseCache
from wheelgraph.execution.results import Result
from wheelgraph.http.access import Cors, Headers, Tokens
from wheelgraph.http.answering import Answered, Answerer
from wheelgraph.http.envelope import bad_request
from wheelgraph.http.negotiation import GRAPHQL_RESPONSE, JSON, Preferences, preferences_of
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


Outgoing = tuple[int, Headers, bytes]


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
        method = scope["method"]
        request: dict[bytes, bytes] = dict(scope["headers"])
        refusal = None
        if method == "POST":
            message = await receive()
            sent = message.get("body", b"")
            if message.get("more_body") or len(sent) > self._body_limit or not sent:
                try:
                    # Checked first, so that a stranger cannot make it hold a large body.
                    self._admit(method, request, preferences_of(request))
                    sent = await receive_body(message, receive, self._settings)
                except ClientLeftError:
                    return
                except RequestError as error:
                    refusal = error
        elif method == "OPTIONS":
            await self._preflight(request, send)
            return
        elif method in ("GET", "HEAD") and preferences_of(request).prefers_html:
            await self._page(scope, receive, send)
            return
        else:
            sent = scope["query_string"]
        outgoing = self.respond(method, request, sent, refusal)
        status, headers, body = outgoing if isinstance(outgoing, tuple) else await outgoing
        await send_outgoing((status, headers, b"" if method == "HEAD" else body), send)

    def respond_to_whole(
        self, method: str, request: dict[bytes, bytes], sent: bytes
    ) -> Outgoing | Awaitable[Outgoing] | None:
        """For a server that holds all of a GET or a POST. None sends it the ASGI way."""
        if len(sent) > self._body_limit or (
            method == "GET" and preferences_of(request).prefers_html
        ):
            return None
        return self.respond(method, request, sent)

    def respond(
        self,
        method: str,
        request: dict[bytes, bytes],
        sent: bytes,
        refusal: RequestError | None = None,
    ) -> Outgoing | Awaitable[Outgoing]:
        """`sent` is the body of a POST, or else the query string."""
        started = monotonic()
        wants = preferences_of(request)
        key = (method != "POST", sent)
        answered: Answered | Awaitable[Answered]
        try:
            if refusal is not None:
                raise refusal
            if key[0] or self._tokens or not wants.sends_json or wants.media_type is None:
                self._admit(method, request, wants)
            cached = self._responses.get(key) if self._responses else None
            answered = (200, cached) if cached else self._answerer.answer(key, wants)
        except Exception as error:
            answered = self._refuse(error, wants)
        if isinstance(answered, tuple) and not (
            wants.takes_gzip and _is_slow_to_compress(answered[1])
        ):
            return self._dress(answered, key, request, wants, started)
        return self._respond_later(answered, key, request, wants, started)

    async def _respond_later(
        self,
        work: Answered | Awaitable[Answered],
        key: CacheKey,
        request: dict[bytes, bytes],
        wants: Preferences,
        started: float,
    ) -> Outgoing:
        try:
            answered = work if isinstance(work, tuple) else await work
        except Exception as error:
            answered = self._refuse(error, wants)
        response = answered[1]
        if wants.takes_gzip and _is_slow_to_compress(response):
            self._keep_gzipped(key, response, await asyncio.to_thread(_compress, response.body))
        return self._dress(answered, key, request, wants, started)

    def _refuse(self, error: Exception, wants: Preferences) -> Answered:
        refusal = error if isinstance(error, RequestError) else RequestError([describe(error)], 500)
        return self._answerer.conclude(Result.refused(refusal), wants)

    def _dress(
        self,
        answered: Answered,
        key: CacheKey,
        request: dict[bytes, bytes],
        wants: Preferences,
        started: float,
    ) -> Outgoing:
        status, response = answered
        body = response.body
        is_get = key[0]
        headers = [_CONTENT_TYPES[wants.media_type or JSON]]
        # A cache may hand what one client got by GET to a page, so that always says who may read.
        if is_get or b"origin" in request:
            headers += self._cors.headers(request.get(b"origin"))
        if status != 200:
            headers += _EXTRA_HEADERS.get(status, ())
        if is_get:
            headers += self._cache_headers(response)
            known_tags = request.get(b"if-none-match")
            if response.leases is not None and known_tags and _matches(known_tags, response.etag):
                status, body = 304, b""
        elif response.leases is None:
            headers.append(_NO_STORE)
        if wants.takes_gzip and len(body) >= WORTH_COMPRESSING:
            body = response.gzipped or self._keep_gzipped(key, response, _compress(body))
            headers.append(_GZIP)
        if status != 304:
            headers.append((b"content-length", b"%d" % len(body)))
        self._listener.request_finished(status, monotonic() - started)
        return status, headers, body

    async def _preflight(self, request: dict[bytes, bytes], send: Send) -> None:
        asked = request.get(b"access-control-request-headers", b"")
        headers = [_ALLOW, *self._cors.preflight(request.get(b"origin"), asked)]
        await send_outgoing((204, headers, b""), send)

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

    def _keep_gzipped(self, key: CacheKey, response: Response, gzipped: bytes) -> bytes:
        response.gzipped = gzipped
        if self._responses and response.size:
            self._responses.put(key, response)
        return gzipped


async def send_outgoing(outgoing: Outgoing, send: Send) -> None:
    status, headers, body = outgoing
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": body})


def _is_slow_to_compress(response: Response) -> bool:
    return len(response.body) >= _LARGE_ENOUGH_FOR_A_THREAD and response.gzipped is None


def _compress(body: bytes) -> bytes:
    return gzip.compress(body, _GZIP_LEVEL, mtime=0)


def _matches(if_none_match: bytes, etag: bytes) -> bool:
    tags = {tag.strip().removeprefix(b"W/") for tag in if_none_match.split(b",")}
    return b"*" in tags or etag.removeprefix(b"W/") in tags
