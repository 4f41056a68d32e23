"""Severities and affected versions from OSV, what they cost, and what its outages cost."""

import shutil
from pathlib import Path

import pytest

from tests.support.gateways import call_command, codes
from tests.support.indexes import release
from tests.support.osv import QUERY, affected, record
from tests.support.standin import json_resource

SAMPLE = Path(__file__).parents[3] / "examples/snapshot"
VERSIONS = ["old", "0.9", "1.0", "1.0+cpu", "1.5", "2.0rc1", "2.0", "2.0.post1", "10.0"]
IDS = "advisories { vulnerability { advisoryId } }"

V2 = "AV:N/AC:L/Au:N/C:C/I:C/A:C"
V30 = "CVSS:3.0/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:H/A:H"
V31 = "CVSS:3.1/AV:N/AC:L/PR:N/UI:R/S:C/C:L/I:L/A:N"
V4 = "CVSS:4.0/AV:N/AC:L/AT:N/PR:N/UI:N/VC:H/VI:H/VA:H/SC:N/SI:N/SA:N"
HARMLESS = "CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:N/I:N/A:N"


@pytest.fixture
def gateway(start, pypi, osv):
    pypi.publish("lib", VERSIONS)
    return start(osv_url=osv.url)


def ids_in(package):
    return [each["vulnerability"]["advisoryId"] for each in package["advisories"]]


RANGES = [
    ([affected("introduced 0")], [">=0"], VERSIONS),
    ([affected("introduced 0", "fixed 1.0")], ["<1.0"], ["old", "0.9"]),
    ([affected("introduced 1.5", "fixed 2")], [">=1.5,<2"], ["1.5", "2.0rc1"]),
    (
        [affected("introduced 1.5", "fixed 2", versions=["1.5", "2.0rc1"])],
        [">=1.5,<2", "==2.0rc1"],
        ["1.5", "2.0rc1"],
    ),
    ([affected("introduced 2.0rc1", "last_affected 2")], [">=2.0rc1,<=2"], ["2.0rc1", "2.0"]),
    ([affected("last_affected 1", "introduced 1.0")], ["==1"], ["1.0", "1.0+cpu"]),
    (
        [affected("introduced 10", "introduced 0.9", "fixed 1.0")],
        [">=0.9,<1.0", ">=10"],
        ["0.9", "10.0"],
    ),
    ([affected("introduced 0.9", "fixed 1.0", "fixed 2.0")], [">=0.9,<1.0"], ["0.9"]),
    ([affected("introduced 0.9", "limit 1.0", "introduced 2")], [">=0.9,<1.0"], ["0.9"]),
    ([affected("introduced 10", "limit 1.0", "limit *")], [">=10"], ["10.0"]),
    ([affected("introduced 1.0", "fixed 1.0")], [], []),
    (
        [affected("introduced 1.5", "fixed 1.6", "introduced 1.1", "fixed 1.5")],
        [">=1.1,<1.6"],
        ["1.5"],
    ),
    (
        [affected("introduced 0.9", "fixed 1.2"), affected("introduced 1.0", "fixed 1.6")],
        [">=0.9,<1.6"],
        ["0.9", "1.0", "1.0+cpu", "1.5"],
    ),
    (
        [affected(versions=["1.5.0", "old", "7", "no such"])],
        ["===old", "==1.5.0", "==7"],
        ["old", "1.5"],
    ),
    ([affected("introduced 1.0", "fixed 2.0-NA")], [], None),
    ([affected("introduced 0", "fixed soon", versions=["0.9"])], ["==0.9"], None),
    ([affected("introduced 0", "fixed 1.0", "introduced ?", "fixed 2")], ["<1.0"], None),
    ([affected("introduced 11", "last_affected 12-NA")], [], []),
    ([affected("fixed 1.0")], [], None),
    ([affected("introduced 0", "fixed 9d1e", kind="GIT")], [], None),
    (
        [
            affected("introduced 0", "fixed 9d1e", kind="GIT"),
            affected("introduced 0", name="other"),
            affected("introduced 0", ecosystem="npm"),
            affected("introduced 10", name="LIB"),
        ],
        [">=10"],
        ["10.0"],
    ),
]


def test_affected_ranges_and_versions(gateway, pypi, piwheels, osv):
    osv.publish("lib", *(record(f"A-{n:02}", *row[0]) for n, row in enumerate(RANGES)))
    found = gateway.package("lib", "advisories { affectedRanges affectedVersions }")["advisories"]
    assert [list(each.values()) for each in found] == [expected for _, *expected in RANGES]
    assert (pypi.paths, piwheels.paths, osv.names) == (["/pypi/lib/json"], [], ["lib"])


