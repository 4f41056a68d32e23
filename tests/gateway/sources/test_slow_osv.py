"""OSV may take twice `--upstream-timeout` for a page, and three and a half times for a batch."""

import pytest

from tests.support.gateways import warnings
from tests.support.indexes import release
from tests.support.osv import affected, record

AUDIT = """query ($text: String!) {
  auditProject(files: [{path: "requirements.txt", text: $text}]) {
    entries { vulnerabilities { advisoryId } }
  }
}"""
RELEASE = '{ release(name: "lib-0", version: "1.0") { vulnerabilities { advisoryId } } }'
NAMES = [f"lib-{n}" for n in range(20)]
PINS = "\n".join(f"{name}==1.0" for name in NAMES)
FROM_PYPI = {"vulnerabilities": [{"advisoryId": "PYSEC-1"}]}


@pytest.fixture
def start(start, pypi, osv):
    for name in NAMES:
        pypi.publish(name, {"1.0": release(vulnerabilities=[{"id": "PYSEC-1"}])})
    return lambda **settings: start(osv_url=osv.url, **settings)


def test_each_page_has_its_own_time(start, osv):
    everything = affected("introduced 0", name="lib-0")
    osv.publish_pages("lib-0", [], [], [record("PYSEC-2", everything)])
    osv.latency = 1.1
    found = start(upstream_timeout=1).data(RELEASE)["release"]["vulnerabilities"]
    assert {each["advisoryId"] for each in found} == {"PYSEC-1", "PYSEC-2"}


def test_a_slow_batch_costs_the_fetches_behind_it_nothing(start, osv):
    osv.latency = 2.6
    entries = start(upstream_timeout=1).data(AUDIT, text=PINS)["auditProject"]["entries"]
    assert (entries, osv.batches, osv.names) == ([FROM_PYPI] * 20, [NAMES], [])


def test_a_page_that_hangs_ends_with_a_warning(start, osv):
    osv.fail("hang")
    response = start(upstream_timeout=1).ask(RELEASE)
    assert response["data"] == {"release": FROM_PYPI}
    assert "within 2.5 s" in response["extensions"]["warnings"][0]["message"]


@pytest.mark.parametrize("has_tier", [False, True])
def test_an_audit_answers_without_osv_before_the_request_times_out(start, osv, tmp_path, has_tier):
    osv.fail("hang")
    gateway = start(request_timeout=8, cache_dir=tmp_path if has_tier else None)
    response = gateway.ask(AUDIT, text=PINS)
    assert response["data"] == {"auditProject": {"entries": [FROM_PYPI] * 20}}
    assert set(warnings(response)) == {("SOURCE_UNAVAILABLE", "OSV")}
