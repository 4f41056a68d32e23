"""How the two sources become one answer when either has nothing, or is down."""

import pytest

from tests.support.gateways import codes, warnings
from tests.support.indexes import build, built_wheel, release, sdist

QUERY = """{ package(name: "lib") {
  summary licenseName piwheelsUrl sourceReports { state }
  releases { nodes { version } } latestRelease { version files { source } }
} }"""


@pytest.fixture
def ask(start, pypi, piwheels):
    def arrange_and_ask(on_pypi, on_piwheels, query=QUERY):
        if on_pypi == "has":
            pypi.publish("lib", ["1.0", "2.0"], license="MIT")
        if on_piwheels == "has":
            piwheels.publish("lib", ["0.5", "2.0"])
        for index, state in ((pypi, on_pypi), (piwheels, on_piwheels)):
            if state == "down":
                index.fail(503)
        response = start().ask(query)
        # A 503 is tried three times. After that or a 404, the Simple page may still have it.
        assert len(pypi.paths) == {"has": 1, "404": 2, "down": 4}[on_pypi]
        if query == QUERY:
            assert len(piwheels.paths) == {"has": 1, "404": 1, "down": 3}[on_piwheels]
        return response

    return arrange_and_ask


def failures(response):
    return {
        (error["path"][-1], error["extensions"]["code"], error["extensions"]["source"])
        for error in response.get("errors", [])
    }


def outline(response):
    package = response["data"]["package"]
    return (
        [report["state"] for report in package["sourceReports"]],
        [node["version"] for node in package["releases"]["nodes"]],
        [file["source"] for file in package["latestRelease"]["files"]],
    )


def test_both_have_it(ask):
    response = ask("has", "has")
    assert response.keys() == {"data"}
    assert outline(response) == (["FRESH", "FRESH"], ["2.0", "1.0", "0.5"], ["PYPI", "PIWHEELS"])


def test_only_pypi_has_it(ask):
    response = ask("has", "404")
    assert response.keys() == {"data"}
    assert response["data"]["package"]["piwheelsUrl"] is None
    assert outline(response) == (["FRESH", "NOT_FOUND"], ["2.0", "1.0"], ["PYPI"])


def test_piwheels_is_down(ask):
    response = ask("has", "down")
    assert outline(response) == (["FRESH", "UNAVAILABLE"], ["2.0", "1.0"], ["PYPI"])
    assert failures(response) == {("piwheelsUrl", "UPSTREAM_UNAVAILABLE", "PIWHEELS")}
    assert warnings(response) == [("SOURCE_UNAVAILABLE", "PIWHEELS")]


def test_an_outage_of_a_source_that_is_not_needed_goes_unnoticed(ask, piwheels):
    response = ask("has", "down", '{ package(name: "lib") { licenseName } }')
    assert response == {"data": {"package": {"licenseName": "MIT"}}}
    assert piwheels.paths == []


def test_only_piwheels_has_it(ask):
    response = ask("404", "has")
    assert response.keys() == {"data"}
    assert outline(response) == (["NOT_FOUND", "FRESH"], ["2.0", "0.5"], ["PIWHEELS"])
    package = response["data"]["package"]
    assert (package["summary"], package["licenseName"]) == ("lib, as piwheels copied it", None)


def test_pypi_is_down(ask):
    response = ask("down", "has")
    assert outline(response) == (["UNAVAILABLE", "FRESH"], ["2.0", "0.5"], ["PIWHEELS"])
    assert response["data"]["package"]["summary"] == "lib, as piwheels copied it"
    assert failures(response) == {("licenseName", "UPSTREAM_UNAVAILABLE", "PYPI")}
    assert warnings(response) == [("SOURCE_UNAVAILABLE", "PYPI")]


def test_neither_has_it(ask):
    assert ask("404", "404") == {"data": {"package": None}}


@pytest.mark.parametrize(
    ("on_pypi", "on_piwheels", "blamed"),
    [("down", "404", "PYPI"), ("down", "down", "PYPI"), ("404", "down", "PIWHEELS")],
)
def test_an_outage_is_never_taken_for_not_found(ask, on_pypi, on_piwheels, blamed):
    response = ask(on_pypi, on_piwheels)
    assert response["data"] == {"package": None}
    assert failures(response) == {("package", "UPSTREAM_UNAVAILABLE", blamed)}


