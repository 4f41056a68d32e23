"""A malformed value names its argument, and reaches no upstream."""

import pytest

from tests.support.gateways import codes

ENTITY = (
    '{ _entities(representations: [{__typename: "Package", name: "lib"}]) '
    "{ ... on Package { %s } } }"
)
BAD = [
    *(
        ("name", "query($v: String!) { package(name: $v) { name } }", value)
        for value in (
            "",
            " ",
            "a b",
            "../x",
            "a/b",
            "a?b",
            "-a",
            "é",
            "a\nb",
            "a\0",
            "x" * 300,
            "flask==3",
        )
    ),
    *(
        ("version", 'query($v: String!) { release(name: "lib", version: $v) { version } }', value)
        for value in ("", "..", "1/../2", ">=1", "1?x", "1\n2", "9" * 5000)
    ),
    *(
        ("purl", "query($v: String!) { releaseByPurl(purl: $v) { version } }", value)
        for value in (
            "flask",
            "pkg:npm/flask@1",
            "pkg:pypi/flask",
            "pkg:pypi/a/b@1",
            "pkg:pypi/a@%2F",
        )
    ),
    *(
        ("id", "query($v: ID!) { node(id: $v) { id } }", value)
        for value in ("", "é", "nonsense", "UGFja2FnZTouLi94", "VXNlcjox", "A" * 9000)
    ),
    ("specifier", "query($v: String) " + ENTITY % "releases(specifier: $v) { totalCount }", "1.0"),
    (
        "after",
        "query($v: String) " + ENTITY % "releases(after: $v) { totalCount }",
        "UGFja2FnZTpsaWI",
    ),
    ("before", "query($v: String) " + ENTITY % "releases(before: $v) { totalCount }", ""),
    ("first", "query($v: Int) " + ENTITY % "releases(first: $v) { totalCount }", -1),
    ("last", "query($v: Int) " + ENTITY % "releases(last: $v) { totalCount }", 1001),
    ("extras", "query($v: [String!]) " + ENTITY % "dependencies(extras: $v) { name }", ["a b"]),
]


def test_malformed_values(gateway, pypi, piwheels):
    for argument, query, value in BAD:
        response = gateway.ask(query, v=value)
        assert codes(response) == ["BAD_USER_INPUT"], (argument, value)
        message = response["errors"][0]["message"]
        assert f"`{argument}`" in message
        assert len(message) < 300
    assert pypi.paths == piwheels.paths == []


def test_each_name_in_a_list_costs_its_own_slot_alone(gateway, pypi):
    pypi.publish("good")
    pypi.fail(403, "/pypi/broken/")
    response = gateway.ask(
        '{ packages(names: ["a b", "good", "unknown", "broken", "GOOD"]) { name } }'
    )
    assert response["data"]["packages"] == [None, {"name": "good"}, None, None, {"name": "good"}]
    assert [(error["path"], error["extensions"]["code"]) for error in response["errors"]] == [
        (["packages", 0], "BAD_USER_INPUT"),
        (["packages", 3], "UPSTREAM_UNAVAILABLE"),
    ]


def test_a_cursor_belongs_to_its_kind_of_order(gateway, pypi):
    pypi.publish("lib")
    cursor = gateway.package("lib", "releases { pageInfo { endCursor } }")["releases"]["pageInfo"][
        "endCursor"
    ]
    query = (
        "query($v: String) " + ENTITY % "releases(after: $v, orderBy: PUBLISHED_ASC) { totalCount }"
    )
    assert codes(gateway.ask(query, v=cursor)) == ["BAD_USER_INPUT"]


@pytest.mark.parametrize("value", [5, "yesterday", "9999-12-31T23:59:59-23:00"])
def test_a_bad_time_names_its_variable(gateway, value):
    query = "query($since: DateTime) " + ENTITY % "releases(publishedAfter: $since) { totalCount }"
    response = gateway.ask(query, since=value)
    assert codes(response) == ["BAD_USER_INPUT"]
    assert "$since" in response["errors"][0]["message"]
