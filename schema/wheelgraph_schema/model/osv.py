"""A package's advisories as OSV has them, with their ratings, dates and affected versions."""

from collections.abc import Sequence

from msgspec import Struct

from wheelgraph_schema.model.advisories import Vulnerability, active, group_aliases, merge_group
from wheelgraph_schema.model.affected import AffectedVersions, Interval
from wheelgraph_schema.model.ratings import Rating, merge_ratings
from wheelgraph_schema.model.times import Timestamp


class OsvRecord(Struct, frozen=True):
    """One of OSV's records, as far as it concerns one package."""

    vulnerability: Vulnerability
    rating: Rating
    published_at: Timestamp | None
    intervals: Sequence[Interval]
    versions: Sequence[str]


class Advisory(Struct, frozen=True):
    """The records of one vulnerability, merged."""

    vulnerability: Vulnerability
    rating: Rating
    published_at: Timestamp | None
    affected: AffectedVersions


class Advisories:
    """All the advisories of one package."""

    def __init__(self, records: Sequence[OsvRecord]) -> None:
        by_id = {record.vulnerability.advisory_id: record for record in records}
        groups = group_aliases([record.vulnerability for record in by_id.values()])
        self._merged = [_merge(group, by_id) for group in groups]
        self._by_name = {name: each for each in self._merged for name in each.vulnerability.names}
        current = (each for each in self._merged if each.vulnerability.withdrawn_at is None)
        self.newest_first = sorted(current, key=lambda each: each.published_at or "", reverse=True)

    def affecting(self, version: str) -> tuple[Vulnerability, ...]:
        """The vulnerabilities of one version, in the order in which an index's are given."""
        return tuple(each.vulnerability for each in self._merged if version in each.affected)

    def rating_of(self, vulnerability: Vulnerability) -> Rating:
        return merge_ratings([each.rating for each in self._about(vulnerability)])

    def date_of(self, vulnerability: Vulnerability) -> Timestamp | None:
        return _earliest(self._about(vulnerability))

    def _about(self, vulnerability: Vulnerability) -> list[Advisory]:
        """There can be several, when the index knows of an alias that OSV does not."""
        return [self._by_name[name] for name in vulnerability.names if name in self._by_name]


def _merge(group: Sequence[Vulnerability], by_id: dict[str, OsvRecord]) -> Advisory:
    records = [by_id[each.advisory_id] for each in active(group)]
    return Advisory(
        vulnerability=merge_group(group),
        rating=merge_ratings([record.rating for record in records]),
        published_at=_earliest(records),
        affected=AffectedVersions(
            (interval for record in records for interval in record.intervals),
            (version for record in records for version in record.versions),
        ),
    )


def _earliest(reports: Sequence[OsvRecord | Advisory]) -> Timestamp | None:
    return min((each.published_at for each in reports if each.published_at), default=None)
