"""Where a release runs: its wheel matrix, its Pythons and its verdict on a machine."""

import pytest

from tests.support.gateways import codes, warnings
from tests.support.indexes import build, built_wheel, release, sdist, wheel

ROW = "system architecture minimumSystemVersion pythons"
LINUX = "manylinux_2_17_x86_64"


def wheels(*tags, **info):
    return release(*(sdist() if each == "sdist" else wheel(each) for each in tags), **info)


def read_each(gateway, pypi, releases, fields):
    pypi.publish("lib", {str(number): each for number, each in enumerate(releases)})
    query = f"releases(orderBy: VERSION_ASC) {{ nodes {{ found: {fields} }} }}"
    return [node["found"] for node in gateway.package("lib", query)["releases"]["nodes"]]


PLATFORMS = {
    "any": [("ANY", None, None)],
    "manylinux1_i686": [("LINUX", "x86", "2.5")],
    "manylinux_2_28_aarch64.manylinux2014_aarch64": [("LINUX", "arm64", "2.17")],
    "linux_armv6l": [("LINUX", "armv6l", None)],
    "musllinux_1_2_ppc64le": [("LINUX_MUSL", "ppc64le", "1.2")],
    "macosx_10_9_universal2": [("MACOS", "arm64", "11.0"), ("MACOS", "x86_64", "10.9")],
    "macosx_10_10_x86_64.macosx_10_9_intel": [
        ("MACOS", "x86", "10.9"),
        ("MACOS", "x86_64", "10.9"),
    ],
    "win32.win_AMD64": [("WINDOWS", "x86", None), ("WINDOWS", "x86_64", None)],
    "win_arm64": [("WINDOWS", "arm64", None)],
    "android_21_arm64_v8a": [("OTHER", "arm64", None)],
    "pyodide_2024_0_wasm32": [("OTHER", "wasm32", None)],
    "sunos": [("OTHER", "sunos", None)],
}


def test_each_platform_tag_has_its_rows(gateway, pypi):
    releases = [wheels(f"py3-none-{tag}") for tag in PLATFORMS]
    found = read_each(gateway, pypi, releases, f"wheelSupport {{ {ROW} }}")
    assert [[tuple(row.values())[:3] for row in rows] for rows in found] == [*PLATFORMS.values()]


PYTHONS = {
    "cp27-cp27mu": "2.7",
    "cp35-none": "3.5",
    "cp39-cp39": "3.9",
    "cp313-cp313": "3.13",
    "cp313-cp313t": "3.13t",
    "cp39-abi3": "3.9+ (abi3)",
    "cp315-abi3t": "3.15t+ (abi3t)",
    "pp271-pypy_41": "PyPy 2.7",
    "pp371-pypy3_71": "PyPy 3",
    "pp36-pypy36_pp73": "PyPy 3.6",
    "pp310-pypy310_pp73": "PyPy 3.10",
    "graalpy311-graalpy242_311_native": "GraalPy 3.11",
    "py2-none": "any 2",
    "py3-none": "any 3",
    "py38-none": "any 3.8+",
    "cp39-cp39m": "cp39-cp39m",
    "jy27-none": "jy27",
}


def test_pythons_are_named_in_order_and_once(gateway, pypi):
    tags = [f"{each}-{LINUX}" for each in (*PYTHONS, "cp27-cp27m", "pp226-pp226u", "py2.py3-none")]
    [[row]] = read_each(gateway, pypi, [wheels(*tags)], "wheelSupport { pythons files { kind } }")
    assert (row["pythons"], len(row["files"])) == ([*PYTHONS.values()], len(tags))


def test_each_source_has_its_rows_and_an_outage_is_never_no_wheels(start, pypi, piwheels):
    pypi.publish("lib", {"1": wheels("sdist"), "2": wheels("py3-none-any"), "3": wheels("sdist")})
    piwheels.publish("lib", {"2": build(built_wheel("cp311-cp311-linux_armv7l"))})
    query = '{ package(name: "lib") { releases { nodes { wheelSupport { source } } } } }'

    def sources(response):
        found = [node["wheelSupport"] for node in response["data"]["package"]["releases"]["nodes"]]
        return [rows and [row["source"] for row in rows] for rows in found]

    assert sources(start().ask(query)) == [[], ["PYPI", "PIWHEELS"], []]
    piwheels.fail(503)
    response = start().ask(query)
    assert sources(response) == [None, ["PYPI"], None]
    assert warnings(response) == [("SOURCE_UNAVAILABLE", "PIWHEELS")]


