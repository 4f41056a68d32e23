"""The edits of an upgrade plan, made literally to files as people save them."""

import pytest

from tests.gateway.upgrade.capped_project import (
    poetry_lock,
    publish_packages,
    pyproject,
    uv_lock,
)
from tests.support.file_edits import edited
from tests.support.indexes import release, sha256, wheel
from tests.support.plans import LINUX, publish
from tests.support.projects import wheel_hash
from tests.support.upgrades import advisory, moves, notes_of, upgrade

OLD = wheel_hash("lib", "1.4.2")
NEW = sorted([wheel_hash("lib", "2.3.1"), f"sha256:{sha256('lib-2.3.1.tar.gz')}"])


@pytest.fixture
def gateway(start, pypi, osv):
    publish_packages(pypi, osv)
    return start(osv_url=osv.url)


@pytest.fixture
def after(gateway):
    """Gives the files after the edits. Without a lock, those must leave nothing to do."""

    def edit(files, **variables):
        given = {"requirements.txt": files} if isinstance(files, str) else files
        result = edited(given, upgrade(gateway, given, **variables))
        if not any(path.endswith(".lock") for path in given):
            again = upgrade(gateway, result, **variables)
            assert (moves(again), again["edits"], again["isSolved"]) == ("", [], True)
        return result["requirements.txt"] if isinstance(files, str) else result

    return edit


@pytest.fixture
def after_in_lock(after):
    def edit(text, lock=None, **variables):
        files = {"pyproject.toml": text, **(lock or {"uv.lock": uv_lock()})}
        return after(files, **variables)["pyproject.toml"]

    return edit


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("lib==1.4.2", "lib==2.3.1"),
        ("lib===1.4.2", "lib===2.3.1"),
        ("lib<2", "lib<3"),
        ("lib >= 1.2, < 2.0", "lib >= 1.2, < 3.0"),
        ("lib<1.5", "lib<2.4"),
        ("lib<2.0.0a0", "lib<3.0.0"),
        ("lib<=1.4.2", "lib<=2.3.1"),
        ("lib~=1.4", "lib~=2.3"),
        ("lib~=1.4.0", "lib~=2.3.1"),
        ("lib==1.*", "lib==2.*"),
        ("lib==1.4.*", "lib==2.3.*"),
        ("lib!=2.3.1,>=1", "lib>=1"),
        ("lib>=1,!=2.*,<4", "lib>=1,<4"),
        ("lib (>=1.4,<2.0)", "lib (>=1.4,<3.0)"),
        ("LIB [x] <2 ; os_name != 'nt'", "LIB [x] <3 ; os_name != 'nt'"),
        (r"lib<2; os_name != \"nt\"", r"lib<3; os_name != \"nt\""),
        ("lib>=1", "lib>=1"),
    ],
)
def test_a_range_keeps_its_style(after_in_lock, old, new):
    assert after_in_lock(pyproject(old)) == pyproject(new)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('lib = "^1.4"', 'lib = "^2.3.1"'),
        ("'Lib'='~1.4'  # why", "'Lib'='~2.3'  # why"),
        ('lib = "1.4.2"', 'lib = "2.3.1"'),
        ('lib = "1.x"', 'lib = "2.x"'),
        ('lib = ">=1 <2"', 'lib = ">=1 <3"'),
        ('lib = "!=2.3.1"', 'lib = "*"'),
        ('lib = "^0.9 || ^0.10 || >=0.11,<2"', 'lib = "^0.9 || ^0.10 || >=0.11,<2 || >=0.11,<3"'),
        ('lib = {extras = ["x"], version = "^1"}', 'lib = {extras = ["x"], version = "^2.3.1"}'),
        (
            'lib = [{version = "~1.3", platform = "win32"},\n {version = "^1", python = ">3"}]',
            'lib = [{version = "~1.3", platform = "win32"},\n {version = "^2.3.1", python = ">3"}]',
        ),
        (
            '[tool.poetry.group.dev.dependencies.lib]\nversion = "^1"',
            '[tool.poetry.group.dev.dependencies.lib]\nversion = "^2.3.1"',
        ),
    ],
)
def test_poetry_keeps_its_forms(after_in_lock, old, new):
    head = '[tool.poetry]\nname = "mine"\nversion = "1.4.2"\n[tool.poetry.dependencies]\n'
    assert after_in_lock(head + old, {"poetry.lock": poetry_lock()}) == head + new


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_each_list_of_dependencies_is_edited_and_nothing_else(after_in_lock, newline):
    text = """\ufeff[build-system]
requires = ["lib<2"]
[project]  # it's "lib<2"
name = "mine"
description = '''Needs
"lib<2"'''
dependencies = ["gone-lib<2; os_name == 'nt'", "lib<@",
\t# "lib<2",
]
optional-dependencies.x = ['lib<@', "lib<2; os_name == 'nt'"]
[dependency-groups]
"build-docs" = ["lib<@"]
[tool.uv]
dev-dependencies = ["lib<@"]
constraint-dependencies = ["lib<@"]
build-constraint-dependencies = ["lib<2"]
[tool.pdm.dev-dependencies]
test = ["lib<@"]
[tool.hatch.envs.test]
dependencies = ["lib<2"]
""".replace("\n", newline)
    assert after_in_lock(text.replace("@", "2"), groups=[]) == text.replace("@", "3")


