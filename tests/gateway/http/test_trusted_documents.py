"""Trusted documents, `--only-trusted` and `--no-pages`."""

import hashlib
import json

import pytest

from tests.support.gateways import codes, run_command, serving_process
from tests.support.parts import Parts, merged
from tests.support.streams import RELEASES, TRANSPORTS, Socket, wait_for_subscribers
from wheelgraph import Settings, create_app

NAME = "query Name($name: String!) { package(name: $name) { name } }"
DEFERRED = 'query Later { package(name: "lib") { ... @defer { name } } }'
OTHER = "{ __typename }"
LIB = {"variables": {"name": "lib"}}
ANSWER = {"data": {"package": {"name": "lib"}}}


def sha256(text):
    return hashlib.sha256(text.encode()).hexdigest()


def apollo(id):
    return {"extensions": {"persistedQuery": {"version": 1, "sha256Hash": id}}}


@pytest.fixture
def manifest(tmp_path, pypi):
    pypi.publish("lib")

    def write(content, name="manifest.json", encoding="utf-8"):
        text = content if isinstance(content, str) else json.dumps(content)
        (tmp_path / name).write_text(text, encoding)
        return tmp_path / name

    return write


@pytest.fixture
def strict(start, manifest, pypi):
    pypi.announce("earlier 1.0")
    listed = manifest({"name": NAME, "live": RELEASES, "later": DEFERRED})
    return start(trusted_documents=[listed], only_trusted=True, feed_interval=0.02)


def get(gateway, body):
    params = {key: json.dumps(it) if isinstance(it, dict) else it for key, it in body.items()}
    return gateway.http.get(gateway.url, params=params)


@pytest.mark.parametrize("only_trusted", [False, True])
def test_each_kind_of_id_is_found_in_each_way(start, manifest, only_trusted):
    operations = [{"id": "apollo", "body": NAME, "name": "Name", "type": "query"}]
    manifests = [
        manifest({"format": "apollo-persisted-query-manifest", "operations": operations}),
        manifest({"0" * 32: NAME, "operations": NAME}, "relay.json", "utf-8-sig"),
        manifest({"sha256:" + "a" * 64: NAME}, "codegen.json", "utf-16"),
    ]
    gateway = start(trusted_documents=manifests, only_trusted=only_trusted)
    ids = ["apollo", "0" * 32, "operations", "sha256:" + "a" * 64, "a" * 64, sha256(NAME)]
    for id in [*ids, f"sha256:{sha256(NAME)}"]:
        for body in (
            {"documentId": id, **LIB},
            apollo(id) | LIB,
            apollo(id) | LIB | {"query": NAME},
        ):
            assert gateway.post(body).json() == get(gateway, body).json() == ANSWER
            assert gateway.post([body]).json() == [ANSWER]
    assert "max-age" in get(gateway, {"documentId": "apollo", **LIB}).headers["cache-control"]
    for id in ("0" * 31, "b" * 64):
        for body in ({"documentId": id}, apollo(id)):
            assert codes(gateway.post(body).json()) == ["PERSISTED_QUERY_NOT_FOUND"]


def test_other_texts_still_run_by_default(start, manifest):
    gateway = start(trusted_documents=[manifest({"name": NAME})])
    for body in (
        {"query": OTHER},
        {"query": OTHER, **apollo(sha256(OTHER))},
        apollo(sha256(OTHER)),
    ):
        assert gateway.post(body).json() == {"data": {"__typename": "Query"}}
    assert gateway.http.get(f"{gateway.root}/explore/").status_code == 200


def test_no_other_text_runs_by_any_route(strict, pypi):
    for text in (OTHER, NAME + " ", "{ __schema { types { name } } }", "{ _service { sdl } }", "{"):
        for body in ({}, {"documentId": "name"}, apollo(sha256(text))):
            body = {"query": text, **LIB, **body}
            refused, allowed = strict.post([body, {"query": NAME, **LIB}]).json()
            assert allowed == ANSWER
            for response in (strict.post(body).json(), get(strict, body).json(), refused):
                assert (codes(response), response.keys()) == (["QUERY_NOT_TRUSTED"], {"errors"})
        assert codes(strict.post(apollo(sha256(text))).json()) == ["PERSISTED_QUERY_NOT_FOUND"]
    assert codes(strict.post({"query": OTHER, **apollo("name")}).json()) == ["BAD_REQUEST"]
    for transport in TRANSPORTS:
        for text in (OTHER, "subscription { releasePublished { version } }"):
            with transport(strict, text) as stream:
                assert stream.problem()["code"] == "QUERY_NOT_TRUSTED"


