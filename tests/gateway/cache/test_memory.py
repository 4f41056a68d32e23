"""What memory keeps when it is full."""

import os

from tests.support.indexes import release, wheel
from tests.support.metrics import Scrape

MIB = 2**20
TAGS = [f"cp3{n}-cp3{n}-manylinux_2_17_x86_64" for n in range(10)]
EVERY_FILE = "releases(source: PYPI) { nodes { files { filename sha256 url } } }"


def publish_large(pypi, count):
    """Packages of 400 files each, and the size of their documents together."""
    names = [f"large-{number}" for number in range(count)]
    for name in names:
        pypi.publish(name, {f"1.{n}": release(*map(wheel, TAGS)) for n in range(40)})
    return names, sum(len(pypi.routes[f"/pypi/{name}/json"].body) for name in names)


def test_it_holds_more_than_its_size_in_documents(start, pypi):
    names, size = publish_large(pypi, 12)
    gateway = start(cache_size=size / MIB / 2, response_cache_size=0, piwheels_url="off")
    first = [gateway.package(name, EVERY_FILE) for name in names]
    # What was decoded has had to go, and is decoded again.
    assert [gateway.package(name, EVERY_FILE) for name in names] == first
    assert sum(len(each["files"]) for each in first[0]["releases"]["nodes"]) == 400
    assert len(pypi.paths) == len(names)
    assert size / 8 < Scrape(gateway)("cache_size_bytes", cache="documents") <= size / 2


def test_a_cached_response_keeps_its_documents_in_use(start, pypi):
    gateway = start(cache_size=0.5)
    pypi.publish("hot")
    for number in range(40):
        gateway.package("hot", "summary")
        pypi.publish(f"cold-{number}", description="words " * 10_000)
        gateway.package(f"cold-{number}", "summary")
    assert pypi.paths.count("/pypi/hot/json") == 1


def test_a_document_that_is_too_large_is_served_and_logged_once(start, pypi, logged):
    gateway = start(cache_size=0.1)
    pypi.publish("huge", summary="one", description=os.urandom(100_000).hex())
    assert [gateway.package("huge", "summary") for _ in range(2)] == [{"summary": "one"}] * 2
    assert logged() == [
        "PyPI's project document about huge is too large to keep in memory: it takes 0.2 MiB. "
        "Raise --cache-size."
    ]
