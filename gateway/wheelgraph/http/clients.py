"""Tells clients apart, for fair turns and rate limits."""

from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from starlette.types import Scope

from wheelgraph.http.access import Tokens
from wheelgraph.settings import Settings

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
