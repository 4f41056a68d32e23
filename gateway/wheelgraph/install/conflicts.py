"""Says why no versions fit, so that a person can tell what to change."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial

from wheelgraph.install.demands import PYTHON, Demand, Offer, in_range
from wheelgraph.install.search import Cause
from wheelgraph.install.shelf import Shelf, matching
from wheelgraph_schema.answers import Conflict
from wheelgraph_schema.choices import candidate_files
from wheelgraph_schema.model.enums import WHEEL, FileKind
from wheelgraph_schema.model.names import Name
from wheelgraph_schema.model.versions import finals_first, version_key

_MOST_PACKAGES = 3
_MOST_CLAUSES = 6


def conflicts_of(causes: Iterable[Cause]) -> list[Conflict]:
    distinct = dict.fromkeys((_wording(cause), _asker(cause)) for cause in causes)
    return [Conflict(text, offer.release if offer else None) for text, offer in distinct]


def _asker(cause: Cause) -> Offer | None:
    return cause.parent.offer if cause.parent else None


def _wording(cause: Cause) -> str:
    demand = cause.requirement
    if demand.exactly is not None:
        return f"{demand.name}=={demand.exactly.release.version}"
    return demand.declared.requirement.strip() if demand.declared else demand.name


def explain(shelf: Shelf, causes: Iterable[Cause]) -> str:
    by_name: defaultdict[Name, list[Cause]] = defaultdict(list)
    for cause in causes:
        by_name[cause.requirement.name].append(cause)
    sentences = [
        f"{_who_needs_what(group)}, {_obstacle(shelf, name, group)}."
        for name, group in list(by_name.items())[:_MOST_PACKAGES]
    ]
    return " ".join(sentences) or "No set of versions meets every requirement."


def _who_needs_what(causes: Sequence[Cause]) -> str:
    versions: defaultdict[tuple[str | None, str], set[str]] = defaultdict(set)
    for cause in causes:
        wanted = _wording(cause).partition(";")[0].strip()
        if cause.parent is None:
            versions[None, wanted] = set()
        else:
            versions[cause.parent.identifier, wanted].add(cause.parent.offer.release.version)
    clauses = [
        f"{asker} {_span(tried)} needs {wanted}" if asker else f"the request asks for {wanted}"
        for (asker, wanted), tried in versions.items()
    ]
    if len(clauses) > _MOST_CLAUSES:
        clauses[_MOST_CLAUSES:] = [f"so on ({len(clauses) - _MOST_CLAUSES} more)"]
    text = f"{', '.join(clauses[:-1])} and {clauses[-1]}" if len(clauses) > 1 else clauses[0]
    return f"T{text[1:]}" if text.startswith("the request") else text


def _span(versions: set[str]) -> str:
    lowest, *others = sorted(versions, key=version_key)
    return f"{lowest} to {others[-1]}" if others else lowest


def _obstacle(shelf: Shelf, name: Name, causes: Sequence[Cause]) -> str:
    if name == PYTHON:
        return f"but the target has {shelf.terms.target.python_version}"
    versions = shelf.versions(name)
    if not versions:
        return f"but no index that the target uses has any release of {name}"

    def can_be_met(demands: Sequence[Demand]) -> bool:
        return any(matching(versions, demands, partial(shelf.offer, name)))

    demands = _standing_together(causes)
    hopeless = [each for each in demands if each.exactly is None and not can_be_met([each])][:1]
    nearest = next(iter(finals_first(in_range(versions, hopeless or demands))), None)
    if nearest is None and hopeless:
        return f"but {name} has no such release (it has {_span(set(versions))})"
    if nearest is None:
        return f"but no release of {name} meets them together. Loosen or drop one of them"
    if not hopeless and can_be_met(demands):
        return (
            f"but each release of {name} that would do conflicts with another pick. "
            "Loosen the ranges in the request"
        )
    return f"but no release in range can be installed: {_why_not(shelf, name, nearest)}"


def _standing_together(causes: Sequence[Cause]) -> list[Demand]:
    """Releases of one package are alternatives, so the first that was tried speaks for them."""
    first: dict[str | None, Offer | None] = {}
    return [
        cause.requirement
        for cause in causes
        if first.setdefault(cause.parent.identifier if cause.parent else None, _asker(cause))
        is _asker(cause)
    ]


def _why_not(shelf: Shelf, name: Name, version: str) -> str:
    target, release = shelf.terms.target, shelf.catalog.package(name).listed(version)
    files = [f for f in candidate_files(release, target) if f.kind in (WHEEL, FileKind.SDIST)]
    if (offer := shelf.offer(name, version)) is not None:
        if offer.is_yanked:
            return f"{offer} is yanked, and is taken only when pinned with =="
        return f"{offer} is a prerelease, and is taken only when the range names one"
    if shelf.fitting_files(release):
        problem = f"was published after {shelf.terms.published_before}"
    elif not files:
        problem = "has no wheel or source archive"
    elif not any(target.accepts_python(file.requires_python) for file in files):
        problem = f"needs Python {files[0].requires_python}, not {target.python_version}"
    elif any(map(target.can_use, files)):
        problem = f"has no wheel for {target.label}, and source builds are not allowed"
    else:
        problem = f"has no wheel for {target.label}, and no source archive"
    return f"{name} {version} {problem}"
