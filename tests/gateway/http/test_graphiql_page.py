"""What the page holds and serves. tests/interop/clients opens it in a browser."""

import json
import re
from pathlib import Path

import pytest

from tests.support.gateways import serving
from tests.support.indexes import build, built_wheel, release, wheel
from tests.support.osv import affected, record
from tests.support.outside import Ecosystems, Pypistats, Ranking
from tests.support.streams import EventStream
from wheelgraph import Settings, create_app
from wheelgraph.http.pages import graphiql

ROOT = Path(__file__).parents[3]
EXAMPLES = sorted(ROOT.glob("schema/examples/*.graphql"))
SAMPLE = ROOT / "examples/snapshot"
MUST_NOT_BE_EMPTY = [
    "isSolved",
    "entries",
    "nodes",
    "vulnerableCount",
    "vulnerabilities",
    "dependencies",
    "affectedPackages",
]


def page_of(gateway):
    return gateway.http.get(gateway.url, headers={"accept": "text/html"})


def examples_of(gateway):
    config = re.search(r'type="application/json">(.*?)</script>', page_of(gateway).text)
    return json.loads(config[1])["examples"]


def assert_useful(gateway, example):
    if "\nsubscription " in example:
        with EventStream(gateway, example) as stream:
            assert stream.is_open
        return
    for name, found in gateway.data(example).items():
        assert found, name
        answer = found[0] if isinstance(found, list) else found
        assert {key for key, value in answer.items() if value is None} <= {"explanation"}
        for key in MUST_NOT_BE_EMPTY:
            assert answer.get(key, True), answer


@pytest.mark.parametrize("flags", [{}, {"type_prefix": "Py", "no_node_field": True}])
def test_every_example_answers_from_the_sample_snapshot(flags):
    with serving(create_app(Settings(snapshot=SAMPLE, **flags))) as gateway:
        examples = examples_of(gateway)
        assert len(examples) == len(EXAMPLES) > 4
        for example in examples:
            assert example.startswith("# ")
            assert_useful(gateway, example)


@pytest.fixture
def gateway_with_all_sources(start, osv):
    with Ranking() as ranking, Pypistats() as pypistats, Ecosystems() as ecosystems:
        ranking.publish({"flask": 2, "yaml-parser": 1})
        pypistats.publish("flask")
        ecosystems.publish("flask")
        entry = affected("introduced 0", name="numpy")
        osv.publish("numpy", record("CVE-2024-3772", entry, rating="HIGH", summary="Made up."))
        urls = {"pypistats_url": pypistats.url, "ecosystems_url": ecosystems.url}
        yield start(ranking_url=ranking.file_url, osv_url=osv.url, **urls)


def test_other_gateways_show_the_examples_as_written(gateway_with_all_sources, pypi, piwheels):
    gateway = gateway_with_all_sources
    advisory = {
        "id": "PYSEC-1",
        "aliases": [],
        "details": "A vulnerability.",
        "fixed_in": ["3.1.3"],
    }
    info = {"license_expression": "MIT", "project_urls": {"Source": "https://github.com/a/b"}}
    for name in ("requests", "flask", "numpy", "pillow", "gpiozero"):
        pypi.publish(name, {"2.31.0": release(wheel())}, requires_dist=["jinja2"], **info)
        piwheels.publish(name, {"2.31.0": build(built_wheel())})
    pypi.publish("jinja2", {"3.1.2": release(vulnerabilities=[advisory]), "3.1.3": release()})
    pypi.announce("jinja2 3.1.3")
    pypi.put_names(["flask", "yaml-parser"])

    assert examples_of(gateway) == [path.read_text() for path in EXAMPLES]
    for example in examples_of(gateway):
        assert_useful(gateway, example)


def test_the_page_never_repeats_its_address(gateway):
    link = {"query": "</script><script>alert(1)</script>"}
    linked = gateway.http.get(gateway.url, params=link, headers={"accept": "text/html"})
    assert linked.text == page_of(gateway).text
    assert "default-src 'none'" in linked.headers["content-security-policy"]


def test_the_pages_own_files_are_served_compressed_and_for_keeps(gateway):
    addresses = re.findall(r'"(graphql/static/[^"]+\?v=\w+)"', page_of(gateway).text)
    assert len(addresses) == 2
    for address in addresses:
        served = gateway.http.get(f"{gateway.root}/{address}")
        assert served.content == (graphiql.STATIC / served.url.path.split("/")[-1]).read_bytes()
        assert served.headers["content-encoding"] == "gzip"
        assert "immutable" in served.headers["cache-control"]
        plain = gateway.http.get(served.url, headers={"accept-encoding": "identity"})
        assert "content-encoding" not in plain.headers


@pytest.mark.parametrize("name", ["", "libraries.json", "%2e%2e/graphiql.py", "a%00b", "vendor"])
def test_nothing_else_is_served(gateway, name):
    assert gateway.http.get(f"{gateway.url}/static/{name}").status_code == 404


def test_with_any_file_missing_all_come_from_the_cdn_with_hashes(start, monkeypatch, tmp_path):
    present = tmp_path / "react@18.3.1/umd/react.production.min.js"
    present.parent.mkdir(parents=True)
    present.touch()
    monkeypatch.setattr(graphiql, "VENDOR", tmp_path)
    page = page_of(start())
    outside = re.findall(r'(?:src|href)="(https:[^"]+)"( integrity="sha384-)?', page.text)
    assert len(outside) == 6
    for url, integrity in outside:
        assert integrity
        assert url in page.headers["content-security-policy"].replace(";", "").split()


def test_the_page_names_the_locked_versions():
    locked = json.loads((ROOT / "gateway/graphiql/package-lock.json").read_text())["packages"]
    named = json.loads((graphiql.STATIC / "libraries.json").read_text())
    assert {each["name"]: each["version"] for each in named} == {
        name: locked[f"node_modules/{name}"]["version"] for name in locked[""]["dependencies"]
    }


def test_the_explorer_is_served_under_a_strict_policy(gateway):
    page = gateway.http.get(f"{gateway.root}/explore?q=a", follow_redirects=True)
    assert str(page.url) == f"{gateway.root}/explore/?q=a"
    assert "script-src 'self';" in page.headers["content-security-policy"]
    assert "unsafe" not in page.headers["content-security-policy"]
    for path in re.findall(r'"(files/[^"]+)"', page.text):
        assert gateway.http.get(page.url.join(path)).headers["cache-control"] == "no-cache"
    assert gateway.http.get(page.url.join("files/%2e%2e/__init__.py")).status_code == 404
