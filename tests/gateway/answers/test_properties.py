"""On generated releases, the answers agree with each other."""

import itertools

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.indexes import build, built_wheel, release, sdist, wheel

PYTHONS = [
    "py3-none",
    "py2.py3-none",
    "cp39-abi3",
    "cp312-abi3",
    "cp313-cp313t",
    "pp310-pypy310_pp73",
]
PYTHONS += [f"cp3{minor}-cp3{minor}" for minor in (9, 11, 12, 13)]
PLATFORMS = ["manylinux_2_28_x86_64", "musllinux_1_2_x86_64", "macosx_14_0_arm64", "win_amd64"]
TAGS = [*PLATFORMS, "any", "linux_armv7l", "manylinux_2_39_x86_64", "macosx_10_9_universal2"]
REQUIREMENTS = [
    "a",
    "A>=1",
    "a>=1.0",
    "b[x]",
    "b; extra == 'x'",
    "c; os_name == 'nt'",
    "d (1 or 2)",
]

tags = st.builds("{}-{}".format, st.sampled_from(PYTHONS), st.sampled_from(TAGS))
ranges = st.sampled_from([None, ">=3.9", ">=3.12", "<3.12", ">=3.9.0"])
files = st.builds(wheel, tags, requires_python=ranges, yanked=st.booleans()) | st.builds(
    sdist, requires_python=ranges, yanked=st.booleans()
)
releases = st.builds(
    release,
    files=st.lists(files, max_size=6),
    requires_dist=st.none() | st.lists(st.sampled_from(REQUIREMENTS), max_size=4),
    license=st.sampled_from([None, "MIT", "MIT License", "BSD"]),
    vulnerabilities=st.lists(st.fixed_dictionaries({"id": st.sampled_from("ABC")}), max_size=2),
)
builds = st.builds(build, files=st.lists(st.builds(built_wheel, tags), max_size=2))
targets = st.just({"preset": "RPI_BOOKWORM_ARMV7"}) | st.fixed_dictionaries(
    {"python": st.sampled_from(["3.9", "3.12", "3.13t"]), "platform": st.sampled_from(PLATFORMS)}
)
names = (f"lib{number}" for number in itertools.count())

FIT = """query ($name: String!, $target: InstallTargetInput!) { release(name: $name, version: "1") {
  bestFile(target: $target) { id kind }
  compatibility(target: $target) { verdict reason file { id kind } }
} }"""
BOTH_WAYS = """query ($name: String!) {
  up: release(name: $name, version: "2") { changesSince(version: "1") { ...Changes } }
  down: release(name: $name, version: "1") { changesSince(version: "2") { ...Changes } }
}
fragment Changes on ReleaseChanges {
  dependencies { name before { requirement } after { requirement } }
  requiresPython { before after } license { before after } publisher { before after }
  addedExtras removedExtras addedWheels { ...Row } removedWheels { ...Row }
  newVulnerabilities { advisoryId } fixedVulnerabilities { advisoryId }
}
fragment Row on WheelSupport { source system architecture pythons files { id } }"""
PAIRS = {
    "before": "after",
    "addedExtras": "removedExtras",
    "addedWheels": "removedWheels",
    "newVulnerabilities": "fixedVulnerabilities",
}
OPPOSITES = PAIRS | {second: first for first, second in PAIRS.items()}


def reverse(value):
    if isinstance(value, dict):
        return {OPPOSITES.get(key, key): reverse(each) for key, each in value.items()}
    return list(map(reverse, value)) if isinstance(value, list) else value


def test_compatibility_agrees_with_best_file(gateway, pypi, piwheels):
    seen = set()

    @settings(max_examples=150)
    @given(releases, builds, targets)
    def check(described, built, target):
        pypi.publish(name := next(names), {"1": described})
        piwheels.publish(name, {"1": built})
        found = gateway.data(FIT, name=name, target=target)["release"]
        best, verdict = found["bestFile"], found["compatibility"]["verdict"]
        assert found["compatibility"]["file"] == best
        allowed = {"WHEEL": ["WHEEL"], "SDIST": ["NEEDS_BUILD"], None: ["WRONG_PYTHON", "NO_FILE"]}
        assert verdict in allowed[best and best["kind"]]
        seen.add(verdict)

    check()
    assert len(seen) == 4


def test_the_changes_one_way_are_the_reverse_of_those_the_other_way(gateway, pypi, piwheels):
    changed = set()

    @settings(max_examples=100)
    @given(releases, releases, builds)
    def check(first, second, built):
        pypi.publish(name := next(names), {"1": first, "2": second})
        piwheels.publish(name, {"1": built})
        found = gateway.data(BOTH_WAYS, name=name)
        assert found["up"] == reverse(found["down"])
        changed.update(part for part, value in found["up"]["changesSince"].items() if value)

    check()
    assert len(changed) == 9
