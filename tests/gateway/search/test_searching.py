"""`searchPackages` and `popularPackages`, from the first search to a refresh of the index."""

import os
import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from time import time

import pytest

from tests.support.gateways import codes, serving_process, wait_for_search, wait_until, warnings
from tests.support.standin import Resource
from wheelgraph.search.index import SearchIndex
from wheelgraph.search.records import InputState, Status

SEARCH = """
query ($text: String!, $first: Int, $after: String) {
  searchPackages(text: $text, first: $first, after: $after) {
    nodes { name summary }
    suggestions { name }
    pageInfo { hasNextPage endCursor }
    isComplete
  }
}"""
DAY = 86400


def search(gateway, text, **paging):
    return gateway.ask(SEARCH, text=text, **paging)["data"]["searchPackages"]


def found(gateway, text):
    return [hit["name"] for hit in search(gateway, text)["nodes"]]


def completed(gateway):
    wait_for_search(lambda: search(gateway, "anything")["isComplete"])
    return gateway


def index_in(cache_dir):
    return max((cache_dir / "search").glob("*.sqlite3"))


def make_older(cache_dir, seconds):
    with closing(SearchIndex(index_in(cache_dir))) as index:
        aged = InputState(fetched_at=time() - seconds)
        index.set_status(Status(dict.fromkeys(index.status().inputs, aged)))


@pytest.fixture
def start(start):
    return partial(start, response_cache_size=0)


def test_nothing_is_fetched_until_a_search_and_then_each_input_once(
    start, pypi, ranking, pypistats, ecosystems
):
    gateway = start()
    gateway.package("flask", "summary")
    assert ranking.paths == ecosystems.paths == []
    pypi.forget_requests()

    completed(gateway)
    assert found(gateway, "req") == ["requests", "requestz"]
    assert found(gateway, "Flask_Login") == ["flask-login"]
    assert found(gateway, "flask obscure") == ["flask-obscure"]
    assert found(gateway, "django rest") == ["djangorestframework"]
    assert found(gateway, "yaml parser") == found(gateway, "serialization") == ["pyyaml"]
    assert search(gateway, "reqeusts")["suggestions"] == [{"name": "requests"}]
    for text in ('"', "*", "flask AND", "NOT", "斑马", "\0", "", "x" * 5000):
        assert gateway.data(SEARCH, text=text)["searchPackages"]["isComplete"]
    assert pypi.paths == ["/simple/"]
    assert [len(each.requests) for each in (ranking, ecosystems, pypistats)] == [1, 1, 0]


def test_the_first_search_answers_from_the_ranking(start, pypi):
    gateway = start()
    with pypi.holding():
        first = gateway.data(SEARCH, text="req")["searchPackages"]
    assert (first["isComplete"], [hit["name"] for hit in first["nodes"]]) == (False, ["requests"])
    assert found(completed(gateway), "req") == ["requests", "requestz"]


def test_an_incomplete_answer_is_not_cached(start, pypi):
    gateway = start(response_cache_size=1)
    with pypi.holding():
        assert found(gateway, "zebra") == []
    # A cached answer would last for a minute.
    assert wait_until(lambda: found(gateway, "zebra"), 50) == ["zebra"]


def test_a_private_index_is_searched_without_any_other_source(start, pypi):
    links = "".join(f'<a href="/simple/{n}/">{n}</a>' for n in ("acme-auth", "Acme_Billing"))
    pypi.routes["/simple/"] = Resource(f"<html>{links}<a href=/>Home</a>".encode(), "text/html")
    gateway = start(ranking_url=None, ecosystems_url=None)
    answer = gateway.data(SEARCH, text="acme")["searchPackages"]
    assert answer["isComplete"]
    assert [hit["name"] for hit in answer["nodes"]] == ["acme-auth", "acme-billing"]
    assert found(gateway, "home") == []


def test_words_are_fetched_for_5000_packages_at_most(start, pypi, ecosystems):
    pypi.put_names(names := [f"kit-{n}" for n in range(5200)])
    for n, name in enumerate(names):
        ecosystems.publish(name, f"word{n}x", downloads=10_000 - n)
    gateway = completed(start())
    assert (found(gateway, "word4999x"), found(gateway, "word5000x")) == (["kit-4999"], [])
    assert len(ecosystems.requests) == 50


