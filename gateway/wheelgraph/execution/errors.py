"""Errors as clients see them."""

import logging
from collections.abc import Sequence
from typing import Any

from graphql import GraphQLError

from wheelgraph_schema.model.errors import FAILED_UNEXPECTEDLY, WheelgraphError

MAX_MESSAGE_LENGTH = 1000

Formatted = dict[str, Any]

_log = logging.getLogger(__name__)


class RequestError(Exception):
    """The refusal of an operation before it runs. The response has no `data`."""

    def __init__(
        self,
        errors: Sequence[Formatted],
        status: int | None = None,
        *,
        extensions: dict[str, Any] | None = None,
        is_from_graphql: bool = False,
    ) -> None:
        self.errors = list(errors)
        self.status = status
        """None leaves it to the media type, as for all that is well-formed HTTP."""
        self.extensions = extensions
        self.is_from_graphql = is_from_graphql
        """Whether `schema.execute` would refuse it too, rather than a limit of the gateway."""

    @classmethod
    def saying(cls, code: str, message: str, status: int | None = None) -> "RequestError":
        return cls([{"message": message, "extensions": {"code": code}}], status)

    @classmethod
    def of(cls, error: WheelgraphError, status: int | None = None) -> "RequestError":
        return cls([describe(error)], status)

    @classmethod
    def from_graphql(cls, code: str, errors: Sequence[GraphQLError]) -> "RequestError":
        return cls([describe_graphql(error, code) for error in errors], is_from_graphql=True)


def for_clients(error: Exception) -> WheelgraphError | GraphQLError:
    """An error of the gateway's own as a client may see it. An unexpected one is only logged."""
    if isinstance(error, WheelgraphError):
        return error
    if isinstance(error, GraphQLError):
        # graphql-core's objection to an argument, such as a null that a variable gave.
        if error.path is None and type(error) is GraphQLError:
            error.extensions = {"code": "BAD_USER_INPUT", **(error.extensions or {})}
        return error
    _log.error("An operation failed unexpectedly", exc_info=error)
    return WheelgraphError(FAILED_UNEXPECTEDLY)


def describe(error: Exception) -> Formatted:
    shown = for_clients(error)
    return {"message": shown.message, "extensions": shown.extensions}


def describe_graphql(error: GraphQLError, code: str) -> Formatted:
    """An error in the text or the variables, with this code unless it has its own."""
    extensions = {"code": code, **(error.extensions or {})}
    formatted: Formatted = {**error.formatted, "extensions": extensions}
    # The message can repeat a client's value, which may be huge or not encodable.
    message = error.message.encode(errors="replace").decode()
    too_long = len(message) > MAX_MESSAGE_LENGTH
    formatted["message"] = f"{message[:MAX_MESSAGE_LENGTH]}..." if too_long else message
    return formatted
