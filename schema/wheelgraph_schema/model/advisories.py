"""Known vulnerabilities, and which advisories are about the same one."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NewType

from msgspec import Struct
from msgspec.structs import replace
from packaging.version import Version

from wheelgraph_schema.model.errors import BadInputError, quoted
from wheelgraph_schema.model.names import Name
from wheelgraph_schema.model.times import Timestamp
from wheelgraph_schema.model.versions import read_version, version_key

AdvisoryKey = NewType("AdvisoryKey", str)
"""An advisory's id in lower case, as ids are compared and looked up."""

_ID = re.compile(r"(?=.{,100}$)[a-z0-9]+-[a-z0-9][a-z0-9_.:-]*")  # OSV refuses a longer id.
_ID_IN_CAPITALS = re.compile(r"[A-Z]+-\d{4}-\d+|GHSA(-\w{4}){3}", re.ASCII)
_USUAL_ID = re.compile(
    r"(CVE|MAL|PYSEC|BIT-\w+)-\d{4}-\d+|GHSA(-\w{4}){3}|SNYK-PYTHON-\w+-\d+",
    re.ASCII | re.IGNORECASE,
)


def is_advisory_id(text: str) -> bool:
    """Whether a text is an id in capitals. In lower case, cve-2021-20323 is a package on PyPI."""
    return _ID_IN_CAPITALS.fullmatch(text.strip()) is not None


def may_be_advisory_id(text: str) -> bool:
    """Whether it is a usual id in any letter case. No other name may be sent to OSV as one."""
    return _USUAL_ID.fullmatch(text.strip()) is not None


def read_advisory_id(text: str) -> AdvisoryKey | None:
    return AdvisoryKey(key) if _ID.fullmatch(key := text.strip().lower()) else None


def parse_advisory_id(text: str, argument: str) -> AdvisoryKey:
    if (key := read_advisory_id(text)) is None:
        examples = "CVE-2024-3772 or GHSA-mr82-8j83-vxmv"
        raise BadInputError(argument, f"{quoted(text)} is not an id, such as {examples}.")
    return key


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

    @property
    def is_malware(self) -> bool:
        return any(name.startswith("MAL-") for name in self.names)

    def has_id(self, key: AdvisoryKey) -> bool:
        return any(name.lower() == key for name in self.names)

    def is_same(self, other: "Vulnerability") -> bool:
        shares_a_name = not set(self.names).isdisjoint(other.names)
        return shares_a_name and _may_be_one(_cves_of(self), _cves_of(other))


def _cves_of(advisory: Vulnerability) -> set[str]:
    return {name for name in advisory.names if name.startswith("CVE-")}


def _may_be_one(cves: set[str], others: set[str]) -> bool:
    """An advisory about an incomplete fix often lists the first one's id, but has its own CVE."""
    return not (cves and others and cves.isdisjoint(others))


def preference(advisory: Vulnerability) -> tuple[bool, bool, bool, str]:
    """A sort key that puts first the advisory whose id stands for the vulnerability."""
    name, is_withdrawn = advisory.advisory_id, advisory.withdrawn_at is not None
    return (is_withdrawn, not name.startswith("GHSA-"), not name.startswith("PYSEC-"), name)


def merge_advisories(advisories: Sequence[Vulnerability]) -> tuple[Vulnerability, ...]:
    return tuple(map(merge_group, group_aliases(advisories)))


def group_aliases(advisories: Sequence[Vulnerability]) -> list[list[Vulnerability]]:
    """The advisories of each vulnerability, the preferred one first. No two groups share a name."""
    leaders = {each.advisory_id: each.advisory_id for each in advisories}
    cves: defaultdict[str, set[str]] = defaultdict(set)
    for each in advisories:
        cves[each.advisory_id] |= _cves_of(each)

    def leader_of(name: str) -> str:
        while (above := leaders[name]) != name:
            leaders[name] = leaders[above]
            name = above
        return name

    # CVEs are joined first. Another id goes to the advisory that lists the fewest.
    links = sorted(
        (not alias.startswith("CVE-"), len(each.aliases), each.advisory_id, alias)
        for each in advisories
        for alias in each.aliases
    )
    for *_, advisory_id, alias in links:
        own, other = leader_of(advisory_id), leader_of(leaders.setdefault(alias, advisory_id))
        if own != other and _may_be_one(cves[own], cves[other]):
            leaders[own] = other
            cves[other] |= cves[own]
    groups: defaultdict[str, list[Vulnerability]] = defaultdict(list)
    for each in sorted(advisories, key=preference):
        leader = leader_of(each.advisory_id)
        aliases = tuple(alias for alias in each.aliases if leader_of(alias) == leader)
        groups[leader].append(replace(each, aliases=aliases))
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
