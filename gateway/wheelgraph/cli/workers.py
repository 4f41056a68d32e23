"""Several processes on one port, and the one that keeps them running."""

import ctypes
import gc
import logging
import multiprocessing
import os
import signal
import socket
import sys
from collections.abc import Callable
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess
from time import monotonic
from typing import Any, cast

from wheelgraph.app import build_app
from wheelgraph.cli.logs import configure_logging
from wheelgraph.cli.server import Server, seconds_to_finish
from wheelgraph.http.metrics import ROW_SIZE, Metrics, Row, forget_gauges
from wheelgraph.settings import Settings

SECONDS_BETWEEN_STARTS = 1.0
"""Of one worker, so that one that cannot start does not spin."""

_POLL = 0.1
_SECONDS_TO_CLOSE = 5

# Forked workers start at once and share the imported code. Only on Linux is that safe.
_processes: Any = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
_log = logging.getLogger("wheelgraph.workers")


class _Board:
    """The memory that all the processes share."""

    def __init__(self, workers: int) -> None:
        self.supervisor = os.getpid()
        self.is_stopping = _processes.RawValue(ctypes.c_bool, False)
        self._cells = _processes.RawArray(ctypes.c_double, workers * ROW_SIZE)

    def rows(self) -> list[Row]:
        cells = memoryview(self._cells).cast("B").cast("d")
        return [cast(Row, cells[at : at + ROW_SIZE]) for at in range(0, len(cells), ROW_SIZE)]

    def dismisses_workers(self) -> bool:
        return self.is_stopping.value or os.getppid() != self.supervisor


def _work(settings: Settings, listeners: list[socket.socket], board: _Board, number: int) -> None:
    for other in set(listeners) - {listeners[number]}:
        other.close()
    configure_logging(settings)
    app = build_app(settings, Metrics(board.rows(), number))
    Server(app, settings, board.dismisses_workers).run_until_stopped(listeners[number])


class Supervisor:
    def __init__(self, settings: Settings, listeners: list[socket.socket]) -> None:
        self._settings = settings
        # Kept open here, so that a dead worker's new connections wait for its successor.
        self._listeners = listeners
        self._board = _Board(settings.workers)
        self._workers: dict[int, BaseProcess] = {}
        self._next_start = [0.0] * settings.workers
        self._signals: list[int] = []

    def run_until_stopped(self, announce: Callable[[], None]) -> None:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda received, _frame: self._signals.append(received))
        gc.freeze()
        try:
            self._start_missing()
            announce()
            while not self._signals:
                self._start_missing()
                self._bury_dead()
        finally:
            self._stop()
        if self._is_urgent:
            raise KeyboardInterrupt

    @property
    def _is_urgent(self) -> bool:
        """After a second Ctrl-C."""
        return signal.SIGINT in self._signals[1:]

    def _start_missing(self) -> None:
        for number, earliest in enumerate(self._next_start):
            if number not in self._workers and monotonic() >= earliest:
                self._next_start[number] = monotonic() + SECONDS_BETWEEN_STARTS
                arguments = (self._settings, self._listeners, self._board, number)
                worker = _processes.Process(target=_work, args=arguments)
                try:
                    worker.start()
                except OSError as error:
                    _log.error("A worker could not be started: %s.", error.strerror)
                else:
                    self._workers[number] = worker

    def _bury_dead(self) -> None:
        wait([worker.sentinel for worker in self._workers.values()], _POLL)
        for number, worker in list(self._workers.items()):
            if (status := worker.exitcode) is not None:
                if not self._signals:
                    cause = f"signal {-status}" if status < 0 else f"status {status}"
                    _log.warning("Worker %s ended with %s, and is replaced.", worker.pid, cause)
                forget_gauges(self._board.rows()[number])
                self._workers.pop(number).close()

    def _stop(self) -> None:
        for listener in self._listeners:
            listener.close()
        self._board.is_stopping.value = True
        deadline = monotonic() + seconds_to_finish(self._settings) + _SECONDS_TO_CLOSE
        while self._workers and monotonic() < deadline and not self._is_urgent:
            self._bury_dead()
        for worker in self._workers.values():
            worker.kill()
            worker.join()
