"""Runs synchronous code as if it were a coroutine.

Some code, such as graphql-core's validation, cannot await, so it gets a thread for the sake of its
stack. That thread and the event loop never run at the same time: each sleeps while the other works.
So nothing needs a lock, the work stops with its request, and other requests get their turns by time
slice instead of by contending for the interpreter.
"""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue
from time import monotonic
from typing import Generic, TypeVar

from wheelgraph.runtime import sizes
from wheelgraph.runtime.budget import running_budget
from wheelgraph_schema.model.errors import OverloadedError

T = TypeVar("T")


class _Stopped(BaseException):
    """Unwinds the thread once nobody waits for it."""


class _PausableThread(threading.Thread, Generic[T]):
    """A thread that runs only inside `run_until`."""

    def __init__(self, work: Callable[[], T]) -> None:
        super().__init__(daemon=True)
        self.outcome: Future[T] = Future()
        self.memory = sizes.THREAD
        self.deadline = 0.0
        self._work = work
        self._may_go_on: SimpleQueue[bool] = SimpleQueue()
        self._has_paused: SimpleQueue[None] = SimpleQueue()

    def run_until(self, deadline: float) -> None:
        """Blocks the caller until the work ends, or pauses after the deadline."""
        self.deadline = deadline
        self._may_go_on.put(True)
        self._has_paused.get()

    def stop(self) -> None:
        self._may_go_on.put(False)

    def run(self) -> None:
        try:
            self._wait_for_turn()
            self.outcome.set_result(self._work())
        except _Stopped:
            pass
        except BaseException as error:
            self.outcome.set_exception(error)
        self._has_paused.put(None)

    def pause(self) -> None:
        self._has_paused.put(None)
        self._wait_for_turn()

    def _wait_for_turn(self) -> None:
        if not self._may_go_on.get():
            raise _Stopped


async def run_pausable(work: Callable[[], T]) -> T:
    """The result of synchronous work for the running request. The work must call `pause` often."""
    budget, thread, counted = running_budget(), _PausableThread(work), 0
    await budget.checkpoint()
    try:
        thread.start()
    except RuntimeError:  # The system allows no more threads.
        raise OverloadedError from None
    try:
        while not thread.outcome.done():
            budget.hold(thread.memory - counted)
            counted = thread.memory
            await budget.checkpoint()
            thread.run_until(budget.slice_ends)
    finally:
        thread.stop()
        budget.hold(-counted)
    return thread.outcome.result()


def pause(memory: int = 0) -> None:
    """Lets others run if the time slice is used up. Outside `run_pausable`, it does nothing.

    `memory` is the bytes that the work has taken since its last call.
    """
    if isinstance(thread := threading.current_thread(), _PausableThread):
        thread.memory += memory
        if monotonic() > thread.deadline:
            thread.pause()
