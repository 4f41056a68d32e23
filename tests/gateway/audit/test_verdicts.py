"""One verdict, from the API and from the command."""

import json
from pathlib import Path

import pytest

from tests.support.gateways import call_command, codes
from tests.support.indexes import release, sdist, sha256
from tests.support.osv import affected, record
from tests.support.plans import LINUX, publish

QUERY = """query (
  $files: [ProjectFileInput!]!, $target: InstallTargetInput, $policy: AuditPolicyInput
  $extras: [String!], $anyMachine: Boolean! = false
) {
  auditProject(
    files: $files, target: $target, policy: $policy, extras: $extras, anyMachine: $anyMachine
  ) { %s }
}"""
EVERYTHING = """
  skipped { reason } entries { release { version } vulnerabilities { severity } acceptedIds }
  uncheckedCount summary verdict"""
STATUS = {"CLEAN": 0, "VULNERABLE": 1, "INCOMPLETE": 2}
FLAGS = {"failOn": "--fail-on", "ignore": "--ignore", "ignorePackages": "--ignore-package"}
ON_WINDOWS = 'lib==1.0; sys_platform == "win32"'
ON_LINUX = "Python 3.12.0 on manylinux_2_36_x86_64"
PROJECT = '[project]\nname = "mine"\n'
EXTRA = 'optional-dependencies = { more = ["lib==1.0"] }\n'
GROUP = '[dependency-groups]\ndocs = ["lib==1.0"]\n'


@pytest.fixture(autouse=True)
def _packages(pypi, osv, tmp_path, monkeypatch):
    publish(pypi, "app", {"1.0": ["lib<2"]})
    publish(pypi, "fine", {"1.0": []})
    publish(pypi, "lib", {"1.0": [], "2.0": []})
    in_lib = affected("introduced 0", "fixed 2.0")
    osv.publish("lib", record("A-1", in_lib, rating="MODERATE", aliases=["CVE-1"]))
    osv.publish("gone", record("MAL-1", affected("introduced 0", name="gone"), rating="LOW"))
    pypi.put_simple("unsafe", {}, "quarantined")
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def gateway(start, osv):
    return start(osv_url=osv.url)


@pytest.fixture
def ask(gateway):
    def ask_for(fields, text, path="requirements.txt", **variables):
        return gateway.ask(QUERY % fields, files=[{"path": path, "text": text}], **variables)

    return ask_for


@pytest.fixture
def audit(ask):
    """The fields of an audit that must have no error."""

    def audit_of(*arguments, **variables):
        response = ask(*arguments, **variables)
        assert "errors" not in response
        return response["data"]["auditProject"]

    return audit_of


@pytest.fixture
def run(source_flags, osv):
    def run_audit(files, *flags):
        for name, text in files.items():
            Path(name).write_text(text)
        return call_command("audit", *files, *flags, *source_flags, "--osv-url", osv.url)

    return run_audit


def flags_for(policy):
    flags = ["--allow-skipped"] * policy.get("allowSkipped", False)
    for key in FLAGS.keys() & policy.keys():
        flags += [FLAGS[key], policy[key] if key == "failOn" else ",".join(policy[key])]
    return flags


@pytest.mark.parametrize(
    ("text", "policy", "verdict"),
    [
        ("lib==2.0", {}, "CLEAN"),
        ("# Nothing yet.", {}, "CLEAN"),
        (ON_WINDOWS, {}, "VULNERABLE"),
        ("lib==1.0\nabsent==1", {"failOn": "MODERATE"}, "VULNERABLE"),
        ("lib==1.0", {"failOn": "HIGH"}, "CLEAN"),
        ("lib==1.0", {"ignore": ["cve-1"]}, "CLEAN"),
        ("lib==1.0\nabsent==1", {"ignore": ["A-1"], "allowSkipped": True}, "INCOMPLETE"),
        ("lib==1.0\nabsent==1\nunsafe", {"ignorePackages": ["LIB", "absent", "unsafe"]}, "CLEAN"),
        ("gone==1.0", {"failOn": "CRITICAL"}, "VULNERABLE"),
        ("unsafe==1.0", {"failOn": "CRITICAL"}, "VULNERABLE"),
        ("fine\n-e ./local", {}, "INCOMPLETE"),
        ("fine\n-e ./local", {"allowSkipped": True}, "CLEAN"),
        ("-e ./local", {"allowSkipped": True}, "INCOMPLETE"),
        ("fine\nours @ https://git.example/ours", {"ignorePackages": ["ours"]}, "CLEAN"),
    ],
)
def test_the_command_shows_the_verdict_and_summary_of_the_api(audit, run, text, policy, verdict):
    assert audit("verdict", text, policy=policy) == {"verdict": verdict}
    found = audit(EVERYTHING, text, policy=policy)
    done = run({"requirements.txt": text}, *flags_for(policy))
    assert found["verdict"] == verdict
    assert (done.returncode, done.stdout.splitlines()[-1]) == (STATUS[verdict], found["summary"])