def test_a_fetched_package_is_found_by_its_summary(start, pypi):
    pypi.publish("zebra", summary="Counts stripes.")
    pypi.publish("brand-new", summary="Paints stripes.")
    gateway = start()
    gateway.package("zebra", "name")
    assert found(completed(gateway), "stripes") == ["zebra"]
    gateway.package("brand-new", "name")
    assert search(gateway, "paints")["nodes"] == [
        {"name": "brand-new", "summary": "Paints stripes."}
    ]


def test_a_hit_asks_the_index_only_for_its_package(start, pypi):
    gateway = completed(start())
    pypi.forget_requests()
    query = """{ searchPackages(text: "req") { nodes { monthlyDownloads package { name } } } }"""
    assert gateway.data(query)["searchPackages"]["nodes"] == [
        {"monthlyDownloads": 3_000_000_000, "package": {"name": "requests"}},
        {"monthlyDownloads": None, "package": None},
    ]
    assert sorted(pypi.paths)[:2] == ["/pypi/requests/json", "/pypi/requestz/json"]


def test_pages_follow_each_other_and_bad_arguments_are_named(start):
    gateway = completed(start())
    first = search(gateway, "flask", first=2)
    rest = search(gateway, "flask", first=2, after=first["pageInfo"]["endCursor"])
    assert [hit["name"] for hit in first["nodes"] + rest["nodes"]] == found(gateway, "flask")
    assert [page["pageInfo"]["hasNextPage"] for page in (first, rest)] == [True, False]
    for argument, value in [("first", 101), ("first", -1), ("after", "nonsense")]:
        response = gateway.ask(SEARCH, text="flask", **{argument: value})
        assert codes(response) == ["BAD_USER_INPUT"]
        assert f"`{argument}`" in response["errors"][0]["message"]


def test_popular_packages_need_the_ranking_alone(start, pypi, ranking, ecosystems):
    query = """query ($after: String) { popularPackages(first: 3, after: $after) {
      edges { cursor node { name monthlyDownloads } } pageInfo { hasNextPage } } }"""
    gateway = start()
    first = gateway.data(query)["popularPackages"]
    rest = gateway.data(query, after=first["edges"][1]["cursor"])["popularPackages"]
    assert first["edges"][0]["node"] == {"name": "requests", "monthlyDownloads": 3_000_000_000}
    assert [edge["node"]["name"] for edge in rest["edges"]] == [
        "flask",
        "djangorestframework",
        "flask-login",
    ]
    assert [page["pageInfo"]["hasNextPage"] for page in (first, rest)] == [True, False]
    assert (len(ranking.requests), pypi.paths, ecosystems.paths) == (1, [], [])


def test_popular_packages_have_the_summaries_at_hand(start):
    page = completed(start()).data("{ popularPackages(first: 2) { nodes { summary } } }")
    assert page["popularPackages"]["nodes"] == [{"summary": None}, {"summary": "A parser of YAML."}]


@pytest.mark.parametrize("fault", [503, 404, "garbage", "cut"])
def test_without_the_ranking_and_the_words_names_are_still_found(start, ranking, ecosystems, fault):
    ranking.fail(fault)
    ecosystems.fail(fault)
    response = completed(start()).ask(SEARCH, text="zebra")
    assert response["data"]["searchPackages"]["nodes"] == [{"name": "zebra", "summary": None}]
    assert sorted(warnings(response)) == [
        ("SOURCE_UNAVAILABLE", "ECOSYSTEMS"),
        ("SOURCE_UNAVAILABLE", "RANKING"),
    ]


def test_a_source_that_hangs_does_not_hold_back_the_names(start, ranking, ecosystems):
    ranking.fail("hang")
    ecosystems.fail("hang")
    assert found(start(upstream_timeout=1), "zebra") == ["zebra"]


