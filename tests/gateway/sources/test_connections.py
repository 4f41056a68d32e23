"""How many requests are in flight, and whose."""

import pytest

from tests.gateway.sources.asking import MANY, is_served, publish_many
from tests.support.gateways import wait_until
from tests.support.indexes import release, wheel
from tests.support.standin import StandIn

FILES = """query($n: [String!]!) { packages(names: $n) {
    latestRelease { files(source: PYPI) { dependencyNames } } } }"""


def test_requests_in_flight_stop_at_32_and_6(gateway, pypi, piwheels, background):
    pypi.fail("hang")
    piwheels.fail("hang")
    query = "query($n: [String!]!) { packages(names: $n) { sourceReports { state } } }"
    asked = background(gateway.ask, query, n=[f"pkg{number}" for number in range(100)])
    wait_until(lambda: pypi.in_flight >= 32 and piwheels.in_flight >= 6)
    for _ in range(5):
        gateway.data("{ __typename }")  # Time for any further requests to go out.
    assert (len(pypi.requests), len(piwheels.requests)) == (32, 6)
    pypi.close()
    piwheels.close()
    asked.result()


@pytest.mark.parametrize("small", ["small", "pkg59"], ids=["another package", "one in the queue"])
def test_a_small_query_goes_ahead_of_a_large_ones_queue(start, pypi, piwheels, background, small):
    names = publish_many(pypi, 60)
    pypi.publish("small")
    gateway = start(pypi_concurrency=1)
    with pypi.holding():
        large = background(gateway.data, MANY, n=names)
        wait_until(lambda: pypi.requests)
        # Its request to piwheels shows that the one to PyPI is in the queue.
        waiting = background(gateway.package, small, "sourceReports { state }")
        wait_until(lambda: piwheels.requests)
    assert waiting.result()["sourceReports"][0] == {"state": "FRESH"}
    assert None not in large.result()["packages"]
    assert pypi.paths.index(f"/pypi/{small}/json") <= 2
    assert pypi.most_in_flight == 1


@pytest.mark.parametrize("has_own_host", [True, False], ids=["a file host", "one package's files"])
def test_hung_files_leave_connections_for_the_rest(start, pypi, background, has_own_host):
    pypi.publish("other")
    gateway = start(pypi_concurrency=8, upstream_timeout=60)
    with StandIn() as elsewhere:
        host, names = (elsewhere, ["a", "b", "c"]) if has_own_host else (pypi, ["a"])
        host.fail("hang", "/hung/")
        for name in names:
            files = [
                wheel(f"cp3{n}-none-any", url=f"{host.url}/hung/{name}{n}.whl", metadata="")
                for n in range(12)
            ]
            pypi.publish(name, {"1": release(*files)})
        asked = background(gateway.ask, FILES, n=names)
        wait_until(lambda: sum("/hung/" in path for path in host.paths) >= 6)
        assert is_served(gateway, "other")
        assert host.in_flight == 6
        host.close()
        asked.result()
