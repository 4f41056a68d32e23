"""`wheelgraph serve` gives one answer however the bytes of a request arrive."""

import http.client
import json
import socket
import time

import pytest

from tests.support.gateways import serving_process
from tests.support.indexes import PyPI

AUTHORIZED = "authorization: Bearer secret\r\n"
JSON = "content-type: application/json\r\n"


@pytest.fixture(scope="module")
def port():
    with PyPI() as pypi:
        for name in ("lib", "cold", "late"):
            pypi.publish(name, description="words " * 500)
        flags = ["--pypi-url", pypi.url, "--piwheels-url", "off", "--api-tokens", "secret"]
        with serving_process(*flags, "--max-body-size", "0.001", "--cors-origins", "*") as gateway:
            yield int(gateway.root.rpartition(":")[2])


def post(name="lib", fields="name", headers=AUTHORIZED + JSON, protocol="HTTP/1.1"):
    body = json.dumps({"query": f'{{ package(name: "{name}") {{ {fields} }} }}'})
    return (
        f"POST /graphql {protocol}\r\n{headers}content-length: {len(body)}\r\n\r\n{body}".encode()
    )


def get(headers=AUTHORIZED, method="GET"):
    return f"{method} /graphql?query=%7B__typename%7D HTTP/1.1\r\n{headers}\r\n".encode()


class Connection:
    def __init__(self, port):
        self.socket = socket.create_connection(("127.0.0.1", port), timeout=30)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.stream = self.socket.makefile("rb")

    def read(self):
        status = int(self.stream.readline().split()[1])
        headers = http.client.parse_headers(self.stream)
        body = self.stream.read(int(headers.get("content-length", 0)))
        timeless = {k: v.partition("max-age")[0] for k, v in headers.items() if k != "date"}
        return status, timeless, body

    def ask(self, *parts):
        for part in parts:
            self.socket.sendall(part)
            time.sleep(0.02)
        return self.read()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stream.close()
        self.socket.close()


@pytest.mark.parametrize(
    ("request_bytes", "status"),
    [
        (post(), 200),
        (post(fields="description", headers=AUTHORIZED + JSON + "accept-encoding: gzip\r\n"), 200),
        (post(headers=AUTHORIZED + JSON + "origin: https://app.example\r\n"), 200),
        (
            post(
                fields="nope",
                headers=AUTHORIZED + JSON + "accept: application/graphql-response+json\r\n",
            ),
            400,
        ),
        (post(headers=JSON), 401),
        (post(headers=AUTHORIZED), 415),
        (post(fields="name " * 400), 413),
        (get(), 200),
        (get(""), 401),
        (get(AUTHORIZED + "if-none-match: *\r\n"), 304),
        (get("accept: text/html\r\n"), 200),
    ],
    ids=lambda value: str(value) if isinstance(value, int) else "request",
)
def test_a_whole_request_is_answered_as_one_that_comes_in_parts(port, request_bytes, status):
    answers = []
    escaped = request_bytes.replace(b"/graphql", b"/graphq%6C", 1)
    for parts in ([escaped], [request_bytes], [request_bytes[:-5], request_bytes[-5:]]):
        with Connection(port) as connection:
            answers.append(connection.ask(*parts))
    assert answers[0][0] == status
    assert answers[0] == answers[1] == answers[2]


def test_pipelined_requests_are_answered_in_order(port):
    names = ["lib", "cold", "lib", "lib"]
    with Connection(port) as connection:
        connection.ask(post())
        connection.socket.sendall(b"".join(map(post, names)))
        assert [json.loads(connection.read()[2])["data"]["package"]["name"] for _ in names] == names
        assert b"late" in connection.ask(post("late"))[2]
        assert b"lib" in connection.ask(post())[2]


def test_a_chunked_body(port):
    body = b'{"query": "{ __typename }"}'
    chunks = b"".join(b"%x\r\n%b\r\n" % (len(part), part) for part in (body[:9], body[9:], b""))
    head = f"POST /graphql HTTP/1.1\r\n{AUTHORIZED}{JSON}transfer-encoding: chunked\r\n\r\n"
    with Connection(port) as connection:
        for _ in range(2):
            assert connection.ask(head.encode() + chunks)[2] == b'{"data":{"__typename":"Query"}}'


@pytest.mark.parametrize(
    "request_bytes",
    [post(protocol="HTTP/1.0"), post(headers=AUTHORIZED + JSON + "connection: close\r\n")],
    ids=["old", "asked"],
)
def test_a_connection_closes_when_it_should(port, request_bytes):
    with Connection(port) as connection:
        assert connection.ask(request_bytes)[0] == 200
        assert connection.stream.read() == b""
