"""A wheel's metadata and contents, read by ranges."""

import io
import zipfile

import pytest

from tests.support.gateways import call_command, codes
from tests.support.indexes import build, built_wheel, release, sdist, wheel
from tests.support.plans import plan
from tests.support.ranges import RangeHost, wheel_bytes
from tests.support.standin import Resource, StandIn

MIB = 2**20
PATH = "/whl/cpu/lib-1.0-py3-none-any.whl"
METADATA = "lib-1.0.dist-info/METADATA"
CONTENTS = "contents { unpackedSize importNames isTyped fileCount paths }"
BOTH = f'{{ package(name: "lib") {{ summary latestRelease {{ files {{ {CONTENTS} }} }} }} }}'
MANY_FILES = {f"lib/generated/a_module_with_a_long_name_{n}.py": "" for n in range(3000)}
SHAPES = {
    "small": {},
    "large": {"padding": MIB},
    "many files": {"padding": MIB, "members": MANY_FILES},
}


@pytest.fixture
def gateway(start, corp):
    return start(pypi_url=f"{corp.index_url}/", piwheels_url="off")


def read(gateway):
    response = gateway.ask(BOTH)
    package = response["data"]["package"]
    return package["summary"], package["latestRelease"]["files"][0]["contents"], response


def test_contents_and_metadata_come_from_one_read(gateway, corp):
    members = {
        "lib/py.typed": "",
        "_speed.cpython-312-x86_64-linux-gnu.so": "12345",
        "lib.libs/libz.so": "",
        "lib-1.0.data/purelib/helper.py": "",
        "lib-1.0.data/scripts/run.py": "",
        "docs/index.txt": "",
        "lib/": "",
    }
    content = wheel_bytes("lib", "1.0", members=members, summary="Inside.")
    corp.publish("lib", content=content)
    entries = [e for e in zipfile.ZipFile(io.BytesIO(content)).infolist() if not e.is_dir()]
    assert read(gateway)[:2] == (
        "Inside.",
        {
            "unpackedSize": sum(entry.file_size for entry in entries),
            "importNames": ["_speed", "helper", "lib"],
            "isTyped": True,
            "fileCount": 10,
            "paths": sorted(entry.filename for entry in entries),
        },
    )
    assert corp.paths.count(PATH) == 1


@pytest.mark.parametrize(("declared", "names"), [("_hidden ; private", ["_hidden"]), ("", [])])
def test_declared_import_names_win(gateway, corp, declared, names):
    corp.publish("lib", import_name=declared)
    assert read(gateway)[1]["importNames"] == names


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    "habit",
    [None, "reads a suffix as a prefix", "416 if too long", "200 if too long"],
)
def test_hosts_that_serve_ranges_in_some_way(gateway, corp, habit, shape):
    content = wheel_bytes("lib", "1.0", summary="Inside.", **SHAPES[shape])
    host = corp.publish("lib", content=content, habit=habit)
    summary, contents, _ = read(gateway)
    assert (summary, len(contents["paths"])) == ("Inside.", min(contents["fileCount"], 1000))
    assert 0 < corp.paths.count(PATH) <= 3
    assert host.sent < MIB
    assert {request.method for request in corp.requests} == {"GET"}


@pytest.mark.parametrize(
    ("status", "shape"),
    [*((404, shape) for shape in SHAPES), (400, "many files"), (403, "large"), (501, "large")],
)
def test_a_host_that_refuses_a_suffix_is_read_by_ordinary_ranges(gateway, corp, status, shape):
    def is_suffix(request):
        return request.headers.get("range", "").startswith("bytes=-")

    def publish(name):
        host = corp.publish(name, content=wheel_bytes(name, "1.0", **SHAPES[shape]))
        path = PATH.replace("lib", name)
        corp.routes[path] = lambda each: Resource(status=status) if is_suffix(each) else host(each)

    publish("lib")
    publish("other")
    for name in ("lib", "other"):
        found = plan(gateway, name)
        assert (found["isComplete"], found["notes"]) == (True, [])
    assert sum(map(is_suffix, corp.requests)) == 1
    assert corp.paths.count(PATH.replace("lib", "other")) <= 3


def test_a_wheel_that_is_gone_says_nothing_about_its_host(gateway, corp):
    corp.publish("lib")
    del corp.routes[PATH]
    assert read(gateway)[:2] == (None, None)
    corp.publish("other", summary="Inside.")
    assert gateway.package("other", "summary") == {"summary": "Inside."}
    assert corp.requests[-1].headers["range"].startswith("bytes=-")


