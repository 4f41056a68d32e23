"""The policy in a project's pyproject.toml."""

import json
import time
from datetime import UTC, datetime
from pathlib import Path

import pytest

from tests.support.gateways import run_command
from tests.support.osv import affected, record
from tests.support.plans import publish
from wheelgraph import Client, Settings

QUERY = """query ($files: [ProjectFileInput!]!, $paths: [String!], $policy: AuditPolicyInput) {
  auditProject(files: $files, paths: $paths, policy: $policy) {
    verdict summary policyPath policyProblems unmatchedIgnores
    entries { isAccepted acceptedIds acceptedReasons }
  }
}"""
FORMAT_1 = Path(__file__).parent / "policy_format_1" / "pyproject.toml"
TABLE = "[tool.wheelgraph]\n"
ENTRY = '{ id = "CVE-1", reason = "Unused." }'
ACCEPTS = f"{TABLE}ignore = [{ENTRY}]\n"
PROJECT = '[project]\nname = "mine"\ndependencies = ["lib==1.0"]\n'
WORKSPACE = '[tool.uv.workspace]\nmembers = ["member"]\n'
PYLOCK = 'lock-version = "1.0"\n[[packages]]\nname = "lib"\nversion = "1.0"\n'
DAY = 24 * 3600


@pytest.fixture(autouse=True)
def _packages(pypi, osv, tmp_path, monkeypatch):
    for name, advisory, rating in (
        ("lib", "A-1", "HIGH"),
        ("b", "B-1", "HIGH"),
        ("c", "C-1", "LOW"),
    ):
        publish(pypi, name, {"1.0": [], "2.0": []})
        versions = affected("introduced 0", "fixed 2.0", name=name)
        aliases = ["CVE-1"] * (name == "lib")
        osv.publish(name, record(advisory, versions, rating=rating, aliases=aliases))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def gateway(start, osv):
    return start(osv_url=osv.url)


@pytest.fixture
def audit(gateway):
    def audit_of(files, text="lib==1.0", **variables):
        if isinstance(files, str):
            files = {"pyproject.toml": files, "requirements.txt": text}
        files = [{"path": path, "text": text} for path, text in files.items()]
        return gateway.data(QUERY, files=files, **variables)["auditProject"]

    return audit_of


def test_a_policy_in_format_1(audit):
    found = audit(FORMAT_1.read_text(), "lib==1.0\nb==1.0\nc==1.0\nour-private-lib==1")
    assert [tuple(entry.values()) for entry in found.pop("entries")] == [
        (False, ["A-1"], ["We never parse uploads. (until 2999-03-01)"]),
        (False, ["B-1"], ["Only the tests use it."]),
        (False, [], []),
        (True, [], []),
    ]
    assert found == {
        "verdict": "CLEAN",
        "summary": "4 requirements: 3 vulnerable, 1 not checked. 2 of the findings accepted. "
        "1 of the findings below --fail-on. 1 of the policy's entries expired or mistyped. "
        "Only what is listed was checked, without its dependencies.",
        "policyPath": "pyproject.toml",
        "policyProblems": ["pyproject.toml: The entry for 'C-1' expired after 2020-03-01."],
        "unmatchedIgnores": [],
    }


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ('{ id = "A-1", reason = "x", untill = 2020-01-01 }', "unknown field `untill`"),
        ('{ id = "A-1" }', "missing required field `reason`"),
        ('{ id = "A-1", reason = " " }', "its reason is blank"),
        ('{ id = "", reason = "x" }', "its id is blank"),
        ('{ id = ["A-1"], reason = "x" }', "Expected `str`, got `array` - at `$.id`"),
        ('{ id = "A-1", reason = "x", until = "2999-13-01" }', "date - at `$.until`"),
        ('{ id = "A-1", reason = "x", until = 2999 }', "got `int` - at `$.until`"),
        ('{ id = "A-1", reason = "x", until = 2999-01-01T00:00:00 }', "at `$.until`"),
        ('"A-1"', "Entry 1 of ignore ('A-1') is not applied: Expected `object`, got `str`"),
        ('{ id = "A-1", reason = "x", until = 2020-01-01 }', "'A-1' expired after 2020-01-01"),
    ],
)
def test_a_bad_entry_accepts_nothing_while_the_others_hold(audit, entry, cause):
    found = audit(f'{TABLE}ignore = [{entry}, {{ id = "B-1", reason = "x" }}]', "lib==1.0\nb==1.0")
    [problem] = found["policyProblems"]
    assert cause in problem
    assert [each["acceptedIds"] for each in found["entries"]] == [[], ["B-1"]]
    assert found["verdict"] == "VULNERABLE"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f'{TABLE}ignore_packages = ["lib"]', "'ignore_packages' is not applied: the keys are"),
        (f'{TABLE}ignore-packages = "lib"', "Expected `array`, got `str`"),
        (f'{TABLE}ignore-packages = ["lib 1"]', "'lib 1' is not a name"),
        (f'{TABLE}fail-on = "never"', "'never' is not low, moderate, high or critical"),
        (f"{TABLE}fail-on = 4", "Expected `str`, got `int`"),
        (f"{TABLE}ignore = {ENTRY}", "Expected `array`, got `object`"),
        ('[[tool.wheelgraph]]\nfail-on = "critical"', "Expected `object`, got `array`"),
    ],
)
def test_a_bad_key_accepts_nothing(audit, text, cause):
    found = audit(text)
    [problem] = found["policyProblems"]
    assert (cause in problem, found["verdict"]) == (True, "VULNERABLE")


