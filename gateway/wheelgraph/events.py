"""What the layers report. Logs and metrics listen; no layer knows of either."""

from collections.abc import Callable, Sequence
from typing import Any, Literal

from wheelgraph_schema.model.enums import PackageSource

CacheName = Literal["documents", "responses", "shared"]
CacheOutcome = Literal["hit", "miss", "stale", "error"]
UpstreamOutcome = Literal[
    "ok", "not_modified", "not_found", "rate_limited", "timeout", "error", "skipped"
]


class Listener:
    """Override what you care about. These run on the hot path, so they take plain values."""

    def request_finished(self, status: int, seconds: float) -> None:
        """A request to the GraphQL route was answered."""

    def error_reported(self, code: str) -> None:
        """A response held at least one error with this code."""

    def cache_read(self, cache: CacheName, outcome: CacheOutcome) -> None: ...

    def documents_reused(self, count: int) -> None:
        """An operation had this many more hits of the documents cache."""

    def cache_resized(self, cache: CacheName, size: float) -> None:
        """It now holds this many bytes."""

    def upstream_finished(
        self, source: PackageSource, outcome: UpstreamOutcome, seconds: float
    ) -> None:
        """One attempt ended, or was `skipped` because the source is being left alone."""

    def fetch_failed(self, source: PackageSource, package: str, reason: str) -> None:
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
