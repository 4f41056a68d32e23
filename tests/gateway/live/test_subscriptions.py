"""What subscribers hear, and how often the feed is read for them."""

import time
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta

import pytest
from starlette.applications import Starlette
from starlette.routing import Mount
from strawberry.extensions import SchemaExtension

from tests.support.gateways import Client, codes, serving, wait_until
from tests.support.indexes import FEED, feed_item
from tests.support.metrics import Scrape
from tests.support.streams import (
    RELEASES,
    TRANSPORTS,
    EventStream,
    wait_for_a_reading,
    wait_for_subscribers,
)
from wheelgraph import Client as LocalClient
from wheelgraph import Settings, create_app
from wheelgraph_schema import build_schema


def test_each_new_release_comes_once_and_in_order(gateway, pypi, subscribe):
    with subscribe(gateway) as stream:
        wait_for_subscribers(gateway, 1)
        pypi.announce("First_One 1.0", "second 1.0")
        assert stream.titles(2) == ["first-one 1.0", "second 1.0"]
        wait_for_a_reading(pypi)
        pypi.announce("second 1.1")
        assert stream.titles(1) == ["second 1.1"]
    assert set(pypi.paths) == {FEED}
    assert pypi.statuses.count(200) == 3, "the other readings were answered 304"


def test_names_take_any_spelling(gateway, pypi, subscribe):
    with subscribe(gateway, names=["Flask.LOGIN", "rich"]) as stream:
        wait_for_subscribers(gateway, 1)
        pypi.announce("flask 1", "flask_login 2", "other 3", "Rich 4")
        assert stream.titles(2) == ["flask-login 2", "rich 4"]


@pytest.mark.parametrize(
    ("query", "names", "code"),
    [
        (RELEASES, ["not a name"], "BAD_USER_INPUT"),
        (RELEASES, 5, "BAD_USER_INPUT"),
        (RELEASES, ["a", "b", "c"], "LIMIT_EXCEEDED"),
        ("subscription { nope }", None, "GRAPHQL_VALIDATION_FAILED"),
        ("subscription {", None, "GRAPHQL_PARSE_FAILED"),
        (
            "subscription { releasePublished { release { package { name } } } }",
            None,
            "LIMIT_EXCEEDED",
        ),
    ],
)
def test_bad_input_is_refused_before_the_feed_is_read(start, pypi, subscribe, query, names, code):
    with subscribe(start(max_list_size=2, max_depth=3), query, names=names) as stream:
        assert stream.last_problem()["code"] == code
    assert pypi.paths == []


def test_older_copies_of_the_feed_repeat_nothing_and_hide_nothing(gateway, pypi):
    now = datetime.now(UTC)
    a, b, c, d, e = (feed_item(f"{n} 1", now + timedelta(minutes=i)) for i, n in enumerate("abcde"))
    pypi.put_feed(c, b)
    with EventStream(gateway) as stream:
        for copy in [(e, c), (b, a), (a,), (e, d, c), (feed_item("f 1", now), e)]:
            pypi.put_feed(*copy)
            wait_for_a_reading(pypi)
        assert stream.titles(3) == ["e 1", "d 1", "f 1"]


def test_a_gap_is_reported_and_the_subscription_goes_on(gateway, pypi, subscribe):
    with subscribe(gateway, names=["lost", "kept"]) as stream:
        wait_for_subscribers(gateway, 1)
        pypi.announce("lost 1", *(f"other {number}" for number in range(99)), "kept 1")
        assert stream.problem()["code"] == "FEED_GAP"
        assert stream.titles(1) == ["kept 1"]
        pypi.announce("kept 2")
        assert stream.titles(1) == ["kept 2"]
    assert Scrape(gateway)("errors_total", code="FEED_GAP") == 1


