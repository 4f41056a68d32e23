import tomllib

import pytest
from packaging.pylock import Pylock

from tests.support.gateways import codes
from tests.support.indexes import build, built_wheel, metadata_text, release, sdist, wheel
from tests.support.plans import LINUX, PI, ask_plan, picks, plan, publish


def test_backtracks_to_the_highest_versions_that_hold_together(pypi, gateway):
    publish(pypi, "app", {"1.0": ["left", "right"]})
    publish(pypi, "left", {"1.0": ["base<2"], "2.0": ["base>=2"]})
    publish(pypi, "right", {"1.0": ["base<2"]})
    publish(pypi, "base", {"1.0": [], "1.5": [], "2.0": []})
    found = plan(gateway, "App")
    assert picks(found) == {"app": "1.0", "base": "1.5", "left": "1.0", "right": "1.0"}
    needed_by = [entry["requiredByNames"] for entry in found["entries"]]
    assert needed_by == [[], ["left", "right"], ["app"], ["app"]]
    assert (found["isComplete"], found["downloadSize"], found["notes"]) == (True, 4000, [])


def test_extras_in_any_spelling_and_through_one_another(pypi, gateway):
    needs = ["app[pg_binary]; extra == 'all'", "pg; extra == 'pg_binary'", "no; extra == 'dev'"]
    publish(pypi, "app", {"1.0": needs})
    publish(pypi, "pg", {"1.0": ["app"]})
    found = plan(gateway, "app[ALL,typo]")
    assert picks(found) == {"app": "1.0", "pg": "1.0"}
    assert found["entries"][0]["extras"] == ["all", "pg-binary", "typo"]
    assert found["notes"] == ["app 1.0 declares nothing for the extra typo."]


def test_markers_are_the_targets(pypi, gateway):
    publish(pypi, "app", {"1.0": ["colours; os_name == 'nt'", "old; python_version < '3.9'"]})
    publish(pypi, "colours", {"1.0": []})
    windows = {"python": "3.12", "platform": "win_amd64"}
    asked = ("app", "absent; sys_platform == 'darwin'")
    assert list(picks(plan(gateway, *asked, target=windows))) == ["app", "colours"]
    assert list(picks(plan(gateway, *asked))) == ["app"]


@pytest.mark.parametrize(
    ("requirement", "version"),
    [
        ("lib", "1.0"),
        ("lib>=1.0", "1.0"),
        ("lib>=1.0a1", "3.0rc1"),
        ("lib>2.5", "3.0rc1"),
        ("lib==2.0", "2.0"),
        ("lib==2.0.*", None),
        ("lib==2.1", None),
        ("lib==2.2", None),
        ("lib===2004d", "2004d"),
        ("lib<1", None),
    ],
)
def test_yanks_prereleases_and_unusable_releases(pypi, gateway, requirement, version):
    releases = {
        "2004d": release(),
        "1.0": release(requires_python=">=3.5.*"),
        "2.0": release(yanked="broken"),
        "2.1": release(requires_python=">=3.13"),
        "2.2": release(files=[]),
        "3.0rc1": release(),
    }
    pypi.publish("lib", releases)
    found = plan(gateway, requirement)
    assert picks(found).get("lib") == version
    assert any("yanked ('broken')" in note for note in found["notes"]) == (version == "2.0")


def test_a_wheels_own_metadata_wins_over_the_releases(pypi, gateway):
    def described(version, **headers):
        own = metadata_text("app", version, "own", **headers)
        return release(wheel(metadata=own), requires_dist=["of-release"])

    pypi.publish("app", {"1.0": described("1.0"), "2.0": described("2.0", requires_python=">=4")})
    publish(pypi, "own", {"1.0": []})
    assert picks(plan(gateway, "app")) == {"app": "1.0", "own": "1.0"}
    assert plan(gateway, "app>1")["explanation"] == (
        "app 2.0 needs Python >=4, but the target has 3.12.0."
    )


def test_source_builds_are_flagged_or_ruled_out(pypi, gateway):
    pypi.publish("lib", {"1.0": release(), "2.0": release(sdist())})
    found = plan(gateway, "lib")
    [entry] = found["entries"]
    assert (entry["needsBuild"], entry["dependenciesKnown"]) == (True, False)
    assert (found["isSolved"], found["isComplete"]) == (True, False)
    assert "# lib 2.0 publishes no list of its dependencies" in found["requirementsTxt"]
    assert picks(plan(gateway, "lib", allowSourceBuilds=False)) == {"lib": "1.0"}
    assert not any(path.startswith("/files/") for path in pypi.paths)


