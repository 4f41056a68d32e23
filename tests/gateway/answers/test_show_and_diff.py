"""`wheelgraph show` and `wheelgraph diff`."""

import json

import pytest

from tests.support.gateways import call_command
from tests.support.indexes import release, sdist, wheel
from tests.support.osv import affected, record
from tests.support.outside import Ranking
from tests.support.repositories import PackageService, RepositoryService, facts, notes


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
    assert {"HIGH GHSA-1 fixed in 2.0 A vulnerability.", "not rated PYSEC-2 no fix named"} <= {
        *rated
    }
    assert "The latest release is 2.0." in rated
    without_osv = run("show", "lib==1")
    assert (without_osv.returncode, "--osv-url" in without_osv.stderr) == (0, True)
    assert "rating unknown PYSEC-2 no fix named" in lines_of(without_osv)


def test_diff(run, osv):
    result = run("diff", "lib", "1", "2", "--osv-url", osv.url)
    assert (result.returncode, result.stderr) == (0, "")
    assert [line for line in lines_of(result) if not line.startswith("Source")] == [
        *("lib 1.0 to 2.0", "Python none -> >=3.9", "Fixed vulnerabilities"),
        *("HIGH GHSA-1 fixed in 2.0 A vulnerability.", "not rated PYSEC-2 no fix named"),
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
    bare = run("show", "gone", "--osv-url", osv.url)
    assert bare.stderr.splitlines()[1:] == ["OSV reports gone as malware: MAL-1."]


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


def test_show_names_the_release_that_fixes_all(run, pypi, osv):
    pypi.publish("lib", {each: release(sdist()) for each in ("1.0", "2.0", "3.0")})
    lines = lines_of(run("show", "lib==1", "--osv-url", osv.url))
    assert "The lowest release that fixes them all is 2.0." in lines


def test_show_on_a_target(run, pypi):
    needs = ["a", "colors; sys_platform == 'win32'"]
    old = release(wheel("cp312-cp312-manylinux2014_x86_64"))
    pypi.publish("arrays", {"1": old, "2": release(sdist(), requires_dist=needs)})
    result = run("show", "arrays", "--python", "3.12", "--platform", "manylinux_2_36_x86_64")
    assert (result.returncode, result.stderr) == (0, "")
    assert "Dependencies a Wheels" in " ".join(lines := lines_of(result))
    assert lines[-3] == "On Python 3.12.0 on manylinux_2_36_x86_64"
    assert lines[-2] == "It has no wheels. Its source archive must be built."
    assert lines[-1] == "The latest release with a wheel for it is 1."


@pytest.fixture
def advisory(osv):
    entries = [
        affected("introduced 0.1", "fixed 2.0"),
        affected("introduced 0", name="gone"),
    ]
    described = {"summary": "A crash\x1b[2J", "details": "In the parser.", "rating": "HIGH"}
    osv.publish("lib", record("GHSA-2c3f-4g5h-6j7m", *entries, aliases=["CVE-2025-1"], **described))


@pytest.mark.parametrize("given", ["CVE-2025-1", "cve-2025-1", "GHSA-2c3f-4g5h-6j7m"])
def test_show_an_advisory(run, osv, advisory, given):
    result = run("show", given, "--osv-url", osv.url)
    assert (result.returncode, result.stderr) == (0, "")
    assert [line for line in lines_of(result) if not line.startswith("Page")] == [
        *("GHSA-2c3f-4g5h-6j7m", "A crash [2J", "Also known as CVE-2025-1", "Severity HIGH"),
        *("Affected packages", "gone all versions no fix named", "lib >=0.1,<2.0 fixed in 2.0"),
        *("Details", "In the parser."),
    ]


def test_show_tells_an_id_from_a_name(run, pypi, osv, advisory):
    def show(*arguments):
        return run("show", *arguments, "--osv-url", osv.url)

    assert (show("acme-2025-1").returncode, osv.ids) == (1, [])
    pypi.publish("cve-2025-1")
    assert lines_of(show("cve-2025-1"))[0] == "cve-2025-1 1.0"
    assert json.loads(show("CVE-2025-1", "--format=json").stdout)["aliases"] == ["CVE-2025-1"]
    osv.publish_by_id(record("PYSEC-2025-3", aliases=["SNYK-PYTHON-LIB-123"]))
    assert lines_of(show("SNYK-PYTHON-LIB-123"))[0] == "PYSEC-2025-3"
    assert show("CVE-2025-2").returncode == 1
    assert show("CVE-2025-1", "--python", "3.12").returncode == 2
    assert run("show", "CVE-2025-1").returncode == 2


def test_a_recorded_advisory_is_shown_by_any_of_its_ids(run, osv, advisory, tmp_path):
    assert run("record", tmp_path / "saved", "CVE-2025-1").returncode == 1, "OSV is off"
    assert run("record", tmp_path / "saved", "CVE-2025-1", "--osv-url", osv.url).returncode == 0
    live = run("show", "CVE-2025-1", "--osv-url", osv.url)
    saved = call_command("show", "GHSA-2c3f-4g5h-6j7m", "--snapshot", tmp_path / "saved")
    assert (saved.returncode, saved.stdout, saved.stderr) == (0, live.stdout, "")
    assert (
        call_command("show", "cve-2025-1", "--snapshot", tmp_path / "saved").stdout == live.stdout
    )
    assert run("record", tmp_path / "lower", "cve-2025-1", "--osv-url", osv.url).returncode == 0
    assert (
        call_command("show", "CVE-2025-1", "--snapshot", tmp_path / "lower").stdout == live.stdout
    )


def test_diff_puts_the_dependencies_of_extras_last(run, pypi):
    needs = ["a; extra == 'fast'", "z"]
    pypi.publish("kit", {"1": release(requires_dist=["y"]), "2": release(requires_dist=needs)})
    assert "Dependencies - y + z Dependencies of extras + a; extra == 'fast'" in " ".join(
        lines_of(run("diff", "kit", "1", "2"))
    )


@pytest.fixture
def outside(pypi):
    """The flags of the sources that give background, and those sources."""
    with Ranking() as ranking, PackageService() as packages, RepositoryService() as repositories:
        ranking.publish({"colorama": 10**8})
        pypi.publish("colourama", ["1", "2"], project_urls={"Source": "https://code.example/a/b"})
        packages.publish("colourama", facts("a/b", archived=True))
        repositories.publish(notes("colourama-2", body="Line\x1b[2J\r\n" * 40), path="a/b")
        flags = ["--ranking-url", ranking.file_url, "--ecosystems-url", packages.url]
        yield [*flags, "--release-notes-url", repositories.url], (ranking, packages, repositories)


def test_show_and_diff_give_the_background(run, outside):
    flags, _ = outside
    shown = lines_of(run("show", "colourama", *flags))
    assert shown[2:4] == [
        "Its repository is archived.",
        "colourama could be mistaken for the far more popular colorama.",
    ]
    assert {"Stars 120", "Last push 2026-02-01", "Scorecard 6.5 of 10"} < {*shown}
    printed = [
        "Release notes of 2",
        "https://code.example/acme/lib/releases/tag/colourama-2",
        *["Line [2J"] * 15,
        "(25 more lines; --format json has them all)",
    ]
    assert shown[-18:] == lines_of(run("diff", "colourama", "1", "2", *flags))[-18:] == printed


def test_background_that_is_down_is_only_a_warning(run, outside):
    flags, sources = outside
    for source in sources:
        source.fail(403)
    shown, compared = run("show", "colourama", *flags), run("diff", "colourama", "1", "2", *flags)
    assert (shown.returncode, shown.stderr.count("warning:")) == (0, 3)
    assert lines_of(shown)[-2:] == ["Repository", "Not known."]
    assert (compared.returncode, lines_of(compared)[-1].endswith("Release notes.")) == (0, True)


@pytest.mark.parametrize("command", ["show colorma", "diff colorma 1 2"])
def test_an_unknown_name_gets_a_suggestion(run, outside, command):
    result = run(*command.split(), *outside[0])
    assert result.returncode == 1
    assert result.stderr == "There is no package named colorma. Did you mean colorama?\n"
