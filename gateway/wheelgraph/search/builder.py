"""Starts and watches the process that runs `refresh.py`."""

import logging
from pathlib import Path
from time import monotonic

from wheelgraph.runtime.processes import ChildError, ChildProcess, Flag
from wheelgraph.settings import Settings
from wheelgraph_schema.model.errors import OverloadedError

PAUSE_AFTER_A_CRASH = 60

_log = logging.getLogger(__name__)


class Builder:
    """One worker's builder process, of which it runs at most one."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._child: ChildProcess | None = None
        self._paused_until = 0.0

    @property
    def has_crashed(self) -> bool:
        return monotonic() < self._paused_until

    def start(self, index: Path, *, is_detached: bool) -> None:
        """Starts it, unless it is running or has just crashed. A detached one is never stopped."""
        self.reap()
        if self._child is None and not self.has_crashed:
            flags: list[Flag] = ["once", "detached"] if is_detached else ["once"]
            self._child = ChildProcess("search builder", *flags)
            self._child.send("wheelgraph.search.refresh:refresh", index, self._settings)

    def reap(self) -> None:
        """Takes note of a process that has ended."""
        if self._child is None or self._child.is_running:
            return
        try:
            self._child.receive()
        except (ChildError, OverloadedError) as error:
            self._paused_until = monotonic() + PAUSE_AFTER_A_CRASH
            _log.warning("The search index could not be built: %s", error)
        self.stop()

    def stop(self) -> None:
        if self._child is not None:
            self._child.close()
            self._child = None
