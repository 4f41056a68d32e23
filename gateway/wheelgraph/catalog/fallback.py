"""The rule by which one source stands in for another."""

from collections.abc import Callable
from typing import TypeVar

from wheelgraph_schema.model.errors import UpstreamUnavailableError

T = TypeVar("T")


def first_known(*ways: Callable[[], T | None]) -> T | None:
    """The first answer that is not None. With none, an outage along the way is an error."""
    outage = None
    for way in ways:
        try:
            if (answer := way()) is not None:
                return answer
        except UpstreamUnavailableError as error:
            outage = outage or error.with_traceback(None)
    if outage is not None:
        raise outage
    return None
