"""What the SARIF and CycloneDX documents of an audit share."""

import json
import posixpath
import re
from collections.abc import Sequence
from functools import cache, partial
from importlib.metadata import version
from itertools import takewhile
from pathlib import PureWindowsPath
from typing import Any, NamedTuple
from urllib.parse import quote, urlsplit, urlunsplit

from wheelgraph.projects.paths import name_of, normalized_path
from wheelgraph.projects.tool_settings import SETTINGS_FILES
from wheelgraph.runtime.budget import running_budget
from wheelgraph.runtime.threads import off_loop_if_large
from wheelgraph_schema.documents.package import if_up
from wheelgraph_schema.model.advisories import Vulnerability, first_to_fix_all
from wheelgraph_schema.model.ratings import Rating
from wheelgraph_schema.types.audit_entry import EntryOutcome, RequirementsAuditEntry
from wheelgraph_schema.types.release import Release

Part = dict[str, Any]
"""An object in a JSON document."""

OSV_DOWN = "OSV was down, so only the index's advisories are known, and without their ratings."
_BYTES_PER_PART = 1000
_NOT_IN_A_URI = re.compile(r"[\[\]#]|%(?![0-9A-Fa-f]{2})")


class AuditFinding(NamedTuple):
    """A vulnerability of an entry."""

    vulnerability: Vulnerability
    rating: Rating
    fix: str
    """A sentence on the version that fixes it."""
    acceptance: str | None
    """Why the policy accepts it, if it does."""


class CheckedEntry(NamedTuple):
    """An entry, with all that is known against it."""

    entry: RequirementsAuditEntry
    release: Release | None
    version: str | None
    outcome: EntryOutcome
    findings: Sequence[AuditFinding]
    lookalikes: Sequence[str]

    @property
    def label(self) -> str:
        return f"{self.entry.name} {self.version}" if self.version else self.entry.requirement


async def check(entry: RequirementsAuditEntry) -> CheckedEntry:
    outcome, release = await entry.outcome(), await if_up(entry.release())
    # A pin of 1.0+cpu is what gets installed, even where only 1.0 could be checked.
    checked = release.version if release and "+" not in (entry.version or "") else entry.version
    findings = []
    for each in outcome.vulnerabilities:
        advisories = await if_up(entry.subject.osv_advisories(is_optional=True))
        rating = advisories.rating_of(each) if advisories else Rating()
        fixed = first_to_fix_all([each.fixed_in], checked or "")
        fix = f"It is fixed in {fixed}." if fixed else "Its advisory names no later fix."
        acceptance = entry.policy.reason_for(each) or "It is accepted, with no reason given."
        findings.append(
            AuditFinding(each, rating, fix, acceptance if entry.policy.accepts(each) else None)
        )
    lookalikes = [each.name for each in await if_up(entry.lookalikes()) or ()]
    return CheckedEntry(entry, release, checked, outcome, findings, lookalikes)


class RelativePaths:
    """The paths of an audit's files. Absolute ones start at the folder that has all of those."""

    def __init__(self, given: Sequence[str], entries: Sequence[RequirementsAuditEntry]) -> None:
        paths = [normalized_path(each) for each in given if name_of(each) not in SETTINGS_FILES]
        folders = [each.split("/")[:-1] for each in paths if PureWindowsPath(each).anchor]
        shared = takewhile(lambda names: len(set(names)) == 1, zip(*folders, strict=False))
        self._root = "".join(f"{names[0]}/" for names in shared) or "/"
        self._main = next((each.path for each in entries if each.path), paths[0])

    def of(self, path: str | None) -> str:
        """None stands for the project's main file. A text without a path is called `input`."""
        path = path or self._main or "input"
        return posixpath.relpath(path, self._root) if PureWindowsPath(path).anchor else path


@cache
def own_version() -> str:
    return version("wheelgraph")


def as_uri(url: str | None) -> str | None:
    """A source's link without what browsers let pass, but the formats' schemas do not."""
    if url is None:
        return None
    scheme, host, *rest = urlsplit(url)
    path, query, fragment = (_NOT_IN_A_URI.sub(lambda found: quote(found[0]), e) for e in rest)
    return urlunsplit((scheme, quote(host, safe=":[]"), path, query, fragment))


def filled(part: Part) -> Part:
    """The part without its empty values."""
    return {key: value for key, value in part.items() if value}


async def as_json(document: Part, parts: int) -> str:
    """The text, in ASCII, so that it has no control character for a terminal."""
    text = await off_loop_if_large(partial(json.dumps, document, indent=2), parts * _BYTES_PER_PART)
    running_budget().hold(len(text))
    return f"{text}\n"
