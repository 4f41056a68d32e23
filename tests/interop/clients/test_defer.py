"""Real clients show the first part of an answer while a source hangs, and then merge the rest."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.interop.clients.tools import HERE, browse, drive
from tests.support.gateways import serving_process, wait_until
from tests.support.outside import Pypistats
from tests.support.standin import StandIn

pytestmark = pytest.mark.parametrize("client", ["apollo", "urql", "graphiql"])

DOCUMENTED = (HERE / "apps/deferred.graphql").read_text()
OVERLAPPING = """query Overlapping($name: String!) {
  package(name: $name) { id summary latestRelease { id } ...Week @defer }
  ... @defer {
    package(name: $name) { id latestRelease { id version } downloads { lastDay lastWeek } }
  }
}
fragment Week on Package { summary downloads { lastWeek ... @defer { daily { date } } } }"""


@pytest.fixture
def pypistats(pypi):
    pypi.publish("lib", summary="A library.")
    with Pypistats() as service:
        service.publish("lib")
        yield service


@pytest.fixture
def ask(client, source_flags, pypistats):
    """Gives what the client ends with, and the whole answer to the same query."""

    def ask(query, *flags, hangs_to_the_end=False):
        flags = [*source_flags, "--pypistats-url", pypistats.url, *flags]
        with serving_process(*flags) as gateway, StandIn() as signal, ThreadPoolExecutor() as pool:
            options = {"url": gateway.url, "query": query, "variables": {"name": "lib"}}
            run = browse if client == "graphiql" else drive
            gateway.package("lib", "summary")
            with pypistats.holding():
                seen = pool.submit(run, "deferred", client, signal=signal.url, **options)
                wait_until(lambda: seen.done() or (signal.paths and not hangs_to_the_end), 120)
            result = seen.result()
            assert signal.paths
            return result | {"data": without_types(result["data"])}, gateway.ask(query, name="lib")

    return ask


def without_types(value):
    if isinstance(value, dict):
        return {key: without_types(it) for key, it in value.items() if key != "__typename"}
    return list(map(without_types, value)) if isinstance(value, list) else value


@pytest.mark.parametrize("query", [DOCUMENTED, OVERLAPPING], ids=["documented", "overlapping"])
def test_the_parts_add_up_to_the_whole(ask, query):
    # The source may hang for longer than the test waits, so only a first part can end the wait.
    seen, whole = ask(query, "--upstream-timeout", 200, "--request-timeout", 200)
    assert seen == {"data": whole["data"], "codes": [], "warnings": []}
    assert whole["data"]["package"]["downloads"]


def test_a_later_error_and_its_warning_arrive(ask, pypistats):
    pypistats.fail()
    seen, whole = ask(DOCUMENTED)
    assert seen == {
        "data": whole["data"],
        "codes": ["UPSTREAM_UNAVAILABLE"],
        "warnings": ["PYPISTATS"],
    }


def test_a_limit_that_ends_the_answer_is_shown(ask):
    seen, _ = ask(DOCUMENTED, "--request-timeout", 3, hangs_to_the_end=True)
    assert (seen["data"]["package"]["summary"], seen["codes"]) == ("A library.", ["LIMIT_EXCEEDED"])
