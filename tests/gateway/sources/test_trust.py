"""Status, accounts, organization and provenance."""

import pytest

from tests.support.gateways import codes
from tests.support.indexes import release, sdist, wheel
from tests.support.standin import Resource, json_resource

PROVENANCE = """latestRelease { files {
    provenance { url publishers { kind repository workflow environment } } } }"""
ROUTE = "/integrity/demo/1/demo-1-py3-none-any.whl/provenance"


@pytest.mark.parametrize(
    ("given", "status"),
    [("active", "ACTIVE"), ("archived", "ARCHIVED"), ("deprecated", "DEPRECATED"), ("new", None)],
)
def test_status_comes_from_the_simple_page(gateway, pypi, given, status):
    pypi.publish("demo", status=given)
    assert gateway.package("demo", "status") == {"status": status}
    assert sorted(pypi.paths) == ["/pypi/demo/json", "/simple/demo/"]


def test_status_is_read_from_html_too(gateway, pypi):
    pypi.publish("demo")
    page = b'<meta name="pypi:project-status" content="archived">'
    pypi.routes["/simple/demo/"] = Resource(page, "text/html")
    assert gateway.package("demo", "status") == {"status": "ARCHIVED"}


@pytest.mark.usefixtures("quick_retries")
def test_a_failing_simple_page_costs_the_status_alone(gateway, pypi):
    pypi.publish("demo")
    pypi.fail(503, "/simple/")
    response = gateway.ask('{ package(name: "demo") { status displayName } }')
    assert response["data"]["package"] == {"status": None, "displayName": "demo"}
    assert codes(response) == ["UPSTREAM_UNAVAILABLE"]


OWNER = {"role": "Owner", "user": "ann"}


@pytest.mark.parametrize(
    ("ownership", "accounts", "organization"),
    [
        (
            {"roles": [OWNER, {"role": "Maintainer", "user": "bo"}], "organization": "acme"},
            [("ann", "OWNER"), ("bo", "MAINTAINER")],
            "acme",
        ),
        ({"roles": [], "organization": "acme"}, [], "acme"),
        ({"roles": [{"role": "Guest", "user": "cy"}, 7, OWNER]}, [("ann", "OWNER")], None),
        ({"roles": [7]}, None, None),
        (None, None, None),
    ],
)
def test_accounts_and_organization(gateway, pypi, ownership, accounts, organization):
    pypi.publish("demo", ownership=ownership)
    assert gateway.package("demo", "pypiAccounts { username role } organization") == {
        "pypiAccounts": accounts and [{"username": user, "role": role} for user, role in accounts],
        "organization": organization,
    }
    assert pypi.paths == ["/pypi/demo/json"]


def test_a_quarantined_project_has_no_releases_whatever_piwheels_lists(gateway, pypi, piwheels):
    pypi.put_simple("demo", {}, "quarantined")
    piwheels.publish("demo")
    assert gateway.package(
        "demo",
        """status latestRelease { version } built: latestRelease(source: PIWHEELS) { version }
        release(version: "1.0") { version } dependencyNames
        releases { totalCount } builds: releases(source: PIWHEELS) { totalCount }""",
    ) == {
        "status": "QUARANTINED",
        **dict.fromkeys(["latestRelease", "built", "release", "dependencyNames"]),
        **{key: {"totalCount": 0} for key in ("releases", "builds")},
    }


def test_a_project_with_no_releases_is_not_found(gateway, pypi):
    pypi.put_simple("demo", {})
    assert gateway.package("demo", "status") is None


@pytest.fixture
def attested(pypi):
    pypi.publish("demo", {"1": release(wheel(provenance=ROUTE), sdist())})


@pytest.mark.usefixtures("attested")
def test_provenance_is_fetched_only_for_the_files_that_have_it(gateway, pypi, piwheels):
    piwheels.publish("demo", ["1"])
    publishers = [
        {"kind": "GitHub", "repository": "a/b", "workflow": "ci.yml", "environment": ""},
        {"kind": "GitLab", "repository": "a/c", "workflow_filepath": "x.yml", "environment": "e"},
        {"kind": "Google", "email": "robot@acme.example"},
    ]
    bundles = [{"publisher": publisher, "attestations": []} for publisher in publishers]
    pypi.routes[ROUTE] = json_resource({"version": 1, "attestation_bundles": bundles})
    signed, source, built = gateway.package("demo", PROVENANCE)["latestRelease"]["files"]
    assert signed["provenance"]["url"] == pypi.url + ROUTE
    assert [list(each.values()) for each in signed["provenance"]["publishers"]] == [
        ["GitHub", "a/b", "ci.yml", None],
        ["GitLab", "a/c", "x.yml", "e"],
        ["Google", None, None, None],
    ]
    assert source == built == {"provenance": None}
    assert sorted(pypi.paths) == [ROUTE, "/pypi/demo/json", "/simple/demo/"]
    assert "integrity.v1+json" in pypi.requests[-1].headers["accept"]


@pytest.mark.parametrize(("fault", "errors"), [(404, 0), (403, 1), ("garbage", 1)])
@pytest.mark.usefixtures("attested")
def test_provenance_that_cannot_be_had_is_not_reported_as_none(gateway, pypi, fault, errors):
    pypi.fail(fault, ROUTE)
    response = gateway.ask(f'{{ package(name: "demo") {{ {PROVENANCE} }} }}')
    assert response["data"]["package"]["latestRelease"]["files"] == [{"provenance": None}] * 2
    assert codes(response) == ["UPSTREAM_UNAVAILABLE"] * errors
