"""Spans for operations and upstream requests. These classes record nothing; `otel.py` does."""

import logging
import os
import sys
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from importlib.util import find_spec
from typing import Literal

Label = tuple[str, str | None]
"""An operation's type and name."""
Outcome = tuple[Sequence[Label], Sequence[str]]
"""The operations that a request ran, and the codes of its errors."""
Kind = Literal["SERVER", "INTERNAL", "CLIENT"]

_ASKED_FOR_BY = (
    "OTEL_EXPORTER_OTLP_ENDPOINT",
    "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT",
    "OTEL_TRACES_EXPORTER",
)


class Span:
    """One step of a request. Give it no query text, variable, credential or error message."""

    trace_id: str | None = None

    def describe(self, attributes: Mapping[str, str | int | None], name: str | None = None) -> None:
        """Adds attributes, and renames the span. An `error.type` marks it as failed."""

    def headers(self) -> dict[str, str]:
        """The headers with which another service can continue the trace."""
        return {}

    def describe_operation(self, labels: Sequence[Label], error_codes: Sequence[str]) -> None:
        self.describe({"error.type": min(error_codes, default=None)})
        if len(labels) == 1:
            [(kind, name)] = labels
            self.describe({"graphql.operation.type": kind, "graphql.operation.name": name}, kind)


_NO_SPAN = nullcontext(Span())


class Tracer:
    """A maker of spans."""

    is_on = False

    def span(
        self, name: str, kind: Kind = "INTERNAL", headers: Sequence[tuple[bytes, bytes]] = ()
    ) -> AbstractContextManager[Span]:
        """A span under the current one, or else under the `traceparent` in `headers`."""
        return _NO_SPAN

    def flush(self) -> None:
        """Sends the spans that have ended. It blocks."""


def load_tracer() -> Tracer:
    """A tracer for the host's provider, or for the `OTEL_` variables. Raises `ValueError`."""
    is_asked_for = any(map(os.environ.get, _ASKED_FOR_BY))
    if os.environ.get("OTEL_SDK_DISABLED", "").lower() == "true":
        return Tracer()
    if not is_asked_for and "opentelemetry.sdk.trace" not in sys.modules:
        return Tracer()
    if not (find_spec("opentelemetry") and find_spec("opentelemetry.sdk")):
        logging.getLogger(__name__).warning("Tracing is off, as it needs wheelgraph[otel].")
        return Tracer()
    from wheelgraph.telemetry import otel

    return otel.load_tracer(is_asked_for)
