"""Versions and files that have broken other tools."""

import pytest

from tests.support.gateways import codes
from tests.support.indexes import release, sdist, wheel

PROJECT = "/pypi/lib/json"
BUILDS = "/project/lib/json/"


@pytest.fixture
def ask(gateway, pypi, piwheels):
    """Asks about `lib`, and checks that it took one request to PyPI and at most one to piwheels."""

    def ask_once(fields, uses_piwheels=False):
        found = gateway.package("lib", fields)
        assert (pypi.paths, piwheels.paths) == ([PROJECT], [BUILDS] * uses_piwheels)
        return found

    return ask_once


ASCENDING = "releases(source: PYPI, orderBy: VERSION_ASC) { nodes { version } }"


def versions(package):
    return [node["version"] for node in package["releases"]["nodes"]]


def test_versions_sort_as_versions(ask, pypi):
    pypi.publish("lib", ["0.10.0", "0.18.3", "0.2.0", "0.2.10", "0.2.2"])
    assert versions(ask(ASCENDING)) == ["0.2.0", "0.2.2", "0.2.10", "0.10.0", "0.18.3"]


def test_a_post_release_is_the_latest_and_no_prerelease(ask, pypi, piwheels):
    for index in (pypi, piwheels):
        index.publish("lib", ["3.7.4", "3.7.4.post0"])
    fields = "{ version isPrerelease isLatest }"
    found = ask(f"a: latestRelease {fields} b: latestRelease(source: PIWHEELS) {fields}", True)
    assert (
        found["a"]
        == found["b"]
        == {"version": "3.7.4.post0", "isPrerelease": False, "isLatest": True}
    )


def test_a_version_that_is_not_pep_440_is_listed_found_and_lowest(ask, pypi):
    pypi.publish("lib", ["2024.1", "2004d", "2013b"])
    found = ask(ASCENDING + 'release(version: "2004d") { version }')
    assert versions(found) == ["2004d", "2013b", "2024.1"]
    assert found["release"] == {"version": "2004d"}


def test_an_equal_version_finds_the_release(ask, pypi):
    pypi.publish("lib", ["1.0"])
    assert ask('release(version: " 1.0.0.0.0 ") { version }') == {"release": {"version": "1.0"}}


def test_two_spellings_on_pypi_stay_two_releases(gateway, pypi, piwheels):
    pypi.publish("lib", ["0.12.1", "0.12.01"])
    piwheels.publish("lib", ["0.12.01"])
    nodes = gateway.package("lib", "releases { nodes { id version sources } }")["releases"]["nodes"]
    assert {n["version"]: n["sources"] for n in nodes} == {
        "0.12.1": ["PYPI"],
        "0.12.01": ["PYPI", "PIWHEELS"],
    }
    query = """query($id: ID!, $v: String!) {
      node(id: $id) { ... on Release { version } } release(name: "lib", version: $v) { id } }"""
    for node in nodes:
        assert gateway.data(query, id=node["id"], v=node["version"]) == {
            "node": {"version": node["version"]},
            "release": {"id": node["id"]},
        }


def test_a_yanked_highest_version_is_not_the_latest(ask, pypi):
    pypi.publish("lib", {"1.0": release(), "2.0": release(yanked="broken")})
    assert ask(
        'latestRelease { version } release(version: "2.0") { isYanked yankedReason isLatest }'
    ) == {
        "latestRelease": {"version": "1.0"},
        "release": {"isYanked": True, "yankedReason": "broken", "isLatest": False},
    }


def test_a_version_with_no_files_exists_but_is_never_the_best_match(gateway, pypi):
    pypi.publish("lib", {"1.0": release(), "2.0": release(files=[])}, requires_dist=["lib"])
    fields = """release(version: "2.0") { publishedAt files { size } }
      dependencies { bestMatch { version } }"""
    assert gateway.package("lib", fields) == {
        "release": {"publishedAt": None, "files": []},
        "dependencies": [{"bestMatch": {"version": "1.0"}}],
    }
    assert pypi.paths == [PROJECT]


def test_an_unreadable_requires_python_is_kept_and_excludes_nothing(ask, pypi):
    pypi.publish("lib", {"1.0": release(requires_python=">=3.5.*")})
    target = '{python: "3.12", platform: "win_amd64"}'
    assert ask(f"requiresPython latestRelease(compatibleWith: {target}) {{ version }}") == {
        "requiresPython": ">=3.5.*",
        "latestRelease": {"version": "1.0"},
    }


def test_every_spelling_of_a_name_is_one_package(gateway, pypi):
    pypi.publish("ruamel.yaml")
    query = (
        '{ packages(names: ["ruamel.yaml", "ruamel-yaml", " Ruamel_YAML "]) '
        "{ id name displayName purl } }"
    )
    first, *others = gateway.data(query)["packages"]
    assert others == [first, first]
    assert list(first.values())[1:] == ["ruamel-yaml", "ruamel.yaml", "pkg:pypi/ruamel-yaml"]
    assert pypi.paths == ["/pypi/ruamel-yaml/json"]


