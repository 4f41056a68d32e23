"""How a document is named and written in the shared tier."""

import asyncio
import hashlib
import zlib
from collections.abc import Callable
from time import time
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from wheelgraph.settings import Settings, credentials_for, default_pypi_url, piwheels_root
from wheelgraph.sources.documents import Address, Reply
from wheelgraph.sources.index import split_index_url
from wheelgraph_schema.model.enums import PIWHEELS, PYPI

PREFIX = "wheelgraph:1"
"""Raise its number whenever `Copy` or `Reply` changes meaning: old and new replicas overlap."""

_LARGE_ENOUGH_FOR_A_THREAD = 64 * 1024
_CLOCK_TOLERANCE = 60
_STRETCHING_ROUNDS = 100_000

T = TypeVar("T")


def _identity(url: str, *, is_configured: bool) -> str:
    """Differs with the credentials, which may be shown different packages."""
    index = " ".join(split_index_url(url)).encode()
    credentials = credentials_for(url) if is_configured else None
    # Stretched, so that a key is a poor means of guessing the password.
    rounds = _STRETCHING_ROUNDS if credentials else 1
    return hashlib.pbkdf2_hmac("sha256", msgspec.json.encode(credentials), index, rounds).hex()[:24]


class Keys:
    def __init__(self, settings: Settings) -> None:
        pypi = settings.pypi_url
        self._indexes = {PYPI: _identity(pypi or default_pypi_url(), is_configured=bool(pypi))}
        if piwheels := piwheels_root(settings):
            self._indexes[PIWHEELS] = _identity(piwheels, is_configured=bool(settings.piwheels_url))

    def of(self, address: Address) -> str:
        # The digest covers the rest of the address: a file's URL can be signed.
        digest = hashlib.sha256(msgspec.json.encode(address)).hexdigest()[:24]
        index = f"{address.source.value.lower()}:{self._indexes[address.source]}"
        return f"{PREFIX}:{index}:{address.kind}:{address.name}:{digest}"


class Copy(msgspec.Struct, frozen=True, gc=False):
    checked_at: float
    """When the source last gave or confirmed it."""
    packed: Reply
    """With its body compressed."""

    @classmethod
    async def of(cls, reply: Reply, checked_at: float) -> "Copy":
        body = await _sized(len(reply.body), lambda: zlib.compress(reply.body, 1))
        return cls(checked_at, replace(reply, body=body))

    async def unpack(self, limit: int) -> Reply:
        """Raises `ValueError` unless the body is whole and within the limit."""
        inflater, packed = zlib.decompressobj(), self.packed
        try:
            body = await _sized(len(packed.body), lambda: inflater.decompress(packed.body, limit))
        except zlib.error as error:
            raise ValueError("not compressed") from error
        if not inflater.eof:
            raise ValueError("cut off, or too large")
        return replace(packed, body=body)

    def encode(self, key: str) -> bytes:
        payload = msgspec.msgpack.encode(self)
        return _checksum(key, payload) + payload

    @classmethod
    def decode(cls, key: str, value: object) -> "Copy":
        """Raises `ValueError` for all but what `encode` made for this key."""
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


async def _sized(size: int, work: Callable[[], T]) -> T:
    return await asyncio.to_thread(work) if size > _LARGE_ENOUGH_FOR_A_THREAD else work()
