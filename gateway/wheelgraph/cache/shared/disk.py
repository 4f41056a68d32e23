"""The store on disk: a client for the process that runs `database.py`.

It is a process, because a thread would wait for the interpreter's lock after every SQL statement,
and meanwhile keep the file locked for all other workers. A process can also be killed if it hangs.
"""

import asyncio
import logging
from collections.abc import Sequence
from pathlib import Path
from time import monotonic
from typing import Any

from wheelgraph.cache.shared.store import Command, Store, StoreLostError
from wheelgraph.runtime.processes import ChildError, ChildProcess
from wheelgraph_schema.model.errors import WheelgraphError

TIMEOUT = 5.0
"""The seconds that one batch of operations may take, starting the process included."""

_SECONDS_BETWEEN_WARNINGS = 3600
_ANSWER = "wheelgraph.cache.shared.database:answer"

_log = logging.getLogger(__name__)


class Disk(Store):
    """The SQLite file in `folder`, within `size` bytes."""

    def __init__(self, folder: Path, size: int) -> None:
        super().__init__()
        self.label = f"The cache in {folder}"
        self._folder, self._size = folder.absolute(), size
        self._child: ChildProcess | None = None
        self._quiet_until: dict[str, float] = {}

    async def _send(self, commands: Sequence[Command]) -> list[Any]:
        was_running = self._child is not None
        try:
            self._child = self._child or ChildProcess(f"cache in {self._folder}")
            call = self._child.call(_ANSWER, self._folder, self._size, commands)
            results, problem = await asyncio.wait_for(call, TIMEOUT)
        except TimeoutError:
            self._child = None  # Giving up on the call has killed it.
            raise StoreLostError("it is too slow") from None
        except (ChildError, WheelgraphError, MemoryError):
            await self._disconnect()
            if was_running:
                return await self._send(commands)
            raise StoreLostError("the process that reads it cannot run") from None
        if results is None:
            raise StoreLostError(problem)
        if problem and monotonic() >= self._quiet_until.get(problem, 0):
            self._quiet_until[problem] = monotonic() + _SECONDS_BETWEEN_WARNINGS
            _log.warning("%s %s.", self.label, problem)
        return list(results)

    async def _disconnect(self) -> None:
        if self._child is not None:
            self._child.close()
            self._child = None
