"""A source's connections, handed out fairly."""

import asyncio
from collections import deque
from collections.abc import Callable
from http.cookiejar import CookieJar, DefaultCookiePolicy
from ssl import SSLContext

import httpx

from wheelgraph.sources.documents import Ticket


class ClientPool:
    """Each client serves one request at a time.

    httpcore rescans all its connections for every queued request on every event, so one shared
    client costs several times the CPU once hundreds wait. Waiting happens here instead, with a
    lane for each request, served in turn: a query for 2,000 packages cannot starve one for one.
    """

    def __init__(self, size: int, tls: Callable[[], SSLContext]) -> None:
        self._size = size
        self._tls = tls
        self._loop: asyncio.AbstractEventLoop | None = None
        self._clients: list[httpx.AsyncClient] = []
        self._idle: list[httpx.AsyncClient] = []
        self._lanes: dict[object, deque[asyncio.Future[httpx.AsyncClient]]] = {}

    async def acquire(self, ticket: Ticket) -> httpx.AsyncClient:
        loop = asyncio.get_running_loop()
        if loop is not self._loop:
            # Connections belong to a loop, and a host app's tests may run several in turn.
            self._loop, self._clients, self._idle, self._lanes = loop, [], [], {}
        if self._idle:
            return self._idle.pop()
        if len(self._clients) < self._size:
            self._clients.append(self._new_client())
            return self._clients[-1]
        turn: asyncio.Future[httpx.AsyncClient] = loop.create_future()

        def queue(owner: object) -> None:
            self._lanes.setdefault(owner, deque()).append(turn)

        for owner in ticket.owners:
            queue(owner)
        ticket.on_join = queue
        try:
            return await turn
        except asyncio.CancelledError:
            if turn.done() and not turn.cancelled():
                self.release(turn.result())
            raise
        finally:
            ticket.on_join = None

    def release(self, client: httpx.AsyncClient) -> None:
        while self._lanes:
            owner = next(iter(self._lanes))
            lane = self._lanes.pop(owner)
            turn = lane.popleft()
            if lane:
                self._lanes[owner] = lane
            if not turn.done():
                turn.set_result(client)
                return
        self._idle.append(client)

    def _new_client(self) -> httpx.AsyncClient:
        return httpx.AsyncClient(
            verify=self._tls(),
            timeout=None,
            # Room to stay connected to the index and to its file hosts.
            limits=httpx.Limits(max_connections=4, keepalive_expiry=30),
            cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),
        )

    async def aclose(self) -> None:
        clients, self._clients, self._idle = self._clients, [], []
        if self._loop is asyncio.get_running_loop():
            for client in clients:
                await client.aclose()
