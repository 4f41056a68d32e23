"""`Client` and `AsyncClient` answer as the server does, with no server."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

from tests.support.added_fields import AddedQuery
from tests.support.gateways import codes
from wheelgraph import AsyncClient, Client, Settings
from wheelgraph_schema import build_schema

SUMMARY = "query($name: String!) { package(name: $name) { summary } }"
FOUND = {"data": {"package": {"summary": "lib 1.0 in a line"}}}


@pytest.fixture
def settings(pypi):
    pypi.publish("lib")
    return Settings(pypi_url=pypi.url, piwheels_url="off")


def test_threads_share_one_client_and_its_cache(settings, pypi):
    with Client(settings) as client, ThreadPoolExecutor(8) as threads:
        answers = threads.map(lambda name: client.query(SUMMARY, {"name": name}), ["Lib"] * 20)
        assert list(answers) == [FOUND] * 20
    assert pypi.paths == ["/pypi/lib/json"]


def test_both_work_inside_an_event_loop(settings):
    async def ask():
        async with AsyncClient(settings) as client:
            with Client(settings) as blocking:
                variables = {"name": "lib"}
                return await client.query(SUMMARY, variables), blocking.query(SUMMARY, variables)

    assert asyncio.run(ask()) == (FOUND, FOUND)


@pytest.mark.parametrize(
    "query", ["{ nope }", "{", SUMMARY, '{ package(name: "a b") { name } }', "{ __typename }"]
)
def test_errors_are_in_the_response_as_from_the_server(settings, gateway, query):
    with Client(settings) as client:
        assert client.query(query) == gateway.ask(query)


def test_variables_may_be_python_values(settings):
    query = """query Other { __typename } query Dated($names: [String!]!, $since: DateTime) {
      packages(names: $names) { releases(publishedAfter: $since) { totalCount } } }"""
    with Client(settings) as client:
        for year, count in ((2023, 1), (2025, 0)):
            variables = {"names": ("lib",), "since": datetime(year, 1, 1, tzinfo=UTC)}
            response = client.query(query, variables, operation_name="Dated")
            assert response == {"data": {"packages": [{"releases": {"totalCount": count}}]}}


def test_added_fields_have_no_request(settings):
    with Client(settings, schema=build_schema(query=AddedQuery)) as client:
        response = client.query("{ team { label } flagship { name } }")
    assert response["data"] == {"team": {"label": "core"}, "flagship": None}
    assert codes(response) == ["FORBIDDEN"]


def test_a_closed_client_leaves_no_thread_and_says_so(settings):
    before = set(threading.enumerate())
    client = Client(settings)
    own = set(threading.enumerate()) - before
    assert own
    assert client.query(SUMMARY, {"name": "lib"}) == FOUND
    client.close()
    client.close()
    assert own.isdisjoint(threading.enumerate())
    with pytest.raises(RuntimeError, match="closed"):
        client.query("{ __typename }")
