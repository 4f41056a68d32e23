"""`wheelgraph serve` bounds what a client can do with a connection, and says why it refuses."""

import gzip
import json
import resource
import select
import socket
import tempfile
import zlib
from contextlib import ExitStack, contextmanager

import psutil
import pytest

from tests.support import costly
from tests.support.gateways import serving_process, wait_until
from tests.support.indexes import PyPI
from tests.support.metrics import Scrape
from tests.support.sockets import RawClient, post, post_head

MIB = 2**20
QUERY = "{ __typename }"
BODY = json.dumps({"query": QUERY}).encode()
ANSWER = {"data": {"__typename": "Query"}}
CHUNKED = post_head(0).replace(b"content-length: 0", b"transfer-encoding: chunked")
H2C = "connection: Upgrade, HTTP2-Settings\r\nupgrade: h2c\r\nhttp2-settings: AAMAAABk\r\n"


@pytest.fixture(scope="module")
def index():
    with PyPI() as pypi:
        pypi.publish("wordy", description="x" * 500_000)
        yield pypi


@contextmanager
def quiet_server(index, *flags, **options):
    """A server that must log nothing, whatever its clients do."""
    flags = ["--pypi-url", index.url, "--piwheels-url", "off", *flags]
    with tempfile.TemporaryFile("a+") as log:
        with serving_process(*flags, stderr=log, **options) as gateway:
            yield gateway
        log.seek(0)
        assert (log.read(), gateway.process.returncode) == ("", 0)


@pytest.fixture(scope="module")
def server(index):
    with quiet_server(index, "--max-request-memory", 128) as gateway:
        yield gateway


@pytest.fixture(scope="module")
def impatient(index):
    flags = ["--client-timeout", 1, "--request-timeout", 3, "--max-concurrent-requests", 3]
    with quiet_server(index, *flags) as gateway:
        yield gateway


def resident_mib(gateway):
    return psutil.Process(gateway.process.pid).memory_info().rss / MIB


def is_open(gateway, client):
    """Whether the server still has its end of this connection."""
    ends = psutil.Process(gateway.process.pid).net_connections()
    return client.socket.getsockname() in [end.raddr for end in ends]


def get(query_length):
    query = b"query=%7B__typename%7D".ljust(query_length, b"+")
    return b"GET /graphql?%b HTTP/1.1\r\n\r\n" % query


@pytest.mark.parametrize(
    ("request_bytes", "status", "limit"),
    [
        (post(QUERY, headers=f"accept: {',' * 8 * MIB}\r\n"), 431, "header-size"),
        (post(QUERY, headers=f"accept: {',' * 5000}\r\n"), 431, "header-size"),
        (post(QUERY, headers=f"cookie: {'a' * 66_000}\r\n"), 431, "header-size"),
        (post(QUERY, headers="a:\r\n" * 200), 431, "header-size"),
        (b"GET /healthz HTTP/1.1\r\n" + b"a" * MIB, 431, "header-size"),
        (CHUNKED + b"0\r\n" + b"a:\r\n" * 100_000, 431, "header-size"),
        (CHUNKED + b"1;" + b"a" * MIB, 431, "header-size"),
        (get(70_000), 414, "url-size"),
        (get(8 * MIB), 414, "url-size"),
        (CHUNKED + b"1\r\n \r\n" * 20_000, 413, "body-chunks"),
        (CHUNKED + (b"100000\r\n" + b" " * MIB + b"\r\n") * 50, 413, "--max-body-size"),
        (post(QUERY, wide=[[]] * 200_000), 413, "--max-body-size"),
        (post_head(80 * MIB, "expect: 100-continue\r\n"), 413, "--max-body-size"),
    ],
    ids=lambda value: "request" if isinstance(value, bytes) else str(value),
)
def test_a_request_past_a_bound_is_refused_by_name(server, request_bytes, status, limit):
    with RawClient(server) as client:
        assert client.send(request_bytes).read().refusal == (status, "LIMIT_EXCEEDED", limit)


@pytest.mark.parametrize("headers", ["", "connection: close\r\n"])
def test_a_huge_body_can_be_sent_whole_and_then_gets_its_refusal(server, headers):
    with RawClient(server) as client:
        reply = client.send(post(None, body=b" " * 80 * MIB, headers=headers)).read()
        assert reply.refusal == (413, "LIMIT_EXCEEDED", "--max-body-size")
        assert client.read_to_end() == b""


