"""The processes that render descriptions, and the cache of their results.

They are plain subprocesses. A `multiprocessing` pool would either run the host's main script
again, or fork and keep the server's sockets open.
"""

import asyncio
import contextlib
import html
import sys
import threading
import weakref
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from subprocess import PIPE, Popen

import msgspec
from cachetools import LRUCache

RENDER_TIMEOUT = 15.0
MAX_WORKERS = 2

Description = tuple[str, str | None]
"""A description's text and its media type."""


class DescriptionRenderer:
    """Renders descriptions in processes started on demand, and caches `cache_size` bytes."""

    def __init__(self, cache_size: int) -> None:
        self._cache: LRUCache[Description, tuple[str, int]] = LRUCache(
            cache_size, getsizeof=lambda entry: entry[1]
        )
        self._pending: dict[Description, Future[str]] = {}
        self._threads = ThreadPoolExecutor(MAX_WORKERS, "wheelgraph-render")
        self._workers: dict[int, Popen[bytes]] = {}
        weakref.finalize(self, _kill, self._workers.values())

    def html(self, description: Description) -> "str | asyncio.Future[str]":
        """The HTML if it is cached, else a future. What cannot be rendered comes in `<pre>`."""
        if (entry := self._cache.get(description)) is not None:
            return entry[0]
        if description not in self._pending:
            self._pending[description] = self._threads.submit(self._render, description)
        result = asyncio.wrap_future(self._pending[description])
        result.add_done_callback(lambda done: self._store(description, done))
        return asyncio.shield(result)  # Other requests may be waiting for the same render.

    def _store(self, description: Description, done: "asyncio.Future[str]") -> None:
        if self._pending.pop(description, None) and not done.cancelled() and not done.exception():
            size = sys.getsizeof(description[0]) + sys.getsizeof(done.result()) + 400
            if size <= self._cache.maxsize:
                self._cache[description] = (done.result(), size)

    def _render(self, description: Description) -> str:
        worker = self._workers.get(thread := threading.get_ident())
        if worker is None or worker.poll() is not None:
            # -P keeps the script's folder off the path, where its files could shadow libraries.
            script = Path(__file__).with_name("worker.py")
            command = [sys.executable, "-P", str(script), str(RENDER_TIMEOUT)]
            worker = self._workers[thread] = Popen(command, stdin=PIPE, stdout=PIPE)
        assert worker.stdin is not None
        assert worker.stdout is not None
        try:
            worker.stdin.write(msgspec.json.encode(description) + b"\n")
            worker.stdin.flush()
            rendered = msgspec.json.decode(worker.stdout.readline(), type=str | None)
        except (OSError, ValueError):  # It ran out of time, or was killed.
            _kill([worker])
            rendered = None
        return rendered or f"<pre>{html.escape(description[0])}</pre>"

    def close(self) -> None:
        """Ends the processes. A later render starts new ones."""
        self._threads.shutdown(wait=False, cancel_futures=True)
        _kill(self._workers.values())
        self._threads = ThreadPoolExecutor(MAX_WORKERS, "wheelgraph-render")
        self._pending.clear()


def _kill(workers: Iterable[Popen[bytes]]) -> None:
    for worker in list(workers):
        # Leaving the block closes its pipes and reaps it.
        with contextlib.suppress(OSError, ValueError), worker:
            worker.kill()
