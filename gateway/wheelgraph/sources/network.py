"""Where each document lives."""

from functools import cache, partial

import httpx

from wheelgraph.events import Listener
from wheelgraph.settings import Settings, credentials_for, default_pypi_url, piwheels_root
from wheelgraph.sources.documents import Address, Kind, Reply, Ticket, Validator
from wheelgraph.sources.index import JSON, Index, split_index_url
from wheelgraph.sources.upstream import Get, Upstream
from wheelgraph_schema.model.enums import PIWHEELS, PYPI

_PROVENANCE = "application/vnd.pypi.integrity.v1+json, application/json"


class NetworkFetcher:
    def __init__(self, settings: Settings, listener: Listener) -> None:
        # Loading the CA certificates is slow, so all clients share one context.
        tls = cache(httpx.create_ssl_context)
        mirror = settings.pypi_url
        self._index = Index(mirror or default_pypi_url(), has_json=mirror is None)
        credentials = credentials_for(mirror) if mirror else None
        self._upstreams = {
            PYPI: Upstream(PYPI, self._index.root, credentials, settings, tls, listener)
        }
        if piwheels := piwheels_root(settings):
            self._piwheels_root = split_index_url(piwheels)[0]
            credentials = credentials_for(piwheels) if settings.piwheels_url else None
            self._upstreams[PIWHEELS] = Upstream(
                PIWHEELS, self._piwheels_root, credentials, settings, tls, listener
            )

    async def fetch(self, address: Address, validator: Validator | None, ticket: Ticket) -> Reply:
        steps = partial(self._steps, address, validator)
        return await self._upstreams[address.source].fetch(address, ticket, steps)

    async def _steps(self, address: Address, validator: Validator | None, get: Get) -> Reply:
        name = address.name
        if address.url is not None:
            accept = _PROVENANCE if address.kind is Kind.PROVENANCE else "*/*"
            return await get(address.url, accept, validator)
        if address.source is PIWHEELS:
            return await get(f"{self._piwheels_root}/project/{name}/json/", JSON, validator)
        if address.kind is Kind.SIMPLE:
            return await self._index.simple_page(get, name, validator)
        if address.kind is Kind.PROJECT:
            return await self._index.project(get, name, validator)
        return await self._index.version(get, name, address.detail, validator)

    async def aclose(self) -> None:
        for upstream in self._upstreams.values():
            await upstream.aclose()
