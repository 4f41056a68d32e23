"""Lock files. Those that the real tools write are in tests/interop/projects."""

import json
import tomllib

import pytest
import tomli_w
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.indexes import build, built_wheel, metadata_text, release, sdist, sha256
from tests.support.plans import LINUX, PI
from tests.support.projects import (
    WINDOWS,
    ask_project_plan,
    checked,
    gaps,
    planned,
    project_audit,
    project_plan,
    refusal,
    wheel_hash,
)
from wheelgraph.projects.reader import read_project
from wheelgraph.projects.scope import Scope
from wheelgraph_schema.model.errors import BadInputError
from wheelgraph_schema.model.projects import ProjectFile, ProjectRequest
from wheelgraph_schema.model.targets import parse_target

pytestmark = pytest.mark.usefixtures("_packages")

# Each locks the same project: `app`, the extra `speed` and the group `dev`, with `lib` at 1.0.
PYPROJECT = """
[project]
name = "mine"
dependencies = ["app"]
optional-dependencies = { speed = ["app[fast]"] }
[dependency-groups]
dev = ["tests"]
"""
UV = """version = 1
requires-python = ">=3.11"
[[package]]
name = "mine"
version = "0"
source = { virtual = "." }
dependencies = [{ name = "app" }]
optional-dependencies = { speed = [{ name = "app", extra = ["fast"] }] }
dev-dependencies = { dev = [{ name = "tests" }] }
[[package]]
name = "app"
version = "1.0"
dependencies = [{ name = "lib" }, { name = "colours", marker = "sys_platform == 'win32'" }]
optional-dependencies = { fast = [{ name = "fast" }] }
""" + "".join(
    f'[[package]]\nname = "{n}"\nversion = "1.0"\n' for n in ("colours", "fast", "tests", "lib")
)
POETRY = """package = [
  { name = "app", version = "1.0", groups = ["main"] },
  { name = "colours", version = "1.0", groups = ["main"], markers = { main = "os_name == 'nt'" } },
  { name = "fast", version = "1.0", groups = ["main"], markers = "extra == 'speed'" },
  { name = "tests", version = "1.0", groups = ["dev"] },
  { name = "lib", version = "1.0", groups = ["main", "dev"], markers = { dev = "<empty>" } },
]
extras = { speed = ["fast"] }
metadata = { lock-version = "2.1", python-versions = "^3.11" }
"""
PDM = """package = [
  { name = "app", version = "1.0", groups = ["default"] },
  { name = "app", version = "1.0", groups = ["speed"], extras = ["fast"] },
  { name = "colours", version = "1.0", groups = ["default"], marker = "os_name == 'nt'" },
  { name = "fast", version = "1.0", groups = ["speed"] },
  { name = "tests", version = "1.0", groups = ["dev"] },
  { name = "lib", version = "1.0", groups = ["default"] },
]
[metadata]
groups = ["default", "dev", "speed"]
targets = [{ requires_python = ">=3.11" }]
"""
PYLOCK = """lock-version = "1.0"
requires-python = ">=3.11"
extras = ["speed"]
default-groups = ["dev"]
packages = [
  { name = "app", version = "1.0" },
  { name = "colours", version = "1.0", marker = "os_name == 'nt'" },
  { name = "fast", version = "1.0", marker = "'speed' in extras" },
  { name = "tests", version = "1.0", marker = "'dev' in dependency_groups" },
  { name = "lib", version = "1.0" },
]
"""
OLD_POETRY = """[[package]]
name = "app"
version = "1.0"
extras = { fast = ["fast (>=1)"] }
[package.dependencies]
lib = [{ version = "<2", python = ">=3.9" }, { version = ">=2", python = "<3.9" }]
colours = { version = "*", markers = "os_name == 'nt'" }
fast = { version = "*", optional = true }
""" + "".join(
    f'[[package]]\nname = "{name}"\nversion = "{version}.0"\n'
    for name, version in (("colours", 1), ("fast", 1), ("tests", 1), ("lib", 1), ("lib", 2))
)
PIPENV = {
    "_meta": {"pipfile-spec": 6, "requires": {"python_version": "3.12"}},
    "default": {
        "app": {"version": "==1.0"},
        "colours": {"version": "*", "markers": "os_name == 'nt'"},
        "lib": {"version": "==1.0"},
    },
    "develop": {"tests": {"version": "==1.0"}, "lib": {"version": "==2.0"}},
}
LOCKS = {"uv.lock": UV, "poetry.lock": POETRY, "pdm.lock": PDM, "pylock.toml": PYLOCK}


