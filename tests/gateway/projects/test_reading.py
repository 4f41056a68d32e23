"""Files as people have them, and seeded fuzzing of their readers."""

import msgspec
import pytest
import tomli_w
from hypothesis import given, settings
from hypothesis import strategies as st

from wheelgraph.projects.items import Listed, pinned_version
from wheelgraph.projects.reader import read_project
from wheelgraph.projects.scope import Scope
from wheelgraph_schema.model.errors import BadInputError
from wheelgraph_schema.model.projects import ProjectFile, ProjectRequest
from wheelgraph_schema.model.targets import parse_target

CLEAN = "flask==3.0.0\nruamel.yaml==0.18.5\n"
HASH = "--hash=sha256:" + "ab" * 32
TARGET = parse_target(None, "3.12", "win_amd64")


def read_items(text, target=None):
    request = ProjectRequest([ProjectFile("", text)])
    project = read_project(request, Scope(request, target, is_audit=True))
    return sorted([*project.requirements, *project.skipped], key=lambda item: item.line or 0)


def pins(text):
    listed = [item for item in read_items(text) if isinstance(item, Listed)]
    return [(item.name, pinned_version(item.dependency.specifier)) for item in listed]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\r\r\n"),
        CLEAN.replace("\n", " # pip ends a comment here too:\x0c"),
        CLEAN.rstrip(),
        CLEAN.upper(),
        "\ufeffflask==3.0.0\n\ufeffruamel.yaml==0.18.5",
        "\n\n  Flask == 3.0.0\t\n \n\tRuamel_YAML\u00a0==\u200b0.18.5 \n",
        "# a = 1\n# [[package]]\nflask==3.0.0 # web \\\nruamel.yaml==0.18.5\t#x",
        f"flask==3.0.0 \\\n    {HASH} \\ \n    {HASH}\n    # via app\nruamel.yaml==0.18.5 {HASH}",
        f"flask==3.0.0 {HASH} \\\n    # via app\nruamel.yaml==0.18.5 --hash sha256:ab \\",
        "flask[async, dotenv] (==3.0.0)\nruamel.\\\nyaml===0.18.5",
        f"flask==3.0.0 ; os_name>'' \\\n {HASH}\nruamel.yaml>=0.1,==0.18.5;os_name=='nt'",
        "flask==3.0.0 --config-settings='a=b c'\nruamel.yaml==0.18.5 -C key=value",
    ],
)
def test_a_variant_reads_as_the_clean_file(text):
    assert pins(text) == pins(CLEAN) == [("flask", "3.0.0"), ("ruamel-yaml", "0.18.5")]
    assert len(read_items(text)) == 2


@pytest.mark.parametrize(
    ("line", "reason", "may_install"),
    [
        ("--index-url https://index.example/simple --pre", "does not read that index", True),
        ("-ihttps://index.example/simple", "does not read that index", True),
        ("--only-binary=:all:", "An option", False),
        ("--trusted-host index.example --use-feature=x", "An option", False),
        ("--prefer-bin", "An option", False),
        ("--extra-index-url=https://index.example", "does not read that index", True),
        ("--no-index", "uses no index", True),
        ("-f ./wheels", "outside an index", True),
        ("--no-binary", "Not an option", True),
        ("-c constraints.txt", "is missing", True),
        ("-c https://files.example/constraints.txt", "never fetched", True),
        (HASH, "lacks its backslash", False),
        (f"{HASH} flask==1.0", "lacks its backslash", True),
        ("--pre flask==1.0", "Not an option", True),
        ("--pre -r base.txt", "is missing", True),
        ("-rbase.txt", "is missing", True),
        ("--editable=.", "editable", True),
        ("-e git+https://git.example/a#egg=a", "editable", True),
        ("- flask==1.0", "Not an option", True),
        (".", "A path", True),
        ("wheels/a-1.0-py3-none-any.whl", "A path", True),
        ("a-1.0.tar.gz", "A path", True),
        ("C:\\wheels\\a", "A path", True),
        ("a @ file:///build/a", "An address", True),
        ("https://files.example/a.zip#sha256=ab", "An address", True),
        ("flask=1.0", "Not a PEP 508", True),
        ("flask 1.0", "Not a PEP 508", True),
        ("flask==${VERSION}", "variable", True),
        ("flask==1.0 ; nonsense == 'x'", "Not a PEP 508", True),
        (f"flask==1.0 {HASH} django==1.0", "What follows", True),
    ],
)
def test_what_is_not_checked_is_skipped_with_its_reason(line, reason, may_install):
    _, skipped = read_items(f"first\n\n{line}\n")
    assert (skipped.line, skipped.text, skipped.may_install) == (3, line, may_install)
    assert reason in skipped.reason


