"""Version order and Relay paging, over generated sets of releases."""

import itertools
from datetime import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from packaging.version import InvalidVersion, Version

from tests.support.indexes import release

QUERY = """query($name: String!, $order: ReleaseOrder!, $first: Int, $after:
  String, $last: Int, $before: String) {
  package(name: $name) {
    releases(orderBy: $order, first: $first, after: $after, last: $last, before: $before) {
      totalCount nodes { version publishedAt } edges { cursor node { version } }
      pageInfo { hasNextPage hasPreviousPage startCursor endCursor }
    }
  }
}"""
ORDERS = ["VERSION_DESC", "VERSION_ASC", "PUBLISHED_DESC", "PUBLISHED_ASC"]

versions = st.from_regex(
    r"(1!)?[0-2]{1,2}(\.[0-2]){0,2}(a1|rc2|\.post1|\.dev0|\+x|d|-final| b:x)?", fullmatch=True
)
dates = st.sampled_from(
    [None, "2020-01-01T00:00:00Z", "2020-01-01T00:00:00.5Z", "2021-06-01T00:00:00Z"]
)
histories = st.dictionaries(versions, dates, min_size=1, max_size=12)
names = (f"lib{number}" for number in itertools.count())


def publish(pypi, history, name=None):
    name = name or next(names)
    pypi.publish(name, {v: release(date=d) if d else release(files=[]) for v, d in history.items()})
    return name


def page(gateway, name, order="VERSION_DESC", **paging):
    return gateway.data(QUERY, name=name, order=order, **paging)["package"]["releases"]


def listed(connection):
    return [node["version"] for node in connection["nodes"]]


def pep440(text):
    try:
        return Version(text)
    except InvalidVersion:
        return None


@settings(max_examples=60)
@given(history=histories)
def test_order_is_pep_440s_with_other_versions_lowest_and_unknown_dates_last(
    gateway, pypi, history
):
    name = publish(pypi, history)
    ascending = listed(page(gateway, name, "VERSION_ASC"))
    assert sorted(ascending) == sorted(history)
    assert listed(page(gateway, name)) == ascending[::-1]
    valid = sorted(version for text in history if (version := pep440(text)))
    assert list(map(pep440, ascending)) == [None] * (len(history) - len(valid)) + valid
    for order in ("PUBLISHED_ASC", "PUBLISHED_DESC"):
        found = [node["publishedAt"] for node in page(gateway, name, order)["nodes"]]
        known = sorted(filter(None, found), key=datetime.fromisoformat, reverse="DESC" in order)
        assert found == known + [None] * (len(found) - len(known))


@settings(max_examples=60)
@given(history=histories, order=st.sampled_from(ORDERS), size=st.integers(1, 5))
def test_paging_either_way_gives_each_release_once(gateway, pypi, history, order, size):
    name = publish(pypi, history)
    whole = listed(page(gateway, name, order))
    forward, info = [], {"hasNextPage": True, "endCursor": None}
    while info["hasNextPage"]:
        found = page(gateway, name, order, first=size, after=info["endCursor"])
        info = found["pageInfo"]
        assert (found["totalCount"], info["hasPreviousPage"]) == (len(whole), bool(forward))
        assert [edge["node"]["version"] for edge in found["edges"]] == listed(found)
        assert (info["startCursor"], info["endCursor"]) == (
            found["edges"][0]["cursor"],
            found["edges"][-1]["cursor"],
        )
        forward += listed(found)
    backward, info = [], {"hasPreviousPage": True, "startCursor": None}
    while info["hasPreviousPage"]:
        found = page(gateway, name, order, last=size, before=info["startCursor"])
        info = found["pageInfo"]
        assert info["hasNextPage"] == bool(backward)
        backward = listed(found) + backward
    assert forward == backward == whole


@settings(max_examples=60)
@given(history=histories, added=histories, order=st.sampled_from(ORDERS), data=st.data())
def test_a_cursor_outlives_its_release(gateway, pypi, history, added, order, data):
    edge = data.draw(st.sampled_from(page(gateway, publish(pypi, history), order)["edges"]))
    version = edge["node"]["version"]
    grown = added | history | {"99": None}
    whole = listed(page(gateway, publish(pypi, grown), order))
    name = publish(pypi, {v: date for v, date in grown.items() if v != version})
    position = whole.index(version)
    assert listed(page(gateway, name, order, after=edge["cursor"])) == whole[position + 1 :]
    assert listed(page(gateway, name, order, before=edge["cursor"])) == whole[:position]


def test_a_page_holds_a_hundred_unless_asked(gateway, pypi):
    name = publish(pypi, {f"1.{minor}": None for minor in range(130)})
    assert len(listed(page(gateway, name))) == 100
    assert len(listed(page(gateway, name, first=1000))) == 130
    empty = page(gateway, name, first=0)
    assert (empty["nodes"], empty["pageInfo"]["endCursor"], empty["totalCount"]) == ([], None, 130)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ('specifier: ">=1.1, <3"', ["2.0rc1", "1.1"]),
        ('specifier: "===2004d"', ["2004d"]),
        ("includePrereleases: false", ["1.1", "1.0", "2004d"]),
        ("includeYanked: false", ["2.0rc1", "1.0", "2004d"]),
        ('publishedAfter: "2024-01-01T01:00:00+01:00"', ["2.0rc1"]),
    ],
)
def test_filters_apply_before_counting(gateway, pypi, arguments, expected):
    history = {
        "2004d": release(),
        "1.0": release(),
        "1.1": release(yanked=True),
        "2.0rc1": release(date="2024-01-01T00:00:00.1Z"),
    }
    pypi.publish("lib", history)
    found = gateway.package("lib", f"releases({arguments}) {{ totalCount nodes {{ version }} }}")[
        "releases"
    ]
    assert (listed(found), found["totalCount"]) == (expected, len(expected))
