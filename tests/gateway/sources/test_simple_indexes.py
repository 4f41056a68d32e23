"""Indexes other than PyPI: under a prefix, or with only the Simple API."""

import json
from html import escape

import pytest

from tests.gateway.sources.asking import failure, is_served, publish_many
from tests.support.gateways import codes
from tests.support.indexes import SIMPLE_JSON, metadata_text, release, sdist, sha256, wheel
from tests.support.standin import Resource, json_resource

pytestmark = pytest.mark.usefixtures("quick_retries")

VERSIONS = "releases(source: PYPI) { nodes { version } }"
METADATA = metadata_text("Demo", "2.0", "idna>=3", summary="From the wheel", author="Ann")


def html(body):
    return Resource(body.encode(), "text/html")


def as_html(page):
    def link(file):
        offer, yank = file["core-metadata"], file["yanked"]
        attributes = {
            "href": f"{file['url']}#sha256={file['hashes']['sha256']}",
            "data-requires-python": file["requires-python"],
            "data-core-metadata": f"sha256={offer['sha256']}" if offer else None,
            "data-yanked": "" if yank is True else yank or None,
        }
        text = " ".join(f'{k}="{escape(v)}"' for k, v in attributes.items() if v is not None)
        return f"<a {text}>{file['filename']}</a><br>"

    return html(f'<html><body><a href="../">..</a>{"".join(map(link, page["files"]))}</body>')


def keep_only_simple(index, form="json", under="/simple/"):
    """Leaves what a private index has: pages with no serial, and files."""
    routes = {path: found for path, found in index.routes.items() if path.startswith("/files/")}
    for path, found in index.routes.items():
        if path.startswith("/simple/"):
            page = json.loads(found.body) | {"meta": {"api-version": "1.1"}, "project-status": None}
            served = json_resource(page, SIMPLE_JSON) if form == "json" else as_html(page)
            routes[path.replace("/simple/", under)] = served
    index.routes = routes


def versions(gateway, name="demo"):
    return [node["version"] for node in gateway.package(name, VERSIONS)["releases"]["nodes"]]


@pytest.fixture(params=["json", "html"])
def form(request, pypi):
    releases = {
        "1.0": release(sdist()),
        "1.10": release(wheel()),
        "2.0": release(wheel(metadata=METADATA), sdist(), requires_python=">=3.9"),
        "2.1": release(yanked="Broke <everything>"),
        "3.0rc1": release(yanked=True),
    }
    pypi.publish("demo", releases)
    keep_only_simple(pypi, request.param)
    return request.param


def test_releases_and_files_come_from_the_page(gateway, pypi, form):
    assert versions(gateway) == ["3.0rc1", "2.1", "2.0", "1.10", "1.0"]
    package = gateway.package(
        "demo",
        """yanked: release(version: "2.1") { isYanked yankedReason }
        latestRelease { version requiresPython files(source: PYPI) { kind url sha256 size } }""",
    )
    assert package["yanked"] == {"isYanked": True, "yankedReason": "Broke <everything>"}
    assert package["latestRelease"] == {
        "version": "2.0",
        "requiresPython": ">=3.9",
        "files": [
            {
                "kind": kind,
                "url": f"{pypi.url}/files/{name}",
                "sha256": sha256(name),
                "size": 1000 if form == "json" else None,
            }
            for kind, name in [("WHEEL", "demo-2.0-py3-none-any.whl"), ("SDIST", "demo-2.0.tar.gz")]
        ],
    }
    assert pypi.paths == ["/pypi/demo/json", "/simple/demo/"]


def test_metadata_comes_from_beside_a_wheel(gateway, pypi, form):
    assert gateway.package("demo", "summary authors { name } dependencies { requirement }") == {
        "summary": "From the wheel",
        "authors": [{"name": "Ann"}],
        "dependencies": [{"requirement": "idna>=3"}],
    }
    assert pypi.paths[2:] == ["/files/demo-2.0-py3-none-any.whl.metadata"]


def test_what_only_the_json_api_knows_is_null(gateway, form):
    package = gateway.package(
        "demo",
        """pypiAccounts { role } organization status pypiSerial pypiUrl
        latestRelease { vulnerabilities { advisoryId } }""",
    )
    assert package.pop("latestRelease") == {"vulnerabilities": None}
    assert set(package.values()) == {None}


@pytest.mark.parametrize("version", ["1.0", "1.10"], ids=["an sdist", "a bare wheel"])
def test_without_metadata_every_list_is_null(gateway, form, version):
    fields = """summary dependencies { name } dependencyNames extras classifiers keywords
        licenseFiles links { url } authors { name } maintainers { name }"""
    found = gateway.package("demo", f'release(version: "{version}") {{ {fields} }}')["release"]
    assert list(found.values()) == [None] * 10