RATINGS = [
    ({}, None, None, None),
    ({"rating": "LOW"}, "LOW", None, None),
    ({"rating": "HIGH", "vectors": [V30]}, "HIGH", 9.8, V30),
    ({"rating": "DIRE", "vectors": [V30]}, "CRITICAL", 9.8, V30),
    ({"vectors": [V30, V31, V2]}, "MODERATE", 6.1, V31),
    ({"vectors": [V31, f"{V4}/E:U/MAV:P"]}, "CRITICAL", 9.3, f"{V4}/E:U/MAV:P"),
    ({"vectors": [f"{V4}/"]}, "CRITICAL", 9.3, f"{V4}/"),
    ({"vectors": [V2]}, "HIGH", 10.0, V2),
    ({"vectors": [HARMLESS]}, None, 0.0, HARMLESS),
    ({"vectors": ["CVSS:4.0/AV:N", "CVSS:5.0/AV:N", "high", 7, V31]}, "MODERATE", 6.1, V31),
    ({"affected": [affected(severity=[{"score": V31}])]}, "MODERATE", 6.1, V31),
]


def test_ratings(gateway, osv):
    osv.publish("lib", *(record(f"A-{n:02}", **row[0]) for n, row in enumerate(RATINGS)))
    found = gateway.package("lib", "advisories { vulnerability { severity cvssScore cvssVector } }")
    assert [list(each["vulnerability"].values()) for each in found["advisories"]] == [
        expected for _, *expected in RATINGS
    ]


def test_aliases_are_merged_and_the_newest_comes_first(gateway, osv):
    osv.publish(
        "lib",
        record("OSV-undated"),
        record(
            "PYSEC-1",
            affected("introduced 0.9", "fixed 1.0"),
            aliases=["CVE-1"],
            published="2020-01-01T00:00:00Z",
            vectors=[V4],
        ),
        record(
            "GHSA-b",
            affected("introduced 1.5", "fixed 1.6"),
            aliases=["CVE-1"],
            published="2024-01-01T00:00:00Z",
            rating="MODERATE",
            vectors=[V31],
            references=[{"url": "https://a.example/CVE-1"}, {"url": "https://a.example/GHSA-b"}],
        ),
        record("GHSA-a", aliases=["CVE-1"], withdrawn="2024-02-01T00:00:00Z", rating="CRITICAL"),
        record("GHSA-d", withdrawn="2024-02-01T00:00:00Z"),
        record("MAL-1", affected(versions=["10.0"]), published="2022-01-01T00:00:00Z"),
    )
    fields = "advisoryId aliases url fixedIn severity cvssScore publishedAt isMalware"
    found = gateway.package("lib", f"advisories {{ affectedVersions vulnerability {{{fields}}} }}")
    assert ids_in(found) == ["MAL-1", "GHSA-b", "OSV-undated"]
    malware, merged, _ = found["advisories"]
    assert (malware["vulnerability"]["isMalware"], malware["affectedVersions"]) == (True, ["10.0"])
    assert merged == {
        "affectedVersions": ["0.9", "1.5"],
        "vulnerability": {
            "advisoryId": "GHSA-b",
            "aliases": ["CVE-1", "GHSA-a", "PYSEC-1"],
            "url": "https://a.example/GHSA-b",
            "fixedIn": ["1.0", "1.6"],
            "severity": "MODERATE",
            "cvssScore": 9.3,
            "publishedAt": "2020-01-01T00:00:00+00:00",
            "isMalware": False,
        },
    }


def test_every_page_is_read_once_even_an_empty_one(gateway, osv):
    osv.publish_pages("lib", [record("A")], [], [record("B"), record("A")], [])
    for fields in (IDS, f"name {IDS}"):
        assert ids_in(gateway.package("lib", fields)) == ["A", "B"]
    assert osv.names == ["lib"] * 4


def test_a_package_that_osv_does_not_know_has_none(gateway):
    assert gateway.package("lib", IDS) == {"advisories": []}


@pytest.mark.parametrize(
    ("second_page", "reason"),
    [
        (json_resource({"code": 3, "message": "Bad token."}), "not the expected document"),
        (json_resource({"vulns": [], "next_page_token": "1"}), "more than 100 pages"),
        (json_resource({"vulns": [record("B", details="x" * 600_000)]}), "--max-upstream-size"),
    ],
    ids=["refused", "endless", "large"],
)
def test_a_bad_later_page_never_gives_a_short_list(start, pypi, osv, second_page, reason):
    pypi.publish("lib")
    first_page = {"vulns": [record("A", details="x" * 600_000)], "next_page_token": "1"}
    osv.routes[QUERY] = second_page
    osv.fail(json_resource(first_page), times=1)
    gateway = start(osv_url=osv.url, max_upstream_size=1)
    response = gateway.ask(f'{{ package(name: "lib") {{ {IDS} }} }}')
    assert response["data"]["package"] == {"advisories": None}
    assert reason in response["errors"][0]["message"]


