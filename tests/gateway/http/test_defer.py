"""`@defer`: slow fields come in later parts, for clients that accept them."""

import logging

import pytest
import strawberry
from strawberry.extensions import MaskErrors

from tests.support.gateways import codes, serving, wait_until, warnings
from tests.support.metrics import Scrape
from tests.support.outside import Pypistats
from tests.support.parts import ACCEPTS_PARTS, Parts, merged
from tests.support.sockets import RawClient, post
from tests.support.streams import TRANSPORTS
from wheelgraph import Settings, create_app
from wheelgraph_schema import build_schema

QUERY = """{ package(name: "lib") {
    summary ... @defer(label: "counts") { downloads { lastDay } }
} }"""
ACCEPT_LINE = f"accept: {ACCEPTS_PARTS['accept']}\r\n"
WHOLE = {"data": {"package": {"summary": "A library.", "downloads": {"lastDay": 1}}}}


@pytest.fixture
def pypistats():
    with Pypistats() as service:
        service.publish("lib")
        yield service


@pytest.fixture
def start(start, pypi, pypistats):
    pypi.publish("lib", summary="A library.")
    return lambda **settings: start(pypistats_url=pypistats.url, **settings)


def answer(gateway, query, **variables):
    with Parts(gateway, query, **variables) as parts:
        return merged(parts.rest())


@pytest.mark.parametrize("method", ["POST", "GET"])
def test_the_summary_does_not_wait_for_the_downloads(gateway, pypistats, method):
    with pypistats.holding():
        parts = Parts(gateway, QUERY, method=method)
        first = parts.next()
    assert first == {
        "data": {"package": {"summary": "A library."}},
        "pending": [{"id": "0", "path": ["package"], "label": "counts"}],
        "hasNext": True,
    }
    with parts:
        assert parts.rest() == [
            {
                "incremental": [{"id": "0", "data": {"downloads": {"lastDay": 1}}}],
                "completed": [{"id": "0"}],
                "hasNext": False,
            }
        ]
    headers = parts.response.headers
    assert headers["content-type"] == 'multipart/mixed; incrementalSpec=v0.2; boundary="-"'
    assert (headers["cache-control"], headers["access-control-allow-origin"]) == ("no-store", "*")


def test_a_field_that_fragments_share_does_not_wait_for_the_slower(gateway, pypistats):
    query = """{ package(name: "lib") { summary }
        ... @defer { package(name: "lib") { summary downloads { lastDay } } } }"""
    with pypistats.holding():
        parts = Parts(gateway, query)
        first = parts.next()
    with parts:
        [last] = parts.rest()
    # With a `path` as well, urql would put the data at the wrong level.
    assert last["incremental"] == [
        {"id": "0", "subPath": ["package"], "data": {"downloads": {"lastDay": 1}}}
    ]
    assert merged([first, last]) == WHOLE


@pytest.mark.parametrize(
    "accept",
    [
        "*/*",
        "application/json, multipart/mixed;q=0",
        "multipart/mixed;deferSpec=20220824,application/json",
        'multipart/mixed;subscriptionSpec="1.0",application/json',
        "multipart/mixed;incrementalSpec=v0.1,application/json",
    ],
)
def test_other_clients_get_one_whole_answer(gateway, accept):
    for _ in range(2):
        assert gateway.post({"query": QUERY}, headers={"accept": accept}).json() == WHOLE
        assert answer(gateway, QUERY) == WHOLE


def test_parts_are_accepted_in_several_ways(gateway):
    for accept in (
        "application/graphql-response+json, application/json, text/event-stream, multipart/mixed",
        "multipart/mixed;deferSpec=20220824, multipart/mixed;incrementalSpec=v0.2, */*",
        "multipart/mixed",
    ):
        assert answer(gateway, QUERY, headers={"accept": accept}) == WHOLE
    only_parts = {"accept": "multipart/mixed"}
    assert answer(gateway, "{ __typename }", headers=only_parts)["data"] == {"__typename": "Query"}


def test_what_defers_nothing_is_answered_whole(gateway):
    def ask(query, **variables):
        body = {"query": query, "variables": variables}
        return gateway.post(body, headers=ACCEPTS_PARTS)

    conditional = "query($on: Boolean)" + QUERY.replace('label: "counts"', "if: $on")
    for response in (ask(QUERY.replace('@defer(label: "counts")', "")), ask(conditional, on=False)):
        assert response.json() == WHOLE
        assert "max-age" in response.headers["cache-control"]
    assert ask(conditional, on=None).json()["data"] == {"package": None}
    assert answer(gateway, conditional, on=True) == answer(gateway, conditional) == WHOLE
    assert ask(QUERY.replace("lib", "unknown")).json() == {"data": {"package": None}}
    assert codes(ask("{ targetPresets @stream { label } }").json()) == ["GRAPHQL_VALIDATION_FAILED"]


def test_batches_and_other_streams_are_answered_whole(gateway):
    assert gateway.post([{"query": QUERY}], headers=ACCEPTS_PARTS).json() == [WHOLE]
    for transport in TRANSPORTS:
        with transport(gateway, QUERY) as stream:
            assert (stream.next(), stream.next()) == (WHOLE, None)


@pytest.mark.parametrize("root", ['package(name: "lib")', 'packages(names: ["lib"])'])
def test_deferred_fetches_start_while_the_package_is_awaited(gateway, pypi, piwheels, root):
    request = post(f"{{ {root} {{ ... @defer {{ piwheelsUrl }} }} }}", headers=ACCEPT_LINE)
    with pypi.holding(), RawClient(gateway).send(request):
        wait_until(lambda: piwheels.paths)


