"""The proxy for each request, from the usual variables."""

from contextlib import suppress
from ipaddress import ip_address, ip_network
from ssl import SSLContext
from urllib import request as urllib_request

import httpx

# Room to stay connected to the index and to its file hosts.
_LIMITS = httpx.Limits(max_connections=4, keepalive_expiry=30)


class ProxyChooser(httpx.AsyncBaseTransport):
    """A transport that reads `NO_PROXY` as pip does. httpx does not know networks there."""

    def __init__(self, tls: SSLContext) -> None:
        proxies = urllib_request.getproxies()
        self._exempt = [entry.strip() for entry in proxies.get("no", "").lower().split(",")]
        self._direct = httpx.AsyncHTTPTransport(tls, limits=_LIMITS)
        self._by_scheme = {
            scheme: httpx.AsyncHTTPTransport(
                tls, limits=_LIMITS, proxy=url if "://" in url else f"http://{url}"
            )
            for scheme in ("http", "https")
            if (url := proxies.get(scheme) or proxies.get("all"))
        }

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        transport = self._by_scheme.get(request.url.scheme)
        if transport is None or any(_exempts(entry, request.url) for entry in self._exempt):
            transport = self._direct
        return await transport.handle_async_request(request)

    async def aclose(self) -> None:
        for transport in (self._direct, *self._by_scheme.values()):
            await transport.aclose()


def _exempts(entry: str, url: httpx.URL) -> bool:
    with suppress(ValueError):
        return ip_address(url.host) in ip_network(entry.strip("[]"), strict=False)
    domain = entry.removeprefix(f"{url.scheme}://").lstrip("*.")
    hosts = (f".{url.host}", f".{url.netloc.decode()}")
    return entry == "*" or (bool(domain) and any(host.endswith(f".{domain}") for host in hosts))
