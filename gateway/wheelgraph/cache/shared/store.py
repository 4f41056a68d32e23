"""The interface of the stores behind the shared tier: Valkey, and SQLite on disk."""

import asyncio
import contextlib
import contextvars
import logging
import random
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Awaitable, Sequence
from itertools import islice
from typing import Any

from wheelgraph.cache.shared.keys import slot_key

PROBE_INTERVAL = 1.0

_MAX_BATCH = 128
_MAX_SLOTS_READ = 64

Command = tuple[Any, ...]
"""The name of one of `Store`'s operations, and its arguments."""

_log = logging.getLogger(__name__)
# Queries go on regardless, so this is no news for a program that has not set up logging.
logging.getLogger("wheelgraph.cache").addHandler(logging.NullHandler())


class StoreLostError(Exception):
    """The store cannot be used for now. The message is the reason, and holds no secret."""


class Store(ABC):
    """Expiring values and short logs that several processes share.

    An operation is queued when it is called, even if nobody awaits it. Operations run in order, and
    those given together share a round trip. The result is None if the store failed, which it does
    at once while it is lost.
    """

    label: str
    """Its name at the start of a sentence."""

    def __init__(self) -> None:
        self.is_lost = False
        self._queue: deque[tuple[Command, asyncio.Future[Any]]] = deque()
        self._sender: asyncio.Task[None] | None = None

    def ping(self) -> Awaitable[bool | None]:
        return self._call("ping")

    def get(self, key: str) -> Awaitable[bytes | None]:
        """The value, which is empty if the key is missing."""
        return self._call("get", key)

    def set(self, key: str, value: bytes, seconds: float) -> Awaitable[bool | None]:
        return self._call("set", key, value, seconds)

    def add(self, key: str, value: bytes, seconds: float) -> Awaitable[bool | None]:
        """Sets a key if it is missing, and says whether it was."""
        return self._call("add", key, value, seconds)

    def delete(self, key: str) -> Awaitable[bool | None]:
        return self._call("delete", key)

    def renew(self, key: str, seconds: float) -> Awaitable[bool | None]:
        """Gives a key a new lifetime."""
        return self._call("renew", key, seconds)

    def seconds_left(self, key: str) -> Awaitable[float | None]:
        """The rest of a key's lifetime, which is 0 if it is missing."""
        return self._call("seconds_left", key)

    def increment(self, key: str, amount: int) -> Awaitable[int | None]:
        """Adds to a value that is a decimal number, and gives the sum."""
        return self._call("increment", key, amount)

    def append(self, log: str, value: bytes, length: int) -> Awaitable[bool | None]:
        """Adds to a log, which keeps about its last `length` values."""
        return self._call("append", log, value, length)

    def end_of(self, log: str) -> Awaitable[int | None]:
        """The position of a log's last value, or 0. A new log counts from the time of day."""
        return self._call("end_of", log)

    def read_after(self, log: str, position: int) -> Awaitable[list[tuple[int, bytes]] | None]:
        """A log's later values, each with its position."""
        return self._call("read_after", log, position)

    async def take_slot(self, name: str, count: int, seconds: float) -> float:
        """Takes one of `count` slots for so many seconds, or gives the wait until one is free.

        The result is 0 when it has one, and also when the store is lost. Of many slots it reads
        only a sample, so it may miss the last few that are free.
        """
        numbers = random.sample(range(count), min(count, _MAX_SLOTS_READ))
        slots = [slot_key(name, number) for number in numbers]
        while True:
            waits = [wait or 0 for wait in await asyncio.gather(*map(self.seconds_left, slots))]
            if max(waits) > seconds + 1:  # The store's clock has been set back.
                for slot in slots:
                    self.renew(slot, seconds)
            if not (free := [slot for slot, wait in zip(slots, waits, strict=True) if not wait]):
                return min(*waits, seconds)
            if await self.add(random.choice(free), b"1", seconds) is not False:
                return 0

    @abstractmethod
    async def _send(self, commands: Sequence[Command]) -> list[Any]:
        """The commands' results. With no commands, it is a probe. Raises `StoreLostError`."""

    @abstractmethod
    async def _disconnect(self) -> None:
        """Ends the connection. `_send` makes another."""

    def _call(self, *command: Any) -> "asyncio.Future[Any]":
        loop = asyncio.get_running_loop()
        reply = loop.create_future()
        if self.is_lost:
            reply.set_result(None)
            return reply
        self._queue.append((command, reply))
        if self._sender is None or self._sender.done():
            # It outlives the request that starts it, so it must not log under that one's id.
            self._sender = loop.create_task(self._run(), context=contextvars.Context())
        return reply

    async def _run(self) -> None:
        while self._queue:
            try:
                batch = [command for command, _ in islice(self._queue, _MAX_BATCH)]
                self._resolve(await self._send(batch))
            except StoreLostError as reason:
                await self._recover(str(reason))

    def _resolve(self, results: Sequence[object]) -> None:
        for result in results:
            _, reply = self._queue.popleft()
            if not reply.done():
                reply.set_result(result)

    async def _recover(self, reason: str) -> None:
        self.is_lost = True
        self._resolve([None] * len(self._queue))
        _log.warning("%s is lost: %s. Queries go on without it.", self.label, reason)
        while self.is_lost:
            await asyncio.sleep(PROBE_INTERVAL)
            with contextlib.suppress(StoreLostError):
                await self._send([])
                self.is_lost = False
        _log.info("%s is back.", self.label)

    async def aclose(self) -> None:
        """Sends what is queued, and disconnects. A later operation connects again."""
        if self._sender is not None:
            await self.ping()  # What was queued before it has then been sent.
            self._sender.cancel()
            await asyncio.wait([self._sender])
            self._resolve([None] * len(self._queue))
            await self._disconnect()
        self._sender, self.is_lost = None, False
