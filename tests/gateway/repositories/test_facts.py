"""`Package.repository`."""

import pytest

from tests.support.gateways import codes
from tests.support.indexes import release, wheel
from tests.support.repositories import facts
from tests.support.standin import json_resource

FACTS = """repository { url isArchived starCount openIssueCount lastPushedAt checkedAt
  scorecard { score checkedAt checks { name score reason } } }"""
WHOLE = {
    "url": "https://code.example/acme/lib",
    "isArchived": False,
    "starCount": 120,
    "openIssueCount": 7,
    "lastPushedAt": "2026-02-01T10:00:00+00:00",
    "checkedAt": "2026-02-20T08:00:00+00:00",
    "scorecard": {
        "score": 6.5,
        "checkedAt": "2025-11-03T00:00:00+00:00",
        "checks": [
            {"name": "Maintained", "score": 10, "reason": "Maintained got 10"},
            {"name": "Packaging", "score": None, "reason": "Packaging got -1"},
        ],
    },
}
CONFIRMED = '{ package(name: "lib") { repository { starCount isConfirmed } } }'


def test_one_request_serves_the_facts_and_the_count(gateway, publish, pypi, packages, repositories):
    publish()
    packages.publish("lib", facts())
    gateway.package("lib", "repositoryUrl")
    assert packages.paths == []
    found = gateway.package("lib", FACTS + " dependents { totalCount }")
    assert found == {"repository": WHOLE, "dependents": {"totalCount": 3}}
    assert [len(each.paths) for each in (pypi, packages, repositories)] == [1, 1, 0]


def test_a_malformed_value_loses_only_itself(gateway, publish, packages):
    unscored = {"data": {"score": -1, "checks": [7, {"score": 1}, {"name": "A", "score": 11}]}}
    rest = {
        "score": None,
        "checkedAt": None,
        "checks": [{"name": "A", "score": None, "reason": None}],
    }
    for number, (given, expected) in enumerate(
        [
            ({"archived": "no"}, {"isArchived": None}),
            ({"stargazers_count": 2**31}, {"starCount": None}),
            ({"pushed_at": "soon"}, {"lastPushedAt": None}),
            ({"previous_names": [1, "../x"], "tags": 1}, {}),
            ({"scorecard": None}, {"scorecard": None}),
            ({"scorecard": unscored}, {"scorecard": rest}),
        ]
    ):
        publish(name=f"lib{number}")
        packages.publish(f"lib{number}", facts(**given))
        assert gateway.package(f"lib{number}", FACTS)["repository"] == WHOLE | expected


def test_facts_are_only_those_of_the_repository_that_is_named(gateway, publish, packages):
    known = facts("Acme/Lib", "github.com", previous_names=["acme/old"])
    for number, (link, given, has_facts) in enumerate(
        [
            ("http://www.github.com/acme/lib.git", known, True),
            ("https://github.com/ACME/lib/tree/main/python", known, True),
            ("https://github.com/acme/old", known, True),
            ("https://github.com/acme/other", known, False),
            ("https://gitlab.com/acme/lib", known, False),
            *(("https://github.com/acme/lib", odd, False) for odd in (None, {}, [], "404")),
        ]
    ):
        publish(name=f"lib{number}", link=link)
        if given != "404":
            packages.publish(f"lib{number}", given)
        found = gateway.package(f"lib{number}", FACTS)["repository"]
        with_facts = WHOLE | {"url": "https://github.com/Acme/Lib"}
        assert found == (with_facts if has_facts else dict.fromkeys(WHOLE) | {"url": link}), link


def test_a_package_that_names_none_has_none(gateway, pypi, packages):
    pypi.publish("lib")
    packages.publish("lib", facts())
    assert (gateway.package("lib", FACTS), packages.paths) == ({"repository": None}, [])


@pytest.mark.parametrize("fault", [403, json_resource({"error": "busy"})])
def test_an_outage_is_an_error(gateway, publish, packages, fault):
    publish()
    packages.fail(fault)
    response = gateway.ask(CONFIRMED)
    assert response["data"] == {"package": {"repository": None}}
    assert [error["extensions"]["source"] for error in response["errors"]] == ["ECOSYSTEMS"]


@pytest.fixture
def attest(pypi, publish, packages):
    def attest(name, *publishers):
        bundles = [{"publisher": {"kind": kind, "repository": path}} for kind, path in publishers]
        pypi.routes[f"/integrity/{name}"] = json_resource({"attestation_bundles": bundles})
        file = wheel(provenance=f"{pypi.url}/integrity/{name}" if publishers else None)
        publish({"0.9": release(), "1.0": release(file)}, name, "https://github.com/acme/lib")
        packages.publish(name, facts(host="github.com", previous_names=["acme/old"]))

    return attest


def test_a_trusted_publisher_confirms_it(gateway, attest):
    for number, (publishers, expected) in enumerate(
        [
            ([("GitHub", "Acme/LIB")], True),
            ([("GitHub", "acme/old")], True),
            ([("GitHub", "other/lib"), ("GitHub", "acme/lib")], True),
            ([("GitHub", "other/lib")], False),
            ([("GitLab", "acme/lib")], False),
            ([("Google", None)], None),
            ([], None),
        ]
    ):
        attest(f"lib{number}", *publishers)
        found = gateway.package(f"lib{number}", "repository { isConfirmed }")
        assert found["repository"]["isConfirmed"] is expected, publishers


@pytest.mark.parametrize(("fault", "path"), [(403, "/simple/"), (403, "/int"), (404, "/int")])
def test_a_publisher_that_cannot_be_learned_is_an_error(gateway, attest, pypi, fault, path):
    attest("lib", ("GitHub", "acme/lib"))
    pypi.fail(fault, path)
    response = gateway.ask(CONFIRMED)
    assert response["data"]["package"]["repository"] == {"starCount": 120, "isConfirmed": None}
    assert codes(response) == ["UPSTREAM_UNAVAILABLE"]
