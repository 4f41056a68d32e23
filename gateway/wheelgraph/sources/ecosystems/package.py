"""The document that ecosyste.ms has about one package."""

from typing import TYPE_CHECKING, Any

import msgspec

from wheelgraph.sources import values
from wheelgraph.sources.outside import DailyFigures
from wheelgraph.transport.messages import NOT_THE_DOCUMENT, FetchError, FetchResult, Request, Send
from wheelgraph_schema.documents import catalog
from wheelgraph_schema.model.links import repository_address
from wheelgraph_schema.model.names import Name
from wheelgraph_schema.model.repositories import read_address
from wheelgraph_schema.model.times import read_timestamp
from wheelgraph_schema.model.urls import safe_url
from wheelgraph_schema.types.repository import (
    PackageFacts,
    RepositoryScorecard,
    RepositoryScorecardCheck,
    SourceRepository,
)

if TYPE_CHECKING:
    from wheelgraph.sources.ecosystems import Ecosystems

_MAX_GRAPHQL_INT = 2**31 - 1
_BEST_SCORE = 10
_REPOSITORY_MEMBERS = (
    *("html_url", "previous_names", "archived", "stargazers_count", "open_issues_count"),
    *("pushed_at", "last_synced_at", "scorecard"),
)


class PackageRecord(DailyFigures[PackageFacts]):
    """A package's record. Most of it is a list of tags, which is left encoded."""

    source: "Ecosystems"
    document = catalog.PACKAGE_FACTS

    async def fetch(self, key: Name, send: Send) -> FetchResult:
        return await send(Request(f"{self.source.packages_url}/{key}"))

    def parse(self, key: Name, result: FetchResult) -> PackageFacts:
        record = values.split_object(result.body)
        if "dependent_packages_count" not in record:
            raise FetchError(NOT_THE_DOCUMENT)
        facts = values.members(record.get("repo_metadata", msgspec.Raw()), *_REPOSITORY_MEMBERS)
        count = _count(values.decode_part(record["dependent_packages_count"]))
        return PackageFacts(count, _read_repository(key, facts))


def _read_repository(package: Name, facts: dict[str, Any]) -> SourceRepository | None:
    if not (url := safe_url(facts.get("html_url"))) or not (address := repository_address(url)):
        return None
    former_paths = values.texts(facts.get("previous_names")) or ()
    return SourceRepository(
        package_name=package,
        addresses=(address, *filter(None, (read_address(address.host, p) for p in former_paths))),
        url=url,
        is_archived=archived if type(archived := facts.get("archived")) is bool else None,
        star_count=_count(facts.get("stargazers_count")),
        open_issue_count=_count(facts.get("open_issues_count")),
        last_pushed_at=read_timestamp(facts.get("pushed_at")),
        checked_at=read_timestamp(facts.get("last_synced_at")),
        scorecard=_read_scorecard(values.mapping(facts.get("scorecard")).get("data")),
    )


def _read_scorecard(value: object) -> RepositoryScorecard | None:
    if not (data := values.mapping(value)):
        return None
    score: Any = data.get("score")
    return RepositoryScorecard(
        score=float(score) if type(score) in (int, float) and 0 <= score <= _BEST_SCORE else None,
        checked_at=read_timestamp(data.get("date")),
        checks=[
            RepositoryScorecardCheck(
                name=name,
                score=_count(check.get("score"), _BEST_SCORE),
                reason=values.label(check.get("reason")),
            )
            for check in values.objects(data.get("checks"))
            if (name := values.label(check.get("name")))
        ],
    )


def _count(value: object, most: int = _MAX_GRAPHQL_INT) -> int | None:
    return count if (count := values.count(value)) is not None and count <= most else None
