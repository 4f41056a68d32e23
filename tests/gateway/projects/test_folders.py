"""All that a folder has, and what lies above it, as the commands gather it for the API."""

import json
from datetime import UTC, datetime
from pathlib import Path

import pytest

from tests.support.gateways import call_command
from tests.support.indexes import release
from tests.support.plans import LINUX, publish
from tests.support.projects import project_audit

pytestmark = pytest.mark.usefixtures("_packages")

NAMED = '[project]\nname = "mine"\n'
SOUND = NAMED + 'dependencies = ["docs"]\n'
ANY_LIB = NAMED + 'dependencies = ["lib"]\n'
SETUP = "from setuptools import setup\n"
WORKSPACE = '[tool.uv.workspace]\nmembers = ["members/*"]\n'
MEMBER = '[project]\nname = "one"\ndependencies = ["lib"]\n'
WORKSPACE_LOCK = """version = 1
manifest.members = ["mine", "one"]
package = [
  { name = "docs", version = "1.0" },
  { name = "lib", version = "1.0" },
  { name = "mine", source.virtual = ".", dependencies = [{ name = "docs" }] },
  { name = "one", source.editable = "members/one", dependencies = [{ name = "lib" }] },
]
"""


@pytest.fixture
def run(source_flags, tmp_path, monkeypatch):
    """Writes some files, and gives a command's exit status and JSON."""

    def run_in_folder(files, command="audit", start="."):
        for name, text in files.items():
            (path := tmp_path / "project" / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        monkeypatch.chdir(tmp_path / "project" / start)
        done = call_command(*command.split(), "--format=json", "--cache-dir=off", *source_flags)
        return done.returncode, json.loads(done.stdout) if done.stdout else done.stderr

    return run_in_folder


def checked(audit):
    return ", ".join(sorted(f"{e['name']} {e['release']['version']}" for e in audit["entries"]))


def gaps(audit):
    return [(each["path"], each["text"]) for each in audit["skipped"] if each["mayInstall"]]


VULNERABLE = {
    "Poetry's table beside an empty list": {
        "pyproject.toml": NAMED + 'dependencies = []\n[tool.poetry.dependencies]\nlib = "^1.0"'
    },
    "setup.py beside requirements": {
        "setup.py": SETUP + "setup(name='mine', install_requires=['lib==1.0'])",
        "requirements.txt": "docs",
    },
    "setup.py with constants": {
        "setup.py": "import setuptools\nBASE: list = ['docs']\nALL = [*BASE] + ['lib<2']\n"
        "if __name__ == '__main__':\n    setuptools.setup(install_requires=ALL)"
    },
    "setup.py with a marker for an extra": {
        "setup.py": SETUP + "setup(extras_require={':python_version>\"3\"': 'lib<2 # old'})"
    },
    "setup.cfg": {
        "setup.cfg": "[metadata]\nname = mine\n[options]\ninstall_requires =\n  docs\n  lib<2",
        "setup.py": SETUP + "setup()",
        "pyproject.toml": '[build-system]\nrequires = ["setuptools"]',
    },
    "setup.cfg behind an empty list": {
        "setup.cfg": "[options]\ninstall_requires = lib<2",
        "setup.py": SETUP + "setup(install_requires=[])",
    },
    "setup.py beside Poetry's table": {
        "pyproject.toml": '[tool.poetry]\nname = "mine"\ndependencies.docs = "*"',
        "setup.py": SETUP + "setup(install_requires=['lib<2'])",
    },
    "a deeper folder": {"requirements.txt": "docs", "Requirements/prod/base.txt": "lib<2"},
    "a path of PDM": {
        "pyproject.toml": NAMED + "[tool.pdm.dev-dependencies]\n"
        'dev = ["-e one @ file:///${PROJECT_ROOT}/a"]',
        "a/pyproject.toml": MEMBER.replace('"lib"', '"lib<2"'),
    },
    "an extra beside some that conflict": {
        "pyproject.toml": SOUND + 'optional-dependencies = { a = [], b = [], c = ["lib<2"] }\n'
        '[tool.uv]\nconflicts = [[{ extra = "a" }, { extra = "b" }]]'
    },
    "setup.cfg with a file": {
        "setup.cfg": "[options]\ninstall_requires = file: needs/a.txt",
        "needs/a.txt": "lib<2",
    },
    "a dynamic file": {
        "pyproject.toml": NAMED + 'dynamic = ["dependencies"]\n'
        '[tool.setuptools.dynamic]\ndependencies = { file = ["needs.txt"] }',
        "needs.txt": "lib<2",
    },
    "a dynamic list in setup.py": {
        "pyproject.toml": NAMED + 'dynamic = ["dependencies"]',
        "setup.py": SETUP + "setup(install_requires=('lib<2',))",
    },
    "a hook of hatch": {
        "pyproject.toml": NAMED + 'dynamic = ["dependencies"]\n'
        '[build-system]\nbuild-backend = "hatchling.build"\n'
        '[tool.hatch.metadata.hooks.requirements_txt]\nfiles = ["needs.txt"]',
        "needs.txt": "lib<2",
    },
    "a folder of requirements": {"pyproject.toml": NAMED, "requirements/base.txt": "lib<2"},
    "only a folder of requirements": {"requirements/a.txt": "docs", "requirements/b.txt": "lib<2"},
    "a second file, whose pin contradicts the first": {
        "requirements.txt": "lib==2.0",
        "requirements-old.txt": "lib==1.0",
    },
    "a second lock": {
        "poetry.lock": 'package = [{ name = "docs", version = "1.0" }]',
        "pylock.prod.toml": 'lock-version = "1.0"\npackages = [{ name = "lib", version = "1.0" }]',
    },
    "an export beside a lock": {
        "poetry.lock": 'package = [{ name = "docs", version = "1.0" }]',
        "requirements.txt": "lib==1.0",
    },
    "an extra of the project itself": {
        "requirements.txt": "-e .[Full]",
        "pyproject.toml": SOUND + 'optional-dependencies.full = ["lib<2"]',
    },
    "a project above the file": {
        "requirements/dev.txt": "-e .[full]",
        "pyproject.toml": SOUND + 'optional-dependencies.full = ["lib<2"]',
    },
    "a path of uv": {
        "pyproject.toml": NAMED + 'dependencies = ["one[old]"]\n[tool.uv.sources]\none.path = "a"',
        "a/pyproject.toml": MEMBER + 'optional-dependencies.old = ["lib<2"]',
    },
    "a path of Poetry": {
        "pyproject.toml": '[tool.poetry.dependencies]\none = { path = "a" }',
        "a/setup.py": SETUP + "setup(name='one', install_requires=['lib<2'])",
    },
    "a member with no lock": {
        "pyproject.toml": ANY_LIB + WORKSPACE,
        "members/one/pyproject.toml": MEMBER.replace('"lib"', '"lib<2"'),
    },
    "a group that uv resolves with the rest": {
        "pyproject.toml": ANY_LIB
        + '[dependency-groups]\nold = ["lib<2"]\n[tool.uv]\npackage = false'
    },
    "a range that uv applies to every machine": {
        "pyproject.toml": NAMED + 'dependencies = ["app", "lib<2; os_name == \'java\'"]\n'
        "[tool.uv]\npackage = false"
    },
    "an inline table over several lines": {
        "pyproject.toml": SOUND + '[tool.poetry.dependencies]\ndocs = {\n version = "1.0",\n}',
        "requirements.txt": "lib<2",
    },
}


@pytest.mark.parametrize("files", VULNERABLE.values(), ids=VULNERABLE)
def test_a_vulnerable_release_is_found_wherever_it_is_declared(run, files):
    status, audit = run(files)
    assert (status, "lib 1.0" in checked(audit), gaps(audit)) == (1, True, [])


@pytest.mark.parametrize(
    "files",
    [
        {"pyproject.toml": ANY_LIB + '[tool.uv]\nexclude-newer = "2020-06-01"'},
        {"uv.toml": 'exclude-newer = "2020-06-01T13:00:00Z"'},
        {"../uv.toml": 'exclude-newer-package.LIB = "P7D"'},
        {"../pyproject.toml": '[tool.uv]\nexclude-newer = "1 week 3 days"'},
    ],
)
def test_exclude_newer_is_honoured_wherever_uv_finds_it(pypi, run, files):
    dates = {"1.0": "2020-06-01T12:00:00Z", "2.0": datetime.now(UTC).isoformat()}
    pypi.publish("lib", {v: release(requires_dist=[], date=date) for v, date in dates.items()})
    assert checked(run({"pyproject.toml": ANY_LIB, **files})[1]) == "lib 1.0"
    plan = run({}, "resolve")[1]
    assert (plan["entries"][0]["release"]["version"], plan["isComplete"]) == ("1.0", True)


INCOMPLETE = [
    ("setup.py", SETUP + "setup(install_requires=open('a').readlines())", "install_requires"),
    ("setup.py", SETUP + "A = []\nA.append('lib')\nsetup(install_requires=A)", "install_requires"),
    (
        "setup.py",
        SETUP + "A = []\nif x: A = ['lib']\nsetup(install_requires=A)",
        "install_requires",
    ),
    ("setup.py", SETUP + "A = []\nadd(to=A)\nsetup(install_requires=A)", "install_requires"),
    ("setup.py", SETUP + "setup(name='mine', **more)", "install_requires"),
    ("setup.py", "from ours import setup\nsetup(install_requires=[])", "install_requires"),
    ("setup.py", SETUP + "print 'old'\nsetup(install_requires=[])", "install_requires"),
    ("setup.py", SETUP + "setup(extras_require=add({':os_name>\"\"': []}))", "extras_require"),
    ("setup.cfg", "[options]\ninstall_requires = file: gone.txt", "gone.txt"),
    ("environment.yml", "dependencies:\n  - lib=1.0", "environment.yml"),
    ("Pipfile", '[packages]\nlib = "==1.0"', "Pipfile"),
    ("requirements/odd.txt", "[[[", "requirements/odd.txt"),
    ("uv.toml", 'resolution = "lowest"', "resolution"),
    ("uv.toml", 'pip.resolution = "lowest"', "pip.resolution"),
    ("poetry.toml", "solver.min-release-age = 7", "solver.min-release-age"),
    ("pdm.toml", 'pypi.url = "https://x.example"', "pypi.url"),
    ("pip.conf", "[global]\nindex-url = https://x.example", "the index https://x.example"),
    ("pip.conf", "[install]\nconstraint = pins.txt", "install.constraint"),
    *(
        ("pyproject.toml", SOUND + text, key)
        for text, key in {
            'dependencis = ["lib"]': "project.dependencis",
            "[tool.pixi.dependencies]": "tool.pixi",
            '[[tool.uv.index]]\nexclude-newer = "2021-01-01"': "tool.uv.index.exclude-newer",
            "[tool.uv.sources]\nlib.future = 1": "tool.uv.sources.lib.future",
            "[tool.poetry.group.a]\nfuture = 1": "tool.poetry.group.a.future",
            '[tool.pdm.options]\ninstall = ["--lockfile", "a"]': "tool.pdm.options.install",
        }.items()
    ),
]


@pytest.mark.parametrize(("path", "text", "gap"), INCOMPLETE)
def test_what_is_not_understood_is_named_and_does_not_pass(run, path, text, gap):
    status, audit = run({"requirements.txt": "docs", path: text})
    assert (status, [text for _, text in gaps(audit)][:1]) == (2, [gap])
    assert gaps(audit)[0][0] == path


@pytest.mark.parametrize(
    "files",
    [
        {"pyproject.toml": SOUND + 'homepage = "x"\n[tool.uv.audit]\nignore = ["A"]'},
        {"pyproject.toml": SOUND + '[tool.uv]\nresolution = "highest"\npip.generate-hashes = true'},
        {"setup.cfg": "[flake8]\nmax-line-length = 99", "pyproject.toml": "[tool.ruff]"},
        {"requirements.in": "lib<2", "requirements-constraints.txt": "lib<2"},
        {"poetry.toml": "virtualenvs.in-project = true", "pip.conf": "[global]\ntimeout = 9"},
        {"pyproject.toml": SOUND, "setup.py": SETUP + "setup(**extensions())"},
        {"pyproject.toml": '[dependency-groups]\ndev = ["lib<2"]'},
        {
            "poetry.lock": 'package = [{ name = "docs", version = "1.0" }]',
            "uv.toml": 'resolution = "lowest"',
        },
        {"../pyproject.toml": '[project]\nname = "other"\ndependencies = ["lib<2"]'},
    ],
)
def test_what_changes_no_pick_is_passed_over(run, files):
    status, audit = run({"requirements.txt": "docs", **files})
    assert (status, checked(audit)) == (0, "docs 1.0")


def test_a_setup_py_is_never_run(run):
    status, _ = run({"setup.py": "open('ran', 'w')\n" + SETUP + "setup(name='mine')"})
    assert (status, Path("ran").exists()) == (0, False)


def test_a_member_is_audited_by_the_lock_of_its_workspace(run):
    files = {
        "pyproject.toml": SOUND + WORKSPACE,
        "members/one/pyproject.toml": MEMBER,
        "uv.lock": WORKSPACE_LOCK,
    }
    for start, command in ((".", "audit members/one"), ("members/one", "audit")):
        status, audit = run(files, command, start)
        assert (status, checked(audit), gaps(audit)) == (1, "lib 1.0", [])
    assert checked(run(files)[1]) == "docs 1.0, lib 1.0"
    files["pyproject.toml"] += 'exclude = ["members/one"]'
    assert checked(run(files, start="members/one")[1]) == "lib 2.0"


def test_a_script_is_read_by_its_block_or_by_its_lock(run, gateway):
    script = '#!/usr/bin/env python\n# /// script\n# dependencies = [\n#   "lib",\n# ]\n# ///\n'
    assert checked(run({"tool.py": script}, "audit tool.py")[1]) == "lib 2.0"
    lock = 'version = 1\nmanifest.requirements = [{ name = "lib" }]\n'
    lock += 'package = [{ name = "lib", version = "1.0" }]'
    status, audit = run({"tool.py.lock": lock}, "audit tool.py")
    assert (status, checked(audit), gaps(audit)) == (1, "lib 1.0", [])
    audit = run({"tool.py": script.replace('"lib"', '"lib", "docs"')}, "audit tool.py")[1]
    assert gaps(audit) == [("tool.py.lock", "docs in tool.py")]
    pasted = gateway.data(
        "query($t: String!) { auditRequirements(text: $t) { entries { name } } }", t=script
    )
    assert pasted["auditRequirements"]["entries"] == [{"name": "lib"}]
    assert "no `# ///` closes" in run({"a.py": "# /// script\n# a = 1"}, "audit a.py")[1]


def test_a_plan_is_for_one_installation_and_names_the_others(run):
    for own, is_complete in ((SOUND, True), (NAMED, False)):
        _, plan = run({"pyproject.toml": own, "requirements/base.txt": "lib<2"}, "resolve")
        assert "lib" not in [each["release"]["packageName"] for each in plan["entries"]]
        assert plan["isComplete"] == is_complete
    assert "requirements/base.txt" in plan["notes"][0]


def test_an_extras_requirements_file_is_audited_though_the_extra_is_not_chosen(run):
    files = {
        "pyproject.toml": SOUND + 'dynamic = ["optional-dependencies"]\n'
        '[tool.setuptools.dynamic]\noptional-dependencies.dev.file = "requirements-dev.txt"',
        "requirements-dev.txt": "lib<2",
    }
    for command in ("audit", "audit --extra dev"):
        status, audit = run(files, command)
        assert (status, checked(audit), gaps(audit)) == (1, "docs 1.0, lib 1.0", [])
    # A plan has it as the extra, and not as another way to install.
    status, plan = run(files, "resolve --extra dev")
    assert (status, plan["notes"]) == (0, [])


def test_an_extras_requirements_file_is_resolved_beside_a_lock(pypi, run):
    publish(pypi, "old", {"1.0": ["lib<2"]})
    files = {
        "pyproject.toml": SOUND + 'dynamic = ["optional-dependencies"]\n'
        '[tool.setuptools.dynamic]\noptional-dependencies.dev.file = "requirements-dev.txt"',
        "poetry.lock": 'package = [{ name = "docs", version = "1.0" }]\n'
        'metadata.lock-version = "2.0"',
        "requirements-dev.txt": "old",
    }
    status, audit = run(files, "audit --transitive")
    assert (status, checked(audit)) == (1, "docs 1.0, lib 1.0, old 1.0")


def test_a_file_that_cannot_be_resolved_hides_no_other(pypi, run):
    publish(pypi, "old", {"1.0": ["lib<2"]})
    status, audit = run({"requirements.txt": "old", "requirements-b.txt": "old\nlib>=2"})
    assert (status, gaps(audit)) == (1, [(None, "the dependencies of requirements-b.txt")])


def test_the_api_reads_a_folder_as_the_command_does(run, gateway):
    files = {"a/pyproject.toml": SOUND, "a/requirements-dev.txt": "lib<2", "a/README.md": "Hello"}
    query = """query($files: [ProjectFileInput!]!, $paths: [String!], $target: InstallTargetInput) {
      auditProject(files: $files, paths: $paths, target: $target) { verdict entries { name } }
    }"""
    given = {"files": [{"path": k, "text": v} for k, v in files.items()], "target": LINUX}
    audit = gateway.data(query, **given, paths=["a"])["auditProject"]
    assert audit == {"verdict": "VULNERABLE", "entries": [{"name": "docs"}, {"name": "lib"}]}
    assert run(files, "audit a")[1]["verdict"] == "VULNERABLE"
    [error] = gateway.ask(query, **given, paths=["b"])["errors"]
    assert "no project was found at 'b'" in error["message"]


def test_settings_are_no_project(run):
    assert "'uv.toml' has only settings" in run({"uv.toml": ""}, "audit uv.toml")[1]


def test_a_few_lines_cannot_stand_for_endless_requirements(run):
    doubling = "".join(f"A{n + 1} = A{n} + A{n}\n" for n in range(40))
    status, audit = run(
        {"setup.py": f"{SETUP}A0 = ['docs']\n{doubling}setup(install_requires=A40)"}
    )
    assert (status, gaps(audit)) == (2, [("setup.py", "install_requires")])
    extras = "".join(f"e{n} = file: needs.txt\n" for n in range(101))
    files = {"setup.py": SETUP + "setup()", "needs.txt": "docs\n" * 100}
    message = run({**files, "setup.cfg": f"[options.extras_require]\n{extras}"})[1]
    assert "more than 10,000 dynamic requirements" in message


def test_a_member_is_found_through_a_link_and_may_need_nothing(run, tmp_path):
    files = {"pyproject.toml": SOUND + WORKSPACE, "uv.lock": WORKSPACE_LOCK}
    (tmp_path / "link").symlink_to(tmp_path / "project/members/one")
    assert run({**files, "members/one/pyproject.toml": MEMBER}, "audit link", "..")[0] == 1
    files["uv.lock"] = WORKSPACE_LOCK.replace(', dependencies = [{ name = "lib" }]', "")
    files["uv.lock"] = files["uv.lock"].replace(
        '[{ name = "docs" }]', '[{ name = "docs" }, { name = "lib" }]'
    )
    status, audit = run(
        {**files, "members/one/pyproject.toml": NAMED.replace("mine", "one")}, "audit members/one"
    )
    assert (status, "declares no dependencies" in audit["summary"]) == (0, True)


def test_what_pip_would_read_otherwise_is_not_guessed(run):
    files = {"requirements.txt": "-r a/in.txt", "a/in.txt": "-e .", "a/pyproject.toml": SOUND}
    assert gaps(run(files, "audit requirements.txt")[1]) == [("a/in.txt", "-e .")]
    files = {"in.txt": "./b", "b/pyproject.toml": ANY_LIB + '[tool.uv.sources]\nlib.path = "../a"'}
    assert gaps(run(files, "audit in.txt")[1]) == [("b/pyproject.toml", "lib")]


def test_a_named_file_is_resolved_with_the_settings_beside_it(run):
    files = {"requirements.txt": "lib", "uv.toml": 'pip.resolution = "lowest"'}
    assert run(files, "audit requirements.txt --transitive")[0] == 2
    assert not run(files, "resolve requirements.txt")[1]["isComplete"]


def test_a_file_beside_a_lock_is_resolved_on_request(pypi, run):
    publish(pypi, "old", {"1.0": ["lib<2"]})
    lock = """package = [{ name = "docs", version = "1.0", markers = "os_name == 'java'" }]"""
    files = {"poetry.lock": lock, "requirements.txt": "old"}
    assert checked(run(files)[1]) == "docs 1.0, old 1.0"
    assert checked(run(files, "audit --transitive")[1]) == "docs 1.0, lib 1.0, old 1.0"


def test_the_api_audits_each_path_and_a_file_that_is_also_a_constraint(gateway):
    files = {"a/requirements.txt": "lib", "b/requirements.txt": "lib<2"}
    assert checked(project_audit(gateway, files, LINUX, paths=["a", "b"])) == "lib 1.0, lib 2.0"
    files = {"requirements.txt": "lib==1.0", "dev.txt": "-c requirements.txt\ndocs"}
    assert checked(project_audit(gateway, files)) == "docs 1.0, lib 1.0"


def test_the_summary_says_that_a_lock_is_missing(run):
    for text, is_said in ((SOUND, False), (SOUND + "[tool.poetry]\npackage-mode = false", True)):
        assert ("no lock file" in run({"pyproject.toml": text})[1]["summary"]) == is_said
