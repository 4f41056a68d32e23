"""The package explorer in Chromium, against the real server."""

import re

import pytest

from tests.interop.clients.test_graphiql import behind_a_proxy, mounted
from tests.interop.clients.tools import ROOT, SAMPLE, browse, tool
from tests.support.gateways import serving, serving_process
from tests.support.indexes import release
from tests.support.osv import affected, record
from tests.support.outside import Ecosystems, Pypistats, Ranking
from tests.support.standin import Resource, StandIn
from tests.support.streams import wait_for_subscribers
from wheelgraph import Settings, create_app

STATION = "?package=demo-weather-station"
SCREENS = {
    "": ["Most downloaded", "demo-arrays", "4.2m a month", "New releases", "2.0.0rc1"],
    "?q=demo-unist": ["Did you mean demo-units?"],
    "?q=numeric": ["demo-arrays", "CC BY-SA 4.0"],
    STATION: ["pip install demo-weather-station", "Peak: ", "No. 5", "Sensors"],
    f"{STATION}&version=0.9.0": ["This release has 1 known vulnerability."],
    f"{STATION}&tab=releases&range=1": ["1.2.0", "piwheels"],
    "?package=demo-arrays&tab=files": ["Linux x86_64", "Linux armv7l piwheels", ".whl"],
    f"{STATION}&tab=dependencies": ["4 packages", "demo-sensor-kit", "Extra: plots"],
    "?package=demo-units&tab=dependencies": ["2 packages in all", "It needs no other package."],
    f"{STATION}&tab=advisories": ["Critical", "Affects", "affected releases"],
    f"{STATION}&version=1.0.0&tab=compare": ["Fixed Critical", "Added demo-arrays>=1.8"],
    "?package=demo-plots": ["This package is archived."],
    "?package=demo-missing": ["No package has this name."],
    "?view=install&requirements=demo-weather-station&machine=RPI_BOOKWORM_ARMV7": [
        "Yes, it installs with nothing to compile.",
        "sudo apt install",
    ],
    "?view=install&requirements=demo-arrays==2.0.0&python=3.8": ["No, it does", "needs Python"],
    "?view=check&example=1": [
        "Critical",
        "What changed",
        "Licences",
        "MIT",
        "Not ready for Python 3.14",
    ],
}
DOUBTS = re.compile(r"Some of this is missing|could not be found out|turned off|cannot be asked")
DENIALS = re.compile(
    r"No (package|source|release|known|final)|None is|has no|needs no|not in the|Unchanged|Nothing"
    r"|There are no|Not stated|Yes, it"
)


def explorer(gateway):
    return f"{gateway.root}/explore/"


def texts_at(gateway, *addresses, **options):
    seen = browse("explorer", "visit", url=explorer(gateway), addresses=addresses, **options)
    assert seen["violations"] == {}
    return list(seen["texts"].values())


@pytest.fixture
def control():
    """Gives an address at which the browser's driver can have a function called."""
    with StandIn() as server:

        def address_of(action):
            path = f"/{len(server.routes)}"
            server.routes[path] = lambda _: (action(), Resource())[1]
            return server.url + path

        yield address_of


def test_its_code_is_linted():
    done = tool("biome", "ci", "--error-on-warnings", cwd=ROOT)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("is_phone", [False, True], ids=["desktop", "phone in the dark"])
def test_every_screen_of_the_sample(sample, is_phone):
    seen = browse("explorer", "visit", url=explorer(sample), addresses=[*SCREENS], isPhone=is_phone)
    assert seen["violations"] == {}
    for address, text in seen["texts"].items():
        assert [part for part in SCREENS[address] if part not in text] == [], text
        assert not DOUBTS.search(text), text
    assert len(set(seen["queries"])) > 40
    for link in set(seen["queries"]):
        assert sample.http.get(link).json().keys() == {"data"}


def test_every_suggestion_of_the_sample_works(sample):
    texts = browse("explorer", "suggestions", url=explorer(sample))["texts"]
    assert len(texts) > 15
    assert [text for text in texts if DOUBTS.search(text) or "No, it does" in text] == []


def test_by_keyboard_alone(sample):
    seen = browse("explorer", "byKeyboard", url=explorer(sample), slip="demo-unist")
    assert (seen["offered"], seen["menuViolations"]) == ("Did you mean demo-units?", [])
    assert seen["focused"] == "Releases"
    assert seen["address"].endswith("?package=demo-units&tab=releases&range=1.1")
    assert "1 release " in seen["text"]


