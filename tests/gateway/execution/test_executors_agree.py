"""Generated queries, variables and failures give the same from the compiled and stock executors."""

import asyncio
import collections
import json
import os
import random
from pathlib import Path

import graphql
import pytest

from tests.support.gateways import codes
from tests.support.queries import QueryMaker
from wheelgraph import Settings
from wheelgraph.execution import engine
from wheelgraph.service import Service
from wheelgraph.sources.documents import FetchError, Reply
from wheelgraph.sources.snapshot import SnapshotFetcher
from wheelgraph_schema import print_sdl
from wheelgraph_schema.model.keys import pack

SAMPLE = Path(__file__).parents[3] / "examples" / "snapshot"
QUERIES_PER_WORLD = int(os.environ.get("DIFFERENTIAL_QUERIES", "60"))

NAMES = [
    "demo-units",
    "Demo_Sensor.Kit",
    "demo-weather-station",
    "demo-plots",
    "tensorrt-lean-cu13",
    "demo-missing",
    "a b",
]
IDS = [
    pack("Package:demo-units"),
    pack("Release:demo-sensor-kit:2.1"),
    pack("File:demo-units:1:PYPI:demo_units-1.0.0.tar.gz"),
    pack("File:demo-units:1.1:PIWHEELS:demo_units-1.1.0-py3-none-any.whl"),
    "nonsense",
]
ENTITIES = [
    *({"__typename": "Package", "name": name} for name in NAMES[2:]),
    *({"__typename": "File", "id": each} for each in IDS[1:4]),
    {"__typename": "Release", "purl": "pkg:pypi/demo-units@1"},
    {"__typename": "Release", "packageName": "demo-plots", "version": "9"},
    {"__typename": "Nothing"},
]
TARGETS = [
    {"preset": "RPI_BOOKWORM_ARMV7"},
    {"python": "3.13", "platform": "win_amd64"},
    {"python": "x"},
]
SAMPLES = {
    "name": NAMES,
    "names": [NAMES, NAMES[:2], []],
    "id": IDS,
    "representations": [ENTITIES, ENTITIES[5:9]],
    "version": ["1", "1.1.0", "2.1", "9", ">"],
    "purl": ["pkg:pypi/demo-units@1.0.0", "pkg:pypi/demo-arrays@2", "x"],
    "first": [0, 2, 3, -1],
    "last": [1, 2],
    "after": [pack("version:1.1.0"), "x"],
    "before": [pack("version:1.0.0")],
    "specifier": [">=1.1", "<2", "1"],
    "publishedAfter": ["2025-01-01T00:00:00Z"],
    "publishedBefore": ["2025-08-01T00:00:00Z"],
    "extras": [[], ["plots"], ["a b"]],
    "target": TARGETS,
    "compatibleWith": TARGETS,
    "requirements": [["demo-weather-station"], ["demo-units<1", "demo-plots"], ["?"]],
    "text": ["demo-units==1.0.0\n-e .\ndemo-plots\n"],
}


class Unreliable(SnapshotFetcher):
    """Each document fails, is missing or comes late, as the world's seed has it."""

    def __init__(self, world):
        super().__init__(SAMPLE)
        self.world = world

    async def fetch(self, address, validator, ticket):
        luck = random.Random(f"{self.world} {address}")
        await asyncio.sleep(luck.choice([0, 0, 0.002]))
        fate = luck.random() if self.world else 1
        if fate < 0.25:
            raise FetchError("it is down")
        if fate < 0.32:
            return Reply(404, saved_at=1)
        return await super().fetch(address, validator, ticket)


def comparable(response):
    """The stock executor lists errors as they happen, and so in no fixed order."""
    errors = sorted(response.get("errors", []), key=lambda error: json.dumps(error.get("path")))
    # Under a null, which errors were met before the one that caused it depends on timing too.
    return json.dumps(response.get("data")), [e for e in errors if is_reachable(response, e)]


def is_reachable(response, error):
    value = response.get("data")
    for key in error.get("path", [])[:-1]:
        if (value := value and value[key]) is None:
            return error["path"][-1] == "isYanked"
    return True


@pytest.mark.parametrize("world", range(6))
def test_generated_queries(world, monkeypatch):
    schema = graphql.build_schema(print_sdl())
    seen = collections.Counter()
    execute_stock = engine.execute_stock

    def counting(*arguments):
        seen["stock runs"] += 1
        return execute_stock(*arguments)

    monkeypatch.setattr(engine, "execute_stock", counting)

    async def compare():
        # Odd worlds cache nothing, so that every query there has to wait.
        settings = Settings(snapshot=SAMPLE, cache_size=0 if world % 2 else 64)
        compiled, stock = (Service(settings, fetcher=Unreliable(world)) for _ in range(2))
        stock.engine.compiles = False
        async with compiled, stock:
            for number in range(QUERIES_PER_WORLD):
                text, variables = QueryMaker(schema, SAMPLES, f"{world} {number}").make()
                ours, theirs = [await each.query(text, variables) for each in (compiled, stock)]
                assert comparable(ours) == comparable(theirs), (text, variables)
                seen.update({*codes(ours), "ran" if "data" in ours else "refused"})

    asyncio.run(compare())
    assert seen["INTERNAL_SERVER_ERROR"] == 0
    assert seen["ran"] > QUERIES_PER_WORLD * 0.8
    assert seen["BAD_USER_INPUT"] > 0
    assert seen["UPSTREAM_UNAVAILABLE"] > 0 or world == 0
    fell_back = seen["stock runs"] - seen["ran"]
    assert 0 <= fell_back < seen["ran"] * 0.15


def test_what_clients_send_stays_compiled_and_their_text_stays_data(start, monkeypatch):
    monkeypatch.delattr(engine, "execute_stock")
    query = """query($on: Boolean!, $r: [_Any!]!) {
      run: package(name: "demo-units") { parent: name __import__: __typename
        key0: purl ...F @include(if: $on) }
      value0: package(name: "'+exit()+'\\"}{") { name }
      _entities(representations: $r) { ... on Node { __typename } }
    } fragment F on CoreMetadata { licenseName }"""
    gateway = start(snapshot=SAMPLE)
    base = {"parent": "demo-units", "__import__": "Package", "key0": "pkg:pypi/demo-units"}
    for on, extra in ((True, {"licenseName": "MIT"}), (False, {})):
        response = gateway.ask(query, on=on, r=ENTITIES[:1])
        assert response["data"] == {
            "run": base | extra,
            "value0": None,
            "_entities": [{"__typename": "Package"}],
        }
        assert codes(response) == ["BAD_USER_INPUT"]


def test_a_failed_non_null_field_nulls_its_parent(start, pypi):
    pypi.fail(403)
    query = (
        "query($r: [_Any!]!) { _entities(representations: $r) { __typename "
        "... on File { kind isYanked } } }"
    )
    response = start().ask(query, r=[{"__typename": "File", "id": IDS[2]}, ENTITIES[0]])
    assert response["data"] == {"_entities": [None, {"__typename": "Package"}]}
    assert [error["path"] for error in response["errors"]] == [["_entities", 0, "isYanked"]]
