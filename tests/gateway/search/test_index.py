"""The search index: what it finds and in what order, what it suggests, and its file."""

import sqlite3
import subprocess
import sys
from contextlib import ExitStack, closing

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from wheelgraph.search.index import MAX_HITS, InvalidIndexError, SearchIndex, SearchIndexError
from wheelgraph.search.records import Input, InputState, Status
from wheelgraph.search.writer import build_index
from wheelgraph_schema.model.popularity import Description, ListedPackage

STATUS = Status({Input.NAMES: InputState(fetched_at=1000)})
RANKING = [
    ("requests", 900_000_000),
    ("pyyaml", 800_000_000),
    ("platformdirs", 700_000_000),
    ("httpx", 300_000_000),
    ("flask", 200_000_000),
    ("beautifulsoup4", 150_000_000),
    ("sqlalchemy", 140_000_000),
    ("google-cloud-storage", 100_000_000),
    ("django", 40_000_000),
    ("djangorestframework", 20_000_000),
    ("flask-login", 9_000_000),
    ("tortoise-orm", 2_000_000),
    ("django-ses", 1_000_000),
    ("grequests", 500_000),
    ("flasks", 50_000),
]
OBSCURE = [
    "Flask.Login.Extra",
    "django-rest",
    "req-tool",
    "requestz",
    "yaml-parser",
    "yamlish",
    "zebra-crossing",
]
NAMES = [name for name, _ in RANKING] + OBSCURE
DESCRIPTIONS = [
    Description("requests", "Sends HTTP calls.", ["web"]),
    Description("PyYAML", "A parser and writer of YAML."),
    Description("httpx", "An HTTP client.", ["asyncio", "web"]),
    Description("sqlalchemy", "Talks to databases.", ["postgresql"]),
    Description("zebra-crossing", "Überquert Straßen. 斑马线"),
]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "an index? 100%.sqlite"


@pytest.fixture
def build(path):
    with ExitStack() as opened:

        def build(names=NAMES, ranking=RANKING, descriptions=DESCRIPTIONS):
            new = path.with_name("new")
            build_index(new, iter(names), ranking, iter(descriptions), STATUS)
            new.replace(path)
            return opened.enter_context(closing(SearchIndex(path)))

        yield build


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    path = tmp_path_factory.mktemp("search") / "index"
    build_index(path, NAMES, RANKING, DESCRIPTIONS, STATUS)
    with closing(SearchIndex(path)) as index:
        yield index


def found(index, text, offset=0, limit=20):
    return [hit.name for hit in index.search(text, offset, limit)]


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("r", ["requests"]),
        ("req", ["requests"]),
        ("Flask_Login", ["flask-login", "flask-login-extra"]),
        ("flasklogin", ["flask-login"]),
        ("login flask", ["flask-login"]),
        ("requestz", ["requestz"]),
        ("flasks", ["flasks"]),
        (" Django.REST ", ["django-rest", "djangorestframework"]),
        ("django rest", ["djangorestframework", "django-rest"]),
        ("rest framework", ["djangorestframework"]),
        ("yaml", ["pyyaml", "yaml-parser", "yamlish"]),
        ("yaml parser", ["pyyaml", "yaml-parser"]),
        ("a python library for yaml parsers", ["pyyaml"]),
        ("beautiful soup", ["beautifulsoup4"]),
        ("alchemy", ["sqlalchemy"]),
        ("orm", ["tortoise-orm", "platformdirs"]),
        ("google stor", ["google-cloud-storage"]),
        ("http client", ["httpx"]),
        ("web", ["requests", "httpx"]),
        ("postgres", ["sqlalchemy"]),
        ("ÜBERQUERT straßen", ["zebra-crossing"]),
        ("斑马", ["zebra-crossing"]),
    ],
)
def test_the_first_hits(index, text, first):
    assert found(index, text)[: len(first)] == first


def test_a_hit_has_what_is_known_of_the_package(index):
    assert index.search("httpx", 0, 1) == [ListedPackage("httpx", "An HTTP client.", 300_000_000)]
    assert index.search("yamlish", 0, 1) == [ListedPackage("yamlish", None, None)]


def test_one_word_may_be_missing_only_if_nothing_has_them_all(index):
    assert found(index, "http client") == ["httpx"]
    assert found(index, "quick http client") == ["httpx"]
    assert found(index, "quick little http client") == []
    assert found(index, "httpx-unheard") == []