def test_a_reason_is_one_line_of_printable_text(pypi, piwheels, osv):
    text = f'{PROJECT}{TABLE}ignore = [{{ id = " A-1\ud800", reason = """a\n  b\ud800""" }}]'
    query = (
        "query ($text: String!) { auditRequirements(text: $text) { entries { acceptedReasons } } }"
    )
    settings = Settings(pypi_url=pypi.url, piwheels_url=piwheels.url, osv_url=osv.url)
    with Client(settings) as client:
        found = client.query(query, {"text": text})
    assert found == {"data": {"auditRequirements": {"entries": [{"acceptedReasons": ["a b"]}]}}}


def test_an_entry_holds_through_its_last_day_and_no_cached_response_outlives_it(audit, let_age):
    # Fifty seconds before midnight, as no document may expire first.
    let_age(ahead := 2 * DAY - time.time() % DAY - 50)
    today = datetime.fromtimestamp(time.time() + ahead, UTC).date()
    policy = f'{TABLE}ignore = [{{ id = "A-1", reason = "x", until = {today} }}]'
    assert [audit(policy)["verdict"] for _ in range(3)] == ["CLEAN"] * 3
    let_age(51)
    assert audit(policy)["verdict"] == "VULNERABLE"


@pytest.mark.parametrize(
    ("table", "flags", "status"),
    [
        ('fail-on = "critical"', [], 0),
        ('fail-on = "critical"', ["--fail-on", "low"], 1),
        ('fail-on = "Medium"', ["--fail-on", "critical"], 0),
        (f"ignore = [{ENTRY}]", [], 1),
        (f"ignore = [{ENTRY}]", ["--ignore", "B-1"], 0),
        ('ignore-packages = ["lib"]', ["--ignore-package", "b"], 0),
    ],
)
def test_flags_add_to_the_lists_and_replace_fail_on(run, table, flags, status):
    done = run({"pyproject.toml": TABLE + table, "requirements.txt": "lib==1.0\nb==1.0"}, *flags)
    assert (done.returncode, "warning" in done.stderr) == (status, False)


def test_one_text_has_its_own_policy(gateway):
    query = "query ($text: String!) { auditRequirements(text: $text) { verdict policyProblems } }"
    found = gateway.data(query, text=f"{PROJECT}{ACCEPTS}x = 1")["auditRequirements"]
    assert found["verdict"] == "CLEAN"
    assert found["policyProblems"][0].startswith("The key 'x' is not applied")


