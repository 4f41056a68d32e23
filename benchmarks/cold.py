"""What is not in memory yet: large documents, many packages, growth, memory and stalls."""

import gc
import json
import math
import statistics
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from benchmarks.commands import start_up
from benchmarks.documents import HUGE, project_body, upstream
from benchmarks.inputs import inputs
from benchmarks.measuring import cpu_seconds, print_table, resident_mib, verdict
from benchmarks.resolution_growth import resolution_growth
from tests.support.gateways import codes, serving_process
from tests.support.parts import Parts
from wheelgraph import Settings

LATEST = "latestRelease { version }"
EVERY_FILE = (
    "releases(first: 1000, source: PYPI) { nodes { version "
    "files(source: PYPI) { filename size } } }"
)
PI = "compatibleWith: {preset: RPI_BOOKWORM_ARMV7}"
FILTERS = [
    f"latestRelease({PI}) {{ version }}",
    *(
        f"releases({arguments}) {{ totalCount nodes {{ version }} }}"
        for arguments in (
            PI,
            "includeYanked: false",
            "includePrereleases: false",
            'specifier: ">=0.1"',
            'publishedAfter: "2020-01-01"',
            "source: PIWHEELS",
            "orderBy: PUBLISHED_DESC",
        )
    ),
]
DEFAULTS = {name: field.default for name, field in Settings.model_fields.items()}


def ask(gateway, names, fields):
    query = f"query($n: [String!]!) {{ packages(names: $n) {{ {fields} }} }}"
    found = gateway.data(query, n=names)["packages"]
    if not all(found):
        raise SystemExit(f"{names[0]} and its like were not all found")


def cost(gateway, names, fields):
    """Server CPU and wall time, in seconds."""
    cpu, wall = cpu_seconds(gateway.process.pid), time.perf_counter()
    ask(gateway, names, fields)
    return cpu_seconds(gateway.process.pid) - cpu, time.perf_counter() - wall


def numbered(shape, count, start=0):
    return [f"{shape}-{number}" for number in range(start, start + count)]


def longest_wait(gateway, disturb):
    """The longest that a warm query takes while `disturb` runs, in seconds."""
    stop, waits = threading.Event(), []

    def keep_asking():
        while not stop.wait(0.002):
            waits.append(cost(gateway, ["sample-0"], LATEST)[1])

    gc.disable()  # A collection in this process would pass for a stall of the server.
    with ThreadPoolExecutor() as threads:
        asking = threads.submit(keep_asking)
        try:
            disturb()
        finally:
            stop.set()
            gc.enable()
        asking.result()
    return max(waits)


def large_document():
    body = project_body(HUGE)
    rows = []
    for compresses in (False, True):
        ours, theirs = [], []
        with upstream(compresses=compresses) as flags, serving_process(*flags) as gateway:
            ask(gateway, ["sample-0"], LATEST)
            for name in numbered(HUGE, 15):
                ours.append(cost(gateway, [name], LATEST)[0])
                started = time.process_time()
                parsed = json.loads(body)
                theirs.append(time.process_time() - started)
                del parsed
        mine, stock = statistics.median(ours), statistics.median(theirs)
        label = (
            f"Latest version of a cold {len(body) / 1e6:.1f} MB document"
            + ", sent gzipped" * compresses
        )
        found = (
            f"{mine * 1e3:.0f} ms CPU; `json.loads` {stock * 1e3:.0f} ms; {mine / stock:.2f} times"
        )
        rows.append([label, found, "1 or less", verdict(mine <= stock)])
    return rows


def fan_out():
    forced = math.ceil(500 / DEFAULTS["pypi_concurrency"]) * 0.05
    with upstream(0.05) as flags, serving_process(*flags) as gateway:
        ask(gateway, ["sample-x"], LATEST)
        wall = statistics.median(
            cost(gateway, numbered("sample", 500, n * 500), LATEST)[1] for n in range(5)
        )
    found = f"{wall:.2f} s; the cap forces {forced:.2f} s; {wall / forced:.2f} times"
    return [
        [
            "500 cold packages in one query, at 50 ms",
            found,
            "2 or less",
            verdict(wall <= 2 * forced),
        ]
    ]


def growth():
    def footprint(flags, shape, count, repeats):
        """Of one cold query, in a process of its own."""
        with serving_process(
            *flags, "--cache-size", "4096", "--response-cache-size", "0"
        ) as gateway:
            ask(gateway, numbered("sized-1-1", 40), EVERY_FILE)
            before = resident_mib(gateway.process.pid)
            cpu = [
                cost(gateway, numbered(shape, count, n * count), EVERY_FILE)[0]
                for n in range(repeats)
            ]
            return statistics.median(cpu), (resident_mib(gateway.process.pid) - before) / repeats

    rows = []
    with upstream() as flags:
        for label, small, large in [
            ("releases (100 to 1,000)", ("sized-100-5", 1), ("sized-1000-5", 1)),
            ("files (500 to 5,000)", ("sized-50-10", 1), ("sized-50-100", 1)),
            ("packages (50 to 500)", ("sized-5-4", 50), ("sized-5-4", 500)),
        ]:
            (cpu, memory), (more_cpu, more_memory) = (
                footprint(flags, *case, 15) for case in (small, large)
            )
            ratios = more_cpu / cpu, more_memory / memory
            found = "{:.1f} times the CPU, {:.1f} times the memory".format(*ratios)
            rows.append([f"Ten times the {label}", found, "12 or less", verdict(max(ratios) <= 12)])
    return rows


