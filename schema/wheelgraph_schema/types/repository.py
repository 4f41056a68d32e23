"""The repository that a package names."""

from typing import TYPE_CHECKING, NamedTuple

import strawberry
from strawberry import Private

from wheelgraph_schema.documents.catalog import PACKAGE_FACTS
from wheelgraph_schema.model.links import repository_address
from wheelgraph_schema.model.names import Name
from wheelgraph_schema.model.repositories import GITHUB, RepositoryAddress, read_address
from wheelgraph_schema.model.times import Timestamp
from wheelgraph_schema.types.declare import Info, field, resolver
from wheelgraph_schema.types.trust import publishers_of

if TYPE_CHECKING:
    from wheelgraph_schema.types.package import Package

_PUBLISHER_HOSTS = {"github": GITHUB, "gitlab": "gitlab.com"}


@strawberry.type(description="One of the checks of an OpenSSF Scorecard.")
class RepositoryScorecardCheck:
    name: str = field("Such as Maintained or Code-Review.")
    score: int | None = field("From 0 to 10; null when the check could not tell.")
    reason: str | None = field("Why it has that score, in Scorecard's words.")


@strawberry.type(description="The OpenSSF Scorecard, which rates a project's security practices.")
class RepositoryScorecard:
    score: float | None = field("From 0 to 10, as Scorecard weighs its checks.")
    checked_at: Timestamp | None = field("When the checks ran. It can be months ago.")
    checks: list[RepositoryScorecardCheck] = field("In Scorecard's order.")


@strawberry.type(
    description="A repository, with facts from ecosyste.ms, under CC BY-SA 4.0. "
    "They are null with no error when ecosyste.ms has none about it for this package."
)
class SourceRepository:
    package_name: Private[Name]
    addresses: Private[tuple[RepositoryAddress, ...]]
    """Its present address, and then those that it had before it was renamed."""
    url: str = field("Its present address if that is known, and else the package's link.")
    is_archived: bool | None = field("Whether its owners have made it read-only.", default=None)
    star_count: int | None = field("How many users have starred it.", default=None)
    open_issue_count: int | None = field("GitHub counts pull requests too.", default=None)
    last_pushed_at: Timestamp | None = field("The last push to any branch.", default=None)
    checked_at: Timestamp | None = field("When these facts were gathered.", default=None)
    scorecard: RepositoryScorecard | None = field("Null when it has none.", default=None)

    @resolver(
        "True when a trusted publisher of the latest release is this repository, false when it "
        "is another, and null when there is none. A package can name any repository."
    )
    async def is_confirmed(self, info: Info) -> bool | None:
        package = await info.context.package(self.package_name)
        latest = await package.latest_release() if package else None
        publishers = [
            read_address(host, each.repository)
            for each in (await publishers_of(latest) if latest else ())
            if each.repository and (host := _PUBLISHER_HOSTS.get(each.kind.lower()))
        ]
        return any(each in self.addresses for each in publishers) if publishers else None


class PackageFacts(NamedTuple):
    """What ecosyste.ms knows about a package."""

    dependent_count: int | None
    repository: SourceRepository | None


async def named_repository(package: "Package") -> SourceRepository | None:
    """The repository that a public package names, with no facts about it."""
    url = await package.repository_url() if await package.is_public() else None
    if url is None or (address := repository_address(url)) is None:
        return None
    return SourceRepository(package_name=package.name, addresses=(address,), url=url)


async def repository_of(package: "Package") -> SourceRepository | None:
    package.context.loader.check_enabled(PACKAGE_FACTS, package.name)
    if (named := await named_repository(package)) is None:
        return None
    facts = await package.context.loader.load(PACKAGE_FACTS, package.name)
    known = facts.repository if facts else None
    # ecosyste.ms may still describe one that the package named weeks ago.
    return known if known and named.addresses[0] in known.addresses else named
