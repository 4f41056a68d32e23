"""Subscribers over server-sent events and over WebSocket, with the same few methods."""

import json
from contextlib import ExitStack

from websockets.sync.client import connect

from tests.support.gateways import wait_until
from tests.support.indexes import FEED
from tests.support.metrics import Scrape

RELEASES = """subscription($names: [String!]) {
    releasePublished(names: $names) { packageName version }
}"""


class _Subscriber(ExitStack):
    def titles(self, count):
        """The name and the version in each of the next events, which must have no errors."""
        events = [self.next() for _ in range(count)]
        assert all(event.keys() == {"data"} for event in events), events
        return ["{packageName} {version}".format(**e["data"]["releasePublished"]) for e in events]

    def problem(self):
        """The extensions and the message of the next event's only error."""
        [error] = self.next()["errors"]
        return {**error["extensions"], "message": error["message"]}


class EventStream(_Subscriber):
    def __init__(self, gateway, query=RELEASES, *, headers=None, **variables):
        super().__init__()
        body = {"query": query, "variables": variables}
        headers = {"accept": "text/event-stream", **(headers or {})}
        request = gateway.http.stream("POST", gateway.url, json=body, headers=headers, timeout=30)
        self.response = self.enter_context(request)
        self.lines = self.response.iter_lines()

    @property
    def is_open(self):
        """Whether the stream starts with the comment that shows that it has subscribed."""
        return next(self.lines) == ":"

    def next(self):
        """The next response, or None at the end."""
        data = next(line for line in self.lines if line.startswith("data:"))
        return json.loads(data.removeprefix("data:") or "null")

    def last_problem(self):
        problem = self.problem()
        assert self.next() is None
        return problem


class Socket(ExitStack):
    """A connection on which nothing has been sent yet."""

    def __init__(self, gateway, subprotocols=("graphql-transport-ws",), **options):
        super().__init__()
        url = gateway.url.replace("http", "ws", 1)
        options |= {"proxy": None, "compression": None, "close_timeout": 0.2}
        self.socket = self.enter_context(connect(url, subprotocols=subprotocols, **options))

    def send(self, kind, **members):
        self.socket.send(json.dumps({"type": kind, **members}))

    def receive(self):
        return json.loads(self.socket.recv(30))

    def initialize(self, **payload):
        self.send("connection_init", payload=payload)
        assert self.receive() == {"type": "connection_ack"}
        return self


class SocketStream(Socket, _Subscriber):
    def __init__(self, gateway, query=RELEASES, *, headers=None, **variables):
        super().__init__(gateway)
        self.initialize(**headers or {})
        self.send("subscribe", id="1", payload={"query": query, "variables": variables})

    def next(self):
        message = self.receive()
        self.has_failed = message["type"] == "error"
        return {"errors": message["payload"]} if self.has_failed else message.get("payload")

    def last_problem(self):
        problem = self.problem()
        assert self.has_failed
        return problem


TRANSPORTS = [EventStream, SocketStream]


def wait_for_subscribers(gateway, count):
    wait_until(lambda: Scrape(gateway)("subscriptions") == count)


def wait_for_a_reading(pypi):
    """Waits until the gateway has dealt with the feed as it is now."""
    before = pypi.paths.count(FEED)
    wait_until(lambda: pypi.paths.count(FEED) >= before + 2)