def test_a_range_of_a_member_that_is_not_installed_still_binds(after):
    root = pyproject("lib", more='[tool.uv.workspace]\nmembers = ["sub"]\n')
    member = '[project]\nname = "sub"\noptional-dependencies = {x = ["lib<2"]}\n'
    files = {"pyproject.toml": root, "sub/pyproject.toml": member, "uv.lock": uv_lock()}
    assert after(files, extras=[]) == files | {"sub/pyproject.toml": member.replace("<2", "<3")}


def test_an_override_is_edited_in_place_of_what_it_overrides(after_in_lock):
    text = pyproject("lib<1", more='[tool.uv]\noverride-dependencies = ["lib==1.4.2"]\n')
    assert after_in_lock(text) == text.replace("1.4.2", "2.3.1")


@pytest.mark.parametrize(
    "text",
    [
        "lib==@",
        "\ufefflib==@\r\nother==1.0\r\n",
        "# lib==1.4.2\n\tLib\t==\t@\t# lib==1.4.2\n",
        "other==1.0\rlib==@\r",
        "lib \\\n  ==@ \\\n  ; os_name != 'nt'\n",
        "lib[x]==@\nlib==@\nlib==1.4.2; os_name == 'nt'\n",
        "\u00a0lib\u00a0==@\n",
    ],
)
def test_a_pin_is_found_in_a_file_as_people_save_it(after, text):
    assert after(text.replace("@", "1.4.2")) == text.replace("@", "2.3.1")


def test_an_edit_has_the_requirement_as_written_and_the_path_as_given(gateway):
    plan = upgrade(gateway, {".\\a\\r.txt": "\nLib == 1.4.2 ; os_name != 'nt'  # why\n"})
    before, after = (f"Lib == {each} ; os_name != 'nt'" for each in ("1.4.2", "2.3.1"))
    assert plan["edits"] == [{"path": ".\\a\\r.txt", "line": 2, "before": before, "after": after}]


def test_an_added_pin_goes_to_the_file_that_pins_its_parent(after):
    files = {
        "dev.txt": "-r base.txt\n-c pins.txt\nother==1.0\n",
        "base.txt": "app<2\n",
        "pins.txt": "app==1.0\nlib==1.4.2\ngone==1.0",
    }
    pins = "app==2.0\nlib==2.3.1\ngone==1.0\nnew==1.0\n"
    assert after(files) == files | {"base.txt": "app<3\n", "pins.txt": pins}


def test_a_last_backslash_does_not_swallow_an_added_line(after):
    text = after("app==1.0\ngone==1.0\nlib==1.4.2 \\\n")
    assert text == "app==2.0\ngone==1.0\nlib==2.3.1 \\\n\nnew==1.0\n"


@pytest.mark.parametrize("gap", [" \\\n    --hash=", " \\\r\n\t--hash=", " --hash "])
def test_the_hashes_of_all_files_replace_the_old_ones(after, gap):
    text = after(f"lib==1.4.2{gap}{OLD}{gap}sha256:{'0' * 64}  # via app")
    assert text == f"lib==2.3.1{gap}{NEW[0]}{gap}{NEW[1]}  # via app"