@pytest.mark.parametrize(
    ("files", "path", "holder"),
    [
        ({"pyproject.toml": PROJECT + ACCEPTS}, ".", "pyproject.toml"),
        ({"other.toml": PROJECT + ACCEPTS}, "other.toml", "other.toml"),
        ({"pyproject.toml": ACCEPTS, "requirements.txt": "lib==1.0"}, ".", "pyproject.toml"),
        ({"pyproject.toml": ACCEPTS, "a.txt": "lib==1.0"}, "a.txt", "pyproject.toml"),
        ({"pyproject.toml": ACCEPTS, "a/b.txt": "lib==1.0"}, "a/b.txt", "pyproject.toml"),
        ({"pyproject.toml": ACCEPTS, "pylock.a.toml": PYLOCK}, "pylock.a.toml", "pyproject.toml"),
        ({"pyproject.toml": ACCEPTS, "a/pyproject.toml": PROJECT}, "a", None),
        (
            {"pyproject.toml": WORKSPACE + ACCEPTS, "member/pyproject.toml": PROJECT},
            "member",
            "pyproject.toml",
        ),
        (
            {"pyproject.toml": WORKSPACE + TABLE, "member/pyproject.toml": PROJECT + ACCEPTS},
            "member",
            "member/pyproject.toml",
        ),
        ({"pyproject.toml": WORKSPACE, "member/pyproject.toml": PROJECT + ACCEPTS}, ".", None),
    ],
)
def test_which_file_has_the_policy(run, audit, files, path, holder):
    expected = (holder, "CLEAN" if holder else "VULNERABLE")
    for found in (
        json.loads(run(files, path, "--format", "json").stdout),
        audit(files, paths=[path]),
    ):
        assert (found["policyPath"], found["verdict"]) == expected


def test_standard_input_has_the_policy_of_the_current_folder(source_flags, osv):
    Path("pyproject.toml").write_text(ACCEPTS)
    done = run_command("audit", "-", *source_flags, "--osv-url", osv.url, input="lib==1.0")
    assert (done.returncode, done.stderr) == (0, "Reading <stdin> and pyproject.toml.\n")


@pytest.mark.parametrize("beside", [ACCEPTS, "", "[damaged"])
def test_only_the_policy_counts_beside_a_file_that_is_not_resolved(run, beside):
    settings = '[tool.uv]\noverride-dependencies = ["b"]\n'
    done = run({"pyproject.toml": settings + beside, "a.txt": "lib==2.0"}, "a.txt")
    assert (done.returncode, "Reading" in done.stderr) == (0, beside == ACCEPTS)


def test_a_damaged_file_with_a_policy_is_reported(run):
    done = run({"pyproject.toml": ACCEPTS + "[damaged", "a.txt": "lib==1.0"}, "a.txt")
    assert done.returncode == 1
    assert "[tool.wheelgraph] is not applied: the file is not valid TOML" in done.stderr


def test_the_command_shows_reasons_problems_and_what_matches_nothing(run):
    files = {"pyproject.toml": FORMAT_1.read_text(), "requirements.txt": "lib==1.0"}
    done = run(files, "--ignore", "Z-1")
    assert "  Accepted: We never parse uploads. (until 2999-03-01)\n" in done.stdout
    assert done.stderr.splitlines()[2:] == [
        "warning: pyproject.toml: The entry for 'C-1' expired after 2020-03-01.",
        "warning: pyproject.toml: B-1 in ignore matches nothing",
        "warning: --ignore Z-1 matches nothing",
        "warning: pyproject.toml: Our_Private.Lib in ignore-packages matches nothing",
    ]


def test_what_one_project_accepts_does_not_pass_in_another(run, audit):
    files = {"a/pyproject.toml": PROJECT + ACCEPTS, "b/pyproject.toml": PROJECT}
    done = run(files, "a", "b", "--format", "json")
    assert done.returncode == 1
    assert [each["acceptedIds"] for each in json.loads(done.stdout)["entries"]] == [["A-1"], []]
    found = audit(files, paths=["a", "b"])
    assert found["verdict"] == "VULNERABLE"
    assert "No policy is applied" in found["policyProblems"][0]


def test_an_entry_need_only_match_in_one_of_the_paths_that_share_it(run):
    done = run(
        {"pyproject.toml": ACCEPTS, "a.txt": "b==2.0", "b.txt": "lib==1.0"}, "a.txt", "b.txt"
    )
    assert (done.returncode, "warning" in done.stderr) == (0, False)
