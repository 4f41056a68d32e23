"""Which versions a plan chooses, and how it explains them."""

import pytest

from tests.support.indexes import metadata_text, release, sdist, wheel
from tests.support.osv import affected, record
from tests.support.plans import picks, publish
from tests.support.upgrades import advisory, locked, moves, notes_of, upgrade


def reasons(plan):
    return {each["name"]: (each["reason"], each["explanation"]) for each in plan["changes"]}


@pytest.fixture
def web(pypi, osv):
    """The fix of `templates` needs a later `web`, which changes what else is needed."""
    old, new = ["Templates<3", "server<2", "shim"], ["Templates>=3", "server>=2", "signals"]
    publish(pypi, "web", {"1.0": old, "1.1": old, "2.0": new, "2.1": new})
    pypi.publish("templates", ["2.0", "2.1", "3.0", "3.1", "3.2"])
    for name in ("server", "shim", "signals", "other"):
        pypi.publish(name, ["1.0", "2.0", "3.0"])
    osv.publish("templates", advisory("T-1", "templates", fixed="3.1"))
    return locked(["web", "other"], "web 1.0, templates 2.0, server 1.0, shim 1.0, other 1.0")


def test_a_parent_that_caps_the_fix_moves_too(gateway, web):
    plan = upgrade(gateway, web)
    assert moves(plan) == "server 1.0>2.0, shim 1.0>, signals >3.0, templates 2.0>3.1, web 1.0>2.0"
    assert reasons(plan) == {
        "server": ("DEPENDENCY", "web 2.0 needs server>=2."),
        "shim": ("DEPENDENCY", "Nothing needs it any longer."),
        "signals": ("DEPENDENCY", "web 2.0 needs signals."),
        "templates": ("VULNERABLE", "templates 2.0 has T-1, which 3.1 does not have."),
        "web": ("DEPENDENCY", "web 1.0 needs Templates<3, and the fix is in 3.1."),
    }
    assert (plan["isSolved"], plan["isComplete"], plan["blockers"]) == (True, True, [])
    assert picks(plan["installPlan"])["other"] == "1.0"
    assert plan["summary"].startswith("5 changes for Python 3.12")


def test_a_change_has_its_details(gateway, web):
    query = """query ($files: [ProjectFileInput!]!) {
      planUpgrade(files: $files, target: {preset: RPI_BOOKWORM_ARM64}) {
        changes { name release { version } details { dependencies { name } } }
      }
    }"""
    files = [{"path": path, "text": text} for path, text in web.items()]
    changes = {e["name"]: e for e in gateway.data(query, files=files)["planUpgrade"]["changes"]}
    assert len(changes["web"]["details"]["dependencies"]) == 4
    assert changes["signals"] == {"name": "signals", "release": {"version": "3.0"}, "details": None}
    assert changes["shim"] == {"name": "shim", "release": None, "details": None}


def test_without_its_project_a_lock_file_loses_no_package(gateway, web):
    plan = upgrade(gateway, {"pylock.toml": web["pylock.toml"]})
    assert moves(plan) == "server 1.0>2.0, signals >3.0, templates 2.0>3.1, web 1.0>2.0"


def test_a_project_without_a_lock_starts_from_its_resolution(gateway, web):
    plan = upgrade(gateway, "web<2")
    assert moves(plan) == "server 1.0>2.0, shim 3.0>, signals >3.0, templates 2.1>3.1, web 1.1>2.0"
    assert moves(upgrade(gateway, "web")) == ""


def test_declared_ranges_count_before_the_number_of_changes(gateway, pypi, osv):
    needs = {"1": ["lib<2"], "2": ["lib", "helper>=2"], "3": ["lib", "helper"]}
    publish(pypi, "app", needs)
    pypi.publish("lib", ["1", "2"]), pypi.publish("helper", ["1", "2"])
    osv.publish("lib", advisory("A", "lib", fixed="2"))
    pins = "app 1, lib 1, helper 1"
    assert moves(upgrade(gateway, locked(["app", "helper"], pins))) == "app 1>3, lib 1>2"
    within = upgrade(gateway, locked(["app<3", "helper"], pins))
    assert (moves(within), within["edits"]) == ("app 1>2, helper 1>2, lib 1>2", [])


