"""`resolve` and `audit` on files and folders, and in CI."""

import json
import os
import platform
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from tests.support.gateways import run_command
from tests.support.indexes import release, sdist
from tests.support.osv import affected, record
from tests.support.plans import publish
from wheelgraph.cli import main

PYPROJECT = """[project]
name = "mine"
dependencies = ["app"]
optional-dependencies = { more = ["docs"] }
[dependency-groups]
dev = ["tests"]
"""
UV_LOCK = """version = 1
[[package]]
name = "mine"
source = { virtual = "." }
dependencies = [{ name = "app" }]
dev-dependencies = { dev = [{ name = "tests" }] }
optional-dependencies = { more = [{ name = "docs" }] }
""" + "".join(f'[[package]]\nname = "{n}"\nversion = "1.0"\n' for n in ("app", "docs", "tests"))


def advisory(name, *aliases, fixed_in=("2.0",)):
    return {"id": name, "source": "osv", "aliases": aliases, "fixed_in": fixed_in}


@pytest.fixture(autouse=True)
def _packages(pypi, osv, tmp_path, monkeypatch):
    publish(pypi, "app", {"1.0": [], "2.0": ["lib<2"]})
    pypi.publish(
        "lib", {"1.0": release(vulnerabilities=[advisory("A-1", "CVE-1")]), "2.0": release()}
    )
    osv.publish("lib", record("A-1", affected("introduced 0", "fixed 2.0"), rating="MODERATE"))
    for name in ("docs", "tests"):
        pypi.publish(name)
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")


@pytest.fixture
def run(source_flags, osv, capsys):
    def run_main(command):
        status = main([*command.split(), *source_flags, "--osv-url", osv.url, "--cache-dir", "off"])
        return status, *capsys.readouterr()

    return run_main


@pytest.fixture
def names(run):
    """The releases in a command's JSON, as in "app 1.0, lib 2.0"."""

    def names_of(command):
        entries = json.loads(run(f"{command} --format json")[1])["entries"]
        found = [
            (e.get("name") or e["release"]["packageName"], e["release"]["version"]) for e in entries
        ]
        return ", ".join(map(" ".join, sorted(found)))

    return names_of


def write(files, encoding="utf-8"):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text, encoding)


def test_with_nothing_given_the_folder_is_read_and_its_lock_is_preferred(run, names):
    for command in ("audit", "resolve"):
        status, _, err = run(command)
        assert (status, "has no uv.lock" in err) == (2, True)
    write({"pyproject.toml": PYPROJECT})
    status, _, err = run("audit")
    assert (status, err.splitlines()[0]) == (1, "Reading pyproject.toml.")
    assert names("resolve --extra more --group dev") == "app 2.0, docs 1.0, lib 1.0, tests 1.0"
    write({"uv.lock": UV_LOCK})
    assert (
        run("audit --transitive")[::2]
        == run("audit")[::2]
        == (0, "Reading uv.lock and pyproject.toml.\n")
    )
    assert names("audit") == "app 1.0, docs 1.0, tests 1.0"
    assert names("resolve") == "app 1.0, tests 1.0"
    assert names("resolve . --no-groups") == names("audit --no-groups") == "app 1.0"
    assert names("audit pyproject.toml") == "app 2.0, lib 1.0"
    write({"poetry.lock": ""})
    status, out, _ = run("audit")
    assert (status, "poetry.lock is TOML that declares no project" in out) == (2, True)


def test_a_requirements_file_beside_a_pyproject_is_not_passed_over(run, names):
    for text in ('[project]\nname = "mine"', "[tool.ruff]"):
        write({"pyproject.toml": text, "requirements.txt": "app"})
        assert names("audit") == "app 2.0, lib 1.0"


def test_a_bare_name_is_a_requirement_even_beside_such_a_folder(pypi, names):
    pypi.publish("flufl.lock")
    write({"docs/requirements.txt": "tests", "in.txt": "app<2"})
    assert names("resolve docs flufl.lock") == "docs 1.0, flufl-lock 1.0"
    assert names("resolve docs/") == names("resolve ./docs") == "tests 1.0"
    assert names("resolve in.txt docs -r docs") == "app 1.0, docs 1.0, tests 1.0"


def test_with_no_target_it_is_for_this_machine_and_says_so(run):
    _, out, err = run("resolve docs")
    assert err.startswith(f"Using this machine: Python {platform.python_version()} on ")
    assert err.partition(": ")[2] in out
    assert run("resolve docs --python 3.9")[2].startswith(
        "Using this machine's platform: Python 3.9.0"
    )


