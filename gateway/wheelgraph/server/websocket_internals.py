"""Bounds on a WebSocket connection, as a subclass of uvicorn's protocol for it.

It uses uvicorn beyond its public API. `test_subscription_limits.py` covers it.
"""

import asyncio
from typing import Any

from uvicorn.protocols.websockets.wsproto_impl import WSProtocol

from wheelgraph.app import Gateway
from wheelgraph.http.streams.websocket import FINISH
from wheelgraph.runtime.quota import Quota
from wheelgraph.runtime.scheduler import Turns
from wheelgraph.server.http_internals import ConnectionHolder

_PIECE = 4096
"""The bytes that are parsed in one turn. They can hold hundreds of frames."""


class WebSocketConnection(WSProtocol):
    """A WebSocket that keeps its place in the quotas, and is read in turns with other work."""

    is_idle = False

    def __init__(
        self,
        gateway: Gateway,
        quota: Quota[ConnectionHolder],
        holder: ConnectionHolder,
        head_size: int,
        **given: Any,
    ) -> None:
        super().__init__(**given)
        self._gateway, self._quota, self._holder = gateway, quota, holder
        self._head_size = head_size
        self._turns = Turns(holder.client)
        self._backlog = bytearray()
        self._parsing: asyncio.Task[None] | None = None
        self._is_app_waiting = asyncio.Event()
        self._unsent, self._stalled_since = 0, 0.0
        self.read_paused = True  # So uvicorn leaves pausing to this class.

    def connection_lost(self, exc: Exception | None) -> None:
        self._release()
        if self._parsing is not None:
            self._parsing.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._backlog += data
        self.transport.pause_reading()
        self._parsing = self._parsing or self.loop.create_task(self._parse_backlog())
        self._count_memory()

    async def _parse_backlog(self) -> None:
        while self._backlog and not self.transport.is_closing():
            if self._turns.must_wait():
                await self._turns.wait()
            super().data_received(bytes(self._backlog[:_PIECE]))
            del self._backlog[:_PIECE]
            self._count_memory()
            # Nothing more is read until the app has the messages, and the client the pongs.
            while not (self.queue.empty() or self.close_sent):
                self._is_app_waiting.clear()
                await self._is_app_waiting.wait()
            await self.writable.wait()
        self._parsing = None
        if not self.transport.is_closing():
            self.transport.resume_reading()

    async def receive(self) -> Any:
        if self.queue.empty():
            self._is_app_waiting.set()
        return await self.queue.get()

    async def run_asgi(self) -> None:
        await super().run_asgi()
        self._is_app_waiting.set()

    def pause_writing(self) -> None:
        super().pause_writing()
        self._count_memory()

    def resume_writing(self) -> None:
        super().resume_writing()
        self._count_memory()

    def _count_memory(self) -> None:
        if not self.transport.is_closing():
            received = self._head_size + len(self._backlog) + self.buffer.length
            unsent = self.transport.get_write_buffer_size()
            self._gateway.capacity.memory.hold(self._holder, received + unsent)

    def check_stall(self, now: float) -> None:
        """Closes the connection if its client has owed a read for too long."""
        unsent = self.transport.get_write_buffer_size()
        if not self._unsent or unsent < self._unsent:
            self._stalled_since = now
        elif now - self._stalled_since >= self._gateway.settings.client_timeout:
            self.transport.abort()
        self._unsent = unsent

    def evict(self, quota: Quota[Any]) -> None:
        self._release()
        self._close()

    def shutdown(self) -> None:
        """Lets the session end its operations, and then closes."""
        if finish := getattr(self, "scope", {}).get(FINISH):  # No scope before the handshake.
            self._finishing = self.loop.create_task(finish())
            self._finishing.add_done_callback(lambda _: self._close())
        else:
            self._close()

    def _close(self) -> None:
        """Tells the client to connect again, and closes without waiting for one that is slow."""
        if not self.transport.is_closing():
            super().shutdown()
        if self.transport.get_write_buffer_size():
            self.transport.abort()

    def _release(self) -> None:
        self._quota.release(self._holder)
        self._gateway.capacity.memory.release(self._holder)
