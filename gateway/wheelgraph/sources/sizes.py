"""How many bytes a record holds, with the values that are derived from it on first use.

A test keeps the estimates at one to about two times what tracemalloc measures.
"""

import gc
from collections.abc import Collection, Iterable
from enum import Enum
from sys import getsizeof
from types import FunctionType, ModuleType

from msgspec import Struct
from msgspec.structs import astuple

from wheelgraph_schema.documents.records import (
    ListedRelease,
    ProjectRecord,
    ReleaseStatus,
    VersionDetails,
)
from wheelgraph_schema.model.metadata import Metadata
from wheelgraph_schema.types.file import File

_PER_PROJECT = 2600
_PER_METADATA = 1200
_PER_VERSION = 60
_PER_SPELLING = 100
_PER_RELEASE = 300
_PER_FILE = 380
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


def of_project(project: ProjectRecord) -> int:
    """A project without its listing."""
    size = _PER_PROJECT + deep_size((project.summary, project.accounts, project.index_url))
    size += _of_texts((*project.provenance_urls, *project.provenance_urls.values()))
    return size if project.latest is None else size + of_details(project.latest)


def of_versions(versions: Collection[str]) -> int:
    return len(versions) * _PER_VERSION + sum(map(getsizeof, versions))


def of_spellings(versions: Collection[str]) -> int:
    return len(versions) * _PER_SPELLING + sum(map(getsizeof, versions))


def of_status(status: ReleaseStatus) -> int:
    return _PER_RELEASE + _of_texts([status.yanked_reason])


def of_release(release: ListedRelease) -> int:
    return _PER_RELEASE + _of_texts([release.skip_reason]) + sum(map(_of_file, release.files))


def of_details(details: VersionDetails) -> int:
    rest = [part for part in astuple(details) if part is not details.metadata]
    return of_metadata(details.metadata) + deep_size(rest)


def of_metadata(metadata: Metadata) -> int:
    size = _PER_METADATA
    size += _of_texts(field for field in vars(metadata).values() if isinstance(field, str))
    for listed in (metadata.classifiers, metadata.license_files, metadata.provides_extra):
        size += _of_texts(listed or ())
    size += _of_texts(metadata.dynamic or ())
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
    texts = (file.filename, file.url, file.uploaded_at, file.yanked_reason, *hashes)
    others = (part for pair in file.other_hashes for part in (pair, *pair))
    own = (*texts, *others, file.apt_dependencies, file.listed_dependency_names)
    return _PER_FILE + sum(map(getsizeof, filter(None, own)))


def _of_texts(texts: Iterable[str | None]) -> int:
    return sum(getsizeof(text) + 8 for text in texts if text)
