"""`wheelgraph upgrade`: its flags, formats and exit statuses."""

import io
import json
import re
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from tests.support.indexes import metadata_text, release, sdist, wheel
from tests.support.plans import publish
from tests.support.upgrades import advisory
from wheelgraph.cli import main

TARGET = ("--python", "3.12", "--platform", "manylinux_2_36_x86_64")
PINS = "app==1.0\nlib==1.0\n"
FIXED = {"app": "2.0", "lib": "2.0"}
MARKUP = [
    "[MARK](https://x.example)",
    "![MARK](//x.example/a.png)",
    "<img src=MARK>",
    "<!-- MARK",
    "@MARK #12 GH-12 x/y#3 :MARK: $MARK$",
    "www.MARK.example https://MARK.example MARK@x.example",
    "*MARK* _MARK_ ~~MARK~~ &MARK;",
    "` @MARK `` @MARK ``` \\` @MARK",
    "a|MARK\\|b",
    "\n```\n# MARK\n\n    MARK\x1b[2J",
]


@pytest.fixture(autouse=True)
def _packages(pypi, osv):
    publish(pypi, "app", {"1.0": ["lib<2"], "2.0": ["lib"], "3.0": ["lib"]})
    publish(pypi, "lib", {"1.0": [], "2.0": [], "3.0": []})
    osv.publish("lib", advisory("A-1", "lib", fixed="2.0", rating="HIGH"))


@pytest.fixture
def sources(pypi, osv):
    return ["--pypi-url", pypi.url, "--piwheels-url", "off", "--osv-url", osv.url]


@pytest.fixture
def run(sources, capsys, tmp_path, monkeypatch):
    """Runs a command in a folder whose requirements.txt has the text."""
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")

    def run_main(*arguments, text=PINS, command="upgrade", sources=sources):
        Path("requirements.txt").write_text(text)
        status = main([command, *TARGET, *map(str, [*sources, *arguments])])
        out, err = capsys.readouterr()
        assert (out + err).replace("\n", "").isprintable()
        return status, out, err.removeprefix("Reading requirements.txt.\n")

    return run_main


@pytest.fixture
def moves(run):
    def status_and_moves(*arguments, **options):
        status, out, _ = run("--format", "json", *arguments, **options)
        return status, {each["name"]: each["after"] for each in json.loads(out)["changes"]}

    return status_and_moves


def test_it_prints_the_plan_and_writes_no_file(run):
    status, out, err = run()
    assert (status, err) == (0, "")
    assert out.startswith(
        "Package  From  To   Reason\n"
        "app      1.0   2.0  dependency\n"
        "lib      1.0   2.0  vulnerable\n"
        "\n"
        "Changes\n"
        "  app 1.0 needs lib<2, and the fix is in 2.0.\n"
        "    Release: https://pypi.example/project/app/2.0/\n"
    )
    assert "    Fixes 1 (high): A-1\n" in out
    assert "Edits\n  requirements.txt, line 1:\n  - app==1.0\n  + app==2.0\n" in out
    assert "Commands\n  pip install -r requirements.txt\n" in out
    assert out.splitlines()[-1] == json.loads(run("--format", "json")[1])["summary"]
    assert {path.name: path.read_text() for path in Path().iterdir()} == {"requirements.txt": PINS}


def test_an_edit_shows_each_line_that_it_replaces_or_adds(run):
    hashed = run("--format", "requirements", "--ignore", "A-1", text="lib==1.0")[1]
    out = run("--format", "markdown", "--require", "app", text=hashed)[1]
    [diff] = re.findall("```diff\n(.*?)```", out, re.S)
    assert re.sub("sha256:.*", "", diff).splitlines() == [
        "requirements.txt, line 2:",
        *("- lib==1.0 \\", "-     --hash=", "+ lib==2.0 \\", "+     --hash="),
        "requirements.txt, at the end:",
        *("+ app==3.0 \\", "+     --hash="),
    ]


def test_a_project_that_needs_nothing_gets_one_line(run):
    status, out, _ = run(text="lib==2.0")
    assert (status, len(out.splitlines())) == (0, 1)


def test_the_changelog_is_the_releases_or_else_the_packages(pypi, run):
    def linked(version):
        return release(requires_dist=[], project_urls={"Changelog": f"https://x.example/{version}"})

    plain = release(requires_dist=[])
    pypi.publish("app", {"1.0": release(requires_dist=["lib<2"]), "2.0": plain, "3.0": linked(3)})
    pypi.publish("lib", {"1.0": plain, "2.0": linked(2), "3.0": linked(3)})
    assert re.findall("Changelog: https://x.example/(.*)", run()[1]) == ["3", "2"]


