"""One process that serves the app."""

import ctypes
import gc
import os
import signal
import socket
import sys
from collections.abc import Callable
from types import FrameType

import uvicorn

from wheelgraph.app import Gateway
from wheelgraph.settings import Settings

KEEP_ALIVE = 75
"""Longer than load balancers keep an idle connection, so that they never use a closing one."""

_TICKS_BETWEEN_TRIMS = 50
# glibc keeps freed memory, so one burst of large bodies would stay in the process for good.
_trim = getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None


def seconds_to_finish(settings: Settings) -> int:
    return int(settings.request_timeout) + 1


class Server(uvicorn.Server):
    """uvicorn, set up for the gateway. It also stops when `should_stop` says so."""

    def __init__(
        self, app: Gateway, settings: Settings, should_stop: Callable[[], bool] = lambda: False
    ) -> None:
        config = uvicorn.Config(
            app,
            log_config=None,
            log_level="warning",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            ws="none",
            timeout_keep_alive=KEEP_ALIVE,
            timeout_graceful_shutdown=seconds_to_finish(settings),
        )
        super().__init__(config)
        self._should_stop = should_stop

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        if self.should_exit and sig == signal.SIGINT:
            os._exit(128 + sig)  # A second Ctrl-C. uvicorn would log a traceback for each request.
        self.should_exit = True

    async def on_tick(self, counter: int) -> bool:
        if _trim is not None and counter % _TICKS_BETWEEN_TRIMS == 0:
            _trim(ctypes.c_size_t(0))
        return await super().on_tick(counter) or self._should_stop()

    def run_until_stopped(
        self, listener: socket.socket, announce: Callable[[], None] = lambda: None
    ) -> None:
        # Start-up leaves many objects that never die; the collector need not look at them again.
        gc.freeze()
        # A response is hundreds of objects that die together; looking at them first is wasted.
        gc.set_threshold(10_000)
        # uvicorn handles these only once it runs.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self.handle_exit)
        announce()
        self.run([listener])
