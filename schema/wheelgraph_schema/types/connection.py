"""Pages of releases."""

from collections.abc import Mapping

import strawberry
from strawberry import Private

from wheelgraph_schema.model.paging import Page, Paging
from wheelgraph_schema.model.times import Timestamp
from wheelgraph_schema.types.declare import field, resolver
from wheelgraph_schema.types.references import PackageRef
from wheelgraph_schema.types.release import Release


@strawberry.federation.type(description="Where a page lies in its list.", shareable=True)
class PageInfo:
    has_next_page: bool = field("Whether any items come after this page.")
    has_previous_page: bool = field("Whether any items come before this page.")
    start_cursor: str | None = field("The first item's cursor; null on an empty page.")
    end_cursor: str | None = field("The last item's cursor; null on an empty page.")


@strawberry.type(description="A release and its place in a list.")
class ReleaseEdge:
    cursor: str = field("Stays valid when releases are published or deleted between pages.")
    node: Release = field("The release at this place.", same_package=True)


@strawberry.type(description="One page of a package's releases.")
class ReleaseConnection:
    package: Private[PackageRef]
    paging: Private[Paging]
    page: Private[Page]
    dates: Private[Mapping[str, Timestamp | None]]
    """By version, when the order is by date."""
    total_count: int = field("After filters, before paging.")

    @resolver("The releases on this page.", same_package=True)
    def nodes(self) -> list[Release]:
        package = self.package
        return [Release(package.name, package, version) for version in self.page.versions]

    @resolver("The same, each with its cursor.", same_package=True)
    def edges(self) -> list[ReleaseEdge]:
        return [ReleaseEdge(cursor=self._cursor(node.version), node=node) for node in self.nodes()]

    @resolver("How to get the pages around this one.")
    def page_info(self) -> PageInfo:
        versions = self.page.versions
        return PageInfo(
            has_next_page=self.page.has_next,
            has_previous_page=self.page.has_previous,
            start_cursor=self._cursor(versions[0]) if versions else None,
            end_cursor=self._cursor(versions[-1]) if versions else None,
        )

    def _cursor(self, version: str) -> str:
        return self.paging.cursor(version, self.dates.get)