@pytest.mark.parametrize(
    ("source", "text", "policy", "verdict"),
    [
        ("pypi", "lib==2.0", {}, "INCOMPLETE"),
        ("pypi", "lib==1.0", {}, "VULNERABLE"),
        # PyPI may know of more than the one that OSV gave.
        ("pypi", "lib==1.0", {"ignore": ["A-1"]}, "INCOMPLETE"),
        ("pypi", "lib==1.0", {"failOn": "HIGH"}, "INCOMPLETE"),
        ("osv", "gone==1.0", {}, "INCOMPLETE"),
    ],
)
def test_a_source_that_is_down_is_no_error(request, ask, audit, source, text, policy, verdict):
    request.getfixturevalue(source).fail(403)
    found = audit("verdict summary entries { uncheckedReason acceptedIds }", text, policy=policy)
    assert (found["verdict"], " 1 not checked." in found["summary"]) == (verdict, True)
    assert found["entries"][0]["uncheckedReason"].startswith("Could not ask")
    assert ask(EVERYTHING, text, policy=policy)["data"]["auditProject"]["verdict"] == verdict


@pytest.mark.parametrize(
    "policy", [{"failOn": "medium"}, {"ignore": [" "]}, {"ignorePackages": ["a b"]}, {"skip": True}]
)
def test_a_mistyped_policy_is_refused(ask, policy):
    assert codes(ask("verdict", "lib==2.0", policy=policy)) == ["BAD_USER_INPUT"]


def test_what_is_accepted_and_why_an_entry_is_unchecked(audit):
    fields = """summary unmatchedIgnores unmatchedIgnoredPackages
      entries { uncheckedReason isAccepted acceptedIds }"""
    policy = {"ignore": ["cve-1", "cve-2"], "ignorePackages": ["Gone", "Other"]}
    found = audit(fields, "lib==1.0\ngone==1\nabsent==1\nunsafe", policy=policy)
    assert [tuple(entry.values()) for entry in found.pop("entries")] == [
        (None, False, ["A-1"]),
        (None, True, ["MAL-1"]),
        ("No such package.", False, []),
        ("The index has quarantined it.", False, []),
    ]
    assert found == {
        "summary": "4 requirements: 2 vulnerable, 2 not checked. 1 quarantined. 2 of the findings "
        "accepted. Only what is listed was checked, without its dependencies.",
        "unmatchedIgnores": ["cve-2"],
        "unmatchedIgnoredPackages": ["Other"],
    }


def test_removed_malware_is_reported_without_a_release(run):
    done = run({"requirements.txt": "gone==1.0"})
    assert (done.returncode, "gone 1.0: MAL-1 [malware]" in done.stdout) == (1, True)


def test_osv_is_asked_in_one_batch_whichever_field_needs_it(audit, osv):
    audit("entries { vulnerabilities { advisoryId } }", "app\nfine==1.0\nlib")
    assert (osv.batches, osv.names) == ([["app", "fine", "lib"]], ["lib"])


def test_the_summary_says_what_was_left_out(audit):
    text = f'{PROJECT}dependencies = ["fine"]\n{EXTRA}{GROUP}'
    assert audit("verdict summary", text, "pyproject.toml", target=LINUX) == {
        "verdict": "CLEAN",
        "summary": f"1 requirement: 0 vulnerable, 0 not checked. Machines other than {ON_LINUX} "
        "were left out. These extras were not chosen: 'more'. "
        "These groups were not chosen: 'docs'.",
    }
    chosen = audit("verdict summary", text, "pyproject.toml", target=LINUX, extras=["more"])
    assert (chosen["verdict"], "extras" in chosen["summary"]) == ("VULNERABLE", False)


@pytest.mark.parametrize(
    ("path", "text", "advice"),
    [
        ("pyproject.toml", PROJECT + EXTRA, "--extra ('more')"),
        ("pyproject.toml", PROJECT + GROUP, "--group ('docs')"),
        ("requirements.txt", ON_WINDOWS, "a target that installs 'lib'"),
    ],
)
def test_nothing_to_check_passes_only_if_nothing_is_declared(audit, path, text, advice):
    fields, options = "verdict summary", {"target": LINUX, "policy": {"allowSkipped": True}}
    found = audit(f"{fields} skipped {{ reason mayInstall }}", text, path, **options)
    [reason] = [each["reason"] for each in found["skipped"] if each["mayInstall"]]
    assert (found["verdict"], advice in reason) == ("INCOMPLETE", True)
    assert found["summary"].startswith("0 requirements: nothing to check.")
    assert audit(fields, PROJECT, "pyproject.toml", **options) == {
        "verdict": "CLEAN",
        "summary": "0 requirements: nothing to check. The project declares no dependencies.",
    }


