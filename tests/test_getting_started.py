"""The first page's queries and commands answer from the sample snapshot as it says they do."""

import re
import shlex
from pathlib import Path

import pytest

from tests.support.gateways import codes, run_command, serving
from wheelgraph import Settings, create_app

ROOT = Path(__file__).parents[1]
PAGE = (ROOT / "docs/getting-started.md").read_text()
FIRST, OWN = re.findall(r"```graphql\n(.*?)```", PAGE, re.S)
COMMANDS = re.findall(r"^wheelgraph (.*)", PAGE, re.M)
SEEN = {
    "show": "demo-units 1.1.0",
    "resolve": "sudo apt install",
    "upgrade": "1 fixed",
    "query": '"summary": "Made up',
}


@pytest.fixture(scope="module")
def sample():
    with serving(create_app(Settings(snapshot=ROOT / "examples/snapshot"))) as gateway:
        yield gateway


def test_the_first_query_gives_the_version_that_the_page_names(sample):
    assert f"`{sample.data(FIRST)['package']['latestRelease']['version']}`" in PAGE


def test_the_second_query_reaches_licences_and_vulnerabilities(sample):
    needed = [each["package"] for each in sample.data(OWN)["package"]["dependencies"]]
    assert all(package["licenseName"] for package in needed)
    assert any(package["advisories"] for package in needed)


def test_a_missing_package_differs_from_one_that_the_sample_lacks(sample):
    assert sample.ask(OWN, name="demo-missing") == {"data": {"package": None}}
    response = sample.ask(OWN, name="flask")
    assert response["data"] == {"package": None}
    assert codes(response) == ["UPSTREAM_UNAVAILABLE"]


@pytest.mark.parametrize(("command", "name"), [*zip(COMMANDS, SEEN, strict=True)], ids=list(SEEN))
def test_a_command_answers(command, name):
    [(variable, value)] = re.findall(r"^export (\w+)=(.*)", PAGE, re.M)
    result = run_command(*shlex.split(command), env={variable: value}, cwd=ROOT)
    assert result.returncode == 0, result.stderr
    assert SEEN[name] in result.stdout
