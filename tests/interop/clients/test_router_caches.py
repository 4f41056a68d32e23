"""What each router does with the gateway's Cache-Control header."""

import re
from contextlib import contextmanager

import pytest

from tests.interop.clients.routers import grafbase, routing
from tests.support.gateways import codes, serving, wait_until
from tests.support.indexes import Piwheels, PyPI
from wheelgraph import Settings, create_app

ROOT_FIELD = '{ package(name: "%s") { latestRelease { version } sourceReports { state } } }'
ENTITIES = "{ services { pins { summary } } }"


@pytest.fixture
def pypi():
    with PyPI() as pypi:
        for name in ("healthy", "warned"):
            pypi.publish(name)
        pypi.publish("demo-units", ["1.0.0", "1.1.0"])
        pypi.fail(403, "/pypi/down/")
        yield pypi


@pytest.fixture
def serve(pypi):
    """Starts a gateway that records in `queries` the requests for packages that reach it."""

    @contextmanager
    def serve(**settings):
        app = create_app(Settings(**sources, **settings))
        queries = []

        async def recording(scope, receive, send):
            async def record():
                message = await receive()
                if re.search(rb"latestRelease|_entities", message.get("body", b"")):
                    queries.append(message["body"])
                return message

            await app(scope, record, send)

        with serving(recording) as gateway:
            gateway.queries = queries
            yield gateway

    with Piwheels() as piwheels:
        piwheels.fail(403, "/project/warned/")
        # A 404's usual minute could run out within a test on a busy machine.
        sources = {"pypi_url": pypi.url, "piwheels_url": piwheels.url, "not_found_ttl": 900}
        yield serve


def entity_cache(ttl):
    return f'[entity_caching]\nenabled = true\nttl = "{ttl}"\n'


def requests_for_three(query, router, gateway):
    """How many requests reach the gateway when the router is asked three times."""
    before = len(gateway.queries)
    answers = [router.ask(query) for _ in range(3)]
    assert answers[0] == answers[1] == answers[2]
    return len(gateway.queries) - before


def test_grafbase_keeps_an_answer_for_its_max_age_and_not_for_its_own_ttl(serve):
    with serve() as gateway, grafbase(gateway, settings=entity_cache("0s")) as router:
        assert requests_for_three(ROOT_FIELD % "healthy", router, gateway) == 1
        assert requests_for_three(ENTITIES, router, gateway) == 1
        assert router.data(ENTITIES)["services"][0]["pins"][1]["summary"].startswith("demo-units")


def test_grafbase_shows_a_new_release_once_the_max_age_is_over(serve, pypi):
    def latest():
        return router.data(ROOT_FIELD % "healthy")["package"]["latestRelease"]["version"]

    with serve(ttl=2) as gateway, grafbase(gateway, settings=entity_cache("1h")) as router:
        assert latest() == "1.0"
        pypi.publish("healthy", ["1.0", "2.0"])
        wait_until(lambda: latest() == "2.0")


def test_grafbase_asks_again_after_an_error_or_a_warning(serve):
    with serve() as gateway, grafbase(gateway, settings=entity_cache("1h")) as router:
        assert requests_for_three(ROOT_FIELD % "down", router, gateway) == 3
        assert set(codes(router.ask(ROOT_FIELD % "down"))) == {"UPSTREAM_UNAVAILABLE"}
        # The router sees no fault in this answer, so only the header can keep it out of the cache.
        assert requests_for_three(ROOT_FIELD % "warned", router, gateway) == 3
        assert router.ask(ROOT_FIELD % "warned").keys() == {"data"}


def test_grafbase_keeps_no_private_answer(serve):
    token = """[subgraphs.wheelgraph.introspection_headers]
        authorization = "Bearer secret"
        [[subgraphs.wheelgraph.headers]]
        rule = "insert"
        name = "authorization"
        value = "Bearer secret"
    """
    with (
        serve(api_tokens=["secret"]) as gateway,
        grafbase(gateway, settings=entity_cache("1h") + token) as router,
    ):
        assert requests_for_three(ROOT_FIELD % "healthy", router, gateway) == 3
        assert router.data(ROOT_FIELD % "healthy")["package"]


def test_grafbases_cache_answers_null_for_other_fields_of_an_entity(serve):
    """The fault that the guide warns of. When a new version mends it, drop the warning."""
    other_field = "{ services { pins { isLatest } } }"
    with serve() as gateway, grafbase(gateway, settings=entity_cache("1h")) as router:
        assert gateway.package("demo-units", "latestRelease { isLatest }")["latestRelease"] == {
            "isLatest": True
        }
        router.data(ENTITIES)
        gateway.queries.clear()
        assert router.data(other_field)["services"][1]["pins"][0] == {"isLatest": None}
        assert gateway.queries == []


def cache_control(router, query):
    return router.post({"query": query}).headers.get("cache-control")


def test_apollo_gateway_keeps_nothing_but_passes_the_lifetime_on(serve):
    with serve(ttl=600) as gateway, routing("apollo", gateway) as router:
        max_age = re.fullmatch(
            r"max-age=(\d+), public", cache_control(router, ROOT_FIELD % "healthy")
        )
        assert 0 < int(max_age[1]) <= 600
        for query in (ROOT_FIELD % "down", ROOT_FIELD % "warned", ENTITIES):
            assert cache_control(router, query) == "no-store"
        assert requests_for_three(ROOT_FIELD % "healthy", router, gateway) == 3


@pytest.mark.parametrize("name", ["hive", "grafbase"])
def test_as_they_come_the_others_neither_keep_an_answer_nor_pass_its_lifetime_on(serve, name):
    with serve() as gateway, routing(name, gateway) as router:
        assert cache_control(router, ROOT_FIELD % "healthy") is None
        assert requests_for_three(ROOT_FIELD % "healthy", router, gateway) == 3
