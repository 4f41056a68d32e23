"""The soak of a crowd: a polite client beside careless and greedy ones, on default settings."""

import itertools
import json
import subprocess
import sys
import tempfile
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from statistics import quantiles
from urllib.parse import urlsplit

import psutil

from tests.soak import checks
from tests.soak.endless_index import endless_index
from tests.support import costly
from tests.support.gateways import serving_process
from tests.support.metrics import Scrape
from tests.support.sockets import RawClient, post

MEMORY_CAP = 1024
REQUESTS_PER_CONNECTION = 50


def _warm(number):
    # Every second one has a variable that is never read, which the response cache cannot know.
    request = post(costly.SUMMARIES, n=[f"small-p{number % 10}"], unread=number % 2 and number)
    return request, b"in a line"


def _new_text(number):
    text = (
        f'query N{number} {{ package(name: "small-p0") {{ summary latestRelease {{ version }} }} }}'
    )
    return post(text), b"in a line"


def _description(number):
    return post(costly.DESCRIPTIONS, n=[f"readme-p{number}"]), b"<h2"


def _audit(number):
    text = "".join(f"small-p{n}==1.0  # {number}\n" for n in range(10))
    return post(costly.AUDIT, t=text), b'"vulnerableCount":0'


# Each kind of polite request: how to make one, the pause after it, and its target, in seconds.
KINDS = {
    "warm queries": (_warm, 0.02, 0.1),
    "new texts": (_new_text, 0.25, 1),
    "descriptions": (_description, 0.25, 1),
    "small audits": (_audit, 0.25, 1),
}


class Crowd:
    def __init__(self, gateway):
        self._gateway = gateway
        self._stop = threading.Event()
        self.seconds = defaultdict(list)
        self.server_memory, self.all_memory = [], []
        self.misses = []

    def run(self, seconds, habits):
        """Returns what each greedy client got."""
        self._warm_up()
        port = urlsplit(self._gateway.root).port
        command = [sys.executable, "-m", "tests.soak.greedy", str(port), *habits]
        with (
            subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as greedy,
            ThreadPoolExecutor() as threads,
        ):
            polite = [threads.submit(self._keep_asking, kind) for kind in KINDS]
            try:
                self._watch_memory(time.monotonic() + seconds)
            finally:
                self._stop.set()
            for each in polite:
                each.result()
            return json.loads(greedy.communicate()[0])

    def _warm_up(self):
        """Fills the caches, so that any later growth is not theirs."""
        held = 0
        for batch in itertools.count():
            self._gateway.data(costly.SUMMARIES, n=[f"large-w{batch}-{n}" for n in range(100)])
            before, held = held, Scrape(self._gateway)("cache_size_bytes", cache="documents")
            if held <= before:
                break
        for number in range(80):
            self._gateway.data(costly.large_answer("wordy-0", 2), unread=number)
        with RawClient(self._gateway) as client:
            for number, (make, _, _) in itertools.product(range(-10, 0), KINDS.values()):
                client.send(make(number)[0]).read()

    def _keep_asking(self, kind):
        (make, pause, _), numbers = KINDS[kind], itertools.count()
        while not self._stop.is_set():
            started = time.monotonic()  # Connecting counts towards the first request.
            try:
                with RawClient(self._gateway) as client:
                    for number in itertools.islice(numbers, REQUESTS_PER_CONNECTION):
                        request, expected = make(number)
                        reply = client.send(request).read()
                        self.seconds[kind].append(time.monotonic() - started)
                        if reply.json().keys() != {"data"} or expected not in reply.body:
                            self.misses.append(f"{kind}: {reply.status} {reply.body[:200]}")
                        if self._stop.wait(pause):
                            return
                        started = time.monotonic()
            except (OSError, IndexError) as error:
                self.misses.append(f"{kind}: the connection broke: {error!r}")
                self._stop.wait(1)

    def _watch_memory(self, until):
        """Kills the server past the cap, as a container would, counting its child processes."""
        server = psutil.Process(self._gateway.process.pid)
        while time.monotonic() < until:
            sizes = []
            for process in (server, *server.children()):
                with suppress(psutil.NoSuchProcess):
                    sizes.append(process.memory_info().rss / 2**20)
            self.server_memory.append(sizes[0])
            self.all_memory.append(sum(sizes))
            if sum(sizes) > MEMORY_CAP:
                self.misses.append(f"the server took {sum(sizes):.0f} MiB, and was killed")
                return server.kill()
            time.sleep(0.1)
        return None


def run(seconds, habits=(), extra_flags=()):
    """Prints a report, and returns whether the part passed."""
    with (
        tempfile.TemporaryFile("a+") as log,
        endless_index() as flags,
        serving_process(*flags, *extra_flags, stderr=log) as gateway,
    ):
        crowd = Crowd(gateway)
        outcomes = crowd.run(seconds, habits)
        gateway.process.terminate()
        status = gateway.process.wait(90)
        log.seek(0)
        if (logged := log.read()) or status:
            crowd.misses.append(f"the server ended with {status}, and logged: {logged[:3000]}")
    _report(crowd, outcomes)
    return not crowd.misses


def _report(crowd, outcomes):
    print("\nWhat each greedy client got:")
    for name, counts in outcomes.items():
        print(f"  {name}: {', '.join(f'{n:,} {outcome}' for outcome, n in counts.items())}")
        if not counts:
            crowd.misses.append(f"{name} never finished a request")
    for kind, (_, _, target) in KINDS.items():
        cuts = quantiles(times := crowd.seconds[kind], n=100, method="inclusive")
        print(
            f"{len(times):,} polite {kind}: median {cuts[49] * 1000:.0f} ms, "
            f"99% {cuts[98] * 1000:,.0f} ms, longest {max(times) * 1000:,.0f} ms"
        )
        if cuts[98] >= target:
            crowd.misses.append(f"{kind} miss their 99th percentile of {target * 1000:,.0f} ms")
    early, late = checks.growth(crowd.server_memory)
    most = max(crowd.all_memory)
    print(f"server: {early:.0f} MiB, then {late:.0f} MiB; with its children at most {most:.0f}")
    if not checks.is_flat(crowd.server_memory):
        step = len(crowd.server_memory) // 20 or 1
        crowd.misses.append(f"memory grew: {[*map(round, crowd.server_memory[::step])]} MiB")
    print(*crowd.misses[:20], "FAILED" if crowd.misses else "Passed", sep="\n")
