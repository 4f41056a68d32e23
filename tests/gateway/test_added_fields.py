"""Fields, permissions and extensions that a team adds, as its clients see them over HTTP."""

import asyncio
import importlib.util
import logging
from contextlib import ExitStack
from pathlib import Path

import pytest
import strawberry
from strawberry.extensions import (
    DisableIntrospection,
    MaskErrors,
    MaxTokensLimiter,
    QueryDepthLimiter,
)
from strawberry.permission import PermissionExtension

from tests.support import added_fields
from tests.support.added_fields import AddedQuery, IsStaff, Stages
from tests.support.gateways import Client, codes, serving
from wheelgraph import Settings, create_app
from wheelgraph_schema import Package, build_schema

EXAMPLES = Path(__file__).parents[2] / "examples"
SAMPLE = EXAMPLES / "snapshot"
STAFF = {"x-role": "staff"}
NAME = '{ package(name: "demo-units") { name } }'


@pytest.fixture
def serve():
    with ExitStack() as stack:

        def start(settings=None, **options):
            settings = Settings(snapshot=SAMPLE, **settings or {})
            return stack.enter_context(
                serving(create_app(settings, schema=build_schema(**options)))
            )

        yield start


def get(gateway, query, **options):
    return gateway.http.get(gateway.url, params={"query": query}, **options)


def test_the_fastapi_example(monkeypatch):
    variables = {"STAFF_KEY": "key", "FLAGSHIP": "demo-units", "WHEELGRAPH_SNAPSHOT": str(SAMPLE)}
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    spec = importlib.util.spec_from_file_location("example", EXAMPLES / "fastapi/app.py")
    example = importlib.util.module_from_spec(spec)
    monkeypatch.setitem(importlib.sys.modules, "example", example)
    spec.loader.exec_module(example)
    body = {"query": "{ flagship { name latestRelease { version } } }"}
    with serving(example.app) as host:
        gateway = Client(f"{host.root}/packages")
        found = {"name": "demo-units", "latestRelease": {"version": "1.1.0"}}
        assert gateway.post(body, headers={"x-staff-key": "key"}).json() == {
            "data": {"flagship": found}
        }
        for headers in ({}, {"x-staff-key": "guess"}):
            refused = gateway.post(body, headers=headers).json()
            assert refused["data"] == {"flagship": None}
            assert [error["message"] for error in refused["errors"]] == ["Only staff may see this."]
        assert gateway.package("demo-units", "name") == {"name": "demo-units"}
        assert host.http.get(host.root).json() == {"graphql": "/packages/graphql"}


def test_plain_strawberry_code_means_what_it_does_there(serve):
    fields = """tier founded budget numberAsText markup settings place counted slow
      motto(name: "demo-units")"""
    assert serve(query=AddedQuery).data(f"{{ ours: team(tier: GOLD) {{ {fields} }} }}") == {
        "ours": {
            "tier": "GOLD",
            "founded": "2020-01-02T00:00:00+00:00",
            "budget": "1.50",
            "numberAsText": "7",
            "markup": "<b>",
            "settings": {"on": [True]},
            "place": "place at ['ours', 'place'] of 1",
            "counted": [1],
            "slow": "gave up",
            "motto": "MADE UP: CONVERTS BETWEEN UNITS OF MEASURE.",
        }
    }


def test_what_staff_saw_is_never_cached_for_others(serve):
    gateway, query = serve(query=AddedQuery), "{ flagship { name } }"
    seen = get(gateway, query, headers=STAFF)
    assert seen.json() == {"data": {"flagship": {"name": "demo-units"}}}
    assert (seen.headers["cache-control"], seen.headers.get("etag")) == ("no-store", None)
    assert codes(get(gateway, query).json()) == ["FORBIDDEN"]
    assert "max-age" in get(gateway, NAME).headers["cache-control"]


@pytest.mark.parametrize("name", ["summary", "name"], ids=["a resolver", "an attribute"])
def test_a_permission_on_a_built_in_field_is_obeyed(serve, monkeypatch, name):
    field = Package.__strawberry_definition__.get_field(name)
    monkeypatch.setattr(field, "extensions", [PermissionExtension([IsStaff()], False)])
    gateway, query = serve(), f'{{ package(name: "demo-units") {{ purl {name} }} }}'
    assert get(gateway, query, headers=STAFF).json()["data"]["package"][name]
    assert codes(get(gateway, query).json()) == ["FORBIDDEN"]


