"""The code in these guides is the code that tests/interop runs."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^(?:<!-- file: (\S+) -->\n)?```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("guide", ["front-ends.md", "federation.md"])
def test_each_snippet_is_a_whole_file_as_it_stands(guide):
    blocks = BLOCK.findall((ROOT / "docs" / guide).read_text())
    snippets = [(path, code) for path, language, code in blocks if language != "sh"]
    assert len(snippets) > 3
    for path, code in snippets:
        assert path, f"no `<!-- file: PATH -->` line before:\n{code}"
        assert code == (ROOT / path).read_text(), path


def test_the_script_for_pandas_is_the_tested_one():
    blocks = BLOCK.findall((ROOT / "docs/packages.md").read_text())
    [(path, code)] = [(path, code) for path, language, code in blocks if language == "python"]
    assert code == (ROOT / path).read_text()


def test_the_clients_that_follow_releases_are_the_tested_ones():
    section = (ROOT / "docs/front-ends.md").read_text().split("\n## Live releases\n")[1]
    clients = [(path, code) for path, language, code in BLOCK.findall(section) if language == "js"]
    assert [code for _, code in clients] == [(ROOT / path).read_text() for path, _ in clients] != []
