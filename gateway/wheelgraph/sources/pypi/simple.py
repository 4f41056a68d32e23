"""A project's page in the Simple API, as JSON (PEP 691) or HTML (PEP 503)."""

import re
from bisect import bisect
from functools import partial
from typing import Any

import msgspec
from packaging.utils import canonicalize_name

from wheelgraph.sources import values
from wheelgraph.sources.listing import CompressedListing
from wheelgraph.sources.pypi.hashes import other_hashes
from wheelgraph.sources.pypi.simple_html import read_html
from wheelgraph.sources.values import digest, label, mapping
from wheelgraph.transport.messages import NOT_THE_DOCUMENT, FetchError, FetchResult
from wheelgraph_schema.documents.records import ListedRelease, ProjectRecord, release_of_files
from wheelgraph_schema.model.enums import PYPI, FileKind, PackageStatus
from wheelgraph_schema.model.files import kind_of
from wheelgraph_schema.model.names import Name, read_name
from wheelgraph_schema.model.times import read_timestamp
from wheelgraph_schema.model.urls import safe_url
from wheelgraph_schema.model.versions import canonical_version, version_key
from wheelgraph_schema.types.file import File

ACCEPT = (
    "application/vnd.pypi.simple.v1+json, application/vnd.pypi.simple.v1+html;q=0.2, "
    "text/html;q=0.1"
)

# pypi-simple's patterns backtrack over every way to split a name at its hyphens and dots.
_LONGEST_NAME_TO_GUESS_AT = 200
_MOST_HYPHENS_TO_GUESS_AT = 12
_REST_OF_A_FILENAME = rb"""[-_.][^\s"'<>/]{1,250}?\.(?:whl|egg|zip|tar|tgz|tbz)\b"""
_PLAIN_SDIST = re.compile(
    r"([\w.-]+)-([0-9][0-9.]*(?:(?:a|b|rc|post|dev)[0-9]+\.?)*)\.(?:tar\.gz|zip)"
)


def lists_files(name: Name, result: FetchResult) -> bool:
    """Whether a page names a download of this package. It is told without parsing the page."""
    spelling = name.replace("-", "[-_.]++").encode()
    return re.search(spelling + _REST_OF_A_FILENAME, result.body, re.IGNORECASE) is not None


def has_serial(result: FetchResult) -> bool:
    """Whether a page has one of PyPI's serial numbers, in either form."""
    return b'"_last-serial"' in result.body or b"<!--SERIAL " in result.body


def _decode(name: Name, result: FetchResult) -> dict[str, Any]:
    """The page in its JSON form, whichever it came in."""
    if result.is_json:
        page = mapping(values.decode_json(result.body))
        is_the_page = isinstance(page.get("files"), list)
    else:
        page = read_html(result.body)
        # An error page served with 200 parses too, and may even link to some download.
        is_the_page = page["is_marked"] or any(
            canonicalize_name(file["filename"].strip()).startswith(f"{name}-")
            and kind_of(file["filename"].strip()) is not FileKind.OTHER
            for file in page["files"]
        )
    if not is_the_page:
        raise FetchError(NOT_THE_DOCUMENT)
    return page


def _is_pypis(page: dict[str, Any]) -> bool:
    return "_last-serial" in mapping(page.get("meta"))


def read_page(name: Name, result: FetchResult) -> ProjectRecord:
    page = _decode(name, result)
    base_url = safe_url(page.get("base"), result.url) or result.url
    meta = mapping(page.get("meta"))
    major = (label(meta.get("api-version")) or "").partition(".")[0]
    if major.isdecimal() and int(major) > 1:
        raise FetchError("it speaks a later version of the Simple API than this release knows")
    status = PackageStatus.__members__.get(
        str(mapping(page.get("project-status")).get("status")).upper()
    )
    files = {} if status is PackageStatus.QUARANTINED else _group_files(name, page)
    encoded = {version: msgspec.Raw(msgspec.json.encode(each)) for version, each in files.items()}
    serial = values.count(meta.get("_last-serial"))
    return ProjectRecord(
        listing=CompressedListing(encoded, partial(_read_release, name, base_url)),
        serial=None if serial is None else str(serial),
        status=status,
        is_simple_page=True,
        index_url=values.index_url(result.url, f"/{name}"),
        provenance_urls={
            filename: url
            for entry in values.objects(page["files"])
            if (url := safe_url(entry.get("provenance"), base_url))
            and (filename := _filename_of(entry))
        },
    )