def test_an_added_package_gets_its_hashes(after):
    pins = [("app", "1.0"), ("gone", "1.0"), ("lib", "1.4.2")]
    text = after("".join(f"{n}=={v} --hash={wheel_hash(n, v)}\n" for n, v in pins))
    assert text.endswith(f"\nnew==1.0 \\\n    --hash={wheel_hash('new', '1.0')}\n")


def test_a_package_that_stays_gets_the_hash_of_its_file_for_the_target(after, pypi):
    tags = ["cp311-cp311-win_amd64", "cp312-cp312-manylinux_2_17_x86_64"]
    pypi.publish("fast", {"1.0": release(*map(wheel, tags), requires_dist=[])})
    hashes = [f" --hash=sha256:{sha256(f'fast-1.0-{each}.whl')}" for each in tags]
    assert after(f"fast==1.0{hashes[0]}\n") == f"fast==1.0{''.join(sorted(hashes))}\n"


def test_hashes_that_are_of_no_file_are_not_replaced(gateway):
    plan = upgrade(gateway, f"other==1.0 --hash=sha256:{'0' * 64}\n")
    assert "No file of that release has one of its hashes" in notes_of(plan)
    assert (plan["edits"], plan["isComplete"]) == ([], False)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("lib<2\n", "lib>=2.3.1,<3\n"),
        ("lib>=1.0, <2\n", "lib>=2.3.1, <3\n"),
        ("lib~=1.4\n", "lib>=2.3.1,~=2.3\n"),
        ("app<2\n", "app<3\nlib>=2.3.1\n"),
        ("app==1.0\n", "app==2.0\nlib>=2.3.1\n"),
    ],
)
def test_without_a_lock_a_fix_gets_a_floor(after, old, new):
    assert after(old) == new


def test_without_a_lock_a_downgrade_gets_a_cap(after, pypi, osv):
    publish(pypi, "late", {"1.0": [], "1.1": [], "2.0": []})
    osv.publish("late", advisory("GHSA-2", "late", introduced="1.1"))
    assert after("late\n") == "late<=1.0\n"
    assert after("late>=2,<3\n") == "late>=1.0,<=1.0\n"


SCRIPT = '# /// script\n# dependencies = [\n#   {}\n# ]\n# ///\nprint("app<2")\n'
SETUP_PY = "from setuptools import setup\n# 'app<2'\nsetup(name='mine', install_requires=[{}])\n"
SETUP_CFG = "[metadata]\nname = mine\n[options]\ninstall_requires =\n\t{}  # why\n"
POETRY = '[tool.poetry.dependencies]\npython = "^3.9"\n{}\n'


@pytest.mark.parametrize(
    ("path", "form", "old", "new"),
    [
        ("tool.py", SCRIPT, '"app<2",', '"lib>=2.3.1",\n#   "app<3",'),
        ("setup.py", SETUP_PY, "'app<2'", "'lib>=2.3.1', 'app<3'"),
        ("setup.py", SETUP_PY, '"""\n  app<2\n"""', '"""\n  lib>=2.3.1\n  app<3\n"""'),
        ("setup.cfg", SETUP_CFG, "app<2", "lib>=2.3.1\n\tapp<3"),
        ("pyproject.toml", POETRY, 'app = "^1"', 'lib = ">=2.3.1"\napp = "^2.0"'),
        ("pyproject.toml", "[project]\ndependencies = [{}]", '"app<2"', '"lib>=2.3.1", "app<3"'),
    ],
)
def test_a_floor_is_added_beside_the_parent(after, path, form, old, new):
    assert after({path: form.format(old)}) == {path: form.format(new)}


@pytest.mark.parametrize(
    ("old", "asked", "new"),
    [
        ("other\n", "new>=1", "other\nnew>=1\n"),
        ("other==1.0\n", "new", "other==1.0\nnew==1.0\n"),
        ("other\n", "other[x]", "other\nother[x]\n"),
        ("other\n", "other>=1", "other\n"),
        ("other\n", "new; os_name == 'nt'", "other\n"),
    ],
)
def test_a_requested_package_is_added(after, old, asked, new):
    assert after(old, requirements=[asked]) == new