@pytest.mark.parametrize("fault", [500, 429, 401, 403, "hang", "loop", "garbage", "cut"])
def test_every_kind_of_failure_counts_as_down(start, pypi, fault):
    pypi.publish("lib")
    pypi.fail(fault)
    response = start(upstream_timeout=0.5).ask('{ package(name: "lib") { name } }')
    assert (response["data"], codes(response)) == ({"package": None}, ["UPSTREAM_UNAVAILABLE"])
    assert "127.0.0.1" not in str(response)


def test_the_outage_of_a_chosen_source_is_an_error(ask):
    query = """{ package(name: "lib") {
      releases(source: PIWHEELS) { totalCount } latestRelease { files(source: PIWHEELS) { size } }
      release(version: "0.5") { version } } }"""
    assert {path for path, *_ in failures(ask("has", "down", query))} == {
        "releases",
        "files",
        "release",
    }


def test_a_source_argument_never_changes_an_items_fields(gateway, pypi, piwheels):
    pypi.publish("lib", {"1.0": release(yanked="broken")})
    piwheels.publish("lib", ["1.0.0"])
    fields = "{ nodes { id version publishedAt isYanked sources files { id release { id } } } }"
    found = gateway.package(
        "lib", f"a: releases(source: PYPI) {fields} b: releases(source: PIWHEELS) {fields}"
    )
    assert found["a"] == found["b"]
    [node] = found["a"]["nodes"]
    assert (node["version"], node["isYanked"], node["sources"]) == (
        "1.0",
        True,
        ["PYPI", "PIWHEELS"],
    )
    assert [file["release"]["id"] for file in node["files"]] == [node["id"]] * 2


def test_ids_hold_through_an_outage_even_where_the_spellings_differ(start, pypi, piwheels):
    pypi.publish("lib", ["1.0"])
    piwheels.publish("lib", ["1.0.0"])
    query = '{ package(name: "lib") { id latestRelease { id files(source: PIWHEELS) { id } } } }'
    before = start().data(query)
    pypi.fail(503)
    assert start().ask(query)["data"] == before


def test_unknown_dependencies_are_an_error_while_a_source_that_may_know_is_down(
    start, pypi, piwheels
):
    pypi.publish("lib", {"1.0": release(sdist())})
    piwheels.fail(503)
    response = start().ask('{ package(name: "lib") { dependencies { name } dependencyNames } }')
    assert {path for path, *_ in failures(response)} == {"dependencies", "dependencyNames"}


def test_piwheels_can_be_turned_off(start, pypi, piwheels):
    pypi.publish("lib")
    gateway = start(piwheels_url="off")
    response = gateway.ask(QUERY)
    assert response.keys() == {"data"}
    assert outline(response) == (["FRESH", "DISABLED"], ["1.0"], ["PYPI"])
    assert gateway.package("other", "name") is None
    asked_for = gateway.ask(
        '{ package(name: "lib") { releases(source: PIWHEELS) { totalCount } } }'
    )
    assert "turned off" in asked_for["errors"][0]["message"]
    assert piwheels.paths == []


def test_piwheels_build_states(gateway, piwheels):
    native = built_wheel("cp311-cp311-linux_armv7l", apt_dependencies=["libopenblas0"])
    piwheels.publish(
        "lib",
        {
            "4.0rc1": build(files=[]),
            "3.0": build(files=[], skip_reason="binary only"),
            "2.0": build(native, skip_reason="repeated failure", released="1970-01-01 00:00:00"),
        },
    )
    found = gateway.package(
        "lib",
        """latestRelease { version } releases { nodes {
          piwheelsBuildState piwheelsSkipReason publishedAt files { url aptDependencies builderAbi }
        } }""",
    )
    assert found["latestRelease"] == {"version": "3.0"}
    url = f"{piwheels.url}/simple/lib/lib-2.0-cp311-cp311-linux_armv7l.whl"
    file = {"url": url, "aptDependencies": ["libopenblas0"], "builderAbi": "cp311"}
    assert [list(node.values()) for node in found["releases"]["nodes"]] == [
        ["NOT_BUILT", None, "2026-01-02T03:04:05+00:00", []],
        ["SKIPPED", "binary only", "2026-01-02T03:04:05+00:00", []],
        ["BUILT", "repeated failure", None, [file]],
    ]


@pytest.mark.parametrize("also", ["", "__schema { description }"], ids=["compiled", "strawberry"])
def test_an_error_points_at_its_field(gateway, pypi, also):
    pypi.fail(403)
    response = gateway.ask(f'{{ {also}\n\n  package(name: "lib") {{ summary }} }}')
    assert [error["locations"] for error in response["errors"]] == [[{"line": 3, "column": 3}]]
