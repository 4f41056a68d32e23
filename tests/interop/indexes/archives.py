"""Made-up wheels and source archives to upload."""

import io
import tarfile
import zipfile
from typing import NamedTuple

from tests.support.indexes import metadata_text


class Archive(NamedTuple):
    name: str
    version: str
    filename: str
    content: bytes


def _metadata(name, version, requirements):
    return metadata_text(name, version, *requirements, summary=f"Made up: {name}", license="MIT")


def _wheel(name, version, *requirements):
    stem, buffer = f"{name.replace('-', '_')}-{version}", io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(f"{stem}.dist-info/METADATA", _metadata(name, version, requirements))
    return Archive(name, version, f"{stem}-py3-none-any.whl", buffer.getvalue())


def _sdist(name, version):
    stem, buffer = f"{name}-{version}", io.BytesIO()
    content = _metadata(name, version, ()).encode()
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
]