def test_includes_are_followed_and_a_constraint_is_checked(run, names):
    write({"requirements.txt": "-r sub/base.txt", "sub/base.txt": "-c ../pins.txt\nlib"})
    status, out, err = run("audit requirements.txt")
    assert (status, "sub/base.txt:1: cannot read pins.txt" in err) == (2, True)
    assert "Skipped sub/base.txt line 1: -c ../pins.txt" in out
    assert run("resolve -r requirements.txt")[0] == 2
    write({"pins.txt": "lib==1.0\r\ndocs\r\n"}, "utf-16")
    assert run("audit requirements.txt")[0] == 1
    assert names("resolve -r requirements.txt") == "lib 1.0"
    assert names("resolve -r requirements.txt -r pins.txt") == "docs 1.0, lib 1.0"


def test_a_cycle_a_folder_and_a_device_are_reported(run):
    write({"a.txt": f"-r b.txt\n-r .\n-c {os.devnull}", "b.txt": "docs\n-r ./a.txt"})
    status, out, _ = run("audit a.txt")
    assert (status, "cycle" in out, "3 skipped may install more" in out) == (2, True, True)


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems refuse such a name.")
def test_a_file_whose_name_is_not_utf_8(run):
    write({"caf\udce9.txt": "lib==1.0"})
    assert run("audit caf\udce9.txt")[0] == 1


def test_only_set_variables_are_expanded(run, monkeypatch):
    write({"requirements.txt": "lib==${LIB_VERSION}"})
    monkeypatch.setenv("LIB_VERSION", "")
    assert run("audit requirements.txt")[0] == 2
    monkeypatch.setenv("LIB_VERSION", "1.0")
    assert run("audit requirements.txt")[0] == 1


def test_a_conda_environment_never_passes_as_empty(run):
    write({"environment.yml": "name: mine\ndependencies:\n  - lib=1.0\n"})
    for command in ("audit environment.yml", "audit", "resolve environment.yml"):
        status, out, err = run(f"{command} --allow-skipped")
        assert (status, out, "environment.yml is YAML" in err) == (2, "", True)


def test_published_before_takes_a_duration(pypi, names):
    ago = {
        v: (datetime.now(UTC) - timedelta(days)).isoformat()
        for v, days in {"1": 20, "2": 10, "3": 1}.items()
    }
    pypi.publish("new", {version: release(date=date) for version, date in ago.items()})
    for duration, version in {"P7D": "2", "p2w": "1", "PT12H": "3"}.items():
        assert names(f"resolve new --published-before {duration}") == f"new {version}"


def test_transitive_checks_the_dependencies_of_a_requirements_file(run):
    write({"in.txt": "app"})
    assert run("audit in.txt --target rpi-trixie-arm64")[0] == 0
    assert run("audit in.txt --transitive")[0] == 1


def test_each_path_is_a_project_of_its_own(run, names):
    write({"a/requirements.txt": "app\ndocs", "b/requirements.txt": "lib\ndocs"})
    assert names("audit a b") == "app 2.0, docs 1.0, lib 1.0, lib 2.0"
    assert "\na: 3 requirements: 1 vulnerable" in run("audit a b")[1]


def test_no_flag_passes_dependencies_that_could_not_be_resolved(pypi, run):
    write({"conflict.txt": "app>1\nlib>1", "in.txt": "app"})
    status, out, _ = run("audit conflict.txt --transitive --allow-skipped")
    assert (status, "No versions fit" in out) == (2, True)
    pypi.fail(403, "/pypi/lib/")
    status, out, _ = run("audit in.txt --transitive --allow-skipped")
    assert (status, "Could not ask PyPI about lib" in out) == (2, True)


def test_a_pick_with_unknown_dependencies_is_not_clean(pypi, run):
    pypi.publish("docs", {"1.0": release(sdist())})
    write({"requirements.txt": "docs"})
    assert (run("audit")[0], run("audit --allow-skipped")[0]) == (2, 0)


def test_findings_are_listed_worst_first_and_fail_by_severity(pypi, osv, run):
    ratings = {"mild": "LOW", "unrated": None, "grave": "CRITICAL"}
    for name, rating in ratings.items():
        pypi.publish(name, {"1.0": release(vulnerabilities=[advisory(f"B-{name}")])})
        osv.publish(
            name,
            record(f"B-{name}", affected("introduced 0", "fixed 2.0", name=name), rating=rating),
        )
    write({"all.txt": "docs\nmild\nlib==1.0\nunrated\ngrave", "rated.txt": "mild\nlib==1.0"})
    lines = run("audit all.txt")[1].splitlines()
    assert [line.split()[0] for line in lines[1:6]] == ["grave", "lib", "mild", "unrated", "docs"]
    assert ["critical" in lines[1], "moderate" in lines[2], "not rated" in lines[4]] == [True] * 3
    assert lines[7:10:2] == ["grave 1.0: B-grave [critical]", "lib 1.0: A-1 (CVE-1) [moderate]"]
    for flags, status in {
        "rated.txt --fail-on MODERATE": 1,
        "rated.txt --fail-on high": 0,
        "all.txt --fail-on critical --ignore B-grave": 1,
        "all.txt --fail-on critical --ignore B-grave,B-unrated": 0,
    }.items():
        assert run(f"audit {flags}")[0] == status, flags
    osv.fail(403)
    status, out, _ = run("audit rated.txt --fail-on high")
    assert (status, "Could not ask OSV" in out) == (1, True)


