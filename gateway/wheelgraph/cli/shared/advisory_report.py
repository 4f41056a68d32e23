"""What `wheelgraph show` prints about an advisory."""

from wheelgraph.cli.shared.printing import Json, table
from wheelgraph.cli.shared.release_report import (
    Failures,
    excerpt,
    fact_table,
    fixes_of,
    rating_of,
    section,
)

ADVISORY = """
query ($id: String!) {
  vulnerability(id: $id) {
    advisoryId aliases summary details url isMalware withdrawnAt publishedAt
    severity cvssScore cvssVector cweIds references { label url }
    affectedPackages { name affectedRanges affectedVersions fixedIn }
  }
}"""


def advisory_lines(found: Json, failures: Failures) -> list[str]:
    facts = {
        "Also known as": ", ".join(found["aliases"]),
        "Severity": rating_of(found, failures),
        "CVSS": found["cvssVector"] and f"{found['cvssScore']} ({found['cvssVector']})",
        "Weaknesses": ", ".join(found["cweIds"] or ()),
        "Published": (found["publishedAt"] or "")[:10],
        "Page": found["url"],
    }
    withdrawn = found["withdrawnAt"] and f"It was withdrawn on {found['withdrawnAt'][:10]}."
    affected = [[each["name"], _ranges(each), fixes_of(each)] for each in found["affectedPackages"]]
    return [
        *filter(None, (found["advisoryId"], found["summary"], withdrawn)),
        "",
        *fact_table(facts),
        *section("Affected packages", table(affected)),
        *section("Details", excerpt(found["details"] or "")),
        *section("References", table([[*each.values()] for each in found["references"] or ()])),
    ]


def _ranges(package: Json) -> str:
    if package["affectedRanges"] == [">=0"]:
        return "all versions"
    doubt = ["perhaps other versions"] if package["affectedVersions"] is None else []
    return " or ".join([*package["affectedRanges"], *doubt])
