"""Finds a vulnerability by any of its ids, with all the packages that have it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from wheelgraph_schema.context import Context
from wheelgraph_schema.documents.catalog import ADVISORY
from wheelgraph_schema.documents.package import PackageDocuments
from wheelgraph_schema.model.advisories import (
    AdvisoryKey,
    Vulnerability,
    preference,
    read_advisory_id,
)
from wheelgraph_schema.model.names import Name
from wheelgraph_schema.model.osv import Advisories, Advisory, OsvEntry, OsvRecord


class AdvisoryMatch(NamedTuple):
    """A vulnerability as it concerns one package."""

    package: PackageDocuments
    advisory: Advisory
    advisories: Advisories
    """Those among which it was found, which give its rating and its date."""
    records: Sequence[OsvRecord]
    """Those that OSV gave by id."""


async def find_advisories(context: Context, key: AdvisoryKey) -> list[AdvisoryMatch]:
    """A match for each package that has the vulnerability. That of the id itself is first."""
    if (asked := await context.loader.load(ADVISORY, key)) is None:
        return []
    entries: dict[AdvisoryKey, OsvEntry | None] = {key: asked}
    ids = {*asked.aliases}
    # OSV takes a while to link a new record with all its aliases, so each one is followed.
    while True:
        unread = sorted({*filter(None, map(read_advisory_id, ids))} - entries.keys())
        loaded = await context.gather(context.loader.load(ADVISORY, each) for each in unread)
        entries |= zip(unread, loaded, strict=True)
        matches = await _match_all(context, asked.advisory_id, ids, filter(None, entries.values()))
        linked = {alias for entry in loaded if entry for alias in entry.aliases}
        linked |= {name for each in matches for name in each.advisory.vulnerability.names}
        if linked <= ids:
            break
        ids |= linked
    current = [each for each in matches if each.advisory.vulnerability.withdrawn_at is None]
    named = {record.vulnerability.package_name for record in asked.records}

    def distance(match: AdvisoryMatch) -> tuple[object, ...]:
        own, name = match.advisory.vulnerability, match.package.name
        return (own.advisory_id != asked.advisory_id, name not in named, preference(own), name)

    return sorted(current or matches, key=distance)


async def _match_all(
    context: Context, advisory_id: str, aliases: Iterable[str], entries: Iterable[OsvEntry]
) -> list[AdvisoryMatch]:
    by_package: defaultdict[Name, list[OsvRecord]] = defaultdict(list)
    for record in (record for entry in entries for record in entry.records):
        by_package[record.vulnerability.package_name].append(record)
    found = await context.gather(
        _match(context, Vulnerability(advisory_id, name, tuple(aliases)), records)
        for name, records in by_package.items()
    )
    return [*filter(None, found)]


async def _match(
    context: Context, wanted: Vulnerability, records: Sequence[OsvRecord]
) -> AdvisoryMatch | None:
    """One package's advisory, from OSV's document about the package, or else from `records`.

    That document gives the same id as the package's releases do. But it lacks an advisory that is
    withdrawn or very new, and it is not read for a private name.
    """
    package = PackageDocuments(wanted.package_name, context)
    for advisories in (await package.osv_advisories(is_optional=True), Advisories(records)):
        if advisories and (advisory := advisories.find(wanted)):
            return AdvisoryMatch(package, advisory, advisories, records)
    return None
