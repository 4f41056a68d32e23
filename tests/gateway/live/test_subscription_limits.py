"""Subscriptions keep to the limits that queries do, and let the server stop."""

import itertools
import json
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from urllib.parse import urlsplit

import pytest
from websockets import ConnectionClosed

from tests.support.gateways import Client, clean_environment, serving_process, wait_until
from tests.support.indexes import feed_item
from tests.support.metrics import Scrape
from tests.support.sockets import RawClient, post
from tests.support.streams import (
    RELEASES,
    EventStream,
    Socket,
    SocketStream,
    wait_for_a_reading,
    wait_for_subscribers,
)

WITH_RELEASE = "subscription { releasePublished { release { summary files { filename } } } }"
SUMMARIES = " ".join(f"s{number}: summary" for number in range(500))
BULKY = f"subscription {{ releasePublished {{ {SUMMARIES} }} }}"

_versions = itertools.count()


def announce_a_burst(pypi):
    """99 releases, each of which takes half a megabyte to tell to a subscriber of `BULKY`."""
    burst = [feed_item(f"bulky {next(_versions)}", summary="x" * 1000) for _ in range(99)]
    pypi.put_feed(*burst, pypi.feed[0])
    wait_for_a_reading(pypi)


@pytest.fixture
def serve(pypi, source_flags):
    """Starts the real server, which must log nothing unless it logs JSON."""
    pypi.announce("earlier 1.0")

    @contextmanager
    def serving(*flags):
        flags = [*source_flags, "--feed-interval", 0.02, *flags]
        with serving_process(*flags, stderr=subprocess.PIPE) as gateway:
            yield gateway
            gateway.process.terminate()
            gateway.log = gateway.process.communicate(timeout=20)[1]
        assert "json" in flags or gateway.log == ""

    return serving


def test_each_event_has_the_limits_of_a_query_to_itself(start, pypi, subscribe):
    gateway = start(max_objects=5, max_fetches=3, piwheels_url="off")
    for name in "abcd":
        pypi.publish(name)
    project = pypi.publish("large")
    project["releases"]["1.0"] = project["urls"] = [
        {**project["urls"][0], "filename": f"large-1.0-{n}-py3-none-any.whl"} for n in range(9)
    ]
    pypi.put("large", project)
    with subscribe(gateway, WITH_RELEASE) as stream:
        wait_for_subscribers(gateway, 1)
        pypi.announce("large 1.0", *(f"{name} 1.0" for name in "abcd"))
        assert stream.problem()["limit"] == "--max-objects"
        releases = [stream.next()["data"]["releasePublished"]["release"] for _ in "abcd"]
    assert [each["summary"] for each in releases] == [f"{name} 1.0 in a line" for name in "abcd"]


@pytest.mark.parametrize(("subscribe", "events"), [(EventStream, 4), (SocketStream, 3)])
def test_each_event_costs_a_request(start, pypi, subscribe, events):
    gateway = start(rate_limit="5/hour")
    with subscribe(gateway) as stream:
        wait_for_subscribers(gateway, 1)
        pypi.announce(*(f"news {number}" for number in range(9)))
        stream.titles(events)
        assert stream.last_problem()["code"] == "RATE_LIMITED"
    assert gateway.post(
        {"query": RELEASES}, headers={"accept": "text/event-stream"}
    ).is_client_error
    with pytest.raises(ConnectionClosed, match=r"1013.*5 per 1 hour"), Socket(gateway) as refused:
        refused.initialize()


def test_the_client_with_the_most_subscriptions_gives_way(start, pypi, subscribe):
    gateway = start(max_subscriptions=2, api_tokens=["greedy", "modest"])
    with ExitStack() as stack:

        def subscriber(token):
            stream = subscribe(gateway, headers={"authorization": f"Bearer {token}"})
            return stack.enter_context(stream)

        first = subscriber("greedy")
        wait_for_subscribers(gateway, 1)
        second = subscriber("greedy")
        wait_for_subscribers(gateway, 2)
        assert subscriber("greedy").last_problem()["limit"] == "--max-subscriptions"
        modest = subscriber("modest")
        assert second.last_problem()["code"] == "OVERLOADED"
        pypi.announce("news 1")
        assert first.titles(1) == modest.titles(1) == ["news 1"]


def test_what_a_subscription_keeps_counts_as_memory(start, subscribe):
    gateway = start(max_request_memory=1)
    with subscribe(gateway, unused="x" * 300_000) as first:
        wait_for_subscribers(gateway, 1)
        with subscribe(gateway, unused="x" * 250_000):
            assert first.last_problem()["limit"] == "--max-request-memory"


def test_a_socket_runs_100_operations_and_one_release_overloads_nothing(start, pypi):
    gateway = start(max_concurrent_requests=8)
    pypi.publish("news")
    with Socket(gateway).initialize() as socket:
        for number in range(100):
            socket.send("subscribe", id=str(number), payload={"query": WITH_RELEASE})
            if number % 4 == 0:
                wait_for_subscribers(gateway, number + 1)
        socket.send("subscribe", id="more", payload={"query": RELEASES})
        assert socket.receive()["payload"][0]["extensions"]["limit"] == "websocket-operations"
        wait_for_subscribers(gateway, 100)
        pypi.announce("news 1.0")
        assert {tuple(socket.receive()["payload"]) for _ in range(100)} == {("data",)}
    assert pypi.paths.count("/pypi/news/json") == 1


