"""Every screen of the explorer, on the sample."""

import pytest

from tests.interop.clients.explorer.page import DOUBTS, lacks
from tests.interop.clients.test_graphiql import behind_a_proxy, mounted
from tests.interop.clients.tools import ROOT, SAMPLE, tool
from tests.support.gateways import serving
from wheelgraph import Settings, create_app

STATION = "?package=demo-weather-station"
SCREENS = {
    "": ["Most downloaded", "demo-arrays", "4.2m a month", "New releases", "2.0.0rc1"],
    "?q=demo-unist": ["Did you mean demo-units?"],
    "?q=numeric": ["demo-arrays", "CC BY-SA 4.0"],
    STATION: ["pip install demo-weather-station", "Peak: ", "No. 5", "Sensors"],
    "?package=demo-sensor-kit": ["Stars", "Scorecard", "published from this repository"],
    "?advisory=cve-2099-0001": ["DEMO-2025-0001 High", "demo-units Fixed in 1.1.0", "References"],
    f"{STATION}&version=0.9.0": ["This release has 1 known vulnerability."],
    f"{STATION}&tab=releases&range=1": ["1.2.0", "piwheels", "Read them at their source"],
    "?package=demo-arrays&tab=files": ["Linux x86_64", "Linux armv7l piwheels", ".whl"],
    f"{STATION}&tab=dependencies": ["4 packages", "demo-sensor-kit", "Extra: plots"],
    "?package=demo-units&tab=dependencies": ["2 packages in all", "It needs no other package."],
    f"{STATION}&tab=advisories": ["Critical", "Affects", "affected releases"],
    f"{STATION}&version=1.0.0&tab=compare": [
        "Fixed Critical",
        "Added demo-arrays>=1.8",
        "Read them at their source",
    ],
    "?package=demo-plots": ["This package is archived.", "Its repository is archived."],
    "?package=demo-missing": ["No package has this name."],
    "?view=install&requirements=demo-weather-station&machine=RPI_BOOKWORM_ARMV7": [
        "Yes, it installs with nothing to compile.",
        "sudo apt install",
    ],
    "?view=install&requirements=demo-arrays==2.0.0&python=3.8": ["No, it does", "needs Python"],
    "?view=check&example=1": [
        "Critical",
        "Outdated",
        "Licences",
        "MIT",
        "Fix it",
    ],
}
on_desktop = pytest.mark.parametrize("page", ["desktop"], indirect=True)


def links(page, selector):
    return page.evaluate(f"[...document.querySelectorAll({selector!r})].map((a) => a.href)")


def test_its_code_is_linted():
    done = tool("biome", "ci", "--error-on-warnings", cwd=ROOT)
    assert done.returncode == 0, done.stdout + done.stderr


def test_every_screen_of_the_sample(page, sample):
    queries = set()
    for address, parts in SCREENS.items():
        page.visit(sample, address)
        text = page.look()
        assert lacks(text, *parts) == [], text
        assert not DOUBTS.search(text), text
        assert page.count(".good") == 0
        queries.update(links(page, "a.query"))
    assert len(queries) > 30
    for link in queries:
        assert sample.http.get(link).json().keys() == {"data"}


@on_desktop
def test_every_suggestion_of_the_sample_works(page, sample):
    offered = []
    for address in ("", "?view=install", "?view=check"):
        page.visit(sample, address)
        offered += links(page, 'main a[href^="?"]')
    assert len(offered) > 15
    for link in offered:
        page.open(link)
        text = page.read()
        assert not DOUBTS.search(text), text
        assert "No, it does" not in text


@on_desktop
def test_by_keyboard_alone(page, sample):
    def focused():
        return page.evaluate("document.activeElement.textContent")

    def tab_to(text):
        assert any(page.key("Tab") or focused() == text for _ in range(60))

    page.visit(sample)
    page.key("/")
    page.type("demo-unist")
    page.wait_for("[role=option]", "Did you mean demo-units?")
    page.key("ArrowDown")
    assert page.violations() == []
    page.key("Enter")
    page.wait_for("h1", "demo-units")
    page.settle()
    tab_to("Releases")
    page.key("Enter")
    page.settle()
    assert focused() == "Releases"
    tab_to("Filter")
    page.fill("Versions", "1.1")
    page.key("Enter")
    assert "1 release " in page.read()
    assert page.url().endswith("?package=demo-units&tab=releases&range=1.1")


@on_desktop
@pytest.mark.parametrize("wrap", [mounted, behind_a_proxy])
def test_under_a_path_prefix_with_prefixed_types(page, wrap):
    with serving(wrap(create_app(Settings(snapshot=SAMPLE, type_prefix="Py")))) as host:
        page.open(f"{host.root}/api/python/explore?view=check&example=1")
        page.press("Fix it")
        assert "Fixes 1 critical" in page.read("Upgrade plan")
        page.open(f"{host.root}/api/python/explore?view=install&requirements=demo-units>=1")
        page.settle()
        assert page.copy() == 'pip install "demo-units>=1"'
        page.touch("a.query >> nth=-1")
        page.wait_for(".graphiql-query-editor .CodeMirror", "LatestRelease")
        page.touch(".graphiql-execute-button")
        page.wait_for(".result-window", "A wheel fits.")