def test_what_is_accepted_is_still_listed(run):
    write({"in.txt": "lib==1.0"})
    status, out, err = run("audit in.txt --ignore cve-1 --ignore CVE-2 --ignore-package gone")
    assert (status, "A-1 (CVE-1) [moderate, accepted]" in out) == (0, True)
    assert err == (
        "warning: --ignore CVE-2 matches nothing\nwarning: --ignore-package gone matches nothing\n"
    )
    found = json.loads(run("audit in.txt --ignore A-1 --format json")[1])
    [finding] = found["entries"][0]["vulnerabilities"]
    assert (found["vulnerableCount"], finding["isAccepted"]) == (1, True)


def test_a_private_package_is_accepted_and_hides_no_other(run):
    write({"requirements.txt": "Our_Lib==1\nother @ https://git.example/other\napp"})
    assert run("audit")[0] == 1
    assert run("audit --ignore A-1 --ignore-package our-lib")[0] == 2
    status, out, _ = run("audit --ignore A-1 --ignore-package our.lib --ignore-package other")
    assert (status, "no such package, accepted" in out) == (0, True)


def test_a_quarantined_project_fails_the_audit(pypi, piwheels, run):
    pypi.put_simple("unsafe", {}, "quarantined")
    piwheels.publish("unsafe")
    write({"requirements.txt": "unsafe==1.0"})
    status, out, _ = run("audit requirements.txt --fail-on critical")
    assert (status, "QUARANTINED" in out) == (1, True)
    assert "has quarantined unsafe" in run("resolve")[2]


def test_a_fix_that_the_index_lacks_is_the_advisorys(pypi, run):
    found = [advisory("C-1", fixed_in=["0.9", "1.4"]), advisory("C-2", fixed_in=["1.2"])]
    pypi.publish("stuck", {"1.0": release(vulnerabilities=found)})
    write({"in.txt": "stuck==1.0"})
    assert "1.4 (says the advisory)" in run("audit in.txt")[1]


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="No device stands for a full disk.")
@pytest.mark.parametrize("command", ["audit", "resolve"])
def test_a_full_disk_is_a_message_and_not_a_finding(source_flags, command):
    write({"requirements.txt": "docs"})
    with Path("/dev/full").open("w") as full:
        options = {"capture_output": False, "stdout": full, "stderr": subprocess.PIPE}
        done = run_command(command, *source_flags, **options)
    assert (done.returncode, "Traceback" in done.stderr) == (2, False)
    assert done.stderr.endswith("No space left on device\n")


def test_a_reader_that_leaves_does_not_turn_a_finding_into_a_pass(source_flags):
    write({"requirements.txt": "lib==1.0"})
    reading, writing = os.pipe()
    os.close(reading)
    done = run_command("audit", *source_flags, capture_output=False, stdout=writing)
    os.close(writing)
    assert done.returncode == 1


def test_a_recorded_project_replays_with_no_network(pypi, run, tmp_path, capsys):
    publish(pypi, "tool", {"1.0": ["tests"]})
    write({"pyproject.toml": PYPROJECT, "requirements-dev.txt": "tool"})
    live = [run(command) for command in ("resolve --extra more", "audit --extra more")]
    flags = ["--pypi-url", pypi.url, "--piwheels-url", "off"]
    assert main(["record", str(tmp_path / "saved"), "-r", ".", "--extra", "more", *flags]) == 0
    pypi.close()
    capsys.readouterr()
    for command, (status, out, _) in zip(("resolve", "audit"), live, strict=True):
        assert main([command, "--extra", "more", "--snapshot", str(tmp_path / "saved")]) == status
        assert capsys.readouterr().out.splitlines()[-1] == out.splitlines()[-1]


def test_a_source_that_is_down_is_reported_briefly(pypi, osv, run):
    for name in (names := [f"sound-{number}" for number in range(10)]):
        pypi.publish(name)
    write({"in.txt": "\n".join(names)})
    osv.fail(403)
    status, _, err = run("audit in.txt")
    assert (status, err.splitlines()[3:]) == (0, ["warning: and 7 more from that source"])
