"""The `.metadata` file beside a wheel (PEP 658)."""

import hashlib
import math
from typing import TypeVar

from msgspec.structs import replace

from wheelgraph.settings import MIB
from wheelgraph.sources import sizes
from wheelgraph.sources.base import PackageDocumentKind
from wheelgraph.sources.values import label, text, texts
from wheelgraph.transport.messages import NOT_THE_DOCUMENT, FetchError, FetchResult, Request, Send
from wheelgraph_schema.documents.catalog import FileDocumentKey
from wheelgraph_schema.model.metadata import Metadata

T = TypeVar("T")

MAX_SIZE_BESIDE_A_FILE = 16 * MIB
"""The size limit for `.metadata` and provenance. It is low because uploaders write these."""


class FileDocumentKind(PackageDocumentKind[FileDocumentKey, T]):
    """A kind of document about one file, at an address that the index gave."""

    accept = "*/*"

    def location(self, key: FileDocumentKey) -> str:
        return key.url

    async def fetch(self, key: FileDocumentKey, send: Send) -> FetchResult:
        request = Request(key.url, self.accept, max_size=MAX_SIZE_BESIDE_A_FILE, is_verbatim=True)
        return await send(replace(request, is_guess=key.is_guess))


class WheelMetadata(FileDocumentKind[Metadata]):
    """The `.metadata` file beside a wheel of any source."""

    def parse(self, key: FileDocumentKey, result: FetchResult) -> Metadata:
        if key.sha256 and hashlib.sha256(result.body).hexdigest() != key.sha256:
            raise FetchError(f"the metadata of {key.filename} does not match its published hash")
        # Decoded here, because one bad byte would make the parser give up a whole field.
        return read_metadata(result.body.decode("utf-8-sig", errors="replace"))

    def size(self, record: Metadata, result: FetchResult) -> int:
        return sizes.of_metadata(record)

    def lifetime(self, key: FileDocumentKey, ttl: float) -> float:
        return math.inf if key.sha256 else ttl  # What matched a hash cannot change.


def read_metadata(content: str) -> Metadata:
    from packaging.metadata import parse_email  # Slow to import.

    fields, unparsed = parse_email(content)
    if "name" not in fields and "name" not in unparsed:
        raise FetchError(NOT_THE_DOCUMENT)
    addresses = [
        *fields.get("project_urls", {}).items(),
        # A repeated label leaves them all unparsed.
        *(line.partition(",")[::2] for line in unparsed.get("project-url", ())),
        ("Homepage", fields.get("home_page", "")),
        ("Download", fields.get("download_url", "")),
    ]
    return Metadata(
        summary=text(fields.get("summary")),
        description=text(fields.get("description") or unparsed.get("description", [None])[-1]),
        description_content_type=label(fields.get("description_content_type")),
        license_expression=label(fields.get("license_expression")),
        license_text=text(fields.get("license")),
        license_files=texts(fields.get("license_files")),
        author=text(fields.get("author")),
        author_email=text(fields.get("author_email")),
        maintainer=text(fields.get("maintainer")),
        maintainer_email=text(fields.get("maintainer_email")),
        keywords_text=text(",".join(fields.get("keywords", ()))),
        classifiers=texts(fields.get("classifiers", [])),
        addresses=tuple((name, url) for name, url in addresses if text(url)),
        requires_python=label(fields.get("requires_python")),
        provides_extra=texts(fields.get("provides_extra", [])),
        dynamic=texts(fields.get("dynamic")),
        requires_dist=None
        if "requires-dist" in unparsed
        else texts(fields.get("requires_dist", [])),
    )