@pytest.mark.parametrize("fault", [404, "garbage"])
def test_an_outage_is_reported_once_and_loses_nothing(gateway, pypi, subscribe, fault):
    with subscribe(gateway) as early:
        wait_for_subscribers(gateway, 1)
        pypi.fail(fault)
        assert early.problem()["code"] == "UPSTREAM_UNAVAILABLE"
        with subscribe(gateway) as late:
            assert late.problem()["code"] == "UPSTREAM_UNAVAILABLE"
            pypi.announce("meanwhile 1")
            wait_for_a_reading(pypi)
            pypi.recover()
            assert early.titles(1) == late.titles(1) == ["meanwhile 1"]
        pypi.fail(fault)
        assert early.problem()["code"] == "UPSTREAM_UNAVAILABLE"


@pytest.mark.parametrize(("fault", "reason"), [(404, "no feed of new releases"), (403, "refused")])
def test_an_index_without_a_feed_ends_it_with_the_cause(start, pypi, subscribe, fault, reason):
    pypi.fail(fault)
    gateway = start(feed_interval=30)
    for _ in range(3):
        with subscribe(gateway) as stream:
            problem = stream.last_problem()
        assert (problem["code"], reason in problem["message"]) == ("UPSTREAM_UNAVAILABLE", True)
    assert pypi.paths == [FEED]


def test_one_reader_serves_all(start, pypi):
    gateway = start(feed_interval=30)
    with ExitStack() as stack:
        for transport in TRANSPORTS * 10:
            stack.enter_context(transport(gateway))
        wait_for_subscribers(gateway, 20)
    assert pypi.paths == [FEED]


def test_the_feed_is_read_only_while_someone_listens(gateway, pypi, subscribe):
    gateway.data("{ __typename }")
    assert pypi.paths == []
    with subscribe(gateway):
        wait_for_a_reading(pypi)
    wait_for_subscribers(gateway, 0)

    def is_left_alone():
        pypi.forget_requests()
        time.sleep(0.2)
        return pypi.paths == []

    wait_until(is_left_alone)
    pypi.announce("unheard 1")
    with subscribe(gateway) as stream:
        wait_for_subscribers(gateway, 1)
        pypi.announce("heard 1")
        assert stream.titles(1) == ["heard 1"]


def test_a_subscription_that_cannot_stream_is_told_how_to(gateway, pypi):
    request, events = {"query": RELEASES}, {"accept": "application/json, text/event-stream"}
    with LocalClient(Settings(pypi_url=pypi.url, piwheels_url="off")) as client:
        local = client.query(RELEASES)
    refused, answered = gateway.post([request, {"query": "{ __typename }"}], headers=events).json()
    by_get = gateway.http.get(gateway.url, params=request).json()
    for response in (gateway.post(request).json(), by_get, refused, local):
        assert (list(response), codes(response)) == (["errors"], ["BAD_REQUEST"])
        assert "Accept: text/event-stream" in response["errors"][0]["message"]
    assert answered == {"data": {"__typename": "Query"}}
    assert pypi.paths == []


def test_mounted_with_a_prefix_and_an_extension_that_sees_each_event(pypi, piwheels, subscribe):
    allowed = {"Bearer staff"}

    class StaffOnly(SchemaExtension):
        def on_execute(self):
            if self.execution_context.context.request.headers.get("authorization") not in allowed:
                raise PermissionError("Only staff may ask.")
            yield

    pypi.announce("earlier 1.0")
    settings = Settings(pypi_url=pypi.url, piwheels_url=piwheels.url, feed_interval=0.02)
    app = create_app(settings, schema=build_schema(type_prefix="Py", extensions=[StaffOnly]))
    query = "subscription { releasePublished: pyReleasePublished { packageName version } }"
    with serving(Starlette(routes=[Mount("/api", app)])) as host:
        gateway = Client(f"{host.root}/api")
        with gateway.http:
            with subscribe(gateway, query) as stranger:
                assert stranger.last_problem()["message"] == "Only staff may ask."
            with subscribe(gateway, query, headers={"authorization": "Bearer staff"}) as stream:
                wait_for_subscribers(gateway, 1)
                pypi.announce("news 1")
                assert stream.titles(1) == ["news 1"]
                allowed.clear()
                pypi.announce("news 2")
                assert stream.last_problem()["message"] == "Only staff may ask."