def test_a_slow_subscriber_is_dropped_and_holds_up_nobody(gateway, pypi, subscribe):
    with subscribe(gateway, BULKY) as slow, subscribe(gateway) as quick:
        wait_for_subscribers(gateway, 2)
        for _ in range(5):
            announce_a_burst(pypi)
            quick.titles(99)
        events = iter(slow.next, None)
        [error] = next(event for event in events if "errors" in event)["errors"]
        assert error["extensions"] == {"code": "LIMIT_EXCEEDED", "limit": "subscription-backlog"}
        wait_for_subscribers(gateway, 1)


def test_a_subscriber_that_stops_reading_is_disconnected(serve, pypi):
    with (
        serve("--client-timeout", 1) as gateway,
        EventStream(gateway, BULKY),
        SocketStream(gateway, BULKY),
        SocketStream(gateway, names=["news"]) as patient,
    ):
        wait_for_subscribers(gateway, 3)
        announce_a_burst(pypi)
        wait_for_subscribers(gateway, 1)
        pypi.announce("news 1")
        assert patient.titles(1) == ["news 1"]


def test_sockets_count_as_connections(serve):
    def connect_from(number):
        address = ("127.0.0.1", urlsplit(gateway.root).port)
        source = socket.create_connection(address, source_address=(f"127.0.0.{number}", 0))
        return Socket(gateway, sock=source).initialize()

    with serve("--max-connections", 3) as gateway, ExitStack() as stack:
        *_, newest = [stack.enter_context(connect_from(2)) for _ in range(3)]
        with RawClient(gateway, 2) as refused:
            assert refused.read().refusal == (503, "OVERLOADED", "--max-connections")
        stack.enter_context(connect_from(3))
        with pytest.raises(ConnectionClosed, match="1012"):
            newest.receive()
        stack.close()
        for _ in range(5):  # Each gives its place back.
            connect_from(2).close()


def test_the_server_bounds_a_message_while_it_arrives(serve):
    def parts():
        return [" " * 100_000] * 9

    with serve("--max-body-size", 0.5) as gateway:
        with Socket(gateway).initialize() as socket:
            socket.socket.send(['{"type":', *parts()[:4], '"ping"}'])
            assert socket.receive() == {"type": "pong"}
            with pytest.raises(ConnectionClosed):
                socket.socket.send(itertools.cycle(parts()))
        assert gateway.data("{ __typename }")


@pytest.mark.parametrize("workers", [1, 2])
def test_open_streams_do_not_hold_up_the_exit(serve, pypi, workers):
    with (
        serve("--workers", workers) as gateway,
        EventStream(gateway) as events,
        SocketStream(gateway) as socket,
        RawClient(gateway).send(post(BULKY, headers="accept: text/event-stream\r\n")),
        SocketStream(gateway, BULKY),
    ):
        wait_for_subscribers(gateway, 4)
        announce_a_burst(pypi)
        assert events.titles(99) == socket.titles(99)
        gateway.process.terminate()
        assert events.last_problem()["code"] == "SHUTTING_DOWN"
        assert socket.last_problem()["code"] == "SHUTTING_DOWN"
        with pytest.raises(ConnectionClosed, match="1012"):
            socket.receive()
        assert gateway.process.wait(20) == 0


def test_a_query_on_a_socket_is_finished_before_the_exit(serve, pypi):
    pypi.publish("lib")
    with serve() as gateway, SocketStream(gateway) as socket, Socket(gateway) as silent:
        wait_for_subscribers(gateway, 1)
        with pypi.holding():
            socket.send("subscribe", id="2", payload={"query": '{ package(name: "lib") { name } }'})
            wait_until(lambda: "/pypi/lib/json" in pypi.paths)
            gateway.process.terminate()
            assert socket.last_problem()["code"] == "SHUTTING_DOWN"
            socket.send("subscribe", id="3", payload={"query": "{ __typename }"})
            assert socket.last_problem()["code"] == "SHUTTING_DOWN"
        assert socket.next() == {"data": {"package": {"name": "lib"}}}
        assert socket.receive() == {"type": "complete", "id": "2"}
        for each in (socket, silent):
            with pytest.raises(ConnectionClosed, match="1012"):
                each.receive()
        assert gateway.process.wait(20) == 0


HOST = """
from starlette.applications import Starlette
from starlette.routing import Mount
from wheelgraph import create_app
app = Starlette(routes=[Mount("/api", create_app())])
"""


def test_nor_do_they_hold_up_a_host_that_mounts_the_app(pypi, piwheels, tmp_path):
    pypi.announce("earlier 1.0")
    (tmp_path / "host.py").write_text(HOST)
    env = clean_environment(WHEELGRAPH_PYPI_URL=pypi.url, WHEELGRAPH_PIWHEELS_URL=piwheels.url)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        gateway, fd = Client(f"http://127.0.0.1:{listener.getsockname()[1]}/api"), listener.fileno()
        command = [sys.executable, "-m", "uvicorn", "host:app", "--fd", str(fd)]
        host = subprocess.Popen(command, cwd=tmp_path, env=env, pass_fds=[fd])
    try:
        with gateway.http, EventStream(gateway) as events, SocketStream(gateway):
            wait_for_subscribers(gateway, 2)
            host.send_signal(signal.SIGTERM)
            assert events.last_problem()["code"] == "SHUTTING_DOWN"
            wait_until(lambda: host.poll() is not None)
    finally:
        host.kill()
        host.wait()


def test_streams_are_counted_and_logged(serve):
    with serve("--log-format", "json") as gateway:
        with EventStream(gateway), SocketStream(gateway):
            wait_for_subscribers(gateway, 2)
        wait_for_subscribers(gateway, 0)
        scrape = Scrape(gateway)
    assert (scrape("requests_total", status="200"), scrape("errors_total")) == (2, 0)
    lines = [json.loads(line) for line in gateway.log.splitlines()]
    assert sorted(line["status"] for line in lines if line["path"] == "/graphql") == [101, 200]