@pytest.mark.parametrize("wrap", [mounted, behind_a_proxy])
def test_under_a_path_prefix_with_prefixed_types(wrap):
    with serving(wrap(create_app(Settings(snapshot=SAMPLE, type_prefix="Py")))) as host:
        url = f"{host.root}/api/python/explore?view=install&requirements=demo-units>=1"
        seen = browse("explorer", "copyAndOpenQuery", url=url)
    assert seen["copied"] == 'pip install "demo-units>=1"'
    assert "A wheel fits." in seen["answer"]


def test_a_release_arrives_live_with_a_token(pypi, source_flags, control):
    pypi.announce("earlier 1.0")
    with serving_process(*source_flags, "--feed-interval=0.1", "--api-tokens=secret") as gateway:
        announce = control(lambda: (wait_for_subscribers(gateway, 1), pypi.announce("news 2.0")))
        seen = browse(
            "explorer", "liveRelease", url=explorer(gateway), token="secret", announce=announce
        )
    assert re.search(r"news 2\.0.*earlier 1\.0", seen["text"], re.S)
    assert "A source is turned off." in seen["afterReload"]
    assert "Try again" not in seen["afterReload"]


@pytest.fixture
def sources(pypi, piwheels, osv):
    vulnerable = release(vulnerabilities=[{"id": "GHSA-1", "fixed_in": ["2.0"]}], requires_dist=[])
    for number in range(12):
        name = f"lib{number}"
        pypi.publish(
            name, {"1.0": vulnerable, "2.0": release(requires_dist=[])}, description="Hello."
        )
        piwheels.publish(name, ["1.0"])
        until_the_fix = affected("introduced 0", "fixed 2.0", name=name)
        osv.publish(name, record("GHSA-1", until_the_fix, rating="HIGH"))
    with Ranking() as ranking, Pypistats() as pypistats, Ecosystems() as ecosystems:
        ranking.publish({"lib0": 5})
        pypistats.publish("lib0")
        yield {"osv": osv, "ranking": ranking, "pypistats": pypistats, "ecosystems": ecosystems}


@pytest.fixture
def serve(source_flags, sources):
    urls = {name: getattr(source, "file_url", source.url) for name, source in sources.items()}
    flags = [f"--{name}-url={url}" for name, url in urls.items()]
    return lambda *more: serving_process(*source_flags, *flags, *more)


def test_no_screen_says_none_while_its_sources_are_down(serve, sources, pypi, control):
    """piwheels stays up, so each package is found, but little is known of it."""
    tabs = ["", "releases", "files", "dependencies", "advisories", "compare"]
    addresses = [f"?package=lib{n}&tab={tab}" for n, tab in enumerate(tabs)]
    addresses += ["?package=lib7&version=2.0", "?view=install&requirements=lib8"]
    failing = [pypi, *sources.values()]
    fail = control(lambda: [source.fail("garbage") for source in failing])
    recover = control(lambda: [source.recover() for source in failing])
    with serve() as gateway:
        options = {"addresses": addresses, "fail": fail, "recover": recover}
        seen = browse("explorer", "outage", url=explorer(gateway), **options)
    for during, after in zip(seen["during"], seen["after"], strict=True):
        assert "Try again" in during
        assert not DENIALS.search(during), during
        assert not DOUBTS.search(after), after
    assert "At least 1 release" in seen["during"][1]
    assert "2 releases" in seen["after"][1]


def test_a_stale_copy_does_not_deny_a_newer_release(serve, pypi, control):
    with serve("--ttl=0", "--stale-while-revalidate=0") as gateway:
        gateway.package("lib0", "name")
        pypi.publish("lib0", ["1.0", "2.0", "3.0"])
        options = {"fail": control(lambda: pypi.fail("garbage")), "recover": control(pypi.recover)}
        addresses = ["?package=lib0&version=3.0&tab=files"]
        seen = browse("explorer", "outage", url=explorer(gateway), addresses=addresses, **options)
    assert "This may be out of date." in seen["during"][0]
    assert "has no release" not in seen["during"][0]
    assert "lib0-3.0-py3-none-any.whl" in seen["after"][0]


def test_a_slow_source_delays_only_its_own_panel(serve, sources):
    with serve("--upstream-timeout=50") as gateway, sources["pypistats"].holding():
        seen = browse("explorer", "slowSource", url=f"{explorer(gateway)}?package=lib0")
    assert seen == {"isWaiting": "true"}


