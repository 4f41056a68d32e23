"""The events that the layers report. Logs and metrics listen, and no layer knows of either."""

from collections.abc import Callable, Sequence
from typing import Any, Literal

from wheelgraph_schema.model.errors import UpstreamUnavailableError

CacheName = Literal["documents", "responses", "shared"]
CacheOutcome = Literal["hit", "miss", "stale", "error"]
UpstreamOutcome = Literal[
    "ok", "not_modified", "not_found", "rate_limited", "timeout", "error", "skipped"
]


class Listener:
    """A receiver of events, which ignores those that a subclass does not override."""

    def request_finished(self, status: int, seconds: float) -> None:
        """A request to the GraphQL route was answered."""

    def error_reported(self, code: str) -> None:
        """A response held at least one error with this code."""

    def subscriptions_changed(self, count: int) -> None:
        """This many subscriptions are now open."""

    def cache_read(self, cache: CacheName, outcome: CacheOutcome, count: int = 1) -> None:
        """A cache was asked for so many items, with this outcome."""

    def cache_resized(self, cache: CacheName, size: float) -> None:
        """A cache now holds this many bytes."""

    def upstream_finished(self, source: str, outcome: UpstreamOutcome, seconds: float) -> None:
        """One attempt ended, or was `skipped` because the source is being left alone."""

    def fetch_failed(self, error: UpstreamUnavailableError) -> None:
        """A document could not be had, after any retries."""


def combine(listeners: Sequence[Listener]) -> Listener:
    """One listener that tells each of these, with no indirection where only one cares."""
    combined = Listener()
    for event, ignore in vars(Listener).items():
        if not event.startswith("_"):
            handlers = [getattr(x, event) for x in listeners if getattr(type(x), event) != ignore]
            if handlers:
                setattr(combined, event, handlers[0] if len(handlers) == 1 else _each(handlers))
    return combined


def _each(handlers: list[Callable[..., None]]) -> Callable[..., None]:
    def tell(*values: Any) -> None:
        for handler in handlers:
            handler(*values)

    return tell
