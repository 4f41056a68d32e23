"""What a plan says when the target, or a source, leaves something open."""

import pytest

from tests.support.indexes import build, built_wheel, metadata_text, release, sdist, wheel
from tests.support.plans import LINUX, PI, picks, plan, publish

MAC = {"python": "3.12", "platform": "macosx_14_0_arm64"}


@pytest.fixture
def _by_kernel(pypi):
    needs = ["lib<2; platform_release < '22.0'", "lib>=2; platform_release >= '22.0'"]
    publish(pypi, "app", {"0.1": [], "1.0": needs})
    publish(pypi, "lib", {"1": [], "2": []})


@pytest.mark.usefixtures("_by_kernel")
def test_a_release_of_macos_tells_its_kernel(gateway):
    for platform, version in {"14_0_arm64": "2", "13_0_arm64": "2", "10_15_x86_64": "1"}.items():
        found = plan(gateway, "app", target=MAC | {"platform": f"macosx_{platform}"})
        assert (picks(found), found["isComplete"]) == ({"app": "1.0", "lib": version}, True)
    for marker in ("platform_release >= '23.4'", "platform_release == '23.4.*'"):
        assert not plan(gateway, f"lib; {marker}", target=MAC)["isComplete"]


@pytest.mark.usefixtures("_by_kernel")
def test_an_unsettled_marker_never_changes_a_pick_in_silence(gateway):
    found = plan(gateway, "app")
    assert (picks(found), found["isComplete"]) == ({"app": "0.1"}, False)
    assert "app 1.0 was passed over" in found["notes"][0]
    assert "does not settle" in plan(gateway, "app>=1")["notes"][0]


def test_a_preset_ranks_wheels_as_its_own_pip_does(pypi, piwheels, gateway):
    pypi.publish("lib", {"1.0": release(wheel("cp311-cp311-manylinux_2_17_armv7l"))})
    piwheels.publish("lib", {"1.0": build(built_wheel("cp311-cp311-linux_armv7l"))})
    by_tag = {"python": "3.11", "platform": "manylinux_2_36_armv7l"}
    for target, source in ((PI, "PYPI"), (by_tag, "PIWHEELS")):
        assert plan(gateway, "lib", target=target)["entries"][0]["file"]["source"] == source


@pytest.mark.parametrize(
    ("builder", "is_noted"), [("cp39", True), ("cp311", False), ("cp313", True)]
)
def test_a_wheel_that_was_built_on_another_release(pypi, piwheels, gateway, builder, is_noted):
    for name, tags, apt in (
        ("lib", "cp37-abi3-linux_armv7l", ["libssl1.1"]),
        ("pure", "py3-none-any", []),
    ):
        pypi.publish(name, {"1.0": release(sdist())})
        own = metadata_text(name, "1.0")
        built = built_wheel(tags, builder_abi=builder, apt_dependencies=apt, metadata=own)
        piwheels.publish(name, {"1.0": build(built)})
    found = plan(gateway, "lib", "pure", target=PI)
    assert found["knownAptDependencies"] == ["libssl1.1"]
    assert ["lib 1.0 was built on another release" in n for n in found["notes"]] == [
        True
    ] * is_noted


def test_a_bare_linux_tag_gets_the_tag_to_use(pypi, gateway):
    pypi.publish("lib", {"1.0": release(), "2.0": release(wheel("py3-none-manylinux2014_x86_64"))})
    for requirement in ("lib", "lib>1"):
        [note] = plan(gateway, requirement, target=LINUX | {"platform": "linux_x86_64"})["notes"]
        assert "such as manylinux_2_36_x86_64" in note
    assert plan(gateway, "lib", target={"preset": "RPI_BOOKWORM_ARMV6"})["notes"] == []


def test_a_hint_to_name_the_patch_version(pypi, gateway):
    own = metadata_text("own", "2.0", requires_python=">=3.11.5")
    pypi.publish("own", {"2.0": release(wheel(metadata=own))})
    pypi.publish("lib", {"1.0": release(), "2.0": release(requires_python=">=3.11.5")})
    hint = "Python 3.11 means 3.11.0, so name the patch version, such as 3.11.5."
    for requirement in ("lib>1", "own"):
        assert plan(gateway, requirement, target=LINUX | {"python": "3.11"})[
            "explanation"
        ].endswith(hint)
    [note] = plan(gateway, "lib", target=LINUX | {"python": "3.11"})["notes"]
    assert note.endswith(hint)
    for python in ("3.11.0", "3.10"):
        assert (
            "patch" not in plan(gateway, "lib>1", target=LINUX | {"python": python})["explanation"]
        )


@pytest.mark.parametrize(
    ("file", "dynamic", "is_known"),
    [(sdist, "Requires-Dist", False), (sdist, "License", True), (wheel, "requires-dist", True)],
)
def test_dynamic_dependencies_of_a_source_archive_are_unknown(
    pypi, gateway, file, dynamic, is_known
):
    pypi.publish("app", {"1.0": release(file(), requires_dist=["lib"], dynamic=[dynamic])})
    publish(pypi, "lib", {"1.0": []})
    found = plan(gateway, "app")
    assert list(picks(found)) == ["app", "lib"]
    assert (found["entries"][0]["dependenciesKnown"], found["isComplete"]) == (is_known, is_known)
