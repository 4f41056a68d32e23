"""The failures that a client may see, each with the code that it can branch on."""

from collections.abc import Mapping
from typing import Any, ClassVar

TURNED_OFF = "it is turned off in the settings"
NOT_IN_SNAPSHOT = "the snapshot holds no"
FAILED_UNEXPECTEDLY = "The gateway failed unexpectedly. Its log says why."
NO_FEED = "it has no feed of new releases at /rss/updates.xml"


class WheelgraphError(Exception):
    """An error for a client. Its message holds no traceback, credential or internal address."""

    code: ClassVar[str] = "INTERNAL_SERVER_ERROR"

    def __init__(self, message: str, **details: object) -> None:
        super().__init__(message)
        # graphql-core copies these two. It would also take a `source` for the query's text.
        self.message = message
        self.extensions: dict[str, Any] = {"code": self.code, **details}

    def __reduce__(self) -> tuple[Any, ...]:
        # For child processes. The default would pass the message to a subclass's `__init__`.
        return Exception.__new__, (type(self), self.message), vars(self)


class BadInputError(WheelgraphError):
    """An argument that cannot be used. `example` shows a good one, written in GraphQL."""

    code = "BAD_USER_INPUT"

    def __init__(self, argument: str, problem: str, example: str = "") -> None:
        super().__init__(f"Bad value for `{argument}`: {problem}{example}", argument=argument)
        self.problem = problem

    @classmethod
    def problem_in(cls, error: Mapping[str, Any]) -> str:
        """The message of an error in a response, without the prefix that names an argument."""
        message: str = error["message"]
        return message.removeprefix(cls(error["extensions"].get("argument", ""), "").message)


class UpstreamUnavailableError(WheelgraphError):
    """A document that could not be had. `package` is None when it belongs to no package."""

    code = "UPSTREAM_UNAVAILABLE"

    def __init__(self, source: str, label: str, package: str | None, reason: str) -> None:
        about = f" about {package}" if package else ""
        message = f"Could not ask {label}{about}: {reason}."
        super().__init__(
            message, source=str(source), sourceLabel=label, package=package, reason=reason
        )

    def as_turned_off(self) -> "UpstreamUnavailableError":
        """Marks it as caused by the settings, so that a client knows that a retry cannot help."""
        self.extensions["isTurnedOff"] = True
        return self


class LimitExceededError(WheelgraphError):
    """A request that is past a limit. `limit` is the flag that sets it, or a fixed one's name."""

    code = "LIMIT_EXCEEDED"

    def __init__(self, problem: str, limit: str) -> None:
        source = f"is set by {limit}" if limit.startswith("--") else f"({limit}) is fixed"
        super().__init__(f"{problem} The limit {source}.", limit=limit)


class BudgetSpentError(LimitExceededError):
    """A limit on the whole operation, which therefore ends with no data."""


class OverloadedError(WheelgraphError):
    """Work that is refused because the gateway has reached a limit, such as that of `flag`."""

    code = "OVERLOADED"

    def __init__(self, flag: str | None = None) -> None:
        message = "The gateway has more work than it can take. Try again shortly."
        if flag is None:
            super().__init__(message)
        else:
            super().__init__(f"{message} The limit is set by {flag}.", limit=flag)


class FeedGapError(WheelgraphError):
    """The notice to a subscriber that it may have missed releases."""

    code = "FEED_GAP"

    def __init__(self) -> None:
        super().__init__(
            "Some releases may have been missed: more were published between two readings of the "
            "feed than it holds. The subscription goes on."
        )


class ShuttingDownError(WheelgraphError):
    """The end of a subscription because its gateway is stopping."""

    code = "SHUTTING_DOWN"

    def __init__(self) -> None:
        super().__init__("The gateway is shutting down. Subscribe again.")


def quoted(value: object) -> str:
    """A client's value, short enough to repeat in a message."""
    if isinstance(value, list | dict):
        return "a list" if isinstance(value, list) else "an object"
    text = repr(value[:80] if isinstance(value, str) else value)
    return text if len(text) <= 80 else f"{text[:77]}..."
