"""Upgrade plans, carried out with the real tools: the edits are made, and the commands run."""

import re
import shlex
import sys
import tomllib
from importlib.metadata import distributions

import pytest
from uv import find_uv_bin

from tests.interop.install.installers import THIS_MACHINE, installable
from tests.interop.projects.locked_projects import Project, run_json
from tests.interop.projects.tools import Pdm, Poetry, Tool, Uv
from tests.support.file_edits import edited
from tests.support.indexes import release, sha256, wheel
from tests.support.upgrades import advisory, moves, upgrade

OLD = {
    "app": {"1.0": ["lib<2", "gone"]},
    **{name: {"1.0": []} for name in ("gone", "other", "tool")},
    "lib": {"0.9": [], "1.0": []},
}
# Each has a newer release than the planned one, which a tool would take if it were let.
NEW = {
    "app": OLD["app"] | {version: ["lib", "new"] for version in ("2.0", "2.1")},
    **{name: {"1.0": [], "2.0": [], "2.1": []} for name in ("other", "tool", "new")},
    "lib": OLD["lib"] | {"2.0": [], "2.1": []},
}
FIXED = {"app": "2.0", "lib": "2.0", "other": "1.0"}


class Bench:
    """A project in a subfolder, an empty environment, and an index that later has the fixes."""

    def __init__(self, pypi, osv, gateway, flags, root):
        self.pypi, self.osv, self.gateway, self.root = pypi, osv, gateway, root
        self.flags = [*flags, "--osv-url", osv.url]
        self.venv = root / "venv"
        self.publish(OLD)

    def start(self, kind):
        self.tool = kind(self.root / "my project", self.pypi.url)
        self.tool.run(find_uv_bin(), "venv", self.venv)
        return self.tool

    def publish(self, packages, python_of_fixes=">=3"):
        for name, versions in packages.items():
            releases = {}
            for version, needs in versions.items():
                python = {"requires_python": ">=3" if version <= "1.0" else python_of_fixes}
                file = wheel(**installable(name, version, *needs, **python))
                releases[version] = release(file, **python)
            self.pypi.publish(name, releases)

    def write(self, name, text):
        (self.tool.folder / name).write_text(text)

    def carry_out(self, python_of_fixes=">=3", **variables):
        """Plans, edits and runs. Checks what is installed and the audit, and gives the plan."""
        self.publish(NEW, python_of_fixes)
        for name in ("lib", "tool"):
            self.osv.publish(name, advisory(f"GHSA-{name}", name, fixed="2.0"))
        paths = [each for each in self.tool.folder.rglob("*") if each.is_file()]
        files = {str(each.relative_to(self.root)): each.read_text() for each in paths}
        plan = upgrade(self.gateway, files, THIS_MACHINE, **variables)
        assert plan["isSolved"], plan
        texts = edited(files, plan)
        for path, text in texts.items():
            (self.root / path).write_text(text)
        for command in plan["commands"]:
            self.run(command)
        planned = (each["release"].values() for each in plan["installPlan"]["entries"])
        assert self.installed() == dict(planned)
        assert {*self.tool.folder.glob("pyproject.toml*")} <= {*paths}
        machine = [f"--{key}={value}" for key, value in THIS_MACHINE.items()]
        status, audit = run_json("audit", self.tool.folder, *machine, *self.flags)
        assert status == 0, audit
        return plan

    def run(self, command):
        programs = {
            "uv": [find_uv_bin()],
            "pip": [sys.executable, "-m", "pip", "--python", self.venv / "bin" / "python"],
        }
        name, *arguments = shlex.split(command)
        done = self.tool.attempt(
            *programs.get(name, [name]),
            *arguments,
            folder=self.root,
            venv=self.venv,
            UV_PROJECT_ENVIRONMENT=str(self.venv),
        )
        assert done.returncode == 0, command + done.stdout + done.stderr

    def installed(self):
        [folder] = self.venv.glob("lib/*/site-packages")
        return {each.name: each.version for each in distributions(path=[str(folder)])}

    def locked(self, name):
        packages = tomllib.loads((self.tool.folder / "uv.lock").read_text())["package"]
        return [each["version"] for each in packages if each["name"] == name]


@pytest.fixture
def bench(pypi, osv, start, source_flags, tmp_path):
    return Bench(pypi, osv, start(osv_url=osv.url), source_flags, tmp_path)


