"""What stands in the way of a plan, and what a plan does not know."""

import pytest
import tomli_w

from tests.support.gateways import codes
from tests.support.indexes import release, sdist, wheel
from tests.support.osv import affected, record
from tests.support.plans import publish
from tests.support.projects import refusal
from tests.support.standin import Resource
from tests.support.upgrades import advisory, ask_upgrade, locked, moves, upgrade

WINDOWS = "; os_name == 'nt'"
POETRY_FORKS = """[tool.poetry.dependencies]
lib = [{ version = "1", platform = "linux" }, { version = "1", platform = "win32" }]
"""


def blockers(plan):
    return [
        (e["name"], e["vulnerability"] and e["vulnerability"]["advisoryId"], e["explanation"])
        for e in plan["blockers"]
    ]


def doubts(plan):
    return [each["text"] for each in plan["installPlan"]["skipped"] if each["mayInstall"]]


@pytest.fixture
def lib(pypi, osv):
    pypi.publish("lib", ["1", "2"])
    osv.publish("lib", advisory("A", "lib", fixed="2"))


def test_it_fixes_what_it_can_and_tells_the_rest(gateway, pypi, osv):
    pypi.publish("lib", {"1": release(), "2": release(), "3": release(requires_python=">=3.13")})
    fixes = {"A": "2", "B": "3", "C": None}
    osv.publish("lib", *(advisory(key, "lib", fixed=fix) for key, fix in fixes.items()))
    plan = upgrade(gateway, "lib==1")
    assert (moves(plan), plan["isSolved"]) == ("lib 1>2", True)
    assert blockers(plan) == [
        ("lib", "B", "The fix is in 3, but lib 3 needs Python >=3.13, not 3.12.0."),
        ("lib", "C", "No release fixes it."),
    ]
    assert "Vulnerabilities: 1 fixed, 2 left." in plan["summary"]


def test_only_the_caps_that_cannot_be_lifted_are_blamed(gateway, pypi, lib):
    publish(pypi, "stuck", {"1": ["lib<2"], "2": ["lib<2"]})
    for name in ("free", "held"):
        publish(pypi, name, {"1": ["lib<2"], "2": ["lib"]})
    files = locked(["free", "held", "stuck"], "free 1, held 1, stuck 1, lib 1")
    [(_, _, text)] = blockers(plan := upgrade(gateway, files, keep=["Held"]))
    caps = "held 1 needs lib<2 (it is kept) and stuck 1 needs lib<2 (no upgrade lifts that)"
    assert (moves(plan), text) == ("", f"The fix is in 2, but {caps}.")
    [(_, _, text)] = blockers(upgrade(gateway, "lib==1", keep=["lib"]))
    assert text == "The fix is in 2, but lib is kept at 1."


def test_every_package_that_does_not_install_is_listed(gateway, pypi, osv, lib):
    for_mac = release(wheel("py3-none-macosx_11_0_arm64"), requires_dist=["lib"])
    pypi.publish("mac", {"1": for_mac, "2": for_mac})
    pypi.publish("old", {"1": release(requires_python="<3.9")})
    pypi.publish("kept", {"1": release(requires_python="<3.9"), "2": release()})
    publish(pypi, "app", {"1": ["mac", "old", "kept", "absent"]})
    osv.publish("old", advisory("B", "old"))
    for files in (locked(["app"], "app 1, mac 1, old 1, kept 1, lib 1"), "app\nkept==1\nlib==1"):
        plan = upgrade(gateway, files, keep=["kept"])
        assert (plan["isSolved"], plan["installPlan"]["isSolved"]) == (False, False)
        assert moves(plan) == "lib 1>2"
        found = {(name, advisory_id): text for name, advisory_id, text in blockers(plan)}
        names = [("absent", None), ("kept", None), ("mac", None), ("old", None), ("old", "B")]
        assert list(found) == names
        assert found["kept", None] == "kept 1 needs Python <3.9, not 3.12.0, and kept is kept."
        assert "has no wheel for Python 3.12" in found["mac", None]


