"""Clients that run queries in this process, with no server."""

import asyncio
import sys
import threading
from collections.abc import Mapping
from contextlib import closing
from typing import Any, Self

import msgspec
import strawberry

from wheelgraph.execution.operations import Call
from wheelgraph.runtime.budget import Budget
from wheelgraph.runtime.quota import Capacity
from wheelgraph.settings import Settings
from wheelgraph.sources.base import Fetcher
from wheelgraph.state import AppState
from wheelgraph.telemetry.events import Listener

if sys.platform == "win32":
    from asyncio import new_event_loop
else:
    from uvloop import new_event_loop


class AsyncClient:
    """A gateway for asyncio programs. Keep one open, as it holds the cache and the connections.

    Without settings, it reads the environment. The keywords that start with an underscore are for
    the commands, and are not public.
    """

    def __init__(
        self,
        settings: Settings | None = None,
        *,
        schema: strawberry.Schema | None = None,
        _listener: Listener | None = None,
        _fetcher: Fetcher | None = None,
        _is_command: bool = False,
    ) -> None:
        settings, listener = settings or Settings(), _listener or Listener()
        self._state = AppState(settings, schema, listener, _fetcher, is_command=_is_command)
        self._capacity = Capacity()

    async def query(
        self,
        text: str,
        variables: Mapping[str, Any] | None = None,
        operation_name: str | None = None,
    ) -> dict[str, Any]:
        """The response that the server would give. Errors are in it, and are not raised."""
        given = msgspec.to_builtins(dict(variables or {}))
        await self._state.connect()
        with closing(Budget(self._state.settings, self._capacity)) as budget:
            result = await self._state.engine.execute(Call(text, given, operation_name, budget))
        response: dict[str, Any] = msgspec.json.decode(result.body)
        return response

    async def aclose(self) -> None:
        """Closes connections and helper processes."""
        await self._state.aclose()

    close = aclose

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_exception: object) -> None:
        await self.aclose()


class Client:
    """`AsyncClient` for synchronous programs. Threads can share one.

    It has an event loop in a thread of its own, so it also works where one is already running, as
    in a notebook.
    """

    def __init__(
        self,
        settings: Settings | None = None,
        *,
        schema: strawberry.Schema | None = None,
        _listener: Listener | None = None,
        _is_command: bool = False,
    ) -> None:
        self._client = AsyncClient(
            settings, schema=schema, _listener=_listener, _is_command=_is_command
        )
        self._loop = new_event_loop()
        self._closing = asyncio.Event()
        self._thread = threading.Thread(target=self._serve, name="wheelgraph", daemon=True)
        self._thread.start()

    def query(
        self,
        text: str,
        variables: Mapping[str, Any] | None = None,
        operation_name: str | None = None,
    ) -> dict[str, Any]:
        """The response that the server would give. Errors are in it, and are not raised."""
        if self._loop.is_closed():
            raise RuntimeError("the client is closed")
        work = self._client.query(text, variables, operation_name)
        future = asyncio.run_coroutine_threadsafe(work, self._loop)
        try:
            return future.result()
        finally:
            future.cancel()  # After Ctrl-C, the query must not go on.

    def close(self) -> None:
        """Closes connections and helper processes, and ends the thread."""
        if not self._loop.is_closed():
            self._loop.call_soon_threadsafe(self._closing.set)
            self._thread.join()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()

    def _serve(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._closing.wait())
            runner.run(self._client.aclose())
