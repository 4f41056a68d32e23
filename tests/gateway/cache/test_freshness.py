"""The cache of documents, and the cache of responses that rests on it."""

import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.gateways import codes, serving_process, wait_until, warnings

QUERY = '{ package(name: "lib") { latestRelease { version } } }'
REPORTS = '{ package(name: "lib") { sourceReports { state fetchedAt } } }'
TTL = 30


def latest(response):
    return response["data"]["package"]["latestRelease"]["version"]


@pytest.fixture
def outlive_the_ttl(let_age):
    return lambda: let_age(TTL * 1.1)


@pytest.fixture(autouse=True)
def _published(pypi, piwheels):
    pypi.publish("lib", ["1.0"])


def test_a_fresh_document_serves_other_queries_too(gateway, pypi):
    assert latest(gateway.ask(QUERY)) == "1.0"
    assert gateway.package("LIB", "summary") == {"summary": "lib 1.0 in a line"}
    assert len(pypi.paths) == 1


def test_two_hundred_cold_queries_make_one_request_to_each_source(source_flags, pypi, piwheels):
    piwheels.publish("lib")
    query = b'{"query": "{ package(name: \\"lib\\") { latestRelease { sources } } }"}'
    head = b"POST /graphql HTTP/1.0\r\ncontent-type: application/json\r\ncontent-length: %d\r\n\r\n"
    with serving_process(*source_flags) as gateway:
        with pypi.holding(), piwheels.holding():
            address = ("127.0.0.1", int(gateway.root.rpartition(":")[2]))
            clients = [socket.create_connection(address) for _ in range(201)]
            for client in clients:
                client.sendall(head % len(query) + query)
            wait_until(lambda: pypi.paths and piwheels.paths)
            clients.pop(0).close()  # The first to ask hangs up, which must cost the others nothing.
            assert gateway.data("{ __typename }")
        for client in clients:
            with client, client.makefile("rb") as answer:
                assert answer.read().endswith(b'{"sources":["PYPI","PIWHEELS"]}}}}')
    assert (len(pypi.paths), len(piwheels.paths)) == (1, 1)


def test_just_past_its_ttl_it_is_served_while_one_refresh_runs(start, pypi, outlive_the_ttl):
    gateway = start(ttl=TTL)
    gateway.data(QUERY)
    pypi.publish("lib", ["1.0", "2.0"])
    outlive_the_ttl()
    with pypi.holding():
        assert [latest({"data": gateway.data(QUERY)}) for _ in range(3)] == ["1.0"] * 3
        assert gateway.data(REPORTS)["package"]["sourceReports"][0]["state"] == "STALE"
        wait_until(lambda: len(pypi.paths) > 1)
        assert len(pypi.paths) == 2
    wait_until(lambda: latest(gateway.ask(QUERY)) == "2.0")


def test_an_older_one_is_revalidated_first(start, pypi, outlive_the_ttl):
    gateway = start(ttl=TTL, stale_while_revalidate=0)
    first = gateway.data(REPORTS)["package"]["sourceReports"][0]
    outlive_the_ttl()
    second = gateway.data(REPORTS)["package"]["sourceReports"][0]
    assert pypi.statuses == [200, 304]
    assert second["state"] == "FRESH"
    assert second["fetchedAt"] > first["fetchedAt"]
    pypi.publish("lib", ["2.0"])
    outlive_the_ttl()
    assert latest(gateway.ask(QUERY)) == "2.0"


@pytest.mark.parametrize("fault", [503, "garbage"])
def test_a_stale_one_is_served_with_a_warning_while_the_source_is_down(
    start, pypi, fault, outlive_the_ttl
):
    gateway = start(ttl=TTL, stale_while_revalidate=0)
    gateway.data(QUERY)
    pypi.fail(fault)
    outlive_the_ttl()
    answer = gateway.http.get(gateway.url, params={"query": QUERY})
    response = answer.json()
    assert (latest(response), codes(response), warnings(response)) == (
        "1.0",
        [],
        [("STALE", "PYPI")],
    )
    assert answer.headers["cache-control"] == "no-store"
    pypi.recover()
    wait_until(lambda: gateway.ask(QUERY).keys() == {"data"})


def test_a_failed_refresh_in_the_background_brings_a_warning(start, pypi, outlive_the_ttl):
    gateway = start(ttl=TTL)
    gateway.data(QUERY)
    pypi.fail(403)
    outlive_the_ttl()
    assert wait_until(lambda: warnings(gateway.ask(QUERY))) == [("STALE", "PYPI")]


def test_nothing_is_served_past_stale_if_error(start, pypi, outlive_the_ttl):
    gateway = start(ttl=TTL, stale_while_revalidate=0, stale_if_error=0)
    gateway.data(QUERY)
    pypi.fail(403)
    outlive_the_ttl()
    assert codes(gateway.ask(QUERY)) == ["UPSTREAM_UNAVAILABLE"]


def test_a_404_is_remembered(gateway, pypi, piwheels):
    assert [gateway.package("new", field) for field in ("name", "id")] == [None, None]
    assert (pypi.paths.count("/pypi/new/json"), len(piwheels.paths)) == (1, 1)


def test_a_404_is_forgotten_soon_and_never_served_stale(start, pypi, outlive_the_ttl):
    gateway = start(not_found_ttl=TTL)
    query = '{ package(name: "new") { name } }'
    assert gateway.data(query) == {"package": None}
    pypi.fail(403)
    outlive_the_ttl()
    assert codes(gateway.ask(query)) == ["UPSTREAM_UNAVAILABLE"]
    pypi.recover()
    pypi.publish("new")
    assert gateway.data(query) == {"package": {"name": "new"}}


def test_a_deleted_package_goes_at_the_next_refresh(start, pypi, outlive_the_ttl):
    gateway = start(ttl=TTL, stale_while_revalidate=0)
    gateway.data(QUERY)
    pypi.routes.clear()
    outlive_the_ttl()
    assert gateway.data(QUERY) == {"package": None}


def test_the_least_used_go_when_it_is_full_and_take_their_responses_along(start, pypi):
    gateway = start(cache_size=0.5)
    assert latest(gateway.ask(QUERY)) == "1.0"
    for number in range(10):
        pypi.publish(f"big{number}", description="words " * 10_000)
        gateway.package(f"big{number}", "name")
    pypi.publish("lib", ["2.0"])
    pypi.forget_requests()
    gateway.package("big9", "id")
    assert latest(gateway.ask(QUERY)) == "2.0"
    assert pypi.paths == ["/pypi/lib/json"]


def test_a_response_lives_no_longer_than_its_shortest_lived_document(
    start, piwheels, outlive_the_ttl
):
    gateway = start(not_found_ttl=TTL)
    assert gateway.package("lib", "piwheelsUrl") == {"piwheelsUrl": None}
    piwheels.publish("lib")
    outlive_the_ttl()
    assert gateway.package("lib", "piwheelsUrl")["piwheelsUrl"]


def test_a_request_that_timed_out_still_leaves_its_document(start, pypi):
    gateway = start(request_timeout=1)
    gateway.data("{ __typename }")
    with ThreadPoolExecutor() as threads, pypi.holding():
        assert codes(threads.submit(gateway.ask, QUERY).result()) == ["LIMIT_EXCEEDED"]
    assert latest(gateway.ask(QUERY)) == "1.0"
    assert len(pypi.paths) == 1
