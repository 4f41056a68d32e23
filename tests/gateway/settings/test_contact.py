"""`--contact`."""

import re

import pytest

from tests.support.gateways import call_command, wait_for_search
from tests.support.outside import Ecosystems, Pypistats, Ranking
from tests.support.standin import Resource

SUMMARY = '{ package(name: "demo") { summary } }'


def comments(source):
    """What stands in parentheses in each User-Agent that it got."""
    form = re.compile(r"wheelgraph/\S+ \((.*)\) httpx/\S+")
    return {form.fullmatch(request.headers["user-agent"])[1] for request in source.requests}


def test_every_source_is_told_also_by_the_search_builder(start, pypi, piwheels, osv):
    pypi.publish("demo")
    pypi.put_names(["demo"])
    pypi.routes["/moved"] = pypi.routes["/pypi/demo/json"]
    pypi.routes["/pypi/demo/json"] = Resource(status=302, headers={"location": "/moved"})
    with Ranking() as ranking, Pypistats() as pypistats, Ecosystems() as ecosystems:
        ranking.publish({"demo": 1})
        pypistats.publish("demo")
        gateway = start(
            contact="ops@corp.example",
            osv_url=osv.url,
            ranking_url=ranking.file_url,
            pypistats_url=pypistats.url,
            ecosystems_url=ecosystems.url,
        )
        gateway.package("demo", "sourceReports { state } advisories { __typename }")
        gateway.package("demo", "downloads { lastDay }")
        search = '{ searchPackages(text: "demo") { isComplete } }'
        wait_for_search(lambda: gateway.data(search)["searchPackages"]["isComplete"])
        wait_for_search(lambda: ecosystems.requests)

    assert {"/moved", "/simple/"} <= set(pypi.paths)
    for source in (pypi, piwheels, osv, ranking, pypistats, ecosystems):
        assert comments(source) == {"GraphQL gateway; ops@corp.example"}


@pytest.mark.parametrize(
    ("variable", "comment"),
    [
        ("", "GraphQL gateway"),
        (" mailto:ops@corp.example\n", "GraphQL gateway; mailto:ops@corp.example"),
        ("https://corp.example/a?b=%20", "GraphQL gateway; https://corp.example/a?b=%20"),
        ('"Ops" <ops@corp.example>', 'GraphQL gateway; "Ops" <ops@corp.example>'),
    ],
)
def test_the_address_is_sent_as_it_was_given(pypi, source_flags, variable, comment):
    call_command("query", SUMMARY, *source_flags, env={"WHEELGRAPH_CONTACT": variable})
    assert comments(pypi) == {comment}


@pytest.mark.parametrize(
    "contact",
    [
        "",
        "nobody",
        "ops@corp.example\r\nX-Other: 1",
        "ops@corp.example\tnow",
        "ops@corp.example) other/1.0 (",
        "ops@corp.example\\",
        "zoë@corp.example",
        f"{'o' * 200}@corp.example",
    ],
)
def test_a_bad_address_is_refused_by_name(pypi, source_flags, contact):
    done = call_command("query", SUMMARY, *source_flags, "--contact", contact)
    [line] = done.stderr.splitlines()
    assert (done.returncode, pypi.requests) == (2, [])
    assert line.startswith("wheelgraph query: --contact: must be an email or http(s) address")
