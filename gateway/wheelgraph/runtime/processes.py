"""Child processes, for libraries that can neither pause nor be stopped in a thread.

They are plain subprocesses. A `multiprocessing` pool would either run the host's main script
again, or fork and keep the server's sockets open.
"""

import asyncio
import contextlib
import json
import math
import sys
import weakref
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from subprocess import PIPE, Popen
from typing import Any

from wheelgraph.runtime.fair_queue import Waiters
from wheelgraph.runtime.semaphores import GroupedSemaphore

TIMEOUT = 15.0
"""The seconds that one call may take."""

_SECONDS_WORTH_FINISHING = 2.0  # Starting another process can take longer than a short call.


class ProcessPool:
    """Calls one function of a Python file in processes that start on demand.

    Texts up to `short` characters share `size` processes; of three, one client can hold two. Longer
    ones go one at a time, each to a process of its own, so they never hold up the short ones.
    """

    def __init__(self, file: Path, function: str, short: float = math.inf, size: int = 3) -> None:
        self._target = (str(file), function)
        self._short = short
        self._short_slots, self._long_slot = GroupedSemaphore(size), GroupedSemaphore(1)
        self._threads = ThreadPoolExecutor(size + 1, "wheelgraph-pipe")
        self._processes: set[Popen[bytes]] = set()
        self._idle: list[Popen[bytes]] = []
        weakref.finalize(self, _kill, self._processes)

    async def call(self, waiters: Waiters, text: str, *more: object) -> Any:
        """The function's result as JSON gives it back, or None if it failed or took too long."""
        is_short = len(text) <= self._short
        if is_short:
            release = await self._short_slots.acquire(waiters, next(iter(waiters.owners)).client)
        else:
            release = await self._long_slot.acquire(waiters)
        try:
            process = self._take_process(is_short)
        except OSError:
            release()
            raise

        def finish(_call: object) -> None:
            if process.poll() is None:
                self._idle.append(process)
            else:
                self._processes.discard(process)
            release()

        loop = asyncio.get_running_loop()
        call = loop.run_in_executor(self._threads, _exchange, process, (text, *more), is_short)
        call.add_done_callback(finish)
        try:
            return await asyncio.shield(call)
        finally:
            if not call.done() and not loop.is_closed():
                delay = _SECONDS_WORTH_FINISHING if is_short else 0
                loop.call_later(delay, lambda: None if call.done() else process.kill())

    def _take_process(self, is_short: bool) -> Popen[bytes]:
        while is_short and self._idle:
            if (process := self._idle.pop()).poll() is None:
                return process
            self._processes.discard(process)
            _kill([process])
        # -P keeps the script's folder off the path, where its files could shadow libraries.
        script = Path(__file__).with_name("child.py")
        niceness = 0 if is_short else 10
        command = [sys.executable, "-P", str(script), *self._target, str(TIMEOUT), str(niceness)]
        self._processes.add(process := Popen(command, stdin=PIPE, stdout=PIPE))
        return process

    def close(self) -> None:
        """Ends the processes. A later call starts new ones."""
        _kill(self._processes)


def _exchange(process: Popen[bytes], arguments: Sequence[object], is_reused: bool) -> Any:
    assert process.stdin is not None
    assert process.stdout is not None
    try:
        process.stdin.write(json.dumps(arguments).encode() + b"\n")
        process.stdin.flush()
        return json.loads(process.stdout.readline())
    except (OSError, ValueError, RecursionError):  # It ran out of time, or was killed.
        is_reused = False
        return None
    finally:
        if not is_reused:
            _kill([process])


def _kill(processes: Iterable[Popen[bytes]]) -> None:
    for process in list(processes):
        # Leaving the block closes its pipes and reaps it.
        with contextlib.suppress(OSError, ValueError), process:
            process.kill()
