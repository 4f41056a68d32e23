"""Reads a request body that is compressed or comes in several parts, within the limits."""

import zlib
from contextlib import suppress

from starlette.types import Message, Receive

from wheelgraph.execution.errors import RequestError
from wheelgraph.http.clients import ClientLeftError, RequestBudget
from wheelgraph.http.envelope import bad_request
from wheelgraph.settings import MIB, Settings
from wheelgraph.transport.bodies import Inflater
from wheelgraph_schema.model.errors import BudgetSpentError, LimitExceededError, WheelgraphError

_INFLATED = (b"gzip", b"x-gzip", b"deflate")
# Any other value is ignored, as some clients put a character set there.
_UNSUPPORTED = (b"br", b"zstd", b"compress")


def too_large(settings: Settings) -> RequestError:
    problem = f"The body is larger than {settings.max_body_size:g} MiB."
    return RequestError.of(LimitExceededError(problem, "--max-body-size"), 413)


async def receive_body(
    first: Message, receive: Receive, encoding: bytes, budget: RequestBudget
) -> bytes:
    """The whole body, decompressed. Raises `RequestError`, or why the request was stopped."""
    encoding = encoding.strip().lower()
    if encoding in _UNSUPPORTED:
        raise bad_request("`Content-Encoding` must be gzip, or be left out.", 415)
    inflater = Inflater() if encoding in _INFLATED else None
    try:
        return await budget.in_time(_read(first, receive, inflater, budget))
    except BudgetSpentError as error:
        raise RequestError.of(error, 413 if error is budget.stopped_by else 408) from None
    except zlib.error:
        raise bad_request("The body is not whole gzip, as `Content-Encoding` says it is.") from None


async def _read(
    message: Message, receive: Receive, inflater: Inflater | None, budget: RequestBudget
) -> bytes:
    parts, size, received = list[bytes](), 0, 0
    while message["type"] != "http.disconnect":
        budget.is_body_read = not message.get("more_body")
        received += len(chunk := message.get("body", b""))
        for part in (chunk,) if inflater is None else inflater.parts(chunk):
            parts.append(part)
            size += len(part)
            if max(size, received) > budget.settings.max_body_size * MIB:
                raise too_large(budget.settings)
            budget.hold(len(part))
            await budget.checkpoint()
        if budget.is_body_read:
            if inflater is not None and not inflater.is_finished:
                raise zlib.error
            budget.hold(-size)  # The handler counts what it makes of it.
            return b"".join(parts)
        message = await receive()
        budget.resume()
    raise ClientLeftError


async def discard_body(receive: Receive, budget: RequestBudget) -> None:
    """Reads the rest of a refused body. Closing on a client that is sending would reset it."""

    async def discard() -> None:
        while (await receive()).get("more_body"):
            budget.resume()
            await budget.checkpoint()

    with suppress(WheelgraphError):
        await budget.in_time(discard())
