"""A package's advisories as OSV has them, with their ratings, dates and affected versions."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from wheelgraph_schema.model.advisories import (
    Vulnerability,
    active,
    group_aliases,
    merge_group,
    preference,
)
from wheelgraph_schema.model.affected import ALL_VERSIONS, AffectedVersions, Interval
from wheelgraph_schema.model.ratings import Rating, merge_ratings
from wheelgraph_schema.model.times import Timestamp
from wheelgraph_schema.model.versions import canonical_version, version_key


class OsvRecord(Struct, frozen=True):
    """One of OSV's records, as far as it concerns one package."""

    vulnerability: Vulnerability
    rating: Rating
    published_at: Timestamp | None
    intervals: Sequence[Interval]
    versions: Sequence[str]
    unknown: Sequence[Interval]
    """Where its ranges cannot be read."""
    references: Sequence[tuple[str, str]]
    """Each is a type and an address, which has not been checked."""
    cwe_ids: Sequence[str]


class OsvEntry(Struct, frozen=True):
    """What OSV has under one id: its aliases, and a record for each of its Python packages."""

    advisory_id: str
    aliases: tuple[str, ...]
    records: Sequence[OsvRecord]


class Advisory(Struct, frozen=True):
    """The records of one vulnerability, merged."""

    vulnerability: Vulnerability
    published_at: Timestamp | None
    affected: AffectedVersions
    rating: Rating = Rating()
    references: Sequence[tuple[str, str]] = ()
    cwe_ids: Sequence[str] = ()


class Advisories:
    """All the advisories of one package."""

    def __init__(self, records: Sequence[OsvRecord]) -> None:
        by_id = {record.vulnerability.advisory_id: record for record in records}
        groups = group_aliases([record.vulnerability for record in by_id.values()])
        self._merged = [_merge(group, by_id) for group in groups]
        self._by_name = {name: each for each in self._merged for name in each.vulnerability.names}
        self.current = [each for each in self._merged if each.vulnerability.withdrawn_at is None]

    def newest_first(self, version: str, reported: Sequence[Vulnerability]) -> list[Advisory]:
        """Those not withdrawn, with what the index has `reported` of one version and OSV lacks."""
        found = {each.vulnerability.advisory_id: each for each in self.current}
        for each in self.affecting(version, reported) if reported else ():
            known = found.get(each.advisory_id)
            if each.withdrawn_at is None and not (known and version in known.affected):
                # The sources differ, so neither settles which other releases have it.
                intervals = known.affected.intervals if known else ()
                listed = [*(known.affected.listed if known else ()), version]
                affected = AffectedVersions(intervals, listed, [ALL_VERSIONS])
                found[each.advisory_id] = Advisory(each, self.date_of(each), affected)
        return sorted(found.values(), key=lambda each: each.published_at or "", reverse=True)

    def affecting(self, version: str, reported: Sequence[Vulnerability]) -> list[Vulnerability]:
        """What OSV knows of one version, and what the index has `reported` of it.

        OSV's record stands for one that both have, so that it has one id in every release.
        """
        found = {
            each.vulnerability.advisory_id: each.vulnerability
            for each in self._merged
            if version in each.affected
        }
        for each in sorted(reported, key=preference):
            twins = self.about(each) if each.withdrawn_at is None else []
            for twin in twins:
                own = found.get(twin.vulnerability.advisory_id, twin.vulnerability)
                found[own.advisory_id] = self._completed(own, each, twin.affected)
            if not twins and not (each.withdrawn_at and any(map(each.is_same, found.values()))):
                found[each.advisory_id] = each
        return sorted(found.values(), key=preference)

    def unknown_for(self, version: str) -> list[Vulnerability]:
        """Those that may affect a version, as their ranges cannot be read."""
        return [each.vulnerability for each in self.current if each.affected.is_unknown(version)]

    def rating_of(self, vulnerability: Vulnerability) -> Rating:
        return merge_ratings([each.rating for each in self.about(vulnerability)])

    def date_of(self, vulnerability: Vulnerability) -> Timestamp | None:
        return _earliest(self.about(vulnerability))

    def find(self, wanted: Vulnerability) -> Advisory | None:
        """The one with this id, or else the preferred one of those that share an alias."""
        twins = sorted(self.about(wanted), key=lambda each: preference(each.vulnerability))
        return self._by_name.get(wanted.advisory_id) or next(iter(twins), None)

    def about(self, vulnerability: Vulnerability) -> list[Advisory]:
        """There can be several, when the index knows of an alias that OSV does not."""
        named = (self._by_name.get(name) for name in vulnerability.names)
        found = {each.vulnerability.advisory_id: each for each in named if each}
        return [
            each
            for advisory_id, each in found.items()
            # The withdrawal of a duplicate says nothing of the advisory itself.
            if advisory_id == vulnerability.advisory_id
            or (
                each.vulnerability.withdrawn_at is None
                and vulnerability.is_same(each.vulnerability)
            )
        ]

    def _completed(
        self, own: Vulnerability, reported: Vulnerability, affected: AffectedVersions
    ) -> Vulnerability:
        """OSV's record, with what only the index's has."""
        added = {name for name in reported.names if name not in self._by_name}
        fixes = (fix for fix in reported.fixed_in if fix not in affected)
        spellings = {canonical_version(fix): fix for fix in (*fixes, *own.fixed_in)}
        return replace(
            own,
            aliases=tuple(sorted({*own.aliases, *added})),
            summary=own.summary or reported.summary,
            details=own.details or reported.details,
            fixed_in=tuple(sorted(spellings.values(), key=version_key)),
        )


def _merge(group: Sequence[Vulnerability], by_id: dict[str, OsvRecord]) -> Advisory:
    records = [by_id[each.advisory_id] for each in active(group)]
    # One record whose ranges can be read answers for the vulnerability.
    is_settled = not all(record.unknown for record in records)
    affected = AffectedVersions(
        (interval for record in records for interval in record.intervals),
        (version for record in records for version in record.versions),
        [] if is_settled else [interval for record in records for interval in record.unknown],
    )
    merged = merge_group(group)
    # One record may name a fix that another has found to be incomplete.
    fixes = tuple(fix for fix in merged.fixed_in if fix not in affected)
    return Advisory(
        vulnerability=replace(merged, fixed_in=fixes),
        published_at=_earliest(records),
        affected=affected,
        rating=merge_ratings([record.rating for record in records]),
        references=[each for record in records for each in record.references],
        cwe_ids=[each for record in records for each in record.cwe_ids],
    )


def _earliest(reports: Sequence[OsvRecord | Advisory]) -> Timestamp | None:
    return min((each.published_at for each in reports if each.published_at), default=None)
