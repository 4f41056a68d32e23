"""Bodies that hang, drip, break off, never end or compress too well."""

import gc
import gzip
import tracemalloc
import zlib

import pytest

from tests.gateway.sources.asking import MANY, failure, is_served, publish_many
from tests.support.gateways import codes, wait_until
from tests.support.indexes import metadata_text, release, wheel
from tests.support.standin import Resource

MIB = 2**20
ROUTE = "/pypi/demo/json"

pytestmark = pytest.mark.usefixtures("quick_retries")


@pytest.fixture
def body(pypi):
    pypi.publish("demo", description="x" * MIB)
    del pypi.routes["/simple/demo/"]
    return pypi.routes[ROUTE].body


@pytest.mark.parametrize(
    ("fault", "settings", "reason", "requests"),
    [
        ("hang", {"upstream_timeout": 0.7}, "no whole answer within 0.7 s", 1),
        ("drip", {"upstream_timeout": 0.7}, "no whole answer within 0.7 s", 1),
        ("cut", {}, "the connection to it broke", 3),
        ("endless", {}, "larger than --max-upstream-size allows (4 MiB)", 1),
        ("bomb", {}, "larger than --max-upstream-size allows (4 MiB)", 1),
    ],
)
def test_a_bad_body_ends_and_frees_its_connection(start, pypi, fault, settings, reason, requests):
    pypi.publish("demo")
    pypi.fail(fault)
    gateway = start(max_upstream_size=4, pypi_concurrency=1, **settings)
    assert reason in failure(gateway, "demo")
    assert pypi.paths.count(ROUTE) <= requests
    pypi.recover()
    assert is_served(gateway, "demo")


@pytest.mark.parametrize(
    ("encoding", "pack"),
    [
        ("gzip", gzip.compress),
        ("deflate", zlib.compress),
        ("gzip", lambda body: gzip.compress(body[:100]) + gzip.compress(body[100:])),
        ("identity", bytes),
    ],
    ids=["gzip", "deflate", "two gzip streams", "identity"],
)
def test_a_compressed_body_is_read_whole(gateway, pypi, body, encoding, pack):
    pypi.routes[ROUTE] = Resource(pack(body), headers={"content-encoding": encoding})
    assert gateway.package("demo", "description") == {"description": "x" * MIB}


@pytest.mark.parametrize(
    ("encoding", "pack"),
    [("gzip", lambda body: gzip.compress(body)[:-4]), ("gzip", bytes), ("br", bytes)],
    ids=["cut off", "not compressed", "not asked for"],
)
def test_a_body_that_cannot_be_inflated_is_an_outage(gateway, pypi, body, encoding, pack):
    pypi.routes[ROUTE] = Resource(pack(body), headers={"content-encoding": encoding})
    failure(gateway, "demo")


def test_the_limit_is_exact(start, pypi, body):
    assert is_served(start(max_upstream_size=len(body) / MIB), "demo")
    assert "larger than" in failure(start(max_upstream_size=(len(body) - 1) / MIB), "demo")


def test_a_404_stands_though_its_body_never_comes(gateway, pypi):
    pypi.fail(Resource(status=404, headers={"transfer-encoding": "chunked"}))
    assert gateway.package("demo", "name") is None


def test_metadata_has_a_lower_limit(gateway, pypi):
    text = metadata_text("demo", "1") + "\n" + "x" * 16 * MIB
    pypi.publish("demo", {"1": release(wheel(metadata=text))})
    pypi.compresses = True
    response = gateway.ask('{ package(name: "demo") { dependencyNames } }')
    assert "larger than such a document may be (16 MiB)" in response["errors"][0]["message"]


@pytest.mark.parametrize("fault", ["endless", "bomb"])
def test_many_oversized_bodies_share_one_allowance(start, pypi, fault):
    first, *names = publish_many(pypi, 13)
    gateway = start(max_upstream_size=48, upstream_timeout=60)
    pypi.fail(fault, "/pypi/warm-up/")
    assert is_served(gateway, first)
    failure(gateway, "warm-up")
    pypi.fail(fault)
    tracemalloc.start()
    try:
        response = gateway.ask(MANY, n=names)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert codes(response) == ["UPSTREAM_UNAVAILABLE"] * 12
    # Twice the limit, and for each 2 MiB and the 8 that uvloop may read in one go.
    # Read freely, they would hold 576.
    assert peak < (2 * 48 + 12 * 12) * MIB


def test_abandoned_connections_need_no_garbage_collection(start, pypi):
    first, *names = publish_many(pypi, 13)
    gateway = start(max_upstream_size=2)
    assert is_served(gateway, first)
    pypi.fail("endless")
    gc.disable()
    tracemalloc.start()
    try:
        assert codes(gateway.ask(MANY, n=names)) == ["UPSTREAM_UNAVAILABLE"] * 12
        wait_until(lambda: tracemalloc.get_traced_memory()[0] < 4 * MIB, 10)
    finally:
        tracemalloc.stop()
        gc.enable()


def test_large_documents_that_overfill_the_allowance_all_arrive(start, pypi):
    names = [f"pkg{number}" for number in range(8)]
    for name in names:
        pypi.publish(name, description="x" * 3 * MIB)
    packages = start(max_upstream_size=4, upstream_timeout=60).data(MANY, n=names)["packages"]
    assert packages == [{"pypiSerial": "1234"}] * 8
    assert len(pypi.requests) == 8
