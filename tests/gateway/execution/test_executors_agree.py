"""On generated queries, variables and failures, the gateway answers as `schema.execute` does."""

import asyncio
import collections
import dis
import json
import os
import random
import re
import shutil
from itertools import pairwise
from pathlib import Path

import graphql
import pytest

from tests.support import added_fields
from tests.support.gateways import codes
from tests.support.parts import merged
from tests.support.queries import DeferringQueryMaker, QueryMaker
from wheelgraph import Settings
from wheelgraph.execution.compiler import compile_plan
from wheelgraph.execution.compiler.support import is_compilable
from wheelgraph.execution.fallback import Fallback
from wheelgraph.execution.operations import Call
from wheelgraph.runtime.budget import Budget
from wheelgraph.runtime.quota import Capacity
from wheelgraph.sources.snapshot import SnapshotFetcher
from wheelgraph.state import AppState
from wheelgraph.telemetry.events import Listener
from wheelgraph.transport.messages import FetchError, FetchResult
from wheelgraph_schema import build_schema
from wheelgraph_schema.model.keys import pack
from wheelgraph_schema.strawberry_internals import core_schema, definition_of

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
ADVISORY_IDS = ["cve-2099-0001", "DEMO-2025-0002", "CVE-1-1", "?"]
ENTITIES = [
    *({"__typename": "Package", "name": name} for name in NAMES[2:]),
    *({"__typename": "File", "id": each} for each in IDS[1:4]),
    {"__typename": "Release", "purl": "pkg:pypi/demo-units@1"},
    {"__typename": "Release", "packageName": "demo-plots", "version": "9"},
    {"__typename": "Nothing"},
    *({"__typename": "PackageVulnerability", "advisoryId": each} for each in ADVISORY_IDS),
    {"__typename": "Team", "label": "found"},
]
TARGETS = [
    {"preset": "RPI_BOOKWORM_ARMV7"},
    {"python": "3.13", "platform": "win_amd64"},
    {"python": "x"},
]
SAMPLES = {
    "name": NAMES,
    "names": [NAMES, NAMES[:2], []],
    "id": IDS + ADVISORY_IDS,
    "vulnerabilityId": ADVISORY_IDS,
    "representations": [ENTITIES, ENTITIES[5:9]],
    "version": ["1", "1.1.0", "2.1", "3.12", ">"],
    "purl": ["pkg:pypi/demo-units@1.0.0", "pkg:pypi/demo-arrays@2", "x"],
    "first": [0, 2, 3, -1],
    "last": [1, 2],
    "after": [pack("version:1.1.0"), pack("place:1"), "x"],
    "before": [pack("version:1.0.0")],
    "specifier": [">=1.1", "<2", "1"],
    "matching": ["1.1", "<2", "1.*", ">"],
    "publishedAfter": ["2025-01-01T00:00:00Z"],
    "publishedBefore": ["2025-08-01T00:00:00Z"],
    "supportsPython": ["3.8", "3.13t", "x"],
    "extras": [[], ["plots"], ["a b"]],
    "target": TARGETS,
    "compatibleWith": TARGETS,
    "requirements": [["demo-weather-station"], ["demo-units<1", "demo-plots"], ["?"]],
    "files": [[{"path": "a.txt", "text": "demo-plots\n-c b.txt"}], []],
    "groups": [[], ["dev"]],
    "keep": [[], ["demo-sensor-kit"], ["a b"]],
    "available": [[], ["a.txt", "b.txt"]],
    "paths": [["a.txt"], ["a.txt", "nowhere"]],
    "policy": [{"failOn": "HIGH", "allowSkipped": True}, {"ignorePackages": ["demo-plots", "?"]}],
    "text": ["demo-units==1.0.0\n-e .\ndemo-plots\n", "demo", "demo-unist"],
}


class Unreliable(SnapshotFetcher):
    """Each document fails, is missing or comes late, as the world's seed has it."""

    def __init__(self, world):
        super().__init__(SAMPLE)
        self.world = world

    async def fetch(self, key, validator):
        luck = random.Random(f"{self.world} {key.id}")
        await asyncio.sleep(luck.choice([0, 0, 0.002]))
        fate = luck.random() if self.world else 1
        if fate < 0.25:
            raise FetchError("it is down")
        if fate < 0.32:
            return FetchResult(404, saved_at=1)
        return await super().fetch(key, validator)


