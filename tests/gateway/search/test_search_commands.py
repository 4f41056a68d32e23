"""`wheelgraph search`, and the other commands' part in search."""

import json

from tests.support.gateways import call_command, run_command

EVERYTHING = """{
  searchPackages(text: "parser") { nodes { name summary monthlyDownloads } }
  popularPackages(first: 2) { nodes { name } }
  recentReleases { packageName version }
  package(name: "flask") {
    downloadRank
    downloads { lastDay daily { count } byPython { label } bySystem { label } }
    dependents { totalCount nodes { name } }
  }
}"""


def test_the_first_run_searches_all_names_and_later_runs_fetch_nothing(
    source_flags, pypi, tmp_path
):
    def search(*arguments):
        return run_command("search", *arguments, *source_flags, "--cache-dir", tmp_path)

    table = search("flask")
    assert (table.returncode, table.stderr) == (0, "")
    assert [line.split() for line in table.stdout.splitlines()[1:4]] == [
        ["flask", "200,000,000", "A", "web", "framework."],
        ["flask-login", "9,000,000", "Logs", "users", "in."],
        ["flask-obscure"],
    ]
    assert "ecosyste.ms, under CC BY-SA 4.0" in table.stdout

    slip = search("reqeusts")
    assert (slip.returncode, slip.stdout) == (1, "No package matches.\nDid you mean requests?\n")
    data = json.loads(search("yaml", "parser", "--format=json", "--limit=1").stdout)
    assert [hit["name"] for hit in data["nodes"]] == ["pyyaml"]
    assert pypi.paths == ["/simple/"]

    assert "Search index" in call_command("cache", "info", "--cache-dir", tmp_path).stdout
    assert call_command("cache", "clear", "--cache-dir", tmp_path).returncode == 0
    assert search("zebra").returncode == 0
    assert pypi.paths == ["/simple/"] * 2


def test_no_hit_is_not_claimed_when_the_names_could_not_be_had(source_flags, pypi):
    pypi.fail(503)
    result = run_command("search", "zebra", *source_flags)
    assert (result.returncode, result.stdout) == (2, "")
    assert "only some of the packages were searched" in result.stderr


def test_a_summary_cannot_control_the_terminal(source_flags, ecosystems):
    ecosystems.publish("zebra", "Plain \x1b[2J\x9b31m text")
    result = run_command("search", "zebra", *source_flags)
    assert "Plain" in result.stdout
    assert not {"\x1b", "\x9b"} & set(result.stdout)


def test_a_snapshot_answers_as_its_sources_did(source_flags, pypi, tmp_path):
    pypi.announce("flask 1.0")
    arguments = ["flask", "--search", "--popularity", "--feed"]
    recording = run_command("record", tmp_path, *arguments, *source_flags)
    assert (recording.returncode, recording.stderr.strip()) == (0, "")
    live = run_command("query", EVERYTHING, *source_flags)
    pypi.forget_requests()
    saved = run_command("query", EVERYTHING, "--snapshot", tmp_path)
    assert (saved.returncode, saved.stdout) == (0, live.stdout)
    assert "pyyaml" in saved.stdout
    assert pypi.paths == []
