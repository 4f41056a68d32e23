import pytest

from tests.support.gateways import codes
from tests.support.indexes import release, sdist
from tests.support.plans import LINUX, PI

AUDIT = """query ($text: String!, $target: InstallTargetInput) {
  auditRequirements(text: $text, target: $target) {
    vulnerableCount uncheckedCount
    skipped { line text reason mayInstall }
    entries {
      line requirement name version isOutdated hasWheel package { name }
      release { version } fixedRelease { version } vulnerabilities { advisoryId }
    }
  }
}"""

PYLOCK = """lock-version = "1.0"
created-by = "a tool"
[[packages]]
name = "vulnerable"
version = "1.0"
[[packages]]
name = "sound"
version = "2.0"
marker = "'docs' in extras"
[[packages]]
name = "mine"
directory = { path = "." }
[[packages]]
name = "forked"
version = "1.0"
vcs = { type = "git", url = "https://git.example/forked", commit-id = "abc" }
"""
UV_LOCK = """version = 1
revision = 3
requires-python = ">=3.11"

[[package]]
name = "vulnerable"
version = "1.0"
source = { registry = "https://index.example/simple" }

[[package]]
name = "sound"
version = "2.0"
source = { registry = "https://index.example/simple" }

[[package]]
name = "mine"
version = "0.1"
source = { editable = "." }

[[package]]
name = "forked"
version = "1.0"
source = { git = "https://git.example/forked#abc" }
"""
POETRY_LOCK = """# Generated; do not edit.

[[package]]
name = "Vulnerable"
version = "1.0"

[[package]]
name = "sound"
version = "2.0"
markers = "extra == \\"docs\\""
source = { type = "legacy", url = "https://index.example/simple", reference = "mirror" }

[[package]]
name = "mine"
version = "0.1"
source = { type = "directory", url = "../mine" }

[[package]]
name = "forked"
version = "1.0"
source = { type = "git", url = "https://git.example/forked" }

[metadata]
lock-version = "2.1"
"""


def advisory(name, *fixed_in, **fields):
    return {"id": name, "source": "osv", "fixed_in": fixed_in, **fields}


@pytest.fixture(autouse=True)
def _packages(pypi):
    vulnerable = release(vulnerabilities=[advisory("A-1", "1.1")])
    pypi.publish("vulnerable", {"1.0": vulnerable, "1.1": release(), "2.0": release(sdist())})
    withdrawn = advisory("A-2", withdrawn="2024-01-01T00:00:00Z")
    pypi.publish("sound", {"2.0": release(vulnerabilities=[withdrawn])})


def audit(gateway, text, target=None):
    return gateway.data(AUDIT, text=text, target=target)["auditRequirements"]


def test_a_pinned_vulnerability_with_its_fix(gateway):
    found = audit(gateway, "# pins\nVulnerable[x] == 1.0.0  # old\nsound==2.0\n")
    assert found["entries"][0] == {
        "line": 2,
        "requirement": "Vulnerable[x] == 1.0.0",
        "name": "vulnerable",
        "version": "1.0.0",
        "isOutdated": True,
        "hasWheel": None,
        "package": {"name": "vulnerable"},
        "release": {"version": "1.0"},
        "fixedRelease": {"version": "1.1"},
        "vulnerabilities": [{"advisoryId": "A-1"}],
    }
    sound = found["entries"][1]
    assert (sound["vulnerabilities"], sound["isOutdated"], sound["fixedRelease"]) == (
        [],
        False,
        None,
    )
    assert (found["vulnerableCount"], found["uncheckedCount"], found["skipped"]) == (1, 0, [])


def test_a_range_is_checked_at_what_would_be_installed(pypi, gateway):
    pypi.publish("modern", {"1.0": release(), "2.0": release(requires_python=">=3.12")})
    for text, match in {
        "vulnerable<1.1": ("1.0", True),
        "vulnerable==1.*": ("1.1", True),
        "vulnerable": ("2.0", False),
        "modern": ("1.0", True),
        "vulnerable!=2.0\nvulnerable\nvulnerable!=1.1": ("1.0", True),
    }.items():
        [entry] = audit(gateway, text, PI)["entries"]
        assert (entry["version"], entry["release"]["version"], entry["hasWheel"]) == (None, *match)
    text = "modern\nsound; os_name == 'nt'"
    skipped = audit(gateway, text, PI)["skipped"]
    assert [(each["line"], each["mayInstall"]) for each in skipped] == [(2, False)]
    assert len(audit(gateway, text)["entries"]) == 2


