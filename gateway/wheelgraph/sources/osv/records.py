"""Reads OSV's records."""

from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

from wheelgraph.sources.values import label, mapping, objects, shared_label, text, texts
from wheelgraph_schema.model.advisories import Vulnerability
from wheelgraph_schema.model.affected import ALL_VERSIONS, read_range
from wheelgraph_schema.model.enums import VulnerabilitySeverity
from wheelgraph_schema.model.names import Name, read_name
from wheelgraph_schema.model.osv import OsvRecord
from wheelgraph_schema.model.ratings import Rating, newest_cvss, read_cvss
from wheelgraph_schema.model.times import read_timestamp
from wheelgraph_schema.model.urls import safe_url
from wheelgraph_schema.model.versions import read_version

ECOSYSTEM = "PyPI"
_PAGES_ON_THE_WEB = "https://osv.dev/vulnerability"


def read_record(name: Name, entry: dict[str, Any]) -> OsvRecord | None:
    if (advisory_id := label(entry.get("id"))) is None:
        return None
    affected = [each for each in objects(entry.get("affected")) if _package_of(each) == name]
    ranges = [
        _read_events(listed)
        for each in affected
        for listed in objects(each.get("ranges"))
        if listed.get("type") != "GIT"  # Its events are commits.
    ]
    versions = [version for each in affected for version in texts(each.get("versions")) or ()]
    # An empty range says nothing, which matters only if the record has no other word.
    read = [read_range(events) for events in ranges if events]
    references = [
        (shared_label(each.get("type")) or "WEB", url)
        for each in objects(entry.get("references"))
        if (url := text(each.get("url")))
    ]
    vulnerability = Vulnerability(
        advisory_id=advisory_id,
        package_name=name,
        aliases=texts(entry.get("aliases")) or (),
        summary=text(entry.get("summary")),
        details=text(entry.get("details")),
        url=_page_of(advisory_id, references),
        fixed_in=tuple(
            v for events in ranges for kind, v in events if kind == "fixed" and read_version(v)
        ),
        withdrawn_at=read_timestamp(entry.get("withdrawn")),
    )
    return OsvRecord(
        vulnerability=vulnerability,
        rating=_read_rating(entry, affected),
        published_at=read_timestamp(entry.get("published")),
        intervals=[interval for known, _ in read for interval in known],
        versions=versions,
        unknown=[each for _, unknown in read for each in unknown]
        if read or versions
        else [ALL_VERSIONS],
        references=references,
        cwe_ids=texts(mapping(entry.get("database_specific")).get("cwe_ids")) or (),
    )


def packages_in(entry: dict[str, Any]) -> set[Name]:
    """The Python packages of a record, which can cover several, even of other languages."""
    return {*filter(None, map(_package_of, objects(entry.get("affected"))))}


def _package_of(affected: dict[str, Any]) -> Name | None:
    package = mapping(affected.get("package"))
    is_python = package.get("ecosystem") == ECOSYSTEM
    return read_name(label(package.get("name")) or "") if is_python else None


def _read_events(listed: dict[str, Any]) -> list[tuple[str, str]]:
    events = (pair for event in objects(listed.get("events")) for pair in event.items())
    return [(kind, label(given) or "") for kind, given in events]


def _read_rating(entry: dict[str, Any], affected: Sequence[dict[str, Any]]) -> Rating:
    word = label(mapping(entry.get("database_specific")).get("severity"))
    scores = (each for part in (*affected, entry) for each in objects(part.get("severity")))
    vectors = filter(None, (label(each.get("score")) for each in scores))
    return Rating(
        by_github=VulnerabilitySeverity.__members__.get(word or ""),
        cvss=newest_cvss(map(read_cvss, vectors)),
    )


def _page_of(advisory_id: str, references: Sequence[tuple[str, str]]) -> str:
    """The reference that is named after the advisory, or else its page on OSV."""
    ending = f"/{quote(advisory_id, safe='')}"
    urls = (safe_url(url) for _, url in references)
    return next((url for url in urls if url and url.endswith(ending)), _PAGES_ON_THE_WEB + ending)
