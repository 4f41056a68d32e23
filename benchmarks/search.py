"""Search over 900,000 invented names: its cost, its first build, and what it finds."""

import gc
import random
import statistics
import tempfile
import time
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path

import psutil
from packaging.utils import canonicalize_name

from benchmarks import warm
from benchmarks.cold import longest_wait
from benchmarks.documents import answer
from benchmarks.measuring import cpu_seconds, print_table, resident_mib_with_children, verdict
from benchmarks.names import invent_corpus, slip
from tests.support.gateways import serving_process
from tests.support.indexes import PyPI
from tests.support.outside import Ecosystems, Ranking

SEARCH = """query ($text: String!) { searchPackages(text: $text, first: 20) {
  nodes { name summary monthlyDownloads } suggestions { name } isComplete
} }"""
TEXTS_OF_EACH_KIND = 1000
GIT_TAGS = (1000, 400, 200, 100, 80, 60, 30, 20, 10, 0)
"""The tags in ecosyste.ms's records, in turn. They make a page of 100 about 12 MiB."""


@contextmanager
def sources(corpus):
    """Stand-ins that serve the corpus, and the flags that aim a gateway at them."""
    with PyPI() as pypi, Ranking() as ranking, Ecosystems() as ecosystems:
        pypi.fallback = answer
        pypi.put_names(corpus.names)
        ranking.publish(downloads := dict(corpus.ranking))
        for each, tags in zip(corpus.descriptions, cycle(GIT_TAGS)):
            count = downloads[each.name]
            ecosystems.publish(
                each.name, each.summary, keywords=each.keywords, downloads=count, tags=tags
            )
        yield [
            *("--pypi-url", pypi.url, "--piwheels-url", pypi.url),
            *("--ranking-url", ranking.file_url, "--ecosystems-url", ecosystems.url),
        ]


def search(gateway, text):
    return gateway.data(SEARCH, text=text)["searchPackages"]


def texts_to_search(corpus, rng):
    """Beginnings of names, words of summaries and names with a slip, in equal shares."""
    names = [name for name, _ in rng.choices(corpus.ranking, k=TEXTS_OF_EACH_KIND)]
    words = [each.summary.split() for each in rng.choices(corpus.descriptions, k=len(names))]
    return [
        *(name[: rng.randint(1, 10)] for name in names),
        *(" ".join(rng.sample(some, min(rng.randint(1, 3), len(some)))) for some in words),
        *(slip(name, rng) for name in names),
    ]


def small_query_cpu(gateway):
    """In seconds, under the load of the warm comparison."""
    bodies = warm.request_bodies()["SMALL"]
    for body in bodies:
        warm.answer(gateway, body)
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "bodies")).write_text("\n".join(bodies) + "\n")
        return statistics.median(warm.load(gateway, path, 1)[0] for _ in range(5)) / 1e6


def first_build(gateway):
    times = []

    def search_until_complete():
        started = time.perf_counter()
        while not search(gateway, "client")["isComplete"]:
            times.append(time.perf_counter() - started)
            time.sleep(0.2)
        times.append(time.perf_counter() - started)

    wait = longest_wait(gateway, search_until_complete)
    return [
        ["The first search", f"{times[0]:.1f} s; complete after {times[-1]:.0f} s", "none", ""],
        [
            "Longest warm query while the index is built",
            f"{wait * 1e3:.0f} ms",
            "100 ms or less",
            verdict(wait <= 0.1),
        ],
    ]


def cost(gateway, texts):
    server = psutil.Process(gateway.process.pid)
    pids = [server.pid, *(child.pid for child in server.children(recursive=True))]
    small, samples = small_query_cpu(gateway), []
    for text in texts:
        before = sum(map(cpu_seconds, pids))
        search(gateway, text)
        samples.append(sum(map(cpu_seconds, pids)) - before)
    small = (small + small_query_cpu(gateway)) / 2
    median, worst = statistics.median(samples), statistics.quantiles(samples, n=100)[-1]
    found = f"{worst * 1e3:.1f} ms, or {worst / small:.0f} SMALL; median {median * 1e3:.1f} ms"
    label = "Server CPU for 20 hits and the suggestions, 99th percentile"
    return [[label, found, "100 SMALL or less", verdict(worst <= 100 * small)]]


def quality(gateway, corpus, rng):
    def names(text, field):
        return [each["name"] for each in search(gateway, text)[field]]

    popular = [canonicalize_name(name) for name, _ in corpus.ranking]
    shares = {
        "The top 200 that are among the first ten hits for their first five letters": [
            name in names(name[:5], "nodes")[:10] for name in popular[:200]
        ],
        "The top 1,000 that are the first suggestion for their name with one slip": [
            names(slip(name, rng), "suggestions")[:1] == [name] for name in popular[:1000]
        ],
    }
    return [
        [label, f"{(share := statistics.mean(found)):.1%}", "90% or more", verdict(share >= 0.9)]
        for label, found in shares.items()
    ]


def report(corpus=None):
    corpus, rng = corpus or invent_corpus(), random.Random(0)
    with sources(corpus) as flags, serving_process(*flags, "--response-cache-size=0") as gateway:
        gc.freeze()  # Collecting the corpus would count as a wait for the gateway.
        small_query_cpu(gateway)
        before = resident_mib_with_children(gateway.process.pid)
        rows = first_build(gateway) + quality(gateway, corpus, rng)
        rows += cost(gateway, texts_to_search(corpus, rng))
        added = resident_mib_with_children(gateway.process.pid) - before
    label = "Resident memory that search adds to a worker and its helper processes"
    rows.append([label, f"{added:.0f} MiB", "100 MiB or less", verdict(added <= 100)])
    print_table(
        f"Search over {len(corpus.names):,} names", ["What", "Measured", "Target", ""], rows
    )
