"""A client's waiting work does not hold up another's, and is dropped when nobody wants it."""

import json
import select
import sys
import time
import traceback
from contextlib import ExitStack

import psutil
import pytest

from tests.support import costly
from tests.support.gateways import codes, wait_until
from tests.support.indexes import release, wheel
from tests.support.metrics import Scrape
from tests.support.sockets import RawClient, post
from wheelgraph.execution import operations

SUMMARY = "query($n: String!) { package(name: $n) { summary } }"


@pytest.fixture
def connect():
    with ExitStack() as stack:
        yield lambda gateway, client=2: stack.enter_context(RawClient(gateway, client))


def answered(clients):
    return select.select([client.socket for client in clients], [], [], 0)[0]


def validations():
    """The threads that are in the middle of preparing a query."""
    stacks = map(traceback.walk_stack, sys._current_frames().values())
    preparing = operations.Operations._prepare.__code__
    return [stack for stack in stacks if any(frame.f_code is preparing for frame, _ in stack)]


def hang_up(gateway, *clients):
    """Closes them, and waits until the gateway has noticed."""
    expected = Scrape(gateway)("errors_total", code="CLIENT_LEFT") + len(clients)
    for client in clients:
        client.close()
    wait_until(lambda: Scrape(gateway)("errors_total", code="CLIENT_LEFT") == expected)


def publish(pypi, stem, count, **info):
    names = [f"{stem}{number}" for number in range(count)]
    for name in names:
        pypi.publish(name, **info)
    return names


@pytest.mark.parametrize("greedy_address", [2, 1], ids=["another address", "the same address"])
def test_slow_texts_hold_up_no_new_query_and_are_dropped(
    gateway, connect, monkeypatch, greedy_address
):
    planned, compile_plan = [], operations.compile_plan
    monkeypatch.setattr(
        operations, "compile_plan", lambda *given: planned.append(1) or compile_plan(*given)
    )
    greedy = [
        connect(gateway, greedy_address).send(post(costly.repeated_fields(n))) for n in range(60)
    ]
    wait_until(lambda: len(validations()) >= 30)
    assert gateway.data("query New { __typename }")
    assert answered(greedy) == []
    hang_up(gateway, *greedy)
    wait_until(lambda: not validations())
    assert len(planned) == 1


def test_a_text_is_still_prepared_for_the_request_that_stays(gateway, connect):
    request = post(costly.repeated_fields(0))
    first = connect(gateway).send(request)
    wait_until(validations)
    second = connect(gateway, 3).send(request)
    first.close()
    assert second.read().json() == {"data": {"package": None}}


def test_a_long_audit_holds_up_no_other_and_stops_with_its_request(start, pypi, connect):
    pypi.publish("lib")
    gateway = start(max_body_size=64)
    before = helpers()
    greedy = [connect(gateway).send(post(costly.AUDIT, t="\n" * 4_000_000)) for _ in range(6)]
    [reading] = wait_until(lambda: helpers() - before)
    reading.suspend()
    assert gateway.data(costly.AUDIT, t="lib==1.0")["auditRequirements"]["vulnerableCount"] == 0
    assert answered(greedy) == []
    hang_up(gateway, *greedy)
    wait_until(lambda: not helpers() - before, seconds=30)  # Before the requests would time out.


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        (costly.LONG_KEY, "a key has more than 64 parts"),
        ("version = 1\n[" + "'a' . " * 100 + "a]\n", "a key has more than 64 parts"),
        ("version = 1\nx = {" + '"a\\"".' * 20_000 + "a = 1}\n", "a key has more than 64 parts"),
        ("version = 1\nx = " + "[" * 20_000, "it nests too deeply"),
    ],
    ids=["key", "table", "inline", "nested"],
)
def test_toml_that_is_slow_to_parse_is_refused(gateway, text, problem):
    [error] = gateway.ask(costly.AUDIT, t=text)["errors"]
    assert error["extensions"]["code"] == "BAD_USER_INPUT"
    assert problem in error["message"]


