"""SARIF and CycloneDX fit their published schemas, and the job in docs/ci.md runs."""

import json
import os
import re
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from tests.support.gateways import clean_environment
from tests.support.plans import LINUX
from tests.support.reports import LOCK, MIXED, publish_packages, report_text

HERE = Path(__file__).parent
ROOT = HERE.parents[2]
TOOLS = ROOT / ".tools/ci/bin"
SARIF_SCHEMA = HERE / "node_modules/@microsoft/sarif-multitool-ts/assets/sarif-2.1.0.schema.json"
CHECK_CYCLONEDX = """
import sys
from cyclonedx.schema import SchemaVersion
from cyclonedx.validation.json import JsonStrictValidator
sys.exit(JsonStrictValidator(SchemaVersion.V1_6).validate_str(sys.stdin.read()))
"""
VALIDATORS = {
    "sarif": [TOOLS / "check-jsonschema", "--schemafile", SARIF_SCHEMA, "-"],
    "cyclonedx": [TOOLS / "python", "-c", CHECK_CYCLONEDX],
    "workflow": [
        TOOLS / "check-jsonschema",
        *("--builtin-schema", "github-workflows", "--default-filetype", "yaml", "-"),
    ],
}
[WORKFLOW] = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/ci.md").read_text(), re.S)
FORMATS = pytest.mark.parametrize("field", ["sarif", "cyclonedx"])


@pytest.fixture(autouse=True)
def _packages(pypi, osv):
    publish_packages(pypi, osv)


@pytest.fixture
def gateway(start, osv):
    return start(osv_url=osv.url)


def problems(kind, text):
    done = subprocess.run(VALIDATORS[kind], input=text, capture_output=True, text=True, check=False)
    return (done.stdout + done.stderr or "It failed.") if done.returncode else ""


@FORMATS
@pytest.mark.parametrize(
    ("files", "target", "down"),
    [
        (MIXED, None, None),
        (MIXED, LINUX, "pypi"),
        (MIXED, None, "osv"),
        ({"uv.lock": LOCK}, None, None),
        ({"/a [b]/é.txt": "top\nlib\nlib>=1"}, LINUX, None),
        ({"requirements.txt": "fine\nfine==1.0; os_name == 'nt'"}, None, None),
        ({"requirements.txt": "# Nothing."}, None, None),
    ],
)
def test_a_report_fits_its_schema(request, gateway, field, files, target, down):
    if down:
        request.getfixturevalue(down).fail(403)
    assert problems(field, report_text(gateway, field, files, target=target)) == ""


@pytest.mark.parametrize(
    ("field", "sound", "broken"),
    [
        ("sarif", '"level": "error"', '"level": "fatal"'),
        ("sarif", '"startLine": 2', '"startLine": 0'),
        ("sarif", '"uri": "requirements.txt"', '"uri": "a b.txt"'),
        ("cyclonedx", '"severity": "medium"', '"severity": "moderate"'),
        ("cyclonedx", '"alg": "SHA-256"', '"alg": "sha256"'),
        ("cyclonedx", "a%5B%5D=5%25", "a[]=5%"),
    ],
)
def test_the_validators_reject_a_broken_report(gateway, field, sound, broken):
    text = report_text(gateway, field, MIXED)
    assert sound in text
    assert re.search("is not|is less than", problems(field, text.replace(sound, broken)))


def test_the_workflow_fits_its_schema():
    assert problems("workflow", WORKFLOW) == ""
    assert "runs-on" in problems("workflow", WORKFLOW.replace("runs-on", "run-on"))


def steps():
    """Only the tools' environment can read YAML."""
    program = "import json, sys, ruamel.yaml as y; print(json.dumps(y.YAML().load(sys.stdin)))"
    found = subprocess.check_output([TOOLS / "python", "-c", program], input=WORKFLOW, text=True)
    return json.loads(found)["jobs"]["audit"]["steps"]


def test_the_job_fails_for_a_finding_and_still_uploads_both_reports(pypi, piwheels, osv, tmp_path):
    (project := tmp_path / "project").mkdir()
    (project / "uv.lock").write_text(LOCK)
    (added := tmp_path / "added-to-path").touch()
    environment = clean_environment(
        RUNNER_TEMP=str(tmp_path),
        GITHUB_PATH=str(added),
        WHEELGRAPH_PYPI_URL=pypi.url,
        WHEELGRAPH_PIWHEELS_URL=piwheels.url,
        WHEELGRAPH_OSV_URL=osv.url,
        # pip asks no index. It finds the dependencies and the build backend in this environment.
        PYTHONPATH=sysconfig.get_path("purelib"),
        PIP_NO_INDEX="1",
        PIP_NO_BUILD_ISOLATION="0",
    )
    statuses, uploads = {}, []
    for step in steps():
        given = step.get("with", {})
        if any(statuses.values()) and step.get("if") != "${{ !cancelled() }}":
            continue
        if "run" in step:
            folders = [
                *added.read_text().splitlines(),
                str(Path(sys.executable).parent),
                os.defpath,
            ]
            env = environment | {"PATH": os.pathsep.join(folders)}
            done = subprocess.run(["bash", "-ec", step["run"]], cwd=project, env=env, check=False)
            statuses[step["name"]] = done.returncode
        elif "repository" in given:
            (project / given["path"]).symlink_to(ROOT)
        elif "upload" in step["uses"]:
            uploads.append((project / (given.get("sarif_file") or given["path"])).read_text())
    assert statuses == {"Install Wheelgraph": 0, "Audit": 1, "Write the reports": 0}
    assert (Path(added.read_text().strip()) / "wheelgraph").exists()
    sarif, bom = uploads
    assert problems("sarif", sarif) == problems("cyclonedx", bom) == ""
    assert (
        len(json.loads(sarif)["runs"][0]["results"]) == len(json.loads(bom)["vulnerabilities"]) == 3
    )
