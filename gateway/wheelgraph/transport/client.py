"""HTTP to one source: time-outs, retries and redirects."""

import asyncio
import random
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, nullcontext
from functools import partial
from importlib.metadata import version
from typing import NamedTuple
from urllib.parse import urlsplit

import httpx
from msgspec.structs import replace

from wheelgraph.runtime.shortages import shortage_in
from wheelgraph.runtime.work import checkpoint, mark_under_way
from wheelgraph.settings import MIB, Settings
from wheelgraph.telemetry.events import UpstreamOutcome
from wheelgraph.telemetry.tracing import Span, Tracer
from wheelgraph.transport.bodies import BodyReader, TooLargeError, drain, release
from wheelgraph.transport.breaker import Attempt, Breaker, Pauses
from wheelgraph.transport.credentials import Credentials
from wheelgraph.transport.messages import (
    FetchError,
    FetchResult,
    Request,
    RetryableError,
    Send,
    ServerError,
    Validator,
)
from wheelgraph.transport.pool import ClientPool
from wheelgraph_schema.model.urls import safe_url

MAX_REDIRECTS = 4
FIRST_BACKOFF = 0.1
LONGEST_PAUSE_WAITED_OUT = 2.0

_PRODUCT = f"wheelgraph/{version('wheelgraph')}"
_REDIRECTS = (301, 302, 303, 307, 308)
_REFUSALS_OF_A_RANGE = (400, 405, 406, 416, 501)
_OUTCOMES: dict[int, UpstreamOutcome] = {
    200: "ok",
    206: "ok",
    304: "not_modified",
    404: "not_found",
    410: "not_found",
    429: "rate_limited",
}


class _RefusedError(FetchError):
    """A refusal of one document by a host that works, as when a mirror blocks a package."""


class _Fetch(NamedTuple):
    """The fetching of one document, which may take several requests."""

    client: httpx.AsyncBaseTransport
    attempt: Attempt
    validator: Validator | None
    deadline: float


