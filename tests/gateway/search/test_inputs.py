"""What the search index is built from: large, slow, unchanged and bogus inputs."""

import json
import shutil
from contextlib import closing
from functools import partial
from time import time

import pytest
from msgspec.structs import replace

from tests.gateway.search.test_searching import DAY, SEARCH, completed, found, index_in, search
from tests.support.gateways import call_command, run_command, wait_for_search, warnings
from tests.support.standin import Resource
from wheelgraph.search.index import SearchIndex
from wheelgraph.search.records import Status

KITS = [f"kit-{n}" for n in range(440)]
MAINTENANCE = b'<html><h1>Back soon</h1><a href="https://example.example/status">status</a></html>'


@pytest.fixture
def start(start, tmp_path):
    return partial(start, response_cache_size=0, cache_dir=tmp_path)


@pytest.fixture
def run_search(source_flags, tmp_path):
    return partial(run_command, "search", *source_flags, "--cache-dir", tmp_path)


@pytest.fixture
def kits(pypi, ecosystems):
    pypi.put_names([*KITS, "pyyaml"])
    for n, name in enumerate(KITS):
        ecosystems.publish(name, f"word{n}x", downloads=10_000 - n, tags=n % 20)


@pytest.fixture
def let_pass(tmp_path):
    """Gives a function that moves all the times in the index back by some seconds."""

    def move(seconds):
        def aged(state):
            times = {
                name: getattr(state, name) for name in ("fetched_at", "failed_at", "shrank_at")
            }
            return replace(state, **{name: at - seconds for name, at in times.items() if at})

        with closing(SearchIndex(index_in(tmp_path))) as index:
            index.set_status(Status({k: aged(each) for k, each in index.status().inputs.items()}))

    return move


def html(names):
    links = "".join(f'<a href="/simple/{name}/">{name}</a>\n' for name in names)
    return f"<html><body>{links}</body></html>".encode()


def warned(gateway, text):
    return wait_for_search(
        lambda: warnings(response := gateway.ask(SEARCH, text=text)) and response
    )


def answer_page(ecosystems, number, resource):
    """Puts a resource in the place of one page of words, and gives a function that undoes it."""
    usual = ecosystems.fallback
    ecosystems.fallback = lambda r: resource if r.path.endswith(f"&page={number}") else usual(r)
    return partial(setattr, ecosystems, "fallback", usual)


def test_bulky_records_are_read_in_small_pages_and_saved_without_their_tags(
    source_flags, kits, ecosystems, tmp_path
):
    """All of them together are over the limit on a document."""
    ecosystems.publish("pyyaml", "A parser of YAML.", downloads=1, needs=["flask"], tags=1000)
    arguments = ["flask", "--search", "--popularity", "--max-upstream-size=2", *source_flags]
    recording = call_command("record", saved := tmp_path / "saved", *arguments)
    assert (recording.returncode, recording.stderr.strip()) == (0, "")
    assert ecosystems.pages == [1, 2, 3, 4, 5]
    assert sum(path.stat().st_size for path in saved.glob("ecosystems/*/*.json")) < 100_000
    result = run_command("search", "yaml parser", "--snapshot", saved)
    assert (result.returncode, result.stderr, "pyyaml" in result.stdout) == (0, "", True)


def test_pages_are_kept_through_a_failure_and_its_pause(
    start, kits, ecosystems, let_pass, run_search
):
    reset = {"x-ratelimit-reset": str(int(time()) + 1800)}
    recover = answer_page(ecosystems, 3, Resource(status=429, headers=reset))
    gateway = start()
    assert warnings(warned(gateway, "word199x")) == [("SOURCE_UNAVAILABLE", "ECOSYSTEMS")]
    assert (found(gateway, "word199x"), found(gateway, "word200x")) == (["kit-199"], [])

    recover()
    let_pass(1200)
    # A command waits for whatever is due.
    assert "ecosyste.ms" in run_search("word439x").stderr
    assert ecosystems.pages == [1, 2, 3]

    let_pass(600)
    wait_for_search(lambda: found(gateway, "word439x"))
    assert found(gateway, "word0x") == ["kit-0"]
    assert ecosystems.pages == [1, 2, 3, 3, 4, 5]


