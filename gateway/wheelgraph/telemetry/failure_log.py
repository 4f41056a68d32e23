"""The log lines about sources that fail."""

import asyncio
import logging
from contextvars import Context
from time import monotonic

from wheelgraph.telemetry.events import Listener
from wheelgraph_schema.model.errors import UpstreamUnavailableError

SECONDS_BETWEEN_FAILURE_LINES = 10.0

_sources = logging.getLogger("wheelgraph.sources")


class FailureLog(Listener):
    """Logs a source's first failure at once, and then a count now and again while more follow."""

    def __init__(self) -> None:
        self._quiet_until: dict[str, float] = {}
        self._held_back: dict[str, tuple[int, UpstreamUnavailableError]] = {}

    def fetch_failed(self, error: UpstreamUnavailableError) -> None:
        source = error.extensions["source"]
        quiet_for = self._quiet_until.get(source, 0) - monotonic()
        count = self._held_back.get(source, (0,))[0] + 1
        self._held_back[source] = (count, error)
        if quiet_for <= 0:
            self._log(source)
        elif count == 1:
            # The count belongs to no one request, hence the empty context.
            asyncio.get_running_loop().call_later(quiet_for, self._log, source, context=Context())

    def _log(self, source: str) -> None:
        if source not in self._held_back:
            return
        count, error = self._held_back.pop(source)
        self._quiet_until[source] = monotonic() + SECONDS_BETWEEN_FAILURE_LINES
        others = f" {count - 1:,} more failed since the last such line." if count > 1 else ""
        fields = {"source": source, "package": error.extensions["package"], "failures": count}
        _sources.warning("%s%s", error.message, others, extra={"fields": fields})
