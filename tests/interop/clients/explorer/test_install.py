"""Will it install?"""

import pytest

from tests.support.indexes import release, wheel
from tests.support.plans import publish

BOX = "Packages, a list"
PLAN = "What pip would do"
ON_WINDOWS = 'colorama; sys_platform == "win32"'


@pytest.fixture(autouse=True)
def _packages(pypi):
    for name in ("colorama", "requests", "idna"):
        publish(pypi, name, {"2.0": []})
    pypi.publish("modern", {"1.0": release(wheel("cp313-none-any"), requires_dist=[])})


def ask(page, text):
    page.fill(BOX, text)
    page.press("Check")
    return page.look()


def test_it_reads_what_people_type_and_what_it_offers_to_copy(page, gateway):
    page.visit(gateway, "?view=install")
    assert "Nothing would be installed." in ask(page, ON_WINDOWS)
    page.select("Machine", "win_amd64")
    for text, command, count in [
        (ON_WINDOWS, f"pip install '{ON_WINDOWS}'", "1 package"),
        ("requests >= 2, idna", 'pip install "requests >= 2" idna', "2 packages"),
        ("# Ours\nrequests>=2  # HTTP\nidna\n", 'pip install "requests>=2" idna', "2 packages"),
    ]:
        expected = f"Yes, it installs with nothing to compile. {count}"
        assert expected in ask(page, text)
        assert (page.value(BOX), page.copy()) == (text, command)
        assert expected in ask(page, command)
    page.open(page.url())
    assert "2 packages" in page.read(PLAN)


def test_a_pasted_list_and_what_is_refused_are_in_no_address(page, gateway):
    page.visit(gateway, "?view=install")
    refused = ask(page, "pip install -i https://ann:hunter2@index.example/simple idna")
    assert "That cannot be answered." in refused
    assert "2 packages" in ask(page, "colorama\nrequests")
    addresses = " ".join([page.url(), *(each["url"] for each in page.requests())])
    addresses += page.evaluate("document.querySelector('a.query').href")
    assert [word for word in ("hunter2", "colorama") if word in addresses] == []
    page.reload()
    assert page.value(BOX) == "colorama\nrequests"


def test_an_answer_names_its_machine_and_goes_with_its_choices(page, gateway):
    page.visit(gateway, "?view=install")
    assert "for Python 3.13.0 on manylinux_2_36_x86_64." in ask(page, "modern")
    assert page.shows(".notice")
    page.select("Python", "3.9")
    text = page.look()
    assert ("Yes" in text, "Press “Check” for the new answer." in text) == (False, True)
    page.press("Check")
    assert "No, it does not install there. For Python 3.9.0 on" in page.look(PLAN)
    page.back()
    assert (page.value(BOX), "Yes" in page.read(PLAN)) == ("modern", True)
