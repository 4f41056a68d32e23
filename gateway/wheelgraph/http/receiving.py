"""Reads a request body that comes in several parts, within the limits."""

from starlette.types import Message, Receive

from wheelgraph.budget import Budget
from wheelgraph.execution.errors import RequestError
from wheelgraph.settings import MIB, Settings
from wheelgraph_schema.model.errors import BudgetSpentError, LimitExceededError

# A client that is still sending would see a reset instead of the refusal, so some is read past
# the limit and dropped.
_DRAINED = 32 * MIB


class ClientLeftError(Exception):
    """The client hung up before it had sent the whole body."""


async def receive_body(first: Message, receive: Receive, settings: Settings) -> bytes:
    limit = settings.max_body_size * MIB
    parts = [first.get("body", b"")]

    async def read_rest(message: Message, size: int) -> tuple[Message, int]:
        while message.get("more_body") and size <= limit + _DRAINED:
            message = await receive()
            size += len(part := message.get("body", b""))
            if size <= limit:
                parts.append(part)
        return message, size

    try:
        message, size = await Budget(settings).in_time(read_rest(first, len(parts[0])))
    except BudgetSpentError as error:
        raise RequestError.of(error, 408) from None
    if message["type"] == "http.disconnect":
        raise ClientLeftError
    if size > limit:
        problem = f"The body is larger than {settings.max_body_size:g} MiB."
        raise RequestError.of(LimitExceededError(problem, "--max-body-size"), 413)
    return b"".join(parts)