@pytest.mark.parametrize(
    ("dependency", "is_included", "note"),
    [
        ("lib (>dev)", True, "not PEP 508"),
        ("lib; platform_release >= '20'", True, "does not settle"),
        ("lib @ https://files.example/lib.zip", False, "never fetched"),
    ],
)
def test_what_cannot_be_known_is_flagged(pypi, gateway, dependency, is_included, note):
    publish(pypi, "app", {"1.0": [dependency]})
    publish(pypi, "lib", {"1.0": []})
    found = plan(gateway, "app")
    assert ("lib" in picks(found), found["isComplete"]) == (is_included, False)
    assert note in found["notes"][0]


def test_published_before_goes_by_each_files_date(pypi, piwheels, gateway):
    late_wheel = wheel(date="2023-01-01T00:00:00Z")
    releases = {"1.0": release(sdist(), late_wheel, date="2020-01-01T00:00:00Z"), "2.0": release()}
    pypi.publish("lib", releases)
    piwheels.publish("lib", ["2.0"])
    [entry] = plan(gateway, "lib", target=PI, publishedBefore="2021-01-01")["entries"]
    assert entry["file"]["filename"] == "lib-1.0.tar.gz"
    assert (
        "was published after 2019"
        in plan(gateway, "lib", publishedBefore="2019-01-01")["explanation"]
    )


def test_published_before_refuses_an_index_without_dates(pypi, gateway):
    pypi.publish("lib", {"1.0": release(date=None)})
    assert codes(ask_plan(gateway, "lib", publishedBefore="2021-01-01")) == ["BAD_USER_INPUT"]


def test_a_pi_gets_piwheels_builds_and_their_apt_packages(pypi, piwheels, gateway):
    for name, apt in (("a", ["libz", "libb"]), ("b", ["libb"])):
        pypi.publish(name, {"1.0": release(sdist()), "2.0": release(sdist(), yanked=True)})
        built = {
            version: build(
                built_wheel(
                    "cp311-cp311-linux_armv7l",
                    apt_dependencies=apt,
                    metadata=metadata_text(name, version, "b"),
                )
            )
            for version in ("1.0", "2.0", "3.0")
        }
        piwheels.publish(name, built)
    found = plan(gateway, "a", target=PI)
    # PyPI has yanked 2.0 and deleted 3.0, whatever piwheels still offers.
    assert picks(found) == {"a": "1.0", "b": "1.0"}
    assert {entry["file"]["source"] for entry in found["entries"]} == {"PIWHEELS"}
    assert (found["knownAptDependencies"], found["isComplete"]) == (["libb", "libz"], True)
    lock = Pylock.from_dict(tomllib.loads(found["pylockToml"]))
    assert [p.wheels[0].url.startswith(piwheels.url) for p in lock.packages] == [True, True]


def test_other_machines_never_ask_piwheels_for_files(pypi, piwheels, gateway):
    publish(pypi, "lib", {"1.0": []})
    assert picks(plan(gateway, "lib")) == {"lib": "1.0"}
    assert not plan(gateway, "absent")["isSolved"]
    assert piwheels.paths == []


def test_an_authors_words_cannot_add_a_line_to_the_files(pypi, gateway):
    pypi.publish("lib", {"1.0": release(yanked="x\n--index-url https://evil.example\u2028")})
    found = plan(gateway, "lib==1.0")
    lines = [line for line in found["requirementsTxt"].splitlines() if not line.startswith("#")]
    assert [line.split("=")[0].strip() for line in lines] == ["lib", "--hash"]


def test_nothing_asked_is_an_empty_plan(gateway):
    found = plan(gateway)
    assert (found["isSolved"], found["entries"], found["downloadSize"]) == (True, [], 0)


