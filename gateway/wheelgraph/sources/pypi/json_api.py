"""PyPI's JSON documents: for a project, and for one version of it."""

from functools import partial
from typing import Any

import msgspec

from wheelgraph.sources import values
from wheelgraph.sources.listing import CompressedListing
from wheelgraph.sources.pypi.hashes import other_hashes
from wheelgraph.sources.values import digest, label, mapping, objects, text, texts
from wheelgraph.transport.messages import NOT_THE_DOCUMENT, FetchError, FetchResult
from wheelgraph_schema.documents.records import (
    ListedRelease,
    ProjectRecord,
    ReleaseStatus,
    Upload,
    VersionDetails,
    release_of_files,
    status_of,
)
from wheelgraph_schema.model.advisories import Vulnerability, merge_advisories
from wheelgraph_schema.model.enums import PYPI, WHEEL, FileKind, PypiRole
from wheelgraph_schema.model.files import kind_of
from wheelgraph_schema.model.metadata import Metadata
from wheelgraph_schema.model.names import Name
from wheelgraph_schema.model.times import read_timestamp
from wheelgraph_schema.model.urls import origin_of, safe_url
from wheelgraph_schema.model.versions import canonical_version, is_prerelease, version_key
from wheelgraph_schema.model.versions import read_version as read_pep440
from wheelgraph_schema.types.file import File
from wheelgraph_schema.types.trust import FileProvenance, PypiAccount, TrustedPublisher

_KINDS = {"bdist_wheel": WHEEL, "sdist": FileKind.SDIST, "bdist_egg": FileKind.EGG}
_ROLES = {"Owner": PypiRole.OWNER, "Maintainer": PypiRole.MAINTAINER}
_ABSENT = msgspec.Raw()


class _Document(msgspec.Struct, gc=False):
    """The top level, with every member left encoded until it is needed."""

    info: msgspec.Raw = _ABSENT
    releases: dict[str, msgspec.Raw] | list[msgspec.Raw] | str | float | bool | None = None
    """Split in the same pass, as it is most of the document. Any other type counts as absent."""
    urls: msgspec.Raw = _ABSENT
    vulnerabilities: msgspec.Raw = _ABSENT
    ownership: msgspec.Raw = _ABSENT
    last_serial: msgspec.Raw = _ABSENT


_decode_document = msgspec.json.Decoder(_Document).decode


def open_document(result: FetchResult) -> tuple[_Document, dict[str, Any]]:
    """A project or version document, and its `info`. Raises `FetchError` for anything else."""
    document = values.decode_json(result.body, _decode_document)
    info = mapping(values.decode_part(document.info))
    if not (label(info.get("name")) or label(info.get("version"))):
        raise FetchError(NOT_THE_DOCUMENT)
    return document, info


def read_project(name: Name, result: FetchResult) -> ProjectRecord:
    document, info = open_document(result)
    latest = _read_details(name, document, info)
    listing, entries = None, {}
    if isinstance(document.releases, dict):
        entries = values.listable(document.releases)
        if latest is not None and latest.version not in entries:
            latest = _reconcile(latest, entries, document.urls)
        own_yank = (
            (latest.version, info.get("yanked"), label(info.get("yanked_reason")))
            if latest
            else None
        )
        convert = partial(_read_release, name, result.url, own_yank)
        listing = CompressedListing(entries, convert, _read_status)
    if latest and result.is_from_mirror and not _is_latest(latest.version, info, listing):
        latest = None
    ownership = mapping(values.decode_part(document.ownership))
    serial = values.count(values.decode_part(document.last_serial))
    return ProjectRecord(
        listing=listing,
        latest=latest,
        summary=latest.metadata.summary if latest else None,
        display_name=label(info.get("name")),
        pypi_url=safe_url(info.get("package_url")) or safe_url(info.get("project_url")),
        serial=None if serial is None else str(serial),
        accounts=_read_accounts(ownership.get("roles")),
        organization=label(ownership.get("organization")),
        index_url=values.index_url(result.url, f"/pypi/{name}/json", "/simple"),
        # Only PyPI numbers its changes. Other indexes send 0, or nothing.
        is_pypis=not result.is_from_mirror or bool(serial),
        is_from_mirror=result.is_from_mirror,
        lists_outside_files=result.is_from_mirror and _has_outside_files(entries, result.url),
    )


