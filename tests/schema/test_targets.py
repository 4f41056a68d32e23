from tests.support.gateways import codes
from tests.support.indexes import build, built_wheel, release, sdist, wheel
from tests.support.plans import LINUX, PI

ZERO = {"preset": "RPI_BOOKWORM_ARMV6"}


def on(gateway, target, fields):
    query = f'query ($t: InstallTargetInput!) {{ package(name: "lib") {{ {fields} }} }}'
    return gateway.data(query, t=target)["package"]


def best_file(gateway, target):
    found = on(gateway, target, "latestRelease { bestFile(target: $t) { filename source } }")
    file = found["latestRelease"]["bestFile"]
    return file and (file["filename"].removeprefix("lib-1.0").strip("-."), file["source"])


def test_the_best_file_for_each_kind_of_machine(pypi, gateway):
    expected = {
        ("3.12", "manylinux_2_36_x86_64"): "cp312-cp312-manylinux_2_28_x86_64",
        ("3.12", "manylinux2014_x86_64"): "cp312-cp312-manylinux1_x86_64",
        ("3.13", "manylinux_2_36_x86_64"): "cp38-abi3-manylinux2014_x86_64.manylinux_2_17_x86_64",
        ("3.13t", "manylinux_2_36_x86_64"): "cp313-cp313t-manylinux_2_28_x86_64",
        ("3.12", "musllinux_1_2_x86_64"): "cp312-cp312-musllinux_1_1_x86_64",
        ("3.12", "macosx_14_0_arm64"): "cp312-cp312-macosx_11_0_arm64",
        ("3.12", "macosx-14.0-x86_64"): "cp312-cp312-macosx_10_9_universal2",
        ("3.12", "win_amd64"): "2-cp312-cp312-win_amd64",
    }
    others = ["1-cp312-cp312-win_amd64", "cp312-cp312-manylinux_2_39_x86_64"]
    pypi.publish("lib", {"1.0": release(sdist(), *map(wheel, [*expected.values(), *others]))})
    for (python, platform), tags in expected.items():
        assert best_file(gateway, {"python": python, "platform": platform})[0] == f"{tags}.whl"
    assert best_file(gateway, {"python": "3.14t", "platform": LINUX["platform"]})[0] == "tar.gz"


def test_an_armv7_wheel_does_not_fit_a_pi_zero(pypi, piwheels, gateway):
    pypi.publish("lib", {"1.0": release(sdist())})
    piwheels.publish("lib", {"1.0": build(built_wheel("cp311-cp311-linux_armv7l"))})
    assert best_file(gateway, PI) == ("cp311-cp311-linux_armv7l.whl", "PIWHEELS")
    assert best_file(gateway, ZERO) == ("tar.gz", "PYPI")
    fields = """releases(compatibleWith: $t) { totalCount }
      latestRelease { fit: files(compatibleWith: $t) { source }
        files { isCompatible(target: $t) } }"""
    for target, fits in ((PI, True), (ZERO, False)):
        assert on(gateway, target, fields) == {
            "releases": {"totalCount": int(fits)},
            "latestRelease": {
                "fit": [{"source": "PIWHEELS"}] * fits,
                "files": [{"isCompatible": False}, {"isCompatible": fits}],
            },
        }


def test_pypi_wins_a_tie_and_piwheels_counts_only_for_a_pi(pypi, piwheels, gateway):
    pypi.publish("lib")
    piwheels.publish("lib")
    assert best_file(gateway, LINUX) == ("py3-none-any.whl", "PYPI")
    assert piwheels.paths == []
    assert best_file(gateway, PI) == ("py3-none-any.whl", "PYPI")


def test_an_outage_of_piwheels_is_not_taken_for_no_wheel(pypi, piwheels, gateway):
    pypi.publish("lib", {"1.0": release(sdist())})
    piwheels.fail(403)
    query = """{ release(name: "lib", version: "1.0") {
      bestFile(target: {preset: RPI_TRIXIE_ARMV7}) { kind } } }"""
    assert codes(gateway.ask(query)) == ["UPSTREAM_UNAVAILABLE"]


def test_the_latest_release_for_a_target_goes_by_requires_python(pypi, gateway):
    needs = {"1.0": None, "2.0": ">=3.5.*", "3.0": ">=3.11.2", "4.0": ">=3.12"}
    pypi.publish("lib", {version: release(requires_python=r) for version, r in needs.items()})
    for target, version in ((PI, "3.0"), (PI | {"python": "3.11"}, "2.0"), (LINUX, "4.0")):
        found = on(gateway, target, "latestRelease(compatibleWith: $t) { version }")
        assert found["latestRelease"] == {"version": version}


def test_markers_are_read_for_the_target_and_never_for_the_server(pypi, gateway):
    markers = {
        "mac": "platform_release >= '20.0' and sys_platform == 'darwin'",
        "arm": "platform_machine == 'armv7l'",
        "windows": "platform_system == 'Windows'",
        "early": "python_full_version < '3.11.3'",
        "pg": "extra == 'pg_binary'",
    }
    pypi.publish("lib", requires_dist=[f"{name}; {marker}" for name, marker in markers.items()])

    def names(target, extras="[]"):
        found = on(gateway, target, f"dependencies(target: $t, extras: {extras}) {{ name }}")
        return [dependency["name"] for dependency in found["dependencies"]]

    assert names(LINUX) == []
    assert names(LINUX, '["pg-binary"]') == ["pg"]
    assert names(PI) == ["arm", "early"]
    assert names({"python": "3.12", "platform": "win32"}) == ["windows"]
    assert names({"python": "3.12", "platform": "macosx_14_0_arm64"}) == ["mac"]


def test_a_preset_stands_for_what_the_menu_says(pypi, gateway):
    presets = gateway.data("{ targetPresets { preset label python platform } }")["targetPresets"]
    assert len({preset["label"] for preset in presets}) == 9
    tags = [
        f"cp{p['python'].rsplit('.', 1)[0].replace('.', '')}-none-{p['platform']}" for p in presets
    ]
    pypi.publish("lib", {"1.0": release(*map(wheel, tags))})
    for preset, expected in zip(presets, tags, strict=True):
        assert best_file(gateway, {"preset": preset["preset"]})[0] == f"{expected}.whl"


def test_a_bad_target_comes_with_a_good_one(gateway):
    query = """query ($t: InstallTargetInput!) {
      resolveRequirements(requirements: [], target: $t) { isSolved } }"""
    bad_pythons = ("", "3", "4.0", "3.12t", "pypy3.10", "3.11.2.1", "\u0663.11")
    bad_platforms = ("", "linux", "any", "manylinux_9_9_x86_64", "macosx_14_0_ppc", "win_amd64\0")
    for target in (
        *({}, {"python": "3.12"}, {"preset": None, "platform": "win32"}),
        *(PI | {"python": python} for python in bad_pythons),
        *(PI | {"platform": platform} for platform in bad_platforms),
    ):
        [error] = gateway.ask(query, t=target)["errors"]
        assert error["extensions"] == {"code": "BAD_USER_INPUT", "argument": "target"}, target
        assert "{preset: RPI_BOOKWORM_ARMV7}" in error["message"]
