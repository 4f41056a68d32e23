"""A pyproject.toml that has no lock file."""

import pytest

from tests.support.indexes import release
from tests.support.plans import LINUX
from tests.support.projects import (
    WINDOWS,
    ask_project_plan,
    checked,
    gaps,
    planned,
    project_audit,
    project_plan,
    refusal,
)

pytestmark = pytest.mark.usefixtures("_packages")

STANDARD = """
[project]
name = "My_Project"
requires-python = ">=3.11"
dependencies = ["app"]
[project.optional-dependencies]
old = ["lib<2"]
Speed_Up = ["app[fast]"]
all = ["my-project[old,all]; os_name == 'nt'", "my.project[speed-up]"]
[dependency-groups]
test = ["tests"]
dev = [{ include-group = "Test" }, "docs"]
"""
POETRY = """
[tool.poetry]
name = "mine"
[tool.poetry.dependencies]
python = "^3.11"
lib = [{ version = "~1.0", platform = "win32" }, { version = "^2", platform = "linux" }]
fast = { version = "*", optional = true }
colours = { version = "1.0", python = "<3.9" }
[tool.poetry.extras]
speed = ["Fast"]
[tool.poetry.dev-dependencies]
tests = "1.*"
[tool.poetry.group.docs]
include-groups = ["dev"]
dependencies = { docs = ">= 1.0, < 2" }
"""
SMALL = '[project]\nname = "mine"\ndependencies = ["lib"]\n'


def files(text):
    return {"pyproject.toml": text}


def test_extras_and_groups_are_chosen_in_any_spelling(gateway):
    def picks(target=LINUX, **chosen):
        return planned(project_plan(gateway, files(STANDARD), target, **chosen))

    assert picks() == "app 1.0, lib 2.0"
    assert picks(extras=["ALL"]) == "app 1.0, fast 1.0, lib 2.0"
    assert picks(WINDOWS, extras=["all"]) == "app 1.0, colours 1.0, fast 1.0, lib 1.0"
    assert picks(groups=["dev"]) == "app 1.0, docs 1.0, lib 2.0, tests 1.0"
    message = refusal(ask_project_plan(gateway, files(STANDARD), extras=["typo"]))
    assert "It has 'all', 'old', 'speed-up'" in message


def test_an_audit_checks_dependencies_and_says_what_was_not_chosen(gateway):
    audit = project_audit(gateway, files(STANDARD), LINUX, extras=["old"])
    assert (checked(audit), audit["vulnerableCount"], gaps(audit)) == ("app 1.0, lib 1.0", 1, [])
    assert [each["text"] for each in audit["skipped"]] == ["the groups 'dev', 'test'"]
    assert checked(project_audit(gateway, files(STANDARD))) == "app 1.0"


def test_poetrys_tables(gateway):
    assert planned(project_plan(gateway, files(POETRY))) == "lib 2.0"
    plan = project_plan(gateway, files(POETRY), WINDOWS, extras=["speed"], groups=["docs"])
    assert planned(plan) == "docs 1.0, fast 1.0, lib 1.0, tests 1.0"


def test_poetrys_ranges(pypi, gateway):
    versions = ["0.0.3", "0.0.4", "0.2.3", "0.2.9", "0.3", "1.2.5", "1.9", "2.5", "3.0", "4.0b1"]
    pypi.publish("many", {version: release(requires_dist=[]) for version in versions})
    for given, version in {
        '"^0.0.3"': "0.0.3",
        '"^0.2.3"': "0.2.9",
        '"^0"': "0.3",
        '"^1.2"': "1.9",
        '"~1.2.3"': "1.2.5",
        '"~1"': "1.9",
        '"~=1.2"': "1.9",
        '"1.2.x"': "1.2.5",
        '">1 <2.5"': "1.9",
        '"^2 || ^1.2"': "2.5",
        '{ version = "*", allow-prereleases = true }': "4.0b1",
    }.items():
        text = f"[tool.poetry.dependencies]\nmany = {given}"
        assert planned(project_plan(gateway, files(text))) == f"many {version}", given


