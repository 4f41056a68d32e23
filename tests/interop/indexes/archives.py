"""Made-up wheels and source archives to upload."""

import io
import tarfile
from typing import NamedTuple

from tests.support.indexes import metadata_text
from tests.support.ranges import wheel_bytes


class Archive(NamedTuple):
    name: str
    version: str
    filename: str
    content: bytes


def _headers(name):
    return {"summary": f"Made up: {name}", "license": "MIT"}


def _wheel(name, version, *requirements):
    content = wheel_bytes(name, version, *requirements, **_headers(name))
    return Archive(name, version, f"{name.replace('-', '_')}-{version}-py3-none-any.whl", content)


def _sdist(name, version):
    stem, buffer = f"{name}-{version}", io.BytesIO()
    content = metadata_text(name, version, **_headers(name)).encode()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        member = tarfile.TarInfo(f"{stem}/PKG-INFO")
        member.size = len(content)
        archive.addfile(member, io.BytesIO(content))
    return Archive(name, version, f"{stem}.tar.gz", buffer.getvalue())


ARCHIVES = [
    _sdist("acme-app", "1.2"),
    _sdist("acme-app", "1.10"),
    _wheel("acme-app", "1.10", "acme-core>=0.5"),
    _wheel("acme-app", "2.0rc1", "acme-core>=0.5"),
    _wheel("acme-core", "0.5+local.1"),
    _wheel("acme-ml", "1.0", "acme-core", "requests", "torch==2.5.0+cpu"),
]
