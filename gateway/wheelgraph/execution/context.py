"""What resolvers get as `info.context`."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable, Coroutine, Iterable
from contextvars import Context, copy_context
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any, TypeVar

from msgspec import Struct

from wheelgraph.execution.loader import Loader
from wheelgraph.runtime import eager
from wheelgraph.runtime.budget import Budget
from wheelgraph_schema.context import Service
from wheelgraph_schema.model.errors import LimitExceededError
from wheelgraph_schema.types.package import Package
from wheelgraph_schema.types.query import find_package

if TYPE_CHECKING:
    from starlette.requests import Request
    from starlette.types import Scope

T = TypeVar("T")

MAX_WAITING = 512
"""How many fields, or items of one `gather`, may wait at once. They all wake or end together."""


class Services:
    """The services of a gateway's features, under the names by which the schema asks for them."""

    def __init__(self) -> None:
        self._by_name: dict[Service[Any], Any] = {}

    def add(self, name: Service[T], service: T) -> None:
        self._by_name[name] = service

    def get(self, name: Service[T]) -> T:
        service: T = self._by_name[name]
        return service


class OperationContext(Struct, eq=False, dict=True):
    """The schema's `Context` protocol: one operation's loader and tasks, and the services."""

    loader: Loader
    budget: Budget
    services: Services
    scope: "Scope | None" = None
    depends_on_caller: bool = False
    """Set once anything has looked at the HTTP request."""
    events: AsyncGenerator[object, None] | None = None
    """Set once the operation has opened a subscription."""
    later_parts: AsyncGenerator[dict[str, Any], None] | None = None
    """Set once the first part of an answer is ready, if more will follow."""
    _tasks: set[asyncio.Future[Any]] | None = None

    @cached_property
    def request(self) -> "Request | None":
        from starlette.requests import Request  # The commands have no use for it.

        self.depends_on_caller = True
        return None if self.scope is None else Request(self.scope)

    async def package(self, name: str) -> Package | None:
        return await find_package(self, name)

    def service(self, name: Service[T]) -> T:
        return self.services.get(name)

    def check_list_size(self, size: int, argument: str) -> None:
        if size > (limit := self.budget.settings.max_list_size):
            raise LimitExceededError(
                f"`{argument}` has {size:,} items, and may have {limit:,}.", "--max-list-size"
            )

    def checkpoint(self) -> Coroutine[Any, Any, None]:
        return self.budget.checkpoint()

    def start_task(
        self, work: Coroutine[Any, Any, T], variables: Context | None = None
    ) -> "asyncio.Task[T]":
        """A task that is cancelled if it outlasts the operation."""
        task = asyncio.create_task(work, context=variables)
        self.track(task)
        return task

    def track(self, task: "asyncio.Future[Any]") -> None:
        """Counts a task as the operation's, and cancels it if it outlasts the operation."""
        self._tasks = self._tasks or set()
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        self.budget.count_task(task)
        self.loader.track_evictions()

    def speculate(self, work: Callable[[], Awaitable[object]]) -> "asyncio.Task[None] | None":
        driver, variables = eager.new_driver(), copy_context()
        answer = variables.run(driver.send, self.loader.warn_only_on_success(work))
        if type(answer) is tuple:
            return None
        return self.start_task(eager.resume(driver, answer), variables)

    async def gather(self, work: Iterable[Coroutine[Any, Any, T]]) -> list[T]:
        results: list[T] = []
        pending = iter(work)
        while tasks := [*map(self.start_task, islice(pending, MAX_WAITING))]:
            results += await asyncio.gather(*tasks)
            await self.budget.checkpoint()
        return results

    def close(self) -> None:
        """Stops the work that only this operation was waiting for."""
        for task in self._tasks or ():
            task.cancel()
        self.loader.close()
