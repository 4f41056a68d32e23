"""`schema/released.graphql` is the schema of the last release; each release copies it anew."""

import pytest

from tests.interop.clients.tools import ROOT, tool
from wheelgraph_schema import print_sdl

RELEASED = ROOT / "schema/released.graphql"


@pytest.fixture
def diff(tmp_path):
    def against_the_release(sdl):
        (tmp_path / "next.graphql").write_text(sdl)
        return tool("graphql-inspector", "diff", RELEASED, tmp_path / "next.graphql")

    return against_the_release


def test_the_schema_breaks_nothing_that_was_released(diff):
    done = diff(print_sdl())
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_check_fails_on_a_removal_and_on_a_new_null(diff):
    sdl = RELEASED.read_text().replace("  pypiSerial: String\n", "  serial: String\n")
    done = diff(sdl.replace("  totalCount: Int!\n", "  totalCount: Int\n"))
    report = done.stdout + done.stderr
    assert done.returncode == 1
    assert "Field pypiSerial was removed from object type Package" in report
    assert "ReleaseConnection.totalCount changed type from Int! to Int" in report
    assert "2 breaking changes" in report
