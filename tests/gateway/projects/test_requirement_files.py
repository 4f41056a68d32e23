"""Includes, constraints and options in requirements files."""

import pytest

from tests.support.gateways import codes
from tests.support.indexes import release, sdist, wheel
from tests.support.plans import LINUX, PI
from tests.support.projects import (
    WINDOWS,
    ask_project_audit,
    ask_project_plan,
    checked,
    gaps,
    planned,
    project_audit,
    project_plan,
    refusal,
    wheel_hash,
)

pytestmark = pytest.mark.usefixtures("_packages")


def test_a_constraint_decides_which_release_is_checked(gateway):
    files = {"requirements.txt": "-c pins.txt\nlib", "pins.txt": "lib==1.0\ndocs==1.0"}
    for target in (None, LINUX):
        audit = project_audit(gateway, files, target)
        [entry] = audit["entries"]
        assert (entry["path"], entry["line"], entry["version"]) == ("requirements.txt", 2, "1.0")
        assert (audit["vulnerableCount"], gaps(audit)) == (1, [])
    assert planned(project_plan(gateway, files)) == "lib 1.0"
    assert checked(project_audit(gateway, files | {"pins.txt": "lib<2"})) == "lib 1.0"


def test_a_missing_file_is_never_clean(gateway):
    text = "-c pins.txt\nlib"
    assert gaps(project_audit(gateway, text)) == ["-c pins.txt"]
    plan = project_plan(gateway, text)
    assert (plan["isSolved"], plan["isComplete"]) == (True, False)
    assert plan["notes"][0].startswith("requirements.txt:1: skipped -c pins.txt")


def test_a_constraint_on_a_dependency(gateway):
    files = {"requirements.txt": "app\n-c pins.txt", "pins.txt": "lib==1.0"}
    assert checked(project_audit(gateway, files, LINUX)) == "app 1.0, lib 1.0"
    [unused] = project_audit(gateway, files)["skipped"]
    assert (unused["text"], unused["mayInstall"]) == ("lib==1.0", False)
    plan = project_plan(gateway, files | {"requirements.txt": "lib>1\n-c pins.txt"})
    assert "asks for lib>1 and a constraint allows only lib==1.0" in plan["explanation"]
    assert plan["conflicts"] == [{"requirement": "lib>1"}, {"requirement": "lib==1.0"}]


def test_a_constraint_with_a_marker(gateway):
    files = {"a.txt": "lib\n-c pins.txt", "pins.txt": "lib<2; os_name == 'nt'"}
    assert planned(project_plan(gateway, files)) == "lib 2.0"
    assert planned(project_plan(gateway, files, WINDOWS)) == "lib 1.0"
    assert checked(project_audit(gateway, files)) == "lib 1.0, lib 2.0"
    plan = project_plan(gateway, files | {"pins.txt": "lib<2; platform_release > '5'"})
    assert (plan["isComplete"], "does not settle" in plan["notes"][0]) == (False, True)


def test_includes_are_relative_to_their_file_and_read_once(gateway):
    files = {
        "./requirements/base.txt": "lib\n-c ../pins.txt",
        "requirements.txt": "-r requirements\\dev.txt\n--requirement='requirements/base.txt'",
        "requirements/dev.txt": "-rbase.txt\ntests",
        "pins.txt": "lib==1.0\n-r docs.txt",
        "docs.txt": "docs",
    }
    assert planned(project_plan(gateway, files)) == "docs 1.0, lib 1.0, tests 1.0"
    entries = project_audit(gateway, files)["entries"]
    paths = ["requirements/base.txt", "docs.txt", "requirements/dev.txt"]
    assert [entry["path"] for entry in entries] == paths


def test_a_cycle_is_reported_and_its_files_are_still_read(gateway):
    audit = project_audit(gateway, {"a.txt": "-r b.txt\ndocs", "b.txt": "lib==1.0\n-r a.txt"})
    assert checked(audit) == "docs 1.0, lib 1.0"
    [cycle] = audit["skipped"]
    assert (cycle["path"], cycle["line"], cycle["mayInstall"]) == ("b.txt", 2, True)
    assert "cycle" in cycle["reason"]


def test_the_server_opens_no_file_and_no_address(pypi, gateway, tmp_path):
    (secret := tmp_path / "secret.txt").write_text("docs")
    lines = [f"-r {secret}", f"-c {secret.as_uri()}", f"-r {pypi.url}/more.txt"]
    audit = project_audit(gateway, "\n".join(lines), LINUX)
    assert (audit["entries"], gaps(audit), pypi.paths) == ([], lines, [])


def test_the_server_expands_no_variable(gateway, monkeypatch):
    monkeypatch.setenv("LIB_VERSION", "2.0")
    assert gaps(project_audit(gateway, "lib==${LIB_VERSION}")) == ["lib==${LIB_VERSION}"]


def test_includes_that_multiply_are_refused_but_a_deep_chain_is_read(gateway):
    chain = {f"{n}.txt": f"-r {n + 1}.txt" for n in range(1500)} | {"1500.txt": "docs"}
    assert checked(project_audit(gateway, chain)) == "docs 1.0"
    doubling = {f"{n}.txt": f"-r {n + 1}.txt\n" * 2 for n in range(60)}
    assert codes(ask_project_audit(gateway, doubling)) == ["LIMIT_EXCEEDED"]


