"""The work that running code is charged to: a request, a shared task, or the background."""

import asyncio
from collections.abc import Awaitable, Coroutine, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from typing import Any, Generic, Protocol, TypeVar

from wheelgraph.runtime.fair_queue import Owner, Waiters
from wheelgraph.runtime.quota import Capacity
from wheelgraph.runtime.scheduler import scheduler

T = TypeVar("T")


class Work(Protocol):
    """Work as the queues know it. A request's `Budget` is one kind."""

    capacity: Capacity

    @property
    def owner(self) -> Owner: ...

    @property
    def waiters(self) -> Waiters: ...

    def checkpoint(self) -> Awaitable[None]: ...


class _WorkWithoutBudget:
    """Work that belongs to no one request, and so has no time slice of its own."""

    def __init__(self, owner: Owner, capacity: Capacity) -> None:
        self.owner, self.capacity = owner, capacity
        self.waiters = Waiters(owner)

    def checkpoint(self) -> Awaitable[None]:
        return scheduler.wait_if_busy(self.waiters)


current_work: ContextVar[Work] = ContextVar("work")
_BACKGROUND = _WorkWithoutBudget(Owner("background"), Capacity())


def running_work() -> Work:
    return current_work.get(_BACKGROUND)


def checkpoint() -> Awaitable[None]:
    """Lets others run if this work has had its turn. Await it in long loops."""
    return running_work().checkpoint()


@contextmanager
def working_for(client: Hashable) -> Iterator[None]:
    """Charges the block to a client, for work that does not yet count as one of its requests."""
    token = current_work.set(_WorkWithoutBudget(Owner(client), running_work().capacity))
    try:
        yield
    finally:
        current_work.reset(token)


class SharedTask(Generic[T]):
    """A task that several requests wait for. It takes the first turn that any of them gets."""

    def __init__(self, coroutine: Coroutine[Any, Any, T]) -> None:
        request, variables = running_work(), copy_context()
        work = _WorkWithoutBudget(request.owner, request.capacity)
        variables.run(current_work.set, work)
        self._waiters = work.waiters
        self.task = asyncio.create_task(coroutine, context=variables)

    def join(self) -> None:
        """Adds the running request to those that wait. The one that made it needs no `join`."""
        self._waiters.join(running_work().owner)

    def leave(self) -> bool:
        """Cancels the task if nobody waits for it any longer, and says whether it did."""
        if is_dropped := self._waiters.leave():
            self.task.cancel()
        return is_dropped


def mark_under_way() -> None:
    """Keeps the running `SharedTask` going even if all its requests leave."""
    running_work().waiters.is_under_way = True
