"""`Release.releaseNotes` and `ReleaseChanges.releaseNotes`."""

from datetime import date, timedelta

import pytest

from tests.support.gateways import codes, wait_until
from tests.support.indexes import release
from tests.support.repositories import facts, notes
from tests.support.standin import json_resource
from tests.support.streams import wait_for_a_reading
from wheelgraph.sources import release_notes
from wheelgraph.sources.base import Rate

ONE = "query($n: String!, $v: String!) { release(name: $n, version: $v) { releaseNotes { text } } }"
DIFF = """query($new: String!, $old: String, $first: Int) { release(name: "lib", version: $new) {
  changesSince(version: $old) { releaseNotes(first: $first) { version } } } }"""
LATER = "2024-03-01T00:00:00.000Z"


def tag_of(gateway, version="1.0", name="lib"):
    found = gateway.data(ONE, n=name, v=version)["release"]["releaseNotes"]
    return found and found["text"].removeprefix("Notes of ")


def error_of(gateway, version="1.0"):
    response = gateway.ask(ONE, n="lib", v=version)
    assert response["data"] == {"release": {"releaseNotes": None}}
    (error,) = response["errors"]
    return error["extensions"] | {"message": error["message"]}


def versions_between(gateway, **variables):
    found = gateway.data(DIFF, **variables)["release"]["changesSince"]["releaseNotes"]
    return found and [each["version"] for each in found]


def days_ago(days):
    return f"{date(2026, 1, 1) - timedelta(days)}T00:00:00Z"


def daily(count):
    """A release for each day, where 1.N is N days old."""
    return [notes(f"v1.{n}", days_ago(n)) for n in range(count)]


def dated(*ages):
    return {f"1.{age}": release(date=days_ago(age)) for age in ages}


def test_the_notes_are_rendered_safely(gateway, publish, repositories, packages):
    publish(["1.0", "2.0"], link="https://github.com/Acme/lib")
    text = "**Fixed** <script>x()</script> [a](javascript:x())"
    listed = [notes("v1.0", body=text), notes("v2.0", html_url="javascript:x()")]
    repositories.publish(*listed, host="GitHub")
    gateway.package("lib", "releases { nodes { version repositoryUrl } }")
    assert repositories.paths == []
    fields = "releases { nodes { releaseNotes { version url text html } } }"
    new, old = (n["releaseNotes"] for n in gateway.package("lib", fields)["releases"]["nodes"])
    assert (old["version"], old["url"], old["text"]) == ("1.0", listed[0]["html_url"], text)
    assert "<strong>Fixed</strong>" in old["html"]
    assert "<script" not in old["html"]
    assert "href" not in old["html"]
    assert new["url"] is None
    assert repositories.paths + packages.paths == [
        "/api/v1/hosts/GitHub/repositories/acme/lib/releases?per_page=100&page=1"
    ]


def test_the_forms_of_tags(gateway, publish, repositories):
    own = ["{}", "v{}.0", "V.{}", "My_Lib2-{}", "my-lib2/v{}", "my-lib2@{}", "my.lib2=={}"]
    own += ["my-lib2_{}", "release-{}", "releases/v{}", "rel_{}_0_0", "py-{}", "version-{}"]
    others = ["my-lib2-core-{}", "my-lib-{}", "other/v{}", "js-{}", "v{}rc1", "v{}-docs", "v{}.1"]
    tags = {str(n): form.format(n) for n, form in enumerate(own + others, 1)}
    tags |= {"50.0b1": "rel_50_0_0b1", "51rc2": "v51.0.0-rc.2"}
    publish(tags.keys(), "my-lib2")
    repositories.publish(*map(notes, tags.values()))
    missing = [tag for version, tag in tags.items() if tag_of(gateway, version, "my-lib2") != tag]
    assert missing == list(tags.values())[len(own) : -2]


def test_the_tags_of_other_packages_are_not_taken(gateway, publish, repositories):
    for number, (name, listed, expected) in enumerate(
        [
            ("{}", [notes("v1.0", LATER)], "v1.0"),
            ("{}", [notes("v1.0", LATER), notes("python-v1.0")], "python-v1.0"),
            ("{}", [notes("pool-1.0")], None),
            ("{}-pool", [notes("v1.0", LATER)], None),
            ("{}-pool", [notes("v1.0", None)], None),
            ("{}-pool", [notes("v1.0", "2023-12-29T00:00:00Z")], None),
            ("{}-pool", [notes("v1.0", "2024-01-02T12:00:00Z")], "v1.0"),
            ("{}-pool", [notes("v1.0"), notes("pool-1.0", LATER)], "pool-1.0"),
            ("{}-pool", [notes("v1.0"), notes("pool-1.0", body=" ")], None),
            ("{}-pool", [notes("repo9==1.0")], None),
            ("types-{}", [notes("repo10-1.0")], None),
            ("{}", [notes("v1.0"), notes("py-1.0", "2024-01-01T03:00:00Z")], "py-1.0"),
            ("acme-{}-plugins-http", [notes("plugins-http/1.0", LATER)], "plugins-http/1.0"),
        ]
    ):
        path, name = f"acme/repo{number}", name.format(f"repo{number}")
        publish(name=name, link=f"https://code.example/{path}")
        repositories.publish(*listed, path=path)
        assert tag_of(gateway, name=name) == expected, (name, listed)


