"""Projects whose audits have all that SARIF and CycloneDX must express."""

import json

from tests.support.indexes import release, sdist
from tests.support.osv import affected, record
from tests.support.plans import publish

VECTOR = "CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:N/I:N/A:H"
POLICY = """[tool.wheelgraph]
ignore = [{ id = "CVE-2", reason = "We never {parse} it." }, { id = "CVE-3" }]
"""
MIXED = {
    "requirements.txt": """fine==1.0
lib==1.0
gone==1.0
absent>=1
unsafe==1.0
-e ./local
odd==1.0+cpu
never==1.0; python_version < "3"
""",
    "pyproject.toml": POLICY,
}
HASH = "ab" * 32
LOCK = f"""version = 1
[[package]]
name = "app"
version = "1.0"
dependencies = [{{ name = "lib" }}]
[[package]]
name = "lib"
version = "1.0"
wheels = [{{ hash = "sha256:{HASH}" }}, {{ hash = "sha256:ab" }}, {{ hash = "md5:{HASH[:32]}" }}]
"""
_QUERY = """query (
  $files: [ProjectFileInput!]!, $target: InstallTargetInput, $policy: AuditPolicyInput
) { auditProject(files: $files, target: $target, policy: $policy) { %s } }"""


def publish_packages(pypi, osv):
    publish(pypi, "top", {"1.0": ["app", "source"]})
    publish(pypi, "app", {"1.0": ["lib<2"]})
    pypi.publish("source", {"1.0": release(sdist())})
    links = {"Source": "https://code.example/fine", "Changelog": "https://bü.example/?a[]=5%#b#c"}
    fine = release(license_expression="mit or apache-2.0", project_urls=links, requires_dist=[])
    pypi.publish("fine", {"1.0": fine})
    pypi.publish("odd", {"1.0": release(license_expression="Our own terms")})
    publish(pypi, "lib", {"1.0": [], "2.0": []})
    pypi.put_simple("unsafe", {}, "quarantined")
    before_2 = affected("introduced 0", "fixed 2.0")
    odd_text = "See [this](1) {0} \\ \x9b\u202e"
    osv.publish(
        "lib",
        record("A-1", before_2, vectors=[VECTOR], aliases=["CVE-1"], summary=odd_text),
        record("A-2", before_2, rating="MODERATE", vectors=[VECTOR], aliases=["CVE-2"]),
        record("A-3", before_2, aliases=["CVE-3"]),
    )
    osv.publish("gone", record("MAL-1", affected("introduced 0", name="gone")))


def report_text(gateway, field, files, **variables):
    given = [{"path": path, "text": text} for path, text in files.items()]
    response = gateway.ask(_QUERY % field, files=given, **variables)
    assert "errors" not in response, response
    return response["data"]["auditProject"][field]


def report(gateway, field, files, **variables):
    return json.loads(report_text(gateway, field, files, **variables))
