"""The log through which workers and replicas tell each other of purges and new documents."""

import asyncio
import contextlib
import contextvars
import secrets
from collections.abc import Awaitable, Callable, Sequence

import msgspec

from wheelgraph.cache.shared.keys import PURGES, UPDATES
from wheelgraph.cache.shared.store import Store
from wheelgraph.runtime import clock

POLL_INTERVAL = 0.4
LOG_LENGTH = 5000
"""How many changes each log keeps. Purges have their own, so that updates cannot push them out."""

_FROM_THE_START = 0


class Purge(msgspec.Struct, tag=True, array_like=True):
    """An order to forget a package, or with None all packages."""

    package: str | None
    origin: str = ""


class Update(msgspec.Struct, tag=True, array_like=True):
    """The news that a source has sent a document. Others may hold an older one."""

    package: str | None
    key: str
    fingerprint: str
    checked_at: float
    origin: str = ""

    def supersedes(self, fingerprint: str, checked_at: float) -> bool:
        return fingerprint != self.fingerprint and checked_at < self.checked_at


Change = Purge | Update

encode_change = msgspec.msgpack.encode
_decode_change = msgspec.msgpack.Decoder(Change).decode


def _read_change(value: bytes) -> Change:
    change: Change = _decode_change(value)
    if isinstance(change, Update):
        change.checked_at = clock.from_unix(change.checked_at)
    return change


class ChangeLog:
    """One process's access to the log. It hears of every change but its own."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._origin = secrets.token_hex(8)
        self._positions: dict[str, int] = {}
        self._follower: asyncio.Task[None] | None = None

    def announce(self, change: Change) -> Awaitable[bool | None]:
        """Adds a change, even if nobody awaits it. The result says whether that worked."""
        change.origin = self._origin
        if isinstance(change, Update):
            change.checked_at = clock.to_unix(change.checked_at)
        log = PURGES if isinstance(change, Purge) else UPDATES
        return self._store.append(log, encode_change(change), LOG_LENGTH)

    def follow(self, apply: Callable[[Sequence[Change]], None]) -> None:
        """Passes on the changes from now on. Call it before reading any document."""
        if self._follower is None:
            logs = [log for log in (PURGES, UPDATES) if log not in self._positions]
            ends = {log: self._store.end_of(log) for log in logs}
            # It outlives the request that starts it, so it must not log under that one's id.
            self._follower = asyncio.create_task(
                self._poll(ends, apply), context=contextvars.Context()
            )

    async def _poll(
        self, ends: dict[str, Awaitable[int | None]], apply: Callable[[Sequence[Change]], None]
    ) -> None:
        for log, end in ends.items():
            self._positions[log] = await end or _FROM_THE_START
        while True:
            await asyncio.sleep(POLL_INTERVAL)
            readings = {log: self._store.read_after(log, at) for log, at in self._positions.items()}
            ends = {log: self._store.end_of(log) for log in readings}
            changes = []
            for log, reading in readings.items():
                for self._positions[log], value in await reading or ():
                    with contextlib.suppress(ValueError, TypeError):
                        changes.append(_read_change(value))
                # A new log counts from the time of day, which may have been set back.
                if (end_now := await ends[log]) is not None and end_now < self._positions[log]:
                    self._positions[log] = _FROM_THE_START
            if news := [change for change in changes if change.origin != self._origin]:
                apply(news)

    async def aclose(self) -> None:
        follower, self._follower = self._follower, None
        if follower is not None:
            follower.cancel()
            await asyncio.wait([follower])
