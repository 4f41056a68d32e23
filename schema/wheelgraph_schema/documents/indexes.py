"""The indexes that a gateway serves, and which of them may be asked about a name."""

import re
from collections.abc import Sequence
from fnmatch import translate
from functools import cache
from typing import TYPE_CHECKING

from wheelgraph_schema.context import Document
from wheelgraph_schema.model.enums import PYPI
from wheelgraph_schema.model.errors import UpstreamUnavailableError
from wheelgraph_schema.model.names import Name

if TYPE_CHECKING:
    from wheelgraph_schema.documents.catalog import FileDocumentKey, VersionKey
    from wheelgraph_schema.documents.records import ProjectRecord, VersionDetails
    from wheelgraph_schema.model.contents import WheelInside
    from wheelgraph_schema.model.metadata import Metadata
    from wheelgraph_schema.types.trust import FileProvenance

DEFAULT_NAME = "pypi"


class Index:
    """An index, as the names of its documents. Get one from `index_named`."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.is_default = name == DEFAULT_NAME
        self.source = source = PYPI.value if self.is_default else f"INDEX_{name.upper()}"
        self.label = PYPI.label if self.is_default else f"the index {name}"
        self.project: Document[Name, ProjectRecord] = Document(source, "project")
        self.simple_page: Document[Name, ProjectRecord] = Document(source, "simple")
        self.version: Document[VersionKey, VersionDetails] = Document(source, "releases")
        self.provenance: Document[FileDocumentKey, FileProvenance] = Document(source, "provenance")
        self.metadata: Document[FileDocumentKey, Metadata] = Document(source, "metadata")
        self.wheel: Document[FileDocumentKey, WheelInside] = Document(source, "wheel")
        self.names: Document[None, Sequence[str]] = Document(source, "names")

    def unavailable(self, package: Name, reason: str) -> UpstreamUnavailableError:
        return UpstreamUnavailableError(self.source, self.label, package, reason)


@cache
def index_named(name: str) -> Index:
    """Always the same object, since documents are told apart by identity."""
    return Index(name)


DEFAULT_INDEX = index_named(DEFAULT_NAME)


class Indexes:
    """The added indexes in their order, and routes, which pair a pattern with an index's name.

    `public` names those that hold builds of PyPI's packages.
    """

    def __init__(
        self,
        names: Sequence[str] = (),
        routes: Sequence[tuple[str, str]] = (),
        public: Sequence[str] = (),
    ) -> None:
        self.known_to_osv = {DEFAULT_INDEX, *map(index_named, public)}
        self.is_single = not names
        self.added = [*map(index_named, names)]
        self._routes = [(re.compile(translate(text)), index_named(name)) for text, name in routes]
        routed = {index for _, index in self._routes}
        self._unrouted = (*(index for index in self.added if index not in routed), DEFAULT_INDEX)

    def for_name(self, name: str) -> Sequence[Index]:
        """The indexes to ask about a normalized name, in order. The first that has it owns it."""
        for pattern, index in self._routes:
            if pattern.match(name):
                return (index,)
        return self._unrouted
