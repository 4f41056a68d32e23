"""Range reads of the wheels of this project's own dependencies."""

import re
import zipfile

from packaging.metadata import parse_email
from packaging.utils import parse_wheel_filename

from tests.interop.indexes.conftest import WHEELS
from tests.support.gateways import serving_process
from tests.support.indexes import sha256
from tests.support.ranges import RangeHost
from tests.support.standin import Resource, StandIn

FIELDS = """summary description classifiers requiresPython dependencies { requirement }
    latestRelease { files { contents { unpackedSize paths(first: 100000) importNames } } }"""


def test_pypiserver_gives_the_same_as_each_wheels_metadata(real_wheels):
    wheels = list(WHEELS.glob("*.whl"))
    assert len(wheels) > 40
    with serving_process("--pypi-url", real_wheels, "--piwheels-url", "off") as gateway:
        for path in wheels:
            found = gateway.package(parse_wheel_filename(path.name)[0], FIELDS)
            with zipfile.ZipFile(path) as archive:
                files = [entry for entry in archive.infolist() if not entry.is_dir()]
                [own] = filter(
                    re.compile(r"[^/]+\.dist-info/METADATA").fullmatch, archive.namelist()
                )
                metadata, _ = parse_email(archive.read(own))
            contents = found["latestRelease"]["files"][0]["contents"]
            assert contents["paths"] == sorted(entry.filename for entry in files)
            assert contents["unpackedSize"] == sum(entry.file_size for entry in files)
            assert contents["importNames"], path.name
            requirements = [each["requirement"] for each in found["dependencies"]]
            assert requirements == metadata.get("requires_dist", [])
            assert found["classifiers"] == metadata.get("classifiers", [])
            for field in ("summary", "description"):
                assert (found[field] or "").strip() == metadata.get(field, "").strip(), path.name


def test_little_of_a_large_wheel_is_moved():
    path = max(WHEELS.glob("*.whl"), key=lambda each: each.stat().st_size)
    name, content = parse_wheel_filename(path.name)[0], path.read_bytes()
    assert len(content) > 15_000_000
    link = f'<a href="/{path.name}#sha256={sha256(content)}">{path.name}</a>'
    with StandIn() as index:
        index.routes[f"/simple/{name}/"] = Resource(link.encode(), "text/html")
        index.routes[f"/{path.name}"] = host = RangeHost(content)
        with serving_process("--pypi-url", index.url, "--piwheels-url", "off") as gateway:
            assert gateway.package(name, FIELDS)["summary"]
    print(f"{host.sent:,} of {len(content):,} bytes")
    assert 0 < host.sent < len(content) * 0.05
    assert index.paths.count(f"/{path.name}") <= 3