def test_odd_file_names_and_sizes(ask, pypi):
    files = [
        wheel(filename="Qt-5.14.0-5.14.0-cp35.cp36.cp37-abi3-manylinux1_x86_64.whl"),
        wheel(filename="simple-0.1_1-py2-none-any.whl", size=2_147_484_000),
        sdist(filename="lib-1.0-py2.7.egg", packagetype="bdist_egg"),
        sdist(filename="lib-1.0-1.noarch.rpm", packagetype="bdist_rpm"),
    ]
    pypi.publish("lib", {"1.0": release(*files)})
    found = ask(
        "latestRelease { files(source: PYPI) { kind size pythonTags abiTags platformTags } }"
    )
    assert [list(file.values()) for file in found["latestRelease"]["files"]] == [
        ["WHEEL", 1000, ["cp35", "cp36", "cp37"], ["abi3"], ["manylinux1_x86_64"]],
        ["OTHER", 1000, [], [], []],
        ["EGG", 1000, [], [], []],
        ["WHEEL", 2_147_484_000, ["py2"], ["none"], ["any"]],
    ]


def test_one_file_name_on_both_sources_is_two_files(ask, gateway, pypi, piwheels):
    for index in (pypi, piwheels):
        index.publish("lib")
    a, b = ask("latestRelease { files { id filename sha256 } }", True)["latestRelease"]["files"]
    assert a["filename"] == b["filename"]
    assert a["sha256"] != b["sha256"]
    query = "query($id: ID!) { node(id: $id) { id ... on File { filename sha256 } } }"
    assert [gateway.data(query, id=file["id"])["node"] for file in (a, b)] == [a, b]


def test_what_pypi_yanked_or_deleted_is_not_the_latest_though_piwheels_has_it(ask, pypi, piwheels):
    pypi.publish("lib", {"1.0": release(), "2.0": release(yanked=True)}, requires_dist=["lib"])
    piwheels.publish("lib", ["1.0", "2.0", "3.0"])
    found = ask(
        """latestRelease { version } dependencies { bestMatch { version } }
        releases(first: 2) { nodes { isYanked isLatest files { source } } }""",
        True,
    )
    assert found["latestRelease"] == found["dependencies"][0]["bestMatch"] == {"version": "1.0"}
    assert [list(node.values()) for node in found["releases"]["nodes"]] == [
        [False, False, [{"source": "PIWHEELS"}]],
        [True, False, [{"source": "PYPI"}, {"source": "PIWHEELS"}]],
    ]


def test_a_document_from_before_yanks_advisories_and_iso_times(ask, pypi):
    file = {"filename": "lib-1.0.zip", "packagetype": "sdist", "upload_time": "2015-02-03T04:05:06"}
    info = {"name": "lib", "version": "1.0", "description": "UNKNOWN", "download_url": "UNKNOWN"}
    pypi.put("lib", {"info": info, "releases": {"1.0": [file | {"md5_digest": "A" * 32}]}})
    fields = """description links { url } pypiSerial latestRelease {
      publishedAt isYanked vulnerabilities { url } files(source: PYPI) { md5 sha256 } }"""
    assert ask(fields) == {
        "description": None,
        "links": [],
        "pypiSerial": None,
        "latestRelease": {
            "publishedAt": "2015-02-03T04:05:06+00:00",
            "isYanked": False,
            "vulnerabilities": None,
            "files": [{"md5": "a" * 32, "sha256": None}],
        },
    }


def test_an_endless_redirect_ends_after_a_few_requests(gateway, pypi):
    pypi.fail("loop")
    assert codes(gateway.ask('{ package(name: "lib") { name } }')) == ["UPSTREAM_UNAVAILABLE"]
    assert 2 <= len(pypi.paths) <= 10


def test_a_dropped_connection_is_survived(gateway, pypi):
    pypi.publish("lib")
    pypi.fail("drop", times=1)
    assert gateway.package("lib", "name") == {"name": "lib"}
    assert pypi.paths == [PROJECT, PROJECT]


def test_releases_are_found_by_purl_in_any_spelling(gateway, pypi):
    pypi.publish("my.lib", ["1!2.0+local"])
    query = "query($purl: String!) { releaseByPurl(purl: $purl) { purl } }"
    for purl in ("pkg:pypi/My_Lib@1!2.0+local", "PKG://PyPI/my-lib@1%212%2Blocal?file_name=x#sub"):
        found = gateway.data(query, purl=purl)["releaseByPurl"]
        assert found == {"purl": "pkg:pypi/my-lib@1%212.0%2Blocal"}
    elsewhere = "pkg:pypi/other@1?repository_url=https://elsewhere.example/simple"
    assert gateway.data(query, purl=elsewhere) == {"releaseByPurl": None}
    assert pypi.paths == ["/pypi/my-lib/json"]