def test_a_downgrade_is_the_last_resort(gateway, pypi, osv):
    publish(pypi, "app", {"1": ["lib"], "2": ["lib<2"], "3": ["lib"]})
    pypi.publish("lib", ["1", "2"])
    osv.publish("lib", advisory("A", "lib", fixed="2"))
    files = locked(["app<3"], "app 2, lib 1")
    assert moves(upgrade(gateway, files)) == "app 2>3, lib 1>2"
    plan = upgrade(gateway, files, requirements=["app<3"])
    assert moves(plan) == "app 2>1, lib 1>2"
    assert "This is a downgrade" in plan["changes"][0]["explanation"]


def test_no_downgrade_to_unknown_dependencies_or_other_vulnerabilities(gateway, pypi, osv):
    pypi.publish("app", {"1": release(sdist()), "2": release(requires_dist=["lib"])})
    pypi.publish("lib", ["1", "2"])
    old = advisory("OLD", "lib", fixed="2", rating="LOW")
    osv.publish("lib", old, advisory("NEW", "lib", introduced="2", rating="HIGH"))
    plan = upgrade(gateway, locked(["app"], "app 2, lib 2"))
    assert (moves(plan), plan["blockers"][0]["explanation"]) == ("", "No release fixes it.")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("lib==1", "lib 1>4"),
        ("--pre\nlib==1", "lib 1>4"),
        ("lib==2.0", ""),
        ("lib==3rc1", ""),
    ],
)
def test_a_yanked_release_or_a_prerelease_is_kept_but_not_taken(gateway, pypi, osv, text, expected):
    releases = {"1": release(), "2": release(yanked=True), "3rc1": release(), "4": release()}
    pypi.publish("lib", releases)
    osv.publish("lib", advisory("A", "lib", fixed="2"))
    assert moves(upgrade(gateway, text)) == expected


@pytest.mark.parametrize(
    ("text", "requested", "expected"),
    [
        ("lib==1", [], ""),
        ("--pre\nlib==1", [], "lib 1>2b1"),
        ("lib==1", ["lib>=1.5a0"], "lib 1>2b1"),
        ("lib==1b1", [], "lib 1b1>2b1"),
    ],
)
def test_a_prerelease_needs_the_projects_leave(gateway, pypi, osv, text, requested, expected):
    pypi.publish("lib", ["1b1", "1", "2b1"])
    osv.publish("lib", advisory("A", "lib", fixed="2b1"))
    assert moves(upgrade(gateway, text, requirements=requested)) == expected


def test_a_series_that_an_advisory_leaves_out_is_no_fix(gateway, pypi, osv):
    pypi.publish("lib", ["3.2.1", "4.0.8", "4.2.1", "4.2.11"])
    ranges = affected("introduced 3.2", "fixed 3.2.25", "introduced 4.2", "fixed 4.2.11")
    osv.publish("lib", record("A", ranges))
    assert moves(upgrade(gateway, "lib==3.2.1")) == "lib 3.2.1>4.2.11"


def test_what_a_plan_brings_in_is_checked(gateway, pypi, osv):
    publish(pypi, "lib", {"1": [], "2": ["new"], "3": ["new"]})
    pypi.publish("new", ["1", "2"])
    osv.publish("lib", advisory("A", "lib", fixed="2"), advisory("B", "lib", "2", "3"))
    osv.publish("new", advisory("C", "new", introduced="2"))
    plan = upgrade(gateway, "lib==1")
    assert (moves(plan), plan["blockers"]) == ("lib 1>3, new >1", [])


