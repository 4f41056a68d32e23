"""Where each document lives on its index."""

import re
from functools import cache, partial
from time import monotonic
from urllib.parse import quote

import httpx
import msgspec

from wheelgraph.events import Listener
from wheelgraph.settings import Settings, credentials_for, default_pypi_url, piwheels_root
from wheelgraph.sources import simple
from wheelgraph.sources.documents import (
    NOT_THE_DOCUMENT,
    Address,
    FetchError,
    Kind,
    Reply,
    Ticket,
    Validator,
)
from wheelgraph.sources.upstream import Get, Upstream
from wheelgraph_schema.model.enums import PIWHEELS, PYPI
from wheelgraph_schema.model.urls import safe_url

_JSON = "application/json"
_PROVENANCE = "application/vnd.pypi.integrity.v1+json, application/json"
_SIMPLE_SUFFIX = re.compile(r"/\+?simple$")  # devpi spells it +simple.
_MISSES_THAT_PROVE_SIMPLE_ONLY = 3
_RECHECK_JSON_AFTER = 900


def split_index_url(url: str) -> tuple[str, str]:
    """Its root and its Simple API, without credentials or a final slash."""
    bare = (safe_url(url) or "").rstrip("/")
    if not bare:
        raise ValueError("the address of an index is not a usable http(s) address")
    root = _SIMPLE_SUFFIX.sub("", bare) if bare.count("/") > 2 else bare
    return root, bare if root != bare else f"{root}/simple"


class NetworkFetcher:
    def __init__(self, settings: Settings, listener: Listener) -> None:
        # Loading the CA certificates is slow, so all clients share one context.
        tls = cache(httpx.create_ssl_context)
        self._root, self._simple_root = split_index_url(settings.pypi_url or default_pypi_url())
        credentials = credentials_for(settings.pypi_url) if settings.pypi_url else None
        self._upstreams = {PYPI: Upstream(PYPI, self._root, credentials, settings, tls, listener)}
        if piwheels := piwheels_root(settings):
            self._piwheels_root = split_index_url(piwheels)[0]
            credentials = credentials_for(piwheels) if settings.piwheels_url else None
            self._upstreams[PIWHEELS] = Upstream(
                PIWHEELS, self._piwheels_root, credentials, settings, tls, listener
            )
        self._has_spoken_json = False
        self._found_in_simple_only = 0
        self._skip_json_until = 0.0

    async def fetch(self, address: Address, validator: Validator | None, ticket: Ticket) -> Reply:
        steps = partial(self._steps, address, validator)
        return await self._upstreams[address.source].fetch(address, ticket, steps)

    async def _steps(self, address: Address, validator: Validator | None, get: Get) -> Reply:
        name = address.name
        if address.url is not None:
            accept = _PROVENANCE if address.kind is Kind.PROVENANCE else "*/*"
            return await get(address.url, accept, validator)
        if address.source is PIWHEELS:
            return await get(f"{self._piwheels_root}/project/{name}/json/", _JSON, validator)
        if address.kind is Kind.SIMPLE:
            return await self._simple_page(address, validator, get)
        if address.kind is Kind.PROJECT:
            return await self._project(address, validator, get)
        if not address.detail.strip("."):
            return Reply(404)  # As a path segment it would lead elsewhere.
        version = quote(address.detail, safe="")
        return await get(f"{self._root}/pypi/{name}/{version}/json", _JSON, validator)

    async def _simple_page(self, address: Address, validator: Validator | None, get: Get) -> Reply:
        return await get(f"{self._simple_root}/{address.name}/", simple.ACCEPT, validator)

    async def _project(self, address: Address, validator: Validator | None, get: Get) -> Reply:
        """The JSON document, else the Simple page.

        Only that page tells an unknown project from a quarantined one, or from an index that has
        no JSON API. Such an index may answer the JSON route with anything.
        """
        refusal: FetchError | None = None
        if monotonic() >= self._skip_json_until:
            try:
                reply = await get(f"{self._root}/pypi/{address.name}/json", _JSON, validator)
                if reply.status == 304 or (reply.status == 200 and _looks_like_json(reply.body)):
                    self._has_spoken_json = True
                    return reply
                if reply.status == 200:
                    raise FetchError(NOT_THE_DOCUMENT)
            except FetchError as error:
                if error.is_transient or self._has_spoken_json:
                    raise
                refusal = error
        reply = await self._simple_page(address, validator, get)
        if reply.status == 404:
            if refusal is not None and not self._found_in_simple_only:
                raise refusal
        elif not self._has_spoken_json:
            self._note_simple_only()
        return msgspec.structs.replace(reply, is_simple_page=True)

    def _note_simple_only(self) -> None:
        # One miss proves little: PyPI's two APIs can briefly disagree about a new project.
        self._found_in_simple_only += 1
        is_proven = self._found_in_simple_only >= _MISSES_THAT_PROVE_SIMPLE_ONLY
        if is_proven and monotonic() >= self._skip_json_until:
            self._skip_json_until = monotonic() + _RECHECK_JSON_AFTER

    async def aclose(self) -> None:
        for upstream in self._upstreams.values():
            await upstream.aclose()


def _looks_like_json(body: bytes) -> bool:
    return body[:64].lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{") and b'"info"' in body
