"""A source's connections, direct or through a proxy, handed out fairly."""

import os
from collections.abc import AsyncIterator, Hashable
from contextlib import asynccontextmanager, suppress
from functools import cache
from ipaddress import ip_address, ip_network
from ssl import SSLContext
from urllib import request as urllib_request

import httpx

from wheelgraph.runtime.semaphores import GroupedSemaphore
from wheelgraph.transport.messages import FetchError

# Room to stay connected to the index and to its file hosts.
_LIMITS = httpx.Limits(max_connections=4, keepalive_expiry=30)


@cache
def _tls_context(*_cache_key: str | None) -> SSLContext:
    """One context for all clients, as loading the CA certificates is slow.

    httpx reads two variables to find them, so their values are the key.
    """
    return httpx.create_ssl_context()


class ClientPool:
    """A pool of HTTP clients, each of which serves one request at a time.

    httpcore rescans all its connections for every queued request on every event, so one shared
    client costs several times the CPU once hundreds wait. Waiting happens here instead.

    Each client is a bare httpx transport. `AsyncClient` would add only cookies, redirects and
    time-outs, and the gateway uses none of httpx's.
    """

    def __init__(self, size: int) -> None:
        self._slots = GroupedSemaphore(size)
        self._clients: list[httpx.AsyncBaseTransport] = []
        self._idle: list[httpx.AsyncBaseTransport] = []

    @asynccontextmanager
    async def client(self, group: Hashable) -> AsyncIterator[httpx.AsyncBaseTransport]:
        idle = self._idle
        release = await self._slots.acquire(group)
        try:
            if idle:
                client = idle.pop()
            else:
                self._clients.append(client := _new_client())
            try:
                yield client
            finally:
                idle.append(client)
        finally:
            release()

    async def aclose(self) -> None:
        clients, self._clients, self._idle = self._clients, [], []
        for client in clients:
            await client.aclose()


def preload() -> None:
    """Loads the libraries and certificates that would otherwise hold up the first fetch."""
    with suppress(FetchError):  # Each fetch will report it.
        _new_client()


def _new_client() -> httpx.AsyncBaseTransport:
    try:
        tls = _tls_context(os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR"))
    except OSError:
        raise FetchError("the gateway cannot read its SSL_CERT_FILE") from None
    try:
        return _ProxyChooser(tls)
    except ImportError:
        raise FetchError("the gateway needs httpx[socks] to use a SOCKS proxy") from None
    except (ValueError, httpx.InvalidURL):
        # The message would repeat the proxy's address, which can hold a password.
        raise FetchError("the gateway's proxy variables cannot be understood") from None


class _ProxyChooser(httpx.AsyncBaseTransport):
    """A transport that reads `NO_PROXY` as pip does. httpx does not know networks there."""

    def __init__(self, tls: SSLContext) -> None:
        proxies = urllib_request.getproxies()
        self._exempt = [entry.strip() for entry in proxies.get("no", "").lower().split(",")]
        self._direct = httpx.AsyncHTTPTransport(tls, limits=_LIMITS)
        self._by_scheme = {
            scheme: httpx.AsyncHTTPTransport(
                tls, limits=_LIMITS, proxy=url if "://" in url else f"http://{url}"
            )
            for scheme in ("http", "https")
            if (url := proxies.get(scheme) or proxies.get("all"))
        }

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        transport = self._by_scheme.get(request.url.scheme)
        if transport is None or any(_exempts(entry, request.url) for entry in self._exempt):
            transport = self._direct
        return await transport.handle_async_request(request)

    async def aclose(self) -> None:
        for transport in (self._direct, *self._by_scheme.values()):
            await transport.aclose()


def _exempts(entry: str, url: httpx.URL) -> bool:
    with suppress(ValueError):
        return ip_address(url.host) in ip_network(entry.strip("[]"), strict=False)
    domain = entry.removeprefix(f"{url.scheme}://").lstrip("*.")
    hosts = (f".{url.host}", f".{url.netloc.decode()}")
    return entry == "*" or (bool(domain) and any(host.endswith(f".{domain}") for host in hosts))
