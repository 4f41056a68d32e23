"""Requests as bytes, and a client that sends them just as they are."""

import http.client
import json
import socket
from typing import NamedTuple
from urllib.parse import urlsplit


def post(query, *, headers="", body=None, **variables):
    """A POST of a query, or of `body` as it is. `headers` are further lines."""
    body = json.dumps({"query": query, "variables": variables}).encode() if body is None else body
    return post_head(len(body), headers) + body


def post_head(length, headers=""):
    return (
        "POST /graphql HTTP/1.1\r\nhost: gateway\r\ncontent-type: application/json\r\n"
        f"{headers}content-length: {length}\r\n\r\n"
    ).encode()


class Reply(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    def json(self):
        return json.loads(self.body)

    @property
    def refusal(self):
        """The status, with the code and the limit of the first error."""
        extensions = self.json()["errors"][0]["extensions"]
        return self.status, extensions["code"], extensions.get("limit")


class RawClient:
    """One connection. Each `client` number has its own address on loopback."""

    def __init__(self, gateway, client=1, *, receive_buffer=None):
        self.socket = socket.socket()
        if receive_buffer:
            self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, receive_buffer)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.socket.settimeout(60)
        self.socket.bind((f"127.0.0.{client}", 0))
        self.socket.connect(("127.0.0.1", urlsplit(gateway.root).port))
        self.stream = self.socket.makefile("rb")

    def send(self, data):
        self.socket.sendall(data)
        return self

    def read_head(self):
        status = int(self.stream.readline().split()[1])
        return status, http.client.parse_headers(self.stream)

    def read(self):
        status, headers = self.read_head()
        return Reply(status, headers, self.stream.read(int(headers.get("content-length", 0))))

    def read_to_end(self):
        """All that comes before the server closes the connection, or resets it."""
        received = bytearray()
        try:
            while part := self.stream.read1():
                received += part
        except ConnectionResetError:
            pass
        return bytes(received)

    def ask(self, query, **options):
        return self.send(post(query, **options)).read()

    def close(self):
        self.stream.close()
        self.socket.close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()
