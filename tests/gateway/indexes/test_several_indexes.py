"""Several indexes as one graph, and the names that must not leave the company."""

import json
import tomllib
from base64 import b64encode

import pytest
from pydantic import ValidationError

from tests.support.gateways import call_command, codes, wait_for_search, warnings
from tests.support.indexes import PyPI, release
from tests.support.osv import record
from tests.support.outside import Ecosystems, Pypistats, Ranking
from tests.support.plans import PI, ask_plan, picks, plan
from tests.support.static_index import StaticIndex
from wheelgraph import Settings

EVERYTHING = """{
  package(name: "acme-auth") {
    indexName summary status lastPublishedAt piwheelsUrl sourceReports { source state }
    downloadRank monthlyDownloads downloads { lastDay } dependents { totalCount }
    advisories { affectedRanges }
    releases { nodes { version vulnerabilities { advisoryId } wheelSupport { source } } }
    latestRelease(compatibleWith: {preset: RPI_BOOKWORM_ARMV7}) { version }
  }
  _entities(representations: [
    {__typename: "Package", name: "acme-auth"},
    {__typename: "Release", purl: "pkg:pypi/acme-auth@1.0"}
  ]) { ... on Package { latestRelease { version } } ... on Release { sources files { source } } }
  auditRequirements(text: "acme-auth==1.0\\nacme-auth") { vulnerableCount uncheckedCount }
  resolveRequirements(requirements: ["acme-auth"], target: {preset: RPI_BOOKWORM_ARMV7}) {
    entries { release { packageName version } }
  }
}"""
OWNER = "indexName latestRelease { version }"


@pytest.fixture
def outside(pypi, piwheels, osv, corp):
    """Every public source, each of which knows an impostor."""
    corp.publish("acme-auth", "1.0", "lib", summary="Signs us in.")
    pypi.publish("lib")
    pypi.publish("acme-auth", ["99.0"], summary="An impostor.")
    piwheels.publish("acme-auth", ["1.0", "99.0"])
    osv.publish("acme-auth", record("MAL-1"))
    with Ranking() as ranking, Pypistats() as pypistats, Ecosystems() as ecosystems:
        ranking.publish({"acme-auth": 500, "acme-squatter": 400, "lib": 100})
        pypistats.publish("acme-auth")
        ecosystems.publish("acme-auth", "An impostor.")
        urls = {"osv": osv.url, "pypistats": pypistats.url, "ecosystems": ecosystems.url}
        sources = [pypi, piwheels, osv, ranking, pypistats, ecosystems]
        yield (
            {f"{k}_url": url for k, url in (urls | {"ranking": ranking.file_url}).items()},
            sources,
        )


@pytest.fixture
def company(start, outside, corp):
    return lambda **settings: start(index={"corp": corp.index_url}, **outside[0], **settings)


def leaks(outside, name="acme"):
    return [r.path for source in outside[1] for r in source.requests if name in f"{r.path}{r.body}"]


@pytest.mark.parametrize("routes", [[], ["Acme_*=corp"]])
def test_a_private_package_is_wholly_its_own(company, outside, routes):
    data = company(route=routes).data(EVERYTHING)
    package = data["package"]
    assert (package["indexName"], package["summary"]) == ("corp", "Signs us in.")
    assert package["releases"]["nodes"] == [
        {"version": "1.0", "vulnerabilities": None, "wheelSupport": [{"source": "PYPI"}]}
    ]
    public = "piwheelsUrl downloadRank monthlyDownloads downloads dependents advisories"
    assert {package[field] for field in public.split()} == {None}
    assert [report["state"] for report in package["sourceReports"]] == ["FRESH", "DISABLED"]
    assert data["_entities"] == [
        {"latestRelease": {"version": "1.0"}},
        {"sources": ["PYPI"], "files": [{"source": "PYPI"}]},
    ]
    assert (
        data["auditRequirements"]["vulnerableCount"]
        == 0
        < data["auditRequirements"]["uncheckedCount"]
    )
    assert picks(data["resolveRequirements"]) == {"acme-auth": "1.0", "lib": "1.0"}
    assert leaks(outside) == []


