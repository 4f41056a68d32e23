"""Clients that keep asking, in each of the ways that a query can be sent."""

import hashlib
import http.client
import json
import random
import threading
import time
import traceback
from collections import Counter, defaultdict
from contextlib import closing, contextmanager
from urllib.parse import urlencode, urlsplit

from tests.soak.checks import SERVER_ERROR, WRONG, judge
from tests.soak.questions import DETAILS, RELEASES, SUMMARY, Question
from tests.soak.world import CACHED
from tests.support.gateways import codes


class Tally:
    def __init__(self):
        self.counts = Counter()
        self.misses = Counter()
        self.examples = defaultdict(list)
        self.seconds = defaultdict(list)
        self.phase = "warming up"
        self._lock = threading.Lock()

    def answered(self, kind, seconds, response):
        outcome = "whole"
        if notes := response.get("extensions", {}).get("warnings"):
            outcome = "stale" if all(note["code"] == "STALE" for note in notes) else "partial"
        with self._lock:
            self.counts["partial" if "errors" in response else outcome] += 1
            self.seconds[kind].append(seconds)

    def miss(self, kind, detail):
        with self._lock:
            self.misses[kind] += 1
            if len(self.examples[kind]) < 3:
                self.examples[kind].append(f"during {self.phase}: {str(detail)[:1500]}")


class Connection:
    """`http.client`, as httpx would cost more than the gateway that it drives."""

    def __init__(self, replica):
        self._http = http.client.HTTPConnection(urlsplit(replica.url).netloc, timeout=70)

    def post(self, body):
        return self._exchange("POST", "/graphql", json.dumps(body).encode())

    def get(self, body):
        given = {k: v if isinstance(v, str) else json.dumps(v) for k, v in body.items()}
        return self._exchange("GET", f"/graphql?{urlencode(given)}", None)

    def batch(self, body):
        first, second = self.post([{"query": "{ __typename }"}, body])
        return second if first == {"data": {"__typename": "Query"}} else first

    def persisted(self, body):
        digest = hashlib.sha256(body["query"].encode()).hexdigest()
        named = {"extensions": {"persistedQuery": {"version": 1, "sha256Hash": digest}}}
        response = self.get({"variables": body["variables"], **named})
        is_unknown = codes(response) == ["PERSISTED_QUERY_NOT_FOUND"]
        return self.post(body | named) if is_unknown else response

    def _exchange(self, method, target, content):
        self._http.request(method, target, content, {"content-type": "application/json"})
        response = self._http.getresponse()
        body = response.read()
        if response.status != 200:
            raise http.client.HTTPException(response.status, body)
        return json.loads(body)

    def close(self):
        self._http.close()


def _cached(_world, chance):
    names = chance.sample(CACHED, chance.choice([1, 1, 1, 5]))
    return Question(names, chance.choice([SUMMARY, RELEASES, DETAILS]))


def _cold(world, chance):
    name = world.absent_name() if chance.random() < 0.2 else world.cold_name()
    return Question([name], chance.choice([SUMMARY, RELEASES]))


def _large(world, chance):
    names = [*CACHED, world.absent_name(), *(world.cold_name() for _ in range(100))]
    chance.shuffle(names)
    return Question(names, chance.choice([SUMMARY, RELEASES]))


CLIENTS = [("cached", _cached, 0.01)] * 4 + [("cold", _cold, 0.1)] * 6 + [("large", _large, 3)]
"""The kind of each, its maker of questions, and its pause between two."""


def check(world, tally, kind, question, send):
    """Asks and judges. Returns the response if there was one."""
    asked_at = time.monotonic()
    try:
        response = send(question.body)
    except (OSError, http.client.HTTPException) as error:
        send.__self__.close()
        return tally.miss(SERVER_ERROR, repr(error))
    tally.answered(kind, time.monotonic() - asked_at, response)
    if verdict := judge(world, question, asked_at, response):
        tally.miss(verdict, f"{question.names[:5]} {json.dumps(response)}")
    return response


def _keep_asking(world, tally, replicas, number, stop):
    kind, make_question, pause = CLIENTS[number]
    chance = random.Random(number)
    with closing(Connection(replicas[0])) as first, closing(Connection(replicas[1])) as second:
        while not stop.wait(pause):
            question = make_question(world, chance)
            # Each question goes to both, so that the second can take what the first has shared.
            for connection in chance.sample([first, second], 2):
                way = chance.choice(["post", "post", "get", "batch", "persisted"])
                try:
                    check(world, tally, kind, question, getattr(connection, way))
                except Exception:
                    tally.miss(WRONG, traceback.format_exc())


@contextmanager
def traffic(world, tally, replicas):
    stop = threading.Event()
    threads = [
        threading.Thread(target=_keep_asking, args=(world, tally, replicas, number, stop))
        for number in range(len(CLIENTS))
    ]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stop.set()
        for thread in threads:
            thread.join()