def test_dozens_of_advisories_take_a_few_lines_with_the_worst_first(osv, run):
    ratings = {f"GHSA-aaaa-bbbb-{n:04}": ["LOW", None, "CRITICAL"][n % 3] for n in range(39)}
    found = [advisory(key, "lib", fixed="2.0", rating=rating) for key, rating in ratings.items()]
    osv.publish("lib", *found, advisory("MAL-1", "lib", fixed="2.0"))
    for flags, verb in (((), "Fixes"), (("--keep", "lib"), "Leaves")):
        out = run(*flags)[1]
        groups = ["1 (malware)", "13 (critical)", "13 (low)", "13 (not rated)"]
        assert re.findall(f"{verb} (.*?):", out) == groups
        assert sorted(re.findall(r"GHSA[\w-]+", out)) == [*ratings]
        lines = [line for line in out.splitlines() if "GHSA" in line]
        assert len(lines) <= 12
        assert max(map(len, lines)) <= 100


@pytest.mark.parametrize(
    ("flags", "status", "expected"),
    [
        (["--transitive"], 0, FIXED),
        (["-r", "requirements.txt"], 0, FIXED),
        (["--require", "app>=3", "--require", "lib>2,<4"], 0, {"app": "3.0", "lib": "3.0"}),
        (["--require", "app>=4"], 1, FIXED),
        (["--keep", "App"], 1, {}),
        (["--keep", "app,lib"], 1, {}),
        (["--ignore", "A-1"], 0, {}),
        (["--ignore-package", "lib"], 0, {}),
        (["--fail-on", "critical"], 0, {}),
        (["--published-before", "2023-01-01"], 1, {}),
    ],
)
def test_each_flag_reaches_the_plan(moves, flags, status, expected):
    assert moves(*flags) == (status, expected)


def test_standard_input_extras_and_groups(moves, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(PINS.encode())))
    assert moves("-", text="") == (0, FIXED)
    Path("pyproject.toml").write_text(
        '[project]\nname = "mine"\ndependencies = []\noptional-dependencies.web = ["app==1.0"]\n'
        '[dependency-groups]\ntools = ["lib==1.0"]\n'
    )
    assert moves("pyproject.toml", "--extra", "web") == (0, FIXED)
    assert moves("pyproject.toml", "--group", "tools") == (0, {"lib": "2.0"})


def test_a_source_build_is_named_and_can_be_ruled_out(pypi, run, moves):
    old = release(sdist(), wheel("cp39-cp39-manylinux_2_17_x86_64"), requires_dist=["lib"])
    pypi.publish("native", {"1.0": old, "2.0": release(requires_dist=["lib"])})
    assert "where it can)\n  native 1.0\n" in run(text="native==1.0")[1]
    assert moves("--wheels-only", text="native==1.0") == (0, {"native": "2.0"})


def test_a_blocker_outranks_what_was_skipped_which_is_said_once(run):
    text = f"{PINS}./local\n"
    status, out, _ = run(text=text)
    assert (status, out.count("./local")) == (2, 1)
    assert "Skipped\n  requirements.txt, line 3: ./local (" in out
    assert run("--allow-skipped", text=text)[0] == 0
    assert run("--keep", "app", text=text)[0] == 1


@pytest.mark.parametrize("form", ["table", "json", "markdown", "requirements"])
def test_an_outage_gives_no_plan(pypi, run, form):
    pypi.fail(403)
    status, out, err = run("--format", form)
    assert (status, out) == (2, "")
    assert "wheelgraph upgrade: Could not ask PyPI about" in err


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--keep", "ap"], "does not install ap"),
        (["--require", "lib>>2"], "lib>>2"),
        (["nowhere.txt"], "cannot read nowhere.txt"),
    ],
)
def test_bad_input_is_named(run, flags, cause):
    status, out, err = run(*flags)
    assert (status, out) == (2, "")
    assert cause in err


def test_an_unknown_severity_is_no_failure(pypi, run):
    known = [{"id": "P-1", "fixed_in": ["2.0"]}]
    versions = {"1.0": release(requires_dist=[], vulnerabilities=known), "2.0": release()}
    pypi.publish("lib", versions)
    status, out, err = run("--osv-url", "off", text="lib==1.0")
    assert (status, err) == (0, "")
    assert "Fixes 1 (severity unknown): P-1" in out
    plan = json.loads(run("--osv-url", "off", "--format", "json", text="lib==1.0")[1])
    assert [error["path"][-1] for error in plan["errors"]] == ["severity"]
    assert "errors" not in json.loads(run("--format", "json")[1])


