"""What server-sent events and WebSockets share: running operations and subscriptions in limits."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import aclosing, closing, suppress
from functools import partial
from time import monotonic
from typing import Any

from starlette.types import Scope

from wheelgraph.execution.errors import RequestError
from wheelgraph.execution.results import Result, SourceStream, encode
from wheelgraph.http.clients import ClientLeftError, Clients, RequestBudget
from wheelgraph.http.rate_limit import RateLimit
from wheelgraph.runtime import sizes
from wheelgraph.runtime.quota import Capacity, Quota
from wheelgraph.runtime.scheduler import Turns
from wheelgraph.runtime.semaphores import GroupedSemaphore
from wheelgraph.runtime.work import working_for
from wheelgraph.state import AppState
from wheelgraph_schema.model.errors import OverloadedError, WheelgraphError

Deliver = Callable[[bytes], Coroutine[Any, Any, None]]
"""Sends one encoded response to the client."""


class OpenSubscription:
    """An open subscription, as the quotas know it."""

    def __init__(self, stream: SourceStream, scope: Scope, capacity: Capacity) -> None:
        self.stream, self.scope = stream, scope
        self.client = stream.call.budget.client
        self.stopped_by: WheelgraphError | None = None
        self.deadline: asyncio.Timeout | None = None
        self._capacity = capacity

    def stop(self, reason: WheelgraphError) -> None:
        """Ends it with this error, whatever it is waiting for."""
        if self.stopped_by is None:
            self.stopped_by = reason
            if self.deadline is not None:
                self.deadline.reschedule(0)

    def evict(self, quota: Quota[Any], _amount: float) -> None:
        is_memory = quota is self._capacity.memory
        self.stop(OverloadedError("--max-request-memory" if is_memory else "--max-subscriptions"))


class Streams:
    """Runs a worker's subscriptions. Each event has the limits and the cost of one request."""

    def __init__(
        self, state: AppState, capacity: Capacity, clients: Clients, rate_limit: RateLimit | None
    ) -> None:
        self.settings, self.listener = state.settings, state.listener
        self.capacity, self.clients = capacity, clients
        self._engine, self._tracer = state.engine, state.tracer
        self._rate_limit = rate_limit
        self._quota = Quota[OpenSubscription](self.settings.max_subscriptions)
        self._count = 0
        # One release wakes every subscription, which must not crowd out the queries.
        self._slots = GroupedSemaphore(max(self.settings.max_concurrent_requests // 4, 1))

    def new_budget(self, scope: Scope) -> RequestBudget:
        return RequestBudget(self.settings, self.capacity, scope=scope, clients=self.clients)

    async def charge(self, client: str) -> None:
        """Charges a client for one request. Raises `RequestError` if it has nothing left."""
        if self._rate_limit is not None:
            await self._rate_limit.admit(client)

    async def execute(self, work: Callable[[], Awaitable[Result]], budget: RequestBudget) -> Result:
        """The result of an operation or an event, which is charged and traced as a request is."""
        try:
            await self.charge(budget.client)
            with self._tracer.span("GraphQL operation") as span:
                result = await work()
                span.describe_operation(result.labels, result.error_codes)
        except (RequestError, WheelgraphError) as error:
            result = Result.failed(error)
        finally:
            if self._rate_limit is not None:
                await self._rate_limit.settle(budget.client, budget.fetches)
        return self._reported(result)

    async def run(self, subscription: OpenSubscription, deliver: Deliver) -> Result | None:
        """Delivers events until the subscription ends, and gives the error that ended it."""
        self._add_to_count(1)
        try:
            with suppress(TimeoutError):
                async with (
                    aclosing(subscription.stream.events),
                    asyncio.timeout(None) as subscription.deadline,
                ):
                    self._hold(subscription)
                    if subscription.stopped_by is None:
                        return await self._deliver_each(subscription, deliver)
            assert subscription.stopped_by is not None
            raise subscription.stopped_by
        except ClientLeftError:
            return None
        except Exception as error:
            return self._reported(Result.failed(error))
        finally:
            subscription.deadline = None
            self._quota.release(subscription)
            self.capacity.memory.release(subscription)
            self._add_to_count(-1)

    def _hold(self, subscription: OpenSubscription) -> None:
        call = subscription.stream.call
        size = sizes.of_json(encode([call.text, call.variables, call.extensions]))
        self._quota.hold(subscription, 1)
        self.capacity.memory.hold(subscription, size + sizes.SUBSCRIPTION)

    async def _deliver_each(
        self, subscription: OpenSubscription, deliver: Deliver
    ) -> Result | None:
        async for event in subscription.stream.events:
            with closing(self.new_budget(subscription.scope)) as budget:
                result = await self._execute_event(subscription, event, budget)
                if result.refusal is not None:
                    return result
                await send_within(budget, deliver, result.body)
            del result  # The next event may be hours away.
        return None

    async def _execute_event(
        self, subscription: OpenSubscription, event: object, budget: RequestBudget
    ) -> Result:
        # Until it has a slot, an event does not count as a request.
        with working_for(subscription.client):
            release_slot = await self._slots.acquire(subscription.client)
        try:
            await Turns(subscription.client).wait_if_busy()
            budget.started = monotonic()
            call = subscription.stream.call_for(event, budget)
            return await self.execute(partial(self._engine.execute, call), budget)
        finally:
            release_slot()

    def _reported(self, result: Result) -> Result:
        for code in result.error_codes:
            self.listener.error_reported(code)
        return result

    def _add_to_count(self, change: int) -> None:
        self._count += change
        self.listener.subscriptions_changed(self._count)


async def send_within(budget: RequestBudget, deliver: Deliver, body: bytes) -> None:
    """Delivers a response, which counts as a request until the client has taken it."""
    budget.started = monotonic()
    budget.hold_only(len(body))
    await budget.in_time(deliver(body))
