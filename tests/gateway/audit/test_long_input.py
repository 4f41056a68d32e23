"""Very long text from a client. Work that grew with its square would not finish here."""

import base64
import gc
import tracemalloc

import psutil
import pytest

from tests.support.gateways import codes, wait_until
from tests.support.indexes import release, wheel
from tests.support.plans import LINUX, ask_plan, picks, plan
from wheelgraph.projects.requirement_files import read_requirements

HASH = "--hash=sha256:" + "ab" * 32
MEGABYTE = 2**20
AUDIT = """query ($text: String!, $target: InstallTargetInput) {
  auditRequirements(text: $text, target: $target) {
    entries { line name } skipped { line text reason mayInstall }
  }
}"""


def audit(gateway, text, target=None):
    found = gateway.data(AUDIT, text=text, target=target)["auditRequirements"]
    return [(entry["line"], entry["name"]) for entry in found["entries"]], found["skipped"]


@pytest.mark.parametrize(
    "line",
    [
        "--pre " * 600_000,
        "--pre \\\n" * 50_000 + "--pre",
        " " * MEGABYTE + "hidden==1",
        "\u200b" * MEGABYTE + "hidden==1",
        " " * 199_980 + "https://me:secret-that-is-cut@index.example/",
    ],
    ids=["options", "continuations", "spaces", "invisible", "password"],
)
def test_a_line_past_the_bound_is_skipped_and_the_rest_is_read(gateway, line):
    entries, [skipped] = audit(gateway, f"first\n{line}\r\nlast")
    assert entries == [(1, "first"), (line.count("\n") + 3, "last")]
    assert (skipped["line"], skipped["mayInstall"]) == (2, True)
    assert "200,000 characters" in skipped["reason"]
    assert "secret" not in skipped["text"]


def test_many_hashes_and_long_comments_are_read(gateway):
    hashed = " \\\n    ".join(["first==1", *[HASH] * 2000])
    text = f"{hashed}\n# {'x' * MEGABYTE}\nlast # {'x' * MEGABYTE}"
    assert audit(gateway, text) == ([(1, "first"), (2003, "last")], [])


def test_many_options_within_the_bound_are_all_read(gateway):
    _, skipped = audit(gateway, f"{'--pre ' * 30_000}\n{'--pre ' * 30_000} -r more.txt")
    assert [each["mayInstall"] for each in skipped] == [False, True]


def test_a_long_password_is_not_repeated(gateway):
    _, [skipped] = audit(gateway, f"-i https://me:{'secret' * 5000}@index.example/")
    assert skipped["text"] == "-i https://****..."


@pytest.mark.parametrize("piece", ["\n", "# x\n", "\\\n", " ", "é", "--pre "])
def test_reading_any_long_text_ends_with_its_request(start, piece):
    gateway = start(request_timeout=0.05)
    before = set(psutil.Process().children())
    [error] = gateway.ask(AUDIT, text=piece * (2 * MEGABYTE // len(piece)))["errors"]
    assert error["extensions"]["limit"] == "--request-timeout"
    wait_until(lambda: set(psutil.Process().children()) <= before)


def test_a_marker_may_name_many_extras(pypi, gateway):
    extras = sorted(f"e{number}" for number in range(100))
    many = " or ".join(f'extra == "{extra}"' for extra in extras)
    needs = [
        f"a; {many}",
        'b; extra != "x" and "y" in extra',
        'c; extra == "x" and os_name == "nt"',
    ]
    pypi.publish("app", requires_dist=needs)
    found = gateway.package("app", "dependencies { forExtras }")["dependencies"]
    assert [each["forExtras"] for each in found] == [extras, ["y"], ["x"]]


@pytest.mark.parametrize(("tests", "is_ruled_out"), [(8, True), (9, False)])
def test_a_marker_that_is_slow_to_evaluate_may_be_true(gateway, tests, is_ruled_out):
    marker = " and ".join(['os_name == "nt"', *['"a" in extra'] * tests])
    entries, skipped = audit(gateway, f"lib; {marker}", LINUX)
    assert (len(entries), len(skipped)) == ((0, 2) if is_ruled_out else (1, 0))


@pytest.mark.parametrize(
    "query",
    [
        'query ($v: String!) { release(name: "a", version: $v) { id } }',
        "query ($v: String!) { releaseByPurl(purl: $v) { id } }",
        "query ($v: ID!) { node(id: $v) { id } }",
        'query ($v: String) { package(name: "a") { releases(after: $v) { totalCount } } }',
        'query($v: DateTime){ package(name: "a") { releases(publishedAfter: $v) { __typename } } }',
    ],
)
def test_a_huge_argument_is_refused_in_few_words(pypi, gateway, query):
    pypi.publish("a")
    response = gateway.ask(query, v="." * MEGABYTE)
    assert codes(response) == ["BAD_USER_INPUT"]
    assert len(str(response)) < 1000


def test_a_huge_target_or_range_is_refused(pypi, gateway):
    pypi.publish("a")
    padded = LINUX | {"python": "3.12" + " " * MEGABYTE}
    assert codes(ask_plan(gateway, "a", target=padded)) == ["BAD_USER_INPUT"]
    excluded = ",".join(f"!={number}" for number in range(500))
    assert codes(ask_plan(gateway, f"a{excluded}")) == ["BAD_USER_INPUT"]


def test_the_largest_target_still_ranks_wheels(pypi, gateway):
    pypi.publish("a", {"1": release(wheel(), wheel("cp38-abi3-macosx_10_9_x86_64"))})
    found = plan(gateway, "a", target={"python": "3.39", "platform": "macosx_99_0_x86_64"})
    assert picks(found) == {"a": "1"}
    assert "abi3" in found["entries"][0]["file"]["filename"]


def test_the_tags_in_a_file_id_are_not_multiplied_out(gateway):
    tags = ".".join(f"{number:x}" for number in range(520))
    key = f"File:a:1:PYPI:a-1-{tags}-{tags}-{tags}.whl"
    token = base64.urlsafe_b64encode(key.encode()).decode().rstrip("=")
    query = """query ($keys: [_Any!]!, $target: InstallTargetInput!) {
      _entities(representations: $keys) { ... on File { isCompatible(target: $target) } }
    }"""
    found = gateway.data(query, keys=[{"__typename": "File", "id": token}], target=LINUX)
    assert found == {"_entities": [{"isCompatible": False}]}


def test_distinct_long_requirements_are_not_all_remembered():
    extras = " or ".join(f'extra == "{number}"' for number in range(100))
    text = "\n".join(f'a; os_name == "{number}" or {extras}' for number in range(150))
    tracemalloc.start()
    try:
        assert sum(1 for _ in read_requirements(text)) == 150
        gc.collect()
        held, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert held < 6 * MEGABYTE
