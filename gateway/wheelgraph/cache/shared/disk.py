"""The store on disk: a client for the process that runs `database.py`.

It is a process, because a thread would wait for the interpreter's lock after every SQL statement,
and meanwhile keep the file locked for all other workers. A process can also be killed if it hangs.
"""

import asyncio
import contextlib
import logging
import pickle
import sys
import weakref
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen
from time import monotonic
from typing import Any

from wheelgraph.cache.shared.store import Command, Store, StoreLostError

TIMEOUT = 5.0
"""The seconds that one batch of operations may take, starting the process included."""

_SECONDS_BETWEEN_WARNINGS = 3600

_log = logging.getLogger(__name__)


class Disk(Store):
    """The SQLite file in `folder`, within `size` bytes."""

    def __init__(self, folder: Path, size: int) -> None:
        super().__init__()
        self.label = f"The cache in {folder}"
        script = Path(__file__).with_name("database.py")
        # -S skips the site packages, which it does not need and which are slow to set up.
        self._command = [sys.executable, "-P", "-S", str(script), str(folder.absolute()), str(size)]
        self._thread = ThreadPoolExecutor(1, "wheelgraph-disk")
        self._processes: list[Popen[bytes]] = []
        self._quiet_until: dict[str, float] = {}
        weakref.finalize(self, _kill, self._processes)

    async def _send(self, commands: Sequence[Command]) -> list[Any]:
        was_running = bool(self._processes)
        call = asyncio.get_running_loop().run_in_executor(self._thread, self._exchange, commands)
        try:
            results, problem = await asyncio.wait_for(call, TIMEOUT)
        except TimeoutError:
            await self._disconnect()
            raise StoreLostError("it is too slow") from None
        except (OSError, EOFError, ValueError, pickle.PickleError):
            await self._disconnect()
            if was_running:
                return await self._send(commands)
            raise StoreLostError("the process that reads it cannot run") from None
        if results is None:
            raise StoreLostError(problem)
        if problem and monotonic() >= self._quiet_until.get(problem, 0):
            self._quiet_until[problem] = monotonic() + _SECONDS_BETWEEN_WARNINGS
            _log.warning("%s %s.", self.label, problem)
        return results

    def _exchange(self, commands: Sequence[Command]) -> tuple[list[Any] | None, str | None]:
        if not self._processes:
            self._processes.append(Popen(self._command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL))
        [process] = self._processes
        assert process.stdin is not None
        assert process.stdout is not None
        process.stdin.write(pickle.dumps(commands))
        process.stdin.flush()
        return pickle.load(process.stdout)  # type: ignore[no-any-return]

    async def _disconnect(self) -> None:
        for process in self._processes:
            process.kill()  # This frees the thread, if it is waiting.
        # Not waited for, as a process that hangs on the disk may be slow to end.
        self._thread.submit(_kill, self._processes)

    def _leave_loop(self) -> None:
        """Nothing belongs to a loop."""


def _kill(processes: list[Popen[bytes]]) -> None:
    while processes:
        # Leaving the block closes its pipes and reaps it.
        with contextlib.suppress(OSError, ValueError), processes.pop() as process:
            process.kill()