def test_the_fix_is_one_that_is_free_of_every_vulnerability(pypi, gateway):
    both_lines, new_line = advisory("A-3", "3.2", "4.3"), advisory("A-4", "4.1")
    releases = {
        "3.1": release(vulnerabilities=[both_lines, new_line]),
        "3.2": release(vulnerabilities=[new_line]),
        "4.1": release(vulnerabilities=[both_lines]),
        "4.3": release(yanked=True),
        "4.4": release(files=[]),
        "4.5rc1": release(),
        "4.5": release(vulnerabilities=[advisory("A-5")]),
        "4.6": release(vulnerabilities=[advisory("A-6", "5.0b1")]),
        "5.0b1": release(),
    }
    pypi.publish("web", releases)
    entries = audit(gateway, "web==3.1\nweb==4.5\nweb==4.6")["entries"]
    assert [e["fixedRelease"] for e in entries] == [{"version": "4.5"}, None, {"version": "5.0b1"}]


def test_what_could_not_be_checked_is_never_clean(pypi, piwheels, gateway):
    piwheels.publish("down")
    piwheels.publish("deleted")
    pypi.fail(403, "/pypi/down/")
    text = (
        "down==1.0\ndeleted==1.0\nabsent==1.0\nsound==9\nsound>9\nsound==2.1+local\nvulnerable==1.0"
    )
    response = gateway.ask(AUDIT, text=text)
    found = response["data"]["auditRequirements"]
    assert (found["vulnerableCount"], found["uncheckedCount"]) == (1, 6)
    assert [entry["vulnerabilities"] for entry in found["entries"][:6]] == [None] * 6
    assert set(codes(response)) == {"UPSTREAM_UNAVAILABLE"}
    assert {error["path"][2] for error in response["errors"]} == {0}


@pytest.mark.parametrize("text", [PYLOCK, UV_LOCK, POETRY_LOCK], ids=["pylock", "uv", "poetry"])
def test_lock_files_are_told_apart_by_content(pypi, gateway, text):
    text = text.replace("https://index.example", pypi.url)
    found = audit(gateway, text, LINUX)
    lines = ["", *text.lower().splitlines()]
    assert [(lines[e["line"]], e["name"], e["version"]) for e in found["entries"]] == [
        ('name = "vulnerable"', "vulnerable", "1.0"),
        ('name = "sound"', "sound", "2.0"),
    ]
    skipped = [(each["text"].partition("=")[0], each["mayInstall"]) for each in found["skipped"]]
    assert skipped == [("mine", False), ("forked", True)]
    assert found["vulnerableCount"] == 1
    assert audit(gateway, "\ufeff" + text.replace("\n", "\r\n"), LINUX) == found


def test_a_text_of_another_kind_is_refused_with_the_cause(gateway):
    for text, cause in {
        UV_LOCK.replace('"sound"', '"sound'): "line 11",
        '[tool.other]\ndependencies = ["vulnerable==1.0"]': "lists no locked packages",
        '{"default": {}}': "JSON",
        'lock-version = "2.0"\npackages = []': "format '2.0'",
        "a = " + "[" * 5000: "nests too deeply",
    }.items():
        response = gateway.ask(AUDIT, text=text)
        assert codes(response) == ["BAD_USER_INPUT"]
        assert cause in response["errors"][0]["message"]


def test_it_fetches_only_for_the_fields_asked_and_follows_nothing(pypi, piwheels, gateway):
    text = f"sound==2.0\nSOUND\n-r {pypi.url}/more.txt\nx @ {pypi.url}/x.zip"
    query = "query ($text: String!) { auditRequirements(text: $text) { %s } }"
    gateway.data(query % "entries { name }", text=text)
    assert pypi.paths == []
    gateway.data(query % "vulnerableCount", text=text)
    assert (pypi.paths, piwheels.paths) == (["/pypi/sound/json"], [])


def test_limits_refuse_rather_than_count_as_unchecked(start):
    assert codes(start(max_list_size=2).ask(AUDIT, text="a\nb\nc")) == ["LIMIT_EXCEEDED"]
    query = '{ auditRequirements(text: "a==1\\nb==1\\nc==1") { uncheckedCount } }'
    assert codes(start(max_fetches=2).ask(query)) == ["LIMIT_EXCEEDED"]


@pytest.mark.parametrize(
    "again", ["vulnerable[fast]==1.0", "Vulnerable == 1.0.0", "vulnerable", "vulnerable<2"]
)
def test_one_release_counts_once(gateway, again):
    found = audit(gateway, f"vulnerable==1.0\n{again}")
    assert ([entry["line"] for entry in found["entries"]], found["vulnerableCount"]) == ([1], 1)


def test_a_local_version_matches_as_pip_matches_it(pypi, gateway):
    pypi.publish("built", ["2.9.0+cpu", "2.9.1+cpu"])
    found = audit(gateway, "built==2.9.0\nvulnerable==1.0+cu121")
    assert [entry["release"]["version"] for entry in found["entries"]] == ["2.9.0+cpu", "1.0"]
    assert (found["vulnerableCount"], found["uncheckedCount"]) == (1, 0)


def test_ranges_that_are_too_long_to_join_are_not_clean(gateway):
    lines = ("sound" + ",".join(f"!={n}.{m}" for m in range(200)) for n in (7, 8))
    assert {each["mayInstall"] for each in audit(gateway, "\n".join(lines))["skipped"]} == {True}