def test_requests_just_within_the_bounds_are_answered(server):
    cookie = f"cookie: {'a' * 65_000}\r\n"
    longest = get(65_535 - len("/graphql?"))
    with RawClient(server) as client:
        for request in (
            longest,
            longest[:-2] + cookie.encode() + b"\r\n",
            post(QUERY, headers="a:\r\n" * 197),
        ):
            assert [client.send(request).read().json() for _ in range(3)] == [ANSWER] * 3


def test_large_headers_leave_nothing_held(server):
    before = resident_mib(server)
    for number in range(100):
        with RawClient(server) as client:
            assert client.ask(QUERY, headers=f"accept: {number}{',' * MIB}\r\n").status == 431
    assert resident_mib(server) < before + 30
    assert Scrape(server)("requests_total", status="431") >= 100


@pytest.mark.parametrize(
    "garbage", [b"\x16\x03\x01 hello\r\n\r\n", b"CONNECT a:1 HTTP/1.1\r\n\r\n"]
)
def test_what_is_not_a_request_gets_a_coded_400(server, garbage):
    with RawClient(server) as client:
        assert client.send(garbage).read().refusal == (400, "BAD_REQUEST", None)


def test_an_earlier_answer_comes_before_the_end_that_a_bad_request_causes(server):
    with RawClient(server) as client:
        assert client.send(post(QUERY) + b"nonsense\r\n\r\n").read().json() == ANSWER
        assert client.read_to_end() == b""


def test_a_head_and_its_body_arrive_together(server):
    with RawClient(server) as client:
        _head, body = client.send(post(QUERY)).stream.read1().split(b"\r\n\r\n")
    assert json.loads(body) == ANSWER


def test_a_ready_answer_reaches_a_client_that_has_closed_its_sending_side(server):
    def ask():
        with RawClient(server) as client:
            client.socket.send(post(QUERY), socket.MSG_MORE)  # It then goes out with the close.
            client.socket.shutdown(socket.SHUT_WR)
            return client.read_to_end()

    assert server.ask(QUERY) == ANSWER
    # A request that has to wait for its turn counts as abandoned.
    assert json.loads(wait_until(ask).split(b"\r\n\r\n")[1]) == ANSWER


def test_an_offer_of_h2c_is_answered_over_http_1(server):
    offer = post(QUERY, headers=H2C)
    chunked = CHUNKED[:-2] + H2C.encode() + b"\r\n%x\r\n%b\r\n0\r\n\r\n" % (len(BODY), BODY)
    large = post(QUERY, headers=H2C, padding="x" * MIB)
    with RawClient(server) as client:
        client.send(offer + get(0)[:-2] + H2C.encode() + b"\r\n" + chunked + large + offer[:-9])
        assert [client.read().json() for _ in range(4)] == [ANSWER] * 4
        assert client.send(offer[-9:]).read().json() == ANSWER


@pytest.mark.parametrize(
    ("encoding", "body", "status"),
    [
        ("gzip", gzip.compress(BODY), 200),
        ("GZIP", gzip.compress(BODY[:9]) + gzip.compress(BODY[9:] + b" " * 7 * MIB), 200),
        ("deflate", zlib.compress(BODY), 200),
        ("identity", BODY, 200),
        ("utf-8", BODY, 200),
        ("gzip", gzip.compress(BODY + b" " * 9 * MIB), 413),
        ("gzip", gzip.compress(BODY)[:-4], 400),
        ("gzip", BODY, 400),
        ("br", BODY, 415),
    ],
    ids=lambda value: "body" if isinstance(value, bytes) else str(value),
)
def test_a_compressed_body(server, encoding, body, status):
    with RawClient(server) as client:
        reply = client.ask(None, body=body, headers=f"content-encoding: {encoding}\r\n")
    assert reply.status == status
    assert reply.json() == ANSWER if status == 200 else reply.json().keys() == {"errors"}


def test_a_client_that_pipelines_is_held_back_and_loses_no_answer(server):
    requests = [
        post("query($n: String!) { package(name: $n) { id } }", n=f"!{n}") for n in range(50)
    ]
    cycle, sent = b"".join(requests), 0
    before = resident_mib(server)
    with RawClient(server, receive_buffer=4096) as client:
        while select.select([], [client.socket], [], 1)[1]:
            sent += client.socket.send(cycle[sent % len(cycle) :])
            assert sent < 64 * MIB, "the server goes on reading"
        assert resident_mib(server) < before + 30
        assert server.ask(QUERY) == ANSWER
        for number in range(3000):
            assert b"'!%d'" % (number % 50) in client.read().body


