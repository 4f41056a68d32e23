"""The recipes in the docs answer from the sample snapshot, and their links carry the same text."""

import json
import re
import shlex
from pathlib import Path
from urllib.parse import quote

import pytest

from tests.support.gateways import run_command, serving
from wheelgraph import Settings, create_app

ROOT = Path(__file__).parents[1]
PAGE = (ROOT / "docs/packages.md").read_text().split("\n## Recipes\n")[1]
RECIPES = re.findall(
    r"^### (.*?)\n.*?GraphiQL\]\[(\d+)\].*?```graphql\n(.*?)\n```", PAGE, re.S | re.M
)
UPGRADING = (ROOT / "docs/upgrading.md").read_text()
SEEN = {
    "Readiness for a new Python": '"hasBinaryWheel":true',
    "Licences in a tree": '"name":"MIT"',
    "Which of our dependencies are abandoned": '"isArchived":true,"lastPushedAt":"2024-',
    "Who has this CVE": '["1.0.0"]}]},"greenhouse":{"fixedRelease":{"version":"1.1.0"}}',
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


def test_the_sample_projects_upgrade_is_as_shown():
    [(command, shown)] = re.findall(r"```console\n\$ wheelgraph (.*?)\n(.*?)```", UPGRADING, re.S)
    done = run_command(*shlex.split(command), cwd=ROOT)
    assert (done.returncode, done.stdout) == (1, shown)


def test_the_query_for_an_upgrade_moves_the_parent_too(sample):
    [query] = re.findall(r"```graphql\n(.*?)```", UPGRADING, re.S)
    changes = sample.data(query)["planUpgrade"]["changes"]
    assert [(each["name"], each["after"]) for each in changes] == [
        ("demo-sensor-kit", "2.0.0"),
        ("demo-units", "1.1.0"),
    ]


def test_graphiql_upgrades_the_sample_project():
    samples = json.loads((ROOT / "schema/examples/sample.json").read_text())
    _comment, pins = (ROOT / "examples/greenhouse/requirements.txt").read_text().split("\n", 1)
    assert samples["12-upgrade"]["text"] == pins
