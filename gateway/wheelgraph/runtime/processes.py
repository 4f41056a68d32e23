"""Child processes, for work that can neither pause nor be stopped in a thread.

They are plain subprocesses. A `multiprocessing` pool would either run the host's main script
again, or fork and keep the server's sockets open.
"""

import asyncio
import contextlib
import pickle
import sys
import weakref
from collections.abc import Hashable
from concurrent.futures import ThreadPoolExecutor
from subprocess import DEVNULL, PIPE, Popen
from typing import Any, Literal

from wheelgraph.runtime import sizes
from wheelgraph.runtime.quota import Quota
from wheelgraph.runtime.semaphores import FairSemaphore, GroupedSemaphore
from wheelgraph.runtime.work import running_work
from wheelgraph_schema.model.errors import OverloadedError

TIMEOUT = 15.0
"""The seconds that one call of a bounded process may take."""

_SECONDS_WORTH_FINISHING = 2.0  # Starting another process can take longer than a short call.

Flag = Literal["bounded", "nice", "once", "detached"]


class ChildError(Exception):
    """A call that failed in a child process. The message is the cause."""


class ChildEndedError(ChildError):
    """A call whose process ran out of time or memory, or was killed."""


class Child:
    """A process that runs one call at a time, and ends when its parent does, however that ends.

    A function is named as `module:function`, so the parent need not import it. Its arguments and
    result are pickled. It may raise an error of the schema's model; any other is a `ChildError`.

    `bounded` limits a call to `TIMEOUT` and, on Linux, the process to `child.MAX_MIB`.
    `nice` lowers its priority, and `once` ends it after one call. `detached` lets that one call
    outlast the parent, which only a command may ask for. `label` is for `ps` to show.
    """

    def __init__(self, label: str, *flags: Flag) -> None:
        # -P keeps the current folder off the path, where its files could shadow libraries.
        command = [sys.executable, "-P", "-m", "wheelgraph.runtime.child", label, *flags]
        self._timeout = TIMEOUT if "bounded" in flags else None
        self._process = Popen(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL)
        self._pipe_thread = ThreadPoolExecutor(1)
        self.close = weakref.finalize(self, _kill_and_reap, self._process)
        """Ends the process, and waits for that."""
        if "detached" in flags:
            self.close.detach()

    @property
    def is_running(self) -> bool:
        return self._process.poll() is None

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

    def kill(self) -> None:
        """`close` without the wait, as a process that is large or hangs may be slow to end."""
        self._process.kill()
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
            status = self._process.poll()
            raise ChildEndedError(f"its process ended with status {status}") from None
        if error is not None:
            raise ChildError(error) if isinstance(error, str) else error
        return result


def _kill_and_reap(process: Popen[bytes]) -> None:
    # Leaving the block closes its pipes and reaps it.
    with contextlib.suppress(OSError, ValueError), process:
        process.kill()


class _Call:
    """A call in a pool, as the quota of memory knows it."""

    def __init__(self, client: Hashable, task: asyncio.Task[Any]) -> None:
        self.client, self.task = client, task

    def evict(self, _quota: Quota[Any], _amount: float) -> None:
        self.task.cancel()


class ProcessPool:
    """Bounded child processes that start on demand, and that clients share fairly.

    Short calls share `size` processes; of three, one client can hold two. Long ones go one at a
    time, each to a process of its own, so they never hold up the short ones.
    """

    def __init__(self, label: str, size: int = 3) -> None:
        self._label = label
        self._short_slots, self._long_slot = GroupedSemaphore(size), FairSemaphore(1)
        self._children: weakref.WeakSet[Child] = weakref.WeakSet()
        self._idle: list[Child] = []

    async def call(self, function: str, *arguments: object, long_input: int = 0) -> Any:
        """As `Child.call`. `long_input` makes it a long call, and is the length of its text.

        While a long call runs, its process counts towards the memory that requests share.
        """
        client, memory = running_work().owner.client, running_work().capacity.memory
        slot = self._long_slot.acquire() if long_input else self._short_slots.acquire(client)
        release = await slot
        try:
            child = self._start("nice", "once") if long_input else self._idle_or_new()
        except OSError:
            release()
            raise

        def finish(task: asyncio.Task[Any]) -> None:
            if task.cancelled() or isinstance(task.exception(), ChildEndedError) or long_input:
                child.kill()
            else:
                self._idle.append(child)
            memory.release(call)
            release()

        call = _Call(client, task := asyncio.create_task(child.call(function, *arguments)))
        task.add_done_callback(finish)
        if long_input:
            memory.hold(call, sizes.of_process(long_input, memory.size))
        try:
            await asyncio.wait([task])
        except asyncio.CancelledError:
            task.get_loop().call_later(0 if long_input else _SECONDS_WORTH_FINISHING, task.cancel)
            raise
        if task.cancelled():
            raise OverloadedError("--max-request-memory")
        return task.result()

    def _idle_or_new(self) -> Child:
        self._idle = [child for child in self._idle if child.is_running]
        return self._idle.pop() if self._idle else self._start()

    def _start(self, *flags: Flag) -> Child:
        self._children.add(child := Child(self._label, "bounded", *flags))
        return child

    def close(self) -> None:
        """Ends the processes. A later call starts new ones."""
        for child in list(self._children):
            child.close()