def _group_files(name: Name, page: dict[str, Any]) -> dict[str, list[object]]:
    """The files by version, which a file's name may spell otherwise than the page does."""
    declared = [v for v in values.texts(page.get("versions")) or () if values.is_listable(v)]
    files: dict[str, list[object]] = {version: [] for version in declared}
    spellings = {canonical_version(version): version for version in reversed(declared)}
    # PyPI lists every version, and once took files whose names gave another.
    complete = sorted(declared, key=version_key) if _is_pypis(page) else []

    def release_for(version: str) -> str:
        for spelling in (version, version.replace("_", "-")):
            if spelling in files:
                return spelling
        canonical = canonical_version(version)
        if complete and canonical not in spellings:
            return complete[max(bisect(complete, version_key(version), key=version_key) - 1, 0)]
        return spellings.setdefault(canonical, version)

    unparsed = []
    for entry in values.objects(page["files"]):
        if filename := _filename_of(entry):
            version = _parse_version(filename, name)
            if version is None or not values.is_listable(version):
                unparsed.append((filename, entry))
                continue
            files.setdefault(release_for(version), []).append(entry)
    # Too odd to parse, but such a name may still hold a version that is known by now.
    longest_first = sorted(files, key=len, reverse=True) if unparsed else []
    for filename, entry in unparsed:
        if version := next((v for v in longest_first if f"-{v}" in filename), None):
            files[version].append(entry)
    return files


def _filename_of(entry: dict[str, Any]) -> str | None:
    return label(entry.get("filename")) or values.filename_in(entry.get("url"))


def _parse_version(filename: str, name: Name) -> str | None:
    """The version in a file's name. pypi-simple is slow, so it gets only the unusual ones."""
    parts = filename.split("-")
    if filename.endswith(".whl") and len(parts) in (5, 6) and read_name(parts[0]) == name:
        return parts[1]
    if len(filename) > _LONGEST_NAME_TO_GUESS_AT or len(parts) > _MOST_HYPHENS_TO_GUESS_AT:
        return None
    if (match := _PLAIN_SDIST.fullmatch(filename)) and read_name(match[1]) == name:
        return match[2]
    from pypi_simple import parse_filename

    try:
        return parse_filename(filename, name)[1]
    except ValueError:
        return None


def _read_release(name: Name, base_url: str, version: str, listed: object) -> ListedRelease:
    files = [
        _read_file(name, version, filename, base_url, entry)
        for entry in values.objects(listed)
        if (filename := _filename_of(entry))
    ]
    return release_of_files(version, files)


def _read_file(
    name: Name, version: str, filename: str, base_url: str, entry: dict[str, Any]
) -> File:
    hashes = mapping(entry.get("hashes"))
    offer = entry.get("core-metadata", entry.get("dist-info-metadata"))
    has_metadata, metadata_sha256 = values.metadata_offer(offer)
    yanked = entry.get("yanked")
    url = safe_url(entry.get("url"), base_url)
    return File(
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
        other_hashes=other_hashes(hashes),
        uploaded_at=read_timestamp(entry.get("upload-time")),
        requires_python=values.shared_label(entry.get("requires-python")),
        is_yanked=yanked is True or (isinstance(yanked, str) and yanked != ""),
        yanked_reason=values.shared_label(yanked),
        has_metadata=has_metadata,
        metadata_sha256=metadata_sha256,
    )
