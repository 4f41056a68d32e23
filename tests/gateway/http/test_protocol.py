"""GraphQL over HTTP: media types, envelopes, caching headers, batches, CORS and gzip."""

import hashlib
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.gateways import codes

QUERY = '{ package(name: "lib") { name } }'
ANSWER = {"data": {"package": {"name": "lib"}}}
JSON = "application/json"
MODERN = "application/graphql-response+json"


@pytest.fixture(autouse=True)
def _published(pypi):
    pypi.publish("lib", description="words " * 1000)


def get(gateway, query=QUERY, **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    return gateway.http.get(gateway.url, params={"query": query}, headers=headers)


def test_accept_is_negotiated(gateway):
    for accept, expected in [
        ("*/*", JSON),
        ("", JSON),
        ("application/*", JSON),
        (f"{MODERN}, {JSON}", MODERN),
        (f"{JSON}, {MODERN}", JSON),
        (f"{MODERN};q=0.5, {JSON}", JSON),
        (f"{JSON};q=0, */*", MODERN),
        (f"multipart/mixed;deferSpec=20220824, {MODERN.upper()}; charset=utf-8", MODERN),
        (f"text/html;q=0.1, {JSON}", JSON),
        ("text/html,application/xhtml+xml,*/*;q=0.8", "text/html"),
    ]:
        assert get(gateway, accept=accept).headers["content-type"].partition(";")[0] == expected
    refused = get(gateway, accept="application/xml")
    assert (refused.status_code, codes(refused.json())) == (406, ["BAD_REQUEST"])


def test_the_status_of_a_refused_operation_follows_the_media_type(gateway):
    for query, code in [
        ("{", "GRAPHQL_PARSE_FAILED"),
        ("{ nope }", "GRAPHQL_VALIDATION_FAILED"),
        ("query($n: String!) { package(name: $n) { id } }", "BAD_USER_INPUT"),
        ("query A { __typename } query B { __typename }", "BAD_REQUEST"),
    ]:
        for accept, status in ((JSON, 200), (MODERN, 400)):
            answer = gateway.post({"query": query}, headers={"accept": accept})
            assert (answer.status_code, codes(answer.json())) == (status, [code])
            assert "data" not in answer.json()


def test_a_bad_envelope_is_a_graphql_error_in_json(gateway):
    bodies = [
        b"",
        b"1",
        b"null",
        b"[]",
        b"{",
        b"{}",
        b'"x"',
        b"\xff",
        b'{"query": 1}',
        b'{"query": "\\ud800"}',
        b'{"query": "{a}", "variables": []}',
        b'{"query": "{a}", "variables": {"a": 1e999}}',
    ]
    for body in bodies:
        answer = gateway.http.post(gateway.url, content=body, headers={"content-type": JSON})
        assert (answer.status_code, codes(answer.json())) == (400, ["BAD_REQUEST"]), body
    for answer, status in [
        (gateway.http.post(gateway.url, data={"query": QUERY}), 415),
        (gateway.http.put(gateway.url), 405),
        (get(gateway, "mutation { x }"), 405),
        (gateway.http.get(gateway.url), 400),
        (gateway.http.get(gateway.url + "?query=%ff"), 400),
        (gateway.http.get(gateway.url + "?query={a}&variables=x"), 400),
    ]:
        assert (answer.status_code, len(codes(answer.json()))) == (status, 1)


values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(), max_size=8),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(
            st.sampled_from(
                [
                    "v",
                    "__typename",
                    "name",
                    "preset",
                    "python",
                    "persistedQuery",
                    "version",
                    "sha256Hash",
                ]
            ),
            inner,
        )
    ),
    max_leaves=8,
)
queries = st.sampled_from(
    [
        "query($v: [_Any!]!) { _entities(representations: $v) { __typename } }",
        "query($v: [String!]!) { packages(names: $v) { name } }",
        "query($v: Boolean = true) { __typename @skip(if: $v) }",
        'query($v: InstallTargetInput) { package(name: "lib") { dependencies(target: $v){name} } }',
        'query($v: Int) { package(name: "lib") { releases(first: $v) { totalCount } } }',
    ]
)
envelopes = st.fixed_dictionaries(
    {"query": queries | values},
    optional={
        "variables": st.fixed_dictionaries({"v": values}) | values,
        "operationName": values,
        "extensions": values,
    },
)


@settings(max_examples=400)
@given(
    body=(envelopes | st.lists(envelopes | values, max_size=3)).map(
        lambda v: json.dumps(v).encode()
    )
    | st.binary()
)
def test_no_body_gives_a_500(gateway, body):
    answer = gateway.http.post(gateway.url, content=body, headers={"content-type": JSON})
    assert answer.status_code in (200, 400)
    assert "INTERNAL_SERVER_ERROR" not in answer.text


def test_a_get_can_be_cached_and_revalidated(gateway):
    first = get(gateway)
    assert first.json() == ANSWER
    assert first.headers["vary"] == "Accept, Accept-Encoding"
    scope, lifetime = first.headers["cache-control"].split(", max-age=")
    assert scope == "public"
    assert 800 < int(lifetime) <= 900
    again = get(gateway, if_none_match=f'"other", {first.headers["etag"]}')
    assert (again.status_code, again.content, again.headers["etag"]) == (
        304,
        b"",
        first.headers["etag"],
    )
    assert (
        get(
            gateway, '{ package(name: "lib") { id } }', if_none_match=first.headers["etag"]
        ).status_code
        == 200
    )


