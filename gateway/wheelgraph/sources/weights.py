"""How much memory a record will come to hold, once all of it is decoded and sorted.

The figures are bytes. A test keeps their sum at one to about two times what tracemalloc measures.
"""

from collections.abc import Iterable
from sys import getsizeof

from wheelgraph.sources.documents import Address, Reply
from wheelgraph.sources.records import Listing, Project, VersionDetails
from wheelgraph_schema.model.advisories import Vulnerability
from wheelgraph_schema.model.enums import PIWHEELS
from wheelgraph_schema.model.files import FileRecord
from wheelgraph_schema.model.metadata import Metadata
from wheelgraph_schema.model.records import Provenance

PER_ENTRY = 1000
"""The cache's own keeping of any answer: its address, validator and times."""

_PER_PROJECT = 1200
_PER_METADATA = 1200
_PER_RELEASE = 450
_PER_FILE = 480
_KEPT_OF_A_FILES_JSON = 0.8
_PER_PAGE_FILE = 330
_PER_REQUIREMENT = 300
_PER_MARKER_TERM = 1150
_PER_WORD = 70
_PER_SMALL_RECORD = 200


def weigh(address: Address, reply: Reply, record: object | None) -> int:
    """For a record that was just read."""
    if isinstance(record, Project):
        return PER_ENTRY + _of_project(address, reply, record)
    if isinstance(record, VersionDetails):
        return PER_ENTRY + _of_details(record)
    if isinstance(record, Metadata):
        return PER_ENTRY + _of_metadata(record)
    if isinstance(record, Provenance):
        return PER_ENTRY + sum(
            _PER_SMALL_RECORD + _of_texts((p.kind, p.repository, p.workflow, p.environment))
            for p in record.publishers
        )
    return PER_ENTRY


def _of_texts(texts: Iterable[str | None]) -> int:
    return sum(getsizeof(text) + 8 for text in texts if text)


def _of_project(address: Address, reply: Reply, project: Project) -> int:
    size = _PER_PROJECT + _of_texts((project.summary, *project.provenance_urls.values()))
    size += (len(project.accounts or ()) + len(project.provenance_urls)) * _PER_SMALL_RECORD
    if project.latest is not None:
        size += _of_details(project.latest)
    if (listing := project.listing) is None:
        return size
    size += len(listing.versions) * _PER_RELEASE
    if project.is_simple_page:
        return size + sum(
            _of_page_file(file) for files in listing.entries.values() for file in files
        )
    return size + _of_encoded(listing, reply, is_piwheels=address.source is PIWHEELS)


def _of_encoded(listing: Listing, reply: Reply, *, is_piwheels: bool) -> int:
    encoded = sum(map(len, listing.entries.values()))
    # Counting a key is far cheaper than decoding. In PyPI's, it also counts the latest's twice.
    files = reply.body.count(b'.whl":' if is_piwheels else b'"filename"')
    return max(encoded, int(encoded * _KEPT_OF_A_FILES_JSON) + files * _PER_FILE)


def _of_page_file(file: FileRecord) -> int:
    hashes = (file.sha256, file.md5, file.blake2b256, file.metadata_sha256)
    return _PER_PAGE_FILE + _of_texts((file.filename, file.url, file.uploaded_at, *hashes))


def _of_details(details: VersionDetails) -> int:
    return _of_metadata(details.metadata) + sum(map(_of_flaw, details.vulnerabilities or ()))


def _of_flaw(flaw: Vulnerability) -> int:
    texts = (flaw.advisory_id, flaw.summary, flaw.details, flaw.url, flaw.withdrawn_at)
    return 2 * _PER_SMALL_RECORD + _of_texts((*texts, *flaw.aliases, *flaw.fixed_in))


def _of_metadata(metadata: Metadata) -> int:
    size = _PER_METADATA
    for field in vars(metadata).values():
        size += _of_texts((field,)) if isinstance(field, str) else 0
    for listed in (metadata.classifiers, metadata.license_files, metadata.provides_extra):
        size += _of_texts(listed or ())
    for pair in metadata.addresses or ():
        size += _PER_SMALL_RECORD + 2 * _of_texts(pair)
    # These are split on first use, and the parts are kept.
    people = (
        metadata.author,
        metadata.author_email,
        metadata.maintainer,
        metadata.maintainer_email,
    )
    for text in filter(None, (metadata.keywords_text, *people)):
        size += getsizeof(text) + sum(map(text.count, ", ;\n")) * _PER_WORD
    for text in metadata.requires_dist or ():
        terms = (";" in text) + text.count(" and ") + text.count(" or ")
        size += _PER_REQUIREMENT + 2 * getsizeof(text) + terms * _PER_MARKER_TERM
    return size
