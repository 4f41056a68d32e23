"""The sockets on which the workers listen."""

import socket
import sys
from importlib.util import find_spec

from wheelgraph.settings import Settings

_ACCEPTED_AT_ONCE = 32


def listen(settings: Settings) -> list[socket.socket]:
    """A socket for each worker, though all may be the same one. Raises `ValueError`."""
    if settings.workers > 1 and sys.platform == "win32":
        raise ValueError("--workers must be 1 on Windows, where event loops cannot share a socket")
    # Bound alone first in any case, so that a port that is in use is refused rather than shared.
    first = _bind(settings, settings.port)
    if settings.workers == 1 or sys.platform != "linux":
        return [first] * settings.workers
    # Linux deals connections out evenly among these. From one, the quickest worker takes most.
    with first:
        port = first.getsockname()[1]
    return [_bind(settings, port, reuse_port=True) for _ in range(settings.workers)]


def with_duplicates(listener: socket.socket) -> list[socket.socket]:
    """The sockets to give the event loop for one listener.

    uvloop accepts one connection from a socket on each pass. On a busy loop, a client would wait
    for seconds behind another's flood of connections. Windows' loop would refuse a duplicate.
    """
    count = _ACCEPTED_AT_ONCE if find_spec("uvloop") else 1
    return [listener, *(listener.dup() for _ in range(count - 1))]


def _bind(settings: Settings, port: int, *, reuse_port: bool = False) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        listener = socket.create_server(
            (settings.host, port), family=family, backlog=2048, reuse_port=reuse_port
        )
    except (OSError, UnicodeError) as error:
        reason = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise ValueError(
            f"cannot listen on --host {settings.host} --port {settings.port}: {reason}"
        ) from None
    # Connections inherit it. Without uvloop none would get it, and each answer would wait 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