@pytest.mark.parametrize(("rating", "expected"), [("LOW", "lib 1>2"), ("CRITICAL", "")])
def test_a_trade_is_told_and_never_for_the_worse(gateway, pypi, osv, rating, expected):
    pypi.publish("lib", ["1", "2"])
    old = advisory("OLD", "lib", fixed="2", rating="HIGH")
    osv.publish("lib", old, advisory("NEW", "lib", introduced="2", rating=rating))
    plan = upgrade(gateway, "lib==1")
    [blocker] = plan["blockers"]
    assert moves(plan) == expected
    if expected:
        assert plan["changes"][0]["explanation"].endswith("It brings in NEW.")
        assert (
            blocker["explanation"] == "The plan brings it in with lib 2. No later release fixes it."
        )
    else:
        assert blocker["explanation"] == "The fix is in 2, but lib 2 has NEW."


def test_no_request_brings_in_malware(gateway, pypi, osv):
    pypi.publish("lib", ["1", "2"])
    osv.publish("lib", record("MAL-1", affected(versions=["2"]) | {"ranges": []}))
    plan = upgrade(gateway, "lib==1", requirements=["lib>=2"])
    assert (moves(plan), plan["isSolved"]) == ("", False)
    assert plan["blockers"][0]["explanation"].endswith("but lib 2 is malware.")


def test_removed_malware_is_replaced(gateway, pypi, osv):
    pypi.publish("lib", ["1", "3"])
    osv.publish("lib", record("MAL-1", affected(versions=["2"]) | {"ranges": []}))
    assert moves(upgrade(gateway, "lib==2")) == "lib 2>3"


@pytest.mark.parametrize("fixed_in", [["4"], []])
def test_the_index_alone_can_tell_of_vulnerabilities(start, pypi, fixed_in):
    first, second = {"id": "A", "fixed_in": fixed_in}, {"id": "B", "fixed_in": []}
    found = {"1": [first], "2": [first], "3": [first], "4": [second], "5": [], "6": []}
    pypi.publish("lib", {v: release(vulnerabilities=each) for v, each in found.items()})
    plan = upgrade(start(), "lib==1")
    assert (moves(plan), plan["isComplete"], plan["blockers"]) == ("lib 1>5", True, [])


def test_what_the_policy_accepts_need_not_be_fixed(gateway, pypi, osv):
    pypi.publish("lib", ["1", "2", "3"])
    mild = advisory("MILD", "lib", fixed="3", rating="LOW", aliases=["CVE-1"])
    osv.publish("lib", advisory("GRAVE", "lib", fixed="2", rating="HIGH"), mild)
    for policy in ({"failOn": "HIGH"}, {"ignore": ["cve-1"]}):
        plan = upgrade(gateway, "lib==1", policy=policy)
        assert (moves(plan), plan["blockers"]) == ("lib 1>2", [])
        assert plan["summary"].endswith("1 fixed, 0 left, 1 accepted by the policy.")
    assert moves(upgrade(gateway, "lib==1", policy={"ignorePackages": ["LIB"]})) == ""
    for until, expected in (("2999-01-01", "lib 1>2"), ("2020-01-01", "lib 1>3")):
        files = locked(["lib"], "lib 1")
        entry = f'{{ id = "MILD", reason = "Unused.", until = {until} }}'
        files["pyproject.toml"] += f"[tool.wheelgraph]\nignore = [{entry}]\n"
        plan = upgrade(gateway, files)
        assert moves(plan) == expected
    assert any("expired" in note for note in plan["installPlan"]["notes"])


def test_a_request_wins_over_the_projects_ranges(gateway, pypi):
    publish(pypi, "frame", {"4": [], "5": ["db; extra == 'sql'"], "6": []})
    publish(pypi, "plugin", {"1": ["frame<5"], "2": ["frame"], "3": ["frame"]})
    pypi.publish("db"), pypi.publish("new", ["1", "2"])
    files = locked(["frame<5", "plugin"], "frame 4, plugin 1")
    requested = ["Frame[sql]>=5", "new", "absent; os_name == 'nt'"]
    plan = upgrade(gateway, files, requirements=["frame==5", *requested])
    assert moves(plan) == "db >1.0, frame 4>5, new >2, plugin 1>2"
    assert reasons(plan)["frame"] == (
        "REQUESTED",
        "The request asks for frame==5. It leaves the project's range <5.",
    )
    assert reasons(plan)["plugin"][1] == "plugin 1 needs frame<5, and the plan takes frame 5."


