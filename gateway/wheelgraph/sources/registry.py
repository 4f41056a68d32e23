"""The list of sources. The caches, snapshots, metrics and the transport know them only from it."""

from collections.abc import Hashable
from typing import Any

from wheelgraph.settings import Settings, default_pypi_url
from wheelgraph.settings.indexes import as_pairs
from wheelgraph.sources.base import DocumentKey, Source
from wheelgraph.sources.ecosystems import Ecosystems
from wheelgraph.sources.osv import Osv
from wheelgraph.sources.piwheels import Piwheels
from wheelgraph.sources.pypi import IndexSource
from wheelgraph.sources.pypistats import Pypistats
from wheelgraph.sources.ranking import RankingFile
from wheelgraph.sources.release_notes import RepositoryService
from wheelgraph.sources.snapshot import read_manifest
from wheelgraph_schema.context import Document
from wheelgraph_schema.documents.indexes import DEFAULT_INDEX, Indexes
from wheelgraph_schema.model.enums import PIWHEELS
from wheelgraph_schema.model.urls import index_root

# The indexes are not listed, as the settings say how many there are.
SOURCES: list[type[Source]] = [
    Piwheels,
    RankingFile,
    Pypistats,
    Ecosystems,
    RepositoryService,
    Osv,
]


class Registry:
    """The sources as one gateway's settings configure them, and their kinds of document."""

    def __init__(self, settings: Settings) -> None:
        # A snapshot answers as the indexes that it was recorded from did.
        given = read_manifest(settings.snapshot) if settings.snapshot else settings
        addresses = dict(as_pairs(given.index))
        self.indexes = Indexes([*addresses], as_pairs(given.route), given.public_index)
        sources: list[Source] = [
            IndexSource(settings, DEFAULT_INDEX, settings.pypi_url),
            *(IndexSource(settings, each, addresses[each.name]) for each in self.indexes.added),
            *(source(settings) for source in SOURCES),
        ]
        self.names = [source.name for source in sources]
        self.enabled = {source.name: source for source in sources if source.is_enabled}
        self.disabled = {source.name for source in sources if not source.is_enabled}
        self._kinds = {kind.document: kind for source in sources for kind in source.kinds()}

    def index_names(self, *, with_piwheels: bool = True) -> dict[str, str]:
        """The indexes that it serves, by their roots. A mirror and piwheels stand for PyPI."""
        names = {PIWHEELS.value: DEFAULT_INDEX.name} if with_piwheels else {}
        names |= {index.source: index.name for index in (DEFAULT_INDEX, *self.indexes.added)}
        urls = {self.enabled[each].url: names[each] for each in names if each in self.enabled}
        return {
            index_root(url): name
            for url, name in {default_pypi_url(): DEFAULT_INDEX.name, **urls}.items()
        }

    def key(self, document: Document[Any, Any], key: Hashable) -> DocumentKey:
        if document not in self._kinds:
            raise LookupError(f"no source in the registry has {document}")
        return DocumentKey(self._kinds[document], key)
