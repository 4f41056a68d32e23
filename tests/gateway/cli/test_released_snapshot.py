"""A snapshot that the release 53edf44 recorded from stand-ins, and its answer to a query."""

import json
from pathlib import Path

import pytest

from tests.support.gateways import call_command, codes, run_command, serving
from wheelgraph import Settings, create_app

RELEASED = Path(__file__).parent / "release_53edf44"
SNAPSHOT = RELEASED / "snapshot"


@pytest.fixture
def gateway():
    with serving(create_app(Settings(snapshot=SNAPSHOT))) as served:
        yield served


def test_it_answers_as_it_did():
    done = run_command("query", (RELEASED / "query.graphql").read_text(), "--snapshot", SNAPSHOT)
    assert (done.returncode, done.stderr) == (0, "")
    assert json.loads(done.stdout) == json.loads((RELEASED / "answer.json").read_text())


def test_later_fields_answer_from_what_it_holds(gateway):
    fields = """repository { starCount } lookalikes { name }
        advisories(version: "1.0") { vulnerability { references { label } } }"""
    assert gateway.package("lib", fields) == {
        "repository": {"starCount": 120},
        "lookalikes": [],
        "advisories": [{"vulnerability": {"references": [{"label": "FIX"}]}}],
    }


def test_what_it_lacks_is_an_error_that_does_not_fail_a_command(gateway):
    response = gateway.ask("""{
        vulnerability(id: "GHSA-1") { advisoryId }
        release(name: "lib", version: "2.0") { releaseNotes { text } }
    }""")
    assert codes(response) == ["UPSTREAM_UNAVAILABLE"] * 2
    for arguments in (["show", "lib==1.0"], ["diff", "lib", "1.0", "2.0"]):
        assert call_command(*arguments, "--snapshot", SNAPSHOT).returncode == 0
