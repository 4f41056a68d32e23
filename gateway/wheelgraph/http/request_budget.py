"""The budget of a request that came over HTTP."""

import asyncio

from starlette.types import Receive, Scope

from wheelgraph.http.clients import Clients
from wheelgraph.runtime.budget import Budget
from wheelgraph_schema.model.errors import WheelgraphError


class ClientLeftError(WheelgraphError):
    """The client hung up, so there is nobody to answer."""

    code = "CLIENT_LEFT"

    def __init__(self) -> None:
        super().__init__("The client hung up.")


class RequestBudget(Budget, kw_only=True):
    """A budget that knows its client, and stops the request when that client hangs up."""

    scope: Scope
    clients: Clients
    is_body_read: bool = False
    receive: Receive | None = None
    """Set once the body has been accepted, as only a hang-up can then come from it."""
    _client: str | None = None
    _watcher: "asyncio.Task[None] | None" = None

    @property
    def client(self) -> str:
        if self._client is None:
            self._client = self.clients.identify(self.scope)
        return self._client

    def before_waiting(self) -> None:
        Budget.before_waiting(self)
        if self.receive is not None and self.stopped_by is None:
            self._watcher = asyncio.create_task(self._watch(self.receive))
            self.receive = None

    async def _watch(self, receive: Receive) -> None:
        for _ in range(2):  # A GET's empty body comes first.
            if (await receive())["type"] == "http.disconnect":
                return self.stop(ClientLeftError())
        return None

    def close(self) -> None:
        if self._owner is not None:
            Budget.close(self)
            if self._watcher is not None:
                self._watcher.cancel()
                self._watcher = None