def test_a_request_that_cannot_be_met_is_unsolved(gateway, pypi, lib):
    pypi.publish("frame", ["4", "5"])
    publish(pypi, "plugin", {"1": ["frame<5"]})
    plan = upgrade(gateway, "frame==4\nplugin==1\nlib==1", requirements=["frame>=5", "lib>9"])
    assert (plan["isSolved"], moves(plan)) == (False, "lib 1>2")
    assert [text for _, _, text in blockers(plan)] == [
        "The request asks for frame>=5, but plugin 1 needs frame<5 (no upgrade lifts that).",
        "The request asks for lib>9, but lib has no such release.",
    ]


def test_a_vulnerability_is_never_blamed_for_an_unmet_request(gateway, pypi, osv):
    publish(pypi, "frame", {"4.0": [], "4.1": [], "5.0": ["base>=2"], "5.1": ["base>=2"]})
    pypi.publish("base", ["1", "2"])
    ranges = affected("introduced 4", "fixed 4.1", "introduced 5", "fixed 5.1", name="frame")
    osv.publish("frame", record("A", ranges))
    plan = upgrade(gateway, "frame==4.0\nbase==1", requirements=["frame>=5"], keep=["base"])
    [(_, _, text)] = blockers(plan)
    assert text.endswith("but frame 5.0 needs base>=2, and base is kept at 1.")


def test_a_cap_that_an_upgrade_would_lift_is_not_said_to_stay(gateway, pypi, osv):
    publish(pypi, "app", {"1": ["lib<2"], "2": ["lib>=3", "base>=2"]})
    pypi.publish("lib", ["1", "2", "3"]), pypi.publish("base", ["1", "2"])
    osv.publish("lib", advisory("A", "lib", fixed="2"))
    [(_, _, text)] = blockers(upgrade(gateway, "app==1\nlib==1\nbase==1", keep=["base"]))
    assert text == "The fix is in 2, but app 1 needs lib<2."


def test_a_private_package_is_not_replaced_by_its_namesake(gateway, pypi, lib):
    pypi.publish("ours", ["99"])
    plan = upgrade(gateway, "ours==1\nlib==1")
    assert (moves(plan), plan["isSolved"]) == ("lib 1>2", False)
    assert blockers(plan)[0][2].startswith("The index has no release 1 of ours.")
    plan = upgrade(
        gateway, "ours==1\nlib==1\nunknown", policy={"ignorePackages": ["ours", "unknown"]}
    )
    assert (moves(plan), plan["isSolved"], plan["isComplete"]) == ("lib 1>2", True, True)
    assert doubts(plan) == ["ours==1", "unknown"]
    assert moves(upgrade(gateway, "ours==1", requirements=["ours>1"])) == "ours 1>99"

    files = locked(["lib"], "lib 1")
    files["pylock.toml"] = files["pylock.toml"].replace(
        '"1" }', '"1", index = "https://corp.example" }'
    )
    plan = upgrade(gateway, files)
    assert (moves(plan), plan["isComplete"], doubts(plan)) == ("", False, ["lib==1"])


def test_what_is_skipped_or_for_other_machines_stays_visible(gateway, pypi, lib):
    publish(pypi, "app", {"1": ["fork>=2", "lib"]})
    text = "app==1\nlib==1\nfork @ https://code.example/fork.zip"
    plan = upgrade(gateway, text)
    assert (moves(plan), plan["isSolved"], plan["isComplete"]) == ("lib 1>2", True, False)
    assert doubts(plan) == [text.splitlines()[-1]]
    assert upgrade(gateway, text, policy={"allowSkipped": True})["isComplete"]
    assert not upgrade(gateway, "-e ./app", policy={"allowSkipped": True})["isComplete"]

    plan = upgrade(gateway, locked(["lib"], "lib 1, console 1", {"console": "os_name == 'nt'"}))
    assert plan["isComplete"]
    assert [each["name"] for each in plan["installPlan"]["skipped"]] == ["console"]
    assert plan["summary"].endswith("were not checked: 'console==1'.")


