import io
import json
import os
import subprocess
import tomllib
from pathlib import Path

import pytest

from tests.support.gateways import run_command
from tests.support.indexes import build, built_wheel, metadata_text, release, sdist
from tests.support.plans import publish
from wheelgraph.cli import main

PI = ("--target", "rpi-bookworm-armv7")
OSV_IS_OFF = (
    "Could not ask OSV about native: it is turned off; set --osv-url to public or to an address."
)
SAMPLE = Path(__file__).parents[3] / "examples" / "snapshot"


@pytest.fixture(autouse=True)
def _packages(pypi, piwheels):
    publish(pypi, "app", {"1.0": ["native<2"], "2.0": ["native>=3"]})
    advisory = {"id": "A-1", "source": "osv", "fixed_in": ["2.0"], "summary": "Bad\x1b[2J news"}
    pypi.publish("native", {"1.0": release(sdist(), vulnerabilities=[advisory]), "2.0": release()})
    own = metadata_text("native", "1.0")
    built = built_wheel("cp311-cp311-linux_armv7l", apt_dependencies=["libx"], metadata=own)
    piwheels.publish("native", {"1.0": build(built)})


@pytest.fixture
def run(source_flags, capsys):
    def run_main(*arguments, sources=source_flags):
        status = main([*map(str, arguments), *map(str, sources)])
        return status, *capsys.readouterr()

    return run_main


@pytest.fixture
def file(tmp_path):
    def write(text, encoding="utf-8"):
        (tmp_path / "requirements.txt").write_text(text, encoding)
        return tmp_path / "requirements.txt"

    return write


def test_resolve_prints_the_picks_and_the_apt_line(run):
    assert run("resolve", "app", *PI) == (
        0,
        "Package  Version  Source    File     Size  Needed by\n"
        "app      1.0      PyPI      wheel  1.0 kB\n"
        "native   1.0      piwheels  wheel  2.0 kB  app\n"
        "\n"
        "2 packages, 3.0 kB, for Python 3.11.2 on manylinux_2_36_armv7l.\n"
        "\n"
        "sudo apt install libx\n",
        "",
    )


def test_each_format_can_be_read_back(run, file):
    plan = json.loads(run("resolve", "app", *PI, "--format", "json")[1])
    pinned = run("resolve", "app", *PI, "--format", "requirements")[1]
    lock = run("resolve", "app", *PI, "--format", "pylock")[1]
    assert [package["name"] for package in tomllib.loads(lock)["packages"]] == ["app", "native"]
    # A pylock.toml allows only the one file, whereas the pins allow each that fits.
    for text, hashes in ((pinned, 3), (lock, 2)):
        again = json.loads(run("resolve", "-r", file(text, "utf-16"), *PI, "--format", "json")[1])
        assert again["requirementsTxt"].count("--hash") == hashes
        assert again | {"requirementsTxt": None} == plan | {"requirementsTxt": None}


def test_resolve_tells_no_solution_from_no_answer(pypi, run):
    windows = ("--python", "3.12", "--platform", "win_amd64")
    assert "must be built there: native" in run("resolve", "app", *windows)[1]
    status, out, err = run("resolve", "app<2", *windows, "--wheels-only", "--format", "pylock")
    assert (status, out) == (1, "")
    assert "native 1.0 has no wheel for Python 3.12.0 on win_amd64" in err
    pypi.fail(403)
    status, out, err = run("resolve", "app", *windows, "--cache-dir", "off")
    assert (status, out) == (2, "")
    assert "Could not ask PyPI about app" in err


def test_resolve_drops_no_line_of_a_file_unasked(run, file):
    path = file("app\n-r base.txt\n")
    status, out, err = run("resolve", "-r", path, *PI)
    assert (status, out) == (2, "")
    assert f"{path}:2: skipped -r base.txt" in err
    assert run("resolve", "-r", path, *PI, "--allow-skipped")[0] == 0


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("resolve", "absent.txt", *PI), "cannot read absent.txt"),
        (("resolve", "app", *PI, "--extra", "a b"), "'a b' is not a name"),
        (("resolve", "app", *PI, "--published-before", "P7"), "--published-before: 'P7'"),
        (("resolve", "app\n-r x", *PI), "is not a PEP 508"),
        (("resolve", "app", "--target", "pi"), "rpi-trixie-arm64"),
        (("resolve", "app", *PI, "--python", "three"), "'three' is not a CPython version"),
        (("resolve", "app", *PI, "--published-before", "May"), "--published-before: 'May'"),
        (("resolve", "app=1", *PI), "'app=1' is not a PEP 508"),
        (("audit", "absent.txt"), "cannot read absent.txt"),
        (("record", "saved", "app", *PI), "give -r FILE too"),
    ],
)
def test_a_wrong_command_gets_one_line(run, arguments, cause):
    status, out, err = run(*arguments)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert cause in err


