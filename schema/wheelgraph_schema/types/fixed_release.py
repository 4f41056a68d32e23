"""Finds the release that fixes a release's vulnerabilities."""

from bisect import bisect
from collections.abc import Sequence
from typing import TYPE_CHECKING

from packaging.version import Version

from wheelgraph_schema.documents.package import if_up
from wheelgraph_schema.model.advisories import Vulnerability, first_to_fix_all, parse_advisory_id
from wheelgraph_schema.model.enums import PYPI
from wheelgraph_schema.model.osv import Advisories
from wheelgraph_schema.model.versions import is_prerelease, read_version, version_key
from wheelgraph_schema.types.findings import findings_of

if TYPE_CHECKING:
    from wheelgraph_schema.types.package import Package
    from wheelgraph_schema.types.release import Release


async def fixed_release_of(release: "Release", advisory_id: str | None) -> "Release | None":
    """The value of `Release.fixedRelease`. A null can say "no need", so not knowing is an error."""
    package = release.package
    key = None if advisory_id is None else parse_advisory_id(advisory_id, "vulnerabilityId")
    if (found := await findings_of(release)) is None:
        if await package.find_release(release.version) is None:
            return None
        raise (await package.index()).unavailable(package.name, "it gives no advisories")
    known = [each for each in found.current if key is None or each.has_id(key)]
    if not known and found.gap:
        raise found.gap
    if first_to_fix_all((each.fixed_in for each in known), release.version) is None:
        await package.osv_advisories()  # Only OSV says where a range ends without a fix.
    return await find_fixed_release(package, release.version, known)


async def find_fixed_release(
    package: "Package", version: str, known: Sequence[Vulnerability]
) -> "Release | None":
    """The lowest final release with the fixes, or else a prerelease that an advisory names."""
    in_osv = await if_up(package.osv_advisories(is_optional=True)) or Advisories(())
    if not known or not all(ends_after(version, each, in_osv) for each in known):
        return None
    versions = await package.current_versions()
    later = versions[bisect(versions, version_key(version), key=version_key) :]
    named = {read_version(fix) for each in known for fix in each.fixed_in}
    finals = [text for text in later if not is_prerelease(text)]
    prereleases = [text for text in later if is_prerelease(text) and _public(text) in named]
    for candidates in (finals, prereleases):
        if found := await _first_fixed(package, version, known, in_osv, candidates):
            return found
    return None


async def _first_fixed(
    package: "Package",
    version: str,
    known: Sequence[Vulnerability],
    in_osv: Advisories,
    candidates: Sequence[str],
) -> "Release | None":
    ends = [ends_after(version, each, in_osv) for each in known]
    ranges = [advisory.affected for each in known for advisory in in_osv.about(each)]
    is_all_in_osv = all(map(in_osv.about, known))
    for release in map(package.listed, candidates):
        await package.context.checkpoint()
        if any(release.version in each or each.is_unknown(release.version) for each in ranges):
            continue
        if not all([await has_fix(release, each) for each in ends]):
            continue
        if await release.is_yanked() or not await release.files_from(PYPI):
            continue
        # Where OSV has cleared it of them all, the index's word can be done without.
        details = await (if_up(release.details()) if is_all_in_osv else release.details())
        reported = details.vulnerabilities if details else None
        own = [v for v in in_osv.affecting(release.version, reported or ()) if not v.withdrawn_at]
        left = [each for each in own if any(map(each.is_same, known))]
        if not left and not any(each.is_malware for each in own):
            return release
        ends += [ends_after(release.version, each, in_osv) for each in left]
    return None


def _public(text: str) -> Version:
    """The version without its local part. One that is not PEP 440 is below all others."""
    version = read_version(text) or Version("0.dev0")
    return Version(version.public) if version.local else version


def ends_after(version: str, vulnerability: Vulnerability, in_osv: Advisories) -> list[Version]:
    """Where its ranges end after this version: at a fix, or with the last affected version."""
    own = _public(version)
    last = (v for each in in_osv.about(vulnerability) for v in each.affected.last_affected())
    fixes = [fix for fix in map(_public, vulnerability.fixed_in) if fix > own]
    return sorted([*fixes, *(end for end in map(_public, last) if end >= own)])


async def has_fix(release: "Release", ends: Sequence[Version]) -> bool:
    """Whether it was made after a fix, and does not merely lie outside the affected ranges.

    With fixes in 3.2.25 and 4.2.11, an advisory may leave out 4.0 because nobody maintains it.
    """
    version = _public(release.version)
    if not (passed := bisect(ends, version)):
        return False
    if _is_in_series(version, ends[passed - 1]):
        return True
    if passed < len(ends):
        return False
    # The fix is no older than the release before it, should the index lack the fix itself.
    versions = await release.package.current_versions()
    position = bisect(versions, ends[-1], key=_public)
    fixed_at = position and await release.package.listed(versions[position - 1]).published_at()
    published_at = await release.published_at()
    return not (fixed_at and published_at and published_at < fixed_at)


def _is_in_series(version: Version, fix: Version) -> bool:
    """The series of 3.2.25 is 3.2.*, and that of 3.2.0 is 3.*."""
    last = max((place for place, number in enumerate(fix.release) if number), default=0)
    return version.release[:last] == fix.release[:last]
