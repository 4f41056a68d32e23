"""A package's screen and its tabs."""

from tests.interop.clients.explorer.page import lacks
from tests.support.indexes import release
from tests.support.osv import affected, record
from tests.support.repositories import facts, notes

LINKED = {"project_urls": {"Source": "https://code.example/acme/lib"}}


def test_warnings_conditions_and_markup(page, gateway, pypi):
    markup = '<img src="https://img.example/x" onerror="alert(1)"><script>alert(2)</script>'
    needs = ['dask[array]>=2022.1.1; python_version < "3.12"']
    readme = {"description": f"{markup}\n\nText.", "description_content_type": "text/markdown"}
    yanked = release(yanked=markup, requires_dist=needs)
    pypi.publish("lib", {"1;$(rm)": yanked}, summary=markup, license=markup, **readme)
    page.visit(gateway, "?package=lib&version=1;$(rm)")
    overview = page.look()
    assert f"This release was yanked. {markup}" in overview
    assert overview.count(markup) == 3
    assert ("Load its images" in overview, "pip install" in overview) == (True, False)
    page.visit(gateway, "?package=lib&tab=dependencies")
    assert 'dask[array]>=2022.1.1 If python_version < "3.12"' in page.look()


def test_what_cannot_or_must_not_be_installed_has_no_command(page, gateway, pypi, osv):
    pypi.put_simple("unsafe", {}, "quarantined")
    pypi.publish("empty", {"1.0": release(files=[])})
    pypi.publish("evil")
    osv.publish("evil", record("MAL-2030-1", affected("introduced 0", name="evil")))
    said = {"unsafe": "is quarantined", "empty": "has no files", "evil": "is malware"}
    for name, warning in said.items():
        page.visit(gateway, f"?package={name}")
        text = page.look()
        assert warning in text
        assert [part for part in ("pip install", "no releases") if part in text] == []


def test_a_repository_a_lookalike_and_release_notes(page, gateway, pypi, sources):
    pypi.publish("lib", ["1.0", "1.1", "2.0"], **LINKED)
    pypi.publish("reqeusts")
    sources["ecosystems"].publish("lib", repository=facts(archived=True))
    sources["release_notes"].publish(
        notes("v1.0"), notes("v1.1"), notes("v2.0", body="**New** ![x](https://img.example/x)")
    )
    page.visit(gateway, "?package=lib")
    assert "Its repository is archived." in page.look()
    page.touch("text=Its OpenSSF Scorecard checks")
    health = ["Stars 120", "Last push 1 Feb 2026", "6.5 of 10", "Nothing confirms", "got 10"]
    assert lacks(page.look("Repository"), *health) == []

    page.press("Releases")
    assert "2.0 New x Read them at their source 1.1 1.0" in page.look("Release notes")
    page.visit(gateway, "?package=lib&tab=compare&from=1.0")
    page.touch(".notes summary >> nth=1")
    assert "1.1 Notes of v1.1 Read them at their source Release" in page.look("Release notes")

    page.visit(gateway, "?package=reqeusts")
    assert "could be mistaken for the far more popular requests." in page.look()


def test_releases_are_filtered_as_people_type(page, gateway, pypi):
    pypi.publish("lib", ["2006g", "2006p", "1.24.0", "1.24.1", "1.25.0rc1", "1.25.0"])
    page.visit(gateway, "?package=lib&tab=releases")
    filters = {"2006": "2006p 2006g", "1.25.0rc1": "1.25.0rc1", "1.24.*": "1.24.1 1.24.0"}
    for text, expected in filters.items():
        page.fill("Versions", text)
        page.press("Filter")
        page.settle()
        cells = "[...document.querySelectorAll('td:first-child a')].map((a) => a.text).join(' ')"
        assert page.evaluate(cells) == expected
    assert "2 releases" in page.look("Releases")


