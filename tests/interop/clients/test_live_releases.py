"""Real clients and a real router follow the feed, through a gap."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.interop.clients.routers import routing
from tests.interop.clients.tools import browse, drive
from tests.support.gateways import serving_process, wait_until
from tests.support.indexes import feed_item
from tests.support.metrics import Scrape
from tests.support.streams import EventStream, wait_for_a_reading, wait_for_subscribers

FIRST = {"packageName": "demo-units", "version": "1.0.0"}
SECOND = {"packageName": "demo-units", "version": "1.1.0"}


@pytest.fixture
def serve(pypi, source_flags):
    pypi.announce("earlier 1.0")
    return lambda *flags: serving_process(*source_flags, "--feed-interval", 0.05, *flags)


def publish_with_a_gap(gateway, pypi):
    wait_for_subscribers(gateway, 1)
    pypi.announce("Demo.Units 1.0.0")
    wait_for_a_reading(pypi)
    pypi.put_feed(feed_item("Demo.Units 1.1.0"))


def test_graphql_ws(serve, pypi):
    with serve("--api-tokens", "secret") as gateway, ThreadPoolExecutor() as threads:
        options = {"url": gateway.url, "token": "secret", "count": 3}
        seen = threads.submit(drive, "live", "graphqlWs", names=["demo_units"], **options)
        publish_with_a_gap(gateway, pypi)
        assert seen.result() == [FIRST, ["FEED_GAP"], SECOND]
        assert drive("live", "graphqlWs", names=["?"], **options) == [["BAD_USER_INPUT"]]
        assert drive("live", "graphqlWs", url=gateway.url, token="wrong") == [4403]


def test_graphql_ws_goes_on_after_a_restart(serve, pypi):
    with ThreadPoolExecutor() as threads:
        with serve() as first:
            seen = threads.submit(
                drive, "live", "graphqlWs", url=first.url, count=1, retryAttempts=9
            )
            wait_for_subscribers(first, 1)
        with serve("--port", first.root.rpartition(":")[2]) as second:
            wait_until(lambda: seen.done() or Scrape(second)("subscriptions"), 120)
            pypi.announce("Demo.Units 1.0.0")
            assert seen.result() == [FIRST]


def test_urql(serve, pypi):
    with serve() as gateway, ThreadPoolExecutor() as threads:
        seen = threads.submit(drive, "live", "urql", url=gateway.url, count=3)
        publish_with_a_gap(gateway, pypi)
        assert seen.result() == [FIRST, ["FEED_GAP"], SECOND]


def test_urql_hears_that_an_index_has_no_feed(gateway):
    assert drive("live", "urql", url=gateway.url, count=1) == [["UPSTREAM_UNAVAILABLE"]]


def test_hive_joins_each_event_with_another_subgraph(serve, pypi):
    pypi.publish("demo-units", ["1.0.0", "1.1.0"])
    query = """subscription($names: [String!]) {
        releasePublished(names: $names) { release { deployedIn { name } } }
    }"""

    def deployed_in(event):
        return event["data"]["releasePublished"]["release"]["deployedIn"]

    with serve() as gateway, routing("hive", gateway) as router:
        with EventStream(router, query) as stream:
            publish_with_a_gap(gateway, pypi)
            assert deployed_in(stream.next()) == [{"name": "greenhouse"}]
            assert stream.problem()["code"] == "FEED_GAP"
            assert deployed_in(stream.next()) == [{"name": "dashboard"}]
        wait_for_subscribers(gateway, 0)
        with EventStream(router, query, names=["?"]) as stream:
            assert stream.problem()["code"] == "BAD_USER_INPUT"


def test_graphiql_runs_its_example_with_the_token(serve, pypi):
    with serve("--api-tokens", "secret") as gateway, ThreadPoolExecutor() as threads:
        seen = threads.submit(browse, "graphiql", "liveExample", url=gateway.url, token="secret")
        wait_for_subscribers(gateway, 1)
        pypi.announce("Demo.Units 1.0.0")
        assert FIRST.items() <= seen.result()["answer"]["data"]["releasePublished"].items()
