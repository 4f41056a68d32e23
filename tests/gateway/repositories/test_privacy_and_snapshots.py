"""Who is told about a repository, and what a snapshot keeps of it."""

from pathlib import Path

from tests.gateway.repositories.test_release_notes import daily, dated
from tests.support.gateways import call_command, codes
from tests.support.indexes import PyPI
from tests.support.outside import Ranking
from tests.support.repositories import facts

SAMPLE = Path(__file__).parents[3] / "examples/snapshot"
BOTH = """{ package(name: "lib") { repository { starCount isConfirmed }
  releases { nodes { releaseNotes { text } } } } }"""


def test_both_sources_are_off_behind_a_mirror(start, publish):
    publish()
    errors = start(ecosystems_url=None, release_notes_url=None).ask(BOTH)["errors"]
    turned_off = {e["extensions"]["source"]: e for e in errors if e["extensions"]["isTurnedOff"]}
    assert turned_off.keys() == {"ECOSYSTEMS", "RELEASE_NOTES"}
    assert "--release-notes-url" in turned_off["RELEASE_NOTES"]["message"]


def test_neither_hears_of_a_private_package(start, publish, packages, repositories):
    publish()
    with PyPI() as corp:
        corp.publish("lib", project_urls={"Source": "https://code.example/acme/secret"})
        found = start(index={"corp": corp.url}).data(BOTH)["package"]
    assert found == {"repository": None, "releases": {"nodes": [{"releaseNotes": None}]}}
    assert packages.paths == repositories.paths == []


def test_a_snapshot_answers_as_the_sources_did(
    start, publish, packages, repositories, source_flags, tmp_path
):
    publish(dated(5, 150, 1050))
    packages.publish("lib", facts())
    repositories.publish(*daily(1100))
    flags = ["--ecosystems-url", packages.url, "--release-notes-url", repositories.url]
    with Ranking() as ranking:
        ranking.publish({"libs": 1000, "lib": 1})
        flags += ["--ranking-url", ranking.file_url, *source_flags]
        done = call_command("record", tmp_path / "saved", "lib", *flags)
    assert done.returncode == 0, done.stderr
    assert (
        tmp_path / "saved/release_notes/lib/releases/code.example%2Facme%2Flib%2F2.json"
    ).exists()
    live, offline = start().ask(BOTH), start(snapshot=tmp_path / "saved", ranking_url=ranking.url)
    assert (offline.ask(BOTH), codes(live)) == (live, ["LIMIT_EXCEEDED"])
    assert offline.package("lib", "lookalikes { name }") == {"lookalikes": [{"name": "libs"}]}


def test_a_snapshot_that_lacks_them_gives_errors(start, publish, source_flags, tmp_path):
    publish()
    assert call_command("record", tmp_path / "saved", "lib", *source_flags).returncode == 0
    assert codes(start(snapshot=tmp_path / "saved").ask(BOTH)) == ["UPSTREAM_UNAVAILABLE"] * 2


def test_the_sample(start):
    gateway = start(snapshot=SAMPLE)
    fields = "repository { isArchived isConfirmed } latestRelease { releaseNotes { version } }"
    for name, repository, version in [
        ("demo-weather-station", {"isArchived": False, "isConfirmed": None}, "1.2.0"),
        ("demo-sensor-kit", {"isArchived": False, "isConfirmed": True}, "2.1.0"),
        ("demo-units", {"isArchived": False, "isConfirmed": None}, "1.1.0"),
        ("demo-plots", {"isArchived": True, "isConfirmed": None}, None),
        ("demo-arrays", None, None),
    ]:
        assert gateway.package(name, fields) == {
            "repository": repository,
            "latestRelease": {"releaseNotes": version and {"version": version}},
        }
