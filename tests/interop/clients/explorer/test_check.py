"""Check a project, and Fix it."""

import json
import re
from pathlib import Path

import pytest

from tests.interop.clients.explorer.page import lacks
from tests.support.gateways import run_command
from tests.support.indexes import release, sdist, wheel
from tests.support.plans import publish

PASTE = "Paste a"
MINE = '[project]\nname = "mine"\nversion = "1"\n'
ON_WINDOWS = 'lib==1.0; sys_platform == "win32"'
PNG = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\nabc\nfine\n"


@pytest.fixture(autouse=True)
def _packages(pypi, publish_vulnerable, tmp_path, monkeypatch):
    publish_vulnerable("lib")
    publish_vulnerable("other", "CRITICAL")
    publish(pypi, "app", {"1.0": ["lib<2"], "2.0": ["lib"]})
    publish(pypi, "fine", {"1.0": []})
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def page(page, gateway):
    page.visit(gateway, "?view=check")
    return page


def save(files):
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return [Path(name).absolute() for name in files]


def check(page, text):
    page.fill(PASTE, text)
    page.press("Check")
    return page.look("Verdict")


def test_it_covers_any_machine_and_is_green_only_when_clean(page):
    for text, expected in [
        (f"fine\n{ON_WINDOWS}", "Vulnerable. 2 requirements: 1 vulnerable"),
        ("fine\n-e ./local", "Incomplete. 1 requirement: 0 vulnerable"),
        ("# Nothing yet\n", "Nothing to check."),
        ("fine", "Clean. 1 requirement: 0 vulnerable, 0 not checked."),
    ]:
        assert expected in check(page, text)
        assert page.count(".good") == expected.startswith("Clean")
        assert page.shows("#answer .notice")
    page.fill(PASTE, "fine\nlib==1.0")
    assert "Clean" not in page.read()

    page.select("Machine", "macosx_14_0_arm64")
    verdict = check(page, f"fine\n{ON_WINDOWS}")
    assert "Machines other than Python 3.13.0 on macosx_14_0_arm64 were left out." in verdict
    assert ON_WINDOWS in page.read("Left out, as it installs nothing here")


def test_extras_and_groups_can_be_chosen(page):
    extra = 'dependencies = ["fine"]\noptional-dependencies.more = ["lib==1.0"]\n'
    verdict = check(page, f'{MINE}{extra}[dependency-groups]\ndocs = ["other==1.0"]')
    assert lacks(verdict, "extras were not chosen: 'more'", "groups were not chosen: 'docs'") == []
    page.press("more")
    assert "Vulnerable. 2 requirements: 1 vulnerable" in page.look("Verdict")
    page.press("docs")
    assert re.search(r"other 1\.0.*Critical.*lib 1\.0.*High", page.read("Vulnerable"))
    page.press("more")
    assert "lib 1.0" not in page.read()
    assert "Clean." in check(page, "fine")


def test_text_and_files_add_up_and_each_can_be_removed(page, gateway):
    page.fill(PASTE, "fine")
    page.choose("Add files", save({"requirements.txt": "-r deps/base.txt\r\n".encode("utf-16")}))
    assert "That file is missing" in page.look("Not checked")
    page.choose("Add files", save({"elsewhere/base.txt": "lib==1.0\n"}))
    assert "In deps/base.txt, line 1." in page.read("Vulnerable")
    page.drop(save({"more.txt": "other==1.0\n"}))
    everything = "Vulnerable. 3 requirements: 2 vulnerable, 0 not checked. Dependencies"
    assert everything in page.look("Verdict")

    page.press("lib 1.0")
    page.press("Check a project")
    page.reload()
    assert everything in page.read("Verdict")
    page.press("Remove more.txt")
    assert "2 requirements: 1 vulnerable" in page.read("Verdict")
    page.press("Try an example")
    page.press("Check your own project")
    assert ("2 requirements" in page.read("Verdict"), page.value(PASTE)) == (True, "fine")