def test_without_the_names_the_answer_says_that_it_is_incomplete(start, pypi):
    pypi.fail(503, "/simple/")
    gateway = start()
    response = wait_for_search(lambda: warnings(r := gateway.ask(SEARCH, text="req")) and r)
    assert warnings(response) == [("SOURCE_UNAVAILABLE", "PYPI")]
    assert not response["data"]["searchPackages"]["isComplete"]
    pypi.recover()
    assert found(completed(gateway), "zebra") == ["zebra"]


@pytest.mark.parametrize("fault", [503, 404, 401, "garbage"])
def test_with_nothing_to_search_the_answer_is_an_error(start, pypi, fault):
    pypi.fail(fault, "/simple/")
    response = start(ranking_url="off").ask(SEARCH, text="zebra")
    assert (response["data"], codes(response)) == (
        {"searchPackages": None},
        ["UPSTREAM_UNAVAILABLE"],
    )


def test_names_are_refreshed_daily_and_words_weekly(start, pypi, ranking, ecosystems, tmp_path):
    pypi.publish("zebra", summary="Counts stripes.")
    gateway = completed(start(cache_dir=tmp_path))
    gateway.package("zebra", "name")
    pypi.put_names(["pyyaml", "zebra", "newcomer"])
    ecosystems.publish("newcomer", "Says hello.")

    make_older(tmp_path, DAY - 600)
    assert found(gateway, "newcomer") == []
    make_older(tmp_path, DAY)
    wait_for_search(lambda: found(gateway, "newcomer"))
    assert (found(gateway, "flask"), found(gateway, "hello")) == ([], [])
    assert (found(gateway, "parser"), found(gateway, "stripes")) == (["pyyaml"], ["zebra"])
    assert (len(ranking.requests), len(ecosystems.requests)) == (2, 1)

    make_older(tmp_path, 7 * DAY)
    wait_for_search(lambda: found(gateway, "hello"))
    assert pypi.paths.count("/simple/") == 3


def test_a_failed_refresh_keeps_the_old_index(start, pypi, ranking, ecosystems, tmp_path):
    gateway = completed(start(cache_dir=tmp_path))
    before = search(gateway, "flask")
    for source in (pypi, ranking, ecosystems):
        source.fail("garbage")
    make_older(tmp_path, 7 * DAY)
    response = wait_for_search(lambda: warnings(r := gateway.ask(SEARCH, text="flask")) and r)
    assert sorted(warnings(response)) == [("STALE", s) for s in ("ECOSYSTEMS", "PYPI", "RANKING")]
    assert response["data"]["searchPackages"] == before


def test_the_index_outlasts_a_restart_and_is_its_owners_alone(start, pypi, tmp_path):
    completed(start(cache_dir=tmp_path))
    assert search(start(cache_dir=tmp_path), "zebra")["isComplete"]
    assert pypi.paths == ["/simple/"]
    assert stat.S_IMODE(index_in(tmp_path).stat().st_mode) == 0o600


@pytest.mark.parametrize(
    "damage",
    [
        os.unlink,
        lambda path: os.truncate(path, 100),
        lambda path: path.write_bytes((data := path.read_bytes())[:4096].ljust(len(data), b"\xff")),
    ],
)
def test_a_damaged_index_is_built_again(start, tmp_path, damage):
    gateway = completed(start(cache_dir=tmp_path))
    damage(index_in(tmp_path))
    assert gateway.data(SEARCH, text="flask")["searchPackages"]["nodes"][0]["name"] == "flask"
    assert found(completed(gateway), "zebra") == ["zebra"]


def test_a_cache_folder_that_cannot_be_used_does_not_stop_search(start, tmp_path):
    (tmp_path / "search").write_text("a file in the folder's place")
    assert found(completed(start(cache_dir=tmp_path)), "zebra") == ["zebra"]


@pytest.mark.parametrize("cache", [[], ["--cache-dir=off"]])
def test_one_worker_builds_for_all(source_flags, pypi, ranking, ecosystems, cache):
    with serving_process("--workers=2", *source_flags, *cache) as gateway:
        gateway.http.headers["connection"] = "close"
        with ThreadPoolExecutor(12) as pool:
            answers = list(pool.map(lambda _: found(completed(gateway), "zebra"), range(12)))
    assert answers == [["zebra"]] * 12
    assert [len(each.requests) for each in (pypi, ranking, ecosystems)] == [1, 1, 1]
