"""GraphQL over server-sent events, with a connection for each operation."""

import asyncio
from contextlib import closing, suppress

from starlette.types import Receive, Scope, Send

from wheelgraph.execution.results import Result
from wheelgraph.http.access import Headers
from wheelgraph.http.clients import ClientLeftError
from wheelgraph.http.sending import PART_SIZE, STREAMED, abort_connection
from wheelgraph.http.streams.shutdown_internals import is_server_stopping
from wheelgraph.http.streams.subscriptions import OpenSubscription, Streams, send_within
from wheelgraph_schema.model.errors import ShuttingDownError, WheelgraphError

HEARTBEAT = 15.0
"""The seconds between comments, which keep proxies from closing a quiet stream."""

_SECONDS_BETWEEN_CHECKS = 0.1
_SECONDS_FOR_LAST_EVENT = 1.0
_HEADERS = [(b"content-type", b"text/event-stream; charset=utf-8"), *STREAMED]
# Lines end in LF alone, as urql and Hive Gateway do not take CRLF.
_COMMENT = b":\n\n"
_NEXT = b"event: next\ndata: %b\n\n"
_COMPLETE = b"event: complete\ndata:\n\n"


class _Writer:
    """Writes whole events to one response, as fast as the client reads them."""

    def __init__(self, send: Send) -> None:
        self._send = send
        self.is_in_event = False
        """Whether an event is being written, or was cut short."""

    async def write(self, text: bytes, *, is_last: bool = False) -> None:
        try:
            await self._send({"type": "http.response.body", "body": text, "more_body": not is_last})
        except OSError:
            raise ClientLeftError from None

    async def write_event(self, body: bytes) -> None:
        self.is_in_event, event = True, _NEXT % body
        for start in range(0, len(event), PART_SIZE):
            await self.write(event[start : start + PART_SIZE])
        self.is_in_event = False

    async def finish(self, last: Result | None) -> None:
        if last is not None:
            await self.write_event(last.body)
        await self.write(_COMPLETE, is_last=True)

    async def keep_alive(self) -> None:
        with suppress(ClientLeftError):
            while True:
                if not self.is_in_event:
                    await self.write(_COMMENT)
                await asyncio.sleep(HEARTBEAT)


class EventStreams:
    """Answers requests with streams of events, and ends those when the server stops."""

    def __init__(self, streams: Streams) -> None:
        self._streams = streams
        self._open: set[OpenSubscription] = set()
        self._watcher: asyncio.Task[None] | None = None

    async def respond(
        self, result: Result, headers: Headers, scope: Scope, receive: Receive, send: Send
    ) -> None:
        """Sends a subscription's events, or any other result as the only event."""
        await send({"type": "http.response.start", "status": 200, "headers": _HEADERS + headers})
        writer = _Writer(send)
        try:
            if result.stream is None:
                with closing(self._streams.new_budget(scope)) as budget:
                    await send_within(budget, writer.write_event, result.body)
                last = None
            else:
                subscription = OpenSubscription(result.stream, scope, self._streams.capacity)
                last = await self._run(subscription, writer, receive)
            if not writer.is_in_event:
                await asyncio.wait_for(writer.finish(last), _SECONDS_FOR_LAST_EVENT)
                if not is_server_stopping():
                    return
        except (WheelgraphError, TimeoutError):  # The client has left, or does not read.
            pass
        abort_connection(scope)

    async def _run(
        self, subscription: OpenSubscription, writer: _Writer, receive: Receive
    ) -> Result | None:
        self._open.add(subscription)
        if self._watcher is None or self._watcher.done():
            self._watcher = asyncio.create_task(self._watch_server())
        helpers = [
            asyncio.create_task(writer.keep_alive()),
            asyncio.create_task(_watch_client(subscription, receive)),
        ]
        try:
            return await self._streams.run(subscription, writer.write_event)
        finally:
            self._open.discard(subscription)
            for task in helpers:
                task.cancel()

    async def _watch_server(self) -> None:
        while self._open:
            await asyncio.sleep(_SECONDS_BETWEEN_CHECKS)
            for subscription in self._open if is_server_stopping() else ():
                subscription.stop(ShuttingDownError())


async def _watch_client(subscription: OpenSubscription, receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
    subscription.stop(ClientLeftError())