def test_a_mutation_runs_each_time_and_never_by_get(serve):
    done = []

    @strawberry.type
    class Mutation:
        @strawberry.mutation
        async def watch(self, info: strawberry.Info, name: str, delay: float = 0) -> Package:
            await asyncio.sleep(delay)
            done.append(name)
            return await info.context.package(name)

    gateway = serve(mutation=Mutation)
    text = """mutation M { a: watch(name: "demo-units", delay: 0.05) { summary }
      b: watch(name: "demo-plots") { name } }"""
    for _ in range(2):
        answer = gateway.post({"query": text})
        assert answer.json()["data"]["b"] == {"name": "demo-plots"}
        assert answer.headers["cache-control"] == "no-store"
    both = {"query": f"query Q {{ __typename }} {text}"}
    for params in ({"query": text}, both | {"operationName": "M"}):
        refused = gateway.http.get(gateway.url, params=params)
        assert (refused.status_code, codes(refused.json())) == (405, ["BAD_REQUEST"])
    assert gateway.http.get(gateway.url, params=both | {"operationName": "Q"}).status_code == 200
    assert done == ["demo-units", "demo-plots"] * 2


def test_schema_extensions_run_for_every_request_even_an_invalid_one(serve):
    made = []
    gateway = serve(extensions=[lambda: made.append(1) or Stages()])
    stages = ["operation", "parse", "validate", "execute"]
    for _ in range(2):
        assert gateway.ask(NAME) == {
            "data": {"package": {"name": "demo-units"}},
            "extensions": {"stages": stages},
        }
    assert len(made) == 2
    for query, code, reached in [
        ("{", "GRAPHQL_PARSE_FAILED", 2),
        ("{ nope }", "GRAPHQL_VALIDATION_FAILED", 3),
        ("query($n: String!) { package(name: $n) { name } }", "BAD_USER_INPUT", 4),
    ]:
        response = gateway.ask(query)
        assert (codes(response), "data" in response) == ([code], False)
        assert response["extensions"] == {"stages": stages[:reached]}
    assert codes(gateway.ask("subscription { nope }")) == ["GRAPHQL_VALIDATION_FAILED"]


@pytest.mark.parametrize(
    ("extension", "query", "message"),
    [
        (DisableIntrospection, "{ __schema { description } }", "introspection has been disabled"),
        (
            lambda: QueryDepthLimiter(1),
            '{ package(name: "a") { latestRelease { version } } }',
            "exceeds maximum operation depth",
        ),
        (lambda: MaxTokensLimiter(12), NAME[:-1] + "a: __typename }", "more than 12 tokens"),
        (MaskErrors, '{ package(name: "a b") { name } }', "Unexpected error."),
    ],
)
def test_strawberrys_own_extensions(serve, extension, query, message):
    gateway = serve(extensions=[extension])
    assert message in gateway.ask(query)["errors"][0]["message"]
    assert gateway.data(NAME) == {"package": {"name": "demo-units"}}


def test_extensions_and_directives_that_wrap_fields_reach_the_built_in_ones(serve):
    gateway = serve(extensions=[added_fields.HideLicenses], directives=[added_fields.backwards])
    found = gateway.package("demo-units", "licenseName name @backwards")
    assert found == {"licenseName": "hidden", "name": "stinu-omed"}


def test_an_added_entity_is_found_beside_the_built_in_ones(serve):
    query = """query($r: [_Any!]!) { _entities(representations: $r) {
      ... on Team { label } ... on Package { summary } } }"""
    keys = [{"__typename": "Team", "label": "x"}, {"__typename": "Package", "name": "demo-units"}]
    assert serve(query=AddedQuery).data(query, r=keys)["_entities"] == [
        {"label": "x"},
        {"summary": "Made up: converts between units of measure."},
    ]


@pytest.mark.parametrize("also", ["", "team { label }"], ids=["compiled", "strawberry"])
def test_a_fault_in_a_built_in_field_is_logged_and_not_shown(serve, monkeypatch, caplog, also):
    async def fail(_self):
        raise KeyError("secret")

    monkeypatch.setattr(Package, "builds", fail)
    gateway = serve(query=AddedQuery, extensions=[added_fields.HideLicenses] * bool(also))
    response = gateway.ask(f'{{ package(name: "demo-units") {{ piwheelsUrl }} {also} }}')
    assert codes(response) == ["INTERNAL_SERVER_ERROR"]
    assert "secret" not in str(response)
    assert [r.exc_info[0] for r in caplog.records if r.levelno >= logging.ERROR] == [KeyError]


def test_the_limits_hold_below_an_added_field(serve):
    gateway = serve({"max_objects": 20}, query=AddedQuery)
    releases = "releases { nodes { package { releases { nodes { version } } } } }"
    response = gateway.ask(f'{{ team {{ uses(name: "demo-weather-station") {{ {releases} }} }} }}')
    assert (response["data"], response["errors"][0]["extensions"]["limit"]) == (
        None,
        "--max-objects",
    )


def test_settings_that_contradict_the_schema_are_refused():
    for settings in ({"type_prefix": "Py"}, {"no_node_field": True}):
        with pytest.raises(ValueError, match="build_schema"):
            create_app(Settings(snapshot=SAMPLE, **settings), schema=build_schema())
    with pytest.raises(TypeError, match=r"strawberry\.type"):
        build_schema(query=dict)
