"""Plans from lock files that the real tools wrote, against those tools' own exports."""

import re
import tomllib

import pytest
import tomli_w

from tests.interop.projects.locked_projects import (
    CHOICES,
    TOOLS,
    Project,
    assert_same,
    compare,
    generate,
    publish,
    run_json,
)
from tests.interop.projects.tools import Pdm, Poetry, Uv


@pytest.fixture
def start_tool(pypi, tmp_path):
    return lambda kind: kind(tmp_path / "project", pypi.url)


@pytest.mark.parametrize("kind", TOOLS)
def test_a_generated_project_is_planned_as_its_tool_exports_it(
    pypi, source_flags, start_tool, kind
):
    plans = compare(start_tool(kind), pypi, 0, source_flags)
    assert len(set(plans)) > 3


def test_conflicting_extras_and_groups_of_uv(pypi, source_flags, start_tool):
    publish(pypi, "lib", {"1.0": ["old"], "2.0": ["new; os_name == 'nt'"], "3.0": []})
    for name, needs in {"app": ["lib"], "old": [], "new": []}.items():
        publish(pypi, name, {"1.0": needs})
    extras = {"one": ["lib==1.0"], "two": ["lib==2.0"], "all": ["mine[two]"]}
    conflicts = [[{"extra": "one"}, {"extra": each}, {"group": "three"}] for each in ("two", "all")]
    uv = start_tool(Uv)
    uv.lock(Project(["app"], extras, {"three": ["lib==3.0"]}), conflicts=conflicts)
    plans = set()
    for chosen in (([], []), (["one"], []), (["two"], []), (["all"], []), ([], ["three"])):
        plans.update(assert_same(uv.folder, uv.export(*chosen), *chosen, source_flags))
    assert len(plans) >= 4
    _, audit = run_json("audit", uv.folder, *source_flags)
    assert {e["version"] for e in audit["entries"] if e["name"] == "lib"} == {"1.0", "2.0", "3.0"}


def test_a_workspace_of_uv(pypi, source_flags, start_tool):
    uv = start_tool(Uv)
    for member in ("used", "unused"):
        publish(pypi, f"for-{member}", {"1.0": []})
        (uv.folder / member).mkdir()
        project = {"name": member, "version": "0", "dependencies": [f"for-{member}"]}
        (uv.folder / member / "pyproject.toml").write_text(tomli_w.dumps({"project": project}))
    settings = {
        "workspace": {"members": ["used", "unused"]},
        "sources": {"used": {"workspace": True}},
    }
    uv.lock(Project(["used"], {}, {}), **settings)
    plans = assert_same(uv.folder, uv.export([], None), [], None, source_flags)
    assert set(plans) == {(("for-used", "1.0"),)}
    _, audit = run_json("audit", uv.folder, *source_flags)
    assert [entry["name"] for entry in audit["entries"]] == ["for-unused", "for-used"]


def test_the_pylock_that_uv_writes(pypi, source_flags, start_tool):
    uv = start_tool(Uv)
    uv.lock(generate(pypi, 1, uv))
    (lock := uv.folder / "pylock.toml").write_text(
        uv.export(["fast"], None, "--format=pylock.toml")
    )
    assert_same(lock, uv.export(["fast"], None), [], None, source_flags)


def test_the_pylock_that_pdm_writes_has_extras_and_groups(pypi, source_flags, start_tool):
    pdm = start_tool(Pdm)
    pdm.lock(generate(pypi, 1, pdm))
    (lock := pdm.folder / "pylock.toml").write_text(pdm.run("pdm", "export", "-f", "pylock"))
    chosen = CHOICES[2]
    assert_same(lock, pdm.export(*chosen), *chosen, source_flags)


def test_a_poetry_lock_from_before_it_had_markers(pypi, source_flags, start_tool):
    poetry = start_tool(Poetry)
    poetry.lock(generate(pypi, 2, poetry))
    lock = tomllib.loads((path := poetry.folder / "poetry.lock").read_text())
    lock["metadata"]["lock-version"] = "2.0"
    for package in lock["package"]:
        del package["groups"]
        package.pop("markers", None)
    path.write_text(tomli_w.dumps(lock))
    for chosen in CHOICES[1:3]:
        assert_same(poetry.folder, poetry.export(*chosen), *chosen, source_flags)


def test_a_pdm_lock_without_markers(pypi, source_flags, start_tool):
    pdm = start_tool(Pdm)
    pdm.lock(generate(pypi, 2, pdm), "--strategy", "no_inherit_metadata")
    # PDM cannot export such a file, but it can say what it would install on this machine.
    listed = pdm.run("pdm", "sync", "--dry-run", "--no-self", "-G", "fast,docs")
    expected = sorted(re.findall(r"- (s2-\w+) (\S+)", listed))
    _, plan = run_json("resolve", pdm.folder, "--extra=fast", "--group=docs", *source_flags)
    assert [tuple(entry["release"].values()) for entry in plan["entries"]] == expected
    assert (len(expected) > 3, plan["isComplete"]) == (True, True)


@pytest.mark.parametrize("kind", TOOLS)
def test_each_entry_has_the_line_of_its_name(pypi, source_flags, start_tool, kind):
    tool = start_tool(kind)
    tool.lock(generate(pypi, 0, tool))
    entries = run_json("audit", tool.folder, *source_flags)[1]["entries"]
    assert len(entries) > 3
    for each in entries:
        lines = (tool.folder / each["path"]).read_text().split("\n")[each["line"] - 1 :]
        assert lines[0].strip() in (f'name = "{each["name"]}"', f'"{each["name"]}": {{')
        assert (each["version"] or "") in next(
            line for line in lines if '"version":' in line or line.startswith("version")
        )
