"""Lock files against projects that have changed. tests/interop does this with the real tools."""

import hashlib
import json

import pytest

from tests.support.projects import ask_project_audit, checked, gaps, project_audit, project_plan

pytestmark = pytest.mark.usefixtures("_packages")

PYPROJECT = """[project]
name = "Mine"
requires-python = "~=3.11"
dependencies = ["app>=1.0.0", "colours; platform_system == 'Windows' and python_version > '3.11'"]
optional-dependencies = { Speed = ["fast"], all = ["mine[speed]"] }
[dependency-groups]
test = ["tests"]
dev = [{ include-group = "test" }]
[tool.uv]
exclude-newer = "2025-01-01"
constraint-dependencies = ["lib>=2"]
workspace.members = ["members/*"]
"""
MEMBER = '[project]\nname = "one"\ndependencies = ["docs"]\n'
UV = """version = 1
requires-python = ">=3.11, <4"
options.exclude-newer = "2025-01-01T23:00:00Z"
manifest = { members = ["mine", "one"], constraints = [{ name = "lib", specifier = ">=2" }] }
[[package]]
name = "mine"
source.virtual = "."
dependencies = [{ name = "app" }, { name = "colours" }]
optional-dependencies.speed = [{ name = "fast" }]
dev-dependencies.dev = [{ name = "tests" }]
[package.metadata]
requires-dist = [
  { name = "app", specifier = ">=1" },
  { name = "colours", marker = "python_full_version >= '3.12' and sys_platform == 'win32'" },
  { name = "fast", marker = "extra == 'all'" },
  { name = "fast", marker = "extra == 'speed'" },
]
requires-dev = { dev = [{ name = "tests" }], test = [{ name = "tests" }] }
[[package]]
name = "one"
source.editable = "members/one"
dependencies = [{ name = "docs" }]
metadata.requires-dist = [{ name = "docs" }]
""" + "".join(
    f'[[package]]\nname = "{name}"\nversion = "1.0"\n'
    for name in ("app", "colours", "fast", "tests", "docs")
)
FILES = {"uv.lock": UV, "pyproject.toml": PYPROJECT, "members/one/pyproject.toml": MEMBER}


def test_a_lock_that_spells_its_project_otherwise_is_up_to_date(gateway):
    audit = project_audit(gateway, FILES)
    assert (gaps(audit), len(audit["entries"])) == ([], 5)


@pytest.mark.parametrize(
    ("old", "new", "changed"),
    [
        ('"app>=1.0.0"', '"app[fast]>=1.0.0"', "app in pyproject.toml"),
        ('"app>=1.0.0"', '"app"', "app in pyproject.toml"),
        ("> '3.11'", ">= '3.11'", "colours in pyproject.toml"),
        ("'Windows'", "'Darwin'", "colours in pyproject.toml"),
        ('all = ["mine[speed]"]', "all = []", "fast in pyproject.toml"),
        ('test = ["tests"]', 'test = ["tests", "docs"]', "docs in pyproject.toml"),
        ("~=3.11", ">=3.9", "requires-python"),
        ("2025-01-01", "2024-12-30", "exclude-newer"),
        ("lib>=2", "lib<2", "constraint-dependencies"),
        ("[tool.uv]", '[tool.uv]\noverride-dependencies = ["lib<2"]', "override-dependencies"),
        ("[tool.uv]", '[tool.uv]\nresolution = "lowest"', "resolution"),
        ("[tool.uv]", "[tool.uv]\nupgrade = true", "tool.uv.upgrade"),
        ("[tool.uv]", '[tool.uv]\nsources.app.git = "https://x.example"', "app in pyproject.toml"),
        ("members/*", "others/*", "the workspace's members"),
    ],
)
def test_a_change_to_what_uv_recorded_is_named(gateway, old, new, changed):
    files = FILES | {"pyproject.toml": PYPROJECT.replace(old, new)}
    assert gaps(project_audit(gateway, files, paths=["."])) == [changed]
    assert not project_plan(gateway, files, paths=["."])["isComplete"]


def test_each_member_is_held_against_the_lock(gateway):
    path = "members/one/pyproject.toml"
    for text, gap in {
        MEMBER.replace('"docs"', '"docs", "lib==1.0"'): f"lib in {path}",
        '[project]\nname = "one"\ndynamic = ["dependencies"]': path,
    }.items():
        assert gaps(project_audit(gateway, FILES | {path: text})) == [gap]
    without = {name: text for name, text in FILES.items() if name != path}
    assert "members/one" in gaps(project_audit(gateway, without))


def test_a_lock_with_no_record_of_requirements_still_shows_a_new_extra(gateway):
    lock = """version = 1
    package = [
      { name = "mine", source.virtual = ".", dependencies = [{ name = "app" }] },
      { name = "app", version = "1.0" },
    ]"""
    for written, expected in (("app", []), ("app[fast]", ["app[fast]"])):
        own = f'[project]\nname = "mine"\ndependencies = ["{written}"]'
        assert gaps(project_audit(gateway, {"uv.lock": lock, "pyproject.toml": own})) == expected


def test_a_lock_at_the_limit_has_room_for_its_own_projects(start):
    assert "docs 1.0" in checked(project_audit(start(max_list_size=5), FILES))
    [error] = ask_project_audit(start(max_list_size=4), FILES)["errors"]
    assert error["extensions"]["code"] == "LIMIT_EXCEEDED"


def sha256(text):
    return hashlib.sha256(text.encode()).hexdigest()


OWN = '[project]\nname = "mine"\ndependencies = ["app"]'
APP = 'package = [{ name = "app", version = "1.0" }]\n'
POETRY_HASH = sha256('{"project": {"dependencies": ["app"]}, "tool": {"poetry": {}}}')
PDM_HASH = sha256(
    '{"dependencies": ["app"], "dev-dependencies": {}, "optional-dependencies": {}, '
    '"requires-python": "", "resolution": {}, "sources": []}'
)
PIPENV_HASH = sha256('{"_meta":{"requires":{},"sources":[]},"default":{"app":"*"},"develop":{}}')
PIPENV = {"_meta": {"hash": {"sha256": PIPENV_HASH}}, "default": {"app": {"version": "==1.0"}}}


@pytest.mark.parametrize(
    ("lock", "text", "source", "own"),
    [
        ("poetry.lock", f'{APP}metadata.content-hash = "{POETRY_HASH}"', "pyproject.toml", OWN),
        ("pdm.lock", f'{APP}metadata.content_hash = "sha256:{PDM_HASH}"', "pyproject.toml", OWN),
        ("Pipfile.lock", json.dumps(PIPENV), "Pipfile", '[packages]\n"app" = "*"'),
    ],
)
def test_a_tools_own_hash_tells_a_change_from_a_comment(gateway, lock, text, source, own):
    assert gaps(project_audit(gateway, {lock: text, source: f"\ufeff# A note\r\n{own}"})) == []
    changed = {lock: text, source: own.replace('"app"', '"app[fast]"')}
    assert gaps(project_audit(gateway, changed)) == [f"the hash of {source}"]