def test_trusted_ones_run_by_every_route(strict, pypi):
    with Parts(strict, DEFERRED) as parts:
        assert merged(parts.rest()) == ANSWER
    with Socket(strict).initialize() as socket, TRANSPORTS[0](strict) as events:
        socket.send("subscribe", id="1", payload={"query": "", "documentId": "live"})
        wait_for_subscribers(strict, 2)
        pypi.announce("lib 2.0")
        assert events.titles(1) == ["lib 2.0"]
        assert socket.receive()["payload"]["data"]["releasePublished"]["version"] == "2.0"


def test_a_text_that_another_replica_stored_does_not_run(start, manifest, tmp_path, caplog):
    shared = {"cache_dir": tmp_path / "cache"}
    start(**shared).post({"query": OTHER, **apollo(sha256(OTHER))})
    assert "data" in start(**shared).post(apollo(sha256(OTHER))).json()
    strict = start(**shared, trusted_documents=[manifest({})], only_trusted=True)
    assert "No query can run" in caplog.text
    assert codes(strict.post(apollo(sha256(OTHER))).json()) == ["PERSISTED_QUERY_NOT_FOUND"]


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (
            {"a": "query Old { gone }", "b": NAME, "c": "query Older { lost }"},
            "operation Old with the id 'a' .* field 'gone'.*\n.* Older .* field 'lost'",
        ),
        (
            {
                "operations": [
                    {"id": "c", "body": "fragment F on Query { gone } query Old { ...F }"}
                ]
            },
            "operation Old with the id 'c' .* field 'gone'",
        ),
        ({"d": "{"}, "'d' cannot run: Syntax Error"),
        ({"e": OTHER + " " * 200_000}, "'e' .* --max-query-size"),
        ({"f": NAME, "sha256:f": OTHER}, "'sha256:f' stands for two different texts"),
        ({"operations": [{"id": "g"}]}, "not a manifest .* `body`"),
        ({"name": "app", "private": True}, "not a manifest"),
        ([NAME], "not a manifest"),
        ("", "not a manifest"),
    ],
)
def test_a_manifest_that_does_not_fit_stops_start_up(manifest, content, problem):
    with pytest.raises(ValueError, match=f"--trusted-documents: .*manifest.json: .*{problem}"):
        create_app(Settings(trusted_documents=[manifest(content)]))


def test_the_command_says_why_in_one_line(manifest, source_flags, tmp_path):
    for flags, problem in [
        (["--trusted-documents", manifest({"id": "query Old { gone }"})], "operation Old"),
        (["--trusted-documents", tmp_path / "none.json"], "none.json: No such file"),
        (["--only-trusted"], "--only-trusted needs a manifest"),
    ]:
        ended = run_command("serve", "--port", 0, *source_flags, *flags)
        assert (ended.returncode, ended.stderr.count("\n")) == (2, 1)
        assert problem in ended.stderr


def test_each_worker_has_every_manifest(manifest, source_flags):
    listed = f"{manifest({'a': NAME})},{manifest({'b': NAME}, 'other.json')}"
    env = {"WHEELGRAPH_TRUSTED_DOCUMENTS": listed, "WHEELGRAPH_ONLY_TRUSTED": "true"}
    with serving_process(*source_flags, "--workers", 2, env=env) as gateway:
        assert [gateway.post({"documentId": id, **LIB}).json() for id in "ab"] == [ANSWER] * 2
        assert codes(gateway.ask(OTHER)) == ["QUERY_NOT_TRUSTED"]
        gateway.process.terminate()
        assert "explorer" not in gateway.process.stdout.read()


def test_without_pages_only_the_api_is_served(start, strict):
    browser = {"accept": "text/html,*/*;q=0.8"}
    for gateway in (start(no_pages=True), strict):
        for path in ("/", "/explore/", "/explore/files/app.js", "/graphql/static/graphiql.js"):
            assert gateway.http.get(gateway.root + path).status_code == 404
        assert codes(gateway.http.get(gateway.url, headers=browser).json()) == ["BAD_REQUEST"]
        params = {"query": NAME, "variables": '{"name": "lib"}'}
        assert gateway.http.get(gateway.url, params=params, headers=browser).json() == ANSWER
        assert gateway.http.get(f"{gateway.root}/healthz").status_code == 200
