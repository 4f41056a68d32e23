"""Audits of projects that were edited after they were locked, against what the tools install."""

import pytest

from tests.interop.projects.edited_projects import SETUPS, changes, faults, try_edits
from tests.interop.projects.tools import Uv
from tests.interop.projects.uv_keys import SAMPLES, keys_without_sample


@pytest.mark.parametrize("title", SETUPS)
def test_an_audit_passes_only_if_it_checked_what_the_tool_installs(tmp_path, title):
    unedited, harmless, others = try_edits(SETUPS[title], tmp_path, seed=1)
    assert unedited.installation.releases, unedited
    drawn = [each for each in others if each.is_drawn]
    assert sum(changes(unedited, each) for each in drawn) >= len(drawn) / 4
    if found := list(faults(unedited, harmless, others)):
        pytest.fail("\n".join(found), pytrace=False)


def test_each_key_of_uv_has_a_sample(pypi, tmp_path):
    # These samples are held back, to show that the search finds a key in each kind of table.
    held_back = {"add-bounds", "index.hash-algorithm", "sources.*.tag"}
    samples = [s for s in SAMPLES if not any(f"{k.split('.')[-1]} =" in s for k in held_back)]
    missing = keys_without_sample(Uv(tmp_path / "project", pypi.url), samples)
    assert missing >= held_back
    assert not missing - held_back, "uv has these keys, so give each a line in uv_settings.txt"
