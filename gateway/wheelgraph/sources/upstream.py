"""HTTP to one source: time-outs, retries and redirects."""

import asyncio
import random
import time
from collections.abc import Awaitable, Callable
from functools import partial
from importlib.metadata import version
from ssl import SSLContext
from typing import NamedTuple, Protocol

import httpx

from wheelgraph.events import Listener, UpstreamOutcome
from wheelgraph.settings import MIB, Settings
from wheelgraph.sources.bodies import BodyReader, drain
from wheelgraph.sources.breaker import Attempt, Breaker
from wheelgraph.sources.credentials import Credentials, origin_of
from wheelgraph.sources.documents import Address, FetchError, Kind, Reply, Ticket, Validator
from wheelgraph.sources.pauses import Pauses
from wheelgraph.sources.pool import ClientPool
from wheelgraph_schema.model.enums import PYPI, PackageSource
from wheelgraph_schema.model.urls import safe_url

USER_AGENT = f"wheelgraph/{version('wheelgraph')} (GraphQL gateway) httpx/{httpx.__version__}"
MAX_REDIRECTS = 4
MAX_TRIES = 3
FIRST_BACKOFF = 0.1
LONGEST_PAUSE_WAITED_OUT = 2.0
MAX_SIZE_BESIDE_A_FILE = 16 * MIB
"""For `.metadata` and provenance, whose size is an uploader's choice."""

_REDIRECTS = (301, 302, 303, 307, 308)
_OUTCOMES: dict[int, UpstreamOutcome] = {
    200: "ok",
    304: "not_modified",
    404: "not_found",
    410: "not_found",
    429: "rate_limited",
}


class Get(Protocol):
    def __call__(
        self, url: str, accept: str, validator: Validator | None, *, tries: int = MAX_TRIES
    ) -> Awaitable[Reply]: ...


class _RetryableError(FetchError):
    def __init__(self, reason: str) -> None:
        super().__init__(reason, is_transient=True)


class ServerError(_RetryableError):
    """A 5xx with no `Retry-After`."""


class _RefusedError(FetchError):
    """The host works, and will not give this document: a mirror may block some packages."""


class _Errand(NamedTuple):
    """The fetching of one document, which may take several requests."""

    client: httpx.AsyncClient
    attempt: Attempt
    address: Address
    deadline: float