def lock_with_uv(bench, dependencies, python):
    uv = bench.start(Uv)
    uv.lock(Project(dependencies, {}, {}))
    path = uv.folder / "pyproject.toml"
    path.write_text(path.read_text().replace(">=3.11,<4", python))
    uv.run(find_uv_bin(), "lock", "--python", python)


@pytest.mark.parametrize("kind", [Uv, Poetry, Pdm])
def test_a_locked_project_gets_the_planned_versions(bench, kind):
    project = Project(["app<2", "other"], {}, {"dev": ["tool==1.0"]})
    bench.start(kind).lock(project)
    bench.run(f"uv pip install --index-url {bench.tool.index} gone")
    plan = bench.carry_out()
    assert moves(plan).startswith("app 1.0>2.0, gone 1.0>, lib 1.0>2.0, new >")
    assert len(plan["edits"]) == 2
    assert bench.installed().items() > (FIXED | {"tool": "2.0"}).items()


def test_uv_with_an_extra_a_range_of_an_unchosen_group_and_a_request(bench):
    bench.start(Uv).lock(Project(["other"], {"x": ["lib"]}, {"docs": ["lib~=1.0"]}))
    bench.carry_out(extras=["x"], groups=[], requirements=["new<2"])
    assert bench.installed() == {"lib": "2.0", "new": "1.0", "other": "1.0"}


def test_uv_keeps_older_pythons_that_the_fix_does_not_support(bench):
    lock_with_uv(bench, ["app"], ">=3.8")
    plan = bench.carry_out(">=3.9")
    assert (plan["edits"], bench.locked("lib")) == ([], ["1.0", "2.0"])


def test_uv_gives_up_older_pythons_for_a_pin(bench):
    lock_with_uv(bench, ["lib==1.0"], ">=3.8")
    plan = bench.carry_out(">=3.9")
    assert [each["after"] for each in plan["edits"]] == ['requires-python = ">=3.9"', "lib==2.0"]


def test_uv_leaves_the_range_of_another_machine(bench):
    lock_with_uv(bench, ["lib<2; sys_platform == 'win32'", "lib; sys_platform != 'win32'"], ">=3.8")
    bench.carry_out()
    assert bench.locked("lib") == ["1.0", "2.0"]


def test_uv_with_a_package_that_is_locked_at_two_versions(bench):
    bench.publish({"for-old": {"1.0": ["lib<1"]}})
    needs = ["for-old; python_version < '3.9'", "lib>=1; python_version >= '3.9'"]
    lock_with_uv(bench, needs, ">=3.8")
    assert bench.locked("lib") == ["0.9", "1.0"]
    bench.carry_out()
    assert bench.locked("lib")[:2] == ["0.9", "2.0"]


def test_uv_moves_to_a_python_that_the_project_excluded(bench):
    uv = bench.start(Uv)
    uv.lock(Project(["lib"], {}, {}))
    for name in ("pyproject.toml", "uv.lock"):
        text = re.sub(r">=3\.11, ?<4", ">=3.8, <3.11", (uv.folder / name).read_text())
        bench.write(name, text)
    plan = bench.carry_out()
    assert ([each["line"] for each in plan["edits"]], plan["isComplete"]) == ([4], True)


def test_uv_in_a_workspace_and_with_a_request_that_has_no_place(bench):
    uv = bench.start(Uv)
    (uv.folder / "sub").mkdir()
    member = '[project]\nname = "sub"\nversion = "0"\ndependencies = ["lib<2"]\n'
    bench.write("sub/pyproject.toml", member)
    uv.lock(Project([], {}, {}), workspace={"members": ["sub"]})
    bench.carry_out(requirements=["new<2"])
    assert bench.installed() == {"lib": "2.0", "new": "1.0"}


@pytest.mark.parametrize("has_hashes", [False, True])
def test_a_pinned_requirements_file(bench, has_hashes):
    def line(name):
        content = installable(name, "1.0", *OLD[name]["1.0"], requires_python=">=3")["content"]
        return f"{name}==1.0" + f" \\\n    --hash=sha256:{sha256(content)}" * has_hashes + "\n"

    bench.start(Tool)
    bench.write("requirements.txt", "".join(map(line, ["app", "gone", "lib", "other"])))
    bench.run("pip install -r 'my project/requirements.txt'")
    bench.carry_out()
    assert bench.installed().items() > FIXED.items()


def test_a_requirements_file_with_ranges(bench):
    bench.start(Tool)
    bench.write("requirements.txt", "app<2\n")
    assert moves(bench.carry_out()).startswith("app 1.0>2.0, gone 1.0>, lib 1.0>2.0")