@pytest.mark.parametrize(
    "habit",
    ["ignores ranges", "omits Content-Range", "garbles Content-Range", "206 with everything"],
)
def test_hosts_that_cannot_serve_ranges_give_null(gateway, corp, habit):
    corp.publish("lib", habit=habit, summary="Inside.", padding=MIB)
    summary, contents, response = read(gateway)
    assert (summary, contents, response.keys()) == (None, None, {"data"})
    assert corp.paths.count(PATH) <= 3
    assert not plan(gateway, "lib")["isComplete"]


@pytest.mark.parametrize("fault", ["endless", "bomb"])
def test_a_body_past_the_range_is_abandoned(gateway, corp, fault):
    corp.publish("lib")
    corp.fail(fault, PATH)
    corp.fail(404, f"{PATH}.metadata")
    summary, contents, response = read(gateway)
    assert (summary, contents, codes(response)) == (None, None, [])


def test_an_outage_is_an_error(gateway, corp):
    corp.publish("lib")
    corp.routes[PATH] = Resource(status=401)
    assert codes(read(gateway)[2]) == ["UPSTREAM_UNAVAILABLE"] * 2


@pytest.mark.parametrize("listed_size", [None, 100, 10 * MIB])
def test_the_listed_size_is_used_and_may_be_wrong(start, pypi, listed_size):
    content = wheel_bytes("lib", "1.0", padding=MIB)
    pypi.publish("lib", {"1.0": release(wheel(size=listed_size or len(content)), sdist())})
    pypi.routes["/files/lib-1.0-py3-none-any.whl"] = RangeHost(content, "refuses suffixes")
    found = start().package("lib", "latestRelease { files { contents { fileCount } } }")
    assert [file["contents"] for file in found["latestRelease"]["files"]] == [
        {"fileCount": 5},
        None,
    ]
    assert len(pypi.paths) == (3 if listed_size else 2)


def test_a_redirect_is_followed_once_and_without_credentials(start, corp):
    content = wheel_bytes("lib", "1.0", summary="Inside.", **SHAPES["many files"])
    corp.publish("lib", content=content)
    with StandIn() as storage:
        storage.routes["/blob?signed=1"] = RangeHost(content)
        location = {"location": f"{storage.url}/blob?signed=1"}
        corp.routes[PATH] = Resource(status=302, headers=location)
        url = corp.index_url.replace("//", "//me:secret@") + "/"
        assert read(start(pypi_url=url, piwheels_url="off"))[0] == "Inside."
    assert (corp.paths.count(PATH), len(storage.requests)) == (1, 3)
    assert not any("authorization" in request.headers for request in storage.requests)


def test_piwheels_wheels_have_contents_too(start, piwheels):
    content = wheel_bytes("lib", "1.0")
    piwheels.publish("lib", {"1.0": build(built_wheel(content=content))})
    assert read(start())[1]["importNames"] == ["lib"]


def with_a_second(name):
    archive = io.BytesIO(wheel_bytes("lib", "1.0"))
    with zipfile.ZipFile(archive, "a") as packed, pytest.warns(UserWarning, match="Duplicate"):
        packed.writestr(name, "Name: lib\nSummary: Hidden.\n")
    return archive.getvalue()


@pytest.mark.parametrize(
    ("make", "problem"),
    [
        (lambda: b"not a zip file", "is damaged"),
        (lambda: wheel_bytes("lib", "1.0").replace(b"Version: 1.0", b"Version: 6.6"), "is damaged"),
        (lambda: with_a_second(METADATA), "has two files of one name"),
        (lambda: wheel_bytes("other", "1", members={f"a/{METADATA}": ""}), "has no METADATA"),
        (lambda: wheel_bytes("lib", "1.0", summary="x" * 5 * MIB), "METADATA of over 4 MiB"),
        (
            lambda: wheel_bytes(
                "lib", "1.0", members={f"{n}{'x' * 60_000}": "" for n in range(150)}
            ),
            "a directory of over 8 MiB",
        ),
    ],
)
def test_a_wheel_that_cannot_be_read_says_why_and_leaves_a_plan_incomplete(
    gateway, corp, make, problem
):
    host = corp.publish("lib", content=make())
    summary, contents, response = read(gateway)
    assert (summary, contents) == (None, None)
    assert problem in response["errors"][0]["message"]
    assert host.sent < MIB
    assert not plan(gateway, "lib")["isComplete"]


def test_a_snapshot_has_contents_only_if_it_was_asked_to(start, pypi, source_flags, tmp_path):
    pypi.publish("lib", {"1.0": release(wheel(content=wheel_bytes("lib", "1.0")))})
    assert call_command("record", tmp_path, "lib", *source_flags).returncode == 0
    assert "the snapshot does not hold" in read(start(snapshot=tmp_path))[2]["errors"][0]["message"]
    assert call_command("record", tmp_path, "lib", "--contents", *source_flags).returncode == 0
    assert read(start(snapshot=tmp_path))[1]["importNames"] == ["lib"]
