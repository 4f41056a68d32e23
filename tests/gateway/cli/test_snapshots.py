"""Recording snapshots, and answering from them."""

import json
import shutil
from pathlib import Path

import pytest

from tests.support.gateways import call_command, codes
from tests.support.indexes import metadata_text, release, sdist, wheel
from wheelgraph import Settings, create_app

SAMPLE = Path(__file__).parents[3] / "examples" / "snapshot"
EVERYTHING = """{ packages(names: ["lib", "gone"]) { summary status descriptionHtml
  latestRelease { files { dependencies { requirement } } }
  releases { nodes { id summary dependencyNames vulnerabilities { url } files { id url sha256 } } }
} }"""


@pytest.fixture(autouse=True)
def _published(pypi, piwheels):
    newest = release(wheel(metadata=metadata_text("lib", "2.0", "dep>=1")), description="Ünï")
    pypi.publish("lib", {"1.0 Beta": release(sdist()), "1.0 beta": release(), "2.0": newest})
    piwheels.publish("lib", ["2.0"])


def test_a_snapshot_answers_as_the_sources_did(start, pypi, piwheels, source_flags, tmp_path):
    done = call_command("record", tmp_path / "saved", "LIB", "gone", *source_flags)
    assert done.returncode == 0, done.stderr
    assert "gone" in done.stderr
    live = start().data(EVERYTHING)
    for index in (pypi, piwheels):
        index.forget_requests()
    offline = start(snapshot=tmp_path / "saved")
    assert offline.data(EVERYTHING) == live
    lacking = offline.ask('{ package(name: "other") { name } }')
    assert codes(lacking) == ["UPSTREAM_UNAVAILABLE"]
    assert "snapshot" in lacking["errors"][0]["message"]
    assert pypi.paths == piwheels.paths == []


def test_an_older_release_can_be_named(start, source_flags, tmp_path):
    flags = ["--releases", "0", *source_flags]
    assert call_command("record", tmp_path / "saved", "lib==1.0 beta", *flags).returncode == 0
    query = 'query($v: String!) { release(name: "lib", version: $v) { summary } }'
    offline = start(snapshot=tmp_path / "saved")
    assert offline.data(query, v="1.0 beta") == {"release": {"summary": "lib 1.0 beta in a line"}}
    assert codes(offline.ask(query, v="1.0 Beta")) == ["UPSTREAM_UNAVAILABLE"]


@pytest.mark.parametrize("fault", ["cut", "garbage"])
def test_a_failed_recording_leaves_what_was_saved(pypi, piwheels, source_flags, tmp_path, fault):
    def contents():
        return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    call_command("record", tmp_path / "saved", "lib", *source_flags)
    before = contents()
    for index in (pypi, piwheels):
        index.fail(fault)
    done = call_command("record", tmp_path / "saved", "lib", *source_flags)
    assert done.returncode == 1
    assert "Could not ask PyPI about lib" in done.stderr
    assert contents() == before


def test_a_folder_of_other_files_is_left_alone(source_flags, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    done = call_command("record", tmp_path, "lib", *source_flags)
    assert (done.returncode, [path.name for path in tmp_path.iterdir()]) == (2, ["notes.txt"])


def test_a_later_format_is_refused(tmp_path):
    (tmp_path / "snapshot.json").write_text(json.dumps({"format": 2}))
    with pytest.raises(ValueError, match="format 2"):
        create_app(Settings(snapshot=tmp_path))


def test_a_damaged_file_is_named_and_costs_only_its_document(start, tmp_path):
    folder = shutil.copytree(SAMPLE, tmp_path / "saved")
    (folder / "pypi/onnxruntime-gpu/project.json").write_text('{"status": 2')
    response = start(snapshot=folder).ask(
        '{ packages(names: ["onnxruntime-gpu", "demo-units"]) { name } }'
    )
    assert response["data"]["packages"] == [None, {"name": "demo-units"}]
    assert "pypi/onnxruntime-gpu/project.json" in response["errors"][0]["message"]


def test_the_sample_which_is_in_format_1(start):
    gateway = start(snapshot=SAMPLE)
    listing = "releases { nodes { version piwheelsBuildState files { sha256 } } }"
    nodes = gateway.package("onnxruntime-gpu", listing)["releases"]["nodes"]
    assert (len(nodes), nodes[0]["version"], sum(len(n["files"]) for n in nodes)) == (
        24,
        "1.11.1",
        150,
    )
    states = [
        n["piwheelsBuildState"]
        for n in gateway.package("tensorrt-lean-cu13", listing)["releases"]["nodes"]
    ]
    assert sorted(states) == ["BUILT"] * 7 + ["NOT_BUILT"] + ["SKIPPED"] * 5
    assert gateway.package("warpctc-pytorch11-cuda92", "authors { name email }")["authors"] == [
        {"name": f"Example Author {n}", "email": f"author{n}@warpctc.example"} for n in range(1, 6)
    ]
    assert gateway.package("demo-missing", "name") is None
    whole = "status releases { nodes { summary files { dependencies { bestMatch { summary } } } } }"
    assert len(gateway.package("demo-weather-station", whole)["releases"]["nodes"]) == 14