FAULTS = [503, 404, 400, "garbage", "cut", json_resource([]), json_resource({"vulns": [{}]})]


@pytest.mark.parametrize("fault", [*FAULTS, "off"], ids=lambda fault: str(fault)[:32])
def test_without_osv_only_its_fields_fail(start, pypi, osv, fault):
    pypi.publish("lib", {"1.0": release(vulnerabilities=[{"id": "MAL-1"}])})
    osv.fail(fault)
    gateway = start() if fault == "off" else start(osv_url=osv.url)
    response = gateway.ask(f"""{{ package(name: "lib") {{
      {IDS} latestRelease {{ vulnerabilities {{ advisoryId isMalware severity }} }}
    }} }}""")
    assert response["data"]["package"] == {
        "advisories": None,
        "latestRelease": {
            "vulnerabilities": [{"advisoryId": "MAL-1", "isMalware": True, "severity": None}]
        },
    }
    assert codes(response) == ["UPSTREAM_UNAVAILABLE"] * 2
    assert {error["extensions"]["source"] for error in response["errors"]} == {"OSV"}
    if fault == "off":
        assert "--osv-url" in response["errors"][0]["message"]
        assert osv.requests == []


def test_osv_answers_for_an_index_without_advisories(start, gateway, pypi, osv):
    del pypi.routes["/pypi/lib/json"]
    osv.publish("lib", record("A", affected("introduced 1.5", "fixed 2.0"), rating="LOW"))
    query = """{
      old: release(name: "lib", version: "1.5") { vulnerabilities { fixedIn severity } }
      new: release(name: "lib", version: "2.0") { vulnerabilities { fixedIn severity } }
    }"""
    assert gateway.data(query) == {
        "old": {"vulnerabilities": [{"fixedIn": ["2.0"], "severity": "LOW"}]},
        "new": {"vulnerabilities": []},
    }
    assert osv.names == ["lib"]
    unknown = {"old": {"vulnerabilities": None}, "new": {"vulnerabilities": None}}
    assert start().data(query) == unknown
    osv.fail(503)
    response = start(osv_url=osv.url).ask(query)
    assert (response["data"], codes(response)) == (unknown, ["UPSTREAM_UNAVAILABLE"] * 2)


def test_releases_that_the_index_lacks(gateway, osv):
    osv.publish("removed", record("MAL-1", affected(name="removed", versions=["1"])))
    purls = ["removed@1", "removed@2", "private@1?repository_url=https://corp.example"]
    query = """query($keys: [_Any!]!) { _entities(representations: $keys) {
      ... on Release { vulnerabilities { isMalware } package { advisories { affectedVersions } } }
    } }"""
    keys = [{"__typename": "Release", "purl": f"pkg:pypi/{purl}"} for purl in purls]
    removed = {"advisories": [{"affectedVersions": None}]}
    assert gateway.data(query, keys=keys)["_entities"] == [
        {"vulnerabilities": [{"isMalware": True}], "package": removed},
        {"vulnerabilities": None, "package": removed},
        {"vulnerabilities": None, "package": {"advisories": None}},
    ]
    assert osv.names == ["removed"]


def test_a_snapshot_holds_all_the_pages(start, gateway, osv, source_flags, tmp_path):
    osv.publish_pages("lib", [record("A")], [record("B")])
    flags = [*source_flags, "--osv-url", osv.url, "--releases", "0"]
    assert call_command("record", tmp_path / "saved", "lib", *flags).returncode == 0
    offline = start(snapshot=tmp_path / "saved", pypi_url=None)
    assert ids_in(offline.package("lib", IDS)) == ["A", "B"]
    assert len(osv.requests) == 2


def test_a_snapshot_without_osv_answers_what_it_can(start, tmp_path):
    folder = shutil.copytree(SAMPLE, tmp_path / "saved", ignore=shutil.ignore_patterns("osv"))
    gateway = start(snapshot=folder, pypi_url=None)
    found = gateway.package("tensorrt-lean-cu13", "latestRelease { vulnerabilities { url } }")
    assert found == {"latestRelease": {"vulnerabilities": None}}
    response = gateway.ask(f'{{ package(name: "demo-units") {{ {IDS} }} }}')
    assert response["data"]["package"] == {"advisories": None}
    assert "the snapshot holds no advisories" in response["errors"][0]["message"]
