"""What changed between two releases."""

import pytest

from tests.support.gateways import codes
from tests.support.indexes import release, sdist, wheel
from tests.support.standin import json_resource

DEPENDENCIES = "dependencies { name before { requirement } after { requirement } }"
WHEELS = "addedWheels { system pythons } removedWheels { system pythons }"
VALUES = " ".join(f"{f} {{ before after }}" for f in ("requiresPython", "license", "publisher"))
EXTRAS = "addedExtras removedExtras"
VULNERABILITIES = "fixedVulnerabilities { advisoryId } newVulnerabilities { advisoryId }"


def ask(gateway, fields, name="lib", new="2", old="1"):
    query = f"""query ($name: String!, $new: String!, $old: String) {{
      release(name: $name, version: $new) {{ changesSince(version: $old) {{ {fields} }} }} }}"""
    response = gateway.ask(query, name=name, new=new, old=old)
    return response["data"]["release"]["changesSince"], response


@pytest.fixture
def compare(gateway, pypi):
    def compare(old, new, fields):
        pypi.publish(name := f"lib{len(pypi.routes)}", {"1": old, "2": new})
        changes, response = ask(gateway, fields, name)
        assert response.keys() == {"data"}
        return changes

    return compare


def test_the_default_is_the_final_release_before(gateway, pypi):
    pypi.publish("lib", ["1.9", "1.10", "2.0rc1", "2", "2.0", "2.1"])
    for new, old, since in [
        ("2.0", None, "1.10"),
        ("2.0rc1", None, "1.10"),
        ("1.9", None, None),
        ("1.9", "2.1.0", "2.1"),
        ("1.9", "7", None),
    ]:
        assert ask(gateway, "since { version }", new=new, old=old)[0] == (
            since and {"since": {"version": since}}
        )
    assert codes(ask(gateway, "since { version }", old=">1")[1]) == ["BAD_USER_INPUT"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (["Foo_Bar (>=1.0,<2)"], ["foo-bar<2.0,>=1"]),
        (["a[x,Y]", "b"], ["b", "a[y, x]", "b"]),
        (["a; os_name=='nt' and extra=='A_b'"], ['a ; extra == "a-b" and ("nt" == os_name)']),
        (
            ["a; (os_name=='nt' or os_name=='java') and (extra=='x' and python_version<'3')"],
            ["a; python_version<'3' and extra=='x' and (os_name=='java' or os_name=='nt')"],
        ),
    ],
)
def test_spelling_and_order_are_no_change(compare, old, new):
    found = compare(release(requires_dist=old), release(requires_dist=new), DEPENDENCIES)
    assert found == {"dependencies": []}


def test_dependencies_and_extras(compare):
    old = ["kept", "gone; extra == 'old'", "raised>=1", "moved; os_name == 'nt'", "odd (1 or 2)"]
    new = ["kept", "added; extra == 'new'", "raised>=2", "moved; os_name != 'nt'", "odd (2 or 3)"]
    found = compare(release(requires_dist=old), release(requires_dist=new), DEPENDENCIES + EXTRAS)
    assert [(c["name"], len(c["before"]), len(c["after"])) for c in found["dependencies"]] == [
        ("added", 0, 1),
        ("gone", 1, 0),
        ("moved", 1, 1),
        ("odd", 1, 1),
        ("raised", 1, 1),
    ]
    assert (found["addedExtras"], found["removedExtras"]) == (["new"], ["old"])


def test_python_and_licence(compare):
    old = release(requires_python=">=3.8, <4", license="MIT License")
    same = release(requires_python="<4.0,>=3.8", license_expression="MIT")
    assert set(compare(old, same, VALUES).values()) == {None}
    assert compare(old, release(license="BUSL-1.1"), VALUES) == {
        "requiresPython": {"before": ">=3.8, <4", "after": None},
        "license": {"before": "MIT", "after": "BUSL-1.1"},
        "publisher": None,
    }


@pytest.mark.parametrize(
    ("old", "new", "added", "removed"),
    [
        ("cp38-cp38 cp39-cp39", "cp39-cp39 cp313-cp313t", ["3.13t"], ["3.8"]),
        ("cp38-cp38 cp39-cp39 cp310-cp310", "cp39-abi3", ["3.11+ (abi3)"], ["3.8"]),
        ("cp37-abi3", "cp38-cp38 cp310-abi3", [], ["3.7", "3.9"]),
        ("py2.py3-none", "py3-none", [], ["any 2"]),
    ],
)
def test_only_the_pythons_gained_or_lost_are_listed(compare, old, new, added, removed):
    sides = [release(*(wheel(f"{tag}-win32") for tag in side.split())) for side in (old, new)]
    found = compare(*sides, WHEELS)
    assert [[p for row in rows for p in row["pythons"]] for rows in found.values()] == [
        added,
        removed,
    ]