def test_without_ranking_or_descriptions_the_match_and_then_the_length_decide(build):
    names = ["oauth", "acme-authz", "authority", "acme-billing-auth", "acme-auth", "auth", "other"]
    index = build(names, [], [])
    expected = ["auth", "acme-auth", "acme-billing-auth", "authority", "acme-authz", "oauth"]
    assert found(index, "auth") == expected
    assert index.suggest("auht") == []


def test_only_valid_listed_names_are_hits_and_each_once(build):
    index = build(["Flask", "flask", "FLASK", "flask!", "-flask", "flask\ud800", "", "flask" * 60])
    assert index.search("flask", 0, 20) == [ListedPackage("flask", None, 200_000_000)]
    assert found(index, "requests") == found(index, "http") == []
    assert index.suggest("reqeusts") == []
    assert index.summaries(["requests"]) == {}


def test_an_empty_index_still_has_its_status(build):
    index = build([])
    assert (index.status(), found(index, "flask")) == (STATUS, [])


@pytest.mark.parametrize("text", ["kit", "ki", "tool kit"])
def test_pages_neither_repeat_nor_skip(build, text):
    shapes = ["kit-tool-{}", "tool-kit-{}", "kitchen-tool-{}", "toolkits{}", "other-{}"]
    names = ["kit", *(shape.format(n) for n in range(30) for shape in shapes)]
    ranking = [(name, 10**7 // (1 + n // 3) ** 3) for n, name in enumerate(names[1::2])]
    index = build(names, ranking, [Description(name, "A tool kit") for name in names[::3]])
    whole = found(index, text, 0, 200)
    assert len(set(whole)) == len(whole) > 90
    for size in (1, 7):
        assert [n for at in range(0, 200, size) for n in found(index, text, at, size)] == whole


def test_hits_end_at_the_stated_depth(build):
    index = build([f"kit-{n}" for n in range(MAX_HITS + 50)])
    assert found(index, "kit", MAX_HITS - 1, 101) == [f"kit-{MAX_HITS - 1}"]
    assert found(index, "kit", MAX_HITS, 101) == []


@pytest.mark.parametrize(
    "text", ['"flask"', "flask*", "^flask", "(flask", "flask\0", "flask\ud800"]
)
def test_punctuation_is_not_syntax(index, text):
    assert found(index, text) == found(index, "flask")


def test_operators_are_only_words(index):
    assert found(index, "flask NOT login")[0] == "flask-login"
    assert found(index, "") == found(index, "*") == found(index, "NEAR") == []


@settings(deadline=None)
@given(st.text(st.characters()) | st.text("AND OR\"*:^-_(){}+'\0\ud800\u0345\u19b0ﷺ²flask"))
@example("a " * 5000)
@example("ﷺ" * 250)
def test_any_text_can_be_stored_and_sought(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "any-text"
    build_index(path, ["flask"], RANKING, [Description("flask", text, [text])], STATUS)
    with closing(SearchIndex(path)) as index:
        assert {hit.name for hit in index.search(text, 0, 20) + index.suggest(text)} <= {"flask"}
        assert index.summaries([text]).keys() <= {text}
        assert found(index, "flask") == ["flask"]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("reqeusts", ["requests", "grequests"]),
        ("requestz", ["requests", "grequests"]),
        ("greqeusts", ["grequests", "requests"]),
        ("DJANGGO", ["django"]),
        ("djngo", ["django"]),
        ("flaskz", ["flask", "flasks"]),
        ("login_flask", ["flask-login"]),
        ("storage cloud google", ["google-cloud-storage"]),
        ("sqlalkemy", ["sqlalchemy"]),
        ("flisc", []),
        ("yamlihs", []),
        ("Flask", []),
        ("flask login", []),
        ("", []),
    ],
)
def test_suggestions_are_popular_names_nearby(index, text, names):
    assert [hit.name for hit in index.suggest(text)] == names


def test_words_of_popular_names_are_not_taken_for_two_slips(build):
    index = build([*NAMES, "rest-kit"], [*RANKING, ("rest-kit", 1000)])
    assert index.suggest("django rest") == []
    assert [hit.name for hit in index.suggest("django resx")] == ["django-ses"]


def test_summaries_are_those_at_hand(index):
    assert index.summaries(["HTTPX", "flask", "unheard", "!"]) == {"HTTPX": "An HTTP client."}


def test_a_new_description_replaces_the_old_but_may_keep_its_keywords(build):
    index = build()
    assert index.learned() == []
    index.describe([Description("HTTPX", "Fetches pages."), Description("requests", None, ["net"])])
    assert found(index, "fetches") == found(index, "web") == ["httpx"]
    assert found(index, "client") == found(index, "sends") == []
    assert found(index, "net") == ["requests"]
    assert index.learned() == [
        Description("requests", None, ("net",)),
        Description("httpx", "Fetches pages.", ("asyncio", "web")),
    ]


def test_a_described_package_is_added_and_can_be_carried_over(build):
    old = build()
    old.describe([Description("Brand_New", "Counts sheep."), Description("no name!", "Sheep")] * 2)
    new = build()
    new.describe(old.learned())
    for text in ("brand-new", "bran", "rand", "sheep"):
        assert old.search(text, 0, 20) == new.search(text, 0, 20)
        assert new.search(text, 0, 20) == [ListedPackage("brand-new", "Counts sheep.", None)]


def test_long_descriptions_are_cut(build):
    index = build()
    index.describe([Description("flask", "x" * 10**6, ["y" * 10**4] * 10**4)])
    assert index.learned() == [Description("flask", "x" * 512, ("y" * 50,) * 20)]


WRITER = """
import pathlib, sys
from wheelgraph.search.index import SearchIndex
from wheelgraph_schema.model.popularity import Description
index = SearchIndex(pathlib.Path(sys.argv[1]))
for n in range(30):
    index.describe([Description(f"{sys.argv[2]}-{n}", "Counts sheep.")])
    assert index.search(f"{sys.argv[2]}-{n}", 0, 1)
"""


def test_processes_share_what_they_describe(build, path):
    index = build()
    writers = [subprocess.Popen([sys.executable, "-c", WRITER, path, name]) for name in "abc"]
    assert [writer.wait() for writer in writers] == [0, 0, 0]
    assert len(found(index, "sheep", 0, 101)) == 90


def test_a_replaced_file_stays_usable_and_apart_from_the_new_one(build, path):
    old = build()
    new = build(["newcomer"])
    old.describe([Description("flask", "Counts sheep.")])
    new.describe([Description("newcomer", "Counts sheep.")])
    assert (found(old, "sheep"), found(new, "sheep")) == (["flask"], ["newcomer"])
    assert list(path.parent.iterdir()) == [path]


def test_a_missing_file_is_refused_and_not_created(path):
    with pytest.raises(InvalidIndexError, match="unable to open"):
        SearchIndex(path)
    assert not path.exists()


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: b"", "its format is 0"),
        (lambda data: b"words" * 1000, "not a database"),
        (lambda data: data[: len(data) // 2], "malformed"),
        (lambda data: data[:60] + (99).to_bytes(4) + data[64:], "its format is 99"),
        (lambda data: data.replace(b"CREATE TABLE", b"CREATE \xff\xffBLE"), "not a usable"),
    ],
)
def test_a_damaged_file_is_refused(build, path, damage, cause):
    build().close()
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(InvalidIndexError, match=cause):
        SearchIndex(path)


