"""GraphQL over WebSocket, by the graphql-transport-ws protocol.

Strawberry's handler of this protocol drops a request's extensions, encodes each result itself
and cannot end a running subscription with an error.
"""

import asyncio
from contextlib import closing, suppress
from functools import partial
from time import monotonic
from typing import Annotated

import msgspec
from msgspec import Raw, Struct
from starlette.responses import Response
from starlette.websockets import WebSocket, WebSocketDisconnect

from wheelgraph.execution.errors import RequestError
from wheelgraph.execution.results import Result, encode
from wheelgraph.http.access import Cors
from wheelgraph.http.clients import ClientLeftError
from wheelgraph.http.handler import Handler
from wheelgraph.http.streams.subscriptions import OpenSubscription, Streams, send_within
from wheelgraph.runtime.scheduler import Turns
from wheelgraph.settings import max_message_size
from wheelgraph_schema.model.errors import LimitExceededError, ShuttingDownError

SUBPROTOCOL = "graphql-transport-ws"
MAX_OPERATIONS = 100
FINISH = "wheelgraph.finish"
"""The key in a scope for the function that `wheelgraph serve` calls to end a session in order."""

_MAX_REASON = 123  # In bytes, as a close frame allows.
_SECONDS_FOR_LAST_MESSAGES = 1.0

_Id = Annotated[str, msgspec.Meta(min_length=1, max_length=256)]


class _Credentials(Struct):
    authorization: str | None = None
    capitalized: str | None = msgspec.field(default=None, name="Authorization")


class _Init(Struct, tag="connection_init"):
    payload: _Credentials | None = None


class _Ping(Struct, tag="ping"):
    pass


class _Pong(Struct, tag="pong"):
    pass


class _Subscribe(Struct, tag="subscribe"):
    id: _Id
    payload: Raw


class _Complete(Struct, tag="complete"):
    id: _Id


class _Errors(Struct):
    errors: Raw


_Message = _Init | _Ping | _Pong | _Subscribe | _Complete
_decode = msgspec.json.Decoder(_Message).decode


class _CloseError(Exception):
    """A reason to close the connection, with the protocol's code for it."""

    def __init__(self, code: int, reason: str) -> None:
        self.code = code
        self.reason = reason.encode(errors="replace")[:_MAX_REASON].decode(errors="ignore")


