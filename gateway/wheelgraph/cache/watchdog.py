"""A time-out that does not blame the other side for our being busy."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from time import monotonic

_TICK = 0.025
_ON_TIME = _TICK * 1.4


class Watchdog:
    """Counts ticks instead of seconds: while the event loop is held up, only one passes."""

    def __init__(self, limit: asyncio.Timeout) -> None:
        self._limit = limit
        self._left = self.idled = 0.0
        self._wind()

    def allow(self, seconds: float) -> None:
        """Starts anew, and so does `idled`: the time in which we were only waiting."""
        self._left, self.idled = seconds, 0.0

    def _wind(self) -> None:
        self._timer = asyncio.get_running_loop().call_later(_TICK, self._tick, monotonic())

    def _tick(self, wound_at: float) -> None:
        if monotonic() - wound_at < _ON_TIME:
            self.idled += _TICK
        self._left -= _TICK
        if self._left < 0:
            self._limit.reschedule(0)
        else:
            self._wind()

    def stop(self) -> None:
        self._timer.cancel()


@asynccontextmanager
async def watching() -> AsyncIterator[Watchdog]:
    """Raises `TimeoutError`. Call `allow` first."""
    async with asyncio.timeout(None) as limit:
        watchdog = Watchdog(limit)
        try:
            yield watchdog
        finally:
            watchdog.stop()