@pytest.mark.parametrize(
    "use",
    [
        lambda index: index.search("flask", 0, 20),
        lambda index: index.suggest("flaks"),
        lambda index: index.summaries(["flask"]),
        lambda index: index.describe([Description("flask")]),
        lambda index: index.learned(),
    ],
)
def test_damage_that_shows_later_raises_the_same_error(build, path, use):
    index = build()
    data = path.read_bytes()
    path.write_bytes(data[:4096] + b"\xff" * (len(data) - 4096))
    with pytest.raises(InvalidIndexError, match="not a usable search index"):
        use(index)


def test_what_a_failed_build_leaves_is_refused(path):
    def names():
        yield "flask"
        raise ConnectionError

    with pytest.raises(ConnectionError):
        build_index(path, names(), [], [], STATUS)
    with pytest.raises(InvalidIndexError):
        SearchIndex(path)


def test_a_locked_file_is_not_called_damaged(build, path, monkeypatch):
    monkeypatch.setattr("wheelgraph.search.index.LOCK_TIMEOUT_SECONDS", 0)
    index = build()
    with closing(sqlite3.connect(path)) as other:
        other.execute("BEGIN EXCLUSIVE")
        with pytest.raises(SearchIndexError, match="locked") as caught:
            index.search("flask", 0, 1)
    assert not isinstance(caught.value, InvalidIndexError)
    assert found(index, "flask", 0, 1) == ["flask"]


def test_a_value_of_the_wrong_type_is_damage(build, path):
    index = build()
    with closing(sqlite3.connect(path)) as other, other:
        other.execute("UPDATE packages SET downloads = 'many' WHERE name = 'flask'")
    with pytest.raises(InvalidIndexError, match="got `str`"):
        index.search("flask", 0, 20)