SUPPORT = [
    ("3.11", wheels("py3-none-any"), (True, False, True)),
    ("2.7", wheels("py3-none-any"), (True, False, False)),
    ("2.7", wheels(f"cp27-cp27mu-{LINUX}"), (True, True, False)),
    ("3.11", wheels("sdist", requires_python=">=3.11.4"), (True, False, False)),
    ("3.11.2", wheels("sdist", requires_python=">=3.11.4"), (False, False, False)),
    ("3.11", wheels("sdist", requires_python="<3.11"), (False, False, False)),
    ("3.11", wheels("sdist", requires_python="three or later"), (True, False, False)),
    ("3.14", wheels("cp39-abi3-win_amd64"), (True, True, False)),
    ("3.8", wheels("cp39-abi3-win_amd64"), (True, False, False)),
    ("3.14t", wheels("cp39-abi3-win_amd64", "cp314-cp314-win32"), (True, False, False)),
    (" 3.14T", wheels("cp314-cp314t-win32"), (True, True, False)),
    ("3.14", wheels("cp314-cp314t-win32", "pp314-pypy314_pp73-win32"), (True, False, False)),
    ("3.14", wheels(f"py3-none-{LINUX}"), (True, True, False)),
    ("3.8", release(files=[], requires_python=">=3.9"), (False, False, False)),
]


def test_python_support(gateway, pypi):
    for number, (python, described, expected) in enumerate(SUPPORT):
        pypi.publish(f"lib{number}", {"1": described})
        fields = f'pythonSupport(version: "{python}") {{ isAllowed hasBinaryWheel hasPureWheel }}'
        found = gateway.package(f"lib{number}", f"latestRelease {{ {fields} }}")["latestRelease"]
        assert tuple(found["pythonSupport"].values()) == expected, (python, described)


def test_only_the_classifiers_of_an_older_release_cost_a_request(gateway, pypi, piwheels):
    declared = ["Programming Language :: Python :: 3.1", "Programming Language :: Python :: 3.12"]
    pypi.publish(
        "lib", {"1": release(classifiers=declared[:1]), "2": release(classifiers=declared)}
    )
    gateway.package(
        "lib",
        """lastPublishedAt releases(supportsPython: "3.12") { nodes {
          wheelSupport { pythons }
          pythonSupport(version: "3.12") { isAllowed hasBinaryWheel hasPureWheel }
          compatibility(target: {preset: RPI_BOOKWORM_ARMV7}) { reason }
        } }""",
    )
    assert (pypi.paths, len(piwheels.paths)) == (["/pypi/lib/json"], 1)
    found = gateway.package(
        "lib", 'releases { nodes { pythonSupport(version: "3.12") { isDeclared } } }'
    )
    assert [n["pythonSupport"]["isDeclared"] for n in found["releases"]["nodes"]] == [True, False]
    assert pypi.paths[1:] == ["/pypi/lib/1/json"]


BUILD, NO_SOURCE = " Its source archive must be built.", " It has no source archive to build."
VERDICTS = [
    (wheels(f"cp313-cp313-{LINUX}", "sdist"), "WHEEL", "A wheel fits."),
    (wheels("py3-none-any", yanked=True), "WHEEL", "A wheel fits. That file is yanked."),
    (wheels("sdist"), "NEEDS_BUILD", "It has no wheels." + BUILD),
    (
        wheels(f"cp39-cp39-{LINUX}", f"cp312-cp312-{LINUX}", "cp313-cp313-win32", "sdist"),
        "NEEDS_BUILD",
        "It has wheels for this machine up to Python 3.12 only." + BUILD,
    ),
    (
        wheels(f"cp314-abi3-{LINUX}"),
        "NO_FILE",
        "It has wheels for this machine from Python 3.14 only." + NO_SOURCE,
    ),
    (
        wheels(f"cp313-cp313t-{LINUX}", "py2-none-any"),
        "NO_FILE",
        "Its wheels for this machine are for other Pythons: 3.13t, any 2." + NO_SOURCE,
    ),
    (
        wheels(f"cp39-cp39-{LINUX}", "cp313-cp313-manylinux_2_34_x86_64", "sdist"),
        "NEEDS_BUILD",
        "Its wheels for Linux on x86_64 need glibc 2.34 or later." + BUILD,
    ),
    (
        wheels("cp313-cp313-musllinux_1_2_x86_64", "cp313-cp313-manylinux_2_17_aarch64"),
        "NO_FILE",
        "It has no wheel for Linux on x86_64." + NO_SOURCE,
    ),
    (
        release(wheel(requires_python="<3.13"), sdist()),
        "NEEDS_BUILD",
        "Its wheel for this machine needs Python <3.13." + BUILD,
    ),
    (
        wheels("cp314-cp314-win32", requires_python=">=3.14"),
        "WRONG_PYTHON",
        "It needs Python >=3.14, and this is 3.13.0.",
    ),
    (release(files=[]), "NO_FILE", "It has no files."),
]


