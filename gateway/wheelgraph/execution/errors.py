"""Errors as clients see them."""

import logging
from collections.abc import Sequence
from typing import Any

from graphql import GraphQLError

from wheelgraph_schema.model.errors import WheelgraphError

MAX_MESSAGE_LENGTH = 1000

Formatted = dict[str, Any]

_log = logging.getLogger(__name__)


class RequestError(Exception):
    """Refuses an operation before it runs. The response has no `data`."""

    def __init__(self, errors: Sequence[Formatted], status: int | None = None) -> None:
        self.errors = list(errors)
        self.status = status
        """None leaves it to the media type, as for all that is well-formed HTTP."""

    @classmethod
    def saying(cls, code: str, message: str, status: int | None = None) -> "RequestError":
        return cls([{"message": message, "extensions": {"code": code}}], status)

    @classmethod
    def of(cls, error: WheelgraphError, status: int | None = None) -> "RequestError":
        return cls([describe(error)], status)

    @classmethod
    def from_graphql(cls, code: str, errors: Sequence[GraphQLError]) -> "RequestError":
        return cls([describe_graphql(error, code) for error in errors])


def describe(error: BaseException) -> Formatted:
    if isinstance(error, WheelgraphError):
        return {"message": error.message, "extensions": error.extensions}
    _log.error("An operation failed unexpectedly", exc_info=error)
    return {
        "message": "The gateway failed unexpectedly. Its log says why.",
        "extensions": {"code": "INTERNAL_SERVER_ERROR"},
    }


def describe_graphql(error: GraphQLError, code: str) -> Formatted:
    formatted: Formatted = {**error.formatted, "extensions": {"code": code}}
    # The message can repeat a client's value, which may be huge or not encodable.
    message = error.message.encode(errors="replace").decode()
    too_long = len(message) > MAX_MESSAGE_LENGTH
    formatted["message"] = f"{message[:MAX_MESSAGE_LENGTH]}..." if too_long else message
    return formatted


def locate(described: Formatted, locations: object, path: Sequence[str | int]) -> Formatted:
    return {
        "message": described["message"],
        "locations": locations,
        "path": list(path),
        "extensions": described["extensions"],
    }