def with_package(text, key="package", **changes):
    """The lock with changes to the table of `lib`."""
    lock = tomllib.loads(text)
    lock[key][-1] |= changes
    return tomli_w.dumps(lock)


@pytest.mark.parametrize(("name", "text"), [*LOCKS.items(), ("poetry.lock", OLD_POETRY)])
def test_a_lock_is_read_for_the_target_and_the_choices(gateway, name, text):
    files = {name: text} | ({} if name == "pylock.toml" else {"pyproject.toml": PYPROJECT})
    for target, extras, groups, picks in [
        (LINUX, [], None, "app 1.0, lib 1.0, tests 1.0"),
        (WINDOWS, [], [], "app 1.0, colours 1.0, lib 1.0"),
        (PI, ["Speed"], ["dev"], "app 1.0, fast 1.0, lib 1.0, tests 1.0"),
    ]:
        plan = project_plan(gateway, files, target, extras=extras, groups=groups)
        assert (planned(plan), plan["notes"]) == (picks, [])
        assert checked(project_audit(gateway, files, target, extras=extras, groups=groups)) == picks
    whole = project_audit(gateway, files, LINUX)
    assert (checked(whole), gaps(whole)) == ("app 1.0, fast 1.0, lib 1.0, tests 1.0", [])
    assert "colours 1.0" in checked(project_audit(gateway, files))
    old = LINUX | {"python": "3.10"}
    assert text == OLD_POETRY or "does not support" in project_plan(gateway, files, old)["notes"][0]


@pytest.mark.parametrize("text", LOCKS.values(), ids=LOCKS)
def test_a_lock_is_known_by_its_content_however_it_was_saved(gateway, text):
    clean = project_plan(gateway, {"lock": text}, groups=["dev"])
    assert planned(clean) == "app 1.0, lib 1.0, tests 1.0"
    for variant in (
        "\ufeff" + text.replace("\n", "\r\n"),
        "\n# A note.\n\n" + text.replace("\n", "  \n").rstrip(),
        tomli_w.dumps(tomllib.loads(text)),
        text.replace('name = "lib"', 'name = "LIB"'),
    ):
        assert project_plan(gateway, {"lock": variant}, groups=["dev"]) == clean


def test_a_pipfile_lock(gateway):
    files = {"Pipfile.lock": json.dumps(PIPENV)}
    assert planned(project_plan(gateway, files)) == "app 1.0, lib 1.0"
    plan = project_plan(gateway, files, WINDOWS, groups=["dev"])
    assert planned(plan) == "app 1.0, colours 1.0, lib 1.0, tests 1.0"
    assert checked(project_audit(gateway, files, LINUX)) == "app 1.0, lib 1.0, lib 2.0, tests 1.0"
    rival = PIPENV | {"default": {}, "docs": {"lib": "==1.0"}}
    plan = project_plan(gateway, {"a.json": json.dumps(rival)}, groups=["dev", "docs"])
    assert (plan["isComplete"], "Two categories differ" in plan["notes"][0]) == (False, True)
    ranges = PIPENV | {"default": {"lib": "*"}, "develop": {"lib": {"version": "<2"}}}
    assert checked(project_audit(gateway, {"a.json": json.dumps(ranges)})) == "lib 1.0, lib 2.0"
    assert "does not support Python 3.11.2" in project_plan(gateway, files, PI)["notes"][0]


def test_a_package_that_only_windows_needs_is_left_out(pypi, gateway):
    pypi.publish("colours", {"1.0": release(files=[])})
    plan = project_plan(gateway, {"uv.lock": UV})
    assert planned(plan) == "app 1.0, lib 1.0, tests 1.0"
    assert plan["entries"][1]["requiredByNames"] == ["app"]