def test_an_added_package_is_older_only_to_spare_one_of_the_project_s_own(gateway, pypi):
    publish(pypi, "web", {"1": [], "2": ["signals"], "3": ["signals", "lib>=2"]})
    publish(pypi, "login", {"1": ["web"]})
    pypi.publish("signals", ["1"]), pypi.publish("lib", ["1", "2"])
    assert moves(upgrade(gateway, "lib==2", requirements=["web"])) == "signals >1, web >3"
    plan = upgrade(gateway, "lib==1", requirements=["login"])
    assert moves(plan) == "login >1, signals >1, web >2"


def test_a_move_to_another_python(gateway, pypi):
    def built(*pythons):
        return release(
            sdist(), *(wheel(f"{e}-{e}-win_amd64") for e in pythons), requires_dist=["x"]
        )

    pypi.publish("native", {"1": built("cp311"), "2": built("cp312"), "3": built("cp314")})
    in_file = wheel(metadata=metadata_text("capped", "1", requires_python="<3.13"))
    pypi.publish("capped", {"1": release(in_file), "2": release()})
    pypi.publish("x")
    target, pins = {"python": "3.14", "platform": "win_amd64"}, "native==1\ncapped==1\nx==1.0"
    assert reasons(upgrade(gateway, pins, target)) == {
        "capped": ("TARGET", "capped 1 needs Python <3.13, not 3.14.0.")
    }
    plan = upgrade(gateway, pins, target, allowSourceBuilds=False)
    assert moves(plan) == "capped 1>2, native 1>3"
    assert "has no wheel for Python 3.14" in reasons(plan)["native"][1]


def test_what_does_not_resolve_on_the_target_still_has_its_dependencies(gateway, pypi):
    needs = {"requires_dist": ["lib"]}
    pypi.publish("app", {"1": release(requires_python="<3.9", **needs), "2": release(**needs)})
    pypi.publish("lib", ["1", "2"])
    assert moves(upgrade(gateway, "app<2")) == "app 1>2"
    publish(pypi, "strict", {"1": ["lib<2"]})
    assert moves(upgrade(gateway, "lib\napp<2\nstrict")) == "app 1>2"


def test_the_cutoff_holds_only_for_what_moves(gateway, pypi, osv):
    late = release(date="2025-06-01T00:00:00Z")
    pypi.publish("lib", {"1": release(), "2": late}), pypi.publish("recent", {"1": late})
    osv.publish("lib", advisory("A", "lib", fixed="2"))
    plan = upgrade(gateway, "lib==1\nrecent==1", publishedBefore="2025-01-01T00:00:00Z")
    [blocker] = plan["blockers"]
    assert blocker["explanation"].startswith("The fix is in 2, but lib 2 was published after 2025")


def test_packages_that_are_released_in_step_move_together(gateway, pypi, osv):
    """As boto3, botocore and s3transfer are, with hundreds of releases between."""
    versions = [f"1.{minor}.{patch}" for minor in range(12) for patch in range(20)]

    def minor(version):
        return int(version.split(".")[1])

    core = {v: ["http<2" if minor(v) < 9 else "http<3"] for v in versions}
    transfer = {v: f"transfer=={minor(v) // 4}" for v in versions}
    publish(pypi, "core", core)
    publish(pypi, "sdk", {v: [f"core>={v},<1.{minor(v) + 1}", transfer[v]] for v in versions})
    publish(pypi, "transfer", {"0": ["core"], "1": ["core"], "2": ["core"]})
    pypi.publish("http", ["1", "2"])
    osv.publish("http", advisory("A", "http", fixed="2"))
    plan = upgrade(gateway, locked(["sdk"], "sdk 1.1.3, core 1.1.3, transfer 0, http 1"))
    assert moves(plan) == "core 1.1.3>1.9.0, http 1>2, sdk 1.1.3>1.9.0, transfer 0>2"


