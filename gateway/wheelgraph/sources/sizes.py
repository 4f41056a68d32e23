"""How many bytes a record holds, or will hold once all of it is decoded and sorted.

A test keeps the estimates at one to about two times what tracemalloc measures.
"""

import gc
from collections.abc import Iterable
from enum import Enum
from sys import getsizeof
from types import FunctionType, ModuleType

from msgspec import Struct
from msgspec.structs import astuple

from wheelgraph_schema.model.metadata import Metadata
from wheelgraph_schema.records import Project, VersionDetails
from wheelgraph_schema.types.file import File

_PER_PROJECT = 2000
_PER_METADATA = 1200
_PER_RELEASE = 520
_PER_FILE = 510
_KEPT_OF_A_FILES_JSON = 0.8
_PER_PAGE_FILE = 360
_PER_REQUIREMENT = 300
_PER_MARKER_TERM = 1150
_PER_WORD = 70
_PER_SMALL_RECORD = 200

_SHARED = (type, ModuleType, FunctionType, Enum)


def deep_size(record: object) -> int:
    """The size of an object and of all that it refers to, classes and code apart."""
    size, seen, waiting = 0, set(), [record]
    while waiting:
        item = waiting.pop()
        if id(item) not in seen and not isinstance(item, _SHARED):
            seen.add(id(item))
            size += getsizeof(item)
            # The collector cannot see into every struct, nor the text keys of a dictionary.
            waiting += astuple(item) if isinstance(item, Struct) else gc.get_referents(item)
            waiting += item if isinstance(item, dict) else ()
            # Attributes may be held in an array beside the object, which has no size of its own.
            size += getsizeof(vars(item)) if hasattr(item, "__dict__") else 0
    return size


def of_project(project: Project, encoded_files: int) -> int:
    """An estimate for a project that was just parsed, with so many files still to be decoded."""
    size = _PER_PROJECT + deep_size((project.summary, project.accounts))
    size += _of_texts((*project.provenance_urls, *project.provenance_urls.values()))
    if project.latest is not None:
        size += of_details(project.latest)
    if (listing := project.listing) is None:
        return size
    size += len(listing.versions) * _PER_RELEASE
    if project.is_simple_page:
        return size + sum(_of_file(file) for files in listing.entries.values() for file in files)
    encoded = sum(map(len, listing.entries.values()))
    return size + max(encoded, int(encoded * _KEPT_OF_A_FILES_JSON) + encoded_files * _PER_FILE)


def of_details(details: VersionDetails) -> int:
    rest = [part for part in astuple(details) if part is not details.metadata]
    return of_metadata(details.metadata) + deep_size(rest)


def of_metadata(metadata: Metadata) -> int:
    size = _PER_METADATA
    size += _of_texts(field for field in vars(metadata).values() if isinstance(field, str))
    for listed in (metadata.classifiers, metadata.license_files, metadata.provides_extra):
        size += _of_texts(listed or ())
    for pair in metadata.addresses or ():
        size += _PER_SMALL_RECORD + 2 * _of_texts(pair)
    # These are split on first use, and the parts are kept.
    authors = (metadata.author, metadata.author_email)
    maintainers = (metadata.maintainer, metadata.maintainer_email)
    for text in filter(None, (metadata.keywords_text, *authors, *maintainers)):
        size += getsizeof(text) + sum(map(text.count, ", ;\n")) * _PER_WORD
    for text in metadata.requires_dist or ():
        terms = (";" in text) + text.count(" and ") + text.count(" or ")
        size += _PER_REQUIREMENT + 2 * getsizeof(text) + terms * _PER_MARKER_TERM
    return size


def _of_file(file: File) -> int:
    hashes = (file.sha256, file.md5, file.blake2b256, file.metadata_sha256)
    return _PER_PAGE_FILE + _of_texts((file.filename, file.url, file.uploaded_at, *hashes))


def _of_texts(texts: Iterable[str | None]) -> int:
    return sum(getsizeof(text) + 8 for text in texts if text)