def comparable(response):
    """graphql-core lists errors as they happen, and so in no fixed order."""
    errors = sorted(response.get("errors", []), key=lambda error: json.dumps(error.get("path")))
    for error in errors:
        # The gateway adds a code to graphql-core's own objections.
        if error.get("extensions") == {"code": "BAD_USER_INPUT"} or "path" not in error:
            error.pop("extensions", None)
        # `changesSince` reads two releases side by side, and names the first to fail.
        for holder, key in ((error, "message"), (error.get("extensions", {}), "reason")):
            if key in holder:
                holder[key] = re.sub(r"(?<=does not give the publisher) of \S+", "", holder[key])
    extensions = {k: v for k, v in response.get("extensions", {}).items() if k != "warnings"}
    # Under a null, which errors were met before the one that caused it depends on timing too.
    reachable = [error for error in errors if is_reachable(response, error)]
    return json.dumps(response.get("data")), reachable, extensions


def is_reachable(response, error):
    value = response.get("data")
    for key in error.get("path", [])[:-1]:
        if (value := value and value[key]) is None:
            return False
    return value is not None or "path" not in error


async def by_the_gateway(state, text, variables):
    await state.connect()
    budget = Budget(state.settings, Capacity())
    result = await state.engine.execute(Call(text, variables, None, budget))
    return json.loads(result.body)


async def by_strawberry(state, schema, text, variables):
    budget = Budget(state.settings, Capacity())
    context = state.engine.new_context(Call(text, variables, None, budget))
    result = await budget.in_time(schema.execute(text, variables, context))
    context.close()
    errors = [error.formatted for error in result.errors or ()]
    return {"data": result.data, "errors": errors, "extensions": result.extensions}


async def index_all_names(state):
    """Until then, what a search finds depends on when it is asked."""
    text = '{ searchPackages(text: "demo") { isComplete } }'
    async with asyncio.timeout(60):
        while not (await by_the_gateway(state, text, {}))["data"]["searchPackages"]["isComplete"]:
            await asyncio.sleep(0.05)


@pytest.fixture(scope="module")
def built_index(tmp_path_factory):
    """A folder with the sample's search index, which is the same in every world."""
    folder = tmp_path_factory.mktemp("index")

    async def build():
        state = AppState(Settings(snapshot=SAMPLE), None, Listener(), workers_folder=folder)
        await index_all_names(state)
        await state.aclose()

    asyncio.run(build())
    return folder


SCHEMAS = {
    "built in": {},
    "added fields": {"query": added_fields.AddedQuery},
    "stages": {"query": added_fields.AddedQuery, "extensions": [added_fields.Stages]},
    "middleware": {"extensions": [added_fields.HideLicenses]},
}


@pytest.mark.parametrize(
    ("kind", "world"),
    [
        *(("built in", world) for world in range(6)),
        *(("added fields", world) for world in range(4)),
        ("stages", 1),
        ("middleware", 2),
    ],
)
def test_generated_queries(kind, world, built_index, tmp_path):
    schema = build_schema(**SCHEMAS[kind])
    seen = collections.Counter()

    async def compare():
        # Odd worlds cache nothing, so that every query there has to wait.
        settings = Settings(snapshot=SAMPLE, cache_size=0 if world % 2 else 64)
        # A copy for each, as an index learns from the packages that are fetched.
        folders = [shutil.copytree(built_index, tmp_path / name) for name in "ab"]
        tested, reference = (
            AppState(settings, schema, Listener(), Unreliable(world), workers_folder=folder)
            for folder in folders
        )
        await asyncio.gather(*map(index_all_names, (tested, reference)))
        for number in range(QUERIES_PER_WORLD):
            text, variables = QueryMaker(core_schema(schema), SAMPLES, f"{world} {number}").make()
            ours = await by_the_gateway(tested, text, variables)
            theirs = await by_strawberry(reference, schema, text, variables)
            found = [error.get("extensions", {}).get("code") for error in ours.get("errors", [])]
            seen.update({*found, "ran" if ours.get("data") else "no data"})
            assert comparable(ours) == comparable(theirs), (text, variables)
            assert bool(ours.get("errors")) == bool(theirs["errors"]), (text, variables)
        await tested.aclose()
        await reference.aclose()

    asyncio.run(compare())
    assert seen["INTERNAL_SERVER_ERROR"] == 0
    assert seen["ran"] > QUERIES_PER_WORLD * 0.7
    assert seen["BAD_USER_INPUT"] > 0
    assert seen["UPSTREAM_UNAVAILABLE"] > 0 or world == 0