def test_an_upgrade_takes_a_wheel_if_it_can(gateway, pypi, osv):
    source = release(sdist(), requires_dist=[])
    pypi.publish("lib", {"1": source, "2": source, "3": release(), "4": release()})
    pypi.publish("plain", {"1": source, "2": source, "3": source})
    for name in ("lib", "plain"):
        osv.publish(name, advisory(name, name, fixed="2"))
    plan = upgrade(gateway, "lib==1\nplain==1")
    assert moves(plan) == "lib 1>3, plain 1>2"
    assert "must be built from source there, which may fail: 'plain'." in plan["summary"]


def test_a_change_says_why_it_goes_so_far(gateway, pypi, osv):
    pypi.publish("frame", ["3.1", "3.2", "4.0"])
    publish(pypi, "api", {"1": ["frame"], "2": ["frame (>=4)"]})
    osv.publish("frame", advisory("A", "frame", fixed="3.2"))
    osv.publish("api", advisory("B", "api", fixed="2"))
    plan = upgrade(gateway, locked(["api", "frame<4"], "api 1, frame 3.1"))
    assert reasons(plan)["frame"][1] == (
        "frame 3.1 has A, which 4.0 does not have. It goes past 3.2, as api 2 needs frame>=4. "
        "It leaves the project's range <4."
    )


def test_a_release_beyond_the_fix_is_not_called_the_fix(gateway, pypi, osv):
    made_for = release(classifiers=["Programming Language :: Python :: 3.12"])
    old = release(classifiers=["Programming Language :: Python :: 3.8"])
    pypi.publish("frame", {"3.1": old, "3.2": old, "4.0": old, "5.0": made_for})
    publish(pypi, "api", {"1": ["frame<5"], "2": ["frame>=4"]})
    osv.publish("frame", advisory("A", "frame", fixed="3.2"))
    found = reasons(upgrade(gateway, "api==1\nframe==3.1", preferSupported=True))
    assert found["api"][1] == "api 1 needs frame<5, and the plan takes frame 5.0."
    assert found["frame"][1].endswith(
        "It goes past 3.2, as api 2 needs frame>=4, and to a release that was made for the target."
    )


def test_releases_that_were_made_for_the_target_can_be_preferred(gateway, pypi):
    def listing(*pythons, **more):
        names = [f"Programming Language :: Python :: {each}" for each in pythons]
        return release(classifiers=names, **more)

    old, new, source = listing("3.8"), listing("3.8", "3.12"), release(sdist(), requires_dist=[])
    built = listing("3.8", files=[wheel("cp312-cp312-manylinux_2_17_x86_64")])
    packages = {
        "frame": [old, old, old, new, new],
        "native": [source, source, release(), release()],
        "silent": [old, listing("3.9")],
        "built": [built, new],
        "plain": [source, source],
        "costly": [old, listing("3.12", requires_dist=["silent<1"])],
    }
    for name, releases in packages.items():
        pypi.publish(name, {"0": old} | {str(n): each for n, each in enumerate(releases, 1)})
    pins = "\n".join(f"{name}==1" for name in packages)
    plan = upgrade(gateway, pins)
    assert moves(plan) == ""
    assert "have later releases: 'costly', 'frame'." in plan["installPlan"]["notes"][-1]
    plan = upgrade(gateway, pins, preferSupported=True)
    assert (moves(plan), plan["blockers"]) == ("frame 1>4, native 1>3", [])
    assert reasons(plan)["frame"] == ("TARGET", "frame 1 does not list Python 3.12 as supported.")
    assert "have later releases: 'costly'." in plan["installPlan"]["notes"][-1]


