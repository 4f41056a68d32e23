"""What a record really holds, to set beside what the cache is told."""

import asyncio
import gc
import sys
import tracemalloc
from functools import cached_property

from wheelgraph_schema.documents.records import Join, ProjectRecord, VersionDetails
from wheelgraph_schema.model import names
from wheelgraph_schema.model.metadata import Metadata

_DERIVED = [name for name, found in vars(Metadata).items() if isinstance(found, cached_property)]


def measure(key, result):
    """The size given with the growth reported, and the most bytes that are held."""
    record, size = asyncio.run(key.read(result))
    _use(record)  # Imports, and tables that are made once.
    del record
    _empty_shared_caches()
    tracemalloc.start()
    try:
        record = asyncio.run(key.read(result))[0]
        _empty_shared_caches()
        unused = tracemalloc.get_traced_memory()[0]
        _use(record)
        _empty_shared_caches()
        used = tracemalloc.get_traced_memory()[0]
        size += getattr(key.kind.shrinkable_part(record), "grown_by", 0)
        del record
        gc.collect()
        return size, max(unused, used) - tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()


def _use(record):
    if isinstance(record, ProjectRecord):
        if listing := record.listing:
            for version in listing.ascending:
                Join.of(listing, None).files[version] = listing.read(version).files
            listing.equal_to("1")
        _use(record.latest)
    elif isinstance(record, VersionDetails):
        _use(record.metadata)
    elif isinstance(record, Metadata):
        for name in _DERIVED:
            getattr(record, name)


def _empty_shared_caches():
    """They have bounds of their own, and would hide what a record holds once they let go."""
    for name, module in list(sys.modules.items()):
        if name.startswith("wheelgraph_schema.model."):
            for found in vars(module).values():
                if hasattr(type(found), "cache_clear"):
                    found.cache_clear()
    names._known_names.clear()
    gc.collect()