def test_verdicts_and_their_reasons(gateway, pypi):
    target = '{python: "3.13", platform: "manylinux_2_28_x86_64"}'
    fields = f"compatibility(target: {target}) {{ verdict reason }}"
    found = read_each(gateway, pypi, [each for each, *_ in VERDICTS], fields)
    assert [list(each.values()) for each in found] == [rest for _, *rest in VERDICTS]


def test_a_pi_gets_no_verdict_while_piwheels_is_down(gateway, pypi, piwheels):
    pypi.publish("lib", {"1": wheels("sdist")})
    piwheels.fail(503)
    response = gateway.ask("""{ release(name: "lib", version: "1") {
      compatibility(target: {preset: RPI_BOOKWORM_ARMV7}) { verdict } } }""")
    assert response["data"]["release"] == {"compatibility": None}
    assert codes(response) == ["UPSTREAM_UNAVAILABLE"]


@pytest.fixture
def history(pypi):
    late_file = wheel("py2-none-any", date="2026-06-01T00:00:00Z")
    pypi.publish(
        "lib",
        {
            "1.0": release(wheel(), late_file, date="2024-01-01T00:00:00Z"),
            "1.1": release(date="2025-01-01T00:00:00Z", requires_python=">=3.8.1"),
            "1.2": release(date="2025-02-01T00:00:00Z", requires_python=">=3.8", yanked=True),
            "1.3": release(files=[]),
            "2.0rc1": release(date="2025-03-01T00:00:00Z", requires_python=">=3.8"),
            "2.0": release(date="2026-01-01T00:00:00Z", requires_python=">=3.10"),
        },
    )


@pytest.mark.parametrize(
    ("arguments", "latest", "versions"),
    [
        ('supportsPython: "3.8"', "1.1", ["2.0rc1", "1.2", "1.1", "1.0"]),
        ('supportsPython: "3.8.0"', "1.0", ["2.0rc1", "1.2", "1.0"]),
        ('publishedBefore: "2026-01-01T00:00:00Z"', "1.1", ["2.0rc1", "1.2", "1.1", "1.0"]),
        ('publishedBefore: "2025-01-01T00:00:01Z", supportsPython: "2.7"', "1.0", ["1.0"]),
        ('publishedBefore: "2020-01-01T00:00:00Z"', None, []),
    ],
)
@pytest.mark.usefixtures("history")
def test_filters(gateway, pypi, arguments, latest, versions):
    fields = (
        f"latestRelease({arguments}) {{ version }} releases({arguments}) {{ nodes {{ version }} }}"
    )
    found = gateway.package("lib", fields)
    assert found["latestRelease"] == (latest and {"version": latest})
    assert [node["version"] for node in found["releases"]["nodes"]] == versions
    assert pypi.paths == ["/pypi/lib/json"]


@pytest.mark.usefixtures("history")
def test_the_last_upload_may_belong_to_an_old_release(gateway):
    assert gateway.package("lib", "lastPublishedAt")["lastPublishedAt"].startswith("2026-06-01")


@pytest.mark.parametrize("text", ["", "3", "three", "3.12t", "4.0", ">=3.8"])
@pytest.mark.usefixtures("history")
def test_a_bad_python_is_named(gateway, text):
    query = """query ($python: String!) { package(name: "lib") {
      releases(supportsPython: $python) { totalCount }
      latestRelease { pythonSupport(version: $python) { isAllowed } } } }"""
    errors = gateway.ask(query, python=text)["errors"]
    assert sorted(e["extensions"]["argument"] for e in errors) == ["supportsPython", "version"]
