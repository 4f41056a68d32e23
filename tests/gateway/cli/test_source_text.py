"""A source's text stays text in a terminal, a shell line, a requirements file and a lock file."""

import json
import re
import tomllib

import pytest

from tests.support.gateways import run_command
from tests.support.indexes import build, built_wheel, metadata_text, release, sdist, wheel
from tests.support.plans import PI, picks, plan, publish
from wheelgraph.cli import main

TARGET = ("--target", "rpi-bookworm-armv7")
CONTROLS = "\x1b[2J\x9b2J\x7f\u202e\U000e0001"


def is_text(output):
    return output.replace("\n", "").isprintable()


@pytest.fixture
def run(source_flags, capsys):
    def run_main(*arguments):
        status = main([*map(str, arguments), *source_flags])
        out, err = capsys.readouterr()
        assert is_text(out + err)
        return status, out, err

    return run_main


def test_only_debian_names_reach_the_apt_line(pypi, piwheels, gateway, run):
    odd = ["libfoo1; echo MARK", "-oMARK", "sudo-", "$(MARK)", "mark\n", "./mark.deb", "mark=1"]
    good = ["g++", "libstdc++6", "libx1.2-3"]
    pypi.publish("lib", {"1.0": release(sdist())})
    built = built_wheel(apt_dependencies=odd + good, metadata=metadata_text("lib", "1.0"))
    piwheels.publish("lib", {"1.0": build(built)})
    found = plan(gateway, "lib", target=PI)
    assert found["knownAptDependencies"] == good
    assert all(repr(name) in note for name, note in zip(odd, found["notes"], strict=True))
    for form in ("table", "requirements", "pylock"):
        out = run("resolve", "lib", *TARGET, "--format", form)[1]
        assert re.findall("sudo apt install (.*)", out) == [" ".join(good)]


@pytest.mark.parametrize(
    "prefix", ["../", "/tmp/", "..\\", "C:", "\x1b[2J", "\x9b", "\u202e", "a\n"]
)
def test_a_file_with_an_odd_name_is_listed_but_never_picked(pypi, gateway, run, prefix):
    name = f"{prefix}lib-2.0-py3-none-any.whl"
    pypi.publish("lib", {"1.0": release(), "2.0": release(wheel(filename=name))})
    fields = (
        "latestRelease { files { filename } bestFile(target: {preset: RPI_TRIXIE_ARM64}) { id } }"
    )
    latest = gateway.package("lib", fields)["latestRelease"]
    assert latest == {"files": [{"filename": name}], "bestFile": None}
    assert picks(plan(gateway, "lib")) == {"lib": "1.0"}
    status, _, err = run("resolve", "lib==2.0", *TARGET)
    assert status == 1
    assert "not a plain file name" in err


def test_an_odd_file_lends_no_hash_to_its_release(pypi, gateway):
    pypi.publish("lib", {"1.0": release(wheel(filename="../lib-1.0-py3-none-any.whl"), sdist())})
    found = plan(gateway, "lib")
    assert found["requirementsTxt"].count("--hash") == 1
    assert tomllib.loads(found["pylockToml"])["packages"][0]["sdist"]["name"] == "lib-1.0.tar.gz"


@pytest.mark.parametrize(
    "version",
    ["1\n--index-url=x", "1 --pre", "1;x", "1#x", "1${HOME}", "1\\", "1\x1b[2J", "1\x9b", "1.zip"],
)
def test_a_version_that_is_more_than_a_word_is_never_picked(pypi, gateway, run, version):
    publish(pypi, "app", {"1.0": [f"lib==={version}"]})
    pypi.publish("lib", {version: release(wheel(filename="lib-1-py3-none-any.whl"))})
    assert not plan(gateway, "app")["isSolved"]
    assert run("resolve", "app", *TARGET, "--format", "requirements")[:2] == (1, "")


def test_a_padded_or_old_version_is_written_on_one_line(pypi, gateway):
    file = wheel(filename="lib-1-py3-none-any.whl")
    pypi.publish("lib", {"1.0\n": release(file, requires_dist=[]), "2004d": release(file)})
    assert "\nlib==1.0 \\\n" in plan(gateway, "lib")["requirementsTxt"]
    assert "\nlib===2004d \\\n" in plan(gateway, "lib===2004d")["requirementsTxt"]


def test_a_note_cannot_set_the_encoding_of_the_file(pypi, gateway):
    pypi.publish("lib", {"1.0": release(yanked="coding: utf-7 +AAo---pre coding=utf-7")})
    text = plan(gateway, "lib==1.0")["requirementsTxt"]
    assert "utf-7" in text
    assert not re.search("coding[:=]", text)


def test_extras_addresses_and_hashes_stay_in_their_places(pypi, gateway):
    publish(pypi, "app", {"1.0": [f"lib[ok,a b,$(x),{CONTROLS}]"]})
    digests = {"sha256": "\n--pre".ljust(64, "a"), "md5": "a" * 32}
    file = wheel(url=f"{pypi.url}/${{HOME}}/\x9b\u202e'.whl", digests=digests)
    pypi.publish("lib", {"1.0": release(file)})
    found = plan(gateway, "app")
    assert found["requirementsTxt"].endswith("\nlib[ok]==1.0\n    # via app\n")
    assert (found["requirementsTxt"] + found["pylockToml"]).isascii()
    assert is_text(found["requirementsTxt"] + found["pylockToml"])
    assert "${" not in found["pylockToml"]


def test_json_escapes_controls_and_loses_nothing(pypi, run):
    pypi.publish("lib", summary=f"Café {CONTROLS}")
    out = run("query", '{ package(name: "lib") { summary } }')[1]
    assert "Café" in out
    assert json.loads(out)["data"]["package"]["summary"] == f"Café {CONTROLS}"


def test_no_command_prints_a_control_from_a_requirement(pypi, run, tmp_path):
    publish(pypi, "app", {"1.0": [f"missing {CONTROLS}"]})
    (tmp_path / "in.txt").write_text("app")
    assert "missing" in run("resolve", "app", *TARGET)[2]
    assert "missing" in run("resolve", "app", *TARGET, "--format", "json")[1]
    assert "missing" in run("record", tmp_path / "saved", "-r", tmp_path / "in.txt", *TARGET)[2]


def test_a_commands_last_line_has_no_control(run, tmp_path):
    status, _, err = run("audit", tmp_path / CONTROLS)
    assert status == 2
    assert "cannot read" in err


def test_python_does_not_quote_a_marker_in_a_warning(pypi, source_flags):
    publish(pypi, "app", {"1.0": ['lib; os_name == "\\\x1b[2J"']})
    shown = {"PYTHONWARNINGS": "default"}  # As this one is from Python 3.12 on.
    done = run_command("resolve", "app", *TARGET, *source_flags, env=shown)
    assert done.returncode == 0
    assert is_text(done.stdout + done.stderr)


def test_a_file_name_cannot_lead_out_of_a_snapshot(pypi, run, tmp_path):
    file = wheel(filename="../../../../lib-1.0-py3-none-any.whl", metadata="Name: lib\n")
    pypi.publish("lib", {"1.0": release(file)})
    saved = tmp_path / "a" / "b" / "saved"
    saved.parent.mkdir(parents=True)
    run("record", saved, "lib")
    assert all(saved in path.parents for path in tmp_path.rglob("*.json"))
