"""A package's rank, downloads and dependents, and the sources that they come from."""

import time

import pytest

from tests.support.gateways import codes
from tests.support.outside import rows
from tests.support.standin import json_resource
from wheelgraph.sources.base import Rate
from wheelgraph.sources.ecosystems import Ecosystems

FIELDS = {
    "ranking": "downloadRank monthlyDownloads",
    "pypistats": """downloads {
      lastDay lastWeek lastMonth daily { date count }
      byPython { label count } bySystem { label count }
    }""",
    "ecosystems": "dependents { totalCount nodes { name summary monthlyDownloads } }",
}
ALL = " ".join(FIELDS.values())


def ask(gateway, name, fields):
    return gateway.ask(f'{{ package(name: "{name}") {{ {fields} }} }}')


def leaves(value):
    if isinstance(value, dict):
        return [leaf for each in value.values() for leaf in leaves(each)]
    return [value]


def downloads_of_many(pypi, pypistats, names):
    for name in names:
        pypi.publish(name)
        pypistats.publish(name)
    return "{{ packages(names: [{}]) {{ name downloads {{ lastDay }} }} }}".format(
        ", ".join(f'"{name}"' for name in names)
    )


def too_early(requests, began):
    """The requests that came sooner than five a second allow. A delay can make none early."""
    return [each.path for number, each in enumerate(requests) if each.at < began + number // 5]


def test_each_source_is_asked_only_for_its_fields_and_once_a_day(start, request):
    gateway = start(ttl=0, response_cache_size=0)
    sources = {name: request.getfixturevalue(name) for name in FIELDS}
    expected = dict.fromkeys(FIELDS, 0)
    for name, count in [("ranking", 1), ("pypistats", 4), ("ecosystems", 2)]:
        for _ in range(2):
            gateway.package("Flask", FIELDS[name])
        expected[name] = count
        assert {name: len(source.requests) for name, source in sources.items()} == expected


def test_one_ranking_answers_for_all_packages(gateway, ranking):
    query = f'{{ packages(names: ["flask", "requests", "zebra"]) {{ {FIELDS["ranking"]} }} }}'
    assert gateway.data(query)["packages"] == [
        {"downloadRank": 3, "monthlyDownloads": 200_000_000},
        {"downloadRank": 1, "monthlyDownloads": 3_000_000_000},
        {"downloadRank": None, "monthlyDownloads": None},
    ]
    assert len(ranking.requests) == 1


def test_downloads_over_time(gateway, pypistats):
    pypistats.publish(
        "flask",
        recent=(5, 70, 4_000_000_000),
        daily=rows("without_mirrors", d0302=5, d0227=3) + rows("with_mirrors", d0302=99),
        pythons=rows("3.9", d0131=50, d0201=1) + rows("null", d0301=2) + rows("3.12", d0302=4),
        systems=rows("Linux", d0301=2, d0302=3),
    )
    assert gateway.package("flask", FIELDS["pypistats"])["downloads"] == {
        "lastDay": 5,
        "lastWeek": 70,
        "lastMonth": 4_000_000_000,
        "daily": [
            {"date": "2026-02-27", "count": 3},
            {"date": "2026-02-28", "count": 0},
            {"date": "2026-03-01", "count": 0},
            {"date": "2026-03-02", "count": 5},
        ],
        "byPython": [
            {"label": "3.12", "count": 4},
            {"label": None, "count": 2},
            {"label": "3.9", "count": 1},
        ],
        "bySystem": [{"label": "Linux", "count": 5}],
    }


def test_dependents_come_most_downloaded_first(gateway, pypi):
    assert gateway.package("flask", FIELDS["ecosystems"])["dependents"] == {
        "totalCount": 2,
        "nodes": [
            {"name": "flask-login", "summary": "Logs users in.", "monthlyDownloads": 9},
            {"name": "flask-obscure", "summary": None, "monthlyDownloads": 1},
        ],
    }
    assert gateway.package("flask", "dependents(first: 1) { nodes { name } }") == {
        "dependents": {"nodes": [{"name": "flask-login"}]}
    }
    assert pypi.paths == ["/pypi/flask/json"]


def test_the_count_of_dependents_says_how_it_differs_from_their_list(gateway, ecosystems):
    ecosystems.publish("moved-on", once_needed=["flask"])
    found = gateway.package("flask", FIELDS["ecosystems"])["dependents"]
    assert (found["totalCount"], len(found["nodes"])) == (3, 2)
    fields = gateway.data('{ __type(name: "PackageDependents") { fields { name description } } }')
    said = {each["name"]: each["description"] for each in fields["__type"]["fields"]}
    assert "any release" in said["totalCount"]
    assert "latest release" in said["nodes"]


def test_an_odd_record_or_value_costs_no_other_dependent(gateway, ecosystems):
    odd = {"name": "odd", "description": 7, "downloads": "many", "repo_metadata": "\ud800"}
    ecosystems.fail(json_resource([None, 3, "text", [], {}, odd, {"name": "fine", "downloads": 2}]))
    assert gateway.package("flask", "dependents { nodes { name summary } }")["dependents"] == {
        "nodes": [{"name": "fine", "summary": None}, {"name": "odd", "summary": None}]
    }


def test_a_package_that_the_sources_do_not_know_has_nulls_and_no_zeros(gateway):
    assert set(leaves(gateway.package("zebra", ALL))) == {None}


@pytest.mark.parametrize(
    "fault", [503, 429, 403, "hang", "cut", "endless", "garbage", json_resource({"error": 1})]
)
@pytest.mark.parametrize("name", FIELDS)
def test_a_fault_costs_only_the_fields_of_its_source(start, request, name, fault):
    request.getfixturevalue(name).fail(fault)
    gateway = start(upstream_timeout=2 if fault == "hang" else 10, max_upstream_size=1)
    others = " ".join(fields for other, fields in FIELDS.items() if other != name)
    response = ask(gateway, "flask", f"summary {ALL}")
    package = response["data"]["package"]
    working = gateway.package("flask", f"summary {others}")
    assert working.items() <= package.items()
    failed = leaves({key: package[key] for key in package.keys() - working.keys()})
    assert set(failed) == {None}
    assert codes(response) == ["UPSTREAM_UNAVAILABLE"] * len(failed)
    assert {error["extensions"]["source"] for error in response["errors"]} == {name.upper()}


@pytest.mark.parametrize("name", FIELDS)
def test_with_an_index_of_ones_own_a_source_is_off_and_says_so(start, name):
    response = ask(start(**{f"{name}_url": None}), "flask", f"name {FIELDS[name]}")
    assert set(leaves(response["data"])) == {"flask", None}
    assert set(codes(response)) == {"UPSTREAM_UNAVAILABLE"}
    assert f"set --{name}-url to public" in response["errors"][0]["message"]


def test_a_long_list_stays_within_the_rate_and_the_rest_is_an_error(gateway, pypi, pypistats):
    query = downloads_of_many(pypi, pypistats, [f"kit-{n}" for n in range(50)])
    began = time.monotonic()
    response = gateway.ask(query)
    counts = [package["downloads"]["lastDay"] for package in response["data"]["packages"]]
    assert set(counts) == {1, None}
    assert counts.count(1) == len(pypistats.requests) >= 10
    assert codes(response) == ["UPSTREAM_UNAVAILABLE"] * counts.count(None)
    assert "allows only 5 requests in 1 s" in response["errors"][0]["message"]

    response = [gateway.ask(query) for _ in range(3)][-1]
    assert "allows only 30 requests in 60 s" in response["errors"][0]["message"]
    assert len(set(pypistats.paths)) == len(pypistats.paths) == 30
    assert too_early(pypistats.requests, began) == []


def test_workers_share_the_rate(start, pypi, pypistats, tmp_path):
    gateways = [start(cache_dir=tmp_path) for _ in range(2)]
    began = time.monotonic()
    for turn in range(8):
        names = [f"kit-{turn}-{n}" for n in range(5)]
        response = gateways[turn % 2].ask(downloads_of_many(pypi, pypistats, names))
    assert "allows only 30 requests in 60 s" in response["errors"][0]["message"]
    assert len(pypistats.requests) == 30
    assert too_early(pypistats.requests, began) == []


def test_workers_share_a_rate_of_more_requests_than_they_look_at(
    start, pypi, ecosystems, tmp_path, monkeypatch
):
    assert Ecosystems.rates == (Rate(5000, 3600),)
    monkeypatch.setattr(Ecosystems, "rates", (Rate(70, 3600),))
    for name in (names := [f"kit-{n}" for n in range(80)]):
        pypi.publish(name)
    query = "query ($n: [String!]!) { packages(names: $n) { dependents { totalCount } } }"
    start(cache_dir=tmp_path).data(query, n=names[:40])
    response = start(cache_dir=tmp_path).ask(query, n=names[40:])
    assert "allows only 70 requests in 3600 s" in response["errors"][0]["message"]
    assert 3600 < response["errors"][0]["extensions"]["retryAfter"] < 4100
    assert 64 <= len(ecosystems.requests) <= 70


def test_fetches_that_a_pause_refuses_leave_the_rate_unused(
    start, ecosystems, let_age, monkeypatch
):
    monkeypatch.setattr(Ecosystems, "rates", (Rate(2, 3600),))
    ecosystems.fail(429, times=1, headers={"x-ratelimit-reset": str(int(time.time()) + 600)})
    gateway, fields = start(), "dependents { totalCount }"
    for _ in range(3):
        assert codes(ask(gateway, "flask", fields)) == ["UPSTREAM_UNAVAILABLE"]
    assert len(ecosystems.requests) == 1
    let_age(601)
    assert gateway.package("flask", fields) == {"dependents": {"totalCount": 2}}
