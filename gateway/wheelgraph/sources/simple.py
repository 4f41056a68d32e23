"""A project's page in the Simple API, as JSON (PEP 691) or HTML (PEP 503)."""

from typing import Any
from urllib.parse import unquote

from wheelgraph.sources import values
from wheelgraph.sources.documents import NOT_THE_DOCUMENT, Address, FetchError, Reply
from wheelgraph.sources.records import Listing, Project, release_of_files
from wheelgraph.sources.values import digest, label, mapping
from wheelgraph_schema.model.enums import PYPI, PackageStatus
from wheelgraph_schema.model.files import FileRecord, kind_of
from wheelgraph_schema.model.names import Name
from wheelgraph_schema.model.times import read_timestamp
from wheelgraph_schema.model.urls import safe_url
from wheelgraph_schema.model.versions import canonical_version

ACCEPT = (
    "application/vnd.pypi.simple.v1+json, application/vnd.pypi.simple.v1+html;q=0.2, "
    "text/html;q=0.1"
)


def read_page(address: Address, reply: Reply) -> Project:
    is_json = reply.body[:64].lstrip().startswith(b"{")
    page = mapping(values.decode_json(reply.body)) if is_json else _html_as_json(reply)
    if not isinstance(page.get("files"), list):
        raise FetchError(NOT_THE_DOCUMENT)
    files = _group_files(address.name, reply.url, page)
    # An error page served with 200 also parses, as a page with no files.
    if not files and not is_json and not page["meta"]:
        raise FetchError(NOT_THE_DOCUMENT)
    status = PackageStatus.__members__.get(
        str(mapping(page.get("project-status")).get("status")).upper()
    )
    serial = values.count(mapping(page.get("meta")).get("_last-serial"))
    return Project(
        listing=Listing({} if status is PackageStatus.QUARANTINED else files, release_of_files),
        serial=None if serial is None else str(serial),
        status=status,
        is_simple_page=True,
        provenance_urls={
            filename: url
            for entry in values.objects(page["files"])
            if (url := safe_url(entry.get("provenance"), reply.url))
            and (filename := label(entry.get("filename")))
        },
    )


def _html_as_json(reply: Reply) -> dict[str, Any]:
    from pypi_simple import RepositoryPage  # Slow to import.

    try:
        page = RepositoryPage.from_html(reply.body.decode(errors="replace"), base_url=reply.url)
    except Exception as error:
        raise FetchError(NOT_THE_DOCUMENT) from error
    files = []
    for link in page.links:
        url, _, fragment = link.url.partition("#")
        attribute = link.attrs.get
        offer = attribute("data-core-metadata", attribute("data-dist-info-metadata"))
        yank = attribute("data-yanked")
        files.append(
            {
                "filename": unquote(url.partition("?")[0].rpartition("/")[2]) or link.text,
                "url": url,
                "hashes": _named_hash(fragment),
                "requires-python": attribute("data-requires-python"),
                "yanked": yank is not None and (yank or True),
                "core-metadata": None if offer is None else offer != "false" and _named_hash(offer),
                "provenance": attribute("data-provenance"),
                "upload-time": attribute("data-upload-time"),
            }
        )
    status = page.pypi_meta.get("project-status", [None])[0]
    return {"files": files, "meta": page.pypi_meta, "project-status": {"status": status}}


def _named_hash(text: object) -> dict[str, str]:
    algorithm, _, value = str(text).partition("=")
    return {algorithm: value}


def _group_files(name: Name, base_url: str, page: dict[str, Any]) -> dict[str, list[FileRecord]]:
    """By version. A file's name may spell it otherwise than the page does, or than its siblings."""
    declared = [v for v in values.texts(page.get("versions")) or () if values.is_listable(v)]
    files: dict[str, list[FileRecord]] = {version: [] for version in declared}
    spellings = {canonical_version(version): version for version in reversed(declared)}
    for entry in values.objects(page["files"]):
        filename = label(entry.get("filename"))
        version = filename and _version_in(filename, name, files)
        if filename and version:
            if version not in files:
                version = spellings.setdefault(canonical_version(version), version)
            files.setdefault(version, []).append(
                _read_file(name, version, filename, base_url, entry)
            )
    return files


def _version_in(filename: str, name: Name, known: dict[str, Any]) -> str | None:
    from pypi_simple import parse_filename

    try:
        version = parse_filename(filename, name)[1]
    except ValueError:
        # Too odd to parse, but it may still hold a version that the page lists.
        return max((v for v in known if f"-{v}" in filename), key=len, default=None)
    if version not in known and version.replace("_", "-") in known:
        return version.replace("_", "-")
    return version if values.is_listable(version) else None


def _read_file(
    name: Name, version: str, filename: str, base_url: str, entry: dict[str, Any]
) -> FileRecord:
    hashes = mapping(entry.get("hashes"))
    offer = entry.get("core-metadata", entry.get("dist-info-metadata"))
    has_metadata, metadata_sha256 = values.metadata_offer(offer)
    yanked = entry.get("yanked")
    url = safe_url(entry.get("url"), base_url)
    return FileRecord(
        package_name=name,
        version=version,
        source=PYPI,
        filename=filename,
        kind=kind_of(filename),
        url=url and url.partition("#")[0],
        size=values.count(entry.get("size")),
        sha256=digest(hashes.get("sha256")),
        md5=digest(hashes.get("md5"), 32),
        blake2b256=digest(hashes.get("blake2b_256")),
        uploaded_at=read_timestamp(entry.get("upload-time")),
        requires_python=label(entry.get("requires-python")),
        is_yanked=yanked is True or (isinstance(yanked, str) and yanked != ""),
        yanked_reason=label(yanked),
        has_metadata=has_metadata,
        metadata_sha256=metadata_sha256,
    )
