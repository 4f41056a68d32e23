"""Runs synchronous code as if it were a coroutine.

Some code, such as graphql-core's validation, cannot await, so it gets a thread for the sake of its
stack. That thread and the event loop never run at the same time: each sleeps while the other works.
So nothing needs a lock, the work stops with its request, and other requests get their turns by time
slice instead of by contending for the interpreter.
"""

import threading
from collections.abc import Awaitable, Callable
from queue import SimpleQueue
from typing import Any, NamedTuple, TypeVar

from wheelgraph.runtime.budget import Budget
from wheelgraph_schema.model.errors import OverloadedError

T = TypeVar("T")

Checkpoint = Callable[[], None]
"""A function that long work calls often, so that it can be paused or stopped."""

_BYTES_PER_THREAD = 128 * 1024
_STOP = object()


class _Stopped(BaseException):
    """Unwinds the thread once nobody waits for it."""


class _Outcome(NamedTuple):
    value: Any = None
    error: BaseException | None = None


class ThreadBridge:
    """Runs a function in a thread, from which it can have the event loop await things."""

    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._to_loop: SimpleQueue[Callable[[], Any] | _Outcome] = SimpleQueue()
        self._to_thread: SimpleQueue[Any] = SimpleQueue()
        self.held = _BYTES_PER_THREAD
        """The bytes that the work holds. The thread may add to it, and each pause counts it."""

    def call(self, read: Callable[[], Awaitable[T]]) -> T:
        """Has the loop await `read()`. Call it from the thread. Its failure ends the work."""
        self._to_loop.put(read)
        answer: T = self._wait_for_turn()
        return answer

    def checkpoint(self) -> None:
        """Lets the loop run if the time slice is used up. Call it from the thread."""
        if self._budget.is_slice_over():
            self.call(self._budget.checkpoint)

    async def run(self, work: Callable[[], T]) -> T:
        await self._budget.checkpoint()
        self._start(work)
        answer, counted = None, 0
        try:
            while True:
                self._budget.hold(self.held - counted)
                counted = self.held
                await self._budget.checkpoint()
                self._to_thread.put(answer)
                message = self._to_loop.get()
                if isinstance(message, _Outcome):
                    break
                answer = await message()
        finally:
            self._to_thread.put(_STOP)
            self._budget.hold(-counted)
        if message.error is not None:
            raise message.error
        value: T = message.value
        return value

    def _start(self, work: Callable[[], object]) -> None:
        try:
            threading.Thread(target=self._work, args=[work], name="bridge", daemon=True).start()
        except RuntimeError:  # The system allows no more threads.
            raise OverloadedError from None

    def _work(self, work: Callable[[], object]) -> None:
        try:
            self._wait_for_turn()
            self._to_loop.put(_Outcome(work()))
        except BaseException as error:
            self._to_loop.put(_Outcome(error=None if isinstance(error, _Stopped) else error))

    def _wait_for_turn(self) -> Any:
        answer = self._to_thread.get()
        if answer is _STOP:
            raise _Stopped
        return answer
