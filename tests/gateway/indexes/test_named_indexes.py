"""A package must come from the index that a file or a caller names for it."""

import json

import pytest

from tests.support.indexes import PyPI, release, wheel
from tests.support.plans import LINUX, publish
from tests.support.projects import gaps, planned, project_audit, project_plan

OWN = '[project]\nname = "mine"\ndependencies = ["billing"]\n'
UV_INDEX = '[[tool.uv.index]]\nname = "corp"\nurl = "CORP/simple"\n'
POETRY_SOURCE = '[[tool.poetry.source]]\nname = "corp"\nurl = "CORP/simple/"\n'
PIPENV = {
    "_meta": {"sources": [{"name": "corp", "url": "CORP/simple"}]},
    "default": {"billing": {"version": "==1.0"}},
}
NAMING_CORP = {
    "a source of uv": OWN + UV_INDEX + 'explicit = true\n[tool.uv.sources]\nbilling.index = "corp"',
    "an index of uv": OWN + UV_INDEX,
    "uv's default": OWN + UV_INDEX + "default = true",
    "a source of Poetry": OWN + POETRY_SOURCE + 'priority = "explicit"\n'
    '[tool.poetry.dependencies]\nbilling.source = "corp"',
    "Poetry's primary": OWN + POETRY_SOURCE,
    "PDM's default": OWN + '[[tool.pdm.source]]\nname = "pypi"\nurl = "CORP/simple"',
    "pip's index": "--index-url CORP/simple\nbilling",
    "pip's extra index": "--extra-index-url CORP/simple\nbilling==1.0",
    "uv.lock": 'version = 1\n[[package]]\nname = "billing"\nversion = "1.0"\n'
    'source.registry = "CORP/simple"',
    "pylock.toml": 'lock-version = "1.0"\n[[packages]]\nname = "billing"\nversion = "1.0"\n'
    'index = "CORP/simple"',
    "Pipfile.lock": json.dumps(PIPENV),
}


@pytest.fixture
def corp(pypi):
    """It has its own billing 1.0. PyPI has a namesake, in that version and a higher one."""
    publish(pypi, "billing", {"1.0": [], "99.0": []})
    with PyPI() as index:
        index.publish("billing", {"1.0": release(wheel("1-py3-none-any"), requires_dist=[])})
        yield index


@pytest.fixture
def routed(start, corp):
    return lambda pattern: start(index={"corp": corp.url}, route={pattern: "corp"})


@pytest.mark.parametrize("text", NAMING_CORP.values(), ids=NAMING_CORP)
def test_a_namesake_from_another_index_is_never_complete(routed, corp, text):
    files = {"file": text.replace("CORP", corp.url)}
    elsewhere, there = routed("acme-*"), routed("billing")
    plan = project_plan(elsewhere, files)
    assert (plan["isComplete"], "--route billing=corp" in plan["notes"][-1]) == (False, True)
    assert [gap[:7] for gap in gaps(project_audit(elsewhere, files, LINUX))] == ["billing"]
    assert planned(project_plan(there, files)) == "billing 1.0"
    assert gaps(project_audit(there, files, LINUX)) == []


def test_a_dependency_is_held_against_the_index_too(pypi, corp, routed):
    publish(corp, "acme-app", {"1.0": ["billing"]})
    files = f"--index-url {corp.url}/simple\nacme-app"
    assert gaps(project_audit(routed("acme-*"), files, LINUX)) == ["billing==99.0"]


def test_what_the_project_takes_from_pypi_must_not_come_from_another_index(pypi, corp, routed):
    gateway = routed("billing")
    for files in (
        f"--index-url {pypi.url}/simple\nbilling",
        {"poetry.lock": 'package = [{ name = "billing", version = "1.0" }]'},
        {"pyproject.toml": OWN + UV_INDEX.replace("CORP", corp.url) + "explicit = true"},
    ):
        assert "but the project takes it from PyPI" in project_plan(gateway, files)["notes"][-1]
    assert pypi.paths == []


def test_an_index_that_lacks_a_package_or_copies_it_leaves_no_doubt(pypi, corp, routed):
    publish(pypi, "public", {"1.0": []})
    for index in (pypi, corp):
        publish(index, "copied", {"1.0": [], "2.0": []})
    gateway = routed("acme-*")
    extra = f"--extra-index-url {corp.url}/simple\npublic\ncopied<2"
    assert planned(project_plan(gateway, extra)) == "copied 1.0, public 1.0"
    assert gaps(project_audit(gateway, extra.replace("extra-", ""), LINUX)) == ["public"]


def test_an_index_that_is_down_leaves_the_doubt(pypi, corp, routed):
    publish(pypi, "public", {"1.0": []})
    corp.fail(403)
    query = """query($text: String!) { auditRequirements(text: $text) { verdict } }"""
    response = routed("acme-*").ask(query, text=f"--extra-index-url {corp.url}\npublic==1.0")
    assert response["data"]["auditRequirements"]["verdict"] == "INCOMPLETE"


def test_a_package_url_that_names_an_index_finds_no_namesake(pypi, corp, routed):
    def found(gateway, index):
        purl = f"pkg:pypi/billing@1.0?repository_url={index.url}/simple"
        query = "query($purl: String!) { releaseByPurl(purl: $purl) { package { indexName } } }"
        release = gateway.data(query, purl=purl)["releaseByPurl"]
        return release and release["package"]

    elsewhere, there = routed("acme-*"), routed("billing")
    assert (found(elsewhere, corp), found(there, pypi)) == (None, None)
    assert found(there, corp) == {"indexName": "corp"}
    assert found(elsewhere, pypi) is not None


def test_a_release_that_only_the_named_index_may_have_is_not_just_missing(routed, corp):
    gateway, files = routed("acme-*"), f"--index-url {corp.url}/simple\nbilling==1.1"
    plan = project_plan(gateway, files)
    assert (plan["isSolved"], "--route billing=corp" in plan["notes"][-1]) == (False, True)
    assert "--route billing=corp" in project_audit(gateway, files)["skipped"][-1]["reason"]
