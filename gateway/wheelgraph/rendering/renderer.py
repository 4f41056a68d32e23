"""Renders descriptions in child processes, and caches the results."""

import asyncio
import html
import sys
from pathlib import Path

from cachetools import LRUCache

from wheelgraph.runtime.fair_queue import Owner, Waiters
from wheelgraph.runtime.processes import ProcessPool

_SHORT_TEXT = 100_000

Description = tuple[str, str | None]
"""A description's text and its media type."""


class DescriptionRenderer:
    """Turns descriptions into HTML, and caches `cache_size` bytes of it."""

    def __init__(self, cache_size: int) -> None:
        self._cache: LRUCache[Description, tuple[str, int]] = LRUCache(
            cache_size, getsizeof=lambda entry: entry[1]
        )
        self._pending: dict[Description, tuple[asyncio.Task[str], Waiters]] = {}
        self._processes = ProcessPool(Path(__file__).with_name("markup.py"), "render", _SHORT_TEXT)

    def cached(self, description: Description) -> str | None:
        entry = self._cache.get(description)
        return None if entry is None else entry[0]

    async def render(self, description: Description, owner: Owner) -> str:
        """The HTML, or the text in `<pre>` if it cannot be rendered.

        Requests for the same text share one render, which stops once they have all given up.
        """
        if description in self._pending:
            task, waiters = self._pending[description]
            waiters.join(owner)
        else:
            task = asyncio.create_task(self._render(description, waiters := Waiters(owner)))
            self._pending[description] = (task, waiters)
        try:
            return await asyncio.shield(task)
        finally:
            if waiters.leave():
                del self._pending[description]
                task.cancel()

    async def _render(self, description: Description, waiters: Waiters) -> str:
        rendered: str | None = await self._processes.call(waiters, *description)
        rendered = rendered or f"<pre>{html.escape(description[0])}</pre>"
        size = sys.getsizeof(description[0]) + sys.getsizeof(rendered) + 400
        if size <= self._cache.maxsize:
            self._cache[description] = (rendered, size)
        return rendered

    def close(self) -> None:
        """Ends the processes. A later render starts new ones."""
        self._processes.close()
