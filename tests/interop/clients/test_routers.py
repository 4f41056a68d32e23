"""examples/federation, started as its guide says, with each router."""

import json

import pytest

from tests.interop.clients.routers import EXAMPLE, routing
from tests.support.gateways import codes, serving_process
from tests.support.indexes import Piwheels, PyPI, release

PINS = {
    "mixed": {"Known_One": "1.0", "in-house": "2.0", "down": "3.0"},
    "ahead": {"known-one": "9.9"},
    "large": {f"library-{number}": "1.0" for number in range(20)},
}


@pytest.fixture(scope="module", params=["apollo", "hive", "grafbase"])
def router(request):
    return request.param


@pytest.fixture(scope="module")
def example(router, sample):
    with routing(router, sample) as supergraph:
        yield supergraph


@pytest.fixture(scope="module")
def troubled(router, tmp_path_factory):
    """A supergraph whose services pin what no source has, and what both fail to answer."""
    services = tmp_path_factory.mktemp("inventory") / "services.json"
    services.write_text(json.dumps(PINS))
    with PyPI() as pypi, Piwheels() as piwheels:
        pypi.publish("known-one", license_expression="GPL-3.0-only")
        for name in PINS["large"]:
            pypi.publish(name, {"1.0": release(license_expression="MIT")})
        pypi.fail(403, "/pypi/down/")
        piwheels.fail(403, "/project/down/")
        pypi.latency = 0.2
        with (
            serving_process("--pypi-url", pypi.url, "--piwheels-url", piwheels.url) as gateway,
            routing(router, gateway, "--services", services) as supergraph,
        ):
            supergraph.pypi = pypi
            yield supergraph


def test_from_the_inventory_into_wheelgraph(example):
    greenhouse, dashboard = example.data((EXAMPLE / "queries/services.graphql").read_text())[
        "services"
    ]
    assert [list(pin.values()) for pin in greenhouse["pins"] + dashboard["pins"]] == [
        ["demo-weather-station", "1.2.0", True, True, []],
        ["demo-units", "1.0.0", True, False, [{"advisoryId": "DEMO-2025-0001"}]],
        ["demo-units", "1.1.0", True, True, []],
        ["demo-missing", "3.0", None, None, None],
    ]


def test_from_wheelgraph_into_the_inventory(example):
    package = example.data((EXAMPLE / "queries/users.graphql").read_text())["package"]
    assert package["usedBy"] == [{"name": "greenhouse"}, {"name": "dashboard"}]
    assert package["releases"]["nodes"] == [
        {"version": "1.1.0", "isLicenseApproved": True, "deployedIn": [{"name": "dashboard"}]},
        {"version": "1.0.0", "isLicenseApproved": True, "deployedIn": [{"name": "greenhouse"}]},
    ]


def test_from_a_cve_to_the_services_and_the_version_that_each_needs(example):
    found = example.data((EXAMPLE / "queries/exposure.graphql").read_text())["vulnerability"]
    pin = {"packageName": "demo-units", "version": "1.0.0", "fixedRelease": {"version": "1.1.0"}}
    assert found == {
        "advisoryId": "DEMO-2025-0001",
        "severity": "HIGH",
        "deployments": [{"service": {"name": "greenhouse"}, "pin": pin}],
    }


def test_there_and_back_again_through_node_and_an_interface(example):
    key = example.package("demo-weather-station", "id")["id"]
    found = example.data(
        """query($id: ID!) { node(id: $id) {
            ... on CoreMetadata { dependencies(extras: []) { package { usedBy {
                pins { purl }
            } } } }
        } }""",
        id=key,
    )
    sensor_kit, _, units = found["node"]["dependencies"]
    assert sensor_kit["package"]["usedBy"] == []
    assert units["package"]["usedBy"][0]["pins"][1] == {"purl": "pkg:pypi/demo-units@1.0.0"}


def test_unknown_packages_and_outages_leave_the_inventorys_fields(troubled):
    response = troubled.ask(
        """{ services { name pins {
            id purl isPrerelease summary isLicenseApproved deployedIn { name }
            package { name usedBy { name } }
        } } }"""
    )
    mixed, ahead, large = response["data"]["services"]
    known, unknown, down = mixed["pins"]
    [unreleased] = ahead["pins"]

    assert (known["summary"], known["isLicenseApproved"]) == ("known-one 1.0 in a line", False)
    assert known["package"]["usedBy"] == [{"name": "mixed"}, {"name": "ahead"}]
    for pin, purl, service in [
        (unknown, "pkg:pypi/in-house@2.0", "mixed"),
        (down, "pkg:pypi/down@3.0", "mixed"),
        (unreleased, "pkg:pypi/known-one@9.9", "ahead"),
    ]:
        assert (pin["purl"], pin["summary"], pin["isLicenseApproved"]) == (purl, None, None)
        assert pin["deployedIn"] == [{"name": service}]
        assert {"name": service} in pin["package"]["usedBy"]

    assert response.keys() == {"data", "errors"}, "the guide says that routers drop warnings"
    assert set(codes(response)) == {"UPSTREAM_UNAVAILABLE"}
    assert {error["extensions"]["package"] for error in response["errors"]} == {"down"}
    assert [pin["isLicenseApproved"] for pin in large["pins"]] == [True] * 20
    assert troubled.pypi.most_in_flight >= 10


def test_hive_defers_wheelgraphs_fields_with_no_help_from_the_subgraph(sample):
    assert "@defer" not in sample.data("{ _service { sdl } }")["_service"]["sdl"]
    query = "{ services { pins { version ... @defer { isLatest } } } }"
    with routing("hive", sample) as supergraph:
        response = supergraph.post({"query": query}, headers={"accept": "multipart/mixed"})
    first, *later = (json.loads(line) for line in response.text.splitlines() if line[:1] == "{")
    assert first["data"]["services"][0]["pins"] == [{"version": "1.2.0"}, {"version": "1.0.0"}]
    deferred = {
        tuple(part["path"]): part["data"] for each in later for part in each.get("incremental", [])
    }
    assert deferred["services", 0, "pins", 0] == {"isLatest": True}
    assert deferred["services", 0, "pins", 1] == {"isLatest": False}
