"""Look-alikes: in the API, as notes in an audit, and as suggestions for an unknown name."""

import json

import pytest

from tests.support.gateways import call_command, codes

RANKED = {
    "requests": 900_000_000,
    "six": 800_000_000,
    "colorama": 300_000_000,
    "google-cloud-storage": 200_000_000,
    "psycopg": 100_000_000,
    "psycopg2": 2_000_000,
    "grequests": 500_000,
}
LOOKALIKES = """query ($name: String!) {
  _entities(representations: [{__typename: "Package", name: $name}]) {
    ... on Package { lookalikes { name } }
  }
}"""
NOTE = "colourama could be mistaken for the far more popular colorama."


@pytest.fixture(autouse=True)
def _published(pypi, ranking):
    ranking.publish(RANKED)
    pypi.publish("colourama")


@pytest.fixture
def audit(source_flags, tmp_path):
    def run_audit(text, *arguments, flags=source_flags):
        (path := tmp_path / "requirements.txt").write_text(text)
        return call_command("audit", path, *flags, *arguments)

    return run_audit


def lookalikes(gateway, name):
    [package] = gateway.data(LOOKALIKES, name=name)["_entities"]
    return package["lookalikes"] and [each["name"] for each in package["lookalikes"]]


def test_each_kind_of_slip_is_found_from_the_ranking_alone(gateway, pypi, ranking):
    expected = {
        "Colourama": ["colorama"],
        "colorma": ["colorama"],
        "col0rama": ["colorama"],
        "reqeusts": ["requests"],
        "re.que.sts": ["requests"],
        "googlecloudstorage": ["google-cloud-storage"],
        "storage_google_cloud": ["google-cloud-storage"],
        "psycopg3": ["psycopg", "psycopg2"],
        "sixx": ["six"],
        "grequests": ["requests"],
        "sox": [],
        "kolourama": [],
        "psycopg2": [],
        "requests": [],
    }
    assert {name: lookalikes(gateway, name) for name in expected} == expected
    assert (pypi.paths, len(ranking.requests)) == ([], 1)


def test_only_a_few_well_known_packages_are_named(gateway, ranking):
    ranking.publish({f"kit-{n}": 10_000 - n for n in range(4999)} | {"colorama": 2, "requests": 1})
    assert lookalikes(gateway, "kit-x") == ["kit-0", "kit-1", "kit-2"]
    assert lookalikes(gateway, "colourama") == ["colorama"]
    assert lookalikes(gateway, "reqeusts") == []


def test_a_private_package_has_null(start, pypi, ranking):
    gateway = start(index=[f"corp={pypi.url}"], route=["colourama=corp"])
    assert gateway.package("colourama", "lookalikes { name }") == {"lookalikes": None}
    assert ranking.paths == []


@pytest.mark.parametrize("settings", [{}, {"ranking_url": "off"}])
def test_without_the_ranking_the_fields_are_errors(start, ranking, settings):
    ranking.fail("garbage")
    response = start(**settings).ask("""{
      package(name: "colourama") { lookalikes { name } }
      auditRequirements(text: "colourama") { verdict entries { lookalikes { name } } }
    }""")
    assert codes(response) == ["UPSTREAM_UNAVAILABLE"] * 2
    assert response["data"] == {
        "package": {"lookalikes": None},
        "auditRequirements": {"verdict": "CLEAN", "entries": [{"lookalikes": None}]},
    }


def test_an_audit_passes_with_a_note_in_every_format(audit):
    def printed(form):
        result = audit("colourama==1.0\nzebra==1.0", "--format", form)
        assert (result.returncode, result.stderr) == (0, "")
        return result.stdout

    assert [e for e in printed("table").splitlines() if "Note" in e] == [f"Note: {NOTE}"]
    assert [entry["lookalikes"] for entry in json.loads(printed("json"))["entries"]] == [
        [{"name": "colorama", "monthlyDownloads": 300_000_000}],
        [],
    ]
    [run] = json.loads(printed("sarif"))["runs"]
    _, note = run["invocations"][0]["toolExecutionNotifications"]
    assert (note["message"]["text"], run["results"]) == (NOTE, [])
    component = json.loads(printed("cyclonedx"))["components"][0]
    assert component["properties"] == [{"name": "wheelgraph:lookalike", "value": "colorama"}]


def test_an_ignored_package_gets_no_note(audit):
    result = audit("colourama==1.0", "--ignore-package", "colourama")
    assert (result.returncode, "Note" in result.stdout) == (0, False)


def test_an_audit_suggests_a_name_for_an_unknown_one(audit):
    result = audit("reqeusts==1.0")
    assert result.returncode == 2
    assert "Note: reqeusts==1.0 was not found. Did you mean requests?\n" in result.stdout


def test_an_outage_of_the_index_is_not_called_an_unknown_name(audit, pypi):
    pypi.fail("garbage")
    assert f"Note: {NOTE}\n" in audit("colourama==1.0").stdout


def test_resolve_suggests_a_name_only_for_an_unknown_one(source_flags, ranking):
    known = call_command("resolve", "colourama==2", *source_flags)
    assert (known.returncode, "Did you mean" in known.stderr, ranking.paths) == (1, False, [])
    unknown = call_command("resolve", "reqeusts", *source_flags)
    assert unknown.returncode == 1
    assert unknown.stderr.endswith("any release of reqeusts. Did you mean requests?\n")


def test_upgrade_suggests_a_name_too(source_flags, tmp_path):
    (path := tmp_path / "requirements.txt").write_text("reqeusts==1.0")
    result = call_command("upgrade", path, *source_flags)
    assert "any release of reqeusts. Did you mean requests?" in result.stdout


@pytest.mark.parametrize("fault", ["garbage", "hang"])
def test_a_ranking_that_fails_is_one_warning(audit, source_flags, ranking, fault):
    ranking.fail(fault)
    flags = [*source_flags, "--upstream-timeout=1"]
    result = audit("colourama==1.0\nzebra==1.0", "--format=json", flags=flags)
    [warning] = result.stderr.splitlines()
    assert result.returncode == 0
    assert warning.startswith("warning: Could not ask the ranking")
    assert [[*e["errors"]] for e in json.loads(result.stdout)["entries"]] == [["lookalikes"]] * 2
    result = call_command("resolve", "reqeusts", *flags)
    assert (result.returncode, result.stderr.count("Could not ask the ranking")) == (1, 1)


def test_a_ranking_that_is_off_or_was_not_recorded_adds_no_noise(audit, source_flags, tmp_path):
    snapshot = tmp_path / "snapshot"
    turned_off = [*source_flags, "--ranking-url=off"]
    assert call_command("record", snapshot, "colourama", "reqeusts", *turned_off).returncode == 0
    for flags in (["--snapshot", snapshot], turned_off):
        result = audit("colourama==1.0", "--format=json", flags=flags)
        [entry] = json.loads(result.stdout)["entries"]
        assert (result.returncode, result.stderr) == (0, "")
        assert (entry["lookalikes"], "errors" in entry) == (None, False)
        result = call_command("resolve", "reqeusts", *flags)
        assert (result.returncode, "ranking" in result.stderr) == (1, False)