@pytest.mark.parametrize("count", [4998, 1300])
def test_a_snapshot_with_pages_of_1000_gives_all_its_words(
    start, source_flags, pypi, tmp_path, count
):
    pypi.put_names(names := [f"kit-{n}" for n in range(count)])
    saved = tmp_path / "saved"
    assert call_command("record", saved, "--search", *source_flags).returncode == 0
    shutil.rmtree(folder := saved / "ecosystems/_descriptions")
    folder.mkdir()
    for page, first in enumerate(range(0, count, 1000), 1):
        document = {
            "status": 200,
            "savedAt": "2026-03-01T00:00:00Z",
            "url": f"https://ecosystems.example/packages?order=desc&per_page=1000&page={page}",
            "json": [
                {"name": name, "description": f"word{name[4:]}x", "repo_metadata": {"tags": []}}
                for name in names[first : first + 1000]
            ],
        }
        (folder / f"{page}.json").write_text(json.dumps(document))
    gateway = completed(start(snapshot=saved))
    for n in (0, count - 1):
        hits = gateway.data(SEARCH, text=f"word{n}x")["searchPackages"]["nodes"]
        assert [hit["name"] for hit in hits] == [f"kit-{n}"]


def test_an_answer_is_incomplete_while_the_words_are_awaited(start, ecosystems):
    gateway = start(upstream_timeout=1)
    with ecosystems.holding():
        wait_for_search(lambda: found(gateway, "zebra"))
        assert not search(gateway, "yaml parser")["isComplete"]
    assert found(completed(gateway), "yaml parser") == ["pyyaml"]


def test_a_command_stops_waiting_for_words_and_says_so(source_flags, ecosystems):
    ecosystems.fail("hang")
    flags = [*source_flags, "--upstream-timeout=0.5", "--cache-dir=off"]
    result = run_command("search", "serialization", *flags)
    assert (result.returncode, result.stdout) == (2, "")


@pytest.mark.parametrize(
    ("names", "page"),
    [
        (KITS, Resource(b'{"projects": []}')),
        (KITS, Resource(html(KITS[:45]).removesuffix(b"</body></html>"), "text/html")),
        (KITS[-3:], Resource(b'<title>Simple index</title><a href="help">help</a>', "text/html")),
    ],
    ids=["empty", "cut", "small"],
)
def test_a_shrunken_list_replaces_the_old_one_only_after_a_day(start, pypi, let_pass, names, page):
    pypi.put_names(names)
    gateway = completed(start())
    pypi.routes["/simple/"] = page
    let_pass(DAY)
    response = warned(gateway, "kit-439")
    assert warnings(response) == [("STALE", "PYPI")]
    assert f"shrunk from {len(names)}" in response["extensions"]["warnings"][0]["message"]
    assert found(gateway, "kit-439") == ["kit-439"]
    let_pass(DAY)
    wait_for_search(lambda: not found(gateway, "kit-439"))
    assert gateway.data(SEARCH, text="kit")["searchPackages"]["isComplete"]


def test_a_shrunken_ranking_and_no_words_replace_nothing(
    start, kits, ranking, ecosystems, let_pass
):
    gateway = completed(start())
    ranking.publish({"kit-1": 5})
    answer_page(ecosystems, 1, Resource(b"[]"))
    let_pass(7 * DAY)
    assert warnings(warned(gateway, "kit")) == [("STALE", "RANKING")]
    query = '{ searchPackages(text: "yaml parser") { nodes { monthlyDownloads } } }'
    assert gateway.ask(query)["data"]["searchPackages"]["nodes"] == [
        {"monthlyDownloads": 800_000_000}
    ]


@pytest.mark.parametrize("page", [MAINTENANCE, html(KITS)[:1000]], ids=["maintenance", "cut"])
def test_a_first_list_that_is_plainly_bogus_is_refused(source_flags, pypi, tmp_path, page):
    pypi.routes["/simple/"] = Resource(page, "text/html")
    result = call_command("record", tmp_path / "saved", "--search", *source_flags)
    assert (result.returncode, "Could not ask PyPI" in result.stderr) == (1, True)