def test_toml_that_takes_too_much_memory_is_refused(start):
    text = "version = 1\n" + "".join(f"k{n}{'.a' * 60} = 1\n" for n in range(20_000))
    [error] = start().ask(costly.AUDIT, t=text)["errors"]
    assert error["extensions"] == {"code": "LIMIT_EXCEEDED", "limit": "toml-parsing"}


def test_a_long_lock_file_reads_as_a_short_one_does(gateway, pypi):
    pypi.publish("lib")
    lock = (
        'version = 1\nwhen = 2024-01-01\nodd = nan\n[[package]]\nname = "lib"\nversion = "1.0"\n'
        '[[package]]\nname = "dated"\nversion = 2024-01-01\n'
    )
    short = gateway.data(costly.AUDIT, t=lock)
    assert short["auditRequirements"]["entries"] == [{"name": "lib"}]
    for padding in (10_000, 2_000_000):
        assert gateway.data(costly.AUDIT, t=lock + "# " + "x" * padding) == short


def test_errors_count_against_a_limit(gateway, start):
    assert codes(gateway.ask(costly.SUMMARIES, n=costly.BAD_NAMES)) == ["BAD_USER_INPUT"] * 2000
    refusal = gateway.ask(costly.many_lists(), n=costly.BAD_NAMES)
    assert refusal["errors"][0]["extensions"] == {"code": "LIMIT_EXCEEDED", "limit": "--max-errors"}
    strict = start(max_errors=3)
    for also in ("", '__type(name: "File") { name }'):  # Compiled, and run by Strawberry.
        query = f"query($n: [String!]!) {{ packages(names: $n) {{ name }} {also} }}"
        assert codes(strict.ask(query, n=["!"] * 3)) == ["BAD_USER_INPUT"] * 3
        assert codes(strict.ask(query, n=["!"] * 4)) == ["LIMIT_EXCEEDED"]


def test_the_paths_of_errors_count_towards_the_size_of_a_response(gateway):
    query = f"query($n: [String!]!) {{ {'a' * 100_000}: packages(names: $n) {{ name }} }}"
    [error] = gateway.ask(query, n=costly.BAD_NAMES)["errors"]
    assert error["extensions"]["limit"] == "--max-response-size"


def test_variables_that_need_converting_are_bounded_together(gateway):
    declared = " ".join(f"$v{n}: [String!]!" for n in range(11))
    fields = " ".join(f"a{n}: packages(names: $v{n}) {{ name }}" for n in range(11))
    variables = {f"v{n}": [1] * 2000 for n in range(11)}
    [error] = gateway.ask(f"query({declared}) {{ {fields} }}", **variables)["errors"]
    assert error["extensions"]["limit"] == "--max-list-size"


@pytest.mark.parametrize("target", [{"preset": "R" * 5000}, {"p" * 5000: 1}])
def test_a_long_misspelling_is_refused_without_a_search_for_the_right_word(gateway, target):
    query = """query($t: InstallTargetInput!) {
      resolveRequirements(requirements: [], target: $t) { notes }
    }"""
    [error] = gateway.ask(query, t=target)["errors"]
    assert error["message"] == "$t has an enum value or a field name of over 256 characters."
    assert "Did you mean" in gateway.ask(query, t={"prest": 1})["errors"][0]["message"]


@pytest.mark.parametrize(
    "also", ["", '__type(name: "File") { name }'], ids=["compiled", "strawberry"]
)
def test_wide_selections_keep_their_order_and_errors_across_turns(start, pypi, monkeypatch, also):
    monkeypatch.setattr("wheelgraph.runtime.scheduler.TIME_SLICE", 0.0001)
    pypi.publish("lib", [f"1.{minor}" for minor in range(40)])
    good = f"releases(first: 40) {{ nodes {{ {costly.aliases(70, 'version')} }} }}"
    bad = "bad: releases(first: -1) { totalCount }"
    response = start().ask(f'{{ a0: package(name: "lib") {{ {good}\r\n  {bad} }} {also} }}')
    assert [[*node.items()] for node in response["data"]["a0"]["releases"]["nodes"]] == [
        [(f"a{n}", f"1.{minor}") for n in range(70)] for minor in reversed(range(40))
    ]
    [error] = response["errors"]
    assert (error["path"], error["locations"]) == (["a0", "bad"], [{"line": 2, "column": 3}])


