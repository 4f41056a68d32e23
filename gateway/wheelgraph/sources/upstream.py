"""HTTP to one source: time-outs, retries, redirects, rate limits and credentials."""

import asyncio
import base64
import random
import time
from collections.abc import Awaitable, Callable
from email.utils import parsedate_to_datetime
from functools import partial
from importlib.metadata import version
from ssl import SSLContext
from urllib.parse import urlsplit

import httpx
from cachetools import LRUCache

from wheelgraph.events import Listener, UpstreamOutcome
from wheelgraph.settings import MIB, Settings
from wheelgraph.sources.bodies import read_body
from wheelgraph.sources.breaker import Attempt, Breaker
from wheelgraph.sources.documents import Address, FetchError, Reply, Ticket, Validator
from wheelgraph.sources.pool import ClientPool
from wheelgraph_schema.model.enums import PYPI, PackageSource
from wheelgraph_schema.model.urls import safe_url

USER_AGENT = f"wheelgraph/{version('wheelgraph')} (GraphQL gateway) httpx/{httpx.__version__}"
MAX_REDIRECTS = 4
MAX_ATTEMPTS = 3
FIRST_BACKOFF = 0.1
LONGEST_PAUSE_WAITED_OUT = 2.0
LONGEST_PAUSE = 3600.0

_REDIRECTS = (301, 302, 303, 307, 308)
_ERROR_BODY_LIMIT = 256 * 1024
_OUTCOMES: dict[int, UpstreamOutcome] = {
    200: "ok",
    304: "not_modified",
    404: "not_found",
    410: "not_found",
    429: "rate_limited",
}

Origin = tuple[str, str | None, int]
Get = Callable[[str, str, Validator | None], Awaitable[Reply]]
"""Takes an address, an Accept header and a validator."""


class _RetryableError(FetchError):
    def __init__(self, reason: str) -> None:
        super().__init__(reason, is_transient=True)


def origin_of(url: str) -> Origin:
    parts = urlsplit(url)
    return (parts.scheme, parts.hostname, parts.port or (443 if parts.scheme == "https" else 80))