def test_the_pins_pass_an_audit_and_the_rest_goes_to_standard_error(pypi, osv, run):
    status, pins, _ = run("--format", "requirements")
    assert (status, re.findall(r"^\w+==\S+", pins, re.M)) == (0, ["app==2.0", "lib==2.0"])
    assert run(text=pins, command="audit")[0] == 0
    status, pins, err = run("--format", "requirements", "--keep", "app")
    assert (status, "lib==1.0" in pins, "A-1" in pins) == (1, True, False)
    assert "Leaves 1 (high): A-1" in err


def test_no_pins_are_printed_for_a_project_that_does_not_install(pypi, run):
    pypi.publish("old", {"1.0": release(requires_python="<3")})
    status, out, err = run("--format", "requirements", text=f"{PINS}old==1.0")
    assert (status, out) == (1, "")
    assert "old 1.0 needs Python <3" in err


def parsed(markdown):
    """The kinds of its blocks, the addresses of its links, and its text outside code."""
    blocks = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(markdown)
    inline = [child for block in blocks for child in block.children or ()]
    assert {each.type for each in inline} <= {"text", "code_inline", "link_open", "link_close"}
    links = [each.attrs["href"] for each in inline if each.type == "link_open"]
    text = " ".join(each.content for each in inline if each.type == "text")
    return [block.type for block in blocks], links, text


@pytest.mark.parametrize("markup", MARKUP)
def test_markdown_keeps_the_text_of_sources_and_files_as_text(pypi, osv, run, markup):
    def report(text):
        line = " ".join(text.split()).replace("#", "").replace("\x1b", "")
        url = f"https://x.example/){line}"
        fix = release(requires_dist=[], project_urls={"Changelog": url})
        pypi.publish("lib", {"1.0": release(requires_dist=[]), "2.0": fix})
        pypi.publish("gone", {"1.0": release(requires_dist=[], yanked=text)})
        osv.publish("lib", advisory(f"A-1 {text}", "lib", fixed="2.0"))
        pins = f"lib==1.0 ; os_name != '{line.replace(chr(92), '')}'\ngone==1.0\n./{line}\n"
        cache = ("--cache-dir", Path("..", str(len(text))))
        return run("--format", "markdown", *cache, text=pins)[1]

    written = report(markup)
    blocks, links, text = parsed(written)
    assert written.count("MARK") > 2
    assert blocks.count("fence") == 2
    assert blocks == parsed(report("plain"))[0]
    assert [link.split("/")[2] for link in links] == ["osv.dev", "x.example"]
    assert not re.search(r"[@#$<&|/]|www|GH-|:\w", text)


def test_an_odd_version_stays_in_its_cell(pypi, run):
    odd = release(wheel(filename="lib-1-py3-none-any.whl"), requires_dist=[])
    pypi.publish("lib", {"1|@MARK": odd, "2.0": release(requires_dist=[])})
    out = run("--format", "markdown", "--require", "lib>=2", text="lib===1|@MARK")[1]
    cells = re.findall("<td>(.*)</td>", MarkdownIt().enable("table").render(out))
    assert cells == ["lib", "<code>1|@MARK</code>", "2.0", "requested"]


def test_an_audit_names_the_command_only_if_it_shows_a_fix(osv, run, tmp_path):
    assert "`wheelgraph upgrade`" in run(command="audit")[1].splitlines()[-3]
    osv.publish("lib", advisory("A-1", "lib"))
    status, out, _ = run("--cache-dir", tmp_path / "other", command="audit")
    assert (status, "upgrade" in out) == (1, False)


def test_a_snapshot_gives_the_same_plan_or_names_what_it_lacks(pypi, run, sources, tmp_path):
    needs = {"1.0": ["lib<2"], "2.0": ["lib"], "3.0": ["lib"]}
    releases = {
        version: release(wheel(metadata=metadata_text("app", version, *each)), requires_dist=each)
        for version, each in needs.items()
    }
    pypi.publish("app", releases)
    saved = tmp_path / "saved"
    assert run(saved, "-r", ".", command="record")[0] == 0
    status, out, err = run(sources=["--snapshot", saved])
    assert (status, out) == (2, "")
    assert re.search("about (app|lib).*snapshot", err)
    more = ["app", "lib", "--releases", "all", "--wheel-metadata"]
    assert run(saved, *more, "-r", ".", command="record")[0] == 0
    assert run(sources=["--snapshot", saved]) == run()
