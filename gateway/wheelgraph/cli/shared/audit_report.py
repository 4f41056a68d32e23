"""An audit as a table for people."""

import math
from collections.abc import Iterator

from wheelgraph.cli.shared.printing import Json, table
from wheelgraph.cli.shared.release_report import worst_first
from wheelgraph_schema.model.slips import did_you_mean, lookalike_note

_YES_OR_NO = {True: "yes", False: "no", None: "?"}
# Each fix is found by itself, and only a plan can tell whether they install together.
_UPGRADE_HINT = "For fixes that install together, run `wheelgraph upgrade` with the same path."


def report(audit: Json, *, has_target: bool, names_files: bool) -> Iterator[str]:
    entries = sorted(audit["entries"], key=_rank_of_entry)
    findings = [(entry, each) for entry in entries for each in entry["vulnerabilities"] or ()]
    findings.sort(key=lambda pair: worst_first(pair[1]))
    if entries:
        rows = [_row(entry) for entry in entries]
        hidden = {"Severity": not findings, "Wheel": not has_target}
        columns = [column for column in rows[0] if not hidden.get(column)]
        yield from table([columns, *([row[column] for column in columns] for row in rows)])
        yield ""
    for entry, each in findings:
        aliases = f" ({', '.join(each['aliases'])})" if each["aliases"] else ""
        release = f"{entry['name']} {_checked_version(entry)}"
        accepted = ", accepted" if each["isAccepted"] else ""
        yield f"{release}: {each['advisoryId']}{aliases} [{_severity(each)}{accepted}]"
        yield from (f"  {line}" for line in (each["summary"], each["url"]) if line)
        reasons = dict(zip(entry["acceptedIds"], entry["acceptedReasons"], strict=True))
        if reason := reasons.get(each["advisoryId"]):
            yield f"  Accepted: {reason}"
    if failure := next((each["errors"] for _, each in findings if "errors" in each), None):
        yield f"An unknown severity always fails the audit. {failure['severity']}"
    if any(entry["fixedRelease"] for entry in entries if entry["vulnerabilities"]):
        yield ""
        yield _UPGRADE_HINT
    if findings:
        yield ""
    yield from dict.fromkeys(_lookalike_line(entry) for entry in entries if entry["lookalikes"])
    yield from (_skipped_line(each, names_files=names_files) for each in audit["skipped"])
    yield from audit["summary"].split("\n")


def _checked_version(entry: Json) -> str:
    """A pin is checked even when the index no longer has its release."""
    return str((entry["release"] or entry)["version"])


def _severity(finding: Json) -> str:
    if finding["isMalware"]:
        return "malware"
    return "unknown" if "errors" in finding else str(finding["severity"] or "not rated").lower()


def _rank_of_entry(entry: Json) -> float:
    if entry["isQuarantined"]:
        return 0
    return min(map(worst_first, entry["vulnerabilities"] or ()), default=math.inf)


def _row(entry: Json) -> dict[str, str]:
    found, release = entry["vulnerabilities"], entry["release"]
    unpinned = f"{release['version']} (not pinned)" if release else "not pinned"
    is_accepted = all(each["isAccepted"] for each in found) if found else entry["isAccepted"]
    return {
        "Package": entry["name"],
        "Version": entry["version"] or unpinned,
        "Result": _result(entry) + (", accepted" if is_accepted else ""),
        "Severity": _severity(min(found, key=worst_first)) if found else "",
        "Fixed in": _fix(entry) if found else "",
        "Outdated": _YES_OR_NO[entry["isOutdated"]],
        "Wheel": _YES_OR_NO[entry["hasWheel"]],
    }


def _result(entry: Json) -> str:
    if entry["isQuarantined"]:
        return "QUARANTINED"
    reason = entry["uncheckedReason"]
    if found := entry["vulnerabilities"]:
        return f"VULNERABLE ({len(found)}{' or more' if reason else ''})"
    if "vulnerabilities" in entry.get("errors", {}):
        return "not checked: a source failed"
    return f"not checked: {reason[0].lower()}{reason[1:].removesuffix('.')}" if reason else "ok"


def _fix(entry: Json) -> str:
    if fixed := entry["fixedRelease"]:
        return str(fixed["version"])
    if advised := entry["advisedVersion"]:
        return f"{advised} (says the advisory)"
    return "?" if "fixedRelease" in entry.get("errors", {}) else "none known"


def _lookalike_line(entry: Json) -> str:
    names = [each["name"] for each in entry["lookalikes"]]
    if entry["release"] or entry["isQuarantined"] or "release" in entry.get("errors", {}):
        return f"Note: {lookalike_note(entry['name'], names)}"
    return f"Note: {entry['requirement']} was not found. {did_you_mean(names)}"


def _skipped_line(skipped: Json, *, names_files: bool) -> str:
    place = f" {skipped['path']}" if names_files and skipped["path"] else ""
    place += f" line {skipped['line']}" if skipped["line"] else ""
    accepted = ", accepted" if skipped["isAccepted"] and skipped["mayInstall"] else ""
    return f"Skipped{place}{accepted}: {skipped['text']}  ({skipped['reason'].removesuffix('.')})"
