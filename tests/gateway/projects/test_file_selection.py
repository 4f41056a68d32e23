"""`projectFiles`, which tells a client that has a whole folder what to send of it."""

import json
from argparse import Namespace

import pytest

from tests.gateway.projects.test_folders import (
    ANY_LIB,
    MEMBER,
    NAMED,
    SETUP,
    SOUND,
    WORKSPACE,
    WORKSPACE_LOCK,
)
from tests.support.gateways import call_command
from tests.support.plans import LINUX
from tests.support.projects import ask_project_audit, project_audit, refusal
from wheelgraph.cli.shared.project_files import request_for

SELECT = """query ($files: [ProjectFileInput!]!, $available: [String!]! = [], $paths: [String!]) {
  projectFiles(files: $files, available: $available, paths: $paths) { neededPaths missingPaths }
}"""
PRIVATE = {".env": "KEY=1", "src/app.py": "import lib", "docs/requirements.txt": "colours"}
DYNAMIC = """dynamic = ["dependencies", "optional-dependencies"]
[tool.setuptools.dynamic]
dependencies.file = "deps/main.txt"
optional-dependencies = { a.file = "deps/a.txt", b.file = "deps/b.txt" }
"""
LOCKED_WORKSPACE = {
    "pyproject.toml": SOUND + WORKSPACE + '[tool.wheelgraph]\nfail-on = "critical"',
    "uv.lock": WORKSPACE_LOCK,
    "members/one/pyproject.toml": MEMBER,
    "members/one/pip.conf": "[global]\nno-index = true",
    "examples/pyproject.toml": ANY_LIB,
}
# The files, the folder that is meant, and how many times the client has to send some.
LAYOUTS = {
    "static": ({"pyproject.toml": ANY_LIB, "setup.py": SETUP + "setup()"}, "shop", 1),
    "includes": (
        {
            "requirements.txt": "-r deps/base.txt\n-r gone.txt",
            "requirements.in": "fast",
            "requirements-dev.txt": "tests",
            "requirements/ci/lint.txt": "docs",
            "deps/base.txt": "lib\n-c ../pins.txt\n-r ../requirements.txt",
            "pins.txt": "lib==1.0",
            "pip.conf": "[global]\nno-index = true",
        },
        "shop",
        3,
    ),
    "workspace": (LOCKED_WORKSPACE, "shop", 2),
    "member": (LOCKED_WORKSPACE, "shop/members/one", 3),
    "dynamic": (
        {"pyproject.toml": NAMED + DYNAMIC, "deps/main.txt": "lib==1.0", "deps/other.txt": "app"}
        | {"deps/a.txt": "docs", "deps/b.txt": "tests"},
        "shop",
        2,
    ),
    "setuptools": (
        {
            "setup.py": SETUP + "setup(name='mine')",
            "setup.cfg": "[options]\ninstall_requires = file: deps.txt",
            "deps.txt": "lib==1.0",
        },
        "shop",
        2,
    ),
    "local projects": (
        {"requirements.txt": "-e ./a\n-e ./b\n-e ./c", "a/setup.py": SETUP + "setup()"}
        | {f"{name}/pyproject.toml": MEMBER.replace("one", name) for name in "abcd"},
        "shop",
        2,
    ),
    "settings": ({"pyproject.toml": ANY_LIB, "uv.toml": 'resolution = "lowest"'}, "shop", 2),
    "conda": ({"requirements.txt": "lib", "environment.yml": "name: mine"}, "shop", 1),
    "damaged": ({"requirements.txt": "lib", "requirements-dev.txt": "[oops"}, "shop", 1),
}


def as_input(texts):
    return [{"path": path, "text": text} for path, text in texts.items()]


def gather(gateway, folder, path):
    """The files that a client ends up sending, in how many rounds, and what is missing."""
    sent, rounds = {}, 0
    while True:
        data = gateway.data(SELECT, files=as_input(sent), available=[*folder], paths=[path])
        needed, missing = data["projectFiles"].values()
        if not needed:
            return sent, rounds, missing
        assert sent.keys().isdisjoint(needed)
        sent, rounds = sent | {each: folder[each] for each in needed}, rounds + 1


@pytest.mark.usefixtures("_packages")
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_client_sends_what_the_command_reads(
    gateway, source_flags, tmp_path, monkeypatch, layout
):
    files, path, expected_rounds = LAYOUTS[layout]
    folder = {f"shop/{name}": text for name, text in (files | PRIVATE).items()}
    for name, text in folder.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.chdir(tmp_path)

    sent, rounds, missing = gather(gateway, folder, path)

    assert sent == dict(
        request_for(Namespace(extras=None, groups=None, fail_on=None), [path]).files
    )
    assert rounds == expected_rounds
    assert missing == (["shop/gone.txt"] if layout == "includes" else [])
    flags = [f"--{name}={value}" for name, value in LINUX.items()] + source_flags
    done = call_command("audit", path, "--transitive", "--format=json", "--cache-dir=off", *flags)
    audit, of_command = project_audit(gateway, sent, LINUX, paths=[path]), json.loads(done.stdout)
    assert audit["entries"]
    for part, keys in (("entries", ("path", "name", "version")), ("skipped", ("path", "reason"))):
        ours, theirs = ([[e[key] for key in keys] for e in a[part]] for a in (audit, of_command))
        assert ours == theirs


@pytest.mark.parametrize(
    ("files", "problem"),
    [({}, "no project was found at 'shop'"), ({"shop/pyproject.toml": "[x"}, "not valid TOML")],
)
def test_it_is_the_audit_that_says_what_is_wrong(gateway, files, problem):
    sent, _, _ = gather(gateway, files | {"shop/.env": "KEY=1"}, "shop")
    assert sent == files
    assert problem in refusal(ask_project_audit(gateway, sent, paths=["shop"]))


def test_loose_files_have_missing_includes(gateway):
    text = "-r ./x/../base.txt\n-c sub\\pins.txt\n-r given.txt\n-r https://files.example/a.txt"
    files = as_input({"dev.txt": text, "given.txt": "-r base.txt"})
    query = "query ($f: [ProjectFileInput!]!) { projectFiles(files: $f) { missingPaths } }"
    assert gateway.data(query, f=files)["projectFiles"] == {
        "missingPaths": ["base.txt", "sub/pins.txt"]
    }
    assert gateway.data(SELECT, files=files, available=[".\\base.txt", ".env"])["projectFiles"] == {
        "neededPaths": [".\\base.txt"],
        "missingPaths": ["sub/pins.txt"],
    }


def test_a_folder_may_have_many_files_but_not_any_number(start):
    def ask(gateway, count, folder="src"):
        names = [f"a [1]/{folder}/{number}.txt" for number in range(count - 1)]
        files = as_input({"a [1]/pyproject.toml": SOUND})
        return gateway.ask(
            SELECT, files=files, available=[*names, "a [1]/uv.lock"], paths=["a [1]"]
        )

    def limit_of(response):
        return response["errors"][0]["extensions"]["limit"]

    gateway = start(max_list_size=10)
    assert ask(gateway, 100_000)["data"]["projectFiles"]["neededPaths"] == ["a [1]/uv.lock"]
    assert limit_of(ask(gateway, 100_001)) == "available-paths"
    assert limit_of(ask(gateway, 11, "requirements")) == "--max-list-size"
    assert limit_of(ask(start(max_request_memory=8), 50_000)) == "--max-request-memory"
