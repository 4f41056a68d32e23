"""Pages of releases."""

from collections.abc import Sequence
from typing import NamedTuple

from wheelgraph_schema.catalog import PackageView, ReleaseView
from wheelgraph_schema.declare import field, object_type
from wheelgraph_schema.model.paging import Paging
from wheelgraph_schema.model.times import Timestamp
from wheelgraph_schema.release import Release


class Edge(NamedTuple):
    cursor: str
    node: ReleaseView


class ReleasePage:
    """Serves as a connection and as its `pageInfo`."""

    __slots__ = (
        "_package",
        "_paging",
        "_versions",
        "has_next_page",
        "has_previous_page",
        "total_count",
    )

    def __init__(self, package: PackageView, ascending: Sequence[str], paging: Paging) -> None:
        self._package = package
        self._paging = paging
        self.total_count = len(ascending)
        self._versions, self.has_previous_page, self.has_next_page = paging.page(
            ascending, self._date_of
        )

    def _date_of(self, version: str) -> Timestamp | None:
        return self._package.listed(version).published_at

    def _cursor(self, version: str) -> str:
        return self._paging.cursor(version, self._date_of)

    @property
    def nodes(self) -> list[ReleaseView]:
        return self._package.each_listed(self._versions)

    @property
    def edges(self) -> list[Edge]:
        return [Edge(self._cursor(node.version), node) for node in self.nodes]

    @property
    def page_info(self) -> "ReleasePage":
        return self

    @property
    def start_cursor(self) -> str | None:
        return self._cursor(self._versions[0]) if self._versions else None

    @property
    def end_cursor(self) -> str | None:
        return self._cursor(self._versions[-1]) if self._versions else None


@object_type(ReleasePage, description="Where a page lies in its list.", shareable=True)
class PageInfo:
    has_next_page: bool = field("Whether any items come after this page.")
    has_previous_page: bool = field("Whether any items come before this page.")
    start_cursor: str | None = field("The first item's cursor; null on an empty page.")
    end_cursor: str | None = field("The last item's cursor; null on an empty page.")


@object_type(Edge, description="A release and its place in a list.")
class ReleaseEdge:
    cursor: str = field("Stays valid when releases are published or deleted between pages.")
    node: Release = field("The release at this place.", same_package=True)


@object_type(ReleasePage, description="One page of a package's releases.")
class ReleaseConnection:
    total_count: int = field("After filters, before paging.")
    nodes: list[Release] = field("The releases on this page.", same_package=True)
    edges: list[ReleaseEdge] = field("The same, each with its cursor.", same_package=True)
    page_info: PageInfo = field("How to get the pages around this one.")
