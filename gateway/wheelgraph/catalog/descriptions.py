"""Descriptions as HTML: rendered off the event loop, and kept in a small cache."""

import asyncio
import contextlib
import html
import subprocess
import sys
import threading
import weakref
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import msgspec
from cachetools import LRUCache

RENDER_TIMEOUT = 15.0
RENDERERS = 2

Source = tuple[str, str | None]
"""A description and its media type."""


class _Worker:
    def __init__(self) -> None:
        script = Path(__file__).with_name("render_worker.py")
        # -P keeps the script's folder off the path, where its neighbours would shadow libraries.
        self._process = subprocess.Popen(
            [sys.executable, "-P", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self.stop = weakref.finalize(self, _end, self._process)

    def render(self, source: Source) -> str | None:
        """Raises `OSError` when the process died or had to be stopped."""
        process = self._process
        assert process.stdin is not None
        assert process.stdout is not None
        timer = threading.Timer(RENDER_TIMEOUT, process.kill)
        timer.daemon = True
        timer.start()
        try:
            process.stdin.write(msgspec.json.encode(source) + b"\n")
            process.stdin.flush()
            return msgspec.json.decode(process.stdout.readline(), type=str | None)
        except ValueError as error:
            raise OSError("the renderer ended") from error
        finally:
            timer.cancel()

    @property
    def is_running(self) -> bool:
        return self._process.poll() is None


def _end(process: "subprocess.Popen[bytes]") -> None:
    process.kill()
    with contextlib.suppress(OSError, ValueError), process:
        pass


def _as_plain_text(text: str) -> str:
    return f"<pre>{html.escape(text)}</pre>"


class Descriptions:
    def __init__(self, cache_size: int) -> None:
        self._rendered: LRUCache[Source, tuple[str, int]] = LRUCache(
            cache_size, getsizeof=lambda entry: entry[1]
        )
        self._rendering: dict[Source, Future[str]] = {}
        self._threads = ThreadPoolExecutor(RENDERERS, "wheelgraph-render")
        self._workers: dict[int, _Worker] = {}

    def html(self, source: Source) -> "str | asyncio.Future[str]":
        if (entry := self._rendered.get(source)) is not None:
            return entry[0]
        if source not in self._rendering:
            self._rendering[source] = self._threads.submit(self._render, source)
        result = asyncio.wrap_future(self._rendering[source])
        result.add_done_callback(lambda done: self._keep(source, done))
        return result

    def _keep(self, source: Source, done: "asyncio.Future[str]") -> None:
        if self._rendering.pop(source, None) and not done.cancelled() and not done.exception():
            size = sys.getsizeof(source[0]) + sys.getsizeof(done.result()) + 400
            if size <= self._rendered.maxsize:
                self._rendered[source] = (done.result(), size)

    def _render(self, source: Source) -> str:
        thread = threading.get_ident()
        if thread not in self._workers or not self._workers[thread].is_running:
            self._workers[thread] = _Worker()
        worker = self._workers[thread]
        try:
            return worker.render(source) or _as_plain_text(source[0])
        except OSError:
            worker.stop()
            return _as_plain_text(source[0])

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        for worker in list(self._workers.values()):
            worker.stop()
        self._threads = ThreadPoolExecutor(RENDERERS, "wheelgraph-render")
        self._rendering.clear()