def test_no_file_is_in_an_address_and_a_folder_gives_only_what_is_needed(page):
    index = "--extra-index-url https://ann:hunter2@index.example/simple\n"
    save({"shop/.env": "TOKEN=unread", "shop/src/app.py": "unread = 1"})
    save({"shop/requirements.txt": f"{index}-r deps/a.txt", "shop/deps/a.txt": "lib==1.0"})
    page.drop([Path("shop").absolute()])
    assert "shop/ Read: requirements.txt, deps/a.txt" in page.look()
    page.press("Fix it")
    assert "lib==2.0" in page.read("Upgrade plan")
    page.download("Download the SBOM (CycloneDX)")
    requests = page.requests()
    addresses = [page.url(), *(each["url"] for each in requests)]
    addresses += page.evaluate("[...document.links].map((a) => a.href)")
    assert [each for each in addresses if re.search("hunter2|shop", each)] == []
    sent = " ".join(each["body"] or "" for each in requests)
    assert ("hunter2" in sent, "unread" in sent, "hunter2" in page.read()) == (True, False, False)


def test_what_is_not_pinned_is_marked_with_what_needs_it(page):
    check(page, "app==1.0\nother>=1.0,<2")
    found = page.read("Vulnerable")
    assert "other 1.0Not pinnedFixed in 2.0 In the pasted text, line 2, as other>=1.0,<2." in found
    assert "lib 1.0Not pinnedFixed in 2.0 Needed by app." in found
    assert "app 1.0 In the pasted text, line 1. What 2.0 changes" in page.read("Packages")


def test_unknown_names_pictures_and_empty_files(page):
    check(page, "reqeusts")
    assert page.read("Not checked") == "Not checked No such package. reqeusts"
    assert "reqeusts: did you mean requests?" in page.read()
    assert "231 not checked" in check(page, "\n".join(f"unknown-{n}" for n in range(231)))
    assert page.read("Not checked").count("No such package.") == 1
    assert page.height() < 2000

    page.fill(PASTE, "")
    page.choose("Add files", save({"photo.png": PNG}))
    assert "photo.png is not text" in page.look("Verdict")
    page.press("Remove photo.png")
    page.choose("Add files", save({"requirements.txt": ""}))
    assert ("Nothing to check." in page.look("Verdict"), page.count(".good")) == (True, 0)
    page.choose("Add files", save({"huge.txt": "#" * 4_000_001}))
    assert "over 4 MB" in page.look()
    page.choose("Add a folder", save({"notes/a.md": "Hello."})[0].parent)
    assert "notes has no file that lists dependencies." in page.look()


def test_300_requirements_stay_readable(page, publish_vulnerable):
    for number in range(300):
        publish_vulnerable(f"p{number}", "CRITICAL" if number == 299 else "LOW", license="MIT")
    verdict = check(page, "\n".join(f"p{n}=={1 + (n % 10 < 9)}.0" for n in range(300)))
    assert "300 requirements: 30 vulnerable" in verdict
    assert page.read("Vulnerable").startswith("Vulnerable p299 1.0")
    assert page.height() < 4000
    page.press("Show all 30")
    assert page.read("Vulnerable").count("GHSA-") == 30


def test_fix_it_gives_reasons_edits_commands_and_an_sbom(page):
    page.choose("Add files", save({"requirements.txt": "app==1.0\nlib==1.0\n"}))
    page.press("Fix it")
    plan = page.look("Upgrade plan")
    assert page.shows("#plan-answer .notice")
    parts = ["lib 1.0 → 2.0", "Fixes 1 high", "app 1.0 needs lib<2", "In requirements.txt, line 2"]
    assert lacks(plan, "2 changes for Python 3.13.0 on manylinux", *parts) == []
    copied = [page.copy(place) for place in range(3)]
    assert copied == ["app==2.0", "lib==2.0", "pip install -r requirements.txt"]

    name, text = page.download("Download the SBOM (CycloneDX)")
    purls = [each["purl"] for each in json.loads(text)["components"]]
    assert (name, purls) == ("sbom.cdx.json", ["pkg:pypi/app@1.0", "pkg:pypi/lib@1.0"])
    page.press("What changes")
    assert "Fixed High GHSA-lib" in page.read("Vulnerabilities")
    page.back()
    assert page.read("Upgrade plan") == plan


