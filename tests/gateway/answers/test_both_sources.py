"""A release has the vulnerabilities that PyPI or OSV knows, in every field."""

import itertools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.gateways import codes, warnings
from tests.support.indexes import release
from tests.support.osv import affected, record

IDS = "{ advisoryId }"
CHANGES = f"fixedVulnerabilities {IDS} newVulnerabilities {IDS}"


@pytest.fixture
def gateway(start, osv):
    return start(osv_url=osv.url)


def ids(vulnerabilities):
    return None if vulnerabilities is None else [each["advisoryId"] for each in vulnerabilities]


def ask(gateway, version, fields=f"vulnerabilities {IDS}"):
    response = gateway.ask(f'{{ release(name: "lib", version: "{version}") {{ {fields} }} }}')
    return next(iter(response["data"]["release"].values())), response


@pytest.fixture
def each_knows_one(pypi, osv):
    old = release(vulnerabilities=[{"id": "PYSEC-1"}])
    pypi.publish("lib", {"1": old, "2": release(), "3": release()})
    osv.publish("lib", record("GHSA-a", affected("introduced 0", "fixed 2")))


@pytest.mark.usefixtures("each_knows_one")
def test_pypis_list_stands_when_osv_is_down(gateway, osv):
    osv.fail(403)
    for version, expected in {"1": ["PYSEC-1"], "2": []}.items():
        found, response = ask(gateway, version)
        assert (ids(found), codes(response)) == (expected, [])
        assert warnings(response) == [("SOURCE_UNAVAILABLE", "OSV")]


@pytest.mark.usefixtures("each_knows_one")
def test_osvs_list_stands_when_pypi_is_down_but_is_not_taken_for_all(gateway, pypi):
    pypi.fail(403, "/pypi/lib/1/")
    pypi.fail(403, "/pypi/lib/2/")
    found, response = ask(gateway, "1")
    assert (ids(found), warnings(response)) == (["GHSA-a"], [("SOURCE_UNAVAILABLE", "PYPI")])
    found, response = ask(gateway, "2")
    assert (found, codes(response)) == (None, ["UPSTREAM_UNAVAILABLE"])
    changes, _ = ask(gateway, "3", f'changesSince(version: "1") {{ {CHANGES} }}')
    assert set(changes.values()) == {None}


def test_the_two_copies_of_an_advisory_are_one(gateway, pypi, osv):
    reported = {"id": "PYSEC-1", "aliases": ["CVE-1"], "fixed_in": ["2", "3"], "summary": "Bad."}
    withdrawn = {"id": "GHSA-b", "withdrawn": "2024-01-01T00:00:00Z"}
    pypi.publish("lib", {"1": release(vulnerabilities=[reported, {"id": "GHSA-b"}])})
    live = record("GHSA-a", affected("introduced 0", "fixed 3.0"), aliases=["CVE-1"])
    osv.publish("lib", live, record("GHSA-b", withdrawn=withdrawn["withdrawn"]))
    assert ask(gateway, "1", "vulnerabilities { advisoryId aliases fixedIn summary }")[0] == [
        {
            "advisoryId": "GHSA-a",
            "aliases": ["CVE-1", "PYSEC-1"],
            "fixedIn": ["3.0"],
            "summary": "Bad.",
        }
    ]
    ever, _ = ask(gateway, "1", f"vulnerabilities(includeWithdrawn: true) {IDS}")
    assert ids(ever) == ["GHSA-a", "GHSA-b"]


def test_a_range_that_cannot_be_read_is_neither_empty_nor_endless(gateway, pypi, osv):
    pypi.publish("lib", ["0.9", "1.0", "9.0"])
    unreadable = affected("introduced 1.0", "fixed 2.0-NA", versions=["1.0"])
    osv.publish("lib", record("A", unreadable))
    assert [ids(ask(gateway, version)[0]) for version in ("0.9", "1.0")] == [[], ["A"]]
    found, response = ask(gateway, "9.0")
    assert found is None
    assert "the range of A cannot be read" in response["errors"][0]["message"]
    changes, _ = ask(gateway, "9.0", f'changesSince(version: "1.0") {{ {CHANGES} }}')
    assert set(changes.values()) == {None}


def test_a_twin_that_can_be_read_settles_the_range(gateway, pypi, osv):
    pypi.publish("lib", ["1.0", "9.0"])
    unreadable = record("A", affected("introduced 0", "fixed 2.0-NA"), aliases=["B"])
    osv.publish("lib", unreadable, record("B", affected("introduced 0", "fixed 2.0")))
    assert [ids(ask(gateway, version)[0]) for version in ("1.0", "9.0")] == [["A"], []]


TWO_SERIES = ["introduced 3.2", "fixed 3.2.25", "introduced 4.2", "fixed 4.2.11"]


