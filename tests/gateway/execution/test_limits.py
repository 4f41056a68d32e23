"""Past a limit the answer is LIMIT_EXCEEDED, naming the flag; ordinary work stays under all."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from graphql import get_introspection_query

from tests.support.gateways import codes, wait_until
from tests.support.indexes import release, wheel


def broken_limit(response):
    [error] = response["errors"]
    assert error["extensions"]["code"] == "LIMIT_EXCEEDED"
    assert error["extensions"]["limit"] in error["message"]
    assert response.get("data") in (None, {"packages": None}, {"_entities": None})
    return error["extensions"]["limit"]


def cycle(turns, inner="name"):
    return (
        '{ package(name: "lib") {'
        + "releases { nodes { package {" * turns
        + inner
        + "}}}" * turns
        + "} }"
    )


def doubling(levels, body):
    fragments = (
        f"fragment F{i} on Package {{ {body.format(next=f'...F{i + 1}')} }}" for i in range(levels)
    )
    return (
        f'{{ package(name: "lib") {{ ...F0 }} }} {" ".join(fragments)} '
        f"fragment F{levels} on Package {{ name }}"
    )


def test_what_the_text_alone_breaks_is_refused_before_any_fetch(gateway, pypi):
    aliases = " ".join(f"a{i}: name" for i in range(2001))
    chain = doubling(3000, "{next}")
    for query, flag in [
        (cycle(7), "--max-depth"),
        ("{ a" * 5000 + "}" * 5000, "--max-depth"),
        ("{ packages(names: " + "[" * 5000 + "]" * 5000 + ") { name } }", "--max-depth"),
        (chain, "--max-depth"),
        (f'{{ package(name: "lib") {{ {aliases} }} }}', "--max-aliases"),
        (doubling(40, "a: name {next} {next}"), "--max-aliases"),
        (doubling(40, "{next} {next}"), "--max-fields"),
        (doubling(9, "a: latestRelease {{ package {{ {next} }} }}" * 3), "--max-aliases"),
        ("{ __typename }" + " " * 131072, "--max-query-size"),
    ]:
        assert broken_limit(gateway.ask(query)) == flag, query[:80]
    assert pypi.paths == []


def test_fragments_that_spread_each_other_are_invalid(gateway, pypi):
    query = (
        '{ package(name: "lib") { ...A } } fragment A on Package { ...B } '
        "fragment B on Package { ...A }"
    )
    assert codes(gateway.ask(query)) == ["GRAPHQL_VALIDATION_FAILED"]
    assert pypi.paths == []


def test_limits_on_the_envelope(gateway):
    too_long = gateway.post({"query": "{ __typename }", "variables": {"x": "x" * 9 * 2**20}})
    assert (too_long.status_code, broken_limit(too_long.json())) == (413, "--max-body-size")
    assert len(gateway.post([{"query": "{ __typename }"}] * 25).json()) == 25
    assert (
        broken_limit(gateway.post([{"query": "{ __typename }"}] * 26).json()) == "--max-batch-size"
    )
    start = '{"query": "query($n: [String!]!) { packages(names: $n) { id } }", "variables": {"n": '

    def nested(depth):
        return "[" * depth + "]" * depth

    def answer(body):
        headers = {"content-type": "application/json"}
        response = gateway.http.post(gateway.url, content=body, headers=headers).json()
        return response[0] if isinstance(response, list) else response

    for depth in (100, 10_000, 100_000):
        assert broken_limit(answer(start + nested(depth) + "}}")) == "--max-depth"
    # Python 3.14 decodes as deep as its stack allows, and then finds that a list is no request.
    assert codes(answer(nested(100_000))) in (["LIMIT_EXCEEDED"], ["BAD_REQUEST"])
    assert codes(answer(nested(100))) == ["BAD_REQUEST"]


def test_lists_are_limited(start, pypi):
    gateway = start(max_list_size=3)
    entity = {"__typename": "Package", "name": "a"}
    query = "query($r: [_Any!]!) { _entities(representations: $r) { __typename } }"
    assert len(gateway.data(query, r=[entity] * 3)["_entities"]) == 3
    assert broken_limit(gateway.ask(query, r=[entity] * 4)) == "--max-list-size"
    assert (
        broken_limit(gateway.ask('{ packages(names: ["a", "b", "c", "d"]) { id } }'))
        == "--max-list-size"
    )
    assert pypi.paths == []


@pytest.mark.parametrize(
    "also", ["", '__type(name: "File") { name }'], ids=["compiled", "strawberry"]
)
def test_a_cycle_is_stopped_at_the_limit_on_objects(start, pypi, also):
    pypi.publish("lib", [f"1.{minor}" for minor in range(100)])
    gateway = start(max_objects=5000) if also else start()
    assert broken_limit(gateway.ask(cycle(6)[:-1] + also + "}")) == "--max-objects"


def test_others_are_answered_while_a_runaway_query_runs(start, pypi):
    pypi.publish("lib", [f"1.{minor}" for minor in range(100)])
    gateway = start(max_objects=10**12, max_response_size=10**6, request_timeout=3)
    with ThreadPoolExecutor() as threads:
        runaway = threads.submit(gateway.ask, cycle(6))
        wait_until(lambda: pypi.statuses)
        answered_meanwhile = 0
        while not runaway.done() and answered_meanwhile < 5:
            gateway.package("lib", "name")
            answered_meanwhile += not runaway.done()
    assert answered_meanwhile == 5
    assert broken_limit(runaway.result()) == "--request-timeout"


def test_the_size_of_a_response_is_limited(start, pypi):
    files = [
        wheel(f"py{n}-none-any", url="https://files.example/" + "x" * 3000) for n in range(100)
    ]
    pypi.publish("lib", {"1.0": release(*files)}, description="x" * 500_000)
    gateway = start(max_response_size=1)
    for field in ("description", "latestRelease { files { url } }"):
        assert gateway.package("lib", field)
        many = " ".join(f"a{i}: {field}" for i in range(2000 if field == "description" else 5))
        assert (
            broken_limit(gateway.ask(f'{{ package(name: "lib") {{ {many} }} }}'))
            == "--max-response-size"
        )
    batch = gateway.post([{"query": '{ package(name: "lib") { description } }'}] * 4).json()
    assert sum(codes(answer) == ["LIMIT_EXCEEDED"] for answer in batch) == 2


def test_fetches_are_limited_for_the_whole_request_and_cached_ones_are_free(start, pypi):
    gateway = start(max_fetches=3)
    for name in "abcdefgh":
        pypi.publish(name)
    query = "query($n: [String!]!) { packages(names: $n) { name } }"
    batch = gateway.post(
        [{"query": query, "variables": {"n": list(n)}} for n in ("ab", "cd")]
    ).json()
    # The operations take turns, so either can be the one that asks for a fourth document.
    assert {broken_limit(each) for each in batch if "errors" in each} == {"--max-fetches"}
    gateway.data(query, n=list("abc"))
    assert len(gateway.data(query, n=list("abcdef"))["packages"]) == 6


def test_overload_is_a_503_at_once(start, pypi):
    pypi.publish("lib")
    gateway = start(max_concurrent_requests=1)
    with ThreadPoolExecutor() as threads:
        with pypi.holding():
            first = threads.submit(gateway.package, "lib", "name")
            wait_until(lambda: pypi.paths)
            refused = gateway.post({"query": "{ __typename }"})
        assert first.result() == {"name": "lib"}
    assert (refused.status_code, refused.headers["retry-after"]) == (503, "1")
    assert codes(refused.json()) == ["OVERLOADED"]
    assert gateway.data("{ __typename }")


def test_introspection_passes_whatever_the_depth_limit(start):
    query = get_introspection_query(
        descriptions=True, specified_by_url=True, directive_is_repeatable=True
    )
    assert len(start(max_depth=2).data(query)["__schema"]["types"]) > 30


def test_every_field_of_thousands_of_files_passes(gateway, pypi):
    files = [wheel(f"cp3{n}-none-any") for n in range(40)]
    pypi.publish("lib", {f"1.{minor}": release(*files) for minor in range(150)})
    fields = """id source filename kind url size sha256 md5 blake2b256
      uploadedAt requiresPython isYanked
      yankedReason pythonTags abiTags platformTags pythonVersionLabel builderAbi aptDependencies"""
    found = gateway.package("lib", f"releases(first: 1000) {{ nodes {{ files {{ {fields} }} }} }}")
    assert (
        len({file["id"] for node in found["releases"]["nodes"] for file in node["files"]}) == 6000
    )