def test_fix_it_for_another_machine_or_a_newer_python(page, pypi):
    glibc, musl = (wheel(f"cp310-cp310-{e}_x86_64") for e in ("manylinux_2_17", "musllinux_1_2"))
    files = {"1.21.4": [glibc, sdist()], "1.25.0": [glibc, musl, sdist()]}
    pypi.publish("arrays", {v: release(*each, requires_dist=[]) for v, each in files.items()})
    check(page, "arrays==1.21.4")
    page.select("Machine", "musllinux_1_2_x86_64", "Fix it")
    page.select("Python", "3.10", "Fix it")
    page.press("Plan")
    plan = page.look("Upgrade plan")
    assert lacks(plan, "Python 3.10.0 on musllinux_1_2_x86_64", "arrays 1.21.4 → 1.25.0") == []
    page.press("Prefer releases that support it")
    assert "Upgrade plan" not in page.read()
    page.press("Plan")
    assert "Some of it must be built from source." in page.look("Upgrade plan")

    check(page, f'{MINE}requires-python = ">=3.9,<3.14"\ndependencies = ["fine"]')
    page.select("Python", "3.14", "Fix it")
    page.press("Plan")
    assert lacks(page.look("Upgrade plan"), "The project excludes this Python", "<3.15") == []


def test_a_plan_names_the_findings_that_it_does_not_cover(page):
    check(page, f"other==1.0\n{ON_WINDOWS}")
    page.press("Fix it")
    parts = ["does not cover all that the check found.", "not in this plan lib 1.0 They"]
    assert lacks(page.look("Upgrade plan"), *parts) == []
    page.select("Machine", "win_amd64", "Fix it")
    page.press("Plan")
    assert "These changes do it. 2 changes" in page.read("Upgrade plan")

    page.fill(PASTE, "")
    save({"shop/requirements.txt": "fine==1.0", "shop/requirements-dev.txt": "lib==1.0"})
    page.choose("Add a folder", Path("shop").absolute())
    page.press("Fix it")
    assert lacks(page.look("Upgrade plan"), *parts) == []
    page.press("Plan shop/requirements-dev.txt too")
    parts = ["These changes do it.", "lib==2.0", "Start in the folder that has shop in it."]
    assert lacks(page.read("Upgrade plan"), *parts) == []


def test_the_machine_stays_with_the_project(page):
    page.select("Machine", "win_amd64")
    page.select("Python", "3.9")
    check(page, ON_WINDOWS)
    page.press("lib 1.0")
    page.press("Check a project")
    assert "Machines other than Python 3.9.0 on win_amd64" in page.read("Verdict")
    page.select("Machine", "any")
    assert "resolved only for Python 3.9.0 on manylinux" in check(page, "fine")


def test_a_second_source_of_one_name_replaces_the_first_only_if_asked(page):
    save({"a/api/requirements.txt": "lib==1.0", "b/api/requirements.txt": "fine"})
    for folder in ("a/api", "a/api", "b/api"):
        page.choose("Add a folder", Path(folder).absolute())
    assert lacks(page.look(), "2 requirements: 1 vulnerable", "other/api/") == []
    save({"a/api/requirements.txt": "lib==2.0"})
    page.accept_next_dialog()
    page.choose("Add a folder", Path("a/api").absolute())
    assert "Clean. 2 requirements" in page.read("Verdict")


def test_a_file_that_is_still_being_read_is_not_lost_by_a_check(page):
    page.fill(PASTE, "fine")
    # In one go, so that the file cannot arrive before the check.
    page.evaluate("""{
      const transfer = new DataTransfer();
      transfer.items.add(new File(["lib==1.0"], "late.txt"));
      const form = document.querySelector("form.drop");
      form.dispatchEvent(new DragEvent("drop", { dataTransfer: transfer }));
      form.requestSubmit();
    }""")
    page.wait_for("form.drop", "late.txt")
    assert "Vulnerable. 2 requirements" in page.read("Verdict")


def test_includes_of_includes_find_their_places(page):
    page.choose("Add files", save({"requirements.txt": "-r deps/prod.txt"}))
    page.choose("Add files", save({"deps/base.txt": "fine", "deps/prod.txt": "-r base.txt"}))
    assert "Clean. 1 requirement" in page.read("Verdict")


