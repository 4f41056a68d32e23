"""Known vulnerabilities. Advisories that share an id or an alias are merged into one."""

from collections.abc import Sequence

from msgspec import Struct

from wheelgraph_schema.model.names import Name
from wheelgraph_schema.model.times import Timestamp
from wheelgraph_schema.model.versions import version_key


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
    """Those not withdrawn, if any. A duplicate is often withdrawn while the flaw remains."""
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
