"""Parts of a file on another host, read by HTTP ranges."""

import io
import re
from contextlib import suppress

from wheelgraph.transport.messages import FetchError, Request, Send

MAX_REQUESTS = 3
TAIL_SIZE = 64 * 1024

_CONTENT_RANGE = re.compile(r"bytes (?:([0-9]{1,15})-[0-9]+|\*)/([0-9]{1,15})")


class NoRangesError(Exception):
    """The host does not have the file, or cannot serve its parts in the requests allowed."""


class NotFetchedError(Exception):
    """A read of bytes that have not been fetched yet."""

    def __init__(self, start: int, end: int) -> None:
        self.start, self.end = start, end


class RemoteFile(io.RawIOBase):
    """A file of which only some parts are at hand. Reading any other raises `NotFetchedError`."""

    def __init__(self, url: str, send: Send) -> None:
        self._url, self._send = url, send
        self._parts: list[tuple[int, bytes]] = []
        self._position = 0
        self.size: int | None = None
        self.requests_left = MAX_REQUESTS
        self.refused_suffix = False

    async def fetch_tail(self, listed_size: int | None, *, may_use_suffix: bool) -> None:
        """Fetches the file's end. Each answer may correct the size that the index listed."""
        if listed_size:
            await self._request(_span(max(listed_size - TAIL_SIZE, 0), listed_size), TAIL_SIZE)
        elif may_use_suffix:
            with suppress(NoRangesError):  # Nexus refuses this form with a 404.
                await self._request(f"-{TAIL_SIZE}", TAIL_SIZE)
            if self.size is None:
                self.refused_suffix, self.requests_left = True, MAX_REQUESTS
        if self.size is None:
            # Not HEAD, which some hosts refuse, or redirect to an address signed for GET alone.
            await self._request(_span(0, TAIL_SIZE), TAIL_SIZE)
        if self.size is None:
            raise NoRangesError

    async def fetch(self, start: int, end: int) -> None:
        """Fetches what is missing between two offsets."""
        assert self.size is not None
        start, end = max(start, 0), min(end, self.size)
        for offset, data in sorted(self._parts, reverse=True):
            if start < offset < end <= offset + len(data):
                end = offset
        if start < end and self._at_hand(start, end) is None:
            await self._request(_span(start, end), end - start)
            if self._at_hand(start, end) is None:
                raise NoRangesError

    def has(self, offset: int) -> bool:
        return self._at_hand(offset, offset + 1) is not None

    async def _request(self, byte_range: str, length: int) -> None:
        if not self.requests_left:
            raise NoRangesError
        self.requests_left -= 1
        # One byte more, for hosts that read the suffix -N as the range 0-N.
        request = Request(
            self._url, "*/*", max_size=length + 1, byte_range=byte_range, is_guess=True
        )
        result = await self._send(request)
        self._url = result.url
        if result.status == 404:
            raise NoRangesError
        if result.status == 200:
            self._keep(0, result.body, len(result.body))
        elif stated := _CONTENT_RANGE.fullmatch(result.content_range):
            self._keep(int(stated[1] or 0), result.body, int(stated[2]))

    def _keep(self, offset: int, data: bytes, size: int) -> None:
        if self.size not in (None, size):
            raise FetchError("the file changed while it was being read", is_transient=True)
        self.size = size
        self._parts.append((offset, data))

    def _at_hand(self, start: int, end: int) -> bytes | None:
        found = b""
        for offset, data in sorted(self._parts):
            if offset <= (reached := start + len(found)):
                found += data[reached - offset : max(end - offset, 0)]
        return found if len(found) == end - start else None

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        position = offset + (0, self._position, self.size or 0)[whence]
        if position < 0:
            raise OSError("before the start of the file")
        self._position = position
        return position

    def read(self, size: int = -1) -> bytes:
        start, last = self._position, max(self.size or 0, self._position)
        end = last if size < 0 else min(start + size, last)
        if (data := self._at_hand(start, end)) is None:
            raise NotFetchedError(start, end)
        self._position = end
        return data


def _span(start: int, end: int) -> str:
    return f"{start}-{end - 1}"
