"""Which release puts a release's flaws right."""

from collections.abc import Sequence

from packaging.version import Version

from wheelgraph_schema.catalog import ReleaseView
from wheelgraph_schema.model.advisories import Vulnerability
from wheelgraph_schema.model.enums import PYPI
from wheelgraph_schema.model.versions import read_version

_LOWEST = Version("0.dev0")


def standing_flaws(release: ReleaseView) -> list[Vulnerability] | None:
    known = release.vulnerabilities()
    return None if known is None else [flaw for flaw in known if flaw.withdrawn_at is None]


def lowest_fix(release: ReleaseView, flaws: Sequence[Vulnerability]) -> ReleaseView | None:
    """A prerelease only when no final release will do."""
    return _lowest_fix(release, flaws, finals_only=True) or _lowest_fix(
        release, flaws, finals_only=False
    )


def _lowest_fix(
    release: ReleaseView, flaws: Sequence[Vulnerability], *, finals_only: bool
) -> ReleaseView | None:
    names = {name for flaw in flaws for name in (flaw.advisory_id, *flaw.aliases)}
    floor = _first_to_fix_all(flaws, read_version(release.version) or _LOWEST)
    for text in release.package.current_versions():
        if floor is None:
            break
        version = read_version(text)
        if version is None or version < floor or (finals_only and version.is_prerelease):
            continue
        later = release.package.listed(text)
        if later.is_yanked or not later.files(PYPI):
            continue
        # A flaw fixed in 3.2.19 and 4.1.9 is still in 4.1.2, which only that release can say.
        left = [f for f in standing_flaws(later) or () if names & {f.advisory_id, *f.aliases}]
        if not left:
            return later
        floor = _first_to_fix_all(left, version)
    return None


def _first_to_fix_all(flaws: Sequence[Vulnerability], after: Version) -> Version | None:
    floor = after
    for flaw in flaws:
        fixes = [fix for fix in map(read_version, flaw.fixed_in) if fix and fix > after]
        if not fixes:
            return None
        floor = max(floor, min(fixes))
    return floor