def test_a_requested_package_is_added_to_a_locked_project(after_in_lock):
    lock = {"uv.lock": uv_lock("other 1.0")}
    text = after_in_lock(pyproject("other"), lock, requirements=["new>=1"])
    assert text == pyproject("new>=1", "other")
    old, lock = POETRY.format('lib = "*"'), {"poetry.lock": poetry_lock()}
    text = after_in_lock(old, lock, requirements=["new[x]"])
    assert text == POETRY.format('new = { version = "*", extras = ["x"] }\nlib = "*"')


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (">=3.9,<3.13", ">=3.9,<3.15"),
        ("==3.11.*", "==3.14.*"),
        ("~=3.11.0", "~=3.14.0"),
        (">=3.15", ">=3.14"),
    ],
)
def test_a_move_to_another_python_edits_the_project_s_range(gateway, old, new):
    files = {"pyproject.toml": pyproject("other", python=old), "uv.lock": uv_lock("other 1.0", old)}
    plan = upgrade(gateway, files, LINUX | {"python": "3.14"})
    assert edited(files, plan)["pyproject.toml"] == pyproject("other", python=new)
    assert "does not support" not in notes_of(plan)
    assert plan["commands"] == ["uv lock", "uv sync --python 3.14"]


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("pyproject.toml", '[tool.poetry.dependencies]\npython = "~3.@"\nother = "*"\n'),
        ("setup.cfg", "[options]\npython_requires = ==3.@.*\ninstall_requires = other\n"),
        ("setup.py", SETUP_PY.format("'other'], python_requires='==3.@.*', keywords=[")),
    ],
)
def test_other_files_get_the_new_python_too(after, path, text):
    assert after({path: text.replace("@", "9")}) == {path: text.replace("@", "12")}


def test_a_target_that_lacks_its_patch_version_changes_no_range(gateway):
    plan = upgrade(gateway, {"pyproject.toml": pyproject("other", python=">=3.12.4")})
    assert plan["edits"] == []
    assert "name the patch version" in notes_of(plan)


@pytest.mark.parametrize(
    "files",
    [
        {"requirements.txt": f"lib==1.4.2 --config-settings=key=secret --hash={OLD}\n"},
        {"requirements.txt": "lib\u200b==1.4.2\n"},
        {"setup.py": SETUP_PY.format("'lib' + '<2'")},
        {"pyproject.toml": pyproject(r"lib\u003c2")},
        {"pyproject.toml": pyproject("lib<2", more="#" * 200_000)},
    ],
)
def test_what_cannot_be_edited_gets_a_note(gateway, files):
    plan = upgrade(gateway, files)
    assert (moves(plan), plan["edits"]) == ("lib 1.4.2>2.3.1", [])
    assert f"in {next(iter(files))} could not be edited" in notes_of(plan)
    assert "secret" not in str(plan)


def test_an_option_beside_a_pin_is_not_shown(gateway):
    plan = upgrade(gateway, "lib==1.4.2 --config-settings=key=secret # https://me:secret@host\n")
    assert [each["after"] for each in plan["edits"]] == ["lib==2.3.1"]
    assert "secret" not in str(plan)


def test_a_range_that_was_not_read_gets_a_note(gateway):
    files = {"pyproject.toml": POETRY.format('lib = "^1 || ^3"'), "poetry.lock": poetry_lock()}
    assert "Check that it admits 2.3.1" in notes_of(upgrade(gateway, files))
    assert "own ranges were not read" in notes_of(upgrade(gateway, {"uv.lock": uv_lock()}))
    dynamic = '[project]\nname = "mine"\ndynamic = ["dependencies"]\n'
    files = {"pyproject.toml": dynamic, "uv.lock": uv_lock()}
    assert "own ranges were not read" in notes_of(upgrade(gateway, files))


def test_a_compiled_file_gets_a_note_on_its_source(gateway):
    header = "# This file is autogenerated by pip-compile with Python 3.12\n"
    assert "is compiled from" in notes_of(upgrade(gateway, f"{header}lib==1.4.2\n"))
    assert "is compiled from" not in notes_of(upgrade(gateway, "lib==1.4.2\n"))