def test_system_minimums_of_the_platforms_that_both_have(compare):
    old = "macosx_10_9_x86_64 macosx_11_0_arm64 manylinux_2_28_x86_64 musllinux_1_1_x86_64 win32"
    new = "macosx_10_14_universal2 macosx_14_0_x86_64 manylinux2014_x86_64 win32"
    sides = [release(*(wheel(f"py3-none-{tag}") for tag in side.split())) for side in (old, new)]
    found = compare(*sides, "systemMinimums { system architecture before after }")
    assert [" ".join(each.values()) for each in found["systemMinimums"]] == [
        "LINUX x86_64 2.28 2.17",
        "MACOS x86_64 10.9 10.14",
    ]


def test_vulnerabilities_are_matched_by_any_alias(compare):
    old = [{"id": "PYSEC-1", "aliases": ["CVE-1"]}, {"id": "PYSEC-2"}]
    new = [{"id": "GHSA-1", "aliases": ["CVE-1"]}, {"id": "PYSEC-3"}]
    assert compare(release(vulnerabilities=old), release(vulnerabilities=new), VULNERABILITIES) == {
        "fixedVulnerabilities": [{"advisoryId": "PYSEC-2"}],
        "newVulnerabilities": [{"advisoryId": "PYSEC-3"}],
    }


@pytest.fixture
def attested(pypi):
    def signed(repository):
        bundle = {"publisher": {"kind": "GitHub", "repository": repository}}
        pypi.routes[f"/integrity/{repository}"] = json_resource({"attestation_bundles": [bundle]})
        return {"provenance": f"{pypi.url}/integrity/{repository}"}

    first, second = signed("org/lib"), signed("other/lib")
    files = {"1": [wheel(**first), sdist(**first)], "2": [wheel(**second)], "3": [wheel()]}
    pypi.publish("lib", {v: release(*each, requires_dist=[]) for v, each in files.items()})


@pytest.mark.usefixtures("attested")
def test_a_change_of_publisher_and_lost_provenance(gateway):
    changes = [ask(gateway, "publisher { before after }", new=new)[0] for new in "123"]
    assert [each["publisher"] for each in changes] == [
        None,
        {"before": "org/lib", "after": "other/lib"},
        {"before": "org/lib", "after": None},
    ]
    known = [ask(gateway, "isPublisherKnown", old=old, new="3")[0] for old in "13"]
    assert known == [{"isPublisherKnown": True}, {"isPublisherKnown": False}]


VERSIONS = ["/pypi/lib/1/json", "/pypi/lib/2/json"]


@pytest.mark.parametrize(
    ("fields", "paths"),
    [
        ("since { version } requiresPython { after }", []),
        (WHEELS, ["/project/lib/json/"]),
        (f"{DEPENDENCIES} {EXTRAS} {VULNERABILITIES} license {{ after }}", VERSIONS),
        ("publisher { after }", ["/integrity/org/lib", "/integrity/other/lib", "/simple/lib/"]),
    ],
)
@pytest.mark.usefixtures("attested")
def test_each_part_fetches_only_what_it_needs(gateway, pypi, piwheels, fields, paths):
    ask(gateway, fields)
    assert (pypi.paths[0], sorted(pypi.paths[1:] + piwheels.paths)) == ("/pypi/lib/json", paths)


@pytest.mark.parametrize("fault", [503, 404])
@pytest.mark.usefixtures("attested")
def test_what_is_unknown_is_not_reported_as_removed(gateway, pypi, piwheels, fault):
    pypi.fail(fault, "/pypi/lib/2/")
    pypi.fail(fault, "/integrity/other")
    piwheels.fail(503)
    changes, response = ask(gateway, f"{DEPENDENCIES} {EXTRAS} {VULNERABILITIES} {WHEELS} {VALUES}")
    assert set(changes.values()) == {None}
    failed = {error["path"][-1] for error in response["errors"]}
    assert {"license", "publisher", "addedWheels", "removedWheels"} <= failed


def test_a_source_release_has_unknown_dependencies(compare):
    found = compare(
        release(requires_dist=["a; extra == 'x'"]), release(sdist()), DEPENDENCIES + EXTRAS
    )
    assert set(found.values()) == {None}


def test_what_both_releases_have_and_which_way_the_move_goes(start, pypi):
    listed = {"1.0": ["A-1", "A-2"], "1.0.0": ["A-1"], "2.0": ["A-2", "A-3"]}
    described = {v: release(vulnerabilities=[{"id": e} for e in ids]) for v, ids in listed.items()}
    pypi.publish("lib", described)
    query = """query ($old: String!, $new: String!) {
      release(name: "lib", version: $new) {
        changesSince(version: $old) { isDowngrade remainingVulnerabilities { advisoryId } }
      }
    }"""
    gateway = start()
    for old, new, is_downgrade, shared in [
        ("1.0", "2.0", False, "A-2"),
        ("2.0", "1.0", True, "A-2"),
        ("1.0.0", "1.0", False, "A-1"),
    ]:
        assert gateway.data(query, old=old, new=new)["release"]["changesSince"] == {
            "isDowngrade": is_downgrade,
            "remainingVulnerabilities": [{"advisoryId": shared}],
        }
