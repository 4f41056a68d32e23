"""Known vulnerabilities. Advisories that share an id or an alias are merged into one."""

from collections.abc import Iterable, Sequence

from msgspec import Struct
from packaging.version import Version

from wheelgraph_schema.model.names import Name
from wheelgraph_schema.model.times import Timestamp
from wheelgraph_schema.model.versions import read_version, version_key


class Vulnerability(Struct, frozen=True, gc=False):
    """A known security problem in a release: one advisory, or several merged by their aliases."""

    advisory_id: str
    package_name: Name
    aliases: tuple[str, ...] = ()
    summary: str | None = None
    details: str | None = None
    url: str | None = None
    fixed_in: tuple[str, ...] = ()
    withdrawn_at: Timestamp | None = None

    @property
    def names(self) -> tuple[str, ...]:
        """Its id, and then its aliases."""
        return (self.advisory_id, *self.aliases)


def _preference(advisory: Vulnerability) -> tuple[bool, bool, str]:
    name = advisory.advisory_id
    return (not name.startswith("GHSA-"), not name.startswith("PYSEC-"), name)


def merge_advisories(advisories: Sequence[Vulnerability]) -> tuple[Vulnerability, ...]:
    return tuple(map(merge_group, group_aliases(advisories)))


def group_aliases(advisories: Sequence[Vulnerability]) -> list[list[Vulnerability]]:
    """The advisories of each vulnerability, with the one whose id is preferred first."""
    leaders: dict[str, str] = {}

    def leader_of(name: str) -> str:
        while (above := leaders.setdefault(name, name)) != name:
            leaders[name] = leaders[above]
            name = above
        return name

    # Aliasing is transitive, so two advisories for one CVE are one vulnerability as well.
    for advisory in advisories:
        for alias in advisory.aliases:
            leaders[leader_of(alias)] = leader_of(advisory.advisory_id)
    groups: dict[str, list[Vulnerability]] = {}
    for advisory in sorted(advisories, key=_preference):
        groups.setdefault(leader_of(advisory.advisory_id), []).append(advisory)
    return list(groups.values())


def active(group: Sequence[Vulnerability]) -> Sequence[Vulnerability]:
    """Those not withdrawn, if any. Often only a duplicate of the advisory is withdrawn."""
    return [advisory for advisory in group if advisory.withdrawn_at is None] or group


def merge_group(group: Sequence[Vulnerability]) -> Vulnerability:
    advisory_id = group[0].advisory_id
    names = {name for advisory in group for name in advisory.names}
    speaking = active(group)
    return Vulnerability(
        advisory_id=advisory_id,
        package_name=group[0].package_name,
        aliases=tuple(sorted(names - {advisory_id})),
        summary=next((a.summary for a in speaking if a.summary), None),
        details=next((a.details for a in speaking if a.details), None),
        url=next((a.url for a in speaking if a.url), None),
        fixed_in=tuple(sorted({v for a in speaking for v in a.fixed_in}, key=version_key)),
        withdrawn_at=max((a.withdrawn_at for a in speaking if a.withdrawn_at), default=None),
    )


def first_to_fix_all(fixes_of_each: Iterable[Sequence[str]], version: str) -> Version | None:
    """The lowest later version that, by their advisories, fixes each of some vulnerabilities."""
    floor = after = read_version(version) or Version("0.dev0")
    for fixed_in in fixes_of_each:
        fixes = [fix for fix in map(read_version, fixed_in) if fix and fix > after]
        if not fixes:
            return None
        floor = max(floor, min(fixes))
    return floor
