"""The failures that a client may see, each with the code that it can branch on."""

from typing import ClassVar

from wheelgraph_schema.model.enums import PackageSource


class WheelgraphError(Exception):
    """Its message is written for clients: no traceback, credential or internal address."""

    code: ClassVar[str] = "INTERNAL_SERVER_ERROR"

    def __init__(self, message: str, **details: object) -> None:
        super().__init__(message)
        self.message = message
        self.extensions = {"code": self.code, **details}


class BadInputError(WheelgraphError):
    code = "BAD_USER_INPUT"

    def __init__(self, argument: str, problem: str) -> None:
        super().__init__(f"Bad value for `{argument}`: {problem}", argument=argument)
        self.problem = problem


class UpstreamUnavailableError(WheelgraphError):
    code = "UPSTREAM_UNAVAILABLE"

    def __init__(self, source: PackageSource, package: str, reason: str) -> None:
        super().__init__(
            f"Could not ask {source.label} about {package}: {reason}.",
            source=source.value,
            package=package,
        )


class LimitExceededError(WheelgraphError):
    code = "LIMIT_EXCEEDED"

    def __init__(self, problem: str, flag: str) -> None:
        super().__init__(f"{problem} The limit is set by {flag}.", limit=flag)


class BudgetSpentError(LimitExceededError):
    """A limit on the whole operation, which therefore ends with no data."""


class OverloadedError(WheelgraphError):
    code = "OVERLOADED"

    def __init__(self) -> None:
        super().__init__("The gateway has more work than it can take. Try again shortly.")


def quoted(value: object) -> str:
    """A client's value, short enough to repeat in a message."""
    if isinstance(value, list | dict):
        return "a list" if isinstance(value, list) else "an object"
    text = repr(value[:80] if isinstance(value, str) else value)
    return text if len(text) <= 80 else f"{text[:77]}..."
