"""The commands of an upgrade plan. tests/interop runs them with the real tools."""

import shlex

import pytest

from tests.gateway.upgrade.capped_project import (
    poetry_lock,
    publish_packages,
    pyproject,
    uv_lock,
)
from tests.support.file_edits import edited
from tests.support.indexes import release
from tests.support.upgrades import locked, moves, notes_of, upgrade

SCRIPT = '# /// script\n# dependencies = ["lib<2"]\n# ///\n'
PDM_LOCK = '[metadata]\nlock_version = "4.5"\n[[package]]\nname = "lib"\nversion = "1.4.2"\n'
SECTIONS = "[project.optional-dependencies]\nx = []\n[dependency-groups]\ndev = []\n"


@pytest.fixture
def gateway(start, pypi, osv):
    publish_packages(pypi, osv, fix_needs_python=">=3.9")
    return start(osv_url=osv.url)


def test_uv_is_given_each_package_that_moves_or_is_added(gateway):
    files = {"pyproject.toml": pyproject("app"), "uv.lock": uv_lock("app 1.0, gone 1.0, lib 1.4.2")}
    plan = upgrade(gateway, files)
    assert moves(plan) == "app 1.0>2.0, gone 1.0>, lib 1.4.2>2.3.1, new >1.0"
    flags = (f"--upgrade-package {each}" for each in ("app==2.0", "lib==2.3.1", "new==1.0"))
    assert (plan["edits"], plan["commands"]) == ([], [f"uv lock {' '.join(flags)}", "uv sync"])


def test_uv_is_told_the_python_that_the_project_moves_to(gateway, pypi):
    pypi.publish("old", {"1.0": release(requires_python="<3.10"), "2.0": release()})
    plan = upgrade(gateway, {"pyproject.toml": pyproject("old"), "uv.lock": uv_lock("old 1.0")})
    assert plan["commands"] == ["uv lock --upgrade-package old==2.0", "uv sync --python 3.12"]


@pytest.mark.parametrize(
    "files", ["other==1.0", {"pyproject.toml": pyproject("other"), "uv.lock": uv_lock("other 1.0")}]
)
def test_with_nothing_to_do_there_are_no_commands(gateway, files):
    plan = upgrade(gateway, files)
    assert (plan["changes"], plan["edits"], plan["commands"]) == ([], [], [])


@pytest.mark.parametrize(
    ("files", "commands"),
    [
        ("lib==1.4.2", ["pip install -r requirements.txt"]),
        ("lib<2", ["pip install -r requirements.txt lib==2.3.1"]),
        ({"a.txt": "-r b.txt", "b.txt": "lib==1.4.2"}, ["pip install -r a.txt"]),
        ({"sub/pyproject.toml": pyproject("lib==1.4.2")}, ["pip install ./sub"]),
        (
            {"requirements.txt": "other", "pyproject.toml": pyproject("lib==1.4.2")},
            ["pip install -r requirements.txt ."],
        ),
        (
            {"requirements.txt": "-e .", "pyproject.toml": pyproject("lib==1.4.2")},
            ["pip install -r requirements.txt"],
        ),
        ({"a.py": SCRIPT}, ["uv sync --script a.py --upgrade-package lib==2.3.1"]),
        (
            {"a.py": SCRIPT, "a.py.lock": uv_lock()},
            ["uv lock --script a.py --upgrade-package lib==2.3.1", "uv sync --script a.py"],
        ),
        (
            {"a b/pyproject.toml": pyproject("lib<2", more="[tool.uv]\npackage = false")},
            ["uv lock --directory 'a b' --upgrade-package lib==2.3.1", "uv sync --directory 'a b'"],
        ),
    ],
)
def test_the_commands_are_for_the_project_s_own_tool(gateway, files, commands):
    assert upgrade(gateway, files)["commands"] == commands


@pytest.mark.parametrize(
    ("lock", "last"),
    [
        ({}, "pip install '.[x]' --group pyproject.toml:dev lib==2.3.1"),
        ({"uv.lock": uv_lock()}, "uv sync --extra x --no-default-groups --group dev"),
        ({"poetry.lock": poetry_lock()}, "poetry sync --extras x --only dev --only main"),
        ({"pdm.lock": PDM_LOCK}, "pdm sync --clean --group dev --group x"),
    ],
)
def test_the_chosen_extras_and_groups_are_installed(gateway, lock, last):
    files = {"pyproject.toml": pyproject("lib<2", more=SECTIONS), **lock}
    assert upgrade(gateway, files, extras=["x"], groups=["dev"])["commands"][-1] == last


@pytest.mark.parametrize(
    ("path", "word"),
    [("a; touch $(b).txt", "a; touch $(b).txt"), ("--pre", "./--pre"), ("file:r", "./file:r")],
)
def test_a_path_is_one_argument_and_no_option(gateway, path, word):
    [command] = upgrade(gateway, {path: "lib==1.4.2"})["commands"]
    assert command == shlex.join(["pip", "install", "-r", word])


