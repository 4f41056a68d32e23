"""OSV, the database of advisories from which PyPI takes its own."""

from collections.abc import Sequence
from typing import Any

from wheelgraph.sources.base import DocumentKind
from wheelgraph.sources.osv.ids import IdQuery
from wheelgraph.sources.osv.queries import PackageQuery
from wheelgraph.sources.outside import OutsideSource
from wheelgraph_schema.documents.catalog import ADVISORIES


class Osv(OutsideSource):
    """The source of severities and affected ranges."""

    name = label = ADVISORIES.source
    setting = "osv_url"
    public_url = "https://api.osv.dev"
    concurrency = 16

    def kinds(self) -> Sequence[DocumentKind[Any, Any]]:
        return [PackageQuery(self), IdQuery(self)]