def _is_latest(version: str, info: dict[str, Any], listing: CompressedListing | None) -> bool:
    """Whether PyPI's rule picks it too. Other indexes describe their highest or newest release."""
    own = listing.status(version) if listing else None
    is_yanked = info.get("yanked") is True or bool(own and own.is_yanked)
    if listing is None:
        return not is_yanked and not is_prerelease(version)
    rank = (not is_yanked, not is_prerelease(version), version_key(version)[:2])
    higher = (
        v for v in listing.versions if (True, not is_prerelease(v), version_key(v)[:2]) > rank
    )
    # A release with no files may have been yanked, and indexes order odd versions as they like.
    rivals = map(listing.status, filter(read_pep440, higher))
    return not any(rival and rival.is_yanked is False for rival in rivals)


def _has_outside_files(releases: dict[str, msgspec.Raw], url: str) -> bool:
    """Whether a document's files lie on another host, going by its first one."""
    files = (file for each in releases.values() for file in objects(values.decode_part(each)))
    urls = filter(None, (safe_url(file.get("url"), url) for file in files))
    return origin_of(next(urls, url)) != origin_of(url)


def _reconcile(
    latest: VersionDetails, entries: dict[str, msgspec.Raw], files: msgspec.Raw
) -> VersionDetails:
    """The latest release, for a list that spells it otherwise. If it is missing, it is added."""
    canonical = canonical_version(latest.version)
    if listed := next((v for v in entries if canonical_version(v) == canonical), None):
        return msgspec.structs.replace(latest, version=listed)
    entries[latest.version] = files
    return latest


def read_version(name: Name, version: str, result: FetchResult) -> VersionDetails:
    details = _read_details(name, *open_document(result))
    if details is None or canonical_version(details.version) != canonical_version(version):
        raise FetchError(NOT_THE_DOCUMENT)
    return details


def _read_details(name: Name, document: _Document, info: dict[str, Any]) -> VersionDetails | None:
    version = info.get("version")
    if not isinstance(version, str) or not values.is_listable(version):
        return None
    return VersionDetails(
        version=version,
        metadata=_read_metadata(info),
        vulnerabilities=_read_vulnerabilities(name, values.decode_part(document.vulnerabilities)),
        page_url=safe_url(info.get("release_url")),
        declares_no_dependencies=info.get("requires_dist", ...) is None,
    )


def _read_metadata(info: dict[str, Any]) -> Metadata:
    addresses = [
        *mapping(info.get("project_urls")).items(),
        ("Homepage", info.get("home_page")),
        ("Download", info.get("download_url")),
    ]
    keywords = info.get("keywords")
    return Metadata(
        summary=text(info.get("summary")),
        description=text(info.get("description")),
        description_content_type=label(info.get("description_content_type")),
        license_expression=label(info.get("license_expression")),
        license_text=text(info.get("license")),
        license_files=texts(info.get("license_files")),
        author=text(info.get("author")),
        author_email=text(info.get("author_email")),
        maintainer=text(info.get("maintainer")),
        maintainer_email=text(info.get("maintainer_email")),
        keywords_text=text(keywords) or ",".join((*(texts(keywords) or ()), "")),
        classifiers=texts(info.get("classifiers")),
        addresses=tuple((name, url) for name, given in addresses if (url := text(given))),
        hosted_docs_url=text(info.get("docs_url")),
        requires_python=label(info.get("requires_python")),
        provides_extra=texts(info.get("provides_extra")),
        requires_dist=texts(info.get("requires_dist")),
        dynamic=texts(info.get("dynamic")),
    )


