"""The soak of a small container: full caches, and every helper process at work, in 512 MiB."""

import itertools
import json
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import httpx

from benchmarks.names import invent_corpus
from tests.interop.cache.servers import Valkey
from tests.soak.full_index import full_index
from tests.soak.memory_limit import memory_by_process, memory_limit
from tests.support import costly
from tests.support.gateways import serving_process
from tests.support.metrics import Scrape

LIMIT = 512
SETTINGS = {
    "WHEELGRAPH_CACHE_SIZE": "32",
    "WHEELGRAPH_RESPONSE_CACHE_SIZE": "8",
    "WHEELGRAPH_MAX_REQUEST_MEMORY": "48",
    "WHEELGRAPH_MAX_UPSTREAM_SIZE": "64",
}
"""Those of docs/operations.md and of the Kubernetes manifest."""

_SECONDS_BEFORE_SEARCHING = 15
_LONGEST_BUILD = 600
_FULL = 0.8
_TEXTS_TO_FILL_THE_PLANS = 150
_RELEASES = """query($n: [String!]!) { packages(names: $n) {
  summary releases(first: 50) { nodes { version files { filename url sha256 } } }
} }"""
_SEARCH = """query($t: String!) { searchPackages(text: $t, first: 20) {
  nodes { name summary monthlyDownloads } suggestions { name } isComplete
} }"""


def _releases(number):
    return _RELEASES, {"n": [f"real-{number * 10 + n}" for n in range(10)]}, b".whl"


def _new_text(number):
    fields = costly.aliases(50, "latestRelease { version files { url } }")
    return f'query N{number} {{ package(name: "base") {{ {fields} }} }}', {}, b".whl"


def _description(word, expected=b"<em>words"):
    return lambda number: (costly.DESCRIPTIONS, {"n": [f"{word}-{number}"]}, expected)


def _audit(number):
    hashes = "".join(f" --hash=sha256:{n:064}" for n in range(10))
    pins = "".join(f"pinned-{number * 50 + n}==1.19{hashes}\n" for n in range(300))
    return costly.AUDIT, {"t": pins + f"base==1.0{hashes}"}, b'"vulnerableCount":0'


# Each client: how it makes a query, its variables and a part of the answer, and its pause.
CLIENTS = {
    "lists": (_releases, 0.5),
    "new-texts": (_new_text, 1),
    "markdown": (_description("markdown"), 0.5),
    "rst": (_description("rst"), 0.5),
    # On a busy machine, these run out of time and come as plain text.
    "long-descriptions": (_description("long", b"words"), 3),
    "audits": (_audit, 3),
}


class Traffic:
    """Clients with a token each, so that all the processes for descriptions can be in use."""

    def __init__(self, gateway, corpus):
        self._gateway, self._corpus = gateway, corpus
        self._stop, self._is_indexed = threading.Event(), threading.Event()
        self._numbers = itertools.count()
        self.answers = Counter()
        self.most_memory = []
        self.misses = []

    def run(self, seconds):
        """Goes on for so long after the index has all the names."""
        self._fill_caches()
        with ThreadPoolExecutor(len(CLIENTS) + 1) as threads:
            clients = [threads.submit(self._keep_asking, name) for name in CLIENTS]
            try:
                # The builder meets helpers that have already grown, as in a daily refresh.
                self._watch_memory(_SECONDS_BEFORE_SEARCHING, until=self._stop)
                clients.append(threads.submit(self._keep_searching))
                self._watch_memory(_LONGEST_BUILD, until=self._is_indexed)
                self._watch_memory(seconds, until=self._stop)
            finally:
                self._stop.set()
            for each in clients:
                each.result()
        if not self._is_indexed.is_set():
            self.misses.append("the search index was never complete")

    def _fill_caches(self):
        sizes = {"documents": "CACHE_SIZE", "responses": "RESPONSE_CACHE_SIZE"}
        for cache, setting in sizes.items():
            full = _FULL * int(SETTINGS[f"WHEELGRAPH_{setting}"]) * 2**20
            while Scrape(self._gateway)("cache_size_bytes", cache=cache) < full and not self.misses:
                self._ask("lists", *_releases(next(self._numbers)))
        for _ in range(_TEXTS_TO_FILL_THE_PLANS):
            self._ask("new-texts", *_new_text(next(self._numbers)))

    def _ask(self, client, query, variables, expected):
        headers = {"authorization": f"Bearer {client}"}
        try:
            reply = self._gateway.post({"query": query, "variables": variables}, headers=headers)
        except httpx.TransportError as error:
            self._stop.set()
            self.misses.append(f"{client}: the connection broke: {error!r}")
            return b""
        self.answers[client] += 1
        if reply.json().keys() != {"data"} or expected not in reply.content:
            self.misses.append(f"{client}: {reply.text[:200]} … {reply.text[-200:]}")
        return reply.content

    def _keep_asking(self, client):
        make, pause = CLIENTS[client]
        while not self._stop.wait(pause):
            self._ask(client, *make(next(self._numbers)))

    def _keep_searching(self):
        for name, _ in itertools.cycle(self._corpus.ranking):
            if b'"isComplete":true' in self._ask("searches", _SEARCH, {"t": name[:6]}, b'"name"'):
                self._is_indexed.set()
            if self._stop.wait(0.5):
                return

    def _watch_memory(self, seconds, until):
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline and not until.wait(0.05) and not self._stop.is_set():
            now = memory_by_process(self._gateway.process.pid)
            self.most_memory = max(self.most_memory, now, key=_total)


def _total(memory):
    return sum(mib for _, mib in memory)


def run(seconds, extra_flags=()):
    """Prints a report, and returns whether the part passed."""
    corpus = invent_corpus()
    env = SETTINGS | {"WHEELGRAPH_API_TOKENS": ",".join([*CLIENTS, "searches"])}
    with (
        tempfile.TemporaryFile("a+") as log,
        full_index(corpus) as flags,
        Valkey("--maxmemory", "128mb", "--maxmemory-policy", "allkeys-lru") as valkey,
        memory_limit(LIMIT) as cgroup,
    ):
        flags += [*valkey.flags, "--log-format=json", *extra_flags]
        join = cgroup and cgroup.join
        with serving_process(*flags, env=env, stderr=log, preexec_fn=join) as gateway:
            (traffic := Traffic(gateway, corpus)).run(seconds)
        if cgroup and cgroup.kills:
            traffic.misses.insert(0, f"the kernel killed {cgroup.kills} of its processes")
        log.seek(0)
        traffic.misses += [line for line in log if json.loads(line)["level"] != "info"]
    _report(traffic, is_enforced=cgroup is not None)
    return not traffic.misses


def _report(traffic, *, is_enforced):
    print(f"\nAnswers: {', '.join(f'{n:,} {name}' for name, n in traffic.answers.items())}")
    way = "A cgroup enforced" if is_enforced else "No cgroup could be made, so nothing enforced"
    print(f"{way} the limit of {LIMIT} MiB.")
    parts = ", ".join(f"{name} {mib:.0f}" for name, mib in traffic.most_memory)
    print(
        f"The sum of the PSS was at most {(most := _total(traffic.most_memory)):.0f} MiB: {parts}"
    )
    if most > LIMIT:
        traffic.misses.append(f"that is over {LIMIT} MiB")
    print(*traffic.misses[:20], "FAILED" if traffic.misses else "Passed", sep="\n")
