"""The two protocols, and who may use them."""

import hashlib
import json

import pytest
from websockets import ConnectionClosed, InvalidStatus

from tests.support.gateways import codes
from tests.support.streams import RELEASES, EventStream, Socket, SocketStream, wait_for_subscribers
from wheelgraph.http.streams import sse

EVENTS = {"accept": "text/event-stream"}
URQL = {"accept": "application/graphql-response+json, application/json, text/event-stream"}
TYPENAME = {"query": "{ __typename }"}
INIT = '{"type": "connection_init"}'
SUBSCRIBE = json.dumps({"type": "subscribe", "id": "1", "payload": {"query": RELEASES}})


def closing_of(socket):
    with pytest.raises(ConnectionClosed) as closed:
        list(iter(socket.receive, None))
    return closed.value.rcvd


def test_the_operation_decides_between_json_and_events(gateway, pypi):
    assert gateway.post(TYPENAME, headers=URQL).json() == {"data": {"__typename": "Query"}}
    assert gateway.post(TYPENAME, headers=EVENTS).text == (
        'event: next\ndata: {"data":{"__typename":"Query"}}\n\nevent: complete\ndata:\n\n'
    )
    with EventStream(gateway, headers=URQL) as stream:
        assert stream.response.headers["content-type"].startswith("text/event-stream")
        assert stream.response.headers["cache-control"] == "no-store"
        pypi.announce("news 1")
        assert stream.titles(1) == ["news 1"]


def test_a_quiet_stream_by_get_has_heartbeats_and_outlasts_a_request(start, monkeypatch):
    monkeypatch.setattr(sse, "HEARTBEAT", 0.25)
    gateway = start(request_timeout=1)
    request = gateway.http.stream("GET", gateway.url, params={"query": RELEASES}, headers=EVENTS)
    with request as response:
        parts = response.iter_bytes(3)
        assert [next(parts) for _ in range(6)] == [b":\n\n"] * 6


def test_one_socket_carries_queries_and_several_subscriptions(gateway, pypi):
    with SocketStream(gateway, names=["a"]) as socket:
        socket.send("subscribe", id="2", payload={"query": RELEASES, "variables": {"names": ["b"]}})
        wait_for_subscribers(gateway, 2)
        for _ in range(2):  # An id can be used again.
            socket.send("subscribe", id="q", payload=TYPENAME)
            assert socket.receive()["payload"] == {"data": {"__typename": "Query"}}
            assert socket.receive() == {"type": "complete", "id": "q"}
        socket.send("complete", id="1")
        socket.send("complete", id="unknown")
        socket.send("ping", payload={"any": 1})
        assert socket.receive() == {"type": "pong"}
        wait_for_subscribers(gateway, 1)
        pypi.announce("a 1", "b 1")
        assert socket.receive() == {
            "type": "next",
            "id": "2",
            "payload": {"data": {"releasePublished": {"packageName": "b", "version": "1"}}},
        }


def test_a_subscription_can_be_persisted(gateway, pypi):
    digest = hashlib.sha256(RELEASES.encode()).hexdigest()
    by_hash = {"extensions": {"persistedQuery": {"version": 1, "sha256Hash": digest}}}
    with Socket(gateway).initialize() as socket:
        socket.send("subscribe", id="1", payload=by_hash)
        assert socket.receive()["payload"][0]["message"] == "PersistedQueryNotFound"
        socket.send("subscribe", id="1", payload={"query": RELEASES, **by_hash})
        wait_for_subscribers(gateway, 1)
        socket.send("subscribe", id="2", payload=by_hash)
        wait_for_subscribers(gateway, 2)
        pypi.announce("news 1")
        assert {socket.receive()["id"], socket.receive()["id"]} == {"1", "2"}


@pytest.mark.parametrize(
    ("messages", "code"),
    [
        (["nonsense"], 4400),
        (["[]"], 4400),
        ([b"{}"], 4400),
        (['{"type": "%s"}' % ("é" * 500)], 4400),
        (['{"type": "ping", "payload": %s}' % ("[" * 100_000)], 4400),
        ([INIT, '{"type": "subscribe", "id": 1, "payload": {}}'], 4400),
        ([INIT, '{"type": "subscribe", "id": "1", "payload": [{}]}'], 4400),
        ([SUBSCRIBE], 4401),
        ([], 4408),
        ([INIT, SUBSCRIBE, SUBSCRIBE], 4409),
        ([INIT, INIT], 4429),
        ([" " * (2**20 + 1)], 1009),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_breach_of_the_protocol_closes_the_socket(start, messages, code, caplog):
    with Socket(start(client_timeout=30 if messages else 0.05)) as socket:
        for message in messages:
            socket.socket.send(message)
        closing = closing_of(socket)
    assert (closing.code, bool(closing.reason)) == (code, True)
    assert caplog.records == []


def test_the_older_protocol_is_refused_by_name(gateway):
    with Socket(gateway, ["graphql-ws"]) as socket:
        closing = closing_of(socket)
    assert (closing.code, "graphql-transport-ws" in closing.reason) == (4406, True)


def test_a_stream_needs_a_token(start, pypi, subscribe):
    gateway = start(api_tokens=["secret"])
    with subscribe(gateway, headers={"Authorization": "Bearer secret"}) as stream:
        wait_for_subscribers(gateway, 1)
        pypi.announce("news 1")
        assert stream.titles(1) == ["news 1"]


def test_a_missing_or_wrong_token_is_refused(start, pypi):
    gateway = start(api_tokens=["secret"])
    refused = gateway.post({"query": RELEASES}, headers=EVENTS)
    assert (refused.status_code, codes(refused.json())) == (401, ["UNAUTHENTICATED"])
    for payload in (None, {"authorization": "Bearer wrong"}):
        with Socket(gateway) as socket:
            socket.send("connection_init", payload=payload)
            assert closing_of(socket).code == 4403
    assert pypi.paths == []
    with Socket(gateway, additional_headers={"authorization": "Bearer secret"}) as socket:
        socket.initialize()


APP = "https://app.example"


@pytest.mark.parametrize(
    ("allowed", "headers", "is_accepted"),
    [
        ("*", {"origin": APP}, True),
        ("*", {"origin": APP, "cookie": "session=1"}, False),
        (APP, {"origin": APP, "cookie": "session=1"}, True),
        (APP, {"origin": "https://other.example"}, False),
        ("off", {"origin": "null"}, False),
        ("off", {"origin": "{root}", "cookie": "session=1"}, True),
        ("off", {}, True),
    ],
)
def test_a_socket_is_checked_for_its_origin(start, allowed, headers, is_accepted):
    gateway = start(cors_origins=allowed)
    headers = {name: value.format(root=gateway.root) for name, value in headers.items()}
    if is_accepted:
        Socket(gateway, additional_headers=headers).initialize().close()
    else:
        with pytest.raises(InvalidStatus) as refusal:
            Socket(gateway, additional_headers=headers)
        assert refusal.value.response.status_code == 403
        assert b"--cors-origins" in refusal.value.response.body


def test_an_event_stream_says_which_origin_may_read_it(start):
    gateway = start(cors_origins=APP)
    for origin, allowed in ((APP, APP), ("https://other.example", None)):
        with EventStream(gateway, headers={"origin": origin}) as stream:
            assert stream.response.headers.get("access-control-allow-origin") == allowed