class Transport:
    """One source's connections, breaker and pauses. `report` hears how each request ended."""

    def __init__(
        self,
        concurrency: int,
        credentials: Credentials | None,
        settings: Settings,
        report: Callable[[UpstreamOutcome, float], None],
        tracer: Tracer,
    ) -> None:
        self._tracer = tracer
        self._pool = ClientPool(concurrency)
        self._credentials = credentials
        self._user_agent = _user_agent(settings.contact)
        self._timeout = settings.upstream_timeout
        self._body_limit = int(settings.max_upstream_size * MIB)
        self._bodies = BodyReader(self._body_limit)
        self._breaker = Breaker()
        self._pauses = Pauses()
        self._report = report

    @asynccontextmanager
    async def connection(
        self, attempt: Attempt, validator: Validator | None, timeout_factor: float
    ) -> AsyncIterator[Send]:
        """A way to send one document's requests, within one time-out from when it has a slot."""
        timeout = self._timeout * timeout_factor
        self.check_allowed(attempt)
        async with self._pool.client(attempt.group) as client:
            await checkpoint()
            self.check_allowed(attempt)
            mark_under_way()  # The answer is cached, in case the client asks again.
            fetch = _Fetch(client, attempt, validator, time.monotonic() + timeout)
            async with self._record_outcome(attempt, timeout):
                yield partial(self._send, fetch)

    def check_allowed(self, attempt: Attempt) -> None:
        """Raises `FetchError` if the host or the document is being left alone."""
        if not _can_wait(self._pauses.seconds_left(attempt), self._timeout):
            reason = "it asked for fewer requests, and is being left alone"
        elif (failure := self._breaker.refusal(attempt)) is not None:
            reason = f"it keeps failing, and is being left alone for a while; last time, {failure}"
        else:
            return
        self._report("skipped", 0)
        raise FetchError(reason, is_transient=True, pause=self._pause_for(attempt))

    def _pause_for(self, attempt: Attempt) -> float:
        return max(self._pauses.seconds_left(attempt), self._breaker.seconds_left(attempt))

    @asynccontextmanager
    async def _within(self, timeout: float) -> AsyncIterator[None]:
        try:
            async with asyncio.timeout(timeout):
                yield
        except TimeoutError:
            self._report("timeout", timeout)
            reason = f"it gave no whole answer within {timeout:g} s"
            raise FetchError(reason, is_transient=True) from None

    @asynccontextmanager
    async def _record_outcome(self, attempt: Attempt, timeout: float) -> AsyncIterator[None]:
        """Ends the block at the time-out, and tells the breaker how it went."""
        self._breaker.begin(attempt)
        try:
            async with self._within(timeout):
                yield
        except FetchError as error:
            blames_host = not isinstance(error, _RefusedError)
            self._breaker.failed(attempt, error.reason, blames_host=blames_host)
            error.pause = self._pause_for(attempt)
            raise
        else:
            self._breaker.succeeded(attempt)
        finally:
            self._breaker.end(attempt)

    async def _send(self, fetch: _Fetch, request: Request) -> FetchResult:
        async with self._within(request.timeout) if request.timeout else nullcontext():
            return await self._send_with_retries(fetch, request)

    async def _send_with_retries(self, fetch: _Fetch, request: Request) -> FetchResult:
        failures = 0
        while True:
            # Another fetch may be told to pause, or to pause for longer, while this one sleeps.
            while pause := self._pauses.seconds_left(fetch.attempt):
                if not _can_wait(pause, fetch.deadline - time.monotonic()):
                    raise FetchError("it asked for fewer requests", is_transient=True)
                await asyncio.sleep(pause)
            try:
                return await self._follow(fetch, request)
            except RetryableError:
                failures += 1
                backoff = FIRST_BACKOFF * 2 ** (failures - 1) * random.uniform(0.25, 1)
                pause = self._pauses.seconds_left(fetch.attempt)
                time_left = fetch.deadline - time.monotonic() - backoff
                if failures == request.tries or not _can_wait(pause, time_left):
                    raise
                await asyncio.sleep(pause + backoff)

    async def _follow(self, fetch: _Fetch, request: Request) -> FetchResult:
        asked, headers = request.url, _headers_for(request, fetch.validator, self._user_agent)
        for _ in range(MAX_REDIRECTS + 1):
            url = request.url
            with self._tracer.span(request.method, "CLIENT") as span:
                response, body = await self._exchange(fetch, request, headers, span)
            if response.status_code not in _REDIRECTS:
                return _special_case(request, response, body) or self._interpret(
                    fetch.attempt, asked, url, response, body or b""
                )
            target = safe_url(response.headers.get("location"), url)
            if target is None or (url.startswith("https:") and not target.startswith("https:")):
                raise FetchError("it redirected to an address that cannot be trusted")
            # Only a 303 says that the answer lies elsewhere; after the others, a query goes there.
            query = None if response.status_code == 303 else request.json
            request = replace(request, url=target, json=query)
        raise FetchError("it redirected too many times")

    async def _exchange(
        self, fetch: _Fetch, request: Request, headers: dict[str, str], span: Span
    ) -> tuple[httpx.Response, bytes | None]:
        headers, status = headers | span.headers(), None
        if self._credentials is not None:
            headers = headers | self._credentials.headers_for(request.url)
        started = time.monotonic()
        outcome: UpstreamOutcome | None = None
        unreported = "gateway"  # Its own failure does not count against the source.
        try:
            outgoing = httpx.Request(
                request.method, request.url, headers=headers, json=request.json
            )
            response = await fetch.client.handle_async_request(outgoing)
            response.request = outgoing
            try:
                body = await self._read(request, response)
            finally:
                await release(response)
            status = response.status_code
            outcome = "ok" if status in _REDIRECTS else _OUTCOMES.get(status, "error")
            return response, body
        except asyncio.CancelledError:
            unreported = "timeout"  # `_within` reports it.
            raise
        except (FetchError, httpx.HTTPError, httpx.InvalidURL, UnicodeError, OSError) as error:
            if shortage := shortage_in(error):
                raise shortage from None
            outcome = "error"
            if isinstance(error, FetchError):
                raise
            raise _translate(error) from error
        finally:
            if outcome is not None:
                self._report(outcome, time.monotonic() - started)
            if self._tracer.is_on:
                _describe(span, fetch.attempt, request, status, outcome or unreported)

    async def _read(self, request: Request, response: httpx.Response) -> bytes | None:
        """The body. It is None, and mostly unread, if it is longer than the range asked for."""
        if request.byte_range and response.status_code in (200, 206):
            try:
                return await self._bodies.read(response, request.max_size or self._body_limit)
            except TooLargeError:
                return None
        if response.status_code != 200 and not (request.reads_404 and response.status_code == 404):
            await drain(response)
            return b""
        limit = min(self._body_limit, request.max_size or self._body_limit)
        body = await self._bodies.read(response, limit)
        if self._credentials is None or request.is_verbatim:
            return body
        return self._credentials.remove_from(body)

    def _interpret(
        self, attempt: Attempt, asked: str, url: str, response: httpx.Response, body: bytes
    ) -> FetchResult:
        status, headers = response.status_code, response.headers
        if status == 200:
            validator = Validator(
                asked, _echoable(headers, "etag"), _echoable(headers, "last-modified")
            )
            return FetchResult(200, url, body, headers.get("content-type", ""), validator=validator)
        sent = response.request.headers
        if status == 304 and ("if-none-match" in sent or "if-modified-since" in sent):
            return FetchResult(304, url)
        if status in (404, 410):
            return FetchResult(404, url, body)
        if status in (401, 403):
            raise (FetchError if status == 401 else _RefusedError)(f"it refused access ({status})")
        if status == 407:
            raise FetchError("the proxy refused access (407)", is_transient=True)
        reason = f"it answered {status}"
        if status not in (408, 429) and (status < 500 or status == 501):
            raise _RefusedError(reason)
        self._pauses.note(attempt, status, headers)
        is_bare = status >= 500 and "retry-after" not in headers
        raise (ServerError if is_bare else RetryableError)(reason)

    async def aclose(self) -> None:
        await self._pool.aclose()