@pytest.mark.parametrize("link", ["only/", "/simple/only/", "https://other.example/simple/only/"])
def test_an_index_may_have_one_package(source_flags, pypi, tmp_path, link):
    pypi.routes["/simple/"] = Resource(f'<a href="{link}">only</a>'.encode(), "text/html")
    assert call_command("record", tmp_path / "saved", "--search", *source_flags).returncode == 0


def test_an_empty_first_list_is_soon_checked_and_costs_no_other_input(
    start, pypi, ranking, ecosystems, let_pass
):
    pypi.put_names([])
    gateway = completed(start())
    pypi.put_names(["pyyaml"])
    let_pass(60)
    wait_for_search(lambda: found(gateway, "pyyaml"))
    query = '{ searchPackages(text: "serialization") { nodes { monthlyDownloads } } }'
    assert gateway.data(query)["searchPackages"]["nodes"] == [{"monthlyDownloads": 800_000_000}]
    assert (len(ranking.requests), ecosystems.pages) == (1, [1])


def test_a_command_with_ttl_0_checks_the_lists_and_builds_only_after_a_change(
    run_search, pypi, ranking, ecosystems, tmp_path
):
    assert run_search("brand-new", "--ttl=0").returncode == 1
    first_build = index_in(tmp_path)
    assert run_search("brand-new", "--ttl=0").returncode == 1
    assert (pypi.statuses, ranking.statuses) == ([200, 304], [200, 304])
    assert index_in(tmp_path) == first_build

    pypi.put_names(["brand-new", "pyyaml"])
    assert run_search("brand-new", "--ttl=0").returncode == 0
    assert ecosystems.pages == [1]


def test_an_unchanged_list_is_revalidated_at_the_root_that_gave_it(start, pypi, let_pass, tmp_path):
    """Such an address has three possible roots."""

    def is_fresh():
        with closing(SearchIndex(index_in(tmp_path))) as index:
            return not index.status().due()

    pypi.routes["/team/simple/"] = pypi.routes["/simple/"]
    gateway = completed(start(pypi_url=f"{pypi.url}/team"))
    let_pass(DAY)
    wait_for_search(lambda: found(gateway, "zebra") and 304 in pypi.statuses)
    wait_for_search(is_fresh)  # Or the builder's times would replace those that are moved back.
    let_pass(DAY)
    wait_for_search(lambda: found(gateway, "zebra") and pypi.statuses.count(304) > 1)
    assert set(pypi.paths) == {"/team/simple/"}


def test_words_that_hang_put_off_neither_an_error_nor_its_retry(start, pypi, ecosystems, let_pass):
    pypi.fail(403, "/simple/")
    ecosystems.fail("hang")
    gateway = start(ranking_url="off", upstream_timeout=3)
    [error] = wait_for_search(lambda: gateway.ask(SEARCH, text="zebra").get("errors"))
    seconds = error["extensions"]["retryAfter"]
    assert 1 <= seconds <= 5
    pypi.recover()
    let_pass(seconds)
    response = gateway.ask(SEARCH, text="zebra")
    assert response["data"]["searchPackages"]["nodes"] == [{"name": "zebra", "summary": None}]
    assert warnings(response) == [], "the words have not yet timed out"


def test_a_warning_stays_without_its_time_until_the_retry_has_ended(start, ranking, let_pass):
    ranking.fail(429, headers={"retry-after": "600"})
    gateway = completed(start())
    [warning] = warned(gateway, "zebra")["extensions"]["warnings"]
    seconds = warning.pop("retryAfter")
    assert 400 < seconds <= 600
    ranking.recover()
    with ranking.holding():
        let_pass(seconds)
        wait_for_search(lambda: found(gateway, "zebra") and len(ranking.requests) == 2)
        assert warned(gateway, "zebra")["extensions"]["warnings"] == [warning]
    wait_for_search(lambda: not warnings(gateway.ask(SEARCH, text="zebra")))
