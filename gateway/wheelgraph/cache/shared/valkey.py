"""The store in Valkey or Redis."""

import asyncio
import contextlib
import logging
import math
import re
from collections.abc import Callable, Sequence
from time import monotonic
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from redis import exceptions
from redis.asyncio import ConnectionPool

from wheelgraph.cache.shared.store import Command, Store, StoreLostError
from wheelgraph.runtime.shortages import shortage_in

CONNECT_TIMEOUT = 1.0
FIRST_BYTE_TIMEOUT = 0.3
TRANSFER_TIMEOUT = 2.0
LOGS_KEPT = 86400

_POLL_INTERVAL = 0.025
_SLOW_POLLS = 3
_SLOW_ANSWERS_TOLERATED = 2
_SLOWEST_BYTES_PER_SECOND = 5_000_000
_SECONDS_BETWEEN_WARNINGS = 60
_SEQUENCE = 2**64
"""A stream's ids are a time and a sequence number, which make one position."""

_log = logging.getLogger(__name__)


class _Request(NamedTuple):
    """The server's command for an operation, and the function that reads its reply."""

    words: Command
    read: Callable[[Any], object] = lambda _: True


def _translate(command: Command) -> list[_Request]:
    """The requests for an operation. The first gives the result."""
    match command:
        case ("get", key):
            return [_Request(("GET", key), lambda value: value or b"")]
        case ("set", key, value, seconds):
            return [_Request(("SET", key, value, "PX", math.ceil(seconds * 1000)))]
        case ("add", key, value, seconds):
            return [_Request(("SET", key, value, "NX", "PX", math.ceil(seconds * 1000)), bool)]
        case ("delete", key):
            return [_Request(("DEL", key))]
        case ("renew", key, seconds):
            return [_Request(("PEXPIRE", key, math.ceil(seconds * 1000)))]
        case ("seconds_left", key):
            return [_Request(("PTTL", key), lambda ms: math.inf if ms == -1 else max(ms, 0) / 1000)]
        case ("increment", key, amount):
            return [_Request(("INCRBY", key, amount), int)]
        case ("append", log, value, length):
            adding = _Request(("XADD", log, "MAXLEN", "~", length, "*", "value", value))
            return [adding, *_translate(("renew", log, LOGS_KEPT))]
        case ("end_of", log):
            words = ("XREVRANGE", log, "+", "-", "COUNT", 1)
            return [_Request(words, lambda found: _position(found[0][0]) if found else 0)]
        case ("read_after", log, position):
            start = "{}-{}".format(*divmod(position + 1, _SEQUENCE))
            return [_Request(("XRANGE", log, start, "+"), _read_stream)]
    return [_Request(("PING",))]


def _position(stream_id: bytes) -> int:
    milliseconds, sequence = map(int, stream_id.split(b"-"))
    return milliseconds * _SEQUENCE + sequence


def _read_stream(items: list[tuple[bytes, list[bytes]]]) -> list[tuple[int, bytes]]:
    return [(_position(stream_id), fields[1]) for stream_id, fields in items]


def _reason(error: Exception) -> str:
    """Why the server is lost. The error's own text may hold the address."""
    if shortage_in(error):
        return "the gateway is short of resources"
    if isinstance(error, exceptions.AuthenticationError):
        return "it refused the credentials"
    if isinstance(error, exceptions.NoPermissionError):
        return "its ACL does not allow PING or SELECT"
    if isinstance(error, TimeoutError | exceptions.TimeoutError):
        return "it is too slow"
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        return "its TLS certificate is not trusted"
    if isinstance(error, OSError | exceptions.ConnectionError):
        return "it cannot be reached"
    return f"its answer was not the expected one ({type(error).__name__})"


class Valkey(Store):
    """A client for Valkey or Redis, which counts a slow server as lost.

    It has a single connection, because on redis-py's pool one command can overtake another.
    """

    label = "The shared cache"

    def __init__(self, url: str) -> None:
        super().__init__()
        scheme, _, rest = url.partition(":")
        url = f"{scheme.lower().replace('valkey', 'redis')}:{rest}"
        if not re.fullmatch(r"/?[0-9]*/?", urlsplit(url).path):
            raise ValueError("--cache-url: its path must be the number of a database, such as /0")
        options: dict[str, Any] = {"socket_timeout": None, "socket_connect_timeout": None}
        try:
            pool: Any = ConnectionPool.from_url(url, protocol=2, **options)
            self._connection = pool.make_connection()
        except (TypeError, ValueError, exceptions.RedisError):
            raise ValueError("--cache-url: an option after its ? is unknown or wrong") from None
        self._quiet_until = 0.0
        self._slow_answers = 0

    async def _send(self, commands: Sequence[Command]) -> list[Any]:
        was_connected = self._connection.is_connected
        try:
            return await self._exchange([_translate(command) for command in commands])
        except Exception as error:
            # Servers close idle connections, which says nothing of a new one.
            if was_connected and isinstance(error, exceptions.ConnectionError):
                return await self._send(commands)
            self._slow_answers = _SLOW_ANSWERS_TOLERATED  # Only a quick answer brings it back.
            raise StoreLostError(_reason(error)) from None

    async def _exchange(self, operations: list[list[_Request]]) -> list[Any]:
        # The ping's reply is short, so it tells a slow server from a large document.
        words = [request.words for requests in operations for request in requests]
        packed = self._connection.pack_commands([("PING",), *words])
        sending = sum(map(len, packed)) / _SLOWEST_BYTES_PER_SECOND
        try:
            async with asyncio.timeout(CONNECT_TIMEOUT):
                await self._connection.connect()
            async with asyncio.timeout(TRANSFER_TIMEOUT + sending):
                await self._connection.send_packed_command(packed, check_health=False)
                await self._read_pong()
                return [await self._read_result(requests) for requests in operations]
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

    async def _read_result(self, requests: list[_Request]) -> object:
        results = []
        for request in requests:
            try:
                results.append(request.read(await self._connection.read_response()))
            except exceptions.ResponseError as error:
                results.append(None)
                self._warn_of_refusal(request.words[0], error)
        return results[0]

    def _warn_of_refusal(self, command: str, error: Exception) -> None:
        if monotonic() >= self._quiet_until:
            self._quiet_until = monotonic() + _SECONDS_BETWEEN_WARNINGS
            _log.warning("%s refused a %s (%s).", self.label, command, type(error).__name__)

    async def _disconnect(self) -> None:
        with contextlib.suppress(Exception):
            await self._connection.disconnect(nowait=True)
