"""An audit as SARIF and as CycloneDX. tests/interop/ci checks both against their schemas."""

import json

import pytest

from tests.support.plans import LINUX
from tests.support.projects import wheel_hash
from tests.support.reports import HASH, LOCK, MIXED, VECTOR, publish_packages, report, report_text

LIB, APP = "pkg:pypi/lib@1.0", "pkg:pypi/app@1.0"


@pytest.fixture(autouse=True)
def _packages(pypi, osv, tmp_path, monkeypatch):
    publish_packages(pypi, osv)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def gateway(start, osv):
    return start(osv_url=osv.url)


@pytest.fixture
def sarif(gateway):
    return lambda files, **variables: report(gateway, "sarif", files, **variables)["runs"][0]


@pytest.fixture
def bom(gateway):
    return lambda files, **variables: report(gateway, "cyclonedx", files, **variables)


def places(run):
    """Each result, as in "A-1 uv.lock:7"."""
    found = [(e["ruleId"], e["locations"][0]["physicalLocation"]) for e in run["results"]]
    return [f"{r} {at['artifactLocation']['uri']}:{at['region']['startLine']}" for r, at in found]


def properties(part):
    return {e["name"].removeprefix("wheelgraph:"): e["value"] for e in part.get("properties", ())}


def test_sarif_has_a_result_for_all_that_is_wrong_or_unknown(sarif):
    run = sarif(MIXED)
    assert places(run) == [
        *(f"A-{number} requirements.txt:2" for number in (1, 2, 3)),
        "MAL-1 requirements.txt:3",
        "unchecked requirements.txt:4",
        "quarantined requirements.txt:5",
        "unchecked requirements.txt:8",
        "skipped requirements.txt:6",
        "policy pyproject.toml:1",
    ]
    assert run["results"][0]["message"]["text"] == (
        "lib 1.0 is vulnerable: A-1, CVE-1. It is fixed in 2.0."
    )
    suppression = {
        "kind": "external",
        "status": "accepted",
        "justification": "We never {parse} it.",
    }
    assert [each["suppressions"] for each in run["results"][:3]] == [[], [suppression], []]


def test_sarif_rates_each_rule_and_keeps_its_text_plain(sarif):
    rules = sarif(MIXED)["tool"]["driver"]["rules"]
    assert [
        (e["id"], e["defaultConfiguration"]["level"], e["properties"].get("security-severity"))
        for e in rules[:4]
    ] == [
        ("A-1", "error", "7.5"),
        ("A-2", "warning", "5.5"),
        ("A-3", "error", None),
        ("MAL-1", "error", "10.0"),
    ]
    assert rules[0]["shortDescription"]["text"].startswith(r"See \[this\](1) {{0}} \\ ")


def test_sarif_suppresses_what_the_policy_lets_pass(sarif):
    files = {"requirements.txt": "absent==1\n-e ./local\nabsent2==1"}
    run = sarif(files, policy={"ignorePackages": ["absent"], "allowSkipped": True})
    assert [bool(each["suppressions"]) for each in run["results"]] == [True, False, True]


def test_a_fingerprint_outlasts_a_move_and_tells_releases_apart(sarif):
    def fingerprints(text):
        return [e["partialFingerprints"] for e in sarif({"requirements.txt": text})["results"]]

    first = fingerprints("lib==1.0")
    assert fingerprints("\nfine\nLib==1") == first
    run = sarif({"requirements.txt": "lib==1.0\nlib==1.5"})
    assert len({str(each["partialFingerprints"]) for each in run["results"]}) == 6
    assert len(run["tool"]["driver"]["rules"]) == 3


@pytest.mark.parametrize(
    ("files", "place"),
    [
        ({"uv.lock": LOCK}, "uv.lock:7"),
        ({"a b/requirements.txt": "fine\napp"}, "a%20b/requirements.txt:2"),
        ({"pyproject.toml": '[project]\nname = "a"\ndependencies = ["app"]'}, "pyproject.toml:1"),
        ({"/r/a.txt": "-r b/c.txt", "/r/b/c.txt": "\n\ntop", "/uv.toml": ""}, "b/c.txt:3"),
        ({"C:\\r\\uv.lock": LOCK}, "uv.lock:7"),
    ],
)
def test_the_location_of_a_finding(sarif, files, place):
    assert places(sarif(files, target=LINUX))[0] == f"A-1 {place}"


def test_a_text_without_a_path(gateway):
    found = gateway.data('{ auditRequirements(text: "fine\\nlib==1.0") { sarif cyclonedx } }')
    sarif, bom = map(json.loads, found["auditRequirements"].values())
    assert places(sarif["runs"][0])[0] == "A-1 input:2"
    assert bom["metadata"]["component"]["name"] == "input"


def test_a_clean_audit_says_what_it_left_out(sarif):
    run = sarif({"requirements.txt": 'fine\nlib==1.0; os_name == "nt"'}, target=LINUX)
    [invocation] = run["invocations"]
    summary, skipped = (e["message"]["text"] for e in invocation["toolExecutionNotifications"])
    assert (run["results"], invocation["executionSuccessful"]) == ([], True)
    assert "Machines other than" in summary
    assert skipped.startswith("Skipped lib==1.0")


