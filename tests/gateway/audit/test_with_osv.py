"""What `wheelgraph audit` gains from OSV, and how many requests that takes."""

import json

import pytest

from tests.support.gateways import call_command
from tests.support.indexes import release
from tests.support.osv import BATCH, affected, record
from tests.support.standin import json_resource
from tests.support.static_index import StaticIndex


@pytest.fixture
def flags(source_flags, osv):
    return [*source_flags, "--osv-url", osv.url]


@pytest.fixture
def audit(flags, tmp_path):
    def audit(pins, *more, sources=flags, env=None):
        """The exit status, and the ids of each entry's vulnerabilities."""
        (path := tmp_path / "requirements.txt").write_text("\n".join(pins))
        result = call_command("audit", path, "--format=json", *sources, *more, env=env)
        found = [entry["vulnerabilities"] for entry in json.loads(result.stdout)["entries"]]
        return result.returncode, [each and [v["advisoryId"] for v in each] for each in found]

    return audit


def test_what_only_osv_knows_fails_the_run(audit, pypi, osv):
    pypi.publish("lib", ["4.0.2", "5.0"])
    osv.publish("lib", record("A", affected("introduced 4", "fixed 5")))
    assert audit(["lib==4.0.2", "lib==5"]) == (1, [["A"], []])
    pypi.fail(403)
    assert audit(["lib==4.0.2", "lib==5"]) == (1, [["A"], None])


def test_removed_malware_fails_the_run_also_from_a_snapshot(audit, flags, pypi, osv, tmp_path):
    pypi.publish("lib", ["1.0"])
    for name in ("gone", "lib"):
        osv.publish(name, record("MAL-1", affected(name=name, versions=["6.6"])))
    assert call_command("record", tmp_path / "saved", "gone", "lib", *flags).returncode == 0
    for sources in (flags, ["--snapshot", tmp_path / "saved"]):
        assert audit(["gone==6.6", "lib==6.6.0"], sources=sources) == (1, [["MAL-1"]] * 2)
        assert audit(["gone==7", "lib==7"], sources=sources) == (2, [None, None])


@pytest.mark.parametrize("source", ["pypi", "osv"])
def test_ignoring_a_vulnerability_does_not_accept_its_follow_up(audit, pypi, osv, source):
    first, second = ["CVE-1", "GHSA-a"], ["CVE-2", "GHSA-a", "GHSA-b"]
    reported = [{"id": "PYSEC-88", "aliases": first}, {"id": "PYSEC-104", "aliases": second}]
    pypi.publish("lib", {"1.0": release(vulnerabilities=reported)})
    if source == "osv":
        osv.publish("lib", *(record(each["id"], aliases=each["aliases"]) for each in reported))
    statuses = {"CVE-1": 1, "GHSA-a": 1, "CVE-2": 1, "CVE-1,CVE-2": 0}
    assert {ids: audit(["lib==1.0"], "--ignore", ids)[0] for ids in statuses} == statuses


def test_a_range_that_cannot_be_read_is_not_clean(audit, pypi, osv):
    pypi.publish("lib")
    osv.publish("lib", record("A", affected("introduced 0", "fixed 2.0-NA")))
    assert audit(["lib==1.0"]) == (2, [None])


def test_osv_is_asked_only_about_a_public_index(audit, flags, pypi, piwheels, osv, tmp_path):
    osv.publish("torch", record("A", affected("introduced 0", "last_affected 2.5.0", name="torch")))
    pins = ["torch==2.5.0+cpu", "torch==2.6.0+cpu", "acme==1.0"]
    with StaticIndex(missing=403) as torch, StaticIndex() as corp:
        for version in ("2.5.0+cpu", "2.6.0+cpu"):
            torch.publish("torch", version)
        corp.publish("acme")
        indexes = [
            *("--index", f"torch={torch.index_url}", "--route", "torch*=torch"),
            *("--index", f"corp={corp.index_url}", "--route", "acme=corp"),
            *("--forbidden-means-missing", "torch"),
        ]
        assert (audit(pins, *indexes), osv.requests) == ((2, [None] * 3), [])
        expected = (1, [["A"], [], None])
        assert audit(pins, *indexes, env={"WHEELGRAPH_PUBLIC_INDEX": "torch"}) == expected
        saved = tmp_path / "saved"
        call_command("record", saved, "torch", "acme", *flags, *indexes, "--public-index", "torch")
    assert audit(pins, sources=["--snapshot", saved]) == expected
    assert ({*osv.names}, osv.batches, pypi.paths, piwheels.paths) == ({"torch"}, [], [], [])


@pytest.fixture
def pins(pypi, osv):
    """Thirty packages. The first is vulnerable, and so is the second, on a later page."""
    for number in range(30):
        pypi.publish(f"lib{number}")
    osv.publish("lib0", record("A", affected("introduced 0", name="lib0")))
    osv.publish_pages("lib1", [], [record("B", affected("introduced 0", name="lib1"))])
    return [f"lib{number}==1.0" for number in range(30)]


FOUND = (1, [["A"], ["B"], *[[]] * 28])


def test_an_audit_asks_in_one_batch_and_keeps_the_answers(audit, pins, osv, tmp_path):
    limited = ["--cache-dir", tmp_path / "cache"]
    assert audit(pins, *limited, env={"WHEELGRAPH_MAX_FETCHES": "30"}) == FOUND
    assert ([*map(len, osv.batches)], sorted(osv.names)) == ([30], ["lib0", "lib1", "lib1"])
    osv.forget_requests()
    assert (audit(pins, *limited), osv.requests) == (FOUND, [])


def test_a_long_list_is_split(audit, pins, osv, monkeypatch):
    monkeypatch.setattr("wheelgraph.sources.osv.queries.MAX_BATCH_SIZE", 12)
    assert (audit(pins), [*map(len, osv.batches)]) == (FOUND, [12, 12, 6])


@pytest.mark.parametrize(
    "fault",
    [404, "garbage", json_resource({"results": [{}]}), json_resource({"results": [None] * 30})],
    ids=["absent", "garbage", "short", "odd"],
)
def test_a_bad_batch_hides_nothing(audit, pins, osv, fault):
    osv.fail(fault, BATCH)
    assert (audit(pins), len(osv.batches), len({*osv.names})) == (FOUND, 1, 30)
