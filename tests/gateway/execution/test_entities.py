"""`_entities`: every key, in order, and no failure beyond its own slot."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.gateways import codes, wait_until

QUERY = """query($r: [_Any!]!) { _entities(representations: $r) {
  ... on Package { name summary }
  ... on Release { packageName version isPrerelease publishedAt }
  ... on File { filename size }
} }"""
DATE = "2024-01-01T00:00:00+00:00"


def package(name):
    return {"__typename": "Package", "name": name}


@pytest.fixture
def file_id(start, pypi):
    pypi.publish("my.lib")
    found = start().package("my-lib", "latestRelease { files(source: PYPI) { id } }")
    pypi.forget_requests()
    return found["latestRelease"]["files"][0]["id"]


def every_key(file_id):
    return [
        package("My_Lib"),
        {"__typename": "Package", "purl": "pkg:pypi/MY.LIB", "requiredByAnother": 1},
        {"__typename": "Release", "packageName": "my.lib", "version": "1.0.0"},
        {"__typename": "Release", "purl": "pkg:pypi/my_lib@1"},
        {"__typename": "File", "id": file_id},
    ]


def test_every_key_in_any_spelling(gateway, pypi, file_id):
    assert gateway.data(QUERY, r=every_key(file_id))["_entities"] == [
        *[{"name": "my-lib", "summary": "my.lib 1.0 in a line"}] * 2,
        *[{"packageName": "my-lib", "version": "1.0", "isPrerelease": False, "publishedAt": DATE}]
        * 2,
        {"filename": "my_lib-1.0-py3-none-any.whl", "size": 1000},
    ]
    assert pypi.paths == ["/pypi/my-lib/json"]


@pytest.mark.parametrize("is_down", [False, True])
def test_a_key_gives_an_object_even_when_no_source_does(gateway, pypi, file_id, is_down):
    pypi.routes.clear()
    if is_down:
        pypi.fail(403)
    response = gateway.ask(QUERY, r=every_key(file_id))
    assert [list(entity.values()) for entity in response["data"]["_entities"]] == [
        ["my-lib", None],
        ["my-lib", None],
        ["my-lib", "1.0.0", False, None],
        ["my-lib", "1", False, None],
        ["my_lib-1.0-py3-none-any.whl", None],
    ]
    assert codes(response) == ["UPSTREAM_UNAVAILABLE"] * 5 * is_down


def test_an_outage_for_one_costs_only_what_had_to_be_fetched(gateway, pypi):
    for name in "abc":
        pypi.publish(name)
    pypi.fail(503, "/pypi/b/")
    response = gateway.ask(QUERY, r=list(map(package, "abc")))
    assert [entity["summary"] for entity in response["data"]["_entities"]] == [
        "a 1.0 in a line",
        None,
        "c 1.0 in a line",
    ]
    assert [error["path"] for error in response["errors"]] == [["_entities", 1, "summary"]]
    assert sorted(pypi.paths) == ["/pypi/a/json", *["/pypi/b/json"] * 3, "/pypi/c/json"]


def test_a_malformed_representation_costs_its_own_slot_alone(gateway, pypi):
    pypi.publish("a")
    good = {"name": "a", "summary": "a 1.0 in a line"}
    for bad in [
        {"__typename": "Nothing", "name": "a"},
        {"__typename": ["Package"]},
        {"name": "a"},
        "text",
        package(5),
        package(["a"]),
        package(None),
        ["a"],
        7,
        package("a b"),
        {"__typename": "Package"},
        {"__typename": "Release", "packageName": "a"},
        {"__typename": "Release", "purl": "pkg:pypi/a"},
        {"__typename": "File", "id": "UGFja2FnZTph"},
        {"__typename": "PackageVulnerability", "advisoryId": "X"},
    ]:
        response = gateway.ask(QUERY, r=[package("a"), bad, package("A")])
        assert response["data"]["_entities"] == [good, None, good]
        assert (codes(response), response["errors"][0]["path"]) == (
            ["BAD_USER_INPUT"],
            ["_entities", 1],
        )
    assert pypi.paths == ["/pypi/a/json"]


def test_they_are_fetched_together(gateway, pypi):
    names = [f"lib{number}" for number in range(20)]
    for name in names:
        pypi.publish(name)
    with ThreadPoolExecutor() as threads:
        with pypi.holding():
            answer = threads.submit(gateway.data, QUERY, r=list(map(package, names)))
            wait_until(lambda: len(pypi.paths) == len(names), 8)
        assert [entity["name"] for entity in answer.result()["_entities"]] == names


def test_a_type_prefix_renames_types_and_root_fields_but_not_ids(start, pypi):
    pypi.publish("lib")
    query = """{ pyPackage(name: "lib") { __typename id }
      _entities(representations: [{__typename: "PyPackage", name: "lib"}]) {
        __typename ... on PyNode { id } } }"""
    expected = {"__typename": "PyPackage", "id": start().package("lib", "id")["id"]}
    assert start(type_prefix="Py").data(query) == {"pyPackage": expected, "_entities": [expected]}