def test_any_machine_adds_other_machines_to_what_is_resolved(audit):
    fields, options = "summary entries { name }", {"target": LINUX, "anyMachine": True}
    found = audit(f"{fields} skipped {{ text }}", 'app\ngone==1; os_name == "nt"', **options)
    assert found == {
        "summary": "3 requirements: 2 vulnerable, 0 not checked. "
        f"Dependencies were resolved only for {ON_LINUX}.",
        "entries": [{"name": "app"}, {"name": "lib"}, {"name": "gone"}],
        "skipped": [],
    }
    lock = 'lock-version = "1.0"\nrequires-python = "<3.9"\n[[packages]]\nname = "fine"\n'
    found = audit(fields, f'{lock}version = "1.0"', "pylock.toml", **options)
    assert found["summary"] == "1 requirement: 0 vulnerable, 0 not checked."


def test_what_needs_an_entry_comes_from_the_plan_or_the_lock(audit):
    def needed_by(*arguments, **variables):
        entries = audit("entries { name requiredByNames }", *arguments, **variables)["entries"]
        return dict(entry.values() for entry in entries)

    lock = """version = 1
      [[package]]\nname = "mine"\nsource = { virtual = "." }\ndependencies = [{ name = "app" }]
      [[package]]\nname = "app"\nversion = "1.0"\ndependencies = [{ name = "lib" }]
      [[package]]\nname = "lib"\nversion = "1.0"
    """
    graph = {"app": [], "lib": ["app"]}
    assert needed_by("app", target=LINUX) == needed_by(lock, "uv.lock") == graph
    assert needed_by("app\nlib==1.0") == {"app": None, "lib": None}


def test_a_plan_skips_what_an_audit_skips(gateway, audit):
    skipped = "skipped { path line name text reason mayInstall }"
    query = """query ($files: [ProjectFileInput!]!, $target: InstallTargetInput!) {
      resolveProject(files: $files, target: $target) { isSolved %s }
    }"""
    text = f"-e ./local\n{ON_WINDOWS}\n"
    expected = audit(skipped, f"{text}fine", target=LINUX)
    assert [each["line"] for each in expected["skipped"]] == [1, 2]
    for last, is_solved in (("fine", True), ("fine>1", False)):
        files = [{"path": "requirements.txt", "text": text + last}]
        plan = gateway.data(query % skipped, files=files, target=LINUX)["resolveProject"]
        assert plan == {"isSolved": is_solved, **expected}


def test_with_hashes_a_source_archive_can_bring_in_nothing_more(pypi, run):
    pypi.publish("old", {"1.0": release(sdist())})
    pin = f"old==1.0 --hash=sha256:{sha256('old-1.0.tar.gz')}"
    for text, status in {pin: 0, "old==1.0": 2, f"--no-require-hashes\n{pin}": 2}.items():
        assert run({"requirements.txt": text}, "--transitive").returncode == status, text


def test_each_path_has_a_summary_and_the_worst_gives_the_status(run):
    clean, damaged, vulnerable = {"a.txt": "fine"}, {"uv.lock": "version = ["}, {"b.txt": "lib<2"}
    done = run(clean | damaged | vulnerable, "--ignore", "CVE-2")
    assert (done.returncode, "lib 1.0: A-1" in done.stdout) == (1, True)
    assert [line.split(": ")[:2] for line in done.stdout.splitlines()[-3:]] == [
        ["a.txt", "1 requirement"],
        ["uv.lock", "Not audited"],
        ["b.txt", "1 requirement"],
    ]
    assert ("error: uv.lock" in done.stderr, "CVE-2 matches nothing" in done.stderr) == (True, True)
    assert run(clean, "absent.txt").returncode == run(damaged, "absent.txt").returncode == 2
    done = run(clean | vulnerable, "--ignore", "CVE-1", "--format", "json")
    found = json.loads(done.stdout)
    assert (done.returncode, found["verdict"], found["unmatchedIgnores"]) == (0, "CLEAN", [])