def test_no_more_requests_are_admitted_than_the_cap_and_another_client_gets_in(
    start, pypi, connect
):
    names = publish(pypi, "lib", 501)
    gateway = start(max_concurrent_requests=20)
    gateway.data(SUMMARY, n=names.pop())
    pypi.forget_requests()
    with pypi.holding():
        greedy = [connect(gateway).send(post(SUMMARY, n=name)) for name in names]
        wait_until(lambda: Scrape(gateway)("requests_total", status="503") == 480)
        wait_until(lambda: len(pypi.paths) == 20)
        polite = connect(gateway, 3).send(post(SUMMARY, n="missing"))
        wait_until(lambda: len(pypi.paths) == 21)
    assert polite.read().json() == {"data": {"package": None}}
    replies = [client.read() for client in greedy]
    refusals = [reply.refusal for reply in replies if reply.status != 200]
    assert refusals == [(503, "OVERLOADED", "--max-concurrent-requests")] * 481


def test_a_fetch_passes_the_many_requests_of_another_client(start, pypi, connect):
    names = publish(pypi, "lib", 60)
    gateway = start(pypi_concurrency=2)
    gateway.data(SUMMARY, n=names.pop())
    pypi.forget_requests()
    with pypi.holding():
        greedy = [connect(gateway).send(post(SUMMARY, n=name)) for name in names[1:]]
        wait_until(
            lambda: Scrape(gateway)("cache_reads_total", cache="documents", outcome="miss") == 59
        )
        polite = connect(gateway, 3).send(post(SUMMARY, n=names[0]))
        wait_until(
            lambda: Scrape(gateway)("cache_reads_total", cache="documents", outcome="miss") == 60
        )
    assert {client.read().status for client in (polite, *greedy)} == {200}
    assert pypi.paths.index("/pypi/lib0/json") < 5


@pytest.mark.parametrize("ending", ["hang-up", "time-out"])
def test_queued_fetches_are_dropped_unless_another_request_waits(
    start, pypi, connect, monkeypatch, ending
):
    names = publish(pypi, "lib", 50)
    gateway = start(pypi_concurrency=2, request_timeout=3 if ending == "time-out" else 60)
    with pypi.holding():
        greedy = connect(gateway).send(post(costly.SUMMARIES, n=names))
        wait_until(lambda: len(pypi.paths) == 2)
        # The first request's time-out is set by now. This gives the next a minute more.
        monkeypatch.setattr("wheelgraph.runtime.budget.monotonic", lambda: time.monotonic() - 60)
        staying = connect(gateway, 3).send(post(costly.SUMMARIES, n=[names[30]]))
        wait_until(
            lambda: Scrape(gateway)("cache_reads_total", cache="documents", outcome="miss") == 51
        )
        if ending == "hang-up":
            hang_up(gateway, greedy)
        else:
            assert greedy.read().refusal == (200, "LIMIT_EXCEEDED", "--request-timeout")
    assert staying.read().json() == {"data": {"packages": [{"summary": "lib30 1.0 in a line"}]}}
    # Those that had been sent are cached, and one that was dropped can be asked for anew.
    gateway.data(costly.SUMMARIES, n=[names[0], names[1], names[49]])
    assert sorted(pypi.paths) == [f"/pypi/lib{n}/json" for n in (0, 1, 30, 49)]


def helpers():
    def is_helper(process):
        try:
            return "descriptions and projects" in process.cmdline()
        except psutil.Error:
            return False

    return set(filter(is_helper, psutil.Process().children()))