@pytest.mark.parametrize(
    ("text", "filename"),
    [
        ("mixed", "mixed-3.0.tar.gz"),
        ("mixed\n--pre", "mixed-4.0b1-py3-none-any.whl"),
        ("--all-releases Mixed\nmixed", "mixed-4.0b1-py3-none-any.whl"),
        ("--pre\n--only-final mixed\nmixed>=1.0a1", "mixed-3.0.tar.gz"),
        ("--prefer-binary\nmixed", "mixed-2.0-py3-none-any.whl"),
        ("--prefer-binary\nmixed>2,<4", "mixed-3.0.tar.gz"),
        ("mixed --only-binary=:all:", "mixed-2.0-py3-none-any.whl"),
        ("--only-binary :all:\n--only-binary :none:\nmixed", "mixed-3.0.tar.gz"),
        ("--only-binary :all:\n--no-binary mixed\nmixed<3", "mixed-1.0.tar.gz"),
    ],
)
def test_an_option_is_honoured_by_plans_and_audits(pypi, gateway, text, filename):
    files = {"1.0": [wheel(), sdist()], "2.0": [wheel()], "3.0": [sdist()], "4.0b1": [wheel()]}
    pypi.publish("mixed", {v: release(*each, requires_dist=[]) for v, each in files.items()})
    plan = project_plan(gateway, text)
    assert [entry["file"]["filename"] for entry in plan["entries"]] == [filename]
    audit = project_audit(gateway, text, LINUX, transitive=False)
    assert (checked(audit), gaps(audit)) == (planned(plan), [])
    anywhere = project_audit(gateway, text)
    assert checked(anywhere) == planned(plan) or "Name a target" in str(anywhere["skipped"])


def test_an_option_beside_a_pin_does_not_hide_it(gateway):
    audit = project_audit(gateway, "lib==1.0 --only-binary=:all:")
    assert (audit["vulnerableCount"], audit["skipped"]) == (1, [])


def test_options_that_leave_no_file_are_named(gateway):
    assert "allows no wheel" in project_plan(gateway, "--no-binary :all:\nlib")["explanation"]


def test_another_index_makes_the_result_incomplete(pypi, piwheels, gateway):
    for line, target, is_complete in [
        (f"-i {pypi.url}/simple/", LINUX, True),
        (f"--extra-index-url {piwheels.url}/simple", PI, True),
        (f"--extra-index-url {piwheels.url}/simple", LINUX, False),
        (f"-i {pypi.url}/private/simple/", LINUX, False),
        ("-i not-an-address", LINUX, False),
        ("--find-links wheels", LINUX, False),
        ("--no-index", LINUX, False),
    ]:
        assert project_plan(gateway, f"{line}\nlib", target)["isComplete"] == is_complete, line
        assert gaps(project_audit(gateway, f"{line}\nlib", target)) == [line] * (not is_complete)


def test_hashes_choose_the_file_and_pips_refusals_are_told(gateway):
    lib = f"--hash={wheel_hash('lib', '1.0')}"
    assert planned(project_plan(gateway, f"lib {lib}")) == "lib 1.0"
    for text, note in {
        f"lib==2.0 {lib}": "lib 2.0 has no file for the target with a hash",
        f"lib==1.0 {lib}\ndocs": "docs 1.0 has no hash in the project",
        "--require-hashes\nlib": "lib 2.0 has no hash in the project",
    }.items():
        plan = project_plan(gateway, text)
        assert (plan["isComplete"], note in plan["notes"][0]) == (False, True), text


def test_an_address_that_the_target_does_not_need_is_no_gap(gateway):
    text = "lib @ https://files.example/lib.zip ; os_name == 'nt'"
    assert gaps(project_audit(gateway, f"{text}\nlib", LINUX)) == []
    assert gaps(project_audit(gateway, text, WINDOWS)) == [text]


@pytest.mark.parametrize(
    ("path", "text", "kind"),
    [
        ("environment.yml", "dependencies:\n  - lib=1.0", "YAML"),
        ("renamed.txt", "# conda\nname: mine\ndependencies:\n  - lib=1.0", "YAML"),
        ("spec.txt", "lib=1.0=py_0\napp=1.0=py_0", "conda packages"),
        ("main.py", "import lib", "Python code without"),
        ("tox.ini", "[testenv]\ndeps = lib", "INI"),
        ("Pipfile", "[packages]\nlib = '*'", "Pipenv"),
        ("package.json", '{"dependencies": {}}', "JSON"),
        ("list.txt", "Package Version\nlib 1.0", "no line that is a requirement"),
        ("pyproject.toml", "[tool.ruff]\nline-length = 99", "declares no project"),
        ("uv.lock", "", "no locked packages"),
        ("Pipfile.lock", '{"_meta": {', "not valid JSON"),
    ],
)
def test_another_kind_of_file_is_refused_by_name(gateway, path, text, kind):
    message = refusal(ask_project_audit(gateway, {path: text}))
    assert (f"`files`: {path} " in message, kind in message) == (True, True), message


def test_bad_arguments_name_their_cause(pypi, gateway):
    for files, variables, cause in [
        ({}, {}, "at least one file"),
        ({"": "lib"}, {}, "is not a path"),
        ({"a.txt": "lib", "./a.txt": "app"}, {}, "given twice"),
        ("lib", {"extras": ["a b"]}, "is not a name"),
        ("lib", {"groups": ["dev"]}, "'dev' is not among the project's groups"),
    ]:
        assert cause in refusal(ask_project_plan(gateway, files, **variables))
    assert pypi.paths == []
