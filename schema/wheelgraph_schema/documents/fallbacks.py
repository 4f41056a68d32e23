"""Helpers for resolvers that can still answer when one source is down."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

from wheelgraph_schema.model.errors import UpstreamUnavailableError

T = TypeVar("T")


async def first_known(*ways: Callable[[], Awaitable[T | None]]) -> T | None:
    """The first answer that is not None. If there is none and a source was down, it raises."""
    outage = None
    for way in ways:
        try:
            if (answer := await way()) is not None:
                return answer
        except UpstreamUnavailableError as error:
            outage = outage or error.with_traceback(None)
    if outage is not None:
        raise outage
    return None


async def if_up(answer: Awaitable[T | None]) -> T | None:
    """The answer, or None when its source is down. The response still carries a warning."""
    try:
        return await answer
    except UpstreamUnavailableError:
        return None
