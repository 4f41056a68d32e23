"""Child processes, for work that can neither pause nor be stopped in a thread.

They are plain subprocesses. A `multiprocessing` pool would either run the host's main script
again, or fork and keep the server's sockets open.
"""

import asyncio
import contextlib
import mmap
import pickle
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen
from typing import Any, Literal

from wheelgraph.runtime.child import NO_THREAD
from wheelgraph.runtime.shortages import report_own_failure
from wheelgraph_schema.model.errors import OverloadedError

TIMEOUT = 15.0
"""The seconds that one call of a bounded process may take."""

Flag = Literal["bounded", "nice", "once", "detached"]


class ChildError(Exception):
    """A call that failed in a child process. The message is the cause."""


class ChildEndedError(ChildError):
    """A call whose process ran out of time or memory, or was killed."""


class ChildProcess:
    """A process that runs one call at a time, and ends when its parent does, however that ends.

    A function is named as `module:function`, so the parent need not import it. Its arguments and
    result are pickled. It may raise an error of the schema's model; any other is a `ChildError`.
    Where the system has no process or thread to spare, the error is an `OverloadedError`.

    `bounded` limits a call to `TIMEOUT` and, on Linux, the process to `child.MAX_MIB`.
    `nice` lowers its priority, and `once` ends it after one call. `detached` lets that one call
    outlast the parent, which only a command may ask for. `label` is for `ps` to show.
    """

    def __init__(self, label: str, *flags: Flag) -> None:
        # -P keeps the current folder off the path, where its files could shadow libraries.
        command = [sys.executable, "-P", "-m", "wheelgraph.runtime.child", label, *flags]
        self._timeout = TIMEOUT if "bounded" in flags else None
        # In its parent's group, Ctrl-C could end it before it has started to ignore signals.
        group = None if "detached" in flags else 0
        try:
            self._process = Popen(
                command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, process_group=group
            )
        except OSError as error:
            raise report_own_failure(error)() from error
        self._is_killed = False
        self._pipe_thread = ThreadPoolExecutor(1)
        self.close = weakref.finalize(self, _kill_and_reap, self._process)
        """Ends the process, and waits for that."""
        if "detached" in flags:
            self.close.detach()

    @property
    def is_running(self) -> bool:
        return not self._is_killed and self._process.poll() is None

    @property
    def memory(self) -> int:
        """Its resident bytes, or 0 where the system has no `/proc` to say."""
        try:
            pages = Path(f"/proc/{self._process.pid}/statm").read_text().split()[1]
        except OSError:
            return 0
        return int(pages) * mmap.PAGESIZE

    async def call(self, function: str, *arguments: object) -> Any:
        """The function's result. If this is cancelled, the process is killed."""

        def exchange() -> Any:
            self.send(function, *arguments)
            return self.receive()

        try:
            return await asyncio.get_running_loop().run_in_executor(self._pipe_thread, exchange)
        except asyncio.CancelledError:
            self.kill()
            raise
        except RuntimeError as error:  # Its thread could not be started.
            self.close()
            raise report_own_failure(error)() from error

    def kill(self) -> None:
        """`close` without the wait, as a process that is large or hangs may be slow to end."""
        self._is_killed = True
        self._process.kill()
        with contextlib.suppress(RuntimeError):  # With no thread, it is reaped once it is garbage.
            self._pipe_thread.submit(self.close)

    def send(self, function: str, *arguments: object) -> None:
        """Starts a call. It blocks while the arguments do not fit in the pipe."""
        assert self._process.stdin is not None
        with contextlib.suppress(OSError, ValueError):  # It has ended, which `receive` will say.
            self._process.stdin.write(pickle.dumps((function, arguments, self._timeout)))
            self._process.stdin.flush()

    def receive(self) -> Any:
        """The result of the call that was sent. It blocks until there is one."""
        assert self._process.stdout is not None
        try:
            result, error = pickle.load(self._process.stdout)
        except (OSError, EOFError, ValueError, pickle.UnpicklingError):
            self.close()
            if (status := self._process.poll()) == NO_THREAD:
                raise OverloadedError from None
            raise ChildEndedError(f"its process ended with status {status}") from None
        if error is not None:
            raise ChildError(error) if isinstance(error, str) else error
        return result


def _kill_and_reap(process: Popen[bytes]) -> None:
    # Leaving the block closes its pipes and reaps it.
    with contextlib.suppress(OSError, ValueError), process:
        process.kill()