def test_a_refusal_that_a_choice_mends_offers_that_choice(page):
    assert "has only groups" in check(page, '[dependency-groups]\ndev = ["lib==1.0"]')
    page.press("dev")
    assert "Vulnerable." in page.read("Verdict")

    clash = 'conflicts = [[{ package = "mine", extra = "a" }, { package = "mine", extra = "b" }]]'
    extras = "optional-dependencies = { a = [], b = [], x = [] }"
    mine = '[[package]]\nname = "mine"\nversion = "1"\nsource = { virtual = "." }'
    check(page, f"version = 1\n{clash}\n{mine}\n{extras}")
    page.press("x")
    assert "conflict, so choose only one" in page.look("Verdict")
    page.press("a")
    assert "conflict" not in page.read("Verdict")


def test_a_pasted_setup_py_and_a_policy(page):
    setup = "from setuptools import setup\nsetup(install_requires=['lib==1.0'])"
    assert "Vulnerable. 1 requirement" in check(page, setup)
    policy = '[tool.wheelgraph]\nfail-on = "critical"'
    verdict = check(page, f'{MINE}dependencies = ["lib==1.0"]\n{policy}')
    assert lacks(verdict, "Clean.", "The policy in the pasted text applies.") == []
    assert "lib 1.0Passes the policy" in page.read("Vulnerable")


def locked(*names):
    entries = (f'[[packages]]\nname = "{name}"\nversion = "1.0"\n' for name in names)
    return f'lock-version = "1.0"\ncreated-by = "pip"\n{"".join(entries)}'


UV_LOCK = """version = 1
requires-python = ">=3.9"
[[package]]
name = "mine"
version = "1"
source = { virtual = "." }
optional-dependencies.more = [{ name = "lib", marker = "sys_platform == 'win32'" }]
[[package]]
name = "lib"
version = "1.0"
source = { registry = "INDEX" }
"""
POLICY = '[tool.wheelgraph]\nignore = [{ id = "GHSA-lib", reason = "Unused." }]\n'
LINUX = ["--python", "3.13", "--platform", "manylinux_2_36_x86_64"]
PROJECTS = {
    "includes": {"requirements.txt": "-r a/b.txt\n-c c.txt", "a/b.txt": "app", "c.txt": "app<2"},
    "several": {"requirements.txt": "fine", "requirements/dev.txt": "other==1.0\nnowhere"},
    "accepted": {"pyproject.toml": f'{MINE}dependencies = ["app<2"]\n{POLICY}'},
    "setup": {"setup.py": "setup(install_requires=['lib<2', 'other<2'])"},
    "conda": {"requirements.txt": "fine", "environment.yml": "name: x"},
    "pylock": {"pylock.toml": locked("fine", "other")},
    "uv": {"uv.lock": UV_LOCK},
    "marker": {"requirements.txt": f"fine\n{ON_WINDOWS}"},
}


def test_the_explorer_and_the_command_agree(page, pypi, source_flags, sources):
    flags = [*source_flags, "--osv-url", sources["osv"].url, "--format", "json"]
    verdicts = set()

    def compare(path, *more):
        audit = json.loads(run_command("audit", path, *more, *flags).stdout)
        found = {
            f"{entry['name']} {entry['release']['version']} {each['advisoryId']}"
            for entry in audit["entries"]
            for each in entry["vulnerabilities"] or ()
        }
        page.settle()
        shown = page.evaluate("""[...document.querySelectorAll(".finding li b")].map((id) =>
          `${id.closest(".finding").querySelector("h3 a").text} ${id.textContent}`)""")
        verdict = f"{audit['verdict'].title()}. {audit['summary']}"
        assert (page.words("#answer .notice"), set(shown)) == (verdict, found), path
        verdicts.add(audit["verdict"])

    for name, files in PROJECTS.items():
        index = f"{pypi.url}/simple"
        save({f"{name}/{path}": text.replace("INDEX", index) for path, text in files.items()})
        # The command takes a lock file for any machine, and resolves the rest for its own.
        is_locked = name in ("pylock", "uv")
        page.select("Machine", "any" if is_locked else "manylinux_2_36_x86_64")
        page.choose("Add a folder", Path(name).absolute())
        compare(name, *([] if is_locked else LINUX))
        page.press(f"Remove {name}")

    page.select("Machine", "any")
    page.press("Only what is listed, without dependencies")
    page.choose("Add files", [Path("marker/requirements.txt").absolute()])
    compare("marker/requirements.txt")
    assert verdicts == {"CLEAN", "INCOMPLETE", "VULNERABLE"}
