"""Documents that are not strict JSON."""

import codecs
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.gateways import codes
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
