"""The search box, and the advisories that it finds."""

from tests.interop.clients.explorer.page import lacks
from tests.support.osv import affected, record

BOX = "Search packages"
VECTOR = "CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:H/A:H"


def test_keys_act_on_what_was_typed_last(page, sample):
    page.visit(sample, "?q=numeric")
    page.key("/")
    page.type("demo-plo")
    assert page.value(BOX) == "demo-plo"
    page.wait_for("[role=option]", "demo-plots")
    # In one go, so that no answer can come between the keys.
    page.evaluate("""{
      const box = document.getElementById("q");
      box.value = "demo-sensor";
      box.dispatchEvent(new Event("input"));
      box.dispatchEvent(new KeyboardEvent("keydown", { key: "ArrowDown" }));
      box.form.requestSubmit();
    }""")
    page.wait_for(".heading h1", "demo-")
    assert page.url().endswith("?package=demo-sensor-kit")


def test_it_says_that_it_waits_or_could_not_look_everywhere(page, start, pypi, sources):
    pypi.put_names(["lib", "requests"])
    sources["ecosystems"].fail("garbage")
    gateway = start()
    page.visit(gateway, "?view=install")
    with pypi.holding(), sources["ranking"].holding():
        page.fill(BOX, "yaml parser")
        page.wait_for(".menu", "Searching…")
        page.wait_for("#status .progress", "Waiting for the search")
        assert page.violations() == []
    page.visit(gateway, "?q=yaml+parser")
    page.wait_for("#status", "Could not ask ecosyste.ms")
    gap = "This could not look everywhere, as it could not ask ecosyste.ms."
    assert page.look("Results") == f"Results Partly missing Query {gap}"
    page.fill(BOX, "toml parser")
    page.wait_for(".menu", gap)
    assert page.count("#status .failure") == 1

    page.key("Escape")
    page.press("Try again")
    page.wait_for("#status", "The next try is at")


def test_an_id_leads_to_its_advisory_and_no_other_text_goes_to_osv(page, start, pypi, osv):
    pypi.put_names(["lib"])
    pypi.publish("lib", ["1.0", "2.0"])
    both = [affected("introduced 0", "fixed 2.0"), affected("introduced 3", name="other")]
    links = [{"type": "FIX", "url": "https://code.example/fix"}]
    told = {"summary": "<b>Bad</b>", "details": "It is bad.", "references": links}
    known = record("GHSA-aaaa-bbbb-cccc", *both, vectors=[VECTOR], aliases=["CVE-2030-1"], **told)
    osv.publish("lib", known)
    osv.publish("other", known)
    gateway = start()
    page.visit(gateway, "?q=acme-secret-2")
    page.fill(BOX, "acme-secret-3")
    page.key("Enter")
    page.wait_for("h1", "acme-secret-3")
    assert osv.paths == []

    page.fill(BOX, " cve-2030-1 ")
    page.key("Enter")
    page.wait_for("h1", "GHSA-aaaa-bbbb-cccc")
    parts = ["Critical <b>Bad</b>", "CVE-2030-1", "9.8", "It is bad.", "https://code.example/fix"]
    parts += ["lib Fixed in 2.0. Affects <2.0. 1 affected release", "other No fix is known."]
    assert lacks(page.look(), *parts) == []

    page.fill(BOX, "GHSA-xxxx-xxxx-xxxx")
    page.wait_for("[role=option]", "Open the advisory GHSA-xxxx-xxxx-xxxx")
    page.touch("[role=option]")
    page.wait_for("h1", "GHSA-xxxx")
    assert "OSV knows no advisory with this id" in page.look()

    osv.fail("garbage")
    page.visit(gateway, "?advisory=CVE-2030-2")
    text = page.look()
    assert ("Could not ask OSV" in text, "knows no advisory" in text) == (True, False)
