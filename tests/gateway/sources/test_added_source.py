"""A source that is added in this one file gets all that the built-in ones have."""

import asyncio
import gc
import json
import tracemalloc
from contextlib import ExitStack

import msgspec
import pytest
import strawberry

from tests.support.gateways import codes, serving, warnings
from tests.support.metrics import Scrape
from tests.support.standin import Resource, StandIn, json_resource
from wheelgraph import AsyncClient, Client, Settings, create_app
from wheelgraph.sources.base import DocumentKind, Source
from wheelgraph.sources.network import NetworkFetcher
from wheelgraph.sources.registry import SOURCES
from wheelgraph.sources.snapshot import RecordingFetcher
from wheelgraph.sources.values import decode_json
from wheelgraph.telemetry.events import Listener
from wheelgraph.transport.messages import Request
from wheelgraph_schema import build_schema
from wheelgraph_schema.context import Document

ALL_NAMES = Document("CATALOG", "names")
SEARCH = Document("CATALOG", "search")


class CatalogSettings(Settings):
    catalog_url: str | None = None


class Catalog(Source):
    name, label = "CATALOG", "the catalog"

    def __init__(self, settings):
        super().__init__(settings)
        self.is_enabled = settings.catalog_url is not None

    @property
    def url(self):
        return self.settings.catalog_url

    def kinds(self):
        return [AllNames(self), Search(self)]


class AllNames(DocumentKind):
    document = ALL_NAMES

    async def fetch(self, key, send):
        return await send(Request(f"{self.source.url}/names"))

    def parse(self, key, result):
        return decode_json(result.body, msgspec.json.Decoder(list[str]).decode)


class Search(AllNames):
    document = SEARCH

    async def fetch(self, key, send):
        return await send(Request(f"{self.source.url}/search", json={"text": key}))

    def lifetime(self, key, ttl):
        return 0


@strawberry.type
class Query:
    @strawberry.field
    async def name_count(self, info: strawberry.Info) -> int | None:
        return len(await info.context.loader.load(ALL_NAMES, None))

    @strawberry.field
    async def search(self, info: strawberry.Info, text: str) -> list[str] | None:
        return await info.context.loader.load(SEARCH, text)


NAMES = [f"name-{number}" for number in range(50_000)]
COUNT, COUNTED = "{ nameCount }", {"nameCount": len(NAMES)}
FIND = "query($text: String!) { search(text: $text) }"


@pytest.fixture
def catalog():
    SOURCES.append(Catalog)
    with StandIn() as server:
        server.routes["/names"] = json_resource(NAMES)
        server.routes["/search"] = lambda request: json_resource([json.loads(request.body)["text"]])
        yield server
    SOURCES.remove(Catalog)


@pytest.fixture
def settings(catalog, pypi):
    sources = {"catalog_url": catalog.url, "pypi_url": pypi.url, "piwheels_url": "off"}
    return lambda **more: CatalogSettings(**sources | more)


@pytest.fixture
def start(settings):
    with ExitStack() as stack:
        yield lambda **more: stack.enter_context(
            serving(create_app(settings(**more), schema=build_schema(query=Query)))
        )


def test_it_is_cached_and_counted(start, catalog):
    gateway = start()
    assert [gateway.data(COUNT), gateway.data(COUNT)] == [COUNTED, COUNTED]
    assert catalog.paths == ["/names"]
    value = Scrape(gateway)
    assert value("upstream_requests_total", source="CATALOG", outcome="ok") == 1
    assert value("upstream_duration_seconds_count", source="CATALOG") == 1
    assert value("upstream_requests_total", source="PYPI") == 0


def test_it_is_charged_what_it_holds(start, catalog):
    gateway = start()
    gateway.data(COUNT)
    gc.collect()
    tracemalloc.start()
    names = msgspec.json.decode(catalog.routes["/names"].body)
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert names == NAMES
    assert 0.95 * held < Scrape(gateway)("cache_size_bytes", cache="documents") < 1.2 * held


def test_it_is_revalidated_and_served_stale(start, catalog):
    gateway = start(ttl=0, stale_while_revalidate=0)
    gateway.data(COUNT)
    gateway.data(COUNT)
    assert catalog.statuses == [200, 304]
    catalog.fail(403)
    response = gateway.ask(COUNT)
    assert (response["data"], warnings(response)) == (COUNTED, [("STALE", "CATALOG")])
    [error] = gateway.ask(FIND, text="a")["errors"]
    assert error["message"] == "Could not ask the catalog: it refused access (403)."
    assert error["extensions"] == {
        "code": "UPSTREAM_UNAVAILABLE",
        "source": "CATALOG",
        "sourceLabel": "the catalog",
        "package": None,
        "reason": "it refused access (403)",
    }
    assert Scrape(gateway)("fetch_failures_total", source="CATALOG") == 2


def test_a_post_is_retried_and_redirected_with_its_body_and_has_its_own_lifetime(start, catalog):
    gateway = start(stale_while_revalidate=0)
    catalog.routes["/moved"] = catalog.routes["/search"]
    catalog.routes["/search"] = Resource(status=308, headers={"location": "/moved"})
    catalog.fail(503, times=1)
    for _ in range(2):
        assert gateway.data(FIND, text="zoë") == {"search": ["zoë"]}
    assert catalog.statuses == [503, 308, 200, 308, 200]
    assert {(request.method, request.body) for request in catalog.requests} == {
        ("POST", '{"text":"zoë"}'.encode())
    }


def test_it_goes_into_a_snapshot(settings, catalog, tmp_path):
    schema, folder = build_schema(query=Query), tmp_path / "saved"
    texts = ["../../up", "Up", "up", ".."]

    async def record():
        recorder = RecordingFetcher(NetworkFetcher(settings(), Listener()), folder, settings())
        async with AsyncClient(settings(), schema=schema, _fetcher=recorder) as client:
            await client.query(COUNT)
            for text in texts:
                await client.query(FIND, {"text": text})

    asyncio.run(record())
    catalog.forget_requests()
    with Client(settings(snapshot=folder), schema=schema) as client:
        assert client.query(COUNT) == {"data": COUNTED}
        for text in texts:
            assert client.query(FIND, {"text": text}) == {"data": {"search": [text]}}
        assert codes(client.query(FIND, {"text": "new"})) == ["UPSTREAM_UNAVAILABLE"]
    assert catalog.paths == []
    assert len(list(folder.glob("catalog/_search/*.json"))) == len(texts)


def test_when_it_is_off_its_fields_say_so(start, catalog):
    response = start(catalog_url=None).ask(COUNT)
    assert "it is turned off in the settings" in response["errors"][0]["message"]
    assert catalog.paths == []