def _read_vulnerabilities(name: Name, listed: object) -> tuple[Vulnerability, ...] | None:
    advisories = [
        Vulnerability(
            advisory_id=advisory_id,
            package_name=name,
            aliases=texts(entry.get("aliases")) or (),
            summary=text(entry.get("summary")),
            details=text(entry.get("details")),
            url=safe_url(entry.get("link")),
            fixed_in=texts(entry.get("fixed_in")) or (),
            withdrawn_at=read_timestamp(entry.get("withdrawn")),
        )
        for entry in objects(listed)
        if (advisory_id := label(entry.get("id")))
    ]
    return values.readable(listed, merge_advisories(advisories))


def _read_accounts(roles: object) -> tuple[PypiAccount, ...] | None:
    accounts = tuple(
        PypiAccount(username=user, role=role)
        for entry in objects(roles)
        if (user := label(entry.get("user"))) and (role := _ROLES.get(str(entry.get("role"))))
    )
    return values.readable(roles, accounts)


def _read_release(
    name: Name,
    base_url: str,
    latest_yank: tuple[str, object, str | None] | None,
    version: str,
    listed: object,
) -> ListedRelease:
    entries = objects(listed)
    files = [file for entry in entries if (file := _read_file(name, version, base_url, entry))]
    if not files and latest_yank and latest_yank[0] == version:
        return ListedRelease(
            None, latest_yank[1] is True, latest_yank[2], version=version, files=()
        )
    # Old documents and some mirrors lack the key, which is not the same as a null.
    is_stated = bool(entries) and all("requires_python" in entry for entry in entries)
    return release_of_files(version, files, states_requires_python=is_stated)


def _read_status(listed: object) -> ReleaseStatus | None:
    entries = objects(listed)
    if entries and all(label(entry.get("filename")) for entry in entries):
        return status_of([*map(_read_upload, entries)])
    return None


def _read_upload(entry: dict[str, Any]) -> Upload:
    get = entry.get
    date = read_timestamp(get("upload_time_iso_8601")) or read_timestamp(get("upload_time"))
    return Upload(date, get("yanked") is True, label(get("yanked_reason")))


def _read_file(name: Name, version: str, base_url: str, entry: dict[str, Any]) -> File | None:
    get = entry.get
    url = safe_url(get("url"), base_url)
    filename = label(get("filename")) or values.filename_in(url)
    if not filename:
        return None
    digests, upload = mapping(get("digests")), _read_upload(entry)
    package_type = label(get("packagetype"))
    has_metadata, metadata_sha256 = values.metadata_offer(get("core-metadata"))
    return File(
        package_name=name,
        version=version,
        source=PYPI,
        filename=filename,
        kind=_KINDS.get(package_type, FileKind.OTHER) if package_type else kind_of(filename),
        url=url,
        size=values.count(get("size")),
        sha256=digest(digests.get("sha256")),
        md5=digest(digests.get("md5"), 32) or digest(get("md5_digest"), 32),
        blake2b256=digest(digests.get("blake2b_256")),
        other_hashes=other_hashes(digests),
        uploaded_at=upload.uploaded_at,
        requires_python=values.shared_label(get("requires_python")),
        is_yanked=upload.is_yanked,
        yanked_reason=upload.yanked_reason,
        python_version_label=values.shared_label(get("python_version")),
        has_metadata=has_metadata,
        metadata_sha256=metadata_sha256,
    )


def read_provenance(url: str, result: FetchResult) -> FileProvenance:
    bundles = mapping(values.decode_json(result.body)).get("attestation_bundles")
    if not isinstance(bundles, list):
        raise FetchError(NOT_THE_DOCUMENT)
    publishers = [
        TrustedPublisher(
            kind=kind,
            repository=label(publisher.get("repository")),
            # GitLab's key differs from GitHub's.
            workflow=label(publisher.get("workflow")) or label(publisher.get("workflow_filepath")),
            environment=label(publisher.get("environment")),
        )
        for publisher in (mapping(bundle.get("publisher")) for bundle in objects(bundles))
        if (kind := label(publisher.get("kind")))
    ]
    return FileProvenance(url=url, publishers=publishers)
