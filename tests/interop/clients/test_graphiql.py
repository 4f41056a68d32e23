import base64
import hashlib
import json
from urllib.parse import parse_qs, urlencode, urlsplit

import pytest
from starlette.applications import Starlette
from starlette.routing import Mount

from tests.interop.clients.tools import ROOT, SAMPLE, browse, drive
from tests.support.gateways import serving, serving_process
from wheelgraph import Settings, create_app
from wheelgraph.http.pages import graphiql

STATION = "demo-weather-station"
on_each_screen = pytest.mark.parametrize("screen", ["desktop", "phone"])


def test_every_tab_answers_and_the_docs_open(sample):
    seen = browse("graphiql", "everyExample", url=sample.root)
    examples = [path.read_text() for path in ROOT.glob("schema/examples/*.graphql")]
    assert len(seen["answers"]) == sum("\nsubscription " not in text for text in examples)
    assert all(answer.keys() == {"data"} for answer in seen["answers"].values())
    assert seen["answers"]["Package"]["data"]["package"]["name"] == STATION
    assert seen["answers"]["Releases"]["data"]["package"]["releases"]["totalCount"] == 14
    [affected] = seen["answers"]["Vulnerability"]["data"]["vulnerability"]["affectedPackages"]
    assert affected["package"]["repository"]["url"] == "https://code.example/demo/demo-units"
    assert "Any spelling of the name finds it." in seen["docs"]


def test_links_carry_a_query_and_its_variables(sample):
    first = {"query": 'query Linked { package(name: "Demo.Units") { name } }'}
    second = {
        "query": "# a+b & </script> é\nquery Other($n: String!) { package(name: $n) { purl } }",
        "variables": '{"n": "demo-arrays"}',
    }
    seen = browse(
        "graphiql",
        "links",
        url=f"{sample.url}?{urlencode(first)}",
        other=f"{sample.root}/?{urlencode(second)}&ignored=1",
    )
    assert seen["first"] == {"data": {"package": {"name": "demo-units"}}}
    assert seen["titles"][:2] == ["Linked", "Package"]
    assert seen["second"] == {"data": {"package": {"purl": "pkg:pypi/demo-arrays"}}}
    assert seen["text"] == second["query"]
    assert seen["copied"].startswith(f"{sample.url}?")
    assert parse_qs(urlsplit(seen["copied"]).query) == {k: [v] for k, v in second.items()}


def test_nothing_typed_in_two_browser_tabs_is_lost(sample):
    seen = browse("graphiql", "twoBrowserTabs", url=sample.url)
    assert seen["reloaded"].endswith("# typed first and just now")
    for typed in ("# typed first and just now", "# typed second"):
        assert sum(text.endswith(typed) for text in seen["all"]) == 1


def test_a_link_works_or_is_refused_and_hides_no_later_edit(sample):
    url = f"{sample.url}?{urlencode({'query': 'query First { __typename }'})}"
    seen = browse("graphiql", "sharing", url=url)
    assert sample.http.get(seen["copied"]).json().keys() == {"data"}
    assert seen["reloaded"].endswith("# edited")
    assert "too long" in seen["refusal"]


def test_pasted_headers_a_new_tab_and_a_cut_network():
    with serving_process("--snapshot", SAMPLE, "--api-tokens", "open-sesame") as gateway:
        seen = drive("graphiql", "awkwardMoments", url=gateway.url, token="open-sesame")
    assert seen["answer"]["data"]["package"]["name"] == STATION
    assert seen["offline"] == {"errors": [{"message": "The gateway cannot be reached."}]}


@on_each_screen
def test_a_link_runs_the_operation_that_it_names_until_the_cursor_moves(sample, screen):
    link = {"query": "query A { a: __typename }\nquery B { b: __typename }", "operationName": "B"}
    seen = browse(
        "graphiql", "namedOperation", url=f"{sample.url}?{urlencode(link)}", screen=screen
    )
    assert seen == {
        "byButton": ["b"],
        "byKeys": ["b"],
        "title": "B",
        "atCursor": ["a"],
        "inOtherTab": ["package"],
        "violations": [],
    }


NO_SOCKET = "The gateway cannot be reached over a WebSocket, so the subscription has ended."


@on_each_screen
@pytest.mark.parametrize(
    ("signal", "last_words"),
    [("SIGTERM", "The gateway is shutting down. Subscribe again."), ("SIGKILL", NO_SOCKET)],
    ids=["stopped", "killed"],
)
def test_a_snapshot_and_a_gateway_that_is_gone_are_explained(screen, signal, last_words):
    with serving_process("--snapshot", SAMPLE) as gateway:
        process = {"pid": gateway.process.pid, "signal": signal}
        seen = drive("graphiql", "stoppedGateway", url=gateway.url, screen=screen, **process)
    assert "serves a snapshot" in seen["waiting"]["result"]
    assert [error["message"] for error in seen["ended"]["result"]["errors"]] == [last_words]
    assert seen["again"]["result"] == {"errors": [{"message": NO_SOCKET}]}
    assert seen["query"]["result"] == {"errors": [{"message": "The gateway cannot be reached."}]}
    for step in ("waiting", "ended", "again", "query"):
        assert seen[step]["violations"] == [], step