def _retry_after(response: httpx.Response) -> float:
    header = response.headers.get("retry-after", "").strip()
    try:
        is_seconds = header.isdigit()
        seconds = (
            int(header) if is_seconds else parsedate_to_datetime(header).timestamp() - time.time()
        )
    except (ValueError, OverflowError):
        return 0
    return min(max(seconds, 0), LONGEST_PAUSE)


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
        self._authorization = credentials and (
            f"Basic {base64.b64encode(':'.join(credentials).encode()).decode()}"
        )
        self._timeout = settings.upstream_timeout
        self._body_limit = int(settings.max_upstream_size * MIB)
        size = settings.pypi_concurrency if source is PYPI else settings.piwheels_concurrency
        self._pool = ClientPool(size, tls)
        self._breaker = Breaker()
        self._paused_until: LRUCache[object, float] = LRUCache(1024)
        self._listener = listener

    async def fetch(
        self, address: Address, ticket: Ticket, steps: Callable[[Get], Awaitable[Reply]]
    ) -> Reply:
        """Runs `steps` on one connection and one time-out, which starts when its turn comes."""
        host = origin_of(address.url) if address.url else self._origin
        attempt = Attempt(host, address.name, address.kind)
        if self._breaker.refuses(attempt):
            raise self._skipped("it keeps failing, and is being left alone for a while")
        client = await self._pool.acquire(ticket)
        try:
            if not self._breaker.admit(attempt):
                raise self._skipped("it keeps failing, and is being left alone for a while")
            return await self._run(attempt, client, steps)
        finally:
            self._breaker.release(attempt)
            self._pool.release(client)

    def _skipped(self, reason: str) -> FetchError:
        self._listener.upstream_finished(self._source, "skipped", 0)
        return FetchError(reason, is_transient=True)

    async def _run(
        self, attempt: Attempt, client: httpx.AsyncClient, steps: Callable[[Get], Awaitable[Reply]]
    ) -> Reply:
        deadline = time.monotonic() + self._timeout
        if not self._can_wait(pause := self._pause_left(attempt), deadline):
            raise self._skipped("it asked for fewer requests, and is being left alone")
        try:
            async with asyncio.timeout(self._timeout):
                if pause > 0:
                    await asyncio.sleep(pause)
                reply = await steps(partial(self._get, client, attempt, deadline))
        except TimeoutError:
            self._listener.upstream_finished(self._source, "timeout", self._timeout)
            self._breaker.failed(attempt)
            reason = f"it gave no whole answer within {self._timeout:g} s"
            raise FetchError(reason, is_transient=True) from None
        except FetchError:
            self._breaker.failed(attempt)
            raise
        self._breaker.succeeded(attempt)
        return reply

    def _pause_left(self, attempt: Attempt) -> float:
        until = max(self._paused_until.get(key, 0) for key in (attempt.host, attempt.document))
        return until - time.monotonic()

    def _can_wait(self, seconds: float, deadline: float) -> bool:
        return seconds <= LONGEST_PAUSE_WAITED_OUT and time.monotonic() + seconds < deadline

    async def _get(
        self,
        client: httpx.AsyncClient,
        attempt: Attempt,
        deadline: float,
        url: str,
        accept: str,
        validator: Validator | None,
    ) -> Reply:
        headers = {"user-agent": USER_AGENT, "accept": accept, "accept-encoding": "gzip"}
        if validator is not None and validator.url == url:
            if validator.etag:
                headers["if-none-match"] = validator.etag
            elif validator.last_modified:
                headers["if-modified-since"] = validator.last_modified
        tries = 0
        while True:
            try:
                return await self._follow(client, attempt, url, headers)
            except _RetryableError:
                tries += 1
                backoff = FIRST_BACKOFF * 2 ** (tries - 1) * random.uniform(0.25, 1)
                pause = max(self._pause_left(attempt), 0)
                if tries == MAX_ATTEMPTS or not self._can_wait(pause, deadline - backoff):
                    raise
                await asyncio.sleep(pause + backoff)

    async def _follow(
        self, client: httpx.AsyncClient, attempt: Attempt, first_url: str, headers: dict[str, str]
    ) -> Reply:
        url = first_url
        for _ in range(MAX_REDIRECTS + 1):
            response, body = await self._exchange(client, url, headers)
            if response.status_code not in _REDIRECTS:
                return self._interpret(attempt, first_url, url, response, body)
            target = safe_url(response.headers.get("location"), url)
            if target is None or (url.startswith("https:") and not target.startswith("https:")):
                raise FetchError("it redirected to an address that cannot be trusted")
            url = target
        raise FetchError("it redirected too many times")

    async def _exchange(
        self, client: httpx.AsyncClient, url: str, headers: dict[str, str]
    ) -> tuple[httpx.Response, bytes]:
        if self._authorization and origin_of(url) == self._origin:
            headers = {**headers, "authorization": self._authorization}
        started = time.monotonic()
        outcome: UpstreamOutcome | None = "error"
        try:
            response = await client.send(httpx.Request("GET", url, headers=headers), stream=True)
            try:
                body = await self._read(response)
            finally:
                await response.aclose()
            status = response.status_code
            outcome = "ok" if status in _REDIRECTS else _OUTCOMES.get(status, "error")
            return response, body
        except asyncio.CancelledError:
            outcome = None  # `_run` reports the time-out.
            raise
        except httpx.ConnectError as error:
            if "CERTIFICATE_VERIFY_FAILED" in str(error):
                raise FetchError("its TLS certificate is not trusted", is_transient=True) from error
            raise _RetryableError("it could not be reached") from error
        except httpx.HTTPError as error:
            raise _RetryableError("the connection to it broke") from error
        except (httpx.InvalidURL, UnicodeError) as error:
            raise FetchError("it gave an address that cannot be used") from error
        finally:
            if outcome is not None:
                self._listener.upstream_finished(self._source, outcome, time.monotonic() - started)

    async def _read(self, response: httpx.Response) -> bytes:
        if response.status_code == 200:
            return await read_body(response, self._body_limit)
        # Reading a short body to its end keeps the connection usable.
        size = 0
        async for chunk in response.aiter_raw():
            size += len(chunk)
            if size > _ERROR_BODY_LIMIT:
                break
        return b""

    def _interpret(
        self, attempt: Attempt, asked: str, url: str, response: httpx.Response, body: bytes
    ) -> Reply:
        status, headers = response.status_code, response.headers
        if status == 200:
            validator = Validator(asked, _ascii(headers, "etag"), _ascii(headers, "last-modified"))
            return Reply(200, url, body, headers.get("content-type", ""), validator=validator)
        sent = response.request.headers
        if status == 304 and ("if-none-match" in sent or "if-modified-since" in sent):
            return Reply(304, url)
        if status in (404, 410):
            return Reply(404, url)
        reason = f"it answered {status}"
        if status in (401, 403):
            raise FetchError(f"it refused access ({status})")
        if status not in (408, 429) and (status < 500 or status == 501):
            raise FetchError(reason)
        if pause := _retry_after(response) or (1 if status == 429 else 0):
            # A rate limit is the host's word to us; a 503 may be about this document alone.
            key = attempt.host if status == 429 else attempt.document
            self._paused_until[key] = time.monotonic() + pause
        raise _RetryableError(reason)

    async def aclose(self) -> None:
        await self._pool.aclose()


def _ascii(headers: httpx.Headers, name: str) -> str | None:
    value: str | None = headers.get(name)
    return value if value and value.isascii() and len(value) <= 512 else None
