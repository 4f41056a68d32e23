"""An answer in parts, as one multipart response."""

import asyncio

from starlette.types import Send

from wheelgraph.execution.results import Result
from wheelgraph.http.access import Headers
from wheelgraph.http.clients import RequestBudget
from wheelgraph.http.negotiation import INCREMENTAL_SPEC, MULTIPART
from wheelgraph.http.sending import PART_SIZE, STREAMED, abort_connection
from wheelgraph_schema.model.errors import WheelgraphError

_CONTENT_TYPE = f'{MULTIPART}; incrementalSpec={INCREMENTAL_SPEC}; boundary="-"'.encode()
_BOUNDARY = b"\r\n---"
# A client takes a part only once it sees the boundary, so that is sent with the part before it.
_PART = b"\r\ncontent-type: application/json; charset=utf-8\r\n\r\n%b" + _BOUNDARY
_END = b"--\r\n"
_SECONDS_FOR_LAST_PART = 1.0


async def send_multipart(
    first: Result, headers: Headers, send: Send, budget: RequestBudget
) -> set[str]:
    """Sends each part as it comes, within the request's time, and gives their errors' codes."""
    codes = set(first.error_codes)

    async def write_pieces(text: bytes) -> None:
        for start in range(0, len(text), PART_SIZE):
            piece = text[start : start + PART_SIZE]
            await send({"type": "http.response.body", "body": piece, "more_body": True})

    async def write(text: bytes) -> None:
        if budget.stopped_by is None and budget.seconds_left > _SECONDS_FOR_LAST_PART:
            await budget.in_time(write_pieces(text))
        else:  # A request that is over still gets a moment to say why.
            await asyncio.wait_for(write_pieces(text), _SECONDS_FOR_LAST_PART)

    try:
        headers = [(b"content-type", _CONTENT_TYPE), *STREAMED, *headers]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        await write(_BOUNDARY + _PART % first.body)
        if first.later_parts is not None:
            async for part in first.later_parts:
                codes.update(part.error_codes)
                await write(_PART % part.body)
        await write(_END)
        await send({"type": "http.response.body"})
    except (WheelgraphError, OSError):  # The client has left, or does not read.
        abort_connection(budget.scope)
    return codes
