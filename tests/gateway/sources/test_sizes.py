"""--cache-size is memory really held, so a record must not hold more than the cache is told."""

import json

import pytest

from tests.gateway.sources.measuring import measure
from tests.support.indexes import (
    Piwheels,
    PyPI,
    build,
    built_wheel,
    metadata_text,
    release,
    sdist,
    sha256,
    wheel,
)
from wheelgraph import Settings
from wheelgraph.sources.registry import Registry
from wheelgraph.transport.messages import FetchResult
from wheelgraph_schema.documents.catalog import (
    BUILDS,
    PROJECT,
    SIMPLE_PAGE,
    FileDocumentKey,
    VersionKey,
)
from wheelgraph_schema.documents.indexes import DEFAULT_INDEX

FILE = FileDocumentKey("demo", "demo-1-py3-none-any.whl", "https://files.example/x")
VERSIONS = [f"{major}.{minor}.0" for major in range(5) for minor in range(10)]
TAGS = [f"cp3{n}-cp3{n}-manylinux_2_17_x86_64.manylinux2014_x86_64" for n in range(9, 14)]
REQUIREMENTS = [
    f'lib{n}>=1.{n},<9; python_version < "3.{n}" and extra == "x{n}"' for n in range(50)
]
ADVISORIES = [
    {"id": f"GHSA-{n}", "aliases": [f"CVE-{n}"], "details": "Bad. " * 200, "fixed_in": ["2.0"]}
    for n in range(30)
]
INFO = {
    "plain": {},
    "a long description with an emoji": {"description": "Words. " * 20_000 + "🎡"},
    "markers": {"requires_dist": REQUIREMENTS},
    "bare requirements": {"requires_dist": [f"lib{n}" for n in range(200)]},
    "keywords": {"keywords": ",".join(f"k{n}" for n in range(2000))},
    "people": {"author_email": ", ".join(f"P{n} <p{n}@acme.example>" for n in range(200))},
    "links": {"project_urls": {f"Link {n}": f"https://acme.example/?{n}" for n in range(100)}},
    "classifiers": {"classifiers": [f"Topic :: Made Up :: {n}" for n in range(200)]},
}


def check(document, body, key="demo"):
    content_type = "application/json" if body.startswith(b"{") else "text/html"
    result = FetchResult(200, "https://index.example/simple/demo/", body, content_type)
    size, held = measure(Registry(Settings()).key(document, key), result)
    assert held <= size <= held * 2 + 1500


@pytest.fixture(scope="module")
def index():
    with PyPI() as pypi:
        yield pypi


@pytest.mark.parametrize(
    "files",
    [[], [sdist()], [wheel(tags, metadata="x", provenance="/p/" + tags) for tags in TAGS]],
    ids=["no files", "an sdist", "wheels"],
)
def test_lists_of_releases(index, files):
    index.publish("demo", {v: release(files=files, requires_python=">=3.9") for v in VERSIONS})
    check(PROJECT, index.routes["/pypi/demo/json"].body)
    check(SIMPLE_PAGE, index.routes["/simple/demo/"].body)


@pytest.mark.parametrize("fragment", ["", f"#sha256={sha256('')}"], ids=["bare", "hashed"])
def test_html_pages(fragment):
    page = "".join(f'<a href="demo-{v}-{t}.whl{fragment}">x</a>' for v in VERSIONS for t in TAGS)
    check(SIMPLE_PAGE, page.encode())


@pytest.mark.parametrize("info", INFO.values(), ids=INFO)
def test_declared_metadata(index, info):
    index.publish("demo", **info)
    check(PROJECT, index.routes["/pypi/demo/json"].body)
    check(
        DEFAULT_INDEX.version, index.routes["/pypi/demo/1.0/json"].body, VersionKey("demo", "1.0")
    )


def test_advisories(index):
    index.publish("demo", {"1.0": release(vulnerabilities=ADVISORIES)})
    check(
        DEFAULT_INDEX.version, index.routes["/pypi/demo/1.0/json"].body, VersionKey("demo", "1.0")
    )


@pytest.mark.parametrize("libraries", [None, 0, 12], ids=["no wheels", "wheels", "apt packages"])
def test_piwheels(libraries):
    needs = {"apt_dependencies": [f"libmade-up{n}" for n in range(libraries or 0)]}
    files = [] if libraries is None else [built_wheel(tags, **needs) for tags in TAGS]
    with Piwheels() as piwheels:
        project = piwheels.publish("demo", {version: build(files=files) for version in VERSIONS})
    check(BUILDS, json.dumps(project).encode())


def test_wheel_metadata():
    text = metadata_text("demo", "1", *REQUIREMENTS) + "\n" + "Words. " * 1000
    check(DEFAULT_INDEX.metadata, text.encode(), FILE)


def test_provenance():
    bundles = [{"publisher": {"kind": "GitHub", "repository": f"a/b{n}"}} for n in range(20)]
    check(DEFAULT_INDEX.provenance, json.dumps({"attestation_bundles": bundles}).encode(), FILE)
