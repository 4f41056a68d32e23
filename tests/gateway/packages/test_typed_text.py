"""What people type into a filter or a search box."""

import pytest

from tests.support.gateways import codes

VERSIONS = ["2006g", "2006p", "1.2", "1.2.3", "1.20", "1.24.1", "1.25.0rc1", "1.25.0", "2006.1"]
FILTER = """query ($text: String) {
  package(name: "lib") { releases(matching: $text, orderBy: VERSION_ASC) { nodes { version } } }
}"""


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2006", ["2006g", "2006p", "2006.1"]),
        ("2006G", ["2006g"]),
        (" 1.2 ", ["1.2", "1.2.3"]),
        ("v1.2.", ["1.2", "1.2.3"]),
        ("1.20.0", ["1.20"]),
        ("1.24.*", ["1.24.1"]),
        ("1.24.x", ["1.24.1"]),
        ("1.25.0rc1", ["1.25.0rc1"]),
        ("1.25.0-RC1", ["1.25.0rc1"]),
        ("1.25", ["1.25.0rc1", "1.25.0"]),
        (">=1.20, <1.25", ["1.20", "1.24.1"]),
        ("*", VERSIONS),
        ("", VERSIONS),
        ("3", []),
    ],
)
def test_a_filter_on_versions(start, pypi, text, expected):
    pypi.publish("lib", VERSIONS)
    nodes = start().data(FILTER, text=text)["package"]["releases"]["nodes"]
    assert [each["version"] for each in nodes] == expected


@pytest.mark.parametrize("text", [">=", "1.*.2", "^1.2", "."])
def test_a_filter_that_cannot_be_read_is_refused(start, pypi, text):
    pypi.publish("lib")
    response = start().ask(FILTER, text=text)
    assert codes(response) == ["BAD_USER_INPUT"]
    assert response["errors"][0]["extensions"]["argument"] == "matching"


def test_an_advisory_id_is_told_from_a_name_without_asking_anyone(start, pypi, osv):
    gateway = start(osv_url=osv.url)
    ids = [" cve-2024-3772\n", "GHSA-mr82-8j83-vxmv", "PYSEC-2023-1", "DEMO-2025-0001"]
    names = ["cve-bin-tool", "acme-2024-1", "CVE-2024", "", "A" * 200 + "-2024-1"]
    query = "query ($text: String!) { parseAdvisoryId(text: $text) }"
    found = [gateway.data(query, text=text)["parseAdvisoryId"] for text in ids + names]
    assert found == [each.strip() for each in ids] + [None] * len(names)
    copied = "https://advisories.example/detail/CVE\u20112024\u20113772/"
    assert gateway.data(query, text=copied) == {"parseAdvisoryId": "CVE-2024-3772"}
    assert pypi.paths + osv.paths == []
