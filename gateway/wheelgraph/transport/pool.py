"""A source's connections, handed out fairly."""

import os
from collections.abc import AsyncIterator, Hashable
from contextlib import asynccontextmanager
from functools import cache
from http.cookiejar import CookieJar, DefaultCookiePolicy
from ssl import SSLContext

import httpx

from wheelgraph.runtime.semaphores import GroupedSemaphore
from wheelgraph.transport.messages import FetchError
from wheelgraph.transport.proxies import ProxyChooser


@cache
def _tls_context(*_variables_that_httpx_reads: str | None) -> SSLContext:
    """One context for all clients, as loading the CA certificates is slow."""
    return httpx.create_ssl_context()


class ClientPool:
    """A pool of HTTP clients, each of which serves one request at a time.

    httpcore rescans all its connections for every queued request on every event, so one shared
    client costs several times the CPU once hundreds wait. Waiting happens here instead.
    """

    def __init__(self, size: int) -> None:
        self._slots = GroupedSemaphore(size)
        self._clients: list[httpx.AsyncClient] = []
        self._idle: list[httpx.AsyncClient] = []

    @asynccontextmanager
    async def client(self, group: Hashable) -> AsyncIterator[httpx.AsyncClient]:
        idle = self._idle
        release = await self._slots.acquire(group)
        try:
            client = idle.pop() if idle else self._new_client()
            try:
                yield client
            finally:
                idle.append(client)
        finally:
            release()

    def _new_client(self) -> httpx.AsyncClient:
        try:
            tls = _tls_context(os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR"))
        except OSError:
            raise FetchError("the gateway cannot read its SSL_CERT_FILE") from None
        try:
            client = httpx.AsyncClient(
                transport=ProxyChooser(tls),
                timeout=None,
                cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),
            )
        except ImportError:
            raise FetchError("the gateway needs httpx[socks] to use a SOCKS proxy") from None
        except (ValueError, httpx.InvalidURL):
            # The message would repeat the proxy's address, which can hold a password.
            raise FetchError("the gateway's proxy variables cannot be understood") from None
        self._clients.append(client)
        return client

    async def aclose(self) -> None:
        clients, self._clients, self._idle = self._clients, [], []
        for client in clients:
            await client.aclose()
