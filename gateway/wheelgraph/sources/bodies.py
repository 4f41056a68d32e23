"""Reads a response body within a limit, however well it compresses."""

import asyncio
import zlib

import httpx

from wheelgraph.sources.documents import NOT_THE_DOCUMENT, FetchError

_GZIP_OR_ZLIB = zlib.MAX_WBITS | 32
_STEP = 1024 * 1024


async def read_body(response: httpx.Response, limit: int) -> bytes:
    # httpx would inflate each chunk whole before its size could be checked.
    encoding = response.headers.get("content-encoding", "identity").strip().lower()
    if encoding not in ("identity", "", "gzip", "x-gzip", "deflate"):
        raise FetchError(NOT_THE_DOCUMENT)
    inflater = None if encoding in ("identity", "") else zlib.decompressobj(_GZIP_OR_ZLIB)
    parts: list[bytes] = []
    size = 0

    def keep(part: bytes) -> None:
        nonlocal size
        size += len(part)
        if size > limit:
            parts.clear()
            raise FetchError("its answer was larger than --max-upstream-size allows")
        parts.append(part)

    async for chunk in response.aiter_raw():
        if inflater is None:
            keep(chunk)
            continue
        if inflater.eof:
            raise FetchError(NOT_THE_DOCUMENT)
        try:
            keep(inflater.decompress(chunk, _STEP))
            while inflater.unconsumed_tail or (len(parts[-1]) == _STEP and not inflater.eof):
                await asyncio.sleep(0)
                keep(inflater.decompress(inflater.unconsumed_tail, _STEP))
        except zlib.error:
            raise FetchError(NOT_THE_DOCUMENT) from None
    if inflater is not None and not inflater.eof:
        raise httpx.ReadError("the compressed body was cut off")
    return b"".join(parts)
