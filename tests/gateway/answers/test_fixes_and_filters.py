"""`Release.fixedRelease`, and the arguments that narrow `advisories` and `latestRelease`."""

import pytest

from tests.support.gateways import codes, warnings
from tests.support.indexes import release, sdist
from tests.support.osv import QUERY, affected, record


@pytest.fixture
def gateway(start, pypi, osv):
    versions = {each: release(sdist()) for each in ("1.0", "1.2", "1.3rc1", "2.0", "3.0")}
    pypi.publish("lib", versions | {"1.1": release(sdist(yanked=True))})

    def advisory(name, month, *events, **fields):
        return record(name, affected(*events), published=f"2025-0{month}-01T00:00:00Z", **fields)

    osv.publish(
        "lib",
        advisory("GHSA-low", 1, "introduced 0", "fixed 1.1", rating="LOW", aliases=["CVE-1"]),
        advisory("GHSA-high", 2, "introduced 0", "fixed 2.0", rating="HIGH"),
        advisory("PYSEC-unrated", 3, "introduced 3.0"),
        advisory("MAL-1", 4, "introduced 2.5", "last_affected 2.5", rating="LOW"),
    )
    return start(osv_url=osv.url)


def fix(gateway, version, arguments=""):
    fields = f"fixedRelease{arguments} {{ version }}"
    return gateway.ask(f'{{ release(name: "lib", version: "{version}") {{ {fields} }} }}')


@pytest.mark.parametrize(
    ("version", "advisory_id", "expected"),
    [
        ("1.0", None, "2.0"),
        ("1.0", "cve-1", "1.2"),
        ("1.0", "GHSA-HIGH", "2.0"),
        ("1.2", "CVE-1", None),
        ("2.0", None, None),
        ("3.0", None, None),
    ],
)
def test_a_release_names_its_fix(gateway, osv, version, advisory_id, expected):
    response = fix(gateway, version, f'(vulnerabilityId: "{advisory_id}")' if advisory_id else "")
    assert response == {"data": {"release": {"fixedRelease": expected and {"version": expected}}}}
    assert osv.paths == [QUERY]


def test_the_fix_is_the_audits(gateway):
    fields = "fixedRelease { version }"
    entries = f"entries {{ {fields} release {{ {fields} }} }}"
    audit = gateway.data(f'{{ auditRequirements(text: "lib==1.0") {{ {entries} }} }}')
    [entry] = audit["auditRequirements"]["entries"]
    assert entry["fixedRelease"] == entry["release"]["fixedRelease"] == {"version": "2.0"}


def test_an_id_that_is_none_is_refused(gateway):
    assert codes(fix(gateway, "1.0", '(vulnerabilityId: "")')) == ["BAD_USER_INPUT"]


def test_a_fix_that_cannot_be_found_out_is_an_error(gateway, osv):
    osv.publish("lib", record("A-1", affected("introduced 0", "fixed 2.0-NA")), record("B-1"))
    assert codes(fix(gateway, "1.0", '(vulnerabilityId: "A-1")')) == ["UPSTREAM_UNAVAILABLE"]


def test_a_fix_comes_with_a_warning_while_osv_is_down(gateway, osv):
    osv.fail(503)
    assert warnings(fix(gateway, "1.0")) == [("SOURCE_UNAVAILABLE", "OSV")]


def test_only_osv_can_say_that_there_is_no_fix(gateway, start, pypi, osv):
    reported = release(sdist(), vulnerabilities=[{"id": "A-1"}])
    pypi.publish("lib", {"1.0": reported, "2.0": release(sdist())})
    osv.publish("lib", record("A-1", affected("introduced 0", "last_affected 1.0")))
    assert fix(gateway, "1.0")["data"]["release"]["fixedRelease"] == {"version": "2.0"}
    osv.fail(503)
    for without_osv in (start(), start(osv_url=osv.url)):
        assert codes(fix(without_osv, "1.0")) == ["UPSTREAM_UNAVAILABLE"]


def test_an_index_without_advisories_cannot_say_that_no_fix_is_needed(gateway, start, pypi):
    pypi.fail(404, "/pypi/")
    [error] = fix(start(), "1.0")["errors"]
    assert "gives no advisories" in error["message"]


def advisories(gateway, arguments):
    found = gateway.package("lib", f"advisories({arguments}) {{ vulnerability {{ advisoryId }} }}")
    return [each["vulnerability"]["advisoryId"] for each in found["advisories"]]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ('version: "1.0.0"', ["GHSA-high", "GHSA-low"]),
        ('version: "2.0"', []),
        ('version: "2.5"', ["MAL-1"]),
        ("minimumSeverity: HIGH", ["MAL-1", "PYSEC-unrated", "GHSA-high"]),
        ('version: "1.0", minimumSeverity: CRITICAL', []),
        ("first: 2", ["MAL-1", "PYSEC-unrated"]),
        ("first: 0", []),
        ('first: 1, version: "1.0"', ["GHSA-high"]),
    ],
)
def test_advisories_are_filtered(gateway, arguments, expected):
    assert advisories(gateway, arguments) == expected


def test_a_version_keeps_what_only_the_index_reports_and_what_may_affect_it(gateway, pypi, osv):
    pypi.publish("lib", {"1.0": release(vulnerabilities=[{"id": "PYSEC-own"}]), "2.0": release()})
    osv.publish("lib", record("A-1", affected("introduced 0", "fixed 2.0-NA")))
    assert advisories(gateway, 'version: "1"') == ["A-1", "PYSEC-own"]


@pytest.mark.parametrize("arguments", ["first: -1", 'version: ">=1"', 'version: "latest"'])
def test_a_bad_filter_is_refused(gateway, arguments):
    query = f'{{ package(name: "lib") {{ advisories({arguments}) {{ affectedRanges }} }} }}'
    assert codes(gateway.ask(query)) == ["BAD_USER_INPUT"]


@pytest.mark.parametrize(
    ("specifier", "expected"),
    [
        ("<2", "1.2"),
        ("<1.2", "1.0"),
        ("==1.1", "1.1"),
        (">1.2,<2", "1.3rc1"),
        ("", "3.0"),
        (">3", None),
    ],
)
def test_the_latest_release_in_a_range(gateway, pypi, specifier, expected):
    found = gateway.package("lib", f'latestRelease(specifier: "{specifier}") {{ version }}')
    assert found["latestRelease"] == (expected and {"version": expected})
    assert len(pypi.paths) == 1


def test_a_bad_specifier_is_refused(gateway):
    query = '{ package(name: "lib") { latestRelease(specifier: "1.x") { version } } }'
    assert codes(gateway.ask(query)) == ["BAD_USER_INPUT"]
