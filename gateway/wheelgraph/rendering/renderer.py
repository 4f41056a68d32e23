"""Renders descriptions in child processes, and caches the results."""

import asyncio
import html
import sys
from contextlib import suppress

from cachetools import LRUCache

from wheelgraph.runtime.process_pool import ProcessPool
from wheelgraph.runtime.processes import ChildError
from wheelgraph.runtime.work import SharedTask
from wheelgraph_schema.model.metadata import Metadata

_SHORT_TEXT = 100_000
_RENDER = "wheelgraph.rendering.markup:render"

Description = tuple[str, str | None]
"""A description's text and its media type."""


class DescriptionRenderer:
    """Turns descriptions into HTML, and caches `cache_size` bytes of it."""

    def __init__(self, processes: ProcessPool, cache_size: int) -> None:
        self._cache: LRUCache[Description, tuple[str, int]] = LRUCache(
            cache_size, getsizeof=lambda entry: entry[1]
        )
        self._pending: dict[Description, SharedTask[str]] = {}
        self._processes = processes

    async def html_of(self, metadata: Metadata) -> str | None:
        """The HTML, or the text in `<pre>` if it cannot be rendered.

        Requests for the same text share one render, which stops once they have all given up.
        """
        if metadata.description is None:
            return None
        description = (metadata.description, metadata.description_content_type)
        if cached := self._cache.get(description):
            return cached[0]
        if render := self._pending.get(description):
            render.join()
        else:
            render = self._pending[description] = SharedTask(self._render(description))
        try:
            return await asyncio.shield(render.task)
        finally:
            if render.leave():
                del self._pending[description]

    async def _render(self, description: Description) -> str:
        rendered, is_long = None, len(description[0]) > _SHORT_TEXT
        with suppress(ChildError):
            rendered = await self._processes.call(_RENDER, *description, is_long=is_long)
        rendered = rendered or f"<pre>{html.escape(description[0])}</pre>"
        size = sys.getsizeof(description[0]) + sys.getsizeof(rendered) + 400
        if size <= self._cache.maxsize:
            self._cache[description] = (rendered, size)
        return rendered