@pytest.mark.parametrize(
    ("events", "by_date", "expected"),
    [
        (["introduced 0", "last_affected 3.2.9"], "3.2.9 3.3rc1 3.3 3.4", "3.3"),
        (["introduced 0", "last_affected 3.3"], "3.2.9 3.3 3.4rc1", None),
        (TWO_SERIES, "3.2.9 4.0a1 4.0 4.2 3.2.25 4.2.11", "3.2.25"),
        (TWO_SERIES, "3.2.9 4.0a1 4.0 4.2 3.2.26 4.2.11", "3.2.26"),
        (TWO_SERIES, "3.2.9 4.0a1 4.0 4.2 4.2.11", "4.2.11"),
        (TWO_SERIES, "3.2.9 4.0a1 4.0 4.2", None),
        (TWO_SERIES[:2], "3.2.9 4.0 3.2.24 4.1", "4.1"),
        (["introduced 0", "fixed 4.0rc1"], "3.2.9 4.0rc1 4.0rc2", "4.0rc1"),
        (["introduced 0", "fixed 4.0rc1"], "3.2.9 4.0rc1 4.0", "4.0"),
        (["introduced 0", "fixed 4.0"], "3.2.9 4.1a1", None),
        (["introduced 0", "fixed 3.3", "introduced 3.3.1", "fixed ?"], "3.2.9 3.4", None),
        (["introduced 0", "fixed 6.6"], "3.2.9 6.6.6 6.7", "6.7"),
        (["introduced 0"], "3.2.9 4.0", None),
    ],
)
def test_the_fixed_release(gateway, pypi, osv, events, by_date, expected):
    dated = enumerate(by_date.split(), start=2010)
    pypi.publish(
        "lib", {version: release(date=f"{year}-01-01T00:00:00Z") for year, version in dated}
    )
    malware = record("MAL-1", affected(versions=["6.6.6"]))
    osv.publish("lib", record("A", affected(*events)), malware)
    query = '{ auditRequirements(text: "lib==3.2.9") { entries { fixedRelease { version } } } }'
    [entry] = gateway.data(query)["auditRequirements"]["entries"]
    assert entry["fixedRelease"] == (expected and {"version": expected})


VERSIONS = ["1.0", "1.1", "2.0", "2.1", "3.0"]
EVERYTHING = f"""query ($name: String!, $pins: String!, $since: String!) {{
  package(name: $name) {{
    advisories {{ vulnerability {IDS} affectedVersions }}
    releases(orderBy: VERSION_ASC) {{ nodes {{
      version vulnerabilities {IDS} changesSince(version: $since) {{ {CHANGES} }}
    }} }}
  }}
  auditRequirements(text: $pins) {{
    vulnerableCount uncheckedCount
    entries {{ version vulnerabilities {IDS} fixedRelease {{ version }} }}
  }}
}}"""
spans = st.lists(st.integers(0, len(VERSIONS)), min_size=2, max_size=2, unique=True).map(sorted)
# For each vulnerability that a source has, the slice of the versions that it affects.
databases = st.dictionaries(st.sampled_from("abc"), spans)
names = (f"lib{number}" for number in itertools.count())


def test_no_field_contradicts_another(gateway, pypi, osv):
    @settings(max_examples=80)
    @given(databases, st.none() | databases, st.booleans(), st.sampled_from(VERSIONS))
    def check(in_osv, in_pypi, uses_last_affected, since):
        name, in_pypi = next(names), in_osv if in_pypi is None else in_pypi

        def as_record(letter, start, end):
            events = [f"introduced {VERSIONS[start]}"]
            if end < len(VERSIONS):
                last, fix = VERSIONS[end - 1 : end + 1]
                events += [f"last_affected {last}" if uses_last_affected else f"fixed {fix}"]
            return record(f"GHSA-{letter}", affected(*events, name=name), aliases=[f"CVE-{letter}"])

        def reported(version):
            return [
                {"id": f"PYSEC-{k}", "aliases": [f"CVE-{k}"], "fixed_in": VERSIONS[end : end + 1]}
                for k, (start, end) in in_pypi.items()
                if version in VERSIONS[start:end]
            ]

        def known_in(database, version):
            letters = (k for k, span in database.items() if version in VERSIONS[slice(*span)])
            return {f"GHSA-{k}" if k in in_osv else f"PYSEC-{k}" for k in letters}

        pypi.publish(name, {v: release(vulnerabilities=reported(v)) for v in VERSIONS})
        osv.publish(name, *(as_record(letter, *span) for letter, span in in_osv.items()))
        truth = {v: known_in(in_osv, v) | known_in(in_pypi, v) for v in VERSIONS}
        pins = "\n".join(f"{name}=={version}" for version in VERSIONS)
        package, audit = gateway.data(EVERYTHING, name=name, pins=pins, since=since).values()

        for node, entry in zip(package["releases"]["nodes"], audit["entries"], strict=True):
            own, changes = truth[node["version"]], node["changesSince"]
            assert ids(node["vulnerabilities"]) == ids(entry["vulnerabilities"]) == sorted(own)
            assert ids(changes["fixedVulnerabilities"]) == sorted(truth[since] - own)
            assert ids(changes["newVulnerabilities"]) == sorted(own - truth[since])
            if fixed := entry["fixedRelease"]:
                assert fixed["version"] > node["version"]
                assert not own & truth[fixed["version"]]
        assert audit["vulnerableCount"] == sum(map(bool, truth.values()))
        assert audit["uncheckedCount"] == 0

        listed = {
            a["vulnerability"]["advisoryId"]: a["affectedVersions"] for a in package["advisories"]
        }
        assert listed.keys() == {f"GHSA-{letter}" for letter in in_osv} | truth[VERSIONS[-1]]
        for advisory_id, versions in listed.items():
            having = [v for v in VERSIONS if advisory_id in truth[v]]
            by_osv = [v for v in VERSIONS if advisory_id in known_in(in_osv, v)]
            # What only PyPI says of an older release is in that release's own document.
            assert versions == (by_osv if VERSIONS[-1] not in {*having} - {*by_osv} else None)

    check()
