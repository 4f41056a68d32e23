"""Repositories on code hosts, and the rule that tells which of their tags belongs to a release."""

import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from enum import IntEnum
from typing import NamedTuple

from wheelgraph_schema.model.names import Name, read_name
from wheelgraph_schema.model.times import Timestamp
from wheelgraph_schema.model.versions import canonical_version

GITHUB = "github.com"
RELEASED_TOGETHER = timedelta(days=2)

# A part of nothing but dots would lead out of its place in an address.
_ADDRESS = re.compile(r"(?!\.)[\w.-]{1,255}(?:/(?!\.+(?:/|$))[\w.~+-]{1,255})+", re.ASCII)


class RepositoryAddress(NamedTuple):
    """A repository's host and path, in lower case. Get one from `read_address`."""

    host: str
    path: str

    @property
    def name(self) -> Name | None:
        """The last part of its path, as a package's name."""
        return read_name(self.path.rpartition("/")[2])


def read_address(host: str, path: str) -> RepositoryAddress | None:
    if not _ADDRESS.fullmatch(f"{host}/{path}"):
        return None
    return RepositoryAddress(host.lower(), path.lower())


class TagSubject(IntEnum):
    """What a tag names before its version, from the best evidence for a package to none."""

    PACKAGE = 0
    PYTHON = 1
    NOTHING = 2


class TagNotes(NamedTuple):
    """The notes of a tag that may be a package's."""

    subject: TagSubject
    published_at: Timestamp | None
    url: str | None
    text: str | None


class NotesPage(NamedTuple):
    """What concerns one package on a page of a repository's releases, which are newest first."""

    repository: RepositoryAddress
    """The one that answered, which is not the one asked for if that was renamed."""
    by_version: Mapping[str, Sequence[TagNotes]]
    """By canonical version."""
    oldest: Timestamp | None
    is_last: bool


def read_tag(
    tag: str, package: Name, repository: RepositoryAddress
) -> tuple[str, TagSubject] | None:
    """A tag's canonical version and its subject. None if it names another package."""
    # The repository psycopg calls psycopg-pool just pool.
    short = f"-{package}".partition(f"-{repository.name}-")[2] or package
    names = f"{package}|{short}".replace("-", "[-_.]")
    prefix = rf"(?:(?P<package>{names})|(?P<python>python|py)|releases?|rel|version)[-_/@=]+"
    found = re.fullmatch(rf"(?:{prefix})?(?:v\.?)?(?P<version>[0-9].*)", tag, re.IGNORECASE)
    if found is None:
        return None
    subject = TagSubject.PYTHON if found["python"] else TagSubject.NOTHING
    version = canonical_version(found["version"].replace("_", "."))
    return version, TagSubject.PACKAGE if found["package"] else subject


def choose_notes(
    candidates: Iterable[TagNotes], uploaded_at: Timestamp | None, *, has_repositorys_name: bool
) -> TagNotes | None:
    """The notes of a release, among those of the tags with its version.

    A tag that names no package may be a sibling's, so it needs the evidence of a name or a date.
    """

    def distance(notes: TagNotes) -> timedelta:
        if uploaded_at is None or notes.published_at is None:
            return timedelta.max
        return abs(time_between(notes.published_at, uploaded_at))

    own = [
        each
        for each in candidates
        if each.subject is TagSubject.PACKAGE
        or has_repositorys_name
        or distance(each) <= RELEASED_TOGETHER
    ]
    return min(own, key=lambda each: (each.subject, distance(each)), default=None)


def time_between(earlier: Timestamp, later: Timestamp) -> timedelta:
    return datetime.fromisoformat(later) - datetime.fromisoformat(earlier)
