"""`wheelgraph show` and `wheelgraph diff`."""

import json

import pytest

from tests.support.gateways import call_command
from tests.support.indexes import release, sdist, wheel
from tests.support.osv import affected, record


@pytest.fixture
def run(pypi, osv, source_flags):
    vulnerabilities = [
        {"id": "GHSA-1", "summary": "A vulnerability.", "fixed_in": ["2.0"]},
        {"id": "PYSEC-2"},
    ]
    old = release(
        wheel("cp39-cp39-win32"), requires_dist=["a>=1", "b"], vulnerabilities=vulnerabilities
    )
    new = release(
        wheel("cp39-abi3-manylinux2014_aarch64"),
        requires_dist=["a>=2", "b"],
        requires_python=">=3.9",
        summary="Plain\x1b[2J.",
    )
    pypi.publish("lib", {"0.1": release(sdist()), "1.0": old, "2.0": new}, license="MIT")
    osv.publish("lib", record("GHSA-1", affected("introduced 0", "fixed 2.0"), rating="HIGH"))
    return lambda *arguments: call_command(*arguments, *source_flags)


def lines_of(result):
    return [" ".join(line.split()) for line in result.stdout.splitlines() if line]


def test_show_the_latest(run):
    result = run("show", "Lib")
    assert (result.returncode, result.stderr) == (0, "")
    assert lines_of(result) == [
        *("lib 2.0", "Plain [2J.", "Published 2024-01-01", "Python >=3.9", "Licence MIT"),
        *("Vulnerabilities", "None.", "Dependencies", "a>=2", "b", "Wheels"),
        "Source System Processor Oldest libc or macOS Pythons",
        "PyPI Linux arm64 2.17 3.9+ (abi3)",
    ]


def test_show_tells_unrated_from_unknown(run, osv):
    rated = lines_of(run("show", "lib==1", "--osv-url", osv.url))
    assert {"HIGH GHSA-1 fixed in 2.0 A vulnerability.", "not rated PYSEC-2 no fix known"} <= {
        *rated
    }
    assert "The latest release is 2.0." in rated
    without_osv = run("show", "lib==1")
    assert (without_osv.returncode, "--osv-url" in without_osv.stderr) == (0, True)
    assert "rating unknown PYSEC-2 no fix known" in lines_of(without_osv)


def test_diff(run, osv):
    result = run("diff", "lib", "1", "2", "--osv-url", osv.url)
    assert (result.returncode, result.stderr) == (0, "")
    assert [line for line in lines_of(result) if not line.startswith("Source")] == [
        *("lib 1.0 to 2.0", "Python none -> >=3.9", "Fixed vulnerabilities"),
        *("HIGH GHSA-1 fixed in 2.0 A vulnerability.", "not rated PYSEC-2 no fix known"),
        *("Dependencies", "- a>=1", "+ a>=2"),
        *("New wheels", "PyPI Linux arm64 2.17 3.9+ (abi3)"),
        *("Removed wheels", "PyPI Windows x86 3.9"),
        *("Unchanged: Licence, Extras.", "Not known: Publisher."),
    ]
    assert (
        lines_of(run("diff", "lib", "0.1", "2"))[-1]
        == "Not known: Publisher, Extras, Dependencies."
    )


def test_diff_shows_a_raised_system_minimum(run, pypi):
    tags = {"1": "cp39-cp39-macosx_10_9_x86_64", "2": "cp39-cp39-macosx_10_14_x86_64"}
    pypi.publish("arrays", {version: release(wheel(tag)) for version, tag in tags.items()})
    lines = lines_of(run("diff", "arrays", "1", "2"))
    assert lines[1:3] == ["Oldest libc or macOS", "macOS x86_64 10.9 -> 10.14"]
    assert "Wheels" not in lines[3]


def test_show_names_removed_malware(run, osv):
    osv.publish("gone", record("MAL-1", affected(name="gone", versions=["1"])))
    result = run("show", "gone==1", "--osv-url", osv.url)
    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr.splitlines() == [
        "There is no package named gone.",
        "OSV reports gone 1 as malware: MAL-1.",
    ]


def test_json(run):
    assert json.loads(run("show", "lib", "--format=json").stdout)["version"] == "2.0"
    changes = json.loads(run("diff", "lib", "2", "1", "--format=json").stdout)
    assert changes["requiresPython"] == {"before": ">=3.9", "after": None}


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("show missing", 1, "There is no package named missing."),
        ("show lib==9", 1, "lib has no release 9."),
        ("show lib>=1", 2, "lib>=1"),
        ("diff lib 9 2", 1, "lib has no release 9."),
        ("diff lib 1 <2", 2, "is not a version"),
    ],
)
def test_refusals(run, arguments, status, message):
    result = run(*arguments.split())
    assert (result.returncode, result.stdout, message in result.stderr) == (status, "", True)


def test_an_outage_is_neither_none_nor_unchanged(run, pypi):
    pypi.fail(403, "/pypi/lib/1.0/")
    shown, compared = run("show", "lib==1.0"), run("diff", "lib", "1", "2")
    assert (shown.returncode, compared.returncode) == (2, 2)
    assert "Vulnerabilities Not known." in " ".join(lines_of(shown))
    assert (
        lines_of(compared)[-1]
        == "Not known: Licence, Publisher, Extras, Dependencies, Vulnerabilities."
    )