def test_a_release_that_could_not_be_checked_is_not_clean(gateway, start, pypi, osv):
    pypi.publish("lib", ["1", "2"])
    osv.publish("lib", advisory("A", "lib", fixed="2.0-NA"))
    plan = ask_upgrade(gateway, "lib==1", policy={"allowSkipped": True})["data"]["planUpgrade"]
    assert (moves(plan), plan["isComplete"], doubts(plan)) == ("", False, ["lib 1"])
    project = pypi.publish("silent")
    pypi.put("silent", {key: value for key, value in project.items() if key != "vulnerabilities"})
    assert doubts(upgrade(start(), "silent==1.0")) == ["silent 1.0"]


def test_unknown_dependencies_matter_only_in_what_moves(gateway, pypi, osv):
    for name in ("stays", "moves"):
        pypi.publish(name, {"1": release(sdist()), "2": release(sdist())})
    osv.publish("moves", advisory("A", "moves", fixed="2"))
    plan = upgrade(gateway, locked(["stays", "moves"], "stays 1, moves 1"))
    assert (moves(plan), plan["isComplete"], doubts(plan)) == ("moves 1>2", False, ["moves"])


@pytest.mark.parametrize("down", ["osv", "/pypi/lib/1/json", "/pypi/lib/2/json", "/pypi/new/json"])
def test_an_outage_is_an_error_and_not_another_plan(gateway, pypi, osv, down):
    publish(pypi, "lib", {"1": [], "2": ["new"], "3": []})
    pypi.publish("new")
    osv.publish("lib", advisory("A", "lib", fixed="2"))
    if down == "osv":
        osv.fail(403)
    else:
        pypi.routes[down] = pypi.routes["/simple/new/"] = Resource(b"", status=403)
    response = ask_upgrade(gateway, "lib==1")
    assert (response["data"], codes(response)) == ({"planUpgrade": None}, ["UPSTREAM_UNAVAILABLE"])


def test_too_much_work_is_an_error_and_not_a_blocker(start, pypi):
    for number in range(5):
        pypi.publish(f"lib{number}")
    files = locked([], ", ".join(f"lib{number} 1.0" for number in range(5)))
    response = ask_upgrade(start(max_resolution_rounds=3), files)
    assert codes(response) == ["LIMIT_EXCEEDED"]


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        ({"keep": ["lbi"]}, "the project does not install lbi"),
        ({"keep": ["lib==1"]}, "lib==1"),
        ({"requirements": ["lib 2"]}, "is not a PEP 508 requirement"),
        ({"requirements": ["fork>=2"]}, "fork cannot be moved"),
    ],
)
def test_bad_arguments(gateway, lib, arguments, problem):
    text = "lib==1\nfork @ https://code.example/fork.zip"
    assert problem in refusal(ask_upgrade(gateway, text, **arguments))


def test_an_extra_that_cannot_be_had_does_not_stop_the_fix(gateway, pypi, osv):
    publish(pypi, "lib", {version: ["absent; extra == 'socks'"] for version in "12"})
    osv.publish("lib", advisory("A", "lib", fixed="2"))
    plan = upgrade(gateway, "lib==1", requirements=["lib[socks]>=2"])
    assert (moves(plan), plan["isSolved"], plan["edits"][0]["after"]) == (
        "lib 1>2",
        False,
        "lib==2",
    )
    [(_, _, text)] = blockers(plan)
    assert text.endswith("but lib 2 needs absent, and there is no such release.")


def test_the_first_fix_is_named_also_for_an_added_package(gateway, pypi, osv):
    pypi.publish("app"), pypi.publish("lib", ["1", "2", "3"])
    osv.publish("lib", advisory("A", "lib", fixed="2"))
    [(_, _, text)] = blockers(upgrade(gateway, "app==1.0", requirements=["lib<2"]))
    assert text.endswith("The fix is in 2, but lib<2 was requested.")