def test_stalled_bodies_are_bounded_and_another_client_can_still_send_one(server):
    before, refused = resident_mib(server), Scrape(server)("requests_total", status="503")
    with ExitStack() as stack:
        for _ in range(60):
            stack.enter_context(RawClient(server, 2)).send(post_head(8 * MIB) + b" " * 7 * MIB)
        wait_until(
            lambda: Scrape(server)("requests_total", status="503") - refused >= 60 - 128 // 7
        )
        assert resident_mib(server) < before + 2 * 128
        assert server.ask(QUERY, padding="x" * 7 * MIB) == ANSWER


def test_a_stalled_body_counts_as_a_request_and_times_out(impatient):
    with ExitStack() as stack:
        clients = [stack.enter_context(RawClient(impatient)) for _ in range(5)]
        for client in clients:
            client.send(post(QUERY)[:-1])
        assert sorted(client.read().refusal for client in clients) == [
            *[(408, "LIMIT_EXCEEDED", "--request-timeout")] * 3,
            *[(503, "OVERLOADED", "--max-concurrent-requests")] * 2,
        ]


def test_unread_answers_are_bounded_and_another_client_can_still_get_one(server):
    query = costly.large_answer("wordy", 46)
    with ExitStack() as stack:
        clients = [
            stack.enter_context(RawClient(server, 2, receive_buffer=4096)) for _ in range(40)
        ]
        statuses = [client.send(post(query)).read_head()[0] for client in clients]
        assert set(statuses) == {200, 503}
        held = [
            c for c, s in zip(clients, statuses, strict=True) if s == 200 and is_open(server, c)
        ]
        assert 1 <= len(held) <= 128 // 23
        assert len(server.data(query)["package"]) == 46


def test_a_client_that_stops_reading_is_closed_but_a_slow_one_is_not(impatient):
    request = post(costly.large_answer("wordy", 46))
    with RawClient(impatient, receive_buffer=4096) as stopped, RawClient(impatient) as slow:
        assert stopped.send(request).read_head()[0] == 200
        left = int(slow.send(request).read_head()[1]["content-length"])
        while left:  # This takes longer than either time-out.
            part = slow.stream.read(min(left, MIB // 2))
            assert part
            left -= len(part)
            select.select([], [], [], 0.08)
        wait_until(lambda: not is_open(impatient, stopped))
        assert len(stopped.read_to_end()) < 23_000_000
        assert slow.ask(QUERY).json() == ANSWER


def test_a_client_that_owes_a_request_is_closed_but_one_between_requests_is_not(impatient):
    with ExitStack() as stack:
        between, silent, halfway, dripping, refused = (
            stack.enter_context(RawClient(impatient)) for _ in range(5)
        )
        assert between.ask(QUERY).status == dripping.ask(QUERY).status == 200
        halfway.send(b"GET /healthz HTTP/1.1\r\nhost: ga")
        assert (
            refused.send(b"POST /healthz HTTP/1.1\r\ncontent-length: 9\r\n\r\n").read().status
            == 405
        )
        refused.send(b"1")
        dripping.send(b"GET /healthz HTTP/1.1\r\na: ")
        while not select.select([dripping.socket], [], [], 0.2)[0]:
            dripping.send(b"a")
        assert halfway.read().refusal == (408, "LIMIT_EXCEEDED", "--client-timeout")
        assert silent.read_to_end() == halfway.read_to_end() == refused.read_to_end() == b""
        assert between.ask(QUERY).json() == ANSWER


def test_more_connections_than_descriptors_do_not_keep_others_out(index):
    def few_descriptors():
        resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))

    with quiet_server(index, preexec_fn=few_descriptors) as gateway, ExitStack() as stack:
        polite = stack.enter_context(RawClient(gateway, 3))
        assert polite.ask(QUERY).json() == ANSWER
        flood = [stack.enter_context(RawClient(gateway)) for _ in range(300)]
        assert gateway.http.get(f"{gateway.root}/healthz").status_code == 200
        assert flood[0].read().refusal == (503, "OVERLOADED", "--max-connections")
        assert polite.ask('{ package(name: "wordy") { name } }').json()["data"]["package"]


def test_a_hang_up_behind_pipelined_requests_stops_the_one_that_runs(server, index):
    left = Scrape(server)("errors_total", code="CLIENT_LEFT")
    with index.holding():
        with RawClient(server) as client:
            client.send(post('{ package(name: "held") { name } }') + post(QUERY) * 20)
            wait_until(lambda: "/pypi/held/json" in index.paths)
        wait_until(lambda: Scrape(server)("errors_total", code="CLIENT_LEFT") == left + 1)
