"""One process that serves the app."""

import os
import signal
import socket
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from time import monotonic
from types import FrameType
from typing import Any, cast

import uvicorn

from wheelgraph.app import Gateway
from wheelgraph.runtime.quota import Quota
from wheelgraph.server import allocator
from wheelgraph.server.http_internals import Connection, least_needed
from wheelgraph.server.listeners import with_duplicates
from wheelgraph.settings import Settings, max_message_size

_SPARE_DESCRIPTORS = 256
_TICKS_BETWEEN_CHECKS = 5
_TICKS_BETWEEN_TRIMS = 10


def seconds_to_finish(settings: Settings) -> int:
    return int(settings.request_timeout) + 1


def _connection_limit(settings: Settings) -> int:
    """`--max-connections`, or fewer if the process cannot open so many files."""
    if sys.platform == "win32":
        return settings.max_connections
    import resource

    wanted = settings.max_connections + _SPARE_DESCRIPTORS
    allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= allowed < wanted:  # No limit is -1.
        with suppress(ValueError, OSError):
            raised = min(wanted, most) if most >= 0 else wanted
            resource.setrlimit(resource.RLIMIT_NOFILE, (raised, most))
            allowed = raised
        return max(allowed - _SPARE_DESCRIPTORS, min(allowed // 2, settings.max_connections))
    return settings.max_connections


class Server(uvicorn.Server):
    """uvicorn, set up for the gateway. It also stops when `should_stop` says so."""

    def __init__(
        self, app: Gateway, settings: Settings, should_stop: Callable[[], bool] = lambda: False
    ) -> None:
        protocol: Any = partial(Connection, app, Quota(_connection_limit(settings), least_needed))
        config = uvicorn.Config(
            app,
            http=protocol,
            log_config=None,
            log_level="warning",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            ws="none",  # `Connection` hands WebSockets over itself.
            ws_max_size=max_message_size(settings),
            ws_ping_timeout=settings.client_timeout,
            ws_per_message_deflate=False,  # It takes about 300 kB for each connection.
            timeout_graceful_shutdown=seconds_to_finish(settings),
        )
        super().__init__(config)
        self._should_stop = should_stop

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        if self.should_exit and sig == signal.SIGINT:
            os._exit(128 + sig)  # A second Ctrl-C. uvicorn would log a traceback for each request.
        self.should_exit = True

    async def on_tick(self, counter: int) -> bool:
        if counter % _TICKS_BETWEEN_CHECKS == 0:
            now = monotonic()
            for connection in [*self.server_state.connections]:
                cast(Connection, connection).check_stall(now)
        if counter % _TICKS_BETWEEN_TRIMS == 0:
            allocator.trim()
        if self._should_stop():
            self.should_exit = True  # Event streams look at this.
        return await super().on_tick(counter)

    def run_until_stopped(
        self, listener: socket.socket, announce: Callable[[], None] = lambda: None
    ) -> None:
        allocator.tune()
        # uvicorn handles these only once it runs.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self.handle_exit)
        announce()
        self.run(with_duplicates(listener))
