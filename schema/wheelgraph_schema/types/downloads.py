"""A package's downloads over time, as pypistats counts them."""

from collections.abc import Sequence

import strawberry
from strawberry import Private

from wheelgraph_schema.documents import catalog
from wheelgraph_schema.model.names import Name
from wheelgraph_schema.model.popularity import RecentDownloads
from wheelgraph_schema.types.declare import Info, field, resolver
from wheelgraph_schema.types.scalars import DownloadCount

_LAST_30_DAYS = "over the 30 days that end with its latest download, the largest first."


@strawberry.type(description="A package's downloads on one day.")
class DailyDownloads:
    date: str = field("A day in UTC, such as 2026-03-01.")
    count: int = field("Its downloads on that day.", graphql_type=DownloadCount)


@strawberry.type(description="The downloads that came from one kind of machine.")
class DownloadShare:
    label: str | None = field("Such as 3.12 or Linux. Null where the installer did not say.")
    count: int = field("The downloads with this label.", graphql_type=DownloadCount)


@strawberry.type(
    description="Downloads from PyPI, without mirrors, as pypistats.org counts them. "
    "A field is null with no error when pypistats does not know the package."
)
class PackageDownloads:
    name: Private[Name]

    @resolver("On the latest whole day.", DownloadCount | None)
    async def last_day(self, info: Info) -> int | None:
        return _known(await info.context.loader.load(catalog.RECENT_DOWNLOADS, self.name)).last_day

    @resolver("Over the last 7 days.", DownloadCount | None)
    async def last_week(self, info: Info) -> int | None:
        return _known(await info.context.loader.load(catalog.RECENT_DOWNLOADS, self.name)).last_week

    @resolver("Over the last 30 days.", DownloadCount | None)
    async def last_month(self, info: Info) -> int | None:
        return _known(
            await info.context.loader.load(catalog.RECENT_DOWNLOADS, self.name)
        ).last_month

    @resolver(
        "Each day from its first download in the last 180 days to its latest, oldest first. "
        "A day that had none has a zero."
    )
    async def daily(self, info: Info) -> Sequence[DailyDownloads] | None:
        return await info.context.loader.load(catalog.DAILY_DOWNLOADS, self.name)

    @resolver(f"By version of Python, {_LAST_30_DAYS}")
    async def by_python(self, info: Info) -> Sequence[DownloadShare] | None:
        return await info.context.loader.load(catalog.DOWNLOADS_BY_PYTHON, self.name)

    @resolver(f"By operating system, {_LAST_30_DAYS}")
    async def by_system(self, info: Info) -> Sequence[DownloadShare] | None:
        return await info.context.loader.load(catalog.DOWNLOADS_BY_SYSTEM, self.name)


def _known(recent: RecentDownloads | None) -> RecentDownloads:
    return recent or RecentDownloads()