def test_conflicting_extras(gateway):
    lock = """version = 1
    conflicts = [[{ package = "mine", extra = "old" }, { package = "mine", extra = "new" }]]
    [[package]]
    name = "mine"
    source = { editable = "." }
    dependencies = [{ name = "app" }]
    optional-dependencies.old = [{ name = "lib", version = "1.0" }]
    optional-dependencies.new = [{ name = "lib", version = "2.0" }]
    [[package]]
    name = "app"
    version = "1.0"
    dependencies = [
      { name = "lib", version = "1.0", marker = "extra == 'extra-4-mine-old'" },
      { name = "lib", version = "2.0", marker = "extra != 'extra-4-mine-old'" },
    ]
    [[package]]
    name = "lib"
    version = "1.0"
    [[package]]
    name = "lib"
    version = "2.0"
    """
    files = {"uv.lock": lock}
    for extras, version in (([], "2.0"), (["old"], "1.0"), (["new"], "2.0")):
        assert planned(project_plan(gateway, files, extras=extras)) == f"app 1.0, lib {version}"
    both = ask_project_plan(gateway, files, extras=["old", "new"])
    assert "'new', 'old' conflict" in refusal(both)
    assert checked(project_audit(gateway, files, LINUX)) == "app 1.0, lib 1.0, lib 2.0"


ELSEWHERE = "https://elsewhere.example/lib"
SOURCES = [
    *(("uv.lock", {"source": {kind: ELSEWHERE}}) for kind in ("git", "url", "path", "unheard-of")),
    *(("poetry.lock", {"source": {"type": kind, "url": "x"}}) for kind in ("git", "url", "file")),
    *(("pdm.lock", {kind: ELSEWHERE}) for kind in ("git", "hg", "svn", "bzr", "url")),
    ("pdm.lock", {"path": "./lib-1.0.tar.gz"}),
    *(("pylock.toml", {kind: {"url": ELSEWHERE}}) for kind in ("vcs", "archive")),
    *(("Pipfile.lock", {kind: ELSEWHERE}) for kind in ("git", "file")),
]


def test_a_source_that_is_not_an_index_is_skipped_and_may_install(gateway):
    for name, source in SOURCES:
        if name == "Pipfile.lock":
            text = json.dumps(
                PIPENV | {"develop": {}, "default": {"lib": {"version": "==1.0", **source}}}
            )
        else:
            text = with_package(
                LOCKS[name], "packages" if "pylock" in name else "package", **source
            )
        audit = project_audit(gateway, {name: text})
        assert ("lib" in checked(audit), gaps(audit)) == (False, ["lib==1.0"]), source
        assert not project_plan(gateway, {name: text})["isComplete"]


def test_a_release_from_another_index_must_be_proved_by_a_hash(gateway):
    for digest, is_same in ((wheel_hash("lib", "1.0"), True), ("sha256:00", False), ("", False)):
        files = [{"hash": digest}]
        locks = {
            "uv.lock": with_package(UV, source={"registry": ELSEWHERE}, wheels=files),
            "poetry.lock": with_package(
                POETRY, source={"type": "legacy", "url": ELSEWHERE}, files=files
            ),
        }
        if digest:
            locks["pdm.lock"] = with_package(PDM, files=files)
        for name, text in locks.items():
            audit = project_audit(gateway, {name: text})
            assert (audit["vulnerableCount"], gaps(audit)) == (1, ["lib==1.0"] * (not is_same))
            assert project_plan(gateway, {name: text})["isComplete"] == is_same


def test_only_the_locked_files_are_taken(pypi, piwheels, gateway):
    pypi.publish("lib", {"1.0": release(sdist())})
    piwheels.publish("lib", {"1.0": build(built_wheel(metadata=metadata_text("lib", "1.0")))})
    text = with_package(UV, sdist={"hash": f"sha256:{sha256('lib-1.0.tar.gz')}"})
    plan = project_plan(gateway, {"uv.lock": text}, PI, groups=[])
    assert (planned(plan), plan["entries"][1]["needsBuild"]) == ("app 1.0, lib 1.0", True)
    assert plan["notes"] == ["lib 1.0 has a wheel on piwheels, but the lock file does not list it."]