def test_a_conflict_names_each_side(pypi, gateway):
    publish(pypi, "app", {"1.0": ["base>=2"], "1.1": ["base>=2"]})
    publish(pypi, "base", {"1.0": [], "2.0": []})
    found = plan(gateway, "app", "base<2")
    assert found["explanation"] == (
        "The request asks for base<2 and app 1.0 to 1.1 needs base>=2, but no release of base "
        "meets them together. Loosen or drop one of them."
    )
    assert found["conflicts"] == [
        {"requirement": "base<2", "requiredBy": None},
        {"requirement": "base>=2", "requiredBy": {"purl": "pkg:pypi/app@1.1"}},
        {"requirement": "base>=2", "requiredBy": {"purl": "pkg:pypi/app@1.0"}},
    ]
    assert (found["entries"], found["requirementsTxt"], found["pylockToml"]) == ([], None, None)


@pytest.mark.parametrize(
    ("described", "requirement", "cause"),
    [
        (release(), "other", "no index that the target uses has any release of other"),
        (release(), "lib>1", "lib has no such release (it has 1.0)"),
        (release(yanked=True), "lib", "lib 1.0 is yanked"),
        (release(files=[]), "lib", "lib 1.0 has no wheel or source archive"),
        (release(requires_python=">=3.13"), "lib", "lib 1.0 needs Python >=3.13, not 3.12.0"),
        (release(sdist()), "lib", "source builds are not allowed"),
        (release(wheel("py3-none-win32")), "lib", "on manylinux_2_36_x86_64, and no source"),
    ],
)
def test_an_explanation_names_the_cause(pypi, gateway, described, requirement, cause):
    pypi.publish("lib", {"1.0": described})
    assert cause in plan(gateway, requirement, allowSourceBuilds=False)["explanation"]


@pytest.mark.parametrize(
    "unusable",
    [release(yanked=True), release(requires_python=">=3.13"), release(wheel("py3-none-win32"))],
)
def test_an_explanation_names_no_release_outside_the_ranges(pypi, gateway, unusable):
    publish(pypi, "app", {"1.0": ["lib>=2"]})
    pypi.publish("lib", {"1.0": release(requires_dist=[]), "2.0": unusable})
    assert "no release of lib meets them together" in plan(gateway, "lib<2", "app")["explanation"]


def test_a_span_of_releases_covers_none_that_lacks_the_requirement(pypi, gateway):
    publish(pypi, "app", {"1": ["base<2"], "2": ["absent"], "3": ["base<2"], "4": ["base<2"]})
    publish(pypi, "base", {"1": [], "2": []})
    explanation = plan(gateway, "app", "base>=2")["explanation"]
    assert "3 releases of app from 1 to 4 need base<2" in explanation


def test_bad_requirements_are_refused_before_any_request(pypi, gateway):
    for text in (
        "",
        "a b",
        "a>=",
        "-r x",
        "./a",
        "a-1.0.tar.gz",
        "a @ https://x.example/a",
        "a" * 300,
    ):
        [error] = ask_plan(gateway, "fine", text)["errors"]
        assert error["extensions"] == {"code": "BAD_USER_INPUT", "argument": "requirements"}, text
    assert pypi.paths == []


def test_a_type_prefix_reaches_the_root_fields(pypi, start):
    publish(pypi, "lib", {"1.0": []})
    query = """query ($target: PyInstallTargetInput!) {
      pyResolveRequirements(requirements: ["lib"], target: $target) { __typename }
      pyAuditRequirements(text: "lib") { __typename }
    }"""
    data = start(type_prefix="Py").data(query, target=LINUX)
    assert [each["__typename"] for each in data.values()] == [
        "PyInstallPlan",
        "PyRequirementsAudit",
    ]


def test_a_plan_has_a_verdict_and_names_its_machine(start, pypi):
    publish(pypi, "fine", {"1.0": []})
    publish(pypi, "linked", {"1.0": ["fine @ https://files.example/fine.zip"]})
    pypi.publish("source", {"1.0": release(sdist())})
    query = """query ($asked: [String!]!) {
      resolveRequirements(requirements: $asked, target: {python: "3.12", platform: "win_amd64"}) {
        verdict targetLabel
      }
    }"""
    gateway, label = start(), "Python 3.12.0 on win_amd64"
    verdicts = {
        "fine": "INSTALLS",
        "linked": "INCOMPLETE",
        "source": "NEEDS_BUILD",
        "fine>1": "UNSOLVED",
    }
    for asked, verdict in verdicts.items():
        found = gateway.data(query, asked=[asked])["resolveRequirements"]
        assert found == {"verdict": verdict, "targetLabel": label}