def test_warnings_conditions_and_markup(pypi, source_flags):
    markup = '<img src="https://img.example/x" onerror="alert(1)"><script>alert(2)</script>'
    needs = ['dask[array]>=2022.1.1; python_version < "3.12"']
    readme = {"description": f"{markup}\n\nText.", "description_content_type": "text/markdown"}
    yanked = release(yanked=markup, requires_dist=needs)
    pypi.publish("lib", {"1;rm": yanked}, summary=markup, license=markup, **readme)
    pypi.put_simple("unsafe", {}, "quarantined")
    addresses = ["?package=lib&version=1;rm", "?package=lib&tab=dependencies", "?package=unsafe"]
    with serving_process(*source_flags) as gateway:
        overview, dependencies, unsafe = texts_at(gateway, *addresses, isPhone=True)
    assert f"This release was yanked. {markup}" in overview
    assert overview.count(markup) == 3
    assert ("Load its images" in overview, "pip install" in overview) == (True, False)
    assert 'dask[array]>=2022.1.1 If python_version < "3.12"' in dependencies
    assert ("is quarantined" in unsafe, "no releases" in unsafe) == (True, False)


def test_back_and_reload_keep_the_place(pypi, source_flags):
    filler = "A paragraph.\n\n" * 80
    text = f"[Go to the end](#the-end)\n\n{filler}# The end\n\n{filler}"
    versions = [f"1.{n}" for n in range(90)]
    pypi.publish("lib", versions, description=text, description_content_type="text/markdown")
    with serving_process(*source_flags) as gateway:
        seen = browse("explorer", "places", url=explorer(gateway), name="lib")
    assert seen["before"] == seen["back"]
    assert (seen["before"][0] > 500, seen["before"][1]) == (True, "1.30")
    assert (seen["opened"], seen["kind"]) == (0, "final")
    assert min(seen["heading"]) > 2000
    assert max(seen["heading"]) - min(seen["heading"]) < 3


def test_a_project_is_chosen_pasted_or_dropped(serve):
    files = {
        "requirements.txt": ["\ufeff-r base.txt\r\n-e ./local\r\n", "utf16le"],
        "base.txt": ["lib1==1.0\n", "utf8"],
    }
    with serve() as gateway:
        seen = browse("explorer", "project", url=explorer(gateway), files=files, pasted="lib2")
    for part in ("lib1 1.0Upgrade to 2.0 High GHSA-1", "lib1 1.0 2.0 What changed", "-e ./local"):
        assert part in seen["chosen"]
    assert "Not ready for Python 3.15" in seen["chosen"]
    assert seen["again"] == seen["chosen"]
    for text in (seen["typed"], seen["dropped"]):
        assert "Clean. 1 requirement: 0 vulnerable, 0 not checked." in text


def test_only_a_clean_verdict_is_green(serve, pypi):
    pypi.publish("app", requires_dist=["lib1<2"])
    on_windows = 'lib2\nlib1==1.0; sys_platform == "win32"'
    cases = {
        (on_windows, None): "Vulnerable. 2 requirements: 1 vulnerable",
        ('[project]\nname = "mine"\ndependencies = ["app"]', None): "Vulnerable. 2 requirements",
        ("lib2\n-e ./local", None): "Incomplete. 1 requirement: 0 vulnerable",
        (on_windows, "macosx_14_0_arm64"): "Clean. 1 requirement: 0 vulnerable, 0 not checked. "
        "Machines other than Python 3.13.0 on macosx_14_0_arm64 were left out.",
    }
    with serve() as gateway:
        seen = browse("explorer", "verdicts", url=explorer(gateway), cases=[*cases])
    for expected, result in zip(cases.values(), seen["results"], strict=True):
        assert expected in result["text"]
        assert result["greens"] == expected.startswith("Clean")


def test_a_graph_of_100_packages_stays_readable(pypi, source_flags):
    pypi.publish("shared", requires_dist=[])
    for n in range(99):
        children = [f"part-{k}" for k in range(4 * n + 1, min(4 * n + 5, 99))]
        pypi.publish(f"part-{n}", requires_dist=[*children, "shared"])
    with serving_process(*source_flags) as gateway:
        seen = browse(
            "explorer", "graph", url=f"{explorer(gateway)}?package=part-0&tab=dependencies"
        )
    assert seen == {"nodes": 100, "overlaps": 0, "atRest": 99, "whenFocused": 197}
