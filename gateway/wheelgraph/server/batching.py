"""A transport that puts off its writes until the next pass of the event loop."""

import asyncio
from typing import Any

_MOST_HELD = 64 * 1024


class BatchingTransport:
    """A transport that sends a response's head and body in one system call and one packet.

    A busy worker then also answers all the requests of a pass before it sends any response, which
    takes less time than going back and forth between Python and the kernel.
    """

    def __init__(self, wrapped: asyncio.Transport) -> None:
        self.wrapped = wrapped
        self._call_soon = asyncio.get_running_loop().call_soon
        self._held = b""

    def __getattr__(self, name: str) -> Any:
        """Any other use of the transport, such as closing it, comes after the earlier writes."""
        self.flush()
        return getattr(self.wrapped, name)

    def write(self, data: bytes) -> None:
        if not self._held:
            self._call_soon(self.flush)
        self._held += data
        if len(self._held) > _MOST_HELD:  # Flow control must hear of a client that reads slowly.
            self.flush()

    def flush(self) -> None:
        data, self._held = self._held, b""
        if data and not self.wrapped.is_closing():
            self.wrapped.write(data)
