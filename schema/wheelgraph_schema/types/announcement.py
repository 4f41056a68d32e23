"""The announcements in the index's feed of new releases, as a list and as a subscription."""

from collections.abc import AsyncGenerator, Collection, Sequence
from typing import Annotated, Any, Protocol

import strawberry

from wheelgraph_schema.context import Service
from wheelgraph_schema.documents.catalog import PROJECT, RELEASE_FEED
from wheelgraph_schema.model.enums import PYPI
from wheelgraph_schema.model.errors import NO_FEED, BadInputError, UpstreamUnavailableError
from wheelgraph_schema.model.names import Name, parse_name
from wheelgraph_schema.model.times import Timestamp
from wheelgraph_schema.types.declare import Info, about, field, resolver
from wheelgraph_schema.types.package import Package
from wheelgraph_schema.types.release import Release


@strawberry.type(description="A new release, as PyPI's feed announces it.")
class ReleaseAnnouncement:
    package_name: Name = field("The package's normalized name.", graphql_type=str)
    version: str = field("As the feed spells it.")
    summary: str | None = field("The release's one-line description.")
    published_at: Timestamp = field("When it was published, to the second.")
    published_by: strawberry.Private[float]
    """A Unix time by which it had been published, so that later documents know of it."""

    @resolver(
        "The release itself. What was cached before the announcement is read again. "
        "Null if the release has since been removed, or if another index owns the name."
    )
    async def release(self, info: Info) -> Release | None:
        context, name = info.context, self.package_name
        context.loader.expire(name, self.published_by)
        if not await (package := Package(name, context)).is_public():
            return None
        if (found := await package.find_release(self.version)) is None:
            # An older copy, as is served in an outage, does not show that it was removed.
            _, fetched_at = await context.loader.state(PROJECT, name)
            if fetched_at is not None and fetched_at < self.published_by:
                reason = "its latest answer is older than this release"
                raise UpstreamUnavailableError(PYPI, PYPI.label, name, reason)
        return found


class ReleaseEvents(Protocol):
    """The reader of the feed."""

    latest: Sequence[ReleaseAnnouncement]
    """The last reading that had new releases. It is empty while the feed is not being read."""

    async def subscribe(self, names: Collection[Name] | None) -> AsyncGenerator[Any, None]:
        """The announcements of these packages from now on, and an error for each gap or outage."""


FEED: Service[ReleaseEvents] = Service("feed")


@strawberry.type
class AnnouncementQueries:
    """The root field that reads the feed."""

    @resolver("The latest releases of all packages, newest first. PyPI's feed holds 100.")
    async def recent_releases(
        self,
        info: Info,
        first: Annotated[int | None, about("How many to take; all in the feed by default.")] = None,
    ) -> list[ReleaseAnnouncement] | None:
        if first is not None and first < 0:
            raise BadInputError("first", f"it must be 0 or more, not {first}.")
        if (feed := await info.context.loader.load(RELEASE_FEED, None)) is None:
            raise UpstreamUnavailableError(PYPI, PYPI.label, None, NO_FEED)
        # This copy may be older than the reader's, whose releases no new subscriber will be sent.
        latest = info.context.service(FEED).latest
        releases = {(each.package_name, each.version): each for each in (*feed, *latest)}
        newest_first = sorted(releases.values(), key=lambda each: each.published_at, reverse=True)
        return newest_first[: max(len(feed), len(latest))][:first]


@strawberry.type(description="Events, sent over a WebSocket or as server-sent events.")
class Subscription:
    @resolver(
        "Each release that PyPI announces from now on, once. An event with errors and no data "
        "reports a gap in the feed or an outage, and the subscription goes on.",
        is_subscription=True,
    )
    async def release_published(
        self,
        info: Info,
        names: Annotated[
            list[str] | None, about("Only these packages, in any spelling; by default, all.")
        ] = None,
    ) -> AsyncGenerator[ReleaseAnnouncement, None]:
        info.context.check_list_size(len(names or ()), "names")
        wanted = None if names is None else {parse_name(name, "names") for name in names}
        return await info.context.service(FEED).subscribe(wanted)