@pytest.mark.parametrize(
    ("text", "flags", "status"),
    [
        ("app==1.0\n--pre", (), 0),
        ("native==1.0\nabsent==1.0", (), 1),
        ("app==1.0\nabsent==1.0", ("--allow-skipped",), 2),
        ("app==1.0\n-e .", (), 2),
        ("app==1.0\n-e .", ("--allow-skipped",), 0),
        ("[project]", (), 2),
    ],
)
def test_the_exit_status_of_an_audit(run, file, text, flags, status):
    assert run("audit", file(text, "utf-16"), *flags)[0] == status


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
def test_an_encoding_makes_no_difference(run, file, encoding):
    text = "native==1.0  # caf\u00e9\r\n"
    assert run("audit", file(text, encoding)) == run("audit", file("native==1.0"))


def test_an_empty_pipe_is_not_a_clean_audit(run, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO()))
    assert run("audit", "-") == (2, "", "wheelgraph audit: standard input is empty\n")


def test_an_audit_says_what_it_found_and_what_it_could_not(pypi, run, file):
    pypi.fail(403, "/pypi/down/")
    path = file("native==1.0\napp\ndown==1\nabsent==1\n")
    _, out, err = run("audit", path, *PI)
    assert out == (
        "Package  Version           Result                        "
        "Severity  Fixed in  Outdated  Wheel\n"
        "native   1.0               VULNERABLE (1)                "
        "unknown   2.0       yes       yes\n"
        "app      2.0 (not pinned)  ok                            "
        "                    no        yes\n"
        "down     1                 not checked: a source failed  "
        "                    ?         ?\n"
        "absent   1                 not checked: no such package  "
        "                    ?         ?\n"
        "\n"
        "native 1.0: A-1 [unknown]\n"
        "  Bad [2J news\n"
        f"An unknown severity always fails the audit. {OSV_IS_OFF}\n"
        "\n"
        "For fixes that install together, run `wheelgraph upgrade` with the same path.\n"
        "\n"
        "4 requirements: 1 vulnerable, 2 not checked. "
        "Machines other than Python 3.11.2 on manylinux_2_36_armv7l were left out. "
        "Only what is listed was checked, without its dependencies.\n"
    )
    assert err == "error: Could not ask PyPI about down: it refused access (403).\n"
    entries = json.loads(run("audit", path, "--format", "json")[1])["entries"]
    assert ["errors" in entry for entry in entries] == [False, False, True, False]


def test_a_recorded_resolution_replays_with_no_network(pypi, piwheels, run, file, tmp_path):
    path, saved = file("app\n"), tmp_path / "saved"
    resolve = ("resolve", "-r", path, *PI, "--format", "requirements")
    live = run(*resolve)
    assert run("record", saved, "-r", path, *PI)[0] == 0
    pypi.close()
    piwheels.close()
    assert run(*resolve, sources=("--snapshot", saved)) == live
    for text, status in (("app\n", 0), (live[1], 1)):
        assert run("audit", file(text), *PI, sources=("--snapshot", saved))[::2] == (status, "")


def test_an_outage_while_recording_is_reported(pypi, run, file, tmp_path):
    pypi.fail(403, "/pypi/native/")
    status, out, err = run("record", tmp_path / "saved", "-r", file("app"), *PI)
    assert (status, "run it again" in out, "about native" in err) == (1, True, True)


def test_progress_shows_on_a_terminal_and_stays_out_of_the_output():
    screen, terminal = os.openpty()
    done = run_command(
        *("resolve", "demo-weather-station", *PI, "--snapshot", SAMPLE, "--format", "json"),
        env={"TERM": "xterm"},
        capture_output=False,
        stdout=subprocess.PIPE,
        stderr=terminal,
    )
    os.close(terminal)
    with os.fdopen(screen, "rb", buffering=0) as shown:
        assert b"Resolving" in shown.read(4096)
    assert "libi2c0" in json.loads(done.stdout)["knownAptDependencies"]
