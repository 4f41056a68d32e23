"""The docs keep up with the code, and the lock files suit any mirror."""

import ast
import re
import tomllib
from collections import Counter
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.version import Version

from wheelgraph import Settings

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("examples/*/README.md")]


def test_every_setting_is_documented_with_its_default():
    rows = dict(
        re.findall(
            r"^\| `--([a-z-]+)` \| (.*?) ?\|", (ROOT / "docs/configuration.md").read_text(), re.M
        )
    )
    fields = {name.replace("_", "-"): field for name, field in Settings.model_fields.items()}
    assert rows.keys() == fields.keys()
    for name, field in fields.items():
        if field.default:
            assert rows[name].replace(",", "").strip("`") == str(field.default)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_the_examples_of_the_python_api_run(monkeypatch, capsys):
    monkeypatch.setenv("WHEELGRAPH_SNAPSHOT", str(ROOT / "examples/snapshot"))
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python-api.md").read_text(), re.S)
    exec("\n".join(blocks), {"__name__": __name__})
    version, *responses = capsys.readouterr().out.splitlines()
    assert version == "1.1.0"
    assert [list(ast.literal_eval(response)) for response in responses] == [["data"], ["data"]]
    assert "'name': 'demo-units'" in responses[-1]


def test_a_public_class_name_means_one_thing():
    sources = [*ROOT.glob("gateway/wheelgraph/**/*.py"), *ROOT.glob("schema/wheelgraph*/**/*.py")]
    texts = "".join(path.read_text() for path in sources)
    names = Counter(re.findall(r"^class ([A-Z]\w*)", texts, re.M))
    assert len(names) > 200
    assert [name for name, count in names.items() if count > 1] == []


def test_lock_files_hold_no_addresses():
    locks = [*ROOT.glob("requirements*.txt"), *ROOT.glob("tests/interop/*/requirements*.txt")]
    npm_locks = [
        *ROOT.glob("*/*/package-lock.json"),
        *ROOT.glob("tests/interop/*/package-lock.json"),
    ]
    assert locks
    assert npm_locks
    assert [path for path in locks if "://" in path.read_text()] == []
    assert [path for path in npm_locks if '"resolved"' in path.read_text()] == []


def test_the_lowest_versions_that_are_tested_are_those_allowed():
    allowed = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    lock = (ROOT / "tests/interop/lowest/requirements.txt").read_text()
    pinned = dict(re.findall(r"^([\w-]+)==(\S+)", lock, re.M))
    for requirement in map(Requirement, allowed):
        [floor] = [clause.version for clause in requirement.specifier if clause.operator == ">="]
        assert Version(pinned[requirement.name]) == Version(floor), "run `make lock`"
