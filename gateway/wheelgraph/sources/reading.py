"""Turns a reply into its record, and says how much memory that will come to hold."""

import asyncio
import sys

from wheelgraph.sources import piwheels, pypi, simple, wheel_metadata
from wheelgraph.sources.documents import Address, Kind, Reply
from wheelgraph.sources.records import Project, VersionDetails
from wheelgraph_schema.model.enums import PIWHEELS, PackageStatus
from wheelgraph_schema.model.metadata import Metadata

_LARGE_ENOUGH_FOR_A_THREAD = 32 * 1024

# Bytes, with everything decoded. A test holds their sum above what tracemalloc measures.
_PER_DOCUMENT = 2500
_PER_RELEASE = 500
_PER_LISTED_TEXT = 450
_PER_BODY_BYTE = {"json": 1.3, "piwheels": 2.0, "simple": 3.5}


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


def weigh(address: Address, reply: Reply, record: object | None) -> int:
    if isinstance(record, Project):
        form = "simple" if record.is_simple_page else "json"
        per_byte = _PER_BODY_BYTE["piwheels" if address.source is PIWHEELS else form]
        releases = len(record.listing.versions) if record.listing else 0
        listed = int(len(reply.body) * per_byte) + releases * _PER_RELEASE
        return listed + weigh(address, reply, record.latest)
    if isinstance(record, VersionDetails):
        flaws = sum(1000 + sys.getsizeof(v.details) for v in record.vulnerabilities or ())
        return flaws + weigh(address, reply, record.metadata)
    if isinstance(record, Metadata):
        fields = vars(record).values()
        listed = sum(len(field) for field in fields if isinstance(field, tuple))
        return _PER_DOCUMENT + sum(map(sys.getsizeof, fields)) + listed * _PER_LISTED_TEXT
    return _PER_DOCUMENT // 2