@pytest.mark.parametrize("body", [b'{"info": 3}', b'{"info": {'])
def test_damaged_json_is_an_outage_only_on_a_copy_of_pypi(start, pypi, body):
    pypi.publish("demo")
    pypi.routes["/pypi/demo/json"] = damaged = Resource(body)
    query = '{ package(name: "demo") { latestRelease { version } } }'
    assert codes(start(piwheels_url="off").ask(query)) == ["UPSTREAM_UNAVAILABLE"]
    keep_only_simple(pypi)
    pypi.routes["/pypi/demo/json"] = damaged
    assert versions(start(piwheels_url="off")) == ["1.0"]


def test_an_unknown_package_is_null(gateway, form):
    assert gateway.package("absent", "name") is None


def test_a_page_is_revalidated_by_its_etag(start, pypi, form):
    gateway = start(ttl=0, stale_while_revalidate=0)
    assert versions(gateway) == versions(gateway)
    assert pypi.statuses == [404, 200, 404, 304]


@pytest.mark.parametrize(
    "answer",
    [
        *(400, 401, 403, 405, 406, 500, 501, 503, "garbage", "loop"),
        json_resource({"error": "no such route"}),
        Resource(status=302, headers={"location": "/simple/demo/"}),
    ],
    ids=lambda answer: str(getattr(answer, "status", answer)),
)
def test_the_json_route_may_answer_anything(gateway, pypi, answer):
    pypi.publish("demo")
    keep_only_simple(pypi, "html")
    pypi.fail(answer, "/pypi/")
    # Until one package is found, a 404 from the Simple API may be a wrong address.
    failure(gateway, "absent")
    assert versions(gateway) == ["1.0"]
    assert gateway.package("absent", "name") is None


def test_an_outage_of_pypis_json_api_is_not_taken_for_its_absence(gateway, pypi):
    pypi.publish("demo")
    pypi.fail(503, "/pypi/")
    assert "answered 503" in failure(gateway, "demo")
    assert pypi.paths == ["/pypi/demo/json"] * 3 + ["/simple/demo/"]


def test_the_json_route_is_seldom_tried_once_three_packages_lack_it(gateway, pypi):
    names = publish_many(pypi, 23)
    keep_only_simple(pypi)
    for name in names:
        assert versions(gateway, name) == ["1.0"]
    tried = [path.split("/")[2] for path in pypi.paths if path.startswith("/pypi/")]
    assert tried == ["pkg0", "pkg1", "pkg2", "pkg12", "pkg22"]


def test_a_mirror_with_json_for_some_packages_is_found_out(gateway, pypi):
    own = publish_many(pypi, 4, "own")
    keep_only_simple(pypi)
    copied = publish_many(pypi, 12)
    for name in own[:3] + copied[:9]:
        gateway.package(name, "name")
    for name in [copied[9], own[3], *copied[10:]]:
        found = gateway.package(name, "latestRelease { vulnerabilities { url } }")["latestRelease"]
        assert found["vulnerabilities"] == (None if name in own else [])


def test_projects_with_no_files_do_not_make_pypi_look_simple_only(gateway, pypi):
    for name in "abcd":
        pypi.put_simple(name, {}, "quarantined")
        assert gateway.package(name, "status") == {"status": "QUARANTINED"}
    pypi.publish("demo")
    assert gateway.package("demo", "summary") == {"summary": "demo 1.0 in a line"}


@pytest.mark.parametrize("given", ["/a/b", "/a/b/", "/a/b/simple", "/a/b/simple/"])
def test_a_mirror_may_have_a_prefix(start, pypi, given):
    pypi.publish("demo", ["1.0", "2.0"])
    pypi.routes = {f"/a/b{path}": found for path, found in pypi.routes.items()}
    gateway = start(pypi_url=pypi.url + given)
    assert is_served(gateway, "demo")
    gateway.package("demo", 'status release(version: "1.0") { summary }')
    assert sorted(pypi.paths) == [
        "/a/b/pypi/demo/1.0/json",
        "/a/b/pypi/demo/json",
        "/a/b/simple/demo/",
    ]


@pytest.mark.parametrize(
    ("given", "under"),
    [
        ("/team/dev/+simple/", "/team/dev/+simple/"),
        ("/team/dev", "/team/dev/+simple/"),
        ("/whl/cpu", "/whl/cpu/"),
        ("/", "/"),
    ],
)
def test_pages_are_found_where_pip_would_find_them(start, pypi, given, under):
    publish_many(pypi, 2)
    keep_only_simple(pypi, "html", under)
    gateway = start(pypi_url=pypi.url + given)
    assert gateway.package("absent", "name") is None
    assert versions(gateway, "pkg0") == ["1.0"]
    pypi.forget_requests()
    assert versions(gateway, "pkg1") == ["1.0"]
    assert pypi.paths[1:] == [f"{under}pkg1/"]


