"""The line of each package in a lock file."""

import json

import pytest
import tomli_w
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.projects import ask_project_audit, project_audit, project_plan
from wheelgraph.projects.formats import parse_file

pytestmark = pytest.mark.usefixtures("_packages")

# `# <- NAME VERSION` marks the line that is expected.
UV = """version = 1
conflicts = [[
    { package = "mine", extra = "a" },
], [
    { package = "mine", extra = "b" },
]]
[manifest]
requirements = [{ name = "lib" }]

[[package]]
name = "app"  # <- app 1.0
version = "1.0"
dependencies = [
    { name = "lib", version = "1.0", marker = "os_name == 'nt'" },
    { name = "lib", version = "2.0" },
]
# [[package]] it's "not one
[[package]]
name = "lib"  # <- lib 1.0
version = "1.0"

[[package]]
name = "lib"  # <- lib 2.0
version = "2.0"
"""
POETRY = r'''[[package]]
description = """
[[package]]
name = "lib" \""" ]"""""
python-versions = '*'
"name"='app'  # <- app 1.0
version = "1.0"
[package.dependencies]
name = "*"
packages = [{ version = "*" }]
lib = "*"

  [[ package ]]
  version = "1.0"
  description = "Ends [with {a \\"
  name = "Lib"  # <- lib 1.0
[metadata]
lock-version = "2.1"
'''
PDM = """[metadata]
groups = ["default"]

[[package]]
name = "app"  # <- app 1.0
version = "1.0"
summary = '''It's
name = "lib"'''
dependencies = ["lib", "name==1", "packages==1"]
requires_python = 'name = ['

[[package]]
name = "app"
version = "1.0"
extras = ["fast"]

[[package]]
name = "lib"  # <- lib 1.0
version = "1.0"
"""
PYLOCK = """lock-version = "1.0"
[[packages]]
name = "app"  # <- app 1.0
version = "1.0"
[[packages.dependencies]]
name = "lib"
[[packages.wheels]]
name = "app-1.0-py3-none-any.whl"
[[packages]]
name = "lib"  # <- lib 1.0
version = "1.0"
[tool.other]
packages = [{ name = "lib" }]
"""
INLINE = """lock-version = "1.0"
packages = [
  { dependencies = [{ name = "lib" }],
    name = "app", version = "1.0" },  # <- app 1.0
  "damaged",
  { name = "lib", version = "1.0" },  # <- lib 1.0
]
extras = []
"""
PIPENV = r"""{
  "_meta": {"sources": [{"name": "lib", "url": "a \" } {"}], "lib": {}},
  "default": {
    "app": {  # <- app 1.0
      "extras": ["lib"], "version": "==1.0"
    },
    "lib"  # <- lib 1.0
      : {"version": "==1.0"}
  },
  "develop": {
    "l\u0069b": {"version": "==2.0"}  # <- lib 2.0
  }
}"""
LOCKS = [
    ("uv.lock", UV),
    ("poetry.lock", POETRY),
    ("pdm.lock", PDM),
    ("pylock.toml", PYLOCK),
    ("pylock.toml", INLINE),
    ("Pipfile.lock", PIPENV),
]


def unmarked(text):
    return "\n".join(line.partition("  # <- ")[0] for line in text.split("\n"))


def lines_in(audit):
    return {f"{each['name']} {each['version']}": each["line"] for each in audit["entries"]}


@pytest.mark.parametrize(("mark", "end"), [("", "\n"), ("\ufeff", "\r\n")])
@pytest.mark.parametrize(("path", "text"), LOCKS, ids=[path for path, _ in LOCKS])
def test_each_entry_has_the_line_of_its_name(gateway, path, text, mark, end):
    marks = enumerate((line.partition("# <- ")[2] for line in text.split("\n")), 1)
    audit = project_audit(gateway, {path: mark + unmarked(text).replace("\n", end)})
    assert lines_in(audit) == {release: number for number, release in marks if release}


_PIECES = [*"\"'\\\n#[]{}=:, ", '"""', "[[packages]]", "name", "packages", "url", "{ url = "]
_TEXTS = st.lists(st.sampled_from(_PIECES), max_size=6).map("".join)
_TABLES = st.dictionaries(
    _TEXTS,
    st.recursive(
        _TEXTS, lambda e: st.lists(e, max_size=2) | st.dictionaries(_TEXTS, e, max_size=2)
    ),
    max_size=3,
)


@settings(max_examples=200)
@given(st.lists(_TABLES, min_size=1, max_size=3), st.booleans())
def test_no_other_key_or_text_moves_a_line(tables, multiline):
    packages = [{**table, "name": f"p{number}"} for number, table in enumerate(tables)]
    text = tomli_w.dumps({"packages": packages}, multiline_strings=multiline)
    for each in parse_file("pylock.toml", text).content["packages"]:
        assert f'name = "{each["name"]}"' in text.split("\n")[each.line - 1]
    text = json.dumps({"_meta": {}, "default": {e["name"]: e for e in packages}}, indent=1)
    for name, each in parse_file("Pipfile.lock", text).content["default"].items():
        assert text.split("\n")[each.line - 1] == f'  "{name}": {{'


def test_minified_json_has_one_line(gateway):
    text = json.dumps(json.loads(unmarked(PIPENV)), separators=(",", ":"))
    found = lines_in(project_audit(gateway, {"Pipfile.lock": text}))
    assert found == {"app 1.0": 1, "lib 1.0": 1, "lib 2.0": 1}


def test_a_skipped_package_has_its_line(gateway):
    files = {"pylock.toml": PYLOCK + '[[packages]]\nname = "ours"\nvcs = { type = "git" }\n'}
    assert [each["line"] for each in project_audit(gateway, files)["skipped"]] == [15]
    assert project_plan(gateway, files)["notes"][0].startswith("pylock.toml:15: skipped ours")


def test_local_projects_still_do_not_count_against_the_limit(start):
    local = "".join(f'[[package]]\nname = "{n}"\nsource = {{ virtual = "{n}" }}\n' for n in "abc")
    response = ask_project_audit(start(max_list_size=3), {"uv.lock": UV + local})
    assert len(response["data"]["auditProject"]["entries"]) == 3