class Session:
    """One WebSocket connection, and the operations that run on it."""

    def __init__(self, socket: WebSocket, handler: Handler, streams: Streams, cors: Cors) -> None:
        self._socket, self._handler, self._streams, self._cors = socket, handler, streams, cors
        # Operations see the handshake as their request.
        self._scope = {**socket.scope, "type": "http", "method": "GET"}
        self._turns = Turns(streams.clients.identify(self._scope))
        self._is_acknowledged = False
        self._operations: dict[str, asyncio.Task[None]] = {}
        self._subscriptions: dict[str, OpenSubscription] = {}
        self._is_finishing = False
        self._sending = asyncio.Lock()

    async def run(self) -> None:
        if not self._cors.allows_websocket(dict(self._scope["headers"])):
            return await self._refuse_origin()
        is_offered = SUBPROTOCOL in self._scope.get("subprotocols", ())
        with suppress(ClientLeftError, WebSocketDisconnect, OSError):
            await self._socket.accept(SUBPROTOCOL if is_offered else None)
            try:
                if not is_offered:
                    raise _CloseError(4406, f"The subprotocol must be {SUBPROTOCOL}.")
                await self._answer_messages()
            except _CloseError as error:
                await self._socket.close(error.code, error.reason)
        return None

    async def _refuse_origin(self) -> None:
        message = "A page from this origin may open a WebSocket only if --cors-origins names it."
        refusal = Result.failed(RequestError.saying("BAD_REQUEST", message))
        self._streams.listener.request_finished(403, 0)
        if "websocket.http.response" in self._scope.get("extensions", {}):
            response = Response(refusal.body, 403, media_type="application/json")
            await self._socket.send_denial_response(response)
        else:
            await self._socket.close()

    async def _answer_messages(self) -> None:
        seconds = self._streams.settings.client_timeout
        self._socket.scope[FINISH] = self._finish
        try:
            async with asyncio.timeout(seconds):
                while not self._is_acknowledged:
                    await self._answer(await self._receive())
            while True:
                await self._answer(await self._receive())
        except TimeoutError:
            raise _CloseError(4408, f"No connection_init came within {seconds:g} s.") from None
        finally:
            del self._socket.scope[FINISH]
            for task in self._operations.values():
                task.cancel()

    async def _finish(self) -> None:
        """Ends the subscriptions with `SHUTTING_DOWN`, and waits for the queries in flight."""
        self._is_finishing = True
        for subscription in self._subscriptions.values():
            subscription.stop(ShuttingDownError())
        if queries := [t for id, t in self._operations.items() if id not in self._subscriptions]:
            await asyncio.wait(queries)
        if self._operations:
            await asyncio.wait(self._operations.values(), timeout=_SECONDS_FOR_LAST_MESSAGES)

    async def _receive(self) -> _Message:
        received = await self._socket.receive()
        if received["type"] == "websocket.disconnect":
            raise ClientLeftError
        await self._turns.wait_if_busy()
        if received.get("text") is None:
            raise _CloseError(4400, "A message must be text.")
        text = received["text"].encode()
        if len(text) > (limit := max_message_size(self._streams.settings)):
            raise _CloseError(1009, f"A message may have {limit:,} bytes.")
        try:
            message: _Message = _decode(text)
        except (ValueError, RecursionError) as error:
            raise _CloseError(4400, f"Bad message: {error}.") from None
        return message

    async def _answer(self, message: _Message) -> None:
        match message:
            case _Init():
                await self._acknowledge(message.payload or _Credentials())
            case _Ping():
                await self._send("pong")
            case _Subscribe():
                await self._start(message.id, bytes(message.payload))
            case _Complete() if message.id in self._operations:
                self._operations.pop(message.id).cancel()
                self._subscriptions.pop(message.id, None)

    async def _acknowledge(self, credentials: _Credentials) -> None:
        if self._is_acknowledged:
            raise _CloseError(4429, "connection_init may be sent only once.")
        clients, scope = self._streams.clients, self._scope
        if given := credentials.authorization or credentials.capitalized:
            others = [header for header in scope["headers"] if header[0] != b"authorization"]
            scope["headers"] = [*others, (b"authorization", given.encode())]
        client = clients.identify(scope)
        try:
            await self._streams.charge(client)
        except RequestError as refusal:
            raise self._refusal("RATE_LIMITED", 1013, refusal.errors[0]["message"]) from None
        authorization = dict(scope["headers"]).get(b"authorization", b"")
        if clients.tokens is not None and clients.tokens.find(authorization) is None:
            reason = 'This gateway needs {"authorization": "Bearer TOKEN"} in connection_init.'
            raise self._refusal("UNAUTHENTICATED", 4403, reason)
        self._turns, self._is_acknowledged = Turns(client), True
        await self._send("connection_ack")

    def _refusal(self, error_code: str, close_code: int, reason: str) -> _CloseError:
        self._streams.listener.error_reported(error_code)
        return _CloseError(close_code, reason)

    async def _start(self, id: str, payload: bytes) -> None:
        if not self._is_acknowledged:
            raise _CloseError(4401, "Wait for connection_ack before subscribing.")
        if id in self._operations:
            raise _CloseError(4409, f"Subscriber for {id} already exists")
        if not payload.startswith(b"{"):
            raise _CloseError(4400, "Bad message: its payload must be an object.")
        if len(self._operations) < MAX_OPERATIONS:
            self._operations[id] = asyncio.create_task(self._run_operation(id, payload))
        else:
            problem = f"A WebSocket may run {MAX_OPERATIONS} operations at once."
            self._streams.listener.error_reported(LimitExceededError.code)
            await self._end(id, Result.failed(LimitExceededError(problem, "websocket-operations")))

    async def _run_operation(self, id: str, payload: bytes) -> None:
        try:
            failure = await self._execute(id, payload)
        except Exception as error:
            failure = Result.failed(error)
        with suppress(ClientLeftError):
            await self._end(id, failure)

    async def _execute(self, id: str, payload: bytes) -> Result | None:
        """Sends an operation's results, and gives the error that ended it, if one did."""
        streams, scope, deliver = self._streams, self._scope, partial(self._send, "next", id)
        if self._is_finishing:
            raise ShuttingDownError
        await self._turns.wait_if_busy()
        with closing(streams.new_budget(scope)) as budget:
            work = partial(self._handler.handle, scope, payload, False, budget, can_stream=True)
            result = await streams.execute(work, budget)
            status = result.refusal.status or 400 if result.refusal else 200
            streams.listener.request_finished(status, monotonic() - budget.started)
            if result.stream is None:
                if result.refusal or any(kind == "subscription" for kind, _ in result.labels):
                    return result
                await send_within(budget, deliver, result.body)
                return None
        subscription = OpenSubscription(result.stream, scope, streams.capacity)
        if self._is_finishing:
            subscription.stop(ShuttingDownError())
        self._subscriptions[id] = subscription
        return await streams.run(subscription, deliver)

    async def _end(self, id: str, failure: Result | None) -> None:
        if failure is None:
            await self._send("complete", id)
        else:
            await self._send("error", id, msgspec.json.decode(failure.body, type=_Errors).errors)
        # Only now, so that the operations of a client that does not read still count.
        self._operations.pop(id, None)
        self._subscriptions.pop(id, None)

    async def _send(self, kind: str, id: str | None = None, payload: bytes | Raw = b"") -> None:
        members = {"type": kind, "id": id, "payload": Raw(payload)}
        # In turn, so that a slow client's buffer takes one message and not all that wait.
        async with self._sending:
            text = encode({key: value for key, value in members.items() if value}).decode()
            try:
                await self._socket.send_text(text)
            except (WebSocketDisconnect, RuntimeError):  # The second comes once it is closed.
                raise ClientLeftError from None
