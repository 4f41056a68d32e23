"""The recipes in the docs answer from the sample snapshot, and their links carry the same text."""

import re
from pathlib import Path
from urllib.parse import quote

import pytest

from tests.support.gateways import serving
from wheelgraph import Settings, create_app

ROOT = Path(__file__).parents[1]
PAGE = (ROOT / "docs/packages.md").read_text().split("\n## Recipes\n")[1]
RECIPES = re.findall(
    r"^### (.*?)\n.*?GraphiQL\]\[(\d+)\].*?```graphql\n(.*?)\n```", PAGE, re.S | re.M
)
SEEN = {
    "Readiness for a new Python": '"hasBinaryWheel":true',
    "Licences in a tree": '"name":"MIT"',
    "Abandoned packages": '"status":"ARCHIVED"',
    "Vulnerable releases by severity": '"severity":"CRITICAL"',
    "Upgrades with a cooldown": '"publishedAt":"202',
    "What changed": '"fixedVulnerabilities":[{',
}


@pytest.fixture(scope="module")
def sample():
    with serving(create_app(Settings(snapshot=ROOT / "examples/snapshot"))) as gateway:
        yield gateway


def test_every_recipe_is_tested():
    assert [title for title, *_ in RECIPES] == [*SEEN] == re.findall(r"^### (.*)", PAGE, re.M)


@pytest.mark.parametrize(("title", "label", "query"), RECIPES, ids=list(SEEN))
def test_a_recipe_answers_through_its_link(sample, title, label, query):
    link = f"/graphql?query={quote(query, safe=':,')}"
    assert f"[{label}]: http://127.0.0.1:{Settings().port}{link}" in PAGE.splitlines()
    response = sample.http.get(sample.root + link)
    assert response.json().keys() == {"data"}
    assert SEEN[title] in response.text