def test_paging_back_and_reload_keep_the_place(page, gateway, pypi):
    filler = "A paragraph.\n\n" * 80
    text = f"[Go to the end](#the-end)\n\n{filler}# The end\n\n{filler}"
    versions = [f"1.{n}" for n in range(90)]
    pypi.publish("lib", versions, description=text, description_content_type="text/markdown")
    page.visit(gateway, "?package=lib&tab=releases&kind=final")
    page.press("Older")
    assert (page.shows("#releases tbody tr"), page.shows("h1")) == (True, False)
    page.focus("tbody tr:last-child a")
    before = page.scrolled()
    page.press("1.30")
    assert (before > 500, page.scrolled()) == (True, 0)
    page.evaluate("scrollTo(0, 700)")
    page.back()
    assert (page.scrolled(), page.value("Show")) == (before, "final")

    page.visit(gateway, "?package=lib")
    page.press("Files")
    page.settle()
    page.press("Overview")
    page.settle()
    page.evaluate("scrollTo(0, 700)")
    page.back(2)
    assert page.scrolled() == 0

    page.press("Go to the end")
    places, address = [page.scrolled()], page.url()
    page.reload()
    places.append(page.scrolled())
    page.open("about:blank")
    page.open(address)
    places.append(page.scrolled())
    assert min(places) > 2000
    assert max(places) - min(places) < 3


def test_tabs_keep_their_choices(page, gateway, pypi):
    pypi.publish("lib", ["1.0", "2.0", "3.0"], requires_dist=[])
    page.visit(gateway, "?package=lib&tab=compare")
    page.select("From", "1.0")
    page.touch("form.controls button")
    page.press("Dependencies")
    page.select("Machine", "win_amd64")
    assert "What it installs" not in page.read()
    page.press("Resolve")
    page.press("Compare")
    assert page.value("From") == "1.0"
    page.press("Dependencies")
    assert "for Python 3.13.0 on win_amd64" in page.look("What it installs")


def test_all_dependents_can_be_seen(page, gateway, pypi, sources):
    pypi.publish("lib", requires_dist=[])
    sources["ecosystems"].publish("lib")
    for number in range(51):
        sources["ecosystems"].publish(f"user-{number}", needs=["lib"])
    page.visit(gateway, "?package=lib&tab=dependencies")
    page.press("Show all 51")
    assert page.look("Dependents").count("user-") == 51


def test_a_comparison(page, gateway, pypi, osv):
    needs = {"1.0": ["a>=1", "gone"], "2.0": ["a>=2", "new"]}
    pypi.publish("lib", {version: release(requires_dist=each) for version, each in needs.items()})
    osv.publish("lib", record("GHSA-1", rating="CRITICAL"))
    page.visit(gateway, "?package=lib&tab=compare")
    assert page.look("Dependencies").endswith("Changed a>=1 → a>=2 Removed gone Added new")
    assert "Still has Critical GHSA-1" in page.read("Vulnerabilities")
    assert "downgrade" not in page.read()
    page.visit(gateway, "?package=lib&tab=compare&version=1.0&from=2.0")
    assert "This is a downgrade. 1.0 is older than 2.0" in page.look()


def test_116_advisories_stay_readable_with_the_worst_first(page, gateway, pypi, osv):
    pypi.publish("lib", ["1.0", "2.0"])
    ratings = [None] * 100 + ["LOW"] * 15 + ["CRITICAL"]
    osv.publish("lib", *(record(f"GHSA-{n}", rating=each) for n, each in enumerate(ratings)))
    page.visit(gateway, "?package=lib&tab=advisories")
    assert "1 critical 15 low 100 not rated Critical GHSA-115" in page.look("In any release")
    assert page.height() < 2500
    page.press("Show all 116", "In any release")
    assert page.read("In any release").count("GHSA-") == 116


def test_a_graph_of_100_packages_stays_readable(page, gateway, pypi):
    pypi.publish("shared", requires_dist=[])
    for n in range(99):
        children = [f"part-{k}" for k in range(4 * n + 1, min(4 * n + 5, 99))]
        pypi.publish(f"part-{n}", requires_dist=[*children, "shared"])
    page.visit(gateway, "?package=part-0&tab=dependencies")
    overlaps = """[...document.querySelectorAll(".graph a")]
      .map((a) => a.getBoundingClientRect())
      .filter((a, at, all) => all.slice(0, at).some((b) =>
        a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom)).length"""
    drawn, shared = ".graph path:not(.other), .graph path.lit", ".graph a[href*=shared]"
    assert (page.count(".graph a"), page.evaluate(overlaps), page.count(drawn)) == (100, 0, 99)
    (page.touch if page.is_phone else page.focus)(shared)
    assert page.count(drawn) == 197
    if page.is_phone:
        assert "Needed by part-0, part-1" in page.look()
        assert page.shows(".selection")
        page.press("Open shared 1.0")
    else:
        page.touch(shared)
    assert page.url().endswith("?package=shared&version=1.0")