def test_a_project_document_with_no_releases_is_completed_from_the_page(gateway, pypi):
    project = pypi.publish("demo", ["1.0", "2.0"])
    del project["releases"]
    pypi.put("demo", project)
    assert gateway.package("demo", "summary") == {"summary": "demo 2.0 in a line"}
    assert pypi.paths == ["/pypi/demo/json"]
    assert versions(gateway) == ["2.0", "1.0"]
    old = gateway.package("demo", 'release(version: "1.0") { summary vulnerabilities { url } }')
    assert old["release"] == {"summary": "demo 1.0 in a line", "vulnerabilities": []}


@pytest.mark.parametrize("fault", [404, 503])
def test_with_neither_list_releases_are_an_error_not_empty(gateway, pypi, fault):
    pypi.put("demo", pypi.publish("demo") | {"releases": None})
    pypi.fail(fault, "/simple/")
    response = gateway.ask(f'{{ package(name: "demo") {{ {VERSIONS} }} }}')
    assert response["data"] == {"package": {"releases": None}}
    assert codes(response) == ["UPSTREAM_UNAVAILABLE"]


@pytest.mark.parametrize(
    "page",
    [
        html("<h1>Please sign in</h1>"),
        html('<a href="/help">Help</a> <a href="/vpn-client-2.1.zip">Get the client</a>'),
        json_resource({"message": "try later"}),
        json_resource({"meta": {"api-version": "2.0"}, "files": []}),
    ],
)
def test_what_is_not_a_page_is_an_outage_not_an_absence(gateway, pypi, page):
    pypi.routes["/simple/demo/"] = page
    failure(gateway, "demo")


def test_a_page_that_lists_nothing_is_an_absence(gateway, pypi):
    pypi.routes["/simple/demo/"] = html("<title>Links for demo</title>")
    assert gateway.package("demo", "name") is None


def test_odd_html_costs_only_what_is_odd(gateway, pypi):
    pypi.routes["/simple/demo/"] = html(
        """<base href="/base/"><![bogus]><A HREF=demo-1.0.zip#md5=0123456789abcdef0123456789abcdef>
        <a href="http://[/demo-1.1.zip">x</a> <a href="javascript:alert(1)">demo-1.2.zip</a>
        <a href="/get?id=7"> demo-1.3.zip </a> <a href="demo-1.4%2Bcpu-py3-none-any.whl">demo-1…</a>
        <a>no address</a> <a href="demo-1.5.zip" data-yanked>"""
    )
    fields = "releases(source: PYPI) { nodes { version files(source: PYPI) { url md5 isYanked } } }"
    nodes = gateway.package("demo", fields)["releases"]["nodes"]
    files = {node["version"]: node["files"][0] for node in nodes}
    assert {version: file["url"] for version, file in files.items()} == {
        "1.0": f"{pypi.url}/base/demo-1.0.zip",
        "1.1": None,
        "1.2": None,
        "1.3": f"{pypi.url}/get?id=7",
        "1.4+cpu": f"{pypi.url}/base/demo-1.4%2Bcpu-py3-none-any.whl",
        "1.5": f"{pypi.url}/base/demo-1.5.zip",
    }
    assert files["1.0"]["md5"] == "0123456789abcdef" * 2
    assert [version for version, file in files.items() if file["isYanked"]] == ["1.5"]


@pytest.mark.parametrize(
    ("filename", "version"),
    [
        ("My.Lib-1.0.0-py3-none-any.whl", "1.0"),
        ("my_lib-1.0-7-cp311-cp311-linux_armv7l.whl", "1.0"),
        ("my-lib-2.0rc1.tar.gz", "2.0rc1"),
        ("my-lib-2004d.tar.bz2", "2004d"),
        ("my-lib-0.1-1.tar.gz", "0.1-1"),
        ("my_lib-0.1_1-py2-none-any.whl", "0.1-1"),
        ("my_lib-0.9-py2.7.egg", "0.9"),
        ("my-lib-0.9.win32-py2.7.exe", "0.9"),
        ("my-lib-0.9.linux-x86_64.tar.gz", "0.9"),
        ("my-lib-1.0-installer.dmg", "1.0"),
    ],
)
def test_a_file_joins_the_release_that_its_name_gives(gateway, pypi, filename, version):
    page = {"versions": ["1.0", "0.1-1"], "files": [{"filename": filename, "url": filename}]}
    pypi.routes["/simple/my-lib/"] = json_resource(page, SIMPLE_JSON)
    package = gateway.package("my-lib", f'release(version: "{version}") {{ files {{ filename }} }}')
    assert package["release"] == {"files": [{"filename": filename}]}


def test_on_pypis_own_page_a_misnamed_file_makes_no_new_release(gateway, pypi):
    misnamed = sdist(filename="demo-1.0.post2.tar.gz")
    pypi.publish("demo", {"0.9": release(), "1.0": release(misnamed), "1.1": release()})
    del pypi.routes["/pypi/demo/json"]
    assert versions(gateway) == ["1.1", "1.0", "0.9"]
    package = gateway.package("demo", 'release(version: "1.0") { files { filename } }')
    assert package["release"] == {"files": [{"filename": "demo-1.0.post2.tar.gz"}]}
