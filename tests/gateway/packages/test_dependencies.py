"""Where a release's dependencies come from, and how they are read and followed."""

import pytest

from tests.support.gateways import codes
from tests.support.indexes import build, built_wheel, metadata_text, release, sdist, wheel

BOTH = "dependencies { requirement } dependencyNames"


def test_each_part_of_a_requirement(gateway, pypi):
    declared = [
        'Foo_Bar[Extra_A] (>=1.0,<2) ; python_version < "3.9" and extra == "Big_One"',
        "pytz (>dev)",
        "x @ git+https://me:secret@code.example/x@v1",
        "y @ javascript:alert(1)",
    ]
    pypi.publish("lib", requires_dist=declared)
    fields = "extras dependencies { isValid name specifier extras marker forExtras url }"
    found = gateway.package("lib", fields)
    assert found["extras"] == ["big-one"]
    marker = 'python_version < "3.9" and extra == "big-one"'
    assert [list(each.values()) for each in found["dependencies"]] == [
        [True, "foo-bar", "<2,>=1.0", ["extra-a"], marker, ["big-one"], None],
        [False, "pytz", ">dev", [], None, [], None],
        [True, "x", None, [], None, [], "git+https://code.example/x@v1"],
        [True, "y", None, [], None, [], None],
    ]
    assert pypi.paths == ["/pypi/lib/json"]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("", ["base", "win", "pg", "either", "old"]),
        ("(extras: [])", ["base", "win"]),
        ('(extras: ["pg-binary"])', ["base", "win", "pg", "either"]),
        ('(extras: ["Docs", "unknown"])', ["base", "win", "either", "old"]),
    ],
)
def test_extras_choose_dependencies(gateway, pypi, arguments, expected):
    declared = [
        "base",
        "win; sys_platform == 'win32'",
        "pg; extra == 'pg_binary'",
        "either; extra == 'docs' or (extra == 'pg.binary' and os_name == 'nt')",
        "old (>=1.*); extra == 'docs'",
    ]
    pypi.publish("lib", requires_dist=declared)
    found = gateway.package("lib", f"dependencies{arguments} {{ name }} dependencyNames")
    assert [each["name"] for each in found["dependencies"]] == expected
    assert found["dependencyNames"] == ["base", "win"]
    assert pypi.paths == ["/pypi/lib/json"]


def test_null_falls_back_on_an_advertised_metadata_file(gateway, pypi, piwheels):
    later = wheel(metadata=metadata_text("lib", "1.0", "a>=1"), date="2024-02-02T00:00:00Z")
    pypi.publish("lib", {"1.0": release(sdist(), later)})
    assert gateway.package("lib", BOTH) == {
        "dependencies": [{"requirement": "a>=1"}],
        "dependencyNames": ["a"],
    }
    assert (len(pypi.paths), piwheels.paths) == (2, [])


def test_null_means_none_when_the_first_upload_was_a_wheel(gateway, pypi, piwheels):
    pypi.publish("lib", {"1.0": release(wheel(), sdist(date="2024-01-01T00:00:05Z"))})
    assert gateway.package("lib", BOTH) == {"dependencies": [], "dependencyNames": []}
    assert (len(pypi.paths), piwheels.paths) == (1, [])


def test_null_falls_back_on_piwheels_metadata(gateway, pypi, piwheels):
    pypi.publish("lib", {"1.0": release(sdist())})
    piwheels.publish(
        "lib", {"1.0": build(built_wheel(metadata=metadata_text("lib", "1.0", "a>=1")))}
    )
    assert gateway.package("lib", "dependencies { requirement }") == {
        "dependencies": [{"requirement": "a>=1"}]
    }
    assert len(piwheels.paths) == 2


def test_piwheels_bare_names_answer_dependency_names_alone(gateway, pypi, piwheels):
    pypi.publish("lib", {"1.0": release(sdist())})
    piwheels.publish("lib", {"1.0": build(built_wheel(pip_dependencies=["b", "a"]))})
    found = gateway.package(
        "lib", "dependencyNames latestRelease { files(source: PIWHEELS) { dependencyNames } }"
    )
    assert found == {
        "dependencyNames": ["a", "b"],
        "latestRelease": {"files": [{"dependencyNames": ["a", "b"]}]},
    }
    assert len(piwheels.paths) == 1
    assert gateway.package("lib", "dependencies { name }") == {"dependencies": None}


def test_piwheels_empty_list_is_unknown_from_before_it_kept_one(gateway, piwheels):
    piwheels.publish("lib", {"1.0": build(released="2020-01-01 00:00:00"), "2.0": build()})
    nodes = gateway.package("lib", "releases { nodes { dependencyNames } }")["releases"]["nodes"]
    assert nodes == [{"dependencyNames": []}, {"dependencyNames": None}]


def test_a_source_only_release_has_unknown_dependencies(gateway, pypi, piwheels):
    pypi.publish("lib", {"1.0": release(sdist())})
    assert gateway.package("lib", BOTH + " extras") == {
        "dependencies": None,
        "dependencyNames": None,
        "extras": None,
    }
    assert (len(pypi.paths), len(piwheels.paths)) == (1, 1)


def test_metadata_that_fails_its_hash_is_an_error(gateway, pypi):
    tampered = wheel(
        metadata=metadata_text("lib", "1.0"), **{"core-metadata": {"sha256": "0" * 64}}
    )
    pypi.publish("lib", {"1.0": release(tampered)})
    assert codes(gateway.ask('{ package(name: "lib") { dependencies { name } } }')) == [
        "UPSTREAM_UNAVAILABLE"
    ]


@pytest.mark.parametrize(
    ("requirement", "expected"),
    [
        ("dep", "1.5"),
        ("dep<1.5", "1.0"),
        ("dep>1.6", "2.0rc1"),
        ("dep>=1.0a1", "2.0rc1"),
        ("dep>3", None),
        ("dep (>dev)", "1.5"),
        ("dep @ https://files.example/dep.zip", None),
    ],
)
def test_the_best_match(gateway, pypi, requirement, expected):
    pypi.publish("lib", requires_dist=[requirement, "missing"])
    pypi.publish(
        "dep",
        {"1.0": release(), "1.5": release(), "1.6": release(yanked=True), "2.0rc1": release()},
    )
    found = gateway.package("lib", "dependencies { package { name } bestMatch { version } }")
    assert found["dependencies"] == [
        {"package": {"name": "dep"}, "bestMatch": expected and {"version": expected}},
        {"package": None, "bestMatch": None},
    ]