@pytest.mark.parametrize("routes", [[], ["acme-*=corp"]])
@pytest.mark.parametrize("fault", [500, 401, 403, "drop", "garbage"])
def test_an_outage_never_lets_the_impostor_in(company, outside, corp, fault, routes):
    corp.fail(fault, "/" if routes else "/whl/cpu/acme-auth/")
    response = company(route=routes).ask(EVERYTHING)
    assert response["data"]["package"] is response["data"]["resolveRequirements"] is None
    assert {error["extensions"]["source"] for error in response["errors"]} == {"INDEX_CORP"}
    assert "Could not ask the index corp about acme-auth" in response["errors"][0]["message"]
    assert "99" not in json.dumps(response["data"])
    assert leaks(outside) == []


def test_an_old_404_is_not_believed_in_an_outage(company, corp):
    gateway = company(not_found_ttl=0)
    assert gateway.package("lib", "indexName") == {"indexName": None}
    corp.fail(503)
    assert codes(gateway.ask('{ package(name: "lib") { name } }')) == ["UPSTREAM_UNAVAILABLE"]


def test_a_private_package_takes_over_from_a_cached_namesake(company, corp):
    gateway = company(not_found_ttl=0)
    assert gateway.package("lib", OWNER)["indexName"] is None
    corp.publish("lib", "0.1")
    assert gateway.package("lib", OWNER) == {
        "indexName": "corp",
        "latestRelease": {"version": "0.1"},
    }


def test_a_private_name_with_no_files_left_is_still_private(company, outside, corp):
    corp.put_page("acme-auth/", "<title>Links for acme-auth</title>")
    assert company().package("acme-auth", OWNER) == {"indexName": "corp", "latestRelease": None}
    assert leaks(outside) == []


def test_a_routed_index_gets_its_names_and_no_others(company, outside, corp, pypi):
    corp.publish("lib", "0.1")
    pypi.publish("acme-squatter")
    gateway = company(route=["acme-*=corp"])
    assert gateway.package("acme-squatter", "name") is None
    corp.fail(503)
    corp.forget_requests()
    assert gateway.package("lib", OWNER) == {"indexName": None, "latestRelease": {"version": "1.0"}}
    assert corp.paths == leaks(outside) == []


def test_indexes_are_asked_in_order_each_with_its_own_credentials(start, pypi, corp):
    with PyPI() as first, StaticIndex(missing=403) as last:
        for number, index in enumerate([first, corp, last, pypi]):
            for name in "abcde"[: number + 1] + "e":
                index.publish(name, [f"{number}"] if isinstance(index, PyPI) else f"{number}")
        login = first.url.replace("//", "//me:secret@")
        settings = {"index": {"first": login, "corp": corp.index_url, "last": last.index_url}}
        gateway = start(**settings, route=["e=pypi"], forbidden_means_missing=["last"])
        found = [gateway.package(name, "indexName releases { totalCount }") for name in "abcde"]
        assert [each["indexName"] for each in found] == ["first", "corp", "last", None, None]
        assert {each["releases"]["totalCount"] for each in found} == {1}
        assert (
            "(403)"
            in start(**settings).ask('{ package(name: "d") { name } }')["errors"][0]["message"]
        )

    def logins(index):
        return {request.headers.get("authorization") for request in index.requests}

    assert logins(first) == {f"Basic {b64encode(b'me:secret').decode()}"}
    assert logins(corp) == logins(last) == logins(pypi) == {None}
    metrics = gateway.http.get(f"{gateway.root}/metrics").text
    assert 'requests_total{outcome="ok",source="INDEX_FIRST"} 1.0' in metrics
    from_a_page = gateway.post({"query": "{ __typename }"}, headers={"origin": "https://a.example"})
    assert "access-control-allow-origin" not in from_a_page.headers


def test_the_files_of_a_plan_name_the_indexes_without_credentials(
    start, outside, corp, pypi, piwheels
):
    piwheels.publish("built")
    url = corp.index_url.replace("//", "//me:secret@")
    found = plan(start(index=[f"corp={url}"]), "acme-auth", "built", target=PI)
    assert {
        each["name"]: each["index"] for each in tomllib.loads(found["pylockToml"])["packages"]
    } == {
        "acme-auth": corp.index_url,
        "built": f"{piwheels.url}/simple",
        "lib": f"{pypi.url}/simple",
    }
    assert f"# Needs the index corp ({corp.index_url}) for acme-auth.\n" in found["requirementsTxt"]
    assert "secret" not in json.dumps(found)


def test_a_project_may_name_an_index_that_the_gateway_serves(company, corp):
    query = "query ($text: String!) { auditRequirements(text: $text) { skipped { mayInstall } } }"
    gateway = company()
    for url, is_a_gap in [(f"{corp.index_url}/", False), (f"{corp.url}/other/", True)]:
        audit = gateway.data(query, text=f"--extra-index-url {url}\nlib")["auditRequirements"]
        assert any(each["mayInstall"] for each in audit["skipped"]) == is_a_gap