@pytest.mark.parametrize("response_cache_size", [0, 64])
def test_the_lifetime_is_the_least_left_among_the_documents(start, response_cache_size):
    gateway = start(response_cache_size=response_cache_size)
    query = '{ package(name: "lib") { piwheelsUrl } }'
    for _ in range(2):
        batch = [{"query": QUERY}, {"query": query}]
        for answer in (get(gateway, query), gateway.post({"query": query}), gateway.post(batch)):
            scope, lifetime = answer.headers["cache-control"].split(", max-age=")
            assert (scope, answer.headers["vary"]) == ("public", "Accept, Accept-Encoding")
            assert 0 < int(lifetime) <= 60


def test_an_answer_with_errors_may_not_be_cached(gateway):
    query = '{ package(name: "a b") { name } }'
    for answer in (get(gateway, query), gateway.post([{"query": QUERY}, {"query": query}])):
        assert (answer.headers["cache-control"], answer.headers.get("etag")) == ("no-store", None)


def persisted(text):
    return {
        "persistedQuery": {"version": 1, "sha256Hash": hashlib.sha256(text.encode()).hexdigest()}
    }


def test_persisted_queries(gateway):
    def by_hash():
        return gateway.http.get(gateway.url, params={"extensions": json.dumps(persisted(QUERY))})

    missed = by_hash()
    assert missed.json()["errors"] == [
        {"message": "PersistedQueryNotFound", "extensions": {"code": "PERSISTED_QUERY_NOT_FOUND"}}
    ]
    assert missed.headers["cache-control"] == "no-store"
    assert (
        gateway.post({"query": "{ __typename }", "extensions": persisted(QUERY)}).status_code == 400
    )
    assert codes(by_hash().json()) == ["PERSISTED_QUERY_NOT_FOUND"]
    assert gateway.post({"query": QUERY, "extensions": persisted(QUERY)}).json() == ANSWER
    assert by_hash().json() == ANSWER


def test_the_store_of_persisted_queries_is_bounded(gateway):
    texts = [f"{{ __typename }} #{number}" + "x" * 120_000 for number in range(75)]
    for text in texts:
        gateway.post({"query": text, "extensions": persisted(text)})
    oldest, newest = (gateway.post({"extensions": persisted(texts[i])}).json() for i in (0, -1))
    assert (codes(oldest), codes(newest)) == (["PERSISTED_QUERY_NOT_FOUND"], [])


def test_a_bad_item_of_a_batch_costs_its_own_place_alone(gateway, pypi):
    answers = gateway.post([{"query": QUERY}, 1, {}, {"query": "{"}, {"query": QUERY}]).json()
    assert answers[0] == answers[4] == ANSWER
    assert list(map(codes, answers[1:4])) == [
        ["BAD_REQUEST"],
        ["BAD_REQUEST"],
        ["GRAPHQL_PARSE_FAILED"],
    ]
    assert len(pypi.paths) == 1


def test_large_answers_are_compressed_for_those_who_ask(gateway):
    query = '{ package(name: "lib") { description } }'
    for _ in range(2):
        packed, plain = (get(gateway, query, accept_encoding=e) for e in ("br, gzip", "gzip;q=0"))
        assert (packed.headers["content-encoding"], plain.headers.get("content-encoding")) == (
            "gzip",
            None,
        )
        assert packed.json() == plain.json()
        assert int(packed.headers["content-length"]) < len(plain.content) / 10


def preflight(gateway, origin):
    asked = {"access-control-request-method": "POST", "access-control-request-headers": "x-mine"}
    return gateway.http.options(gateway.url, headers={"origin": origin, **asked})


def test_any_origin_may_ask_by_default(gateway):
    answer = preflight(gateway, "https://app.example")
    assert (answer.status_code, answer.headers["access-control-allow-headers"]) == (204, "x-mine")
    for response in (
        answer,
        get(gateway),
        gateway.post({}, headers={"origin": "https://app.example"}),
    ):
        assert response.headers["access-control-allow-origin"] == "*"


def test_origins_can_be_listed(start):
    gateway = start(cors_origins="https://App.example/, https://two.example")
    for origin, allowed in (
        ("https://app.example", "https://app.example"),
        ("https://x.example", None),
    ):
        for answer in (preflight(gateway, origin), get(gateway, origin=origin)):
            assert answer.headers.get("access-control-allow-origin") == allowed
            assert "Origin" in answer.headers["vary"]


def test_with_tokens_no_package_data_leaves_without_one(start):
    gateway = start(api_tokens="first, second")
    ways = [
        lambda headers: gateway.post(
            {"query": QUERY, "extensions": persisted(QUERY)}, headers=headers
        ),
        lambda headers: gateway.post({"query": QUERY}, headers=headers),
        lambda headers: gateway.post([{"query": QUERY}], headers=headers),
        lambda headers: get(gateway, **headers),
        lambda headers: gateway.http.get(
            gateway.url, params={"extensions": json.dumps(persisted(QUERY))}, headers=headers
        ),
    ]
    for ask in ways:
        assert "lib" in ask({"authorization": "bearer second"}).text  # Now it is cached as well.
        for wrong in (None, "Bearer", "Bearer secon", "Bearer first, second", "Basic first"):
            answer = ask({"authorization": wrong} if wrong else {})
            assert (answer.status_code, codes(answer.json())) == (401, ["UNAUTHENTICATED"])
            assert answer.headers["www-authenticate"] == "Bearer"
    allowed = get(gateway, authorization="Bearer first", origin="https://app.example")
    assert allowed.headers["cache-control"].startswith("private, ")
    posted = gateway.post({"query": QUERY}, headers={"authorization": "Bearer first"})
    assert posted.headers["cache-control"].startswith("private, ")
    assert "access-control-allow-origin" not in allowed.headers
    assert get(gateway, if_none_match=allowed.headers["etag"]).status_code == 401
    assert gateway.http.get(f"{gateway.root}/healthz").status_code == 200