@pytest.mark.parametrize("pin", ["gone==1.0", "lib==1.0+cpu"])
def test_a_pin_that_cannot_be_resolved_is_checked_though_another_package_needs_it(pypi, audit, pin):
    publish(pypi, "gone", {"2.0": []})
    publish(pypi, "both", {"1.0": ["gone", "lib"]})
    fields, policy = "verdict entries { name version }", {"allowSkipped": True}
    found = audit(fields, f"both\n{pin}", target=LINUX, policy=policy)
    name, version = pin.split("==")
    assert [each["version"] for each in found["entries"] if each["name"] == name] == [version]
    assert found["verdict"] == "VULNERABLE"


def test_a_fix_that_the_index_knows_to_be_vulnerable_is_not_advised(pypi, osv, audit):
    still = release(vulnerabilities=[{"id": "A-1", "source": "osv", "fixed_in": []}])
    for releases, advised in (({"1.0": still}, "2.0"), ({"1.0": still, "2.0": still}, None)):
        pypi.publish(name := f"lib{len(releases)}", releases)
        osv.publish(name, record("A-1", affected("introduced 0", "fixed 2.0", name=name)))
        [entry] = audit("entries { fixedRelease { id } advisedVersion }", f"{name}==1.0")["entries"]
        assert entry == {"fixedRelease": None, "advisedVersion": advised}


def test_the_summary_says_that_osv_is_down(osv, ask):
    osv.fail(403)
    found = ask("verdict summary", "fine==1.0")["data"]["auditProject"]
    assert (found["verdict"], "1 checked without OSV" in found["summary"]) == ("CLEAN", True)


@pytest.mark.parametrize("target", [None, LINUX])
def test_an_unknown_name_is_told_from_an_unknown_release(audit, target):
    found = audit("entries { uncheckedReason } skipped { reason }", "nope\nfine==9", target=target)
    reasons = [each["uncheckedReason"] for each in found["entries"]]
    assert reasons == ["No such package.", "No such release."]
    assert [each["reason"][:16] for each in found["skipped"]] == (
        ["No such package.", "No release of it"] if target else []
    )


def test_only_the_files_pin_a_version(gateway):
    def pinned(text, constraints=""):
        texts = {"requirements.txt": f"{text}\n-c c.txt", "c.txt": constraints}
        files = [{"path": path, "text": each} for path, each in texts.items()]
        query = QUERY % "entries { name version isPinned }"
        entries = gateway.data(query, files=files, target=LINUX)["auditProject"]["entries"]
        assert all(each["version"] for each in entries)
        return {each["name"]: each["isPinned"] for each in entries}

    assert pinned("app==1\nfine>=1") == {"app": True, "fine": False, "lib": False}
    assert pinned("app", "lib==1.0") == {"app": False, "lib": True}


def test_extras_and_groups_say_whether_they_were_checked(audit):
    text = f'{PROJECT}optional-dependencies = {{ more = [], default = ["lib==1.0"] }}\n{GROUP}'
    fields = "summary extras { name isChosen } groups { name isChosen }"
    found = audit(fields, text, "pyproject.toml", extras=["more"])
    assert [tuple(each.values()) for each in found["extras"] + found["groups"]] == [
        ("default", False),
        ("more", True),
        ("docs", False),
    ]
    assert "These extras were not chosen: 'default'." in found["summary"]


def test_severity_ranks_put_the_worst_first_and_never_fail(audit, osv, pypi):
    ratings = ["CRITICAL", "HIGH", "MODERATE", "LOW", None]
    everything = affected("introduced 0", name="fine")
    records = [record(f"B-{n}", everything, rating=each) for n, each in enumerate(ratings, 1)]
    osv.publish("fine", record("MAL-0", everything, rating="LOW"), *records)
    fields = "entries { vulnerabilities { advisoryId severityRank } }"
    found = audit(fields, "fine==1.0")["entries"][0]["vulnerabilities"]
    ranks = {each["advisoryId"]: each["severityRank"] for each in found}
    assert ranks == {"MAL-0": 0, "B-1": 1, "B-2": 2, "B-3": 3, "B-4": 4, "B-5": 5}

    pypi.publish("other", {"1.0": release(vulnerabilities=[{"id": "C-1"}])})
    osv.fail("garbage")
    [entry] = audit(fields, "other==1.0")["entries"]
    assert entry["vulnerabilities"] == [{"advisoryId": "C-1", "severityRank": 5}]


@pytest.mark.parametrize(
    ("policy", "failing"),
    [
        ({}, ["lib", "unsafe"]),
        ({"failOn": "HIGH"}, ["unsafe"]),
        ({"ignore": ["CVE-1"], "ignorePackages": ["unsafe"]}, []),
    ],
)
def test_an_entry_says_whether_it_fails_the_audit(audit, policy, failing):
    found = audit("entries { name isFailing }", "fine\nlib==1.0\nunsafe\nnope", policy=policy)
    assert [each["name"] for each in found["entries"] if each["isFailing"]] == failing