@pytest.mark.parametrize(
    ("more", "picks"),
    [
        ('[tool.uv]\nconstraint-dependencies = ["lib<2", "docs"]', "lib 1.0"),
        ('[tool.uv]\ndev-dependencies = ["tests"]\ndefault-groups = "all"', "lib 2.0, tests 1.0"),
        ('[tool.uv.sources]\nlib = { path = "x", marker = "os_name == \'nt\'" }', "lib 2.0"),
        ('[[tool.uv.index]]\nname = "x"\nurl = "https://x.example"\nexplicit = true', "lib 2.0"),
        ('[tool.poetry.dependencies]\nlib = "<2"\ndocs = "*"', "lib 1.0"),
    ],
)
def test_a_setting_that_is_honoured(gateway, more, picks):
    assert planned(project_plan(gateway, files(SMALL + more))) == picks


@pytest.mark.parametrize(
    ("text", "gap"),
    [
        ('[project]\nname = "mine"\ndynamic = ["dependencies"]', "the dynamic dependencies"),
        ('[build-system]\nrequires = ["setuptools"]', "no [project] table"),
        (SMALL + 'requires-python = ">=3.13"', "Python >=3.13"),
        (SMALL + "[tool.uv]\nenvironments = [\"os_name == 'nt'\"]", "os_name"),
        (SMALL + '[tool.uv]\noverride-dependencies = ["lib==1.0"]', "override-dependencies"),
        (SMALL + "[tool.uv]\na-future-setting = 1", "a-future-setting"),
        (SMALL + '[tool.uv.sources]\nlib = { git = "https://git.example/lib" }', "lib"),
        (SMALL + '[tool.uv.sources]\nlib = { index = "own" }', "lib"),
        (SMALL + '[[tool.uv.index]]\nurl = "https://x.example/simple"', "x.example"),
        (SMALL + '[tool.pdm.resolution.overrides]\nlib = "1.0"', "resolution.overrides"),
        (SMALL + '[[tool.pdm.source]]\nname = "x"\nurl = "https://x.example"', "x.example"),
        (SMALL + '[tool.poetry.dependencies]\nlib = { source = "own" }', "lib"),
        (SMALL + '[tool.poetry.dependencies]\nlib = { git = "https://git.example/a" }', "lib @"),
        ('[tool.poetry.dependencies]\nlib = { path = "../lib" }', "lib @ ../lib"),
        ('[tool.poetry.dependencies]\nlib = "1.0 || 2.0"', "1.0 || 2.0"),
        ('[tool.poetry.dependencies]\npython = "~3.9"', "Python ~3.9"),
        ('[project]\ndependencies = ["lib=1"]', "lib=1"),
    ],
)
def test_what_is_not_honoured_makes_the_result_incomplete(gateway, text, gap):
    assert not project_plan(gateway, files(text))["isComplete"]
    assert gap in " ".join(gaps(project_audit(gateway, files(text), LINUX)))


def test_a_source_for_some_machine_is_reported_without_a_target(pypi, gateway):
    text = f"""{SMALL}[tool.uv]
    index = [{{ name = "own", url = "{pypi.url}", explicit = true }}]
    sources.lib = [
      {{ index = "own", marker = "os_name != 'nt'" }}, {{ path = "x", marker = "os_name == 'nt'" }}
    ]"""
    assert gaps(project_audit(gateway, files(text), LINUX)) == []
    assert gaps(project_audit(gateway, files(text))) == ["lib"]


def test_dynamic_extras_are_unknown_only_when_one_is_chosen(gateway):
    text = SMALL + 'dynamic = ["optional-dependencies"]'
    assert gaps(project_audit(gateway, files(text))) == []
    assert gaps(project_audit(gateway, files(text), extras=["x"])) == ["the dynamic extras 'x'"]


def test_a_damaged_project_is_refused_with_the_cause(gateway):
    for text, cause in {
        '[project]\ndependencies = "lib"': "$.project.dependencies",
        "[tool]\nuv = 1": "$.tool.uv",
        SMALL + '[dependency-groups]\na = [{ include-group = "b" }]': "the group 'b'",
        SMALL + '[dependency-groups]\na = [{ include-group = "a" }]': "cycle",
        '[dependency-groups]\ndev = ["lib"]': "choose one of 'dev'",
    }.items():
        assert cause in refusal(ask_project_plan(gateway, files(text)))
