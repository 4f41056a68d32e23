"""A web server on loopback that logs what it is asked and misbehaves on demand."""

import asyncio
import contextlib
import functools
import gzip
import hashlib
import json
import threading
import time
import zlib
from dataclasses import dataclass, field
from typing import NamedTuple
from urllib.parse import unquote


class Request(NamedTuple):
    path: str
    headers: dict[str, str]
    at: float
    method: str
    body: bytes


@dataclass
class Resource:
    body: bytes = b""
    content_type: str = "application/json"
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)

    @functools.cached_property
    def etag(self):
        return f'"{hashlib.sha256(self.body).hexdigest()[:16]}"'

    @functools.cached_property
    def gzipped(self):
        return gzip.compress(self.body, 1)


def json_resource(document, content_type="application/json"):
    return Resource(json.dumps(document).encode(), content_type)


NOT_FOUND = Resource(b"<h1>Not Found</h1>", "text/html", 404)

FAULTS = (
    500,
    503,
    429,
    401,
    403,
    "drop",
    "hang",
    "drip",
    "cut",
    "endless",
    "bomb",
    "garbage",
    "loop",
)


@dataclass
class _Fault:
    kind: object
    prefix: str
    times: float
    headers: dict[str, str]


@functools.cache
def _bomb():
    """A quarter of a gibibyte of spaces in a quarter of a mebibyte."""
    packer = zlib.compressobj(9, wbits=31)
    return b"".join(packer.compress(b" " * 2**20) for _ in range(256)) + packer.flush()


class StandIn:
    """`routes` maps a path to a `Resource`, or to a function from a `Request` to one."""

    def __init__(self, *, port=0, tls=None):
        self.routes = {}
        self.fallback = lambda request: NOT_FOUND
        self.requests = []
        self.statuses = []
        self.latency = 0.0
        self.compresses = False
        self.in_flight = self.most_in_flight = 0
        self._faults = []
        self._handlers = set()
        self._answering = asyncio.Event()
        self._answering.set()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self._server = self._call(
            asyncio.start_server(self._serve, "127.0.0.1", port, ssl=tls, backlog=1024)
        )
        self.port = self._server.sockets[0].getsockname()[1]
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"

    @property
    def paths(self):
        return [request.path for request in self.requests]

    def forget_requests(self):
        self.requests.clear()
        self.statuses.clear()

    def fail(self, kind=503, prefix="/", *, times=float("inf"), headers=None):
        """Answers paths that start with `prefix` by a status, a `Resource` or one of `FAULTS`."""
        if kind == "bomb":  # Made now, as making it for a request could outlast the time-out.
            kind = Resource(_bomb(), headers={"content-encoding": "gzip"})
        self._faults.insert(0, _Fault(kind, prefix, times, headers or {}))

    @contextlib.contextmanager
    def holding(self):
        """Requests are logged as they come, but answered only when the block ends."""
        self._loop.call_soon_threadsafe(self._answering.clear)
        try:
            yield
        finally:
            self._loop.call_soon_threadsafe(self._answering.set)

    def recover(self):
        self._faults = []

    def close(self):
        async def stop():
            self._server.close()
            for handler in list(self._handlers):
                handler.cancel()
            await asyncio.gather(*self._handlers, return_exceptions=True)

        if not self._loop.is_closed():
            self._call(stop())
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def _call(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    async def _serve(self, reader, writer):
        self._handlers.add(asyncio.current_task())
        with contextlib.suppress(OSError, EOFError, asyncio.CancelledError):
            while await self._serve_one(reader, writer):
                pass
        writer.close()
        self._handlers.discard(asyncio.current_task())

    async def _serve_one(self, reader, writer):
        """Returns whether the connection can be used again."""
        first, *lines = (await reader.readuntil(b"\r\n\r\n")).decode("latin-1").split("\r\n")
        method, target, _ = first.split(" ")
        headers = {k.lower(): v.strip() for k, _, v in (x.partition(":") for x in lines if x)}
        body = await reader.readexactly(int(headers.get("content-length", 0)))
        request = Request(unquote(target), headers, time.monotonic(), method, body)
        self.requests.append(request)
        fault = next(
            (f for f in self._faults if f.times and request.path.startswith(f.prefix)), None
        )
        if fault:
            fault.times -= 1
        self.in_flight += 1
        self.most_in_flight = max(self.most_in_flight, self.in_flight)
        try:
            await self._answering.wait()
            if self.latency:
                await asyncio.sleep(self.latency)
            resource = self._misanswer(fault, request) if fault else self._find(request)
            if resource is None:
                await self._break(fault.kind, self._find(request), reader, writer)
                return False
        finally:
            self.in_flight -= 1
        self._send(writer, request, resource, with_body=method != "HEAD")
        await writer.drain()
        return True

    def _find(self, request):
        found = self.routes.get(request.path, self.fallback)
        return found(request) if callable(found) else found

    def _misanswer(self, fault, request):
        if isinstance(fault.kind, Resource):
            return fault.kind
        if isinstance(fault.kind, int):
            return Resource(b"<h1>Sorry</h1>", "text/html", fault.kind, fault.headers)
        if fault.kind == "garbage":
            return Resource(b"<html><body>Please sign in</body></html>", "text/html")
        if fault.kind == "loop":
            other = request.path[:-1] if request.path.endswith("/") else request.path + "/"
            return Resource(status=301, headers={"location": other})
        return None

    async def _break(self, kind, resource, reader, writer):
        if kind == "hang":
            await reader.read()
        elif kind == "cut":
            writer.write(_head(200, {"content-length": len(resource.body)}))
            writer.write(resource.body[: len(resource.body) // 2])
        elif kind in ("drip", "endless"):
            writer.write(_head(200, {"content-type": "application/json", "connection": "close"}))
            while not writer.is_closing():
                writer.write(b" " if kind == "drip" else b" " * 2**18)
                await writer.drain()
                await asyncio.sleep(0.05 if kind == "drip" else 0)
        else:
            assert kind == "drop", kind

    def _send(self, writer, request, resource, *, with_body):
        status, body = resource.status, resource.body
        headers = {"content-type": resource.content_type, **resource.headers}
        if status == 200:
            headers["etag"] = resource.etag
            wants_gzip = self.compresses and "gzip" in request.headers.get("accept-encoding", "")
            if request.headers.get("if-none-match") == resource.etag:
                status, body = 304, b""
            elif wants_gzip and "content-encoding" not in headers:
                body, headers["content-encoding"] = resource.gzipped, "gzip"
        self.statuses.append(status)
        writer.write(_head(status, {**headers, "content-length": len(body)}) + body * with_body)


def _head(status, headers):
    lines = [f"HTTP/1.1 {status} Status", *(f"{name}: {value}" for name, value in headers.items())]
    return ("\r\n".join(lines) + "\r\n\r\n").encode("latin-1")