def test_a_private_dependency_is_not_taken_from_pypi_in_an_outage(company, corp, pypi):
    pypi.publish("app", {"1": release(requires_dist=["acme-auth"])})
    corp.fail(503, "/whl/cpu/acme-auth/")
    assert codes(ask_plan(company(), "app")) == ["UPSTREAM_UNAVAILABLE"]


def test_the_announcement_of_a_namesake_does_not_lead_to_the_private_release(company, pypi):
    pypi.announce("acme-auth 1.0")
    assert company().data("{ recentReleases { release { version } } }") == {
        "recentReleases": [{"release": None}]
    }


SEARCH = """{ searchPackages(text: "acme") {
  isComplete nodes { name summary monthlyDownloads } } }"""


@pytest.mark.parametrize(
    ("routes", "names"), [([], ["acme-squatter", "acme-auth"]), (["acme-*=corp"], ["acme-auth"])]
)
def test_search_covers_all_indexes_and_hides_namesakes(company, outside, pypi, routes, names):
    pypi.put_names(["acme-auth", "acme-squatter", "lib"])
    gateway = company(route=routes)
    private = {"name": "acme-auth", "summary": None, "monthlyDownloads": None}
    assert private in gateway.data(SEARCH)["searchPackages"]["nodes"]
    wait_for_search(lambda: gateway.data(SEARCH)["searchPackages"]["isComplete"])
    hits = gateway.data(SEARCH)["searchPackages"]["nodes"]
    assert ([hit["name"] for hit in hits], hits[-1]) == (names, private)
    assert leaks(outside) == []


def test_search_says_which_index_it_could_not_list(company, pypi, corp):
    pypi.put_names(["lib"])
    corp.fail(401)
    response = company().ask(SEARCH)
    assert not response["data"]["searchPackages"]["isComplete"]
    assert warnings(response) == [("SOURCE_UNAVAILABLE", "INDEX_CORP")]


@pytest.mark.usefixtures("outside")
def test_a_snapshot_keeps_its_indexes(source_flags, corp, tmp_path):
    flags = [*source_flags, "--index", f"corp={corp.index_url.replace('//', '//me:secret@')}"]
    done = call_command("record", tmp_path, "acme-auth", "lib", *flags)
    assert (done.returncode, done.stderr.strip()) == (0, "")
    query = '{ packages(names: ["acme-auth", "lib"]) { indexName summary dependencyNames } }'
    saved = call_command("query", query, "--snapshot", tmp_path)
    assert (saved.returncode, saved.stdout) == (0, call_command("query", query, *flags).stdout)
    assert "Signs us in." in saved.stdout
    assert not any("secret" in path.read_text() for path in tmp_path.rglob("*.json"))
    without = call_command("record", tmp_path, "acme-auth", *source_flags)
    assert (without.returncode, "another --index or --route" in without.stderr) == (2, True)


@pytest.mark.parametrize("separator", [",", " ", " , ", "\n"])
def test_variables_hold_several(monkeypatch, separator):
    indexes = ["corp=https://me:a,b@a.example/simple/", "torch=https://b.example/whl"]
    monkeypatch.setenv("WHEELGRAPH_INDEX", separator.join(indexes) + "\n")
    monkeypatch.setenv("WHEELGRAPH_ROUTE", separator.join(["Acme_* = Corp", "torch*=torch"]))
    assert (Settings().index, Settings().route) == (indexes, ["acme-*=corp", "torch*=torch"])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"index": ["https://me:secret@a.example/"]}, "must be NAME=URL"),
        ({"index": ["corp=me:secret@a.example"]}, "an http(s) address"),
        ({"index": ["pypi=https://a.example/"]}, "--pypi-url"),
        ({"index": ["a=https://a.example/", "A=https://b.example/"]}, "two indexes are named a"),
        ({"route": ["acme-*=corp"]}, "must name one of the indexes: pypi"),
        ({"route": ["acme-[ab]=pypi"]}, "only * and ?"),
        ({"forbidden_means_missing": ["https://me:secret@a.example/"]}, "must name one of"),
    ],
)
def test_a_bad_setting_is_explained(settings, message):
    with pytest.raises(ValidationError) as caught:
        Settings(**settings)
    assert message in str(caught.value)
    assert "secret" not in str(caught.value)