def test_a_cap_outside_the_plan_makes_it_incomplete(gateway, pypi, lib):
    publish(pypi, "capping", {"1": ["lib<2"]}), publish(pypi, "easy", {"1": ["lib"]})
    elsewhere = dict.fromkeys(("capping", "easy"), "os_name == 'nt'")
    for files, capping in (
        (locked(["lib"], "lib 1, capping 1, easy 1", elsewhere), "capping==1"),
        (f"lib==1\ncapping==1{WINDOWS}\neasy==1{WINDOWS}", f"capping==1{WINDOWS}"),
    ):
        plan = upgrade(gateway, files)
        assert (moves(plan), plan["isComplete"], doubts(plan)) == ("lib 1>2", False, [capping])
        assert "it needs lib<2, so the project may not work with lib 2" in str(plan["installPlan"])


@pytest.mark.parametrize(
    ("files", "asked", "contradicted"),
    [
        (f"lib==1\nlib==1{WINDOWS}", [], [f"lib==1{WINDOWS}"]),
        (f"lib==1{WINDOWS}", ["lib>=2"], [f"lib==1{WINDOWS}"]),
        (f"app\nlib<2{WINDOWS}", [], [f"lib<2{WINDOWS}"]),
        (locked(["lib==1", f"lib<2{WINDOWS}"], "lib 1"), [], [f"lib<2{WINDOWS}"]),
        (f"lib==1\nlib>=1{WINDOWS}", [], []),
        (f"lib==1; os_name != 'nt'\nlib==1{WINDOWS}", [], []),
        ({"pyproject.toml": POETRY_FORKS}, [], []),
        (locked(["lib<2", f"lib<2{WINDOWS}"], "lib 1"), [], []),
    ],
)
def test_an_edit_that_contradicts_a_line_for_another_machine_makes_it_incomplete(
    gateway, pypi, lib, files, asked, contradicted
):
    publish(pypi, "app", {"1": ["lib"], "2": ["lib<2"]})
    plan = upgrade(gateway, files, requirements=asked)
    assert plan["changes"][-1]["after"] == "2"
    assert (plan["isComplete"], doubts(plan)) == (not contradicted, contradicted)


def test_the_summary_names_what_was_not_read(gateway, lib):
    files = {"requirements.txt": "lib==1", "requirements-dev.txt": "lib==1"}
    assert upgrade(gateway, files, paths=["."])["summary"].endswith("'requirements-dev.txt'.")
    text = '[project]\nname = "a"\ndependencies = ["lib"]\n[tool.uv]\npackage = false'
    assert "No lock file was read." in upgrade(gateway, {"pyproject.toml": text})["summary"]


def test_another_member_of_a_workspace_can_have_such_a_cap(gateway, pypi, lib):
    publish(pypi, "capping", {"1": ["lib<2"]})
    needs = {"a": ["lib"], "b": ["capping"], "capping": ["lib"], "lib": []}
    packages = [
        {"name": name, "version": "1", "dependencies": [{"name": each} for each in names]}
        | ({"source": {"virtual": name}} if name in ("a", "b") else {})
        for name, names in needs.items()
    ]
    files = {
        "uv.lock": {"version": 1, "manifest": {"members": ["a", "b"]}, "package": packages},
        "pyproject.toml": {"tool": {"uv": {"workspace": {"members": ["a", "b"]}}}},
        **{f"{e}/pyproject.toml": {"project": {"name": e, "dependencies": needs[e]}} for e in "ab"},
    }
    plan = upgrade(gateway, {path: tomli_w.dumps(e) for path, e in files.items()}, paths=["a"])
    assert (moves(plan), "capping==1" in doubts(plan)) == ("lib 1>2", True)
    assert not [each for each in pypi.requests if "/b/" in each.path]


def test_a_release_that_only_piwheels_still_lists_is_not_taken_for_the_next(
    gateway, pypi, piwheels
):
    pypi.publish("lib", ["1.0", "1.2"]), piwheels.publish("lib", ["1.0", "1.1", "1.2"])
    plan = upgrade(gateway, "lib==1.1")
    assert (plan["isSolved"], plan["edits"]) == (False, [])
    assert blockers(plan)[0][2].startswith("The index has no release 1.1 of lib.")
    assert moves(upgrade(gateway, "lib==1.1", requirements=["lib>1.1"])) == "lib 1.1>1.2"