async def in_parts(state, text, variables):
    budget = Budget(state.settings, Capacity())
    first = await state.engine.execute(Call(text, variables, None, budget, takes_parts=True))
    later = [part async for part in first.later_parts] if first.later_parts else []
    return [json.loads(part.body) for part in (first, *later)]


@pytest.mark.parametrize(("kind", "cache_size"), [("built in", 64), ("added fields", 0)])
def test_the_parts_of_an_answer_add_up_to_the_whole(kind, cache_size, built_index, tmp_path):
    schema, seen = build_schema(**SCHEMAS[kind]), collections.Counter()

    async def compare():
        settings = Settings(snapshot=SAMPLE, cache_size=cache_size)
        folder = shutil.copytree(built_index, tmp_path / "index")
        state = AppState(settings, schema, Listener(), Unreliable(0), workers_folder=folder)
        await index_all_names(state)
        for number in range(QUERIES_PER_WORLD * 2):
            text, variables = DeferringQueryMaker(core_schema(schema), SAMPLES, number).make()
            if "searchPackages" in text:  # It learns from what is fetched.
                continue
            whole = await by_the_gateway(state, text, variables)
            parts = await in_parts(state, text, variables)
            seen.update(
                error.get("extensions", {}).get("code") for error in whole.get("errors", ())
            )
            if "data" in whole:
                ours = merged(parts)
                assert bool(ours.get("errors")) == bool(whole.get("errors")), (text, variables)
                # A null stops at a deferred fragment, where in a whole answer it goes further up.
                if not any("errors" in item for p in parts for item in p.get("completed", ())):
                    assert ours["data"] == whole["data"], (text, variables)
                    seen["in parts"] += len(parts) > 1
        await state.aclose()

    asyncio.run(compare())
    assert seen["INTERNAL_SERVER_ERROR"] == 0
    assert seen["in parts"] > QUERIES_PER_WORLD / 2


@pytest.mark.parametrize("prefix", ["", "Py"])
def test_every_built_in_field_is_compiled(prefix):
    schema = core_schema(build_schema(type_prefix=prefix))
    fields = {
        f"{name}.{field_name}": is_compilable(field)
        for name, type_ in schema.type_map.items()
        if graphql.is_object_type(type_) and not name.startswith("_")
        for field_name, field in type_.fields.items()
    }
    assert len(fields) > 170
    assert [name for name, compiles in fields.items() if not compiles] == ["Query._service"]


def uses_more_than_context(function, info):
    """Whether a function does anything with its parameter `info` but read `info.context`."""
    instructions = [i for i in dis.get_instructions(function) if i.opname != "EXTENDED_ARG"]
    for instruction, following in pairwise(instructions):
        if instruction.opcode in dis.haslocal:
            # From Python 3.13, one instruction can load two variables.
            loaded = instruction.argval
            *others, last = [loaded] if isinstance(loaded, str) else loaded
            reads_context = (following.opname, following.argval) == ("LOAD_ATTR", "context")
            if info in others or (last == info and not reads_context):
                return True
    return info in function.__code__.co_cellvars


def test_compiled_resolvers_use_nothing_of_info_but_the_context():
    assert uses_more_than_context(lambda info: info.path, "info")
    assert uses_more_than_context(lambda info: [info], "info")
    assert uses_more_than_context(lambda info: (info.field_name for _ in "a"), "info")
    resolvers = [
        resolver
        for type_ in core_schema(build_schema()).type_map.values()
        for field in (type_.fields.values() if graphql.is_object_type(type_) else ())
        if is_compilable(field)
        and (resolver := definition_of(field).base_resolver)
        and resolver.info_parameter
    ]
    assert len(resolvers) > 30
    assert [
        each.name
        for each in resolvers
        if uses_more_than_context(each.wrapped_func, each.info_parameter.name)
    ] == []


def test_only_the_added_field_is_left_to_strawberry():
    document = graphql.parse("""{
      package(name: "a") { releases { nodes { version } } }
      flagship { summary latestRelease { version } }
    }""")
    schema = build_schema(query=added_fields.AddedQuery)
    plan = compile_plan(schema, document, document.definitions[0], {})
    compiled = {selection.steps[0].key for selection in plan.fields.values()}
    assert (plan.root, compiled) == (None, {"package", "summary", "latestRelease"})


def test_what_clients_send_stays_compiled_and_their_text_stays_data(start, monkeypatch):
    monkeypatch.delattr(Fallback, "execute")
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