@pytest.mark.parametrize(
    ("files", "note"),
    [
        ({"<stdin>": "lib==1.4.2"}, "There are no commands"),
        ({"a\nb.txt": "lib==1.4.2"}, "There are no commands"),
        ({"old.lock": uv_lock()}, "Make it again with lib==2.3.1."),
        (locked(["lib"], "lib 1.4.2"), "Make it again with lib==2.3.1."),
        (
            {"Pipfile.lock": '{"_meta": {}, "default": {"lib": {"version": "==1.4.2"}}}'},
            "`pipenv upgrade lib==2.3.1`",
        ),
    ],
)
def test_without_commands_a_note_says_what_to_do(gateway, files, note):
    plan = upgrade(gateway, files)
    assert (moves(plan), plan["commands"]) == ("lib 1.4.2>2.3.1", [])
    assert note in notes_of(plan)


def test_uv_adds_what_the_project_has_no_place_for(gateway):
    files = {"pyproject.toml": pyproject(), "uv.lock": 'version = 1\nrequires-python = ">=3.9"'}
    plan = upgrade(gateway, files, requirements=["new>=1"])
    assert plan["commands"][:2] == [
        "uv add --frozen 'new>=1'",
        "uv lock --upgrade-package new==1.0",
    ]
    plan = upgrade(gateway, {"pyproject.toml": pyproject()}, requirements=["new>=1"])
    assert "Add new>=1 to the project by hand." in notes_of(plan)


def test_uv_moves_only_the_pythons_that_the_fix_supports(gateway):
    plan = upgrade(
        gateway, {"pyproject.toml": pyproject("lib", python=">=3.8"), "uv.lock": uv_lock()}
    )
    assert shlex.split(plan["commands"][0])[-1] == 'lib==2.3.1; python_full_version >= "3.9"'
    assert (plan["edits"], plan["commands"][1]) == ([], "uv sync --python 3.12")
    assert "Elsewhere uv picks the releases, which may still be vulnerable" in notes_of(plan)


@pytest.mark.parametrize(
    ("old", "new", "lock"),
    [
        ("lib==1.4.2", "lib==2.3.1", {"uv.lock": uv_lock()}),
        ("lib", "lib", {"poetry.lock": poetry_lock()}),
        ("lib", "lib", {"pdm.lock": PDM_LOCK}),
    ],
)
def test_older_pythons_are_given_up_if_they_can_have_no_release(gateway, old, new, lock):
    files = {"pyproject.toml": pyproject(old, python=">=3.8,<4"), **lock}
    plan = upgrade(gateway, files)
    assert edited(files, plan)["pyproject.toml"] == pyproject(new, python=">=3.9,<4")
    assert "lib needs Python 3.9" in notes_of(plan)
    assert ";" not in "".join(plan["commands"])


def test_pdm_gets_no_commands_for_a_move_to_another_python(gateway):
    files = {"pyproject.toml": pyproject("lib", python=">=3.9,<3.12"), "pdm.lock": PDM_LOCK}
    plan = upgrade(gateway, files)
    assert edited(files, plan)["pyproject.toml"] == pyproject("lib", python=">=3.9,<3.13")
    assert (plan["commands"], "Make it again with lib==2.3.1." in notes_of(plan)) == ([], True)


@pytest.mark.parametrize(("old", "new"), [("<2", "<3"), ("1.4.2", "2.3.1"), ("==1.4.2", "==2.3.1")])
def test_an_override_of_pdm_is_edited(gateway, old, new):
    text = pyproject("lib", more='[tool.pdm.resolution.overrides]\nLib = "@"\n')
    files = {"pyproject.toml": text.replace("@", old), "pdm.lock": PDM_LOCK}
    assert edited(files, upgrade(gateway, files))["pyproject.toml"] == text.replace("@", new)


def test_uv_reads_dynamic_dependencies_again(gateway):
    text = """[project]
    name = "mine"
    dynamic = ["dependencies"]
    [tool.setuptools.dynamic]
    dependencies = { file = ["deps.txt"] }
    """
    plan = upgrade(gateway, {"pyproject.toml": text, "deps.txt": "lib<2", "uv.lock": uv_lock()})
    assert plan["commands"][0] == "uv lock --upgrade-package lib==2.3.1 --refresh"


def test_uv_gets_no_commands_for_one_of_two_extras_that_conflict(gateway):
    more = """[project.optional-dependencies]
    old = ["lib<1"]
    new = ["lib>=1"]
    [tool.uv]
    conflicts = [[{ extra = "old" }, { extra = "new" }]]
    """
    own = """[[package]]
    name = "mine"
    source = { virtual = "." }
    optional-dependencies.old = [{ name = "lib", version = "0.1" }]
    optional-dependencies.new = [{ name = "lib", version = "1.4.2" }]
    """
    files = {"pyproject.toml": pyproject(more=more), "uv.lock": uv_lock("lib 0.1, lib 1.4.2") + own}
    plan = upgrade(gateway, files, extras=["new"])
    assert (moves(plan), plan["commands"]) == ("lib 1.4.2>2.3.1", [])
    assert "Put lib==2.3.1 in the chosen one" in notes_of(plan)
