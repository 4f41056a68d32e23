"""An operation fetches only the documents that its fields need, each once."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.gateways import wait_until
from tests.support.indexes import build, metadata_text, release, sdist, wheel
from tests.support.standin import json_resource

PROJECT = "/pypi/lib/json"
BUILDS = "/project/lib/json/"


@pytest.fixture(autouse=True)
def _published(pypi, piwheels):
    provenance = "/integrity/lib/2.0/lib-2.0-py3-none-any.whl/provenance"
    pypi.routes[provenance] = json_resource(
        {"attestation_bundles": [{"publisher": {"kind": "GitHub"}}]}
    )
    own = wheel(metadata=metadata_text("lib", "2.0", "own>=1"), provenance=pypi.url + provenance)
    advisory = {"id": "PYSEC-1"}
    pypi.publish(
        "lib",
        {
            "0.9": release(files=[]),
            "1.0": release(sdist(), yanked=True, requires_dist=["old"], vulnerabilities=[advisory]),
            "2.0": release(own, requires_dist=["new"], license="MIT License"),
        },
    )
    piwheels.publish("lib", {"2.0": build()})


def test_the_latest_release_needs_the_project_document_alone(gateway, pypi, piwheels):
    fields = (
        "summary licenseName latestRelease { version dependencies { name } "
        "vulnerabilities { url } }"
    )
    assert gateway.package("lib", fields) == {
        "summary": "lib 2.0 in a line",
        "licenseName": "MIT",
        "latestRelease": {
            "version": "2.0",
            "dependencies": [{"name": "new"}],
            "vulnerabilities": [],
        },
    }
    assert (pypi.paths, piwheels.paths) == ([PROJECT], [])


def test_pypis_files_dates_and_yanks_need_the_same_one(gateway, pypi, piwheels):
    fields = (
        "releases(source: PYPI) { nodes { id publishedAt isYanked files(source: PYPI) { kind } } }"
    )
    nodes = gateway.package("lib", fields)["releases"]["nodes"]
    assert [(n["publishedAt"], n["isYanked"], n["files"]) for n in nodes] == [
        ("2024-01-01T00:00:00+00:00", False, [{"kind": "WHEEL"}]),
        ("2024-01-01T00:00:00+00:00", True, [{"kind": "SDIST"}]),
        (None, None, []),
    ]
    assert (pypi.paths, piwheels.paths) == ([PROJECT], [])


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ('{ package(name: "lib") { releases { totalCount } } }', "3"),
        ('{ package(name: "lib") { latestRelease { files { source } } } }', "PIWHEELS"),
        ('{ package(name: "lib") { latestRelease { sources } } }', "PIWHEELS"),
        ('{ package(name: "lib") { sourceReports { state } } }', "FRESH"),
        ('{ packages(names: ["lib"]) { ...F } } fragment F on Package { piwheelsUrl }', "https"),
        ('{ release(name: "lib", version: "2") { piwheelsBuildState } }', "BUILT"),
        ('{ node(id: "UGFja2FnZTpsaWI") { ... on Package { piwheelsUrl } } }', "https"),
        (
            '{ _entities(representations: [{__typename: "Package", name: "lib"}])'
            "{ ... on Package { latestRelease { sources } } } }",
            "PIWHEELS",
        ),
    ],
)
def test_both_sources_are_asked_at_the_same_time(gateway, pypi, piwheels, query, expected):
    with ThreadPoolExecutor() as threads:
        with pypi.holding(), piwheels.holding():
            answer = threads.submit(gateway.data, query)
            wait_until(lambda: pypi.paths and piwheels.paths, 5)
        assert expected in str(answer.result())
    assert (pypi.paths, piwheels.paths) == ([PROJECT], [BUILDS])


def test_a_skipped_field_fetches_nothing(gateway, piwheels):
    query = 'query($on: Boolean!) { package(name: "lib") { name piwheelsUrl @include(if: $on) } }'
    assert gateway.data(query, on=False) == {"package": {"name": "lib"}}
    assert piwheels.paths == []


def test_an_older_release_needs_its_own_document(gateway, pypi, piwheels):
    fields = 'release(version: "1.0") { summary dependencyNames vulnerabilities { advisoryId } }'
    assert gateway.package("lib", fields)["release"] == {
        "summary": "lib 1.0 in a line",
        "dependencyNames": ["old"],
        "vulnerabilities": [{"advisoryId": "PYSEC-1"}],
    }
    assert (pypi.paths, piwheels.paths) == ([PROJECT, "/pypi/lib/1.0/json"], [])


def test_a_files_dependencies_need_its_metadata(gateway, pypi, piwheels):
    found = gateway.package(
        "lib", "latestRelease { files(source: PYPI) { dependencies { name } } }"
    )
    assert found["latestRelease"]["files"] == [{"dependencies": [{"name": "own"}]}]
    assert pypi.paths == [PROJECT, "/files/lib-2.0-py3-none-any.whl.metadata"]
    assert piwheels.paths == []


def test_status_needs_the_simple_page_and_provenance_what_that_names(gateway, pypi, piwheels):
    assert gateway.package("lib", "status") == {"status": "ACTIVE"}
    assert sorted(pypi.paths) == [PROJECT, "/simple/lib/"]
    pypi.forget_requests()
    fields = "latestRelease { files(source: PYPI) { provenance { publishers { kind } } } }"
    [file] = gateway.package("lib", fields)["latestRelease"]["files"]
    assert file["provenance"] == {"publishers": [{"kind": "GitHub"}]}
    assert [path.split("/")[1] for path in pypi.paths] == ["integrity"]
    assert piwheels.paths == []


def test_each_document_is_fetched_once_even_when_nothing_can_be_cached(start, pypi):
    gateway = start(cache_size=0, ttl=0)
    aliases = " ".join(f'a{i}: package(name: "LIB") {{ summary }}' for i in range(50))
    assert len(gateway.data(f"{{ {aliases} }}")) == 50
    assert pypi.paths == [PROJECT]
