"""How bad a vulnerability is, from the ratings and CVSS vectors of its advisories."""

import re
from collections.abc import Iterable, Sequence

from msgspec import Struct

from wheelgraph_schema.model.enums import VulnerabilitySeverity

_CVSS_VERSION = re.compile(r"CVSS:([0-9]\.[0-9])/")
# The library counts CVSS 4's threat and environmental metrics into what it calls the base score.
_BEYOND_THE_BASE = re.compile(r"/(?:E|[CIA]R|M[A-Z]+):[A-Z]\b")
_SEVERITIES = dict(zip(("Low", "Medium", "High", "Critical"), VulnerabilitySeverity, strict=True))


class Cvss(Struct, frozen=True, gc=False):
    """A CVSS vector and its base score. A score of 0 has no severity."""

    version: str
    vector: str
    score: float
    severity: VulnerabilitySeverity | None


class Rating(Struct, frozen=True, gc=False):
    """What one or more advisories say of how bad a vulnerability is."""

    by_github: VulnerabilitySeverity | None = None
    cvss: Cvss | None = None

    @property
    def severity(self) -> VulnerabilitySeverity | None:
        return self.by_github or (self.cvss.severity if self.cvss else None)


def severity_rank(severity: VulnerabilitySeverity | None, *, is_malware: bool) -> int:
    """A vulnerability's place in a list with the worst first. What is not rated comes last."""
    return 0 if is_malware else 1 + [*reversed(VulnerabilitySeverity), None].index(severity)


def read_cvss(vector: str) -> Cvss | None:
    """The vector with its score, or None if it is malformed or of an unknown version."""
    import cvss  # Most runs have no use for it.

    version = prefix[1] if (prefix := _CVSS_VERSION.match(vector)) else "2.0"
    calculator = {"2": cvss.CVSS2, "3": cvss.CVSS3}.get(version[0], cvss.CVSS4)
    try:
        scored = calculator(_BEYOND_THE_BASE.sub("", vector).rstrip("/"))
    except cvss.CVSSError:
        return None
    return Cvss(version, vector, float(scored.base_score), _SEVERITIES.get(scored.severities()[0]))


def newest_cvss(vectors: Iterable[Cvss | None]) -> Cvss | None:
    """The first of those in the newest version of CVSS."""
    return max(filter(None, vectors), key=lambda each: each.version, default=None)


def merge_ratings(ratings: Sequence[Rating]) -> Rating:
    given = {rating.by_github for rating in ratings}
    worst = next((each for each in reversed(VulnerabilitySeverity) if each in given), None)
    return Rating(worst, newest_cvss(rating.cvss for rating in ratings))
