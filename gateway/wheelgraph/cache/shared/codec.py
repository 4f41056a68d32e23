"""How a document is written in the shared tier."""

import zlib
from functools import partial

import msgspec
import zstandard
from msgspec.structs import replace

from wheelgraph.runtime import clock
from wheelgraph.runtime.threads import off_loop_if_large
from wheelgraph.transport.messages import FetchResult

_CLOCK_TOLERANCE = 60
_LESS_THAN_PARSING = 16
"""zstd works through so many bytes in about the time that a parser takes for one."""


async def pack(result: FetchResult) -> FetchResult:
    """The result with its body compressed."""
    compress = partial(zstandard.compress, result.body, 1)
    body = await off_loop_if_large(compress, len(result.body) // _LESS_THAN_PARSING)
    return replace(result, body=body)


class SharedCopy(msgspec.Struct, frozen=True, gc=False):
    """A document as the shared cache stores it: its validator and its compressed body."""

    checked_at: float
    """When the source last gave or confirmed it, by `clock.now`. It is stored as a Unix time."""
    generation: bytes
    """Its package's generation from before the source was asked. A purge ends a generation."""
    packed: FetchResult
    clock_setting: clock.Setting | None = None

    async def unpack(self, limit: int) -> FetchResult:
        """The result with its body. Raises `ValueError` unless that is whole and in the limit."""
        try:
            if not 0 <= (size := zstandard.frame_content_size(self.packed.body)) <= limit:
                raise ValueError("too large")
            decompress = partial(zstandard.decompress, self.packed.body)
            body = await off_loop_if_large(decompress, size // _LESS_THAN_PARSING)
        except zstandard.ZstdError as error:
            raise ValueError("cut off, or not compressed") from error
        return replace(self.packed, body=body)

    def encode(self, key: str) -> bytes:
        unix = clock.to_unix(self.checked_at)
        stored = replace(self, checked_at=unix, clock_setting=clock.setting())
        payload = msgspec.msgpack.encode(stored)
        return _checksum(key, payload) + payload

    @classmethod
    def decode(cls, key: str, value: object) -> "SharedCopy":
        """The copy in a stored value. Raises `ValueError` unless `encode` made it for this key."""
        if not isinstance(value, bytes) or value[:4] != _checksum(key, payload := value[4:]):
            raise ValueError("not a copy of this document")
        copy = msgspec.msgpack.decode(payload, type=cls)
        if copy.packed.status not in (200, 404):
            raise ValueError("not a document")
        copy = replace(copy, checked_at=clock.from_unix(copy.checked_at, copy.clock_setting))
        if not 0 < copy.checked_at < clock.now() + _CLOCK_TOLERANCE:
            raise ValueError("dated by a wrong clock")
        return copy


def _checksum(key: str, payload: bytes) -> bytes:
    return zlib.crc32(payload, zlib.crc32(key.encode())).to_bytes(4)
