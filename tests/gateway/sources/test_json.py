"""Documents that are not strict JSON, and how much of a document is decoded."""

import codecs
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.gateways import codes
from tests.support.indexes import release, wheel
from tests.support.metrics import Scrape
from wheelgraph.sources.values import decode_json


def publish(pypi, summary, prefix=b""):
    pypi.publish("demo", summary="HERE")
    route = pypi.routes["/pypi/demo/json"]
    route.body = prefix + route.body.replace(b'"HERE"', summary)


@pytest.mark.parametrize("prefix", [b"", codecs.BOM_UTF8])
@pytest.mark.parametrize(
    ("summary", "expected"),
    [
        (b'"caf\xe9"', "caf\ufffd"),
        (rb'"\ud83c \uDFA1 \ud83c\ud83c\udfa1\udfa1"', "? ? ?\U0001f3a1?"),
        (b"1e999", None),
    ],
)
def test_an_odd_value_costs_only_itself(gateway, pypi, prefix, summary, expected):
    publish(pypi, summary, prefix)
    assert gateway.package("demo", "summary") == {"summary": expected}


@pytest.mark.parametrize("summary", [b"NaN", b'"a\nb"'])
def test_a_document_with_bad_syntax_is_refused(start, pypi, summary):
    publish(pypi, summary)
    del pypi.routes["/simple/demo/"]
    response = start(piwheels_url="off").ask('{ package(name: "demo") { summary } }')
    assert codes(response) == ["UPSTREAM_UNAVAILABLE"]


@given(st.lists(st.sampled_from(["\\", "ud83c", "udfa1", "\U0001f3a1", "\ufeff"])).map("".join))
def test_valid_text_that_resembles_a_surrogate_is_unchanged(text):
    assert decode_json(json.dumps(text).encode()) == text


@pytest.mark.parametrize("releases", [None, [["1.0"]], "none", 10**30, 1.5, True])
def test_releases_of_another_type_are_left_to_the_simple_page(gateway, pypi, releases):
    pypi.put("demo", pypi.publish("demo") | {"releases": releases})
    assert gateway.package("demo", "releases { totalCount }")["releases"] == {"totalCount": 1}


def test_dates_and_yanks_are_the_same_without_decoding_the_files(start, pypi):
    files = [wheel(f"cp3{number}-none-any") for number in range(30)]
    project = pypi.publish("demo", {f"1.{number}": release(*files) for number in range(6)})
    listed = project["releases"]
    listed["1.0"][3] |= {"upload_time_iso_8601": None, "upload_time": "2020-02-03T04:05:06"}
    listed["1.1"][0] |= {"yanked": True, "yanked_reason": "one file"}
    listed["1.2"] = [listed["1.2"][0] | {"yanked": True, "yanked_reason": " all "}, "odd"]
    # An entry that names no file does not count.
    listed["1.3"] = [listed["1.2"][0], {"upload_time": "1999-01-01T00:00:00"}]
    listed["1.4"] = []
    pypi.put("demo", project)

    def read(first):
        gateway = start(piwheels_url="off")
        fields = f"{first} publishedAt isYanked yankedReason"
        nodes = gateway.package(
            "demo", f"releases(orderBy: VERSION_ASC) {{ nodes {{ {fields} }} }}"
        )
        statuses = [[*node.values()][1:] for node in nodes["releases"]["nodes"]]
        return statuses, Scrape(gateway)("cache_size_bytes", cache="documents")

    (alone, size), (after_files, size_with_files) = read("version"), read("files { size }")
    usual, older = "2024-01-01T00:00:00+00:00", "2020-02-03T04:05:06+00:00"
    expected = [[older, False, None], [usual, False, None], *[[usual, True, "all"]] * 2]
    assert alone == after_files == [*expected, [None, None, None], [usual, False, None]]
    assert size < size_with_files / 2
