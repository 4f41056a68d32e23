"""Finds the release that fixes a release's vulnerabilities."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from wheelgraph_schema.model.advisories import Vulnerability, first_to_fix_all
from wheelgraph_schema.model.enums import PYPI
from wheelgraph_schema.model.versions import read_version

if TYPE_CHECKING:
    from wheelgraph_schema.types.release import Release


async def lowest_fix(release: "Release", known: Sequence[Vulnerability]) -> "Release | None":
    """The lowest later release with none of these; a prerelease only when no final will do."""
    final = await _lowest_fix(release, known, finals_only=True)
    return final or await _lowest_fix(release, known, finals_only=False)


async def _lowest_fix(
    release: "Release", known: Sequence[Vulnerability], *, finals_only: bool
) -> "Release | None":
    names = {name for each in known for name in (each.advisory_id, *each.aliases)}
    floor = first_to_fix_all((each.fixed_in for each in known), release.version)
    for text in await release.package.current_versions():
        if floor is None:
            break
        version = read_version(text)
        if version is None or version < floor or (finals_only and version.is_prerelease):
            continue
        later = release.package.listed(text)
        if await later.is_yanked() or not await later.files_from(PYPI):
            continue
        # One that is fixed in 3.2.19 and 4.1.9 is still in 4.1.2, which only that release can say.
        reported = await later.vulnerabilities() or ()
        left = [each for each in reported if names & {each.advisory_id, *each.aliases}]
        if not left:
            return later
        floor = first_to_fix_all((each.fixed_in for each in left), text)
    return None
