"""The work on a response that grows with its size: its ETag, its gzipped form and sending it."""

import gzip
import hashlib
from collections.abc import Callable
from functools import partial
from time import monotonic

from starlette.types import Scope, Send

from wheelgraph.http.clients import RequestBudget
from wheelgraph.runtime.budget import Budget
from wheelgraph.runtime.threads import LARGE_ENOUGH_FOR_A_THREAD, off_loop_if_large
from wheelgraph_schema.model.errors import WheelgraphError

WORTH_COMPRESSING = 1024
PART_SIZE = 256 * 1024
STREAMED = [
    (b"cache-control", b"no-store"),
    (b"x-accel-buffering", b"no"),  # nginx would hold the parts back.
]
"""The headers of a response that is sent as it is made."""
ABORT = "wheelgraph.abort"
"""The key in a scope's state under which `wheelgraph serve` offers to close the connection."""

_GZIP_LEVEL = 1  # Higher levels cost several times the whole query.


def etag_of(body: bytes) -> bytes:
    # Weak, because the compressed form goes by the same one.
    return b'W/"%s"' % hashlib.sha256(body).hexdigest()[:32].encode()


def compress(body: bytes) -> bytes:
    return gzip.compress(body, _GZIP_LEVEL, mtime=0)


async def derive(function: Callable[[bytes], bytes], body: bytes, budget: Budget) -> bytes:
    """The result of `etag_of` or `compress`. Raises why the request was stopped."""
    if len(body) <= LARGE_ENOUGH_FOR_A_THREAD:  # Such as a refusal, which must still be sent.
        return function(body)
    budget.started = monotonic()
    budget.hold_only(len(body))
    work = off_loop_if_large(partial(function, body), len(body))
    return await budget.in_time(work)


async def send_in_parts(send: Send, body: bytes, budget: RequestBudget) -> None:
    """Sends a body as fast as the client reads it, so that the request counts until it has."""

    async def send_part(start: int) -> None:
        budget.resume()
        await budget.checkpoint()
        part, is_last = body[start : start + PART_SIZE], start + PART_SIZE >= len(body)
        await send({"type": "http.response.body", "body": part, "more_body": not is_last})

    try:
        for start in range(0, len(body), PART_SIZE):
            budget.started = monotonic()  # A slow client may take longer than one time-out in all.
            await budget.in_time(send_part(start))
    except WheelgraphError:
        abort_connection(budget.scope)


def abort_connection(scope: Scope) -> None:
    # Another server closes the connection itself, on seeing that the response is unfinished.
    if abort := scope.get("state", {}).get(ABORT):
        abort()
