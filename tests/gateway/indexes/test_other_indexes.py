"""What is true of PyPI is not assumed of other indexes."""

import gzip
import hashlib
import json
import tomllib

import pytest

from tests.support.gateways import call_command, codes, wait_until
from tests.support.indexes import PyPI, metadata_text, release, sdist, wheel
from tests.support.plans import LINUX, ask_plan, picks, plan
from tests.support.projects import project_plan
from tests.support.ranges import RangeHost, wheel_bytes
from tests.support.standin import Resource, StandIn

WHEEL = "lib-1.0-py3-none-any.whl"


def page(*filenames, attributes=""):
    links = (
        f'<a href="/files/{name}#sha256={"a" * 64}" {attributes}>{name}</a>' for name in filenames
    )
    return Resource("".join(links).encode(), "text/html")


@pytest.mark.parametrize(
    ("attributes", "errors"), [("", []), ('data-core-metadata="true"', ["UPSTREAM_UNAVAILABLE"])]
)
def test_a_403_for_metadata_is_an_outage_only_if_it_was_advertised(
    gateway, pypi, attributes, errors
):
    pypi.routes["/simple/lib/"] = page(WHEEL, attributes=attributes)
    pypi.fail(403, "/files/")
    assert codes(ask_plan(gateway, "lib")) == errors


def test_plans_use_what_pip_would_see_on_a_mirror(gateway, pypi):
    with PyPI() as outside:
        versions = {v: release(wheel(metadata=metadata_text("lib", v))) for v in ("1.0", "2.0")}
        outside.publish("lib", versions, requires_dist=[])
        pypi.routes |= {k: route for k, route in outside.routes.items() if k.startswith("/pypi/")}
        pypi.routes["/simple/lib/"] = page(WHEEL)
        found = plan(gateway, "lib", publishedBefore="2025-01-01T00:00:00Z")
        assert (picks(found), found["isComplete"]) == ({"lib": "1.0"}, True)
        assert f'"{pypi.url}/files/{WHEEL}"' in found["pylockToml"]
        assert outside.requests == []


@pytest.mark.parametrize("serial", [None, 0, 1234])
def test_null_dependencies_are_not_none_on_another_index(start, pypi, serial):
    project = pypi.publish(
        "lib", {"1.0": release(wheel(metadata=metadata_text("lib", "1.0", "a")))}
    )
    del project["releases"]["1.0"][0]["core-metadata"]
    pypi.put("lib", project | {"last_serial": serial})
    pypi.publish("a")
    assert start().package("lib", "dependencyNames") == {"dependencyNames": ["a"]}

    del pypi.routes[f"/files/{WHEEL}.metadata"]
    is_copied_from_pypi = bool(serial)
    gateway = start()
    assert gateway.package("lib", "dependencyNames")["dependencyNames"] == (
        [] if is_copied_from_pypi else None
    )
    assert plan(gateway, "lib")["isComplete"] == is_copied_from_pypi


def test_a_lock_file_is_refused_without_a_hash(pypi, source_flags):
    pypi.routes["/simple/lib/"] = Resource(f'<a href="/{WHEEL}">{WHEEL}</a>'.encode(), "text/html")
    target = ["--python", LINUX["python"], "--platform", LINUX["platform"]]
    done = call_command("resolve", "lib", "--format", "pylock", *target, *source_flags)
    assert (done.returncode, done.stdout) == (2, "")
    assert f"no hash for {WHEEL}" in done.stderr
    assert call_command("resolve", "lib", *target, *source_flags).returncode == 0


@pytest.mark.parametrize("form", ["html", "json"])
@pytest.mark.parametrize("algorithm", ["sha512", "sha384", "sha1", "md5", "sha3_256", "blake2b"])
def test_hashes_other_than_sha256(gateway, pypi, algorithm, form):
    content = wheel_bytes("lib", "1.0")
    digest = hashlib.new(algorithm, content).hexdigest()
    if form == "json":
        file = wheel(digests={algorithm: digest, "sha256": "", "sha224": "cut short"})
        pypi.publish("lib", {"1.0": release(file, requires_dist=[])})
    else:
        link = f'<a href="/{WHEEL}#egg=lib&amp;{algorithm}={digest.upper()}">{WHEEL}</a>'
        pypi.routes["/simple/lib/"] = Resource(link.encode(), "text/html")
        pypi.routes[f"/{WHEEL}"] = RangeHost(content)
    found, suits_pip = plan(gateway, "lib"), algorithm in ("sha384", "sha512")
    [locked] = tomllib.loads(found["pylockToml"])["packages"]
    assert locked["wheels"][0]["hashes"] == {algorithm: digest}
    assert (f"--hash={algorithm}:{digest}" in found["requirementsTxt"]) == suits_pip
    assert ["--require-hashes refuses" in note for note in found["notes"]] == [True] * (
        not suits_pip
    )

    for given, is_same in ((digest, True), (digest[::-1], False)):
        projects = [{"pylock.toml": found["pylockToml"].replace(digest, given)}]
        projects += [f"lib==1.0 --hash={algorithm}:{given}"] * suits_pip
        for files in projects:
            assert project_plan(gateway, files)["isComplete"] == is_same


