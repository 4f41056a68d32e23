"""Turns a reply into its record."""

import asyncio

from wheelgraph.sources import piwheels, pypi, simple, wheel_metadata
from wheelgraph.sources.documents import Address, Kind, Reply
from wheelgraph.sources.weights import weigh
from wheelgraph_schema.model.enums import PIWHEELS, PackageStatus

__all__ = ["read_document", "weigh"]

_LARGE_ENOUGH_FOR_A_THREAD = 32 * 1024


async def read_document(address: Address, reply: Reply) -> object | None:
    """None when the reply amounts to a 404. Raises `FetchError` when it is not the document."""
    if reply.status == 404:
        return None
    # These parsers are Python, not msgspec: slow enough to hold up other requests.
    is_simple = address.kind is Kind.SIMPLE or reply.is_simple_page
    is_large = len(reply.body) > _LARGE_ENOUGH_FOR_A_THREAD
    if is_large and (is_simple or address.kind is Kind.METADATA):
        return await asyncio.to_thread(_read, address, reply)
    return _read(address, reply)


def _read(address: Address, reply: Reply) -> object | None:
    match address.kind:
        case Kind.PROJECT if address.source is PIWHEELS:
            return piwheels.read_project(address, reply)
        case Kind.PROJECT if reply.is_simple_page:
            page = simple.read_page(address, reply)
            has_releases = page.listing is not None and page.listing.versions
            return page if has_releases or page.status is PackageStatus.QUARANTINED else None
        case Kind.PROJECT:
            return pypi.read_project(address, reply)
        case Kind.VERSION:
            return pypi.read_version(address, reply)
        case Kind.SIMPLE:
            return simple.read_page(address, reply)
        case Kind.METADATA:
            return wheel_metadata.read_metadata(address, reply)
        case Kind.PROVENANCE:
            return pypi.read_provenance(address, reply)