def test_a_lock_is_installed_as_it_is_but_what_it_lacks_is_told(gateway):
    lock = 'lock-version = "1.0"\npackages = [{ name = "app", version = "1.0" }]'
    plan = project_plan(gateway, {"pylock.toml": lock})
    assert planned(plan) == "app 1.0"
    assert plan["notes"] == ["app 1.0 needs lib on the target, which the lock file lacks."]
    cut = UV.rpartition("[[package]]")[0]
    assert gaps(project_audit(gateway, {"uv.lock": cut})) == ["lib"]


def test_a_lock_that_is_behind_its_pyproject_is_not_clean(gateway):
    added = ["docs; os_name == 'posix'", "lib>=2"]
    newer = PYPROJECT.replace('["app"]', json.dumps(["app", "lib<1; python_version < '3'", *added]))
    for name in ("uv.lock", "poetry.lock", "pdm.lock"):
        files = {f"a/{name}": LOCKS[name], "a/pyproject.toml": newer}
        assert gaps(project_audit(gateway, files)) == added
        assert not project_plan(gateway, files)["isComplete"]


def test_the_pyproject_says_which_groups_are_the_default(gateway):
    for name, more in {
        "uv.lock": "[tool.uv]\ndefault-groups = []",
        "poetry.lock": "[tool.poetry.group.dev]\noptional = true",
    }.items():
        files = {name: LOCKS[name], "pyproject.toml": PYPROJECT + more}
        assert planned(project_plan(gateway, files)) == "app 1.0, lib 1.0"


def test_an_old_lock_by_itself_is_audited_whole_but_gives_no_complete_plan(gateway):
    files = {"poetry.lock": OLD_POETRY.rpartition("[[package]]")[0]}
    assert gaps(project_audit(gateway, files, LINUX)) == []
    plan = project_plan(gateway, files)
    assert (plan["isComplete"], "Give its pyproject.toml" in plan["notes"][0]) == (False, True)


def test_a_pdm_lock_for_another_platform(gateway):
    files = {"pdm.lock": PDM.replace('">=3.11"', '">=3.11", platform = "windows_amd64"')}
    assert project_plan(gateway, files, WINDOWS)["isComplete"]
    for target in (LINUX, WINDOWS | {"platform": "win_arm64"}):
        assert "does not support" in project_plan(gateway, files, target)["notes"][0]


def test_too_many_entries_for_one_package_are_refused(gateway):
    text = UV + '[[package]]\nname = "lib"\nversion = "1.0"\n' * 100
    assert "more than 100 entries for lib" in refusal(ask_project_plan(gateway, {"uv.lock": text}))


def places_in(value):
    """Each container with each of its keys, at any depth."""
    keys = (
        value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    )
    return [place for key in keys for place in [(value, key), *places_in(value[key])]]


@settings(max_examples=400)
@given(
    st.sampled_from([*LOCKS.items(), ("poetry.lock", OLD_POETRY), ("Pipfile.lock", None)]),
    st.integers(0, 10_000),
    st.sampled_from([1, True, "", "x y", "^", [], [1], ["?"], [{}], {}, {"name": 1}, {"a": []}]),
)
def test_any_value_in_any_place_is_read_or_refused(lock, position, value):
    name, text = lock
    document = tomllib.loads(text) if text else json.loads(json.dumps(PIPENV))
    pyproject = tomllib.loads(PYPROJECT)
    places = places_in(document) + places_in(pyproject)
    container, key = places[position % len(places)]
    container[key] = value
    texts = {
        name: (tomli_w if text else json).dumps(document),
        "pyproject.toml": tomli_w.dumps(pyproject),
    }
    request = ProjectRequest([ProjectFile(*each) for each in texts.items()])
    try:
        project = read_project(request, Scope(request, parse_target(None, "3.12", "win32")))
        outcome = project.requirements + project.skipped
    except BadInputError as error:
        outcome = [path for path in texts if error.problem.startswith(path)]
    assert outcome or value in ([], {})