@pytest.mark.parametrize(
    ("status", "media_type", "is_cut", "message"),
    [
        (502, b"text/html", False, "HTTP 502 came in place of the gateway's answer."),
        (200, b'multipart/mixed; boundary="-"', True, "The request failed: network error"),
    ],
    ids=["error page", "cut short"],
)
def test_what_a_proxy_sends_without_the_gateway_is_explained(status, media_type, is_cut, message):
    app = create_app(Settings(snapshot=SAMPLE))

    async def proxy(scope, receive, send):
        if scope.get("method") != "POST":
            return await app(scope, receive, send)
        headers = [(b"content-type", media_type)]
        await send({"type": "http.response.start", "status": status, "headers": headers})
        return await send({"type": "http.response.body", "body": b"\r\n", "more_body": is_cut})

    with serving(proxy) as host:
        seen = drive("graphiql", "firstResult", url=f"{host.url}?query={{__typename}}")
    assert seen["result"] == {"errors": [{"message": message}]}


def test_a_live_subscription_says_that_it_waits(gateway, pypi):
    pypi.announce("flask 1.0")
    link = urlencode({"query": "subscription { releasePublished { version } }"})
    seen = browse("graphiql", "firstResult", url=f"{gateway.url}?{link}")
    assert seen == {"result": "No event has arrived yet.", "violations": []}


def mounted(app):
    return Starlette(routes=[Mount("/api/python", app)])


def behind_a_proxy(app):
    """Strips the prefix and tells the app nothing of it, as a plain reverse proxy does."""

    async def proxy(scope, receive, send):
        if scope["type"] == "http":
            assert scope["path"].startswith("/api/python/")
            scope = {**scope, "path": scope["path"].removeprefix("/api/python"), "raw_path": None}
        await app(scope, receive, send)

    return proxy


@pytest.mark.parametrize("wrap", [mounted, behind_a_proxy])
def test_under_a_path_prefix_with_prefixed_types(wrap):
    with serving(wrap(create_app(Settings(snapshot=SAMPLE, type_prefix="Py")))) as host:
        seen = browse("graphiql", "firstExample", url=f"{host.root}/api/python/")
    assert seen["address"] == f"{host.root}/api/python/graphql"
    assert seen["answer"]["data"]["pyPackage"]["name"] == STATION
    assert {"pyPackage", "pyReleaseByPurl", "licenseName"} <= set(seen["explorer"])


def test_a_token_is_asked_for_once_and_not_kept_on_disk():
    with serving_process("--snapshot", SAMPLE, "--api-tokens", "open-sesame") as gateway:
        seen = drive("graphiql", "signIn", url=gateway.url, wrong="nope", right=" open-sesame ")
    assert seen["refusal"] == "The gateway refused that token."
    assert seen["afterReload"]["data"]["package"]["name"] == STATION
    assert "open-sesame" not in seen["stored"]
    [wrong_token] = seen["problems"]
    assert "401" in wrong_token
    assert seen["outside"] == []


@pytest.fixture
def without_vendor(monkeypatch, tmp_path):
    monkeypatch.setattr(graphiql, "VENDOR", tmp_path)
    with serving(create_app(Settings(snapshot=SAMPLE))) as gateway:
        yield gateway


def test_without_its_files_the_page_takes_them_from_the_cdn(without_vendor):
    seen = drive("graphiql", "fromCdn", url=without_vendor.url)
    assert seen["answer"]["data"]["package"]["name"] == STATION
    assert seen["problems"] == []
    assert len(seen["outside"]) == 6
    assert all(url.startswith(graphiql.CDN) for url in seen["outside"])


@on_each_screen
def test_without_the_cdn_it_offers_the_explorer_and_the_steps_of_the_image(without_vendor, screen):
    seen = drive("graphiql", "withoutCdn", url=without_vendor.url, screen=screen)
    *npm, pip = seen["advice"].splitlines()[-3:]
    assert all(command in (ROOT / "Dockerfile").read_text() for command in npm)
    assert pip == "pip install ."
    assert seen["explorer"] == f"{without_vendor.root}/explore/"
    assert seen["violations"] == []


def test_altered_files_from_the_cdn_do_not_run(without_vendor):
    seen = drive("graphiql", "fromAlteredCdn", url=without_vendor.url)
    assert "could not be loaded" in seen["status"]
    assert sum("integrity" in problem for problem in seen["problems"]) == 6


def test_the_integrity_hashes_are_those_of_the_locked_files(sample):
    for library in json.loads((graphiql.STATIC / "libraries.json").read_text()):
        folder = f"{library['name']}@{library['version']}"
        assert "MIT License" in (graphiql.VENDOR / folder / "LICENSE").read_text()
        for file, integrity in library["files"].items():
            locked = (ROOT / "gateway/graphiql/node_modules" / library["name"] / file).read_bytes()
            assert (
                integrity == f"sha384-{base64.b64encode(hashlib.sha384(locked).digest()).decode()}"
            )
            assert sample.http.get(f"{sample.url}/static/{folder}/{file}").content == locked