@pytest.mark.parametrize(
    ("releases", "described", "latest", "has_list"),
    [
        ({"1.0": {}, "2.0rc1": {}}, "2.0rc1", "1.0", True),
        ({"1.0": {}, "2.0rc1": {}}, "2.0rc1", "1.0", False),
        ({"1.0": {}, "2.0": {"yanked": True}}, "2.0", "1.0", True),
        ({"1.0": {}, "2.0": {"yanked": True}}, "2.0", "1.0", False),
        ({"9.0": {}, "10.0": {}}, "9.0", "10.0", True),
        ({"1.0": {"yanked": True}, "2.0rc1": {}}, "2.0rc1", "2.0rc1", True),
        ({"1.0": {}, "2.0": {"yanked": True, "files": []}}, "1.0", "1.0", True),
    ],
)
def test_the_latest_release_is_chosen_by_pypis_rule(
    gateway, pypi, releases, described, latest, has_list
):
    project = pypi.publish("lib", {version: release(**how) for version, how in releases.items()})
    document = json.loads(pypi.routes[f"/pypi/lib/{described}/json"].body)
    pypi.put("lib", document | ({"releases": project["releases"]} if has_list else {}))
    assert gateway.package("lib", "summary latestRelease { version isLatest }") == {
        "summary": f"lib {latest} in a line",
        "latestRelease": {"version": latest, "isLatest": True},
    }


def test_a_file_of_another_package_is_listed_but_never_picked(gateway, pypi):
    strangers = [
        wheel(filename="other-2.0-py3-none-any.whl"),
        sdist(filename="lib-extra-2.0.tar.gz"),
    ]
    pypi.publish("lib", {"1.0": release(sdist(filename="Lib-1.0.zip")), "2.0": release(*strangers)})
    assert gateway.package("lib", "latestRelease { files { kind } }")["latestRelease"]["files"] == [
        {"kind": "SDIST"},
        {"kind": "WHEEL"},
    ]
    assert picks(plan(gateway, "lib")) == {"lib": "1.0"}
    assert "named for another package" in plan(gateway, "lib==2.0")["explanation"]


def test_a_built_archive_is_not_the_source(gateway, pypi):
    built = ["old-1.0.linux-x86_64.tar.gz", "old-1.0.macosx-10.9-intel.tar.gz", "old-1.0.win32.zip"]
    pypi.routes["/simple/old/"] = page(*built, "old-1.0.tar.gz")
    files = gateway.package("old", "latestRelease { files { filename kind } }")["latestRelease"]
    assert [file["filename"] for file in files["files"] if file["kind"] == "OTHER"] == built
    assert plan(gateway, "old")["entries"][0]["file"]["filename"] == "old-1.0.tar.gz"


@pytest.mark.parametrize(
    ("exempt", "is_direct"),
    [
        ("127.0.0.0/8", True),
        ("fd00::/8, 127.0.0.1", True),
        ("[::1],.corp.example,127.0.0.1:{port}", True),
        ("*", True),
        ("10.0.0.0/8,fd00::/8,127.0.0.1:1,", False),
    ],
)
def test_no_proxy_is_read_as_pip_reads_it(start, pypi, monkeypatch, exempt, is_direct):
    pypi.publish("lib")
    with StandIn() as proxy:
        monkeypatch.setenv("HTTP_PROXY", proxy.url)
        monkeypatch.setenv("NO_PROXY", exempt.format(port=pypi.port))
        assert bool(start(piwheels_url="off").package("lib", "name")) == is_direct
    assert bool(proxy.requests) != is_direct


@pytest.mark.parametrize(
    ("encoding", "pack"), [("aws-chunked", bytes), ("gzip, aws-chunked", gzip.compress)]
)
def test_an_encoding_that_is_no_compression_is_ignored(gateway, pypi, encoding, pack):
    body = pack(json.dumps(pypi.publish("lib")).encode())
    pypi.routes["/pypi/lib/json"] = Resource(body, headers={"content-encoding": encoding})
    assert gateway.package("lib", "pypiSerial") == {"pypiSerial": "1234"}


def test_a_second_pypi_url_points_to_index(pypi, source_flags):
    done = call_command("query", "{ __typename }", *source_flags, "--pypi-url", f"{pypi.url}/other")
    assert (done.returncode, "--index NAME=URL" in done.stderr) == (2, True)


def test_an_unknown_name_is_asked_of_piwheels_together_with_the_simple_page(start, pypi, piwheels):
    pypi.publish("known")
    gateway = start()
    gateway.package("known", "summary")
    assert piwheels.paths == []
    # The page is a 404 only if piwheels has been asked by then.
    missing = Resource(status=404)
    pypi.routes["/simple/unknown/"] = lambda _: wait_until(lambda: piwheels.paths, 5) and missing
    assert gateway.package("unknown", "name") is None
    assert piwheels.paths == ["/project/unknown/json/"]
