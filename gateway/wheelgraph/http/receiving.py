"""Reads a request body that comes in several parts, within the limits."""

import asyncio

from starlette.types import Message, Receive

from wheelgraph.catalog.budget import Budget
from wheelgraph.execution.errors import RequestError
from wheelgraph.settings import MIB, Settings
from wheelgraph_schema.model.errors import LimitExceededError

# A client that is still sending would see a reset instead of the refusal, so some is read past
# the limit and dropped.
_DRAINED = 32 * MIB


class ClientLeftError(Exception):
    pass


async def receive_body(first: Message, receive: Receive, settings: Settings) -> bytes:
    limit = settings.max_body_size * MIB
    budget = Budget(settings)
    message = first
    parts = [message.get("body", b"")]
    size = len(parts[0])
    try:
        async with asyncio.timeout(budget.seconds_left):
            while message.get("more_body") and size <= limit + _DRAINED:
                message = await receive()
                size += len(part := message.get("body", b""))
                if size <= limit:
                    parts.append(part)
    except TimeoutError:
        raise RequestError.of(budget.out_of_time(), 408) from None
    if message["type"] == "http.disconnect":
        raise ClientLeftError
    if size > limit:
        problem = f"The body is larger than {settings.max_body_size:g} MiB."
        raise RequestError.of(LimitExceededError(problem, "--max-body-size"), 413)
    return b"".join(parts)
