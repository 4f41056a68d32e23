"""A project as a client gives it."""

from collections.abc import Sequence
from typing import NamedTuple

from wheelgraph_schema.model.names import Name


class ProjectFile(NamedTuple):
    """One of a project's files. A text that is audited by itself has an empty path."""

    path: str
    text: str


class ProjectRequest(NamedTuple):
    """A project's files, and the extras and dependency groups that are chosen, if any are."""

    files: Sequence[ProjectFile]
    extras: frozenset[Name] | None = None
    groups: frozenset[Name] | None = None
    paths: Sequence[str] = ()
    """The files and folders that are meant. Without any, those that no other file refers to."""
