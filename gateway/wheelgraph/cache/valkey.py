"""The connection to Valkey or Redis."""

import asyncio
import contextlib
import contextvars
import logging
import re
from collections import deque
from itertools import islice
from time import monotonic
from typing import Any
from urllib.parse import urlsplit

from redis import exceptions
from redis.asyncio import ConnectionPool

CONNECT_TIMEOUT = 1.0
FIRST_BYTE_TIMEOUT = 0.3
TRANSFER_TIMEOUT = 2.0
PROBE_INTERVAL = 1.0

_POLL_INTERVAL = 0.025
_SLOW_POLLS = 3
_SLOW_ANSWERS_TOLERATED = 2
_SLOWEST_BYTES_PER_SECOND = 5_000_000
_MAX_BATCH = 128
_SECONDS_BETWEEN_WARNINGS = 60

Command = tuple[str | bytes | int, ...]

FAILED = object()
"""The reply to a command that the server refused, or never answered."""

_log = logging.getLogger(__name__)
# Queries go on regardless, so this is no news for a program that has not set up logging.
_log.addHandler(logging.NullHandler())


def _reason(error: Exception) -> str:
    """Why the server is lost. The error's own text may hold the address."""
    if isinstance(error, exceptions.AuthenticationError):
        return "it refused the credentials"
    if isinstance(error, TimeoutError | exceptions.TimeoutError):
        return "it is too slow"
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        return "its TLS certificate is not trusted"
    if isinstance(error, OSError | exceptions.ConnectionError):
        return "it cannot be reached"
    return f"its answer was not the expected one ({type(error).__name__})"


class Valkey:
    """A client for Valkey or Redis that fails at once while the server is slow or unreachable.

    Commands run in the order given, and those given together share a round trip. That takes a
    single connection: on redis-py's pool, one command can overtake another.
    """

    def __init__(self, url: str) -> None:
        scheme, _, rest = url.partition(":")
        url = f"{scheme.lower().replace('valkey', 'redis')}:{rest}"
        if not re.fullmatch(r"/?[0-9]*/?", urlsplit(url).path):
            raise ValueError("--cache-url: its path must be the number of a database, such as /0")
        options: dict[str, Any] = {"socket_timeout": None, "socket_connect_timeout": None}
        try:
            pool: Any = ConnectionPool.from_url(url, protocol=2, **options)
            self._new_connection = pool.make_connection
            self._connection = self._new_connection()
        except (TypeError, ValueError, exceptions.RedisError):
            raise ValueError("--cache-url: an option after its ? is unknown or wrong") from None
        self.is_lost = False
        self._loop: asyncio.AbstractEventLoop | None = None
        self._queue: deque[tuple[Command, asyncio.Future[object]]] = deque()
        self._sender: asyncio.Task[None] | None = None
        self._quiet_until = 0.0
        self._slow_answers = 0

    def call(self, *command: str | bytes | int) -> "asyncio.Future[object]":
        """Sends a command, even if nobody awaits it. The result is its reply or `FAILED`."""
        loop = asyncio.get_running_loop()
        if loop is not self._loop:
            # A connection belongs to a loop, and a host app's tests may run several in turn.
            self._loop, self._queue, self._sender, self.is_lost = loop, deque(), None, False
            self._connection = self._new_connection()
        reply: asyncio.Future[object] = loop.create_future()
        if self.is_lost:
            reply.set_result(FAILED)
            return reply
        self._queue.append((command, reply))
        if self._sender is None or self._sender.done():
            # It outlives the request that starts it, so it must not log under that one's id.
            self._sender = loop.create_task(self._run(), context=contextvars.Context())
        return reply

    async def _run(self) -> None:
        while self._queue:
            was_connected = self._connection.is_connected
            try:
                await self._send([command for command, _ in islice(self._queue, _MAX_BATCH)])
            except Exception as error:
                # Servers close idle connections, which says nothing of a new one.
                if not (was_connected and isinstance(error, exceptions.ConnectionError)):
                    await self._reconnect(_reason(error))

    async def _send(self, commands: list[Command]) -> None:
        # The ping's reply is short, so it tells a slow server from a large document.
        packed = self._connection.pack_commands([("PING",), *commands])
        sending = sum(map(len, packed)) / _SLOWEST_BYTES_PER_SECOND
        try:
            async with asyncio.timeout(CONNECT_TIMEOUT):
                await self._connection.connect()
            async with asyncio.timeout(TRANSFER_TIMEOUT + sending):
                await self._connection.send_packed_command(packed, check_health=False)
                await self._read_pong()
                for _ in commands:
                    self._resolve(await self._read_reply())
        except BaseException:
            await self._disconnect()
            raise

    async def _read_pong(self) -> None:
        # Many short time-outs: a busy event loop uses up only one, so the server is not blamed.
        polls = 0
        while (reply := await self._connection.read_response(timeout=_POLL_INTERVAL)) is None:
            polls += 1
            if polls * _POLL_INTERVAL >= FIRST_BYTE_TIMEOUT:
                raise TimeoutError
        if reply != b"PONG":
            raise exceptions.InvalidResponse
        self._slow_answers = self._slow_answers + 1 if polls >= _SLOW_POLLS else 0
        if self._slow_answers > _SLOW_ANSWERS_TOLERATED:
            raise TimeoutError

    async def _read_reply(self) -> object:
        try:
            return await self._connection.read_response()
        except exceptions.ResponseError as error:
            if monotonic() >= self._quiet_until:
                self._quiet_until = monotonic() + _SECONDS_BETWEEN_WARNINGS
                command = self._queue[0][0][0]
                _log.warning("The shared cache refused a %s (%s).", command, type(error).__name__)
            return FAILED

    def _resolve(self, value: object) -> None:
        _, reply = self._queue.popleft()
        if not reply.done():
            reply.set_result(value)

    def _fail_all(self) -> None:
        while self._queue:
            self._resolve(FAILED)

    async def _reconnect(self, reason: str) -> None:
        self.is_lost = True
        self._slow_answers = _SLOW_ANSWERS_TOLERATED  # Only a quick answer brings it back.
        self._fail_all()
        _log.warning("The shared cache is lost: %s. Queries go on without it.", reason)
        while self.is_lost:
            await asyncio.sleep(PROBE_INTERVAL)
            with contextlib.suppress(Exception):
                await self._send([])
                self.is_lost = False
        _log.info("The shared cache is back.")

    async def _disconnect(self) -> None:
        with contextlib.suppress(Exception):
            await self._connection.disconnect(nowait=True)

    async def aclose(self) -> None:
        """Sends what is queued, and disconnects. A later call connects again."""
        if self._loop is asyncio.get_running_loop() and self._sender is not None:
            await self.call("PING")  # What was queued before it has then been sent.
            self._sender.cancel()
            await asyncio.wait([self._sender])
            self._fail_all()
            await self._disconnect()
        self._loop, self.is_lost = None, False