def test_long_descriptions_hold_up_no_other_and_are_dropped(gateway, pypi, connect):
    for number in range(12):
        pypi.publish(f"essay{number}", description=costly.slow_description(1_800_000, number))
    pypi.publish("lib", description="**a**")
    before = helpers()
    greedy = connect(gateway).send(post(costly.DESCRIPTIONS, n=[f"essay{n}" for n in range(12)]))
    [rendering] = wait_until(lambda: helpers() - before)
    assert "<strong>a</strong>" in gateway.package("lib", "descriptionHtml")["descriptionHtml"]
    assert rendering.is_running()
    hang_up(gateway, greedy)
    wait_until(lambda: not rendering.is_running(), seconds=5)
    # It would wait behind the other eleven.
    pypi.publish("long", description="**b**" + " " * 200_000)
    assert "<strong>b</strong>" in gateway.package("long", "descriptionHtml")["descriptionHtml"]


def test_one_client_cannot_take_every_process_for_short_descriptions(gateway, pypi, connect):
    for number in range(12):
        pypi.publish(f"slow{number}", description=costly.slow_description(99_000, number))
    pypi.publish("lib", description="**a**")
    before = helpers()
    connect(gateway).send(post(costly.DESCRIPTIONS, n=[f"slow{n}" for n in range(12)]))
    wait_until(lambda: len(helpers() - before) == 2)
    for process in (taken := helpers() - before):
        process.suspend()
    assert "<strong>a</strong>" in gateway.package("lib", "descriptionHtml")["descriptionHtml"]
    assert len(helpers() - before - taken) == 1


def test_the_documents_that_one_operation_holds_are_bounded(start, pypi):
    wheels = [wheel(f"cp3{number}-none-any") for number in range(10)]
    document = pypi.publish("large", {f"1.{n}": release(*wheels) for n in range(50)})
    names = [f"large{number}" for number in range(2000)]
    pypi.routes |= dict.fromkeys(
        (f"/pypi/{n}/json" for n in names), pypi.routes["/pypi/large/json"]
    )
    gateway = start(cache_size=16, max_request_memory=16)
    [error] = gateway.ask(costly.SUMMARIES, n=names)["errors"]
    assert error["extensions"] == {"code": "LIMIT_EXCEEDED", "limit": "--max-request-memory"}
    assert len(pypi.paths) < 1000
    # What the cache holds anyway costs nothing, so the same bound lets more through a larger one.
    found = start(cache_size=256, max_request_memory=32).data(costly.SUMMARIES, n=names[:400])
    assert found["packages"] == [{"summary": document["info"]["summary"]}] * 400


def test_long_lists_keep_their_order_across_turns(start, pypi, monkeypatch):
    monkeypatch.setattr("wheelgraph.runtime.scheduler.TIME_SLICE", 0.0005)
    names = publish(pypi, "lib", 700)
    asked = [f"!{n}" if n % 7 == 0 else name for n, name in enumerate(names)]
    response = start().ask("query($n: [String!]!) { packages(names: $n) { name } }", n=asked)
    assert response["data"]["packages"] == [None if n[0] == "!" else {"name": n} for n in asked]
    assert [error["path"] for error in response["errors"]] == [
        ["packages", n] for n in range(0, 700, 7)
    ]


def test_a_flood_of_persisted_queries_pushes_out_only_the_senders_own(gateway, connect):
    own, flood = "{ __typename }", list(map(costly.long_text, range(80)))
    assert connect(gateway).ask(None, body=json.dumps(costly.persisted(own)).encode()).status == 200
    for text in flood:
        assert "data" in gateway.post(costly.persisted(text)).json()
    by_hash = (costly.persisted(text, sends_text=False) for text in (own, *flood))
    assert ["data" in gateway.post(body).json() for body in by_hash] == [True] + [False] * 11 + [
        True
    ] * 69