def memory():
    with upstream() as flags, serving_process(*flags) as gateway:
        at_start = peak = resident_mib(gateway.process.pid)
        for batch in range(100):
            ask(gateway, numbered("sample", 48, batch * 48), EVERY_FILE)
            ask(gateway, [f"sized-300-10-{batch}"], EVERY_FILE)
            ask(gateway, [f"{HUGE if batch % 4 == 0 else 'sized-50-10'}-{batch}"], EVERY_FILE)
            peak = max(peak, resident_mib(gateway.process.pid))
    allowed = at_start + 1.5 * (DEFAULTS["cache_size"] + DEFAULTS["response_cache_size"])
    found = f"{peak:.0f} MiB at most, from {at_start:.0f} at start-up"
    label = "Resident memory over 5,000 packages, 25 of 14 MB and 100 of 2 MB among them"
    return [[label, found, f"{allowed:.0f} MiB or less", verdict(peak <= allowed)]]


def stalls():
    def take_in(gateway):
        for name in numbered(HUGE, 10):
            ask(gateway, [name], "releases(source: PYPI, includeYanked: false) { totalCount }")

    def render(gateway):
        for name in ("prose-md-1000-0", "prose-rst-300-0"):
            ask(gateway, [name], "descriptionHtml")

    def run_away(gateway):
        query = (
            '{ package(name: "sample-0") {'
            + "releases { nodes { package {" * 6
            + "name"
            + "}}}" * 6
            + "}}"
        )
        if codes(gateway.ask(query)) != ["LIMIT_EXCEEDED"]:
            raise SystemExit("the cycle was not stopped")

    rows = []
    with (
        upstream(compresses=True) as flags,
        serving_process(*flags, "--response-cache-size", "0") as gateway,
    ):
        ask(gateway, ["sample-0"], LATEST)
        for label, disturb in [
            ("ten 14 MB documents are taken in and wholly decoded", take_in),
            ("1 MB of Markdown and 300 kB of reStructuredText are rendered", render),
            ("a cycle runs into the limit on objects", run_away),
        ]:
            wait = longest_wait(gateway, partial(disturb, gateway))
            rows.append(
                [
                    f"Longest warm query while {label}",
                    f"{wait * 1e3:.0f} ms",
                    "100 ms or less",
                    verdict(wait <= 0.1),
                ]
            )
    return rows


def filters():
    def growth_of(gateway, small, large, number, fields):
        """The median over pairs of cold packages, so that the machine's drift cancels out."""
        pairs = zip(numbered(small, 9, number * 9), numbered(large, 9, number * 9), strict=True)
        return statistics.median(
            cost(gateway, [more], fields)[0] / cost(gateway, [less], fields)[0]
            for less, more in pairs
        )

    def ask_each(gateway, shape, times):
        for name, fields in zip(numbered(shape, len(FILTERS), 1000), FILTERS, strict=True):
            times.append(cost(gateway, [name], fields)[1])

    rows = []
    with upstream() as flags, serving_process(*flags, "--response-cache-size", "0") as gateway:
        for fields in FILTERS:
            ask(gateway, ["sample-0"], fields)
        for releases, files in ((2000, 10), (250, 40)):
            small, large = f"sized-{releases // 10}-{files}", f"sized-{releases}-{files}"
            ratio = max(growth_of(gateway, small, large, *each) for each in enumerate(FILTERS))
            times = []
            ask(gateway, ["sample-0"], LATEST)
            wait = longest_wait(gateway, partial(ask_each, gateway, large, times))
            label = f"The filters, on a cold package of {releases:,} releases of {files} files"
            found = (
                f"{max(times) * 1e3:.0f} ms at most; ten times the releases take {ratio:.1f} times "
                f"the CPU; a warm query waits {wait * 1e3:.0f} ms"
            )
            rows.append([label, found, "12 times; 100 ms", verdict(ratio <= 12 and wait <= 0.1)])
    return rows


def new_texts():
    with upstream() as flags, serving_process(*flags) as gateway:
        names = numbered("sample", 200)
        ask(gateway, names, LATEST)
        before = cpu_seconds(gateway.process.pid)
        for name in names:
            gateway.data(f'{{ package(name: "{name}") {{ name summary {LATEST} }} }}')
        each = (cpu_seconds(gateway.process.pid) - before) / len(names)
    label = "SMALL with its name inline, so that each text is new"
    return [[label, f"{each * 1e3:.1f} ms CPU", "none", ""]]


def deferred():
    query = (
        f"query($n: String!) {{ package(name: $n) {{ name summary ... @defer {{ {LATEST} }} }} }}"
    )
    with upstream() as flags, serving_process(*flags) as gateway:
        names = numbered("sample", 200)
        for _ in range(2):  # The first round fetches and plans.
            before = cpu_seconds(gateway.process.pid)
            for name in names:
                with Parts(gateway, query, n=name) as parts:
                    assert len(parts.rest()) == 2
        each = (cpu_seconds(gateway.process.pid) - before) / len(names)
    label = "SMALL with its version deferred, in two parts"
    return [[label, f"{each * 1e3:.1f} ms CPU", "none", ""]]


PARTS = {
    part.__name__: part
    for part in (
        large_document,
        fan_out,
        growth,
        inputs,
        memory,
        stalls,
        filters,
        new_texts,
        deferred,
        resolution_growth,
        start_up,
    )
}


def report(names):
    rows = [row for name in names for row in PARTS[name]()]
    print_table("Cold paths", ["What", "Measured", "Target", ""], rows)
