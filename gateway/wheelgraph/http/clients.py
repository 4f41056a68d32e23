"""Who sent a request, for fair turns and rate limits, and whether they are still there."""

import asyncio
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from starlette.types import Receive, Scope

from wheelgraph.http.access import Tokens
from wheelgraph.runtime.budget import Budget
from wheelgraph.settings import Settings
from wheelgraph_schema.model.errors import WheelgraphError

_MAX_HOPS = 16
_LONGEST_ADDRESS = 64


@lru_cache(maxsize=4096)
def _read_address(text: str) -> IPv4Address | IPv6Address | None:
    """The address in a text, which some proxies write with a port."""
    if text.startswith("["):
        text = text[1:].partition("]")[0]
    elif text.count(":") == 1:
        text = text.partition(":")[0]
    try:
        address = ip_address(text)
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address


@lru_cache(maxsize=4096)
def client_at(host: str) -> str:
    """The key for an address. One subscriber has a whole /64 of IPv6, so that counts as one."""
    address = _read_address(host)
    if isinstance(address, IPv6Address):
        return str(ip_network((int(address), 64), strict=False))
    return host if address is None else str(address)


class Clients:
    """Gives the key of a request's sender: its token if that is valid, and else its address."""

    def __init__(self, settings: Settings) -> None:
        self.tokens = Tokens(settings.api_tokens) if settings.api_tokens else None
        self._proxies = list(map(ip_network, settings.trusted_proxies))

    def identify(self, scope: Scope) -> str:
        if self.tokens is not None:
            digest = self.tokens.find(dict(scope["headers"]).get(b"authorization", b""))
            if digest is not None:
                return f"token-{digest.hex()[:16]}"
        host = scope["client"][0][:_LONGEST_ADDRESS] if scope.get("client") else ""
        if self._proxies:
            forwarded = (value for name, value in scope["headers"] if name == b"x-forwarded-for")
            # Each proxy adds its peer on the right. What stands further left, a client can forge.
            hops = b",".join(forwarded).decode("latin-1").rsplit(",", _MAX_HOPS)[-_MAX_HOPS:]
            while hops and self._is_proxy(host):
                if _read_address(hop := hops.pop().strip()[:_LONGEST_ADDRESS]) is None:
                    break
                host = hop
        return client_at(host)

    def _is_proxy(self, host: str) -> bool:
        address = _read_address(host)
        return address is not None and any(address in network for network in self._proxies)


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
