"""Writes an audit as a bill of materials in CycloneDX 1.6."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress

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
from wheelgraph_schema.model.errors import UpstreamUnavailableError
from wheelgraph_schema.model.keys import release_purl
from wheelgraph_schema.model.metadata import Metadata
from wheelgraph_schema.model.names import Name
from wheelgraph_schema.types.audit import RequirementsAudit
from wheelgraph_schema.types.release import Release

_PROJECT = "project"
_HASH = re.compile(r"sha(256|384|512):([0-9a-f]+)")
_METHODS = {"2.0": "CVSSv2", "3.0": "CVSSv3", "3.1": "CVSSv31", "4.0": "CVSSv4"}
_LINKS = {
    "website": Release.homepage_url,
    "vcs": Release.repository_url,
    "documentation": Release.documentation_url,
    "issue-tracker": Release.issues_url,
    "release-notes": Release.changelog_url,
    "distribution": Release.pypi_url,
}


async def as_cyclonedx(audit: RequirementsAudit) -> str:
    entries = {_purl(each): each for each in await audit.context.gather(map(check, audit.entries))}
    described = await audit.context.gather(map(_component, entries.values()))
    incomplete = [
        purl for purl, (_, is_whole) in zip(entries, described, strict=True) if not is_whole
    ]
    skipped = [f"{each.text}: {each.reason}" for each in await audit.skipped() if each.may_install]
    unknown = [purl for purl, each in entries.items() if each.entry.needs is None]
    aggregate = "unknown" if unknown or audit.left_out else "complete"
    if any(each.is_listed and not each.is_direct for each in audit.entries):
        unknown.append(_PROJECT)  # It may itself need a locked release that another needs too.
    compositions = [
        {
            "aggregate": "incomplete" if skipped or incomplete else aggregate,
            "assemblies": [_PROJECT],
        },
        *([{"aggregate": "incomplete", "assemblies": incomplete}] if incomplete else []),
        *([{"aggregate": "unknown", "dependencies": unknown}] if unknown else []),
    ]
    name = RelativePaths(audit.paths, audit.entries).of(None)
    tool = {"type": "application", "name": "Wheelgraph", "version": own_version()}
    metadata = {
        "tools": {"components": [tool]},
        "component": {"type": "application", "bom-ref": _PROJECT, "name": name},
        "properties": _properties(
            verdict=[await audit.verdict()],
            summary=[await audit.summary()],
            skipped=skipped,
            policy=audit.policy.problems,
        ),
    }
    document = {
        "bomFormat": "CycloneDX",
        "specVersion": "1.6",
        "version": 1,
        "metadata": metadata,
        "components": [component for component, _ in described],
        "dependencies": [*_dependencies(entries)],
        "compositions": compositions,
        "vulnerabilities": [
            _vulnerability(f, purl) for purl, e in entries.items() for f in e.findings
        ],
    }
    return await as_json(filled(document), len(entries) + len(skipped))


def _purl(checked: CheckedEntry) -> str:
    purl = release_purl(Name(checked.entry.name), checked.version or "")
    return purl.removesuffix("@")


async def _component(checked: CheckedEntry) -> tuple[Part, bool]:
    """The component, and whether all about it could be learned."""
    entry, release, outcome = checked.entry, checked.release, checked.outcome
    gaps = [outcome.unchecked_reason, OSV_DOWN if outcome.is_osv_down else None]
    hashes, licenses, links = set(entry.hashes), [], []
    try:
        if release and not hashes and release.version == checked.version:
            hashes = {each.hash_for_pip() or "" for each in await release.own_files()}
        if release:
            licenses = _licenses(await release.metadata())
            urls = {kind: await url_of(release) for kind, url_of in _LINKS.items()}
            links = [{"type": kind, "url": as_uri(url)} for kind, url in urls.items() if url]
    except UpstreamUnavailableError as outage:
        gaps.append(outage.message)
    digests = filter(None, map(_HASH.fullmatch, sorted(hashes)))
    component = {
        "type": "library",
        "bom-ref": _purl(checked),
        "name": entry.name,
        "version": checked.version,
        "purl": _purl(checked),
        "hashes": [
            {"alg": f"SHA-{each[1]}", "content": each[2]}
            for each in digests
            if len(each[2]) * 4 == int(each[1])
        ],
        "licenses": licenses,
        "externalReferences": links,
        "properties": _properties(
            unchecked=filter(None, dict.fromkeys(gaps)),
            quarantined=["true"] * outcome.is_quarantined,
            unpinned=[] if entry.version else [entry.requirement],
            lookalike=checked.lookalikes,
        ),
    }
    return filled(component), not (any(gaps) or outcome.is_quarantined)


def _licenses(metadata: Metadata) -> list[Part]:
    from packaging import licenses  # Slow to import.

    # Even one id is given as an expression, as a reader rejects an `id` newer than its own list.
    with suppress(licenses.InvalidLicenseExpression):
        given = metadata.inferred_license_expression or ""
        return [{"expression": licenses.canonicalize_license_expression(given)}]
    return [{"license": {"name": metadata.license_name}}] if metadata.license_name else []


def _properties(**values: Iterable[str]) -> list[Part]:
    return [{"name": f"wheelgraph:{k}", "value": each} for k, v in values.items() for each in v]


def _dependencies(entries: dict[str, CheckedEntry]) -> Iterator[Part]:
    """The graph. An empty list would say that a release needs nothing, so the unknown have none."""
    purls = defaultdict(list)
    for purl, each in entries.items():
        purls[each.entry.name].append(purl)
    direct = (k for k, v in entries.items() if v.entry.is_direct or not v.entry.required_by_names)
    yield {"ref": _PROJECT, "dependsOn": sorted(direct)}
    for purl, each in entries.items():
        if (needs := each.entry.needs) is not None:
            yield {"ref": purl, "dependsOn": sorted(p for name in needs for p in purls[name])}


def _vulnerability(finding: AuditFinding, purl: str) -> Part:
    each = finding.vulnerability
    vulnerability = {
        "id": each.advisory_id,
        "source": filled({"url": as_uri(each.url)}),
        "references": [{"id": e, "source": {"name": e.partition("-")[0]}} for e in each.aliases],
        "ratings": [*_ratings(finding)] or [{"severity": "unknown"}],
        "description": each.summary,
        "detail": each.details,
        "recommendation": finding.fix,
        # No `state`: that a finding is accepted does not say that the project is unaffected.
        "analysis": filled({"detail": finding.acceptance}),
        "affects": [{"ref": purl}],
        "properties": _properties(malware=["true"] * each.is_malware),
    }
    return filled(vulnerability)


def _ratings(finding: AuditFinding) -> Iterator[Part]:
    def named(severity: str | None) -> str:
        return (severity or "none").lower().replace("moderate", "medium")

    if by_github := finding.rating.by_github:
        yield {"source": {"name": "GitHub"}, "severity": named(by_github)}
    if cvss := finding.rating.cvss:
        yield {
            "method": _METHODS.get(cvss.version, "other"),
            "vector": cvss.vector,
            "score": cvss.score,
            "severity": named(cvss.severity),
        }