def test_no_notes_is_null(gateway, publish, pypi, repositories):
    publish(["1", "2", "3", "4", "5"])
    odd = notes("v5", published_at="soon", assets=1)
    repositories.publish(notes("v1", None, draft=True), notes("v2", body=None), notes(3), odd)
    assert [tag_of(gateway, version) for version in "12345"] == [None] * 4 + ["v5"]
    publish(name="unknown", link="https://other.example/acme/lib")
    assert tag_of(gateway, name="unknown") is None
    repositories.forget_requests()
    pypi.publish("unlinked")
    assert tag_of(gateway, name="unlinked") is None
    for number, rest in enumerate(["code.example/a/..", "../a/b", "code.example/a%2F..%3Fb"]):
        publish(name=f"odd{number}", link=f"https://{rest}")
        assert tag_of(gateway, name=f"odd{number}") is None
    assert repositories.paths == []


def test_the_notes_of_a_diff(gateway, publish, repositories):
    publish(["1.0", "1.1", "1.2", "1.10", "1.10.0", "2.0rc1", "2.0", "3.0"])
    repositories.publish(*map(notes, ["1.0", "1.1", "1.10", "2.0rc1", "2.0", "3.0"]))
    between = ["2.0", "2.0rc1", "1.10", "1.1"]
    assert versions_between(gateway, old="1.0", new="2.0") == between
    assert versions_between(gateway, old="2.0", new="1.0") == between
    assert versions_between(gateway, old="1.0", new="1.10", first=2) == ["1.10", "1.1"]
    assert versions_between(gateway, old="1.0", new="2.0", first=1) == ["2.0"]
    assert versions_between(gateway, old="1.1", new="1.2") == []
    assert codes(gateway.ask(DIFF, new="2.0", first=101)) == ["BAD_USER_INPUT"]
    assert len(repositories.paths) == 1


def test_a_diff_with_no_known_repository_has_null(gateway, publish):
    publish(["1.0", "2.0"])
    assert versions_between(gateway, new="2.0") is None


def test_only_the_pages_that_may_hold_the_notes_are_read(gateway, publish, repositories):
    publish(dated(5, 150, 299, 400) | {"2.0": release(date=days_ago(0))})
    repositories.publish(*daily(300))
    for version, tag, pages in [
        ("2.0", None, 1),
        ("1.5", "v1.5", 1),
        ("1.150", "v1.150", 2),
        ("1.299", "v1.299", 4),
        ("1.400", None, 4),
    ]:
        assert (tag_of(gateway, version), len(repositories.paths)) == (tag, pages)


def test_a_better_match_on_the_next_page_is_found(gateway, publish, repositories):
    publish(dated(99), "lib-pool")
    repositories.publish(*daily(100), notes("pool-1.99", days_ago(100)))
    assert tag_of(gateway, "1.99", "lib-pool") == "pool-1.99"


def test_a_list_that_is_cut_off_is_an_error(gateway, publish, repositories):
    publish(dated(999, 1050))
    repositories.publish(*daily(1100))
    assert error_of(gateway, "1.1050")["limit"] == "release-notes-pages"
    assert (tag_of(gateway, "1.999"), len(repositories.paths)) == ("v1.999", 10)


@pytest.mark.parametrize("is_redirected", [True, False])
def test_a_renamed_repository(gateway, publish, repositories, packages, is_redirected):
    publish(dated(150), link="https://code.example/acme/old")
    repositories.publish(*daily(180))
    if is_redirected:
        repositories.redirects["acme/old"] = "Acme/Lib"
    packages.publish("lib", facts(previous_names=["acme/old"]))
    assert tag_of(gateway, "1.150") == "v1.150"
    assert (len(repositories.paths), len(packages.paths)) == (3, 0 if is_redirected else 1)


def test_a_repository_that_was_named_earlier_gives_no_notes(start, publish, repositories, packages):
    publish(link="https://code.example/acme/new")
    repositories.publish(notes("v1.0"))
    packages.publish("lib", facts())
    assert tag_of(start()) is tag_of(start(ecosystems_url="off")) is None


@pytest.mark.parametrize(
    ("fault", "page"),
    [(503, 1), ("garbage", 1), (json_resource([{"error": "busy"}]), 1), (403, 2), (404, 2)],
)
def test_an_outage_is_an_error(gateway, publish, repositories, fault, page):
    publish(dated(150))
    repositories.publish(*daily(180))
    path = "/api/v1/hosts/code.example/repositories/acme/lib/releases"
    repositories.fail(fault, f"{path}?per_page=100&page={page}")
    error = error_of(gateway, "1.150")
    assert (error["code"], error["source"]) == ("UPSTREAM_UNAVAILABLE", "RELEASE_NOTES")


def test_each_page_counts_against_the_rate(start, publish, repositories, monkeypatch):
    monkeypatch.setattr(release_notes.RepositoryService, "rates", (Rate(2, 3600),))
    publish(dated(250))
    repositories.publish(*daily(280))
    assert "allows only 2 requests" in error_of(start(), "1.250")["message"]
    assert len(repositories.paths) == 2


def test_a_new_release_refreshes_the_notes(start, publish, pypi, repositories):
    gateway = start(watch_releases=True, feed_interval=0.05)
    wait_for_a_reading(pypi)
    publish()
    repositories.publish(notes("v1.0"))
    assert tag_of(gateway) == "v1.0"
    publish(["1.0", "2.0"])
    repositories.publish(notes("v1.0"), notes("v2.0"))
    pypi.announce("lib 2.0")
    wait_until(lambda: gateway.data(ONE, n="lib", v="2.0")["release"])
    assert tag_of(gateway, "2.0") == "v2.0"
