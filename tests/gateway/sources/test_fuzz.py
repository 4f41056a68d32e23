"""Whatever a source or a client sends, the answer is sound. See `Bench.ask` for what is checked."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.gateway.sources.fuzzing import (
    METADATA,
    SOUND,
    Bench,
    assert_safe,
    changed,
    fuzz,
    leaves,
    odd_json,
    odd_text,
    places,
    spliced,
)
from tests.support.gateways import codes
from wheelgraph import Settings
from wheelgraph.sources.registry import Registry
from wheelgraph.sources.snapshot import save_document
from wheelgraph.transport.messages import FetchResult
from wheelgraph_schema.documents.catalog import PROJECT
from wheelgraph_schema.model.keys import pack
from wheelgraph_schema.model.urls import safe_url

HTML = b"""<html><head><base href="/x/"><meta name="pypi:repository-version" content="1.4"></head>
<a href="demo-1.0-py3-none-any.whl#sha256=00" data-requires-python="&gt;=3.9" data-yanked="Why"
data-core-metadata="true" data-provenance="/p">demo-1.0-py3-none-any.whl</a>
<a href="https://files.example/demo-2.0.tar.gz" data-upload-time="2024-01-01">x</a></html>"""
MARKUP = ["<![", "<!", "<?", "<!--", "&#", "&#x", "</", "<a href=", "<script>", "<base href="]
HEADERS = ["\nRequires-Dist: ", "\nProject-URL: ", "\nDescription: ", "\nContent-Type: ", "=?x?b?"]
HEADERS += ["multipart/mixed; boundary=a", "\n\n--a\n", "\nContent-Transfer-Encoding: base64", "?="]
NODE = "query($id: ID!) { node(id: $id) { id } }"


@pytest.fixture(scope="module")
def bench():
    with Bench() as made:
        yield made


def in_place_of(name, body):
    return {name: body, "project": None} if name == "simple" else {name: body}


def test_the_sound_documents_give_a_whole_answer(bench):
    response = bench.ask()
    assert response.keys() == {"data"}
    assert [len(r["files"]) for r in response["data"]["package"]["releases"]["nodes"]] == [0, 3, 2]


@pytest.mark.parametrize("name", SOUND)
def test_a_value_of_the_wrong_form_is_as_good_as_null_and_loses_no_file(bench, name):
    def answer(path, piece):
        response = bench.ask(**in_place_of(name, changed(SOUND[name], (path, piece))))
        return [found for found in leaves(response) if "fetchedAt" not in found[0]]

    def files(found):
        return {value for path, value in found if path[-1] == "filename" and "files" in path}

    whole = files(leaves(bench.ask(**in_place_of(name, changed(SOUND[name])))))
    by_key = {path[-1]: path for path, _ in leaves(SOUND[name])}
    for number, (key, path) in enumerate(by_key.items()):
        found = answer(path, [b"1e999", b"[[]]", b"-1", b"9" * 30][number % 4])
        # An explicit null says more than an odd value does.
        assert key == "requires_dist" or found == answer(path, b"null"), path
        assert files(found) == whole, path
        assert key == "version" or all(p[0] == "data" for p, _ in found), path


@pytest.mark.parametrize(
    "url", ["javascript:alert(1)", "https://a.example/\"><b x='", "https://me:secret@a.example/"]
)
@pytest.mark.parametrize("is_simple_only", [False, True])
def test_no_address_reaches_a_field_unchecked(bench, url, is_simple_only):
    def with_every_address_replaced(document):
        paths = [p for p, found in leaves(document) if str(found).startswith(("https://", "/"))]
        return changed(document, *((path, json.dumps(url).encode()) for path in paths))

    bodies = {name: with_every_address_replaced(document) for name, document in SOUND.items()}
    bodies["metadata"] = f"{METADATA}Home-page: {url}\nRequires-Dist: a @ {url}\n".encode()
    assert bench.ask(**bodies | ({"project": None} if is_simple_only else {}))["data"]["package"]


@pytest.mark.parametrize("name", SOUND)
@fuzz
@given(data=st.data())
def test_odd_values(bench, name, data):
    paths = st.sampled_from([path for path, _ in places(SOUND[name])])
    changes = data.draw(st.lists(st.tuples(paths, odd_json), min_size=1, max_size=6))
    bench.ask(**in_place_of(name, changed(SOUND[name], *changes)))


@pytest.mark.parametrize("name", ["project", "simple", "piwheels"])
@fuzz
@given(version=odd_text, tags=odd_text)
def test_odd_versions_and_file_names_have_ids_that_find_them(bench, name, version, tags):
    text = json.dumps(SOUND[name]).replace("2.0", json.dumps(version)[1:-1])
    bodies = in_place_of(name, text.replace("py3-none", json.dumps(tags)[1:-1]).encode())
    for path, value in leaves(bench.ask(**bodies)["data"]):
        if path[-1] == "id":
            assert bench.ask(NODE, {"id": value}, **bodies)["data"] == {"node": {"id": value}}


@pytest.mark.parametrize("name", SOUND)
@fuzz
@given(data=st.data())
def test_damaged_json(bench, name, data):
    bench.ask(**in_place_of(name, data.draw(spliced(json.dumps(SOUND[name]).encode()))))


@fuzz
@given(page=spliced(HTML, odd_text | st.sampled_from(MARKUP)))
def test_damaged_html(bench, page):
    bench.ask(project=None, simple=page)


@fuzz
@given(body=spliced(METADATA.encode(), odd_text | st.sampled_from(HEADERS)))
def test_damaged_metadata(bench, body):
    bench.ask(project=None, metadata=body)


@pytest.fixture(scope="module")
def snapshot(tmp_path_factory):
    folder = tmp_path_factory.mktemp("snapshot")
    (folder / "snapshot.json").write_text('{"format": 1}')
    reply = FetchResult(200, "https://index.example/", json.dumps(SOUND["project"]).encode())
    save_document(folder, Registry(Settings()).key(PROJECT, "demo"), reply)
    file = folder / "pypi" / "demo" / "project.json"
    with Bench(snapshot=folder) as made:
        yield made, file, json.loads(file.read_bytes())


@fuzz
@given(
    key=st.sampled_from(["status", "savedAt", "url", "isSimplePage", "json", "text", "base64"]),
    piece=odd_json,
)
def test_damaged_snapshots(snapshot, key, piece):
    bench, file, saved = snapshot
    file.write_bytes(changed(saved, ((key,), piece)))
    bench.ask()


@pytest.mark.parametrize("date", ["0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59-23:59"])
def test_a_snapshot_dated_beyond_the_calendar_is_damaged(snapshot, date):
    bench, file, saved = snapshot
    file.write_text(json.dumps(saved | {"savedAt": date}))
    assert "is damaged" in json.dumps(bench.ask())


_PARTS = ["Package", "Release", "File", "version", "published", "demo", "1.0", "PYPI", "exact"]
tokens = odd_text | st.lists(st.sampled_from(_PARTS) | odd_text, max_size=5).map(
    lambda parts: pack(":".join(parts).encode(errors="replace").decode())
)
keys = tokens | st.builds(
    lambda head, tail: pack(head + tail.encode(errors="replace").decode()),
    st.sampled_from(["Release:demo:", "File:demo:1:PYPI:", "version:", "published:1.0:"]),
    odd_text,
)
purls = st.builds(
    str.__add__,
    st.sampled_from(["", "pkg:pypi/", "pkg:pypi/demo@", "pkg:pypi/demo@1.0?repository_url="]),
    odd_text,
)


@fuzz
@given(key=keys, purl=purls)
def test_odd_cursors_ids_and_purls(bench, key, purl):
    query = """query($key: String!, $id: ID!, $purl: String!, $keys: [_Any!]!) {
        node(id: $id) { id } releaseByPurl(purl: $purl) { id purl }
        _entities(representations: $keys) {
            ... on Node { id } ... on File { abiTags release { id purl summary } } }
        package(name: "demo") {
            a: releases(after: $key) { totalCount edges { cursor } }
            b: releases(before: $key, orderBy: PUBLISHED_DESC) { edges { cursor } } } }"""
    entities = [{"__typename": "File", "id": key}, {"__typename": "Release", "purl": purl}]
    response = bench.ask(query, {"key": key, "id": key, "purl": purl, "keys": entities})
    assert set(codes(response)) <= {"BAD_USER_INPUT"}
    assert response["data"]["package"] is not None


@fuzz
@given(
    text=st.builds(str.__add__, st.sampled_from(["", "http://", "https://a.example"]), odd_text),
    base=st.sampled_from([None, "https://me:secret@index.example/simple/demo/"]),
)
def test_an_address_is_safe_or_absent(text, base):
    url = safe_url(text, base)
    if url is not None:
        assert_safe(url)
        assert re.match("https?://", url)
        assert safe_url(url) == url
