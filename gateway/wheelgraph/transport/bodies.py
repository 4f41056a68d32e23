"""Reads response bodies within limits: for each, however well it compresses, and for all."""

import asyncio
import zlib
from collections.abc import Iterator
from contextlib import suppress
from io import BytesIO

import httpx

from wheelgraph.settings import MIB
from wheelgraph.transport.messages import NOT_THE_DOCUMENT, FetchError

NEVER_WAITS_BELOW = 2 * MIB

_GZIP_OR_ZLIB = zlib.MAX_WBITS | 32
_STEP = MIB // 4
_WORTH_DRAINING = MIB // 4
_SECONDS_WORTH_DRAINING = 0.25


class TooLargeError(FetchError):
    """A body that is past its limit."""


class Inflater:
    """Decompresses in bounded steps, so that a size can be checked in time. Raises `zlib.error`."""

    def __init__(self) -> None:
        self._stream = zlib.decompressobj(_GZIP_OR_ZLIB)

    @property
    def is_finished(self) -> bool:
        return self._stream.eof

    def parts(self, chunk: bytes) -> Iterator[bytes]:
        has_more = bool(chunk)
        while has_more:
            if self._stream.eof:  # A gzip body may be several streams in a row.
                self._stream = zlib.decompressobj(_GZIP_OR_ZLIB)
            stream = self._stream
            yield (part := stream.decompress(chunk, _STEP))
            chunk = stream.unused_data if stream.eof else stream.unconsumed_tail
            has_more = bool(chunk) or (len(part) == _STEP and not stream.eof)


class BodyReader:
    """Reads bodies. Once the unfinished ones add up to `room`, large ones go on one at a time."""

    def __init__(self, room: int) -> None:
        self._room = room
        self._held = 0
        self._overdrawn: object | None = None
        self._waiting: list[asyncio.Future[None]] = []

    async def read(self, response: httpx.Response, limit: int) -> bytes:
        inflater = _inflater_for(response)
        # One block, which the allocator hands back to the system; many small ones it would keep.
        body, size = BytesIO(), 0
        try:
            async for chunk in response.aiter_raw():
                for part in (chunk,) if inflater is None else inflater.parts(chunk):
                    size += body.write(part)
                    self._held += len(part)
                    if size > limit:
                        raise TooLargeError(self._too_large(limit))
                    if size > NEVER_WAITS_BELOW:
                        await self._wait_for_room(body)
            if inflater is not None and not inflater.is_finished:
                raise httpx.ReadError("the compressed body was cut off")
            return body.getvalue()
        except zlib.error:
            raise FetchError(NOT_THE_DOCUMENT) from None
        finally:
            self._held -= size
            if self._overdrawn is body:
                self._overdrawn = None
            body.close()  # A traceback would keep it alive.
            while self._waiting:
                if not (waiter := self._waiting.pop(0)).done():
                    waiter.set_result(None)

    async def _wait_for_room(self, body: object) -> None:
        await asyncio.sleep(0)  # One chunk can inflate to hundreds of parts.
        while self._held > self._room and self._overdrawn is not body:
            if self._overdrawn is None:
                self._overdrawn = body
            else:
                self._waiting.append(waiter := asyncio.get_running_loop().create_future())
                await waiter

    def _too_large(self, limit: int) -> str:
        rule = "--max-upstream-size allows" if limit == self._room else "such a document may be"
        return f"its answer was larger than {rule} ({limit / MIB:g} MiB)"


def _inflater_for(response: httpx.Response) -> Inflater | None:
    """Like pip, this ignores a word that names no compression, such as S3's aws-chunked."""
    words = {each.lower() for each in response.headers.get_list("content-encoding", True)}
    if words & {"br", "zstd", "compress"}:
        raise FetchError(NOT_THE_DOCUMENT)
    # httpx would inflate a chunk whole before it was measured.
    return Inflater() if words & {"gzip", "x-gzip", "deflate"} else None


async def drain(response: httpx.Response) -> None:
    """Discards a short body, which keeps the connection usable. A failure here is ignored."""
    size = 0
    with suppress(TimeoutError, httpx.HTTPError):
        async with asyncio.timeout(_SECONDS_WORTH_DRAINING):
            async for chunk in response.aiter_raw():
                size += len(chunk)
                if size > _WORTH_DRAINING:
                    break


async def release(response: httpx.Response) -> None:
    """Closes a response, and lets go of its connection.

    An error's traceback refers to the response. So an abandoned connection, with megabytes that
    were received but never read, would otherwise stay until a full garbage collection.
    """
    try:
        await response.aclose()
    finally:
        response.stream = httpx.ByteStream(b"")
        response.extensions.clear()
