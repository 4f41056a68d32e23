"""examples/web in Chromium, served from another origin than the gateway's."""

import shutil
from contextlib import ExitStack

import pytest
from starlette.staticfiles import StaticFiles

from tests.interop.clients.tools import ROOT, browse, drive
from tests.support.gateways import serving, serving_process
from tests.support.indexes import release, sdist, wheel

MARKUP = '<img src="x" onerror="document.title = 1"><script>document.title = 2</script>'


@pytest.fixture
def site_for(tmp_path):
    with ExitStack() as stack:

        def serve_site(gateway):
            index = shutil.copytree(ROOT / "examples/web", tmp_path / "web") / "index.html"
            index.write_text(index.read_text().replace("http://127.0.0.1:8000", gateway.root))
            files = StaticFiles(directory=index.parent, html=True)
            return stack.enter_context(serving(files, lifespan="off")).root + "/"

        yield serve_site


def test_a_tour_of_the_sample(sample, site_for):
    seen = browse("web", "tour", url=site_for(sample), name=" Demo_Weather_Station ")
    assert "Look up a Python package" in seen["welcome"]
    assert "demo-weather-station 1.2.0 Made up: logs the weather" in seen["heading"]
    assert seen["readmeHeadings"] == ["Use", "Sensors"]
    assert "any.whl PyPI 53.7 kB" in seen["files"]
    assert "any.whl piwheels 53.5 kB" in seen["files"]

    listed = sample.package("demo-weather-station", "releases { nodes { version } }")
    versions = [each["version"] for each in listed["releases"]["nodes"]]
    assert (seen["firstPage"], seen["allPages"]) == (versions[:8], versions)
    assert "1.1.0 yanked" in seen["releases"]
    assert seen["releases"].endswith("14 of 14")

    assert seen["pi"].startswith("Yes, it installs with nothing to compile. 4.9 MB to download.")
    assert "sudo apt install libgfortran5 libi2c0 libopenblas0-pthread" in seen["pi"]
    assert "demo-arrays 2.0.0 piwheels" in seen["pi"]
    assert "demo-arrays 2.0.0 PyPI" in seen["pi64"]

    assert "pip install demo-units==1.0.0" in seen["oldRelease"]
    assert "DEMO-2025-0001" in seen["oldRelease"]
    assert seen["widthOnAPhone"] == 360


def test_loading_a_late_answer_and_a_gateway_that_is_down(sample, site_for):
    seen = drive(
        "web", "slowThenDown", url=site_for(sample), slow="demo-arrays", quick="demo-units"
    )
    assert seen["isLoading"]
    assert seen["afterLateAnswer"] == "demo-units 1.1.0"
    assert f"Wheelgraph does not answer at {sample.url}" in seen["down"]
    assert seen["again"] == "demo-arrays 2.0.0"
    assert (seen["problems"], seen["outside"]) == (["Failed to load resource: net::ERR_FAILED"], [])


def test_every_state_says_what_is_true(pypi, piwheels, source_flags, site_for):
    for name in ("stale", "half"):
        pypi.publish(name)
    piwheels.publish("copied")
    pypi.publish("source-only", {"1.0": release(sdist())})
    pypi.publish("windows-only", {"1.0": release(wheel("py3-none-win_amd64"))})
    pypi.publish("too-new", {"1.0": release(), "2.0": release(requires_python=">=3.13")})
    pypi.publish("needy", requires_dist=["down"])
    pypi.publish("withdrawn", {"1.0": release(yanked="It eats data.")})
    pypi.publish(
        "hostile",
        summary=MARKUP,
        description="<script>document.title = 3</script>\n\n**Safe** words",
        description_content_type="text/markdown",
    )
    expected = {
        "name=nobody": ["No package is named “nobody”"],
        "name=a+b": ["That did not work.", "name"],
        "name=down": ["That did not work.", "Could not ask PyPI about down", "Try again"],
        "name=half&version=7": ["That did not work.", "Could not ask piwheels"],
        "name=needy&version=7": ["needy has no release 7"],
        "name=stale": ["stale 1.0 in a line", "This may be out of date.", "PyPI stale"],
        "name=half": ["Some of this is missing.", "piwheels unavailable", "Dependencies None."],
        "name=copied": ["PyPI not listed", "Vulnerabilities not checked", "any.whl piwheels"],
        "name=withdrawn": ["This release was yanked. It eats data."],
        "name=source-only": ["Only if the Pi can build source-only", "Dependencies Not known."],
        "name=windows-only": ["No, pip cannot install it there.", "no wheel for Python 3.11"],
        "name=too-new": ["pip would take 1.0, not 2.0."],
        "name=needy": ["That did not work.", "about down"],
        "name=hostile": [MARKUP, "Safe words"],
    }
    checked = ("name=source-only", "name=windows-only", "name=too-new", "name=needy")
    visits = {address: ["Check"] if address in checked else [] for address in expected}

    with serving_process(*source_flags, "--ttl", 0, "--stale-while-revalidate", 0) as gateway:
        gateway.package("stale", "summary")
        for name in ("stale", "down"):
            pypi.fail(403, f"/pypi/{name}/")
        piwheels.fail(403, "/project/half/")
        seen = browse("web", "pages", url=site_for(gateway), visits=visits)

    for address, phrases in expected.items():
        for phrase in phrases:
            assert phrase in seen["texts"][address], address
    assert seen["title"] == "hostile · Python packages"