def test_dates_tell_of_support_where_classifiers_do_not(gateway, pypi):
    def of(year, **more):
        return release(date=f"{year}-06-01T00:00:00Z", **more)

    packages = {
        "frame": [of(2022), of(2023), of(2024, yanked=True), of(2024), of(2025)],
        "dormant": [of(2020), of(2021), of(2022)],
        "finished": [of(2020)],
        "recent": [of(2024), of(2025)],
        "early": [of(2023, classifiers=["Programming Language :: Python :: 3.12"]), of(2025)],
    }
    for name, releases in packages.items():
        pypi.publish(name, {str(n): each for n, each in enumerate(releases, 1)})
    pins = "\n".join(f"{name}==1" for name in packages)
    plan = upgrade(gateway, pins)
    assert moves(plan) == ""
    assert "Python 3.12, and have later releases: 'dormant', 'frame'." in notes_of(plan)
    plan = upgrade(gateway, pins, preferSupported=True)
    assert (moves(plan), notes_of(plan)) == ("dormant 1>3, frame 1>4", "")
    assert reasons(plan)["frame"] == ("TARGET", "frame 1 was published before Python 3.12.")


@pytest.mark.parametrize(("fix", "is_noted"), [("1.1", False), ("2.0", True)])
def test_what_stays_beside_a_new_major_version_gets_a_note(gateway, pypi, osv, fix, is_noted):
    pypi.publish("frame", ["1.0", "1.1", "2.0"])
    publish(pypi, "plugin", {"1": ["frame"], "2": ["frame"]})
    publish(pypi, "current", {"1": ["frame"]})
    osv.publish("frame", advisory("A", "frame", fixed=fix))
    plan = upgrade(gateway, "frame==1.0\nplugin==1\ncurrent==1")
    assert moves(plan) == f"frame 1.0>{fix}"
    assert ("Test them first: 'plugin'." in notes_of(plan)) == is_noted


def test_the_installers_overrides_and_exclusions_hold(gateway, pypi, osv):
    publish(pypi, "app", {"1": ["lib<2", "unwanted"], "2": ["lib"]})
    pypi.publish("lib", ["1", "2", "3"]), pypi.publish("unwanted")
    osv.publish("lib", advisory("A", "lib", fixed="3"))
    files = locked(["app"], "app 1, lib 2")
    files["pyproject.toml"] += """[tool.uv]
    override-dependencies = ["lib>=2"]
    exclude-dependencies = ["unwanted"]
    """
    plan = upgrade(gateway, files)
    assert (moves(plan), plan["isComplete"]) == ("lib 2>3", True)
    files["pyproject.toml"] += 'dependency-metadata = [{ name = "app", requires-dist = [] }]'
    assert not upgrade(gateway, files)["isComplete"]


def test_a_pin_that_does_not_install_brings_no_other_releases_dependencies(gateway, pypi):
    later = {"2": release(), "3": release(requires_dist=["new"])}
    pypi.publish("old", {"1": release(requires_python="<3.9")} | later)
    publish(pypi, "app", {"1": ["old"]}), pypi.publish("new")
    assert moves(upgrade(gateway, "app==1\nold==1")) == "old 1>2"


def test_a_downgrade_fixes_what_no_upgrade_can_and_gets_rid_of_malware(gateway, pypi, osv):
    pypi.publish("lib", {"1": release(), "2": release(), "3": release(yanked=True)})
    osv.publish("lib", advisory("A", "lib", fixed="3"), advisory("B", "lib", "2", "3"))
    pypi.publish("taken", ["1", "2"])
    osv.publish("taken", advisory("C", "taken", fixed="2"), advisory("MAL-1", "taken", "2"))
    assert moves(upgrade(gateway, "lib==2\ntaken==2")) == "lib 2>1, taken 2>1"


def test_a_build_keeps_its_variant(gateway, pypi, osv):
    pypi.publish("lib", ["1.0+cpu", "1.1", "1.1+cpu", "1.1+cu1"])
    osv.publish("lib", advisory("A", "lib", fixed="1.1"))
    plan = upgrade(gateway, "lib==1.0+cpu")
    assert (moves(plan), plan["edits"][0]["after"]) == ("lib 1.0+cpu>1.1+cpu", "lib==1.1+cpu")
