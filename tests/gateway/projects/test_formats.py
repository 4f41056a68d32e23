"""A project's files are told apart and read in one way, whoever asks and however large they are."""

import json

import pytest
import tomli

from tests.support.gateways import run_command
from tests.support.plans import LINUX
from wheelgraph.cli import main

RESOLVE = """query($files: [ProjectFileInput!]!, $target: InstallTargetInput!, $allows: Boolean!) {
  resolveProject(files: $files, target: $target, allowSkipped: $allows) { isComplete notes }
}"""


@pytest.mark.parametrize("padding", [0, 10_000, 2_000_000], ids=["at once", "short", "long"])
def test_what_is_left_out_is_refused_only_on_request(gateway, pypi, padding):
    pypi.publish("lib", requires_dist=[])
    text = f"-i {pypi.url}/simple\nlib\n./vendored\n--find-links wheels\n# {'x' * padding}"
    given = {"files": [{"path": "requirements.txt", "text": text}], "target": LINUX}
    [error] = gateway.ask(RESOLVE, **given, allows=False)["errors"]
    left_out = "requirements.txt:3: skipped ./vendored: A path is never opened."
    assert error["extensions"] == {
        "code": "BAD_USER_INPUT",
        "argument": "files",
        "skipped": [left_out],
    }
    assert pypi.paths == []
    plan = gateway.data(RESOLVE, **given, allows=True)["resolveProject"]
    assert (plan["isComplete"], plan["notes"][0], len(plan["notes"])) == (False, left_out, 2)


@pytest.mark.parametrize(
    ("pyproject", "names"),
    [
        ('project.name = "app"\nproject.dependencies = ["own"]', ["lib", "own"]),
        ('["project"]\nname = "app"\ndependencies = ["own"]', ["lib", "own"]),
        ('[tool.notes]\ntext = """\n[project]\n"""', ["lib"]),
        ("", ["lib"]),
    ],
    ids=["dotted keys", "a quoted table", "only in a text", "empty"],
)
def test_a_pyproject_beside_requirements_counts_if_it_declares_a_project(
    pypi, source_flags, tmp_path, pyproject, names
):
    for name in ("lib", "own"):
        pypi.publish(name, requires_dist=[])
    (tmp_path / "requirements.txt").write_text("lib")
    (tmp_path / "pyproject.toml").write_text(pyproject)
    run = run_command("audit", tmp_path, "--format", "json", *source_flags)
    assert [entry["name"] for entry in json.loads(run.stdout)["entries"]] == names


def test_a_damaged_pyproject_beside_requirements_is_not_passed_over(source_flags, tmp_path):
    (tmp_path / "requirements.txt").write_text("")
    (tmp_path / "pyproject.toml").write_text('[projec\ndependencies = ["own"]')
    run = run_command("audit", tmp_path, *source_flags)
    assert run.returncode == 2
    assert "pyproject.toml is not valid TOML" in run.stderr


@pytest.mark.parametrize("command", ["audit", "resolve"])
def test_a_command_parses_each_file_once(pypi, source_flags, tmp_path, monkeypatch, command):
    pypi.publish("lib", requires_dist=[])
    text = '[project]\nname = "app"\ndependencies = ["lib"]\n#' + "x" * 10_000
    (tmp_path / "pyproject.toml").write_text(text)
    (tmp_path / "requirements.txt").write_text("lib")
    parsed, loads = [], tomli.loads
    monkeypatch.setattr(tomli, "loads", lambda given: parsed.append(given) or loads(given))
    assert main([command, str(tmp_path), *source_flags]) == 0
    assert parsed == [text]


@pytest.mark.parametrize("text", ["-e .", "[project"], ids=["left out", "damaged"])
def test_recording_a_refused_project_changes_no_folder(source_flags, tmp_path, text):
    (file := tmp_path / "requirements.txt").write_text(text)
    (old := tmp_path / "old").mkdir()
    (old / "snapshot.json").write_text('{"format": 1}')
    before = sorted(tmp_path.rglob("*"))
    for folder in (tmp_path / "new", old):
        assert run_command("record", folder, "-r", file, *source_flags).returncode == 2
    assert sorted(tmp_path.rglob("*")) == before


def test_a_file_past_the_limit_is_not_judged_by_its_first_lines(start):
    files = [{"path": "requirements.txt", "text": "a b\n" * 4 + "lib"}]
    [error] = start(max_list_size=3).ask(RESOLVE, files=files, target=LINUX, allows=True)["errors"]
    assert error["extensions"] == {"code": "LIMIT_EXCEEDED", "limit": "--max-list-size"}
