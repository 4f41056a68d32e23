"""Writes an audit as SARIF 2.1.0."""

import hashlib
from collections import defaultdict, deque
from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import quote

from wheelgraph.audit.export import (
    OSV_DOWN,
    AuditFinding,
    CheckedEntry,
    Part,
    RelativePaths,
    as_json,
    as_uri,
    check,
    filled,
    own_version,
)
from wheelgraph_schema.model.enums import AuditVerdict
from wheelgraph_schema.model.slips import lookalike_note
from wheelgraph_schema.types.audit import RequirementsAudit
from wheelgraph_schema.types.audit_entry import RequirementsAuditEntry

_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)
# In a message, braces would mark an argument and brackets a link.
_ESCAPES = str.maketrans({"{": "{{", "}": "}}", "[": r"\[", "]": r"\]", "\\": "\\\\"})
_SEVERITIES = {
    "LOW": ("note", 2.0),
    "MODERATE": ("warning", 5.5),
    "HIGH": ("error", 8.0),
    "CRITICAL": ("error", 9.5),
}
"""The level of each, and a score in the middle of its range."""
_WORST = ("error", 10.0)
_ALLOWED = "The policy lets it pass."


class _Place(NamedTuple):
    path: str | None = None
    line: int | None = None


def _message(text: str) -> Part:
    return {"text": text.translate(_ESCAPES)}


def _rule(name: str, title: str, text: str, level: str, score: float | None = None) -> Part:
    rated = {"security-severity": f"{score:.1f}"} if score else {}
    return {
        "id": name,
        "shortDescription": _message(title),
        "fullDescription": _message(title),
        "help": _message(text),
        "defaultConfiguration": {"level": level},
        "properties": {"tags": ["security"], **rated},
    }


_QUARANTINED = _rule("quarantined", "The index has quarantined a package", "Remove it.", *_WORST)
_UNCHECKED = _rule("unchecked", "Something could not be checked", "It may be vulnerable.", "error")
_SKIPPED = _rule("skipped", "A part of the project was skipped", "It may install more.", "warning")
_POLICY = _rule("policy", "A part of the policy is not applied", "Correct or remove it.", "warning")


def _rule_of(finding: AuditFinding) -> Part:
    each, severity, cvss = finding.vulnerability, finding.rating.severity, finding.rating.cvss
    level, score = _SEVERITIES[severity] if severity else ("error", None)
    if each.is_malware:
        level, score = _WORST
    elif cvss and cvss.severity is severity:  # Where they differ, GitHub's rating counts.
        score = cvss.score
    title = each.summary or each.advisory_id
    text = "\n\n".join(filter(None, [each.details or title, ", ".join(each.names)]))
    link = filled({"helpUri": as_uri(each.url)})
    return _rule(each.advisory_id, title, text, level, score) | link


class _Run:
    """The rules and results of one run, as they are added."""

    def __init__(self, paths: RelativePaths) -> None:
        self._paths = paths
        self.rules: dict[str, Part] = {}
        self.results: dict[str, Part] = {}

    def add(
        self, rule: Part, subject: str, text: str, place: _Place, acceptance: str | None = None
    ) -> None:
        """Adds a result. With its rule and file, `subject` is what identifies it between runs."""
        rule = self.rules.setdefault(rule["id"], rule)
        uri = quote(self._paths.of(place.path), errors="replace")
        fingerprint = hashlib.sha256(ascii((rule["id"], uri, subject)).encode()).hexdigest()
        # GitHub shows no result that lacks a line.
        location = {"artifactLocation": {"uri": uri}, "region": {"startLine": place.line or 1}}
        suppression = {"kind": "external", "status": "accepted", "justification": acceptance}
        result = {
            "ruleId": rule["id"],
            "level": rule["defaultConfiguration"]["level"],
            "message": _message(text),
            "locations": [{"physicalLocation": location}],
            "partialFingerprints": {"wheelgraph/v1": fingerprint},
            "suppressions": [suppression] if acceptance else [],
        }
        self.results.setdefault(fingerprint, result)

    def add_entry(self, checked: CheckedEntry, listed: RequirementsAuditEntry | None) -> None:
        entry, label, outcome = checked.entry, checked.label, checked.outcome
        place = _Place(listed.path, listed.line) if listed else _Place()
        name = f"{label}, which {listed.name} needs," if listed and listed is not entry else label
        for finding in checked.findings:
            each = finding.vulnerability
            what = "is malicious" if each.is_malware else "is vulnerable"
            text = f"{name} {what}: {', '.join(each.names)}. {finding.fix}"
            self.add(_rule_of(finding), label, text, place, finding.acceptance)
        allowed = _ALLOWED if entry.is_accepted() else None
        if outcome.is_quarantined:
            self.add(_QUARANTINED, label, f"{name} is quarantined as unsafe.", place, allowed)
        elif reason := outcome.unchecked_reason:
            self.add(_UNCHECKED, label, f"{name} could not be checked. {reason}", place, allowed)
        if outcome.is_osv_down:
            self.add(_UNCHECKED, "OSV", OSV_DOWN, _Place())


def _listed_above(entries: Sequence[RequirementsAuditEntry]) -> dict[str, RequirementsAuditEntry]:
    """For each package's name, the nearest entry in a file that leads to it."""
    needed = defaultdict(list)
    for entry in entries:
        for dependent in entry.required_by_names or ():
            needed[dependent].append(entry.name)
    found = {each.name: each for each in entries if each.is_listed}
    waiting = deque(found)
    while waiting:
        for name in needed[above := waiting.popleft()]:
            if name not in found:
                found[name] = found[above]
                waiting.append(name)
    return found


async def as_sarif(audit: RequirementsAudit) -> str:
    run = _Run(RelativePaths(audit.paths, audit.entries))
    above = _listed_above(audit.entries)
    notes = [await audit.summary()]
    for checked in await audit.context.gather(map(check, audit.entries)):
        await audit.context.checkpoint()
        entry = checked.entry
        run.add_entry(checked, entry if entry.is_listed else above.get(entry.name))
        if checked.lookalikes:
            notes.append(lookalike_note(entry.name, checked.lookalikes))
    for each in await audit.skipped():
        await audit.context.checkpoint()
        text = f"Skipped {each.text}: {each.reason}"
        if each.may_install:
            allowed = None if audit.leaves_a_gap(each) else _ALLOWED
            run.add(_SKIPPED, text, text, _Place(each.path, each.line), allowed)
        else:
            notes.append(text)
    for problem in audit.policy.problems:
        run.add(_POLICY, problem, problem, _Place(audit.policy.path))
    verdict = await audit.verdict()
    invocation = {
        "executionSuccessful": verdict is not AuditVerdict.INCOMPLETE,
        "toolExecutionNotifications": [
            {"level": "note", "message": _message(e)} for e in dict.fromkeys(notes)
        ],
    }
    driver = {"name": "Wheelgraph", "version": own_version(), "rules": [*run.rules.values()]}
    whole = {
        "tool": {"driver": driver},
        "invocations": [invocation],
        "results": [*run.results.values()],
        "properties": {"verdict": verdict},
    }
    document = {"$schema": _SCHEMA, "version": "2.1.0", "runs": [whole]}
    return await as_json(document, len(run.results) + len(notes))