class Upstream:
    def __init__(
        self,
        source: PackageSource,
        root_url: str,
        credentials: tuple[str, str] | None,
        settings: Settings,
        tls: Callable[[], SSLContext],
        listener: Listener,
    ) -> None:
        self._source = source
        self._origin = origin_of(root_url)
        self._credentials = Credentials(self._origin, *credentials) if credentials else None
        self._timeout = settings.upstream_timeout
        self._body_limit = int(settings.max_upstream_size * MIB)
        self._bodies = BodyReader(self._body_limit)
        size = settings.pypi_concurrency if source is PYPI else settings.piwheels_concurrency
        self._pool = ClientPool(size, tls)
        self._breaker = Breaker()
        self._pauses = Pauses()
        self._listener = listener

    async def fetch(
        self, address: Address, ticket: Ticket, steps: Callable[[Get], Awaitable[Reply]]
    ) -> Reply:
        """Runs `steps` on one connection and one time-out, which starts when its turn comes."""
        host = origin_of(address.url) if address.url else self._origin
        attempt = Attempt(host, address.name, address.kind)
        self._check_welcome(attempt)
        # Neither a hung file host nor one package's many documents may hold every connection.
        group = address.name if host == self._origin else host
        async with self._pool.client(ticket, group) as client:
            self._check_welcome(attempt)
            self._breaker.begin(attempt)
            try:
                deadline = time.monotonic() + self._timeout
                return await self._run(_Errand(client, attempt, address, deadline), steps)
            finally:
                self._breaker.end(attempt)

    def _check_welcome(self, attempt: Attempt) -> None:
        if not _can_wait(self._pauses.seconds_left(attempt), self._timeout):
            reason = "it asked for fewer requests, and is being left alone"
        elif (failure := self._breaker.objection(attempt)) is not None:
            reason = f"it keeps failing, and is being left alone for a while; last time, {failure}"
        else:
            return
        self._listener.upstream_finished(self._source, "skipped", 0)
        raise FetchError(reason, is_transient=True)

    async def _run(self, errand: _Errand, steps: Callable[[Get], Awaitable[Reply]]) -> Reply:
        try:
            async with asyncio.timeout(self._timeout):
                reply = await steps(partial(self._get, errand))
        except TimeoutError:
            self._listener.upstream_finished(self._source, "timeout", self._timeout)
            reason = f"it gave no whole answer within {self._timeout:g} s"
            self._breaker.failed(errand.attempt, reason, blames_host=True)
            raise FetchError(reason, is_transient=True) from None
        except FetchError as error:
            blames_host = not isinstance(error, _RefusedError)
            self._breaker.failed(errand.attempt, error.reason, blames_host=blames_host)
            raise
        self._breaker.succeeded(errand.attempt)
        return reply

    async def _get(
        self,
        errand: _Errand,
        url: str,
        accept: str,
        validator: Validator | None,
        *,
        tries: int = MAX_TRIES,
    ) -> Reply:
        headers = {"user-agent": USER_AGENT, "accept": accept, "accept-encoding": "gzip"}
        if validator is not None and validator.url == url:
            if validator.etag:
                headers["if-none-match"] = validator.etag
            elif validator.last_modified:
                headers["if-modified-since"] = validator.last_modified
        failures = 0
        while True:
            # Another fetch may be told to pause, or to pause for longer, while this one sleeps.
            while pause := self._pauses.seconds_left(errand.attempt):
                if not _can_wait(pause, errand.deadline - time.monotonic()):
                    raise FetchError("it asked for fewer requests", is_transient=True)
                await asyncio.sleep(pause)
            try:
                return await self._follow(errand, url, headers)
            except _RetryableError:
                failures += 1
                backoff = FIRST_BACKOFF * 2 ** (failures - 1) * random.uniform(0.25, 1)
                pause = self._pauses.seconds_left(errand.attempt)
                time_left = errand.deadline - time.monotonic() - backoff
                if failures == tries or not _can_wait(pause, time_left):
                    raise
                await asyncio.sleep(pause + backoff)

    async def _follow(self, errand: _Errand, first_url: str, headers: dict[str, str]) -> Reply:
        url = first_url
        for _ in range(MAX_REDIRECTS + 1):
            response, body = await self._exchange(errand, url, headers)
            if response.status_code not in _REDIRECTS:
                return self._interpret(errand.attempt, first_url, url, response, body)
            target = safe_url(response.headers.get("location"), url)
            if target is None or (url.startswith("https:") and not target.startswith("https:")):
                raise FetchError("it redirected to an address that cannot be trusted")
            url = target
        raise FetchError("it redirected too many times")

    async def _exchange(
        self, errand: _Errand, url: str, headers: dict[str, str]
    ) -> tuple[httpx.Response, bytes]:
        if self._credentials is not None:
            headers = headers | self._credentials.headers_for(url)
        started = time.monotonic()
        outcome: UpstreamOutcome | None = "error"
        try:
            request = httpx.Request("GET", url, headers=headers)
            response = await errand.client.send(request, stream=True)
            try:
                body = await self._read(errand.address, response)
            finally:
                await response.aclose()
            status = response.status_code
            outcome = "ok" if status in _REDIRECTS else _OUTCOMES.get(status, "error")
            return response, body
        except asyncio.CancelledError:
            outcome = None  # `_run` reports the time-out.
            raise
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError, OSError) as error:
            raise _translate(error) from error
        finally:
            if outcome is not None:
                self._listener.upstream_finished(self._source, outcome, time.monotonic() - started)

    async def _read(self, address: Address, response: httpx.Response) -> bytes:
        if response.status_code != 200:
            await drain(response)
            return b""
        if address.kind in (Kind.METADATA, Kind.PROVENANCE):
            return await self._bodies.read(response, min(self._body_limit, MAX_SIZE_BESIDE_A_FILE))
        body = await self._bodies.read(response, self._body_limit)
        return body if self._credentials is None else self._credentials.remove_from(body)

    def _interpret(
        self, attempt: Attempt, asked: str, url: str, response: httpx.Response, body: bytes
    ) -> Reply:
        status, headers = response.status_code, response.headers
        if status == 200:
            validator = Validator(
                asked, _echoable(headers, "etag"), _echoable(headers, "last-modified")
            )
            return Reply(200, url, body, headers.get("content-type", ""), validator=validator)
        sent = response.request.headers
        if status == 304 and ("if-none-match" in sent or "if-modified-since" in sent):
            return Reply(304, url)
        if status in (404, 410):
            return Reply(404, url)
        if status in (401, 403):
            raise (FetchError if status == 401 else _RefusedError)(f"it refused access ({status})")
        if status == 407:
            raise FetchError("the proxy refused access (407)", is_transient=True)
        reason = f"it answered {status}"
        if status not in (408, 429) and (status < 500 or status == 501):
            raise _RefusedError(reason)
        self._pauses.note(attempt, response)
        is_bare = status >= 500 and "retry-after" not in headers
        raise (ServerError if is_bare else _RetryableError)(reason)

    async def aclose(self) -> None:
        await self._pool.aclose()


def _can_wait(pause: float, time_left: float) -> bool:
    return pause <= LONGEST_PAUSE_WAITED_OUT and pause < time_left


def _translate(error: Exception) -> FetchError:
    if isinstance(error, httpx.InvalidURL | UnicodeError):
        return FetchError("it gave an address that cannot be used")
    if isinstance(error, httpx.ProxyError):
        return _RetryableError("the proxy would not connect to it")
    if not isinstance(error, httpx.ConnectError):
        return _RetryableError("the connection to it broke")
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        return FetchError("its TLS certificate is not trusted", is_transient=True)
    return _RetryableError("it could not be reached")


def _echoable(headers: httpx.Headers, name: str) -> str | None:
    value: str | None = headers.get(name)
    return (
        value if value and len(value) <= 512 and value.isascii() and value.isprintable() else None
    )
