"""A source's connections, handed out fairly."""

import asyncio
from collections.abc import AsyncIterator, Callable, Hashable
from contextlib import asynccontextmanager
from http.cookiejar import CookieJar, DefaultCookiePolicy
from ssl import SSLContext

import httpx

from wheelgraph.runtime.fair_queue import Waiters
from wheelgraph.runtime.semaphores import GroupedSemaphore
from wheelgraph.transport.messages import FetchError
from wheelgraph.transport.proxies import ProxyChooser


class ClientPool:
    """A pool of HTTP clients, each of which serves one request at a time.

    httpcore rescans all its connections for every queued request on every event, so one shared
    client costs several times the CPU once hundreds wait. Waiting happens here instead.
    """

    def __init__(self, size: int, tls: Callable[[], SSLContext]) -> None:
        self._slots = GroupedSemaphore(size)
        self._tls = tls
        self._begin(None)

    def _begin(self, loop: asyncio.AbstractEventLoop | None) -> None:
        self._loop = loop
        self._clients: list[httpx.AsyncClient] = []
        self._idle: list[httpx.AsyncClient] = []

    @asynccontextmanager
    async def client(self, waiters: Waiters, group: Hashable) -> AsyncIterator[httpx.AsyncClient]:
        if (loop := asyncio.get_running_loop()) is not self._loop:
            # Connections belong to a loop, and a host app's tests may run several in turn.
            self._begin(loop)
        idle = self._idle
        release = await self._slots.acquire(waiters, group)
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
            tls = self._tls()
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
        clients = self._clients if self._loop is asyncio.get_running_loop() else []
        self._begin(None)
        for client in clients:
            await client.aclose()