def test_and_while_the_first_part_is(gateway, piwheels, pypistats):
    request = post(QUERY.replace("summary", "piwheelsUrl"), headers=ACCEPT_LINE)
    with piwheels.holding(), RawClient(gateway).send(request):
        wait_until(lambda: pypistats.paths)


def test_the_parts_share_their_documents(start, pypi, pypistats):
    query = """{ a: package(name: "lib") { summary ... @defer { downloads { lastDay } } }
        ... @defer { b: package(name: "lib") { summary downloads { lastWeek } } } }"""
    assert answer(start(cache_size=0), query).keys() == {"data"}
    assert (pypi.paths, pypistats.paths) == (["/pypi/lib/json"], ["/api/packages/lib/recent"])


def test_errors_and_warnings_arrive_in_later_parts(gateway, pypistats, piwheels):
    pypistats.fail()
    piwheels.fail()
    response = answer(gateway, QUERY.replace("summary", "summary piwheelsUrl"))
    assert response["data"]["package"]["downloads"] == {"lastDay": None}
    assert codes(response) == ["UPSTREAM_UNAVAILABLE"] * 2
    assert [source for _, source in warnings(response)] == ["PIWHEELS", "PYPISTATS"]
    wait_until(lambda: Scrape(gateway)("errors_total", code="UPSTREAM_UNAVAILABLE") == 1)


def test_many_warnings_all_arrive(gateway, pypi, piwheels):
    names = [f"lib{number}" for number in range(60)]
    for name in names:
        pypi.publish(name)
    piwheels.fail()
    query = "query($n: [String!]!) { packages(names: $n) { ... @defer { piwheelsUrl } } }"
    assert len(warnings(answer(gateway, query, n=names))) == len(names)


@pytest.mark.parametrize(
    ("limit", "value"), [("max-fetches", 2), ("max-objects", 3), ("max-response-size", 0.0004)]
)
def test_the_parts_share_the_limits(start, pypi, limit, value):
    pypi.publish("lib", summary="x" * 130)
    gateway = start(**{limit.replace("-", "_"): value})
    query = """{ ... @defer { package(name: "lib") { summary latestRelease { summary }
        downloads { lastDay daily { date } } } } __typename }"""
    with pypi.holding():
        parts = Parts(gateway, query)
        first = parts.next()
    with parts:
        response = merged([first, *parts.rest()])
    assert response["data"] == {"__typename": "Query"}
    assert [error["extensions"]["limit"] for error in response["errors"]] == [f"--{limit}"]


def test_the_time_limit_ends_what_is_still_owed(start, pypistats):
    gateway = start(request_timeout=3)
    gateway.package("lib", "summary")
    with pypistats.holding():
        response = answer(gateway, QUERY)
    assert response["data"] == {"package": {"summary": "A library."}}
    assert [error["extensions"]["limit"] for error in response["errors"]] == ["--request-timeout"]


def test_deferred_fetches_count_against_the_rate_limit(start, pypistats):
    gateway = start(rate_limit="100/hour")
    query = QUERY.replace("lastDay", "lastDay daily { date }")
    with pypistats.holding():
        parts = Parts(gateway, "{ __typename ... @defer " + query + "}")
    with parts:
        parts.rest()
    limit = gateway.post({"query": "{ __typename }"}).headers["ratelimit"]
    assert ";r=95;" in limit  # Two requests and three documents.


def test_a_client_that_leaves_frees_its_place(start, pypistats):
    gateway = start(max_concurrent_requests=1)
    with pypistats.holding():
        with Parts(gateway, QUERY) as parts:
            parts.next()
        wait_until(lambda: Scrape(gateway)("errors_total", code="CLIENT_LEFT") == 1)
    assert answer(gateway, QUERY) == WHOLE


def test_very_many_fragments_are_refused_and_one_long_list_is_not(gateway, pypi):
    def query(field):
        fields = " ".join(field % f"a{number}" for number in range(200))
        return f'{{ package(name: "long") {{ {fields} }} }}'

    pypi.publish("long", [f"1.{number}" for number in range(100)])
    each_item = query("%s: releases(first: 100) { nodes { ... @defer { version } } }")
    [error] = gateway.post({"query": each_item}, headers=ACCEPTS_PARTS).json()["errors"]
    assert error["extensions"] == {"code": "LIMIT_EXCEEDED", "limit": "deferred-fields"}
    each_list = query("... @defer { %s: releases(first: 100) { nodes { version } } }")
    assert answer(gateway, each_list) == gateway.ask(each_item)


@strawberry.type
class Failing:
    @strawberry.field
    async def broken(self) -> str | None:
        raise RuntimeError("a secret")


def test_an_added_field_is_deferred_and_logged_or_masked(pypi, caplog):
    def serve(*extensions):
        schema = build_schema(query=Failing, extensions=extensions)
        return serving(create_app(Settings(pypi_url=pypi.url, piwheels_url="off"), schema=schema))

    query = "{ __typename ... @defer { broken } }"
    with serve() as gateway:
        assert answer(gateway, query)["errors"][0]["message"] == "a secret"
    assert [record.levelno for record in caplog.records] == [logging.ERROR]
    with serve(MaskErrors) as gateway:
        response = gateway.post({"query": query}, headers=ACCEPTS_PARTS).json()
    assert response["data"] == {"__typename": "Query", "broken": None}
    assert response["errors"][0]["message"] == "Unexpected error."


def test_clients_see_the_directive_and_routers_do_not(gateway):
    data = gateway.data("{ __schema { directives { name } } _service { sdl } }")
    assert {"defer", "stream"} & {each["name"] for each in data["__schema"]["directives"]} == {
        "defer"
    }
    assert "@defer" not in data["_service"]["sdl"]