@pytest.mark.parametrize("target", [None, LINUX])
@pytest.mark.parametrize("source", ["pypi", "osv"])
def test_an_outage_never_looks_clean(request, sarif, bom, source, target):
    request.getfixturevalue(source).fail(403)
    files = {"requirements.txt": "fine==1.0"}
    run, found = sarif(files, target=target), bom(files, target=target)
    assert places(run)[0] == "unchecked requirements.txt:1"
    assert run["invocations"][0]["executionSuccessful"] is (source == "osv")
    assert found["compositions"][:2] == [
        {"aggregate": "incomplete", "assemblies": ["project"]},
        {"aggregate": "incomplete", "assemblies": ["pkg:pypi/fine@1.0"]},
    ]
    assert properties(found["components"][0])["unchecked"]


def test_components(bom):
    found = {each["name"]: each for each in bom(MIXED)["components"]}
    fine = found["fine"]
    assert (fine["purl"], fine["version"]) == ("pkg:pypi/fine@1.0", "1.0")
    assert fine["hashes"] == [{"alg": "SHA-256", "content": wheel_hash("fine", "1.0")[7:]}]
    assert fine["licenses"] == [{"expression": "MIT OR Apache-2.0"}]
    assert {"type": "vcs", "url": "https://code.example/fine"} in fine["externalReferences"]
    odd = found["odd"]
    assert (odd["purl"], "hashes" in odd) == ("pkg:pypi/odd@1.0%2Bcpu", False)
    assert odd["licenses"] == [{"license": {"name": "Our own terms"}}]
    assert found["absent"]["purl"] == "pkg:pypi/absent"
    assert properties(found["absent"]) == {"unchecked": "No such package.", "unpinned": "absent>=1"}
    assert properties(found["unsafe"])["quarantined"] == "true"


def test_vulnerabilities_and_what_is_missing(bom):
    found = bom(MIXED)
    first, accepted, unrated, malware = found["vulnerabilities"]
    score = {"method": "CVSSv31", "vector": VECTOR, "score": 7.5, "severity": "high"}
    assert (first["id"], first["affects"], first["ratings"]) == ("A-1", [{"ref": LIB}], [score])
    assert accepted["ratings"] == [{"source": {"name": "GitHub"}, "severity": "medium"}, score]
    assert accepted["analysis"] == {"detail": "We never {parse} it."}
    assert (unrated["ratings"], "analysis" in unrated) == ([{"severity": "unknown"}], False)
    assert properties(malware) == {"malware": "true"}
    said = properties(found["metadata"])
    assert (said["verdict"], said["skipped"][:10]) == ("VULNERABLE", "-e ./local")
    assert "CVE-3" in said["policy"]


def test_the_graph_and_hashes_of_a_lock(bom):
    found = bom({"uv.lock": LOCK})
    assert [tuple(each.values()) for each in found["dependencies"]] == [
        ("project", [APP]),
        (APP, [LIB]),
        (LIB, []),
    ]
    assert found["components"][1]["hashes"] == [{"alg": "SHA-256", "content": HASH}]
    assert found["compositions"] == [
        {"aggregate": "complete", "assemblies": ["project"]},
        {"aggregate": "unknown", "dependencies": ["project"]},
    ]


def test_the_project_beside_a_lock_tells_which_dependencies_are_its_own(bom):
    for needs, own in (('"app", "Lib"', [APP, LIB]), ('"app"', [APP])):
        project = f'[project]\nname = "mine"\ndependencies = [{needs}]'
        found = bom({"uv.lock": LOCK, "pyproject.toml": project})
        assert found["dependencies"][0] == {"ref": "project", "dependsOn": own}


def test_unknown_dependencies_are_not_given_as_none(bom):
    source, top = "pkg:pypi/source@1.0", "pkg:pypi/top@1.0"
    found = bom({"requirements.txt": "top\nlib"}, target=LINUX)
    graph = {each["ref"]: each["dependsOn"] for each in found["dependencies"]}
    assert graph == {"project": [LIB, top], top: [APP, source], APP: [LIB], LIB: []}
    assert found["compositions"] == [
        {"aggregate": "incomplete", "assemblies": ["project"]},
        {"aggregate": "unknown", "dependencies": [source]},
    ]
    unresolved = bom({"requirements.txt": "top"})
    assert unresolved["dependencies"] == [{"ref": "project", "dependsOn": [top]}]
    assert unresolved["compositions"][0] == {"aggregate": "unknown", "assemblies": ["project"]}


@pytest.mark.parametrize("field", ["sarif", "cyclonedx"])
@pytest.mark.parametrize(("text", "status"), [("fine", 0), ("lib==1.0", 1), ("absent", 2)])
def test_the_command_prints_the_field_with_the_usual_status(gateway, run, field, text, status):
    files = {"a.txt": text, "pyproject.toml": MIXED["pyproject.toml"]}
    done = run(files, "a.txt", "--format", field)
    assert (done.returncode, done.stdout) == (status, report_text(gateway, field, files))
    assert done.stdout.isascii()


def test_an_absolute_path_starts_at_the_current_folder(run, tmp_path):
    done = run({"sub/uv.lock": LOCK}, tmp_path / "sub", "--format", "sarif")
    assert places(json.loads(done.stdout)["runs"][0])[0] == "A-1 sub/uv.lock:7"


@pytest.mark.parametrize("field", ["sarif", "cyclonedx"])
def test_several_paths_are_refused(run, field):
    done = run({"a.txt": "fine", "b.txt": "fine"}, "a.txt", "b.txt", "--format", field)
    assert (done.returncode, done.stdout) == (2, "")
    assert f"--format {field} describes one project" in done.stderr