def test_a_slip_on_the_first_line_is_not_taken_for_toml():
    assert pins("flask=3\nversion==1") == pins("version==1") == [("version", "1")]


def test_a_stray_backslash_does_not_lend_its_line_number():
    assert [item.line for item in read_items("first\n \\ # nothing\nlast")] == [1, 3]


def test_a_password_is_not_repeated():
    [skipped] = read_items("--extra-index-url https://me:s3@cret@index.example/simple")
    assert skipped.text == "--extra-index-url https://****@index.example/simple"
    [skipped] = read_items("a @ https://files.example/a.zip?token=s3cret")
    assert skipped.text == "a @ https://files.example/a.zip?****"


@pytest.mark.parametrize(
    "piece", [" ", "a", "\\\n", "://", " --hash=", " -C '", "(", "[", "a.", "\n"]
)
def test_a_megabyte_of_one_thing(piece):
    [item] = read_items("a==1" + piece * (2**20 // len(piece)))
    assert item.line == 1


PIECES = [
    *("flask", "A.b_c", "==", "===", ">=", "~=", "=", "1.0", "2004d", ".*", "+x", "9" * 5000, ","),
    *(" ", "\t", "[", "]", "(", ")", ";", "os_name", "extra", " in ", " and ", "'nt'", '"', "'"),
    *("#", "\\", " @ ", "https://h.example/", "-r", "-e", "--pre", HASH, "-", ".", "/", "{"),
    *("\x01", "\x0b", "\x1c", "\x85", "\u2028", "\u00e9", "\u212a", "\ud800"),
]
LINES = st.lists(st.sampled_from(PIECES), max_size=9).map("".join)
SCALARS = st.sampled_from([*PIECES[:-1], "git", "legacy", "os_name == 'nt'", "", 1, 1.5, True])
KEYS = st.sampled_from(
    [
        "name",
        "version",
        "source",
        "type",
        "registry",
        "marker",
        "markers",
        "resolution-markers",
        "vcs",
        "path",
        "groups",
        "files",
        "extras",
    ]
)
VALUES = st.recursive(
    SCALARS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner), max_leaves=6
)
PACKAGES = VALUES | st.dictionaries(KEYS, VALUES).map({"name": "a", "version": "1"}.__or__)


def assert_presentable(items):
    for item in items:
        shown = item.dependency.requirement if isinstance(item, Listed) else item
        assert msgspec.json.encode(shown)


@settings(max_examples=500)
@given(st.lists(LINES, max_size=4))
def test_no_line_is_lost(lines):
    lines = ["first", *(line.replace("\\", "\\x") for line in lines), "last==1"]
    items = read_items("\n".join(lines), TARGET)
    lines = "\n".join(lines).splitlines()
    meant = [n for n, line in enumerate(lines, 1) if line.strip()[:1] not in ("", "#")]
    assert [item.line for item in items] == meant
    assert_presentable(items)


@settings(max_examples=200)
@given(
    st.lists(PACKAGES, max_size=4),
    st.sampled_from([{"lock-version": "1.0"}, {"version": 1}, {"metadata": {"groups": []}}, {}]),
)
def test_no_locked_package_is_lost(packages, heading):
    lock = heading | {"packages" if "lock-version" in heading else "package": packages}
    items = read_items(tomli_w.dumps(lock), TARGET)
    assert len(items) == len(packages)
    assert_presentable(items)


@settings(max_examples=300)
@given(st.integers(0, 80), st.integers(0, 10), LINES)
def test_a_damaged_lock_is_refused_or_read(at, cut, inserted):
    lock = 'version = 1\n[[package]]\nname = "a"\nversion = "1"\nsource = { registry = "x" }\n'
    try:
        items = read_items(lock[:at] + inserted + lock[at + cut :], TARGET)
    except BadInputError as error:
        items = [error.message]
    assert_presentable(items)