def _special_case(
    request: Request, response: httpx.Response, body: bytes | None
) -> FetchResult | None:
    """The result of a request for a range or of a guess, where it differs from the usual one."""
    status = response.status_code
    if body is None or (status == 403 and request.is_guess):
        return FetchResult(404, request.url)
    if request.byte_range and status in (206, *_REFUSALS_OF_A_RANGE):
        stated = response.headers.get("content-range", "")
        return FetchResult(206 if status == 206 else 416, request.url, body, content_range=stated)
    return None


def _describe(
    span: Span, attempt: Attempt, request: Request, status: int | None, outcome: str
) -> None:
    # The path is left out, as it names the package, which may have come in a variable.
    span.describe(
        {
            "http.request.method": request.method,
            "http.response.status_code": status,
            "server.address": urlsplit(request.url).hostname,
            "wheelgraph.document": attempt.kind,
            "error.type": None if outcome in ("ok", "not_modified", "not_found") else outcome,
        }
    )


def _user_agent(contact: str | None) -> str:
    comment = f"GraphQL gateway; {contact}" if contact else "GraphQL gateway"
    return f"{_PRODUCT} ({comment}) httpx/{httpx.__version__}"


def _headers_for(request: Request, validator: Validator | None, user_agent: str) -> dict[str, str]:
    headers = {"user-agent": user_agent, "accept": request.accept, "accept-encoding": "gzip"}
    if request.byte_range:
        return headers | {"accept-encoding": "identity", "range": f"bytes={request.byte_range}"}
    # On a POST these headers would be a precondition, which fails with 412.
    if validator is not None and validator.url == request.url and request.json is None:
        if validator.etag:
            headers["if-none-match"] = validator.etag
        elif validator.last_modified:
            headers["if-modified-since"] = validator.last_modified
    return headers


def _can_wait(pause: float, time_left: float) -> bool:
    return pause <= LONGEST_PAUSE_WAITED_OUT and pause < time_left


def _translate(error: Exception) -> FetchError:
    if isinstance(error, httpx.InvalidURL | UnicodeError):
        return FetchError("it gave an address that cannot be used")
    if isinstance(error, httpx.ProxyError):
        return RetryableError("the proxy would not connect to it")
    if not isinstance(error, httpx.ConnectError):
        return RetryableError("the connection to it broke")
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        return FetchError("its TLS certificate is not trusted", is_transient=True)
    return RetryableError("it could not be reached")


def _echoable(headers: httpx.Headers, name: str) -> str | None:
    value: str | None = headers.get(name)
    return (
        value if value and len(value) <= 512 and value.isascii() and value.isprintable() else None
    )
