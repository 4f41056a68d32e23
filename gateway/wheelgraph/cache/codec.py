"""How a document is named and written in the shared tier."""

import hashlib
import zlib
from functools import partial
from time import time

import msgspec
from msgspec.structs import replace

from wheelgraph.scheduling.fair_queue import Waiters
from wheelgraph.scheduling.threads import off_loop_if_large
from wheelgraph.sources.base import DocumentKey, Source
from wheelgraph.transport.messages import FetchResult

PREFIX = "wheelgraph:1"
"""Raise its number whenever a stored field changes meaning: old and new replicas overlap."""

_CLOCK_TOLERANCE = 60
_STRETCHING_ROUNDS = 100_000


def source_prefix(source: Source) -> str:
    """The start of a source's keys. It differs by credentials, which may see other packages."""
    # Stretched, so that a key is a poor means of guessing the password.
    rounds = _STRETCHING_ROUNDS if source.credentials else 1
    secret = msgspec.json.encode(source.credentials)
    identity = hashlib.pbkdf2_hmac("sha256", secret, source.url.encode(), rounds).hex()[:24]
    return f"{PREFIX}:{source.name.lower()}:{identity}"


def document_suffix(key: DocumentKey) -> str:
    # The key itself is hashed, as a file's URL can be signed.
    digest = hashlib.sha256(msgspec.json.encode(key.key)).hexdigest()[:24]
    return f"{key.kind.document.name}:{key.package or ''}:{digest}"


class SharedCopy(msgspec.Struct, frozen=True, gc=False):
    """A document as the shared cache stores it: its validator and its compressed body."""

    checked_at: float
    """When the source last gave or confirmed it."""
    packed: FetchResult

    @classmethod
    async def of(cls, result: FetchResult, checked_at: float, waiters: Waiters) -> "SharedCopy":
        compress = partial(zlib.compress, result.body, 1)
        body = await off_loop_if_large(compress, len(result.body), waiters)
        return cls(checked_at, replace(result, body=body))

    async def unpack(self, limit: int, waiters: Waiters) -> FetchResult:
        """The result with its body. Raises `ValueError` unless that is whole and in the limit."""
        inflater, packed = zlib.decompressobj(), self.packed
        try:
            inflate = partial(inflater.decompress, packed.body, limit)
            body = await off_loop_if_large(inflate, len(packed.body), waiters)
        except zlib.error as error:
            raise ValueError("not compressed") from error
        if not inflater.eof:
            raise ValueError("cut off, or too large")
        return replace(packed, body=body)

    def encode(self, key: str) -> bytes:
        payload = msgspec.msgpack.encode(self)
        return _checksum(key, payload) + payload

    @classmethod
    def decode(cls, key: str, value: object) -> "SharedCopy":
        """The copy in a stored value. Raises `ValueError` unless `encode` made it for this key."""
        if not isinstance(value, bytes) or value[:4] != _checksum(key, payload := value[4:]):
            raise ValueError("not a copy of this document")
        copy = msgspec.msgpack.decode(payload, type=cls)
        if copy.packed.status not in (200, 404):
            raise ValueError("not a document")
        if not 0 < copy.checked_at < time() + _CLOCK_TOLERANCE:
            raise ValueError("dated by a wrong clock")
        return copy


def _checksum(key: str, payload: bytes) -> bytes:
    return zlib.crc32(payload, zlib.crc32(key.encode())).to_bytes(4)
