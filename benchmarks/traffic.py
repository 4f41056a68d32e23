"""Traffic as a public gateway gets it: 3,000 packages, of which a few are asked about most."""

import http.client
import json
import random
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path

import httpx

from benchmarks.cold import DEFAULTS
from benchmarks.documents import ROOT, upstream
from benchmarks.measuring import (
    cpu_seconds_with_children,
    print_table,
    resident_mib_with_children,
    verdict,
)
from tests.support.gateways import serving_process

RELEASE = "53edf44"
NAMES = [f"real-{number}" for number in range(3000)]
QUERY = """query ($name: String!) { package(name: $name) {
  summary
  latestRelease { files { filename size url sha256 } }
  releases(first: 5) { nodes { version publishedAt } }
} }"""
CONNECTIONS = 8
ROUNDS = 5
REQUESTS_IN_A_ROUND = 3000
NAMES_IN_A_TURN = 300


def _zipf(seed):
    weights = [1 / rank for rank in range(1, len(NAMES) + 1)]
    return random.Random(seed).choices(NAMES, weights, k=REQUESTS_IN_A_ROUND)


def _ask(gateway, names):
    """The answers by name, and the CPU seconds that they took the server and its children."""

    def ask_each(share):
        with closing(
            http.client.HTTPConnection(gateway.root.removeprefix("http://"))
        ) as connection:
            for name in share:
                body = json.dumps({"query": QUERY, "variables": {"name": name}}).encode()
                connection.request("POST", "/graphql", body, {"content-type": "application/json"})
                answers[name] = connection.getresponse().read()

    answers, before = {}, cpu_seconds_with_children(gateway.process.pid)
    with ThreadPoolExecutor(CONNECTIONS) as threads:
        list(threads.map(ask_each, (names[n::CONNECTIONS] for n in range(CONNECTIONS))))
    cpu = cpu_seconds_with_children(gateway.process.pid) - before
    if not all(json.loads(answer).keys() == {"data"} for answer in answers.values()):
        raise SystemExit("a query failed")
    return answers, cpu


def _released_code(folder):
    archive = subprocess.check_output(["git", "archive", RELEASE, "gateway", "schema"], cwd=ROOT)
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    return {"PYTHONPATH": f"{folder / 'gateway'}:{folder / 'schema'}"}


def _requests(flags):
    """Since the last call: the most for one document, and all. Then the documents' average size."""
    return httpx.get(f"{flags[1]}/most-requests", trust_env=False).json()


def _against_the_release(flags, folder):
    released, uncached = _released_code(folder), ["--response-cache-size", "0"]
    with ExitStack() as stack:
        servers = [
            stack.enter_context(serving_process(*flags, *more, env=env))
            for more, env in (([], None), (uncached, None), ([], released))
        ]
        pid = servers[0].process.pid
        at_start = peak = resident_mib_with_children(pid)
        first, cpu, fetches = [0.0] * 3, [0.0] * 3, [0] * 3
        # Every name once, the least popular first, and then a round that is not counted. The
        # servers take turns, so that the machine's drift cancels out.
        cold = [NAMES[::-1][n : n + NAMES_IN_A_TURN] for n in range(0, len(NAMES), NAMES_IN_A_TURN)]
        for number, names in enumerate([*cold, *map(_zipf, range(ROUNDS + 1))], -len(cold)):
            agreed = None
            for index, server in enumerate(servers):
                answers, seconds = _ask(server, names)
                if answers != (agreed := agreed or answers):
                    raise SystemExit("the servers' answers differ")
                _, total, average = _requests(flags)
                if number < 0:
                    first[index] += seconds / len(NAMES) * 1e3
                elif number > 0:
                    cpu[index] += seconds / (ROUNDS * len(names)) * 1e6
                    fetches[index] += total
            peak = max(peak, resident_mib_with_children(pid))
    allowed = at_start + 1.5 * (DEFAULTS["cache_size"] + DEFAULTS["response_cache_size"])
    return [
        [
            f"CPU for each request, with documents of {average / 1000:.0f} kB on average",
            f"{cpu[0]:.0f} µs; {RELEASE} {cpu[2]:.0f} µs",
            "none",
            "",
        ],
        ["The same, response cache off", f"{cpu[1]:.0f} µs", "none", ""],
        [
            "CPU for a package's first request, the disk included",
            f"{first[0]:.1f} ms; {RELEASE} {first[2]:.1f} ms; {first[0] / first[2]:.2f} times",
            "0.6 or less",
            verdict(first[0] <= 0.6 * first[2]),
        ],
        [
            f"Documents fetched again in those {ROUNDS * REQUESTS_IN_A_ROUND:,} requests",
            fetches[0],
            "0",
            verdict(fetches[0] == 0),
        ],
        [
            "Resident memory",
            f"{peak:.0f} MiB at most, from {at_start:.0f} at start-up",
            f"{allowed:.0f} MiB or less",
            verdict(peak <= allowed),
        ],
    ]


def _across_a_restart(flags, folder):
    for seed in range(2):
        with serving_process(*flags, "--workers", 2, "--cache-dir", folder / "cache") as gateway:
            _ask(gateway, _zipf(seed) + NAMES)
    most, total, _ = _requests(flags)
    label = "Requests for each document, with two workers and a restart"
    return [[label, f"{most} at most, over {total:,} requests", "1", verdict(most == 1)]]


def report():
    with upstream(module="benchmarks.realistic") as flags, tempfile.TemporaryDirectory() as folder:
        rows = _against_the_release(flags, Path(folder)) + _across_a_restart(flags, Path(folder))
    print_table("Real traffic", ["What", "Measured", "Target", ""], rows)
