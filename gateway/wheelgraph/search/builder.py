"""Starts and watches the process that runs `refresh.py`."""

import logging
import pickle
import sys
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen
from time import monotonic

from wheelgraph.settings import Settings

PAUSE_AFTER_A_CRASH = 60

_log = logging.getLogger(__name__)


class Builder:
    """One worker's builder process, of which it runs at most one."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._process: Popen[bytes] | None = None
        self._paused_until = 0.0

    @property
    def has_crashed(self) -> bool:
        return monotonic() < self._paused_until

    def start(self, index: Path) -> None:
        """Starts it, unless it is running or has just crashed."""
        self.reap()
        if self._process is None and not self.has_crashed:
            command = [sys.executable, "-P", "-m", "wheelgraph.search.refresh"]
            self._process = process = Popen(command, stdin=PIPE, stdout=DEVNULL, stderr=PIPE)
            assert process.stdin is not None
            # Not as arguments, which other users can read, as the settings may hold credentials.
            with suppress(OSError), process.stdin:
                pickle.dump((index, self._settings), process.stdin)

    def reap(self) -> None:
        """Takes note of a process that has ended."""
        if (process := self._process) is None or process.poll() is None:
            return
        assert process.stderr is not None
        self._process = None
        with process.stderr:
            last_words = process.stderr.read().decode(errors="replace").strip().rpartition("\n")[2]
        if process.returncode:
            self._paused_until = monotonic() + PAUSE_AFTER_A_CRASH
            reason = last_words or f"its process ended with status {process.returncode}"
            _log.warning("The search index could not be built: %s", reason)

    def stop(self) -> None:
        if (process := self._process) is not None:
            self._process = None
            with process:
                process.kill()
