"""Worker processes that share one port, and their supervisor."""

import ctypes
import gc
import logging
import multiprocessing
import os
import signal
import socket
import sys
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess
from pathlib import Path
from time import monotonic
from typing import Any, cast

from wheelgraph.app import build_app
from wheelgraph.server.logs import configure_logging
from wheelgraph.server.process import Server, seconds_to_finish
from wheelgraph.settings import Settings
from wheelgraph.sources.registry import Registry
from wheelgraph.telemetry.metrics import Metrics, Row, forget_gauges, row_size

SECONDS_BETWEEN_STARTS = 1.0
"""The least time between starts of one worker, so that one that cannot start does not spin."""

_POLL = 0.1
_SECONDS_TO_CLOSE = 5

# Forked workers start at once and share the imported code. Only on Linux is that safe.
_processes: Any = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
_log = logging.getLogger("wheelgraph.workers")


class _SharedState:
    """The memory that all the processes share."""

    def __init__(self, settings: Settings) -> None:
        self.supervisor = os.getpid()
        self.folder: Path | None = None
        """Where workers keep what they share when they have no cache for it."""
        self.is_stopping = _processes.RawValue(ctypes.c_bool, False)
        self.sources = Registry(settings).names
        self._row_size = row_size(self.sources)
        self._cells = _processes.RawArray(ctypes.c_double, settings.workers * self._row_size)

    def rows(self) -> list[Row]:
        cells = memoryview(self._cells).cast("B").cast("d")
        size = self._row_size
        return [cast(Row, cells[at : at + size]) for at in range(0, len(cells), size)]

    def should_stop(self) -> bool:
        return self.is_stopping.value or os.getppid() != self.supervisor


def _work(
    settings: Settings, listeners: list[socket.socket], shared: _SharedState, number: int
) -> None:
    for other in set(listeners) - {listeners[number]}:
        other.close()
    configure_logging(settings)
    app = build_app(
        settings, Metrics(shared.sources, shared.rows(), number), workers_folder=shared.folder
    )
    Server(app, settings, shared.should_stop).run_until_stopped(listeners[number])


class Supervisor:
    """Runs a worker process on each listener, replaces those that die, and stops them gracefully.

    uvicorn's own gives every worker the same sockets and no number for its row of the metrics,
    and its workers outlive a supervisor that is killed.
    """

    def __init__(self, settings: Settings, listeners: list[socket.socket]) -> None:
        self._settings = settings
        # Kept open here, so that a dead worker's new connections wait for its successor.
        self._listeners = listeners
        self._shared = _SharedState(settings)
        self._workers: dict[int, BaseProcess] = {}
        self._next_start = [0.0] * settings.workers
        self._signals: list[int] = []

    def run_until_stopped(self, announce: Callable[[], None]) -> None:
        """Blocks until SIGINT or SIGTERM. Calls `announce` once the workers are started."""
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda received, _frame: self._signals.append(received))
        gc.freeze()
        with ExitStack() as cleanup:
            self._shared.folder = self._make_folder(cleanup)
            cleanup.callback(self._stop)
            self._start_missing()
            announce()
            while not self._signals:
                self._start_missing()
                self._reap()
        if self._is_forced:
            raise KeyboardInterrupt

    def _make_folder(self, cleanup: ExitStack) -> Path:
        try:
            folder = tempfile.TemporaryDirectory(prefix="wheelgraph-", ignore_cleanup_errors=True)
        except OSError:
            return Path(os.devnull)  # Each worker logs that it is unusable, and purges say so.
        return Path(cleanup.enter_context(folder))

    @property
    def _is_forced(self) -> bool:
        """After a second Ctrl-C."""
        return signal.SIGINT in self._signals[1:]

    def _start_missing(self) -> None:
        for number, earliest in enumerate(self._next_start):
            if number not in self._workers and monotonic() >= earliest:
                self._next_start[number] = monotonic() + SECONDS_BETWEEN_STARTS
                arguments = (self._settings, self._listeners, self._shared, number)
                worker = _processes.Process(target=_work, args=arguments)
                try:
                    worker.start()
                except OSError as error:
                    _log.error("A worker could not be started: %s.", error.strerror)
                else:
                    self._workers[number] = worker

    def _reap(self) -> None:
        wait([worker.sentinel for worker in self._workers.values()], _POLL)
        for number, worker in list(self._workers.items()):
            if (status := worker.exitcode) is not None:
                if not self._signals:
                    cause = f"signal {-status}" if status < 0 else f"status {status}"
                    _log.warning("Worker %s ended with %s, and is replaced.", worker.pid, cause)
                forget_gauges(self._shared.rows()[number])
                self._workers.pop(number).close()

    def _stop(self) -> None:
        for listener in self._listeners:
            listener.close()
        self._shared.is_stopping.value = True
        deadline = monotonic() + seconds_to_finish(self._settings) + _SECONDS_TO_CLOSE
        while self._workers and monotonic() < deadline and not self._is_forced:
            self._reap()
        for worker in self._workers.values():
            worker.kill()
            worker.join()
