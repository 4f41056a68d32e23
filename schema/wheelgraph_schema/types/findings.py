"""Joins what the index and OSV know against a release. Every field and audit reads this."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from wheelgraph_schema.documents.catalog import ADVISORIES
from wheelgraph_schema.model.advisories import Vulnerability
from wheelgraph_schema.model.errors import UpstreamUnavailableError

if TYPE_CHECKING:
    from wheelgraph_schema.types.release import Release


class Findings(NamedTuple):
    """The vulnerabilities of a release."""

    current: Sequence[Vulnerability]
    withdrawn: Sequence[Vulnerability]
    gap: UpstreamUnavailableError | None
    """Why there may be more. With nothing current, this is raised instead."""
    is_osv_down: bool


async def findings_of(release: "Release") -> Findings | None:
    """None when no source can tell. The release need not be in the index."""
    package, version = release.package, release.version
    await package.prefetch_advisories()
    gap = reported = None
    try:
        reported = details.vulnerabilities if (details := await release.details()) else None
    except UpstreamUnavailableError as outage:
        gap = outage.with_traceback(None)
    advisories, is_osv_down = None, False
    try:
        advisories = await package.osv_advisories(is_optional=True)
    except UpstreamUnavailableError:
        if reported is None and gap is None:
            raise
        is_osv_down = True
    known: Sequence[Vulnerability] = reported or ()
    if advisories is not None:
        await package.context.checkpoint()
        known = advisories.affecting(version, known)
        found = {each.advisory_id for each in known}
        if unknown := [v for v in advisories.unknown_for(version) if v.advisory_id not in found]:
            reason = f"the range of {unknown[0].advisory_id} cannot be read, and may hold {version}"
            osv = ADVISORIES.source
            package.context.loader.warn(
                unreadable := UpstreamUnavailableError(osv, osv, package.name, reason), None
            )
            gap = gap or unreadable
    current = [each for each in known if each.withdrawn_at is None]
    if not current and gap is not None:
        raise gap
    # Malware is reported after its removal, but a release that never existed is not clean.
    if (
        not current
        and reported is None
        and not (advisories and await package.find_release(version))
    ):
        return None
    return Findings(current, [each for each in known if each.withdrawn_at], gap, is_osv_down)
