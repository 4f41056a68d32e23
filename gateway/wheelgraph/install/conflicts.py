"""Says why no versions fit, so that a person can tell what to change."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from wheelgraph.install.finder import CandidateFinder
from wheelgraph.install.ranges import Range
from wheelgraph.install.requirements import PYTHON, Candidate, Requirement
from wheelgraph.install.search import NoSolutionError, UndecidedError
from wheelgraph.install.state import Cause
from wheelgraph.install.versions import Bits, VersionList
from wheelgraph_schema.documents.package import if_up
from wheelgraph_schema.model.enums import WHEEL, FileKind
from wheelgraph_schema.model.errors import quoted
from wheelgraph_schema.model.files import is_named_for
from wheelgraph_schema.model.names import Name
from wheelgraph_schema.model.plain_text import is_plain_filename, is_plain_version
from wheelgraph_schema.model.slips import did_you_mean
from wheelgraph_schema.model.versions import finals_first, version_key
from wheelgraph_schema.types.install import RequirementConflict
from wheelgraph_schema.types.release_selection import candidate_files

_MOST_PACKAGES = 3
_MOST_CLAUSES = 6


def conflicts_of(finder: CandidateFinder, causes: Sequence[Cause]) -> list[RequirementConflict]:
    distinct = dict.fromkeys((_wording(cause.requirement), _asker(cause)) for cause in causes)
    for name in dict.fromkeys(cause.requirement.name for cause in causes):
        distinct.update(dict.fromkeys((text, None) for text in _constraints_on(finder, name)))
    return [
        RequirementConflict(requirement=text, required_by=asker.release if asker else None)
        for text, asker in distinct
    ]


def _constraints_on(finder: CandidateFinder, name: Name) -> list[str]:
    return [each.dependency.requirement.strip() for each in finder.rules[name].constraints]


def _asker(cause: Cause) -> Candidate | None:
    return cause.parent.candidate if cause.parent else None


def _wording(requirement: Requirement) -> str:
    if requirement.range.exactly is not None:
        return f"{requirement.name}=={requirement.range.exactly.release.version}"
    return requirement.declared.requirement.strip() if requirement.declared else requirement.name


async def explain(finder: CandidateFinder, causes: Iterable[Cause]) -> str:
    by_name: defaultdict[Name, list[Cause]] = defaultdict(list)
    for cause in causes:
        by_name[cause.requirement.name].append(cause)
    sentences = [
        f"{_who_needs_what(group, _constraints_on(finder, name))}, "
        f"{await _obstacle(finder, name, group)}.{await suggestion_for(finder, name)}"
        for name, group in list(by_name.items())[:_MOST_PACKAGES]
    ]
    return " ".join(sentences) or "No set of versions meets every requirement."


async def suggestion_for(finder: CandidateFinder, name: Name) -> str:
    """A sentence to append for a name that has no release, if it may be a slip."""
    if name == PYTHON or (await finder.versions(name)).ascending:
        return ""
    lookalikes = await if_up(finder.package(name).lookalikes())
    return f" {did_you_mean(each.name for each in lookalikes)}" if lookalikes else ""


async def explain_failure(finder: CandidateFinder, failure: NoSolutionError) -> str:
    """The last conflict, and the request's lines that are to blame if it does not name them."""
    explanation = await explain(finder, failure.causes)
    named = {cause.requirement.name for cause in failure.causes if cause.parent is None}
    named |= {asker.release.package_name for asker in map(_asker, failure.causes) if asker}
    if all(each.name in named for each in failure.blamed):
        return explanation
    blamed = dict.fromkeys(map(_wording, failure.blamed))
    return f"{explanation} In the request, the trouble lies with {join_clauses([*blamed])}."


async def advice_on(finder: CandidateFinder, failure: UndecidedError) -> str:
    """What may help a search that ran out of rounds, as sentences to append."""
    if pin := failure.unadmitted:
        conflict = f" {await explain(finder, failure.causes)}" if failure.causes else ""
        return f"{conflict} {pin.candidate} would fit if it were pinned with ==."
    contested = ", ".join(failure.contested)
    return f" Narrow the versions of {contested}, or of what needs them." if contested else ""


def _who_needs_what(causes: Sequence[Cause], constraints: Sequence[str]) -> str:
    askers: defaultdict[tuple[str | None, str], set[Candidate]] = defaultdict(set)
    for cause in causes:
        wanted = _wording(cause.requirement).partition(";")[0].strip()
        if cause.parent is None:
            askers[None, wanted] = set()
        else:
            askers[cause.parent.identifier, wanted].add(cause.parent.candidate)
    clauses = [
        f"{_who_needs(asker, tried) if asker else 'the request asks for'} {wanted}"
        for (asker, wanted), tried in askers.items()
    ]
    clauses += [
        f"a constraint allows only {text.partition(';')[0].strip()}" for text in constraints
    ]
    text = join_clauses(clauses)
    return f"T{text[1:]}" if text.startswith("the request") else text


def _who_needs(identifier: str, candidates: set[Candidate]) -> str:
    """Words such as "app 1 to 3 needs", or a count of the releases if others lie between them."""
    span = _span({each.release.version for each in candidates})
    positions = [each.bit.bit_length() for each in candidates]
    if max(positions) - min(positions) < len(positions):
        return f"{identifier} {span} needs"
    return f"{len(candidates)} releases of {identifier} from {span} need"


def join_clauses(clauses: list[str]) -> str:
    """The clauses as "a, b and c". A long list is cut short."""
    if len(clauses) > _MOST_CLAUSES:
        clauses = [*clauses[:_MOST_CLAUSES], f"so on ({len(clauses) - _MOST_CLAUSES} more)"]
    return f"{', '.join(clauses[:-1])} and {clauses[-1]}" if len(clauses) > 1 else clauses[0]


def _span(versions: set[str]) -> str:
    lowest, *others = sorted(versions, key=version_key)
    return f"{lowest} to {others[-1]}" if others else lowest


async def _obstacle(finder: CandidateFinder, name: Name, causes: Sequence[Cause]) -> str:
    if name == PYTHON:
        target = finder.options.target
        hints = (
            target.patch_hint(_wording(cause.requirement).removeprefix("Python "))
            for cause in causes
        )
        return _with_hint(f"but the target has {target.python_version}", max(hints))
    versions = await finder.versions(name)
    if not versions.ascending:
        if await finder.package(name).is_quarantined():
            return f"but the index has quarantined {name} as unsafe"
        return f"but no index that the target uses has any release of {name}"

    needs = _standing_together(causes)
    if any(each.exactly is None and not _in_range(versions, [each]) for each in needs):
        return f"but {name} has no such release (it has {_span(set(versions.ascending))})"
    fitting = _in_range(versions, [*needs, *finder.rules[name].ranges])
    nearest = next(iter(finals_first(versions.descending(fitting))), None)
    if nearest is None:
        return f"but no release of {name} meets them together. Loosen or drop one of them"
    if await finder.best(name, needs):
        return (
            f"but each release of {name} that would do conflicts with another pick. "
            "Loosen the ranges in the request"
        )
    return f"but no release in range can be installed: {await why_unusable(finder, name, nearest)}"


def _in_range(versions: VersionList, ranges: Sequence[Range]) -> Bits:
    is_pinned = any(each.is_pinned for each in ranges)
    return versions.in_ranges(ranges) & versions.eligible(is_pinned=is_pinned)


def _standing_together(causes: Sequence[Cause]) -> list[Range]:
    """The ranges that hold at once. Of a package's releases, the first tried counts."""
    first: dict[str | None, Candidate | None] = {}
    return [
        cause.requirement.range
        for cause in causes
        if first.setdefault(cause.parent.identifier if cause.parent else None, _asker(cause))
        is _asker(cause)
    ]


async def why_unusable(finder: CandidateFinder, name: Name, version: str) -> str:
    """Why a release is not taken, whatever else is installed."""
    target, release = finder.options.target, finder.package(name).listed(version)
    files = [f for f in await candidate_files(release, target) if f.kind in (WHEEL, FileKind.SDIST)]
    if (candidate := await finder.candidate(name, version)) is not None:
        if candidate.is_yanked:
            return f"{candidate} is yanked, and is taken only when pinned with =="
        if finder.rules[name].prereleases is False:
            return f"{candidate} is a prerelease, and the project allows only final releases"
        return f"{candidate} is a prerelease, and is taken only when the range names one"
    if not is_plain_version(version):
        return f"{name} has the version {quoted(version)}, which a requirements file cannot hold"
    fitting = [file for file in files if file.kind is not WHEEL or target.accepts_tags(file)]
    odd = [file.filename for file in fitting if not is_plain_filename(file.filename)]
    strangers = [file.filename for file in fitting if not is_named_for(file)]
    if await finder.fitting_files(release):
        cutoffs = (finder.options.published_before, finder.rules[name].cutoff)
        problem = f"was published after {min(filter(None, cutoffs))}"
    elif odd:
        problem = f"has the file {quoted(odd[0])}, which is not a plain file name"
    elif strangers:
        problem = f"has the file {quoted(strangers[0])}, which is named for another package"
    elif not files:
        problem = "has no wheel or source archive"
    elif not any(target.accepts_python(file.requires_python) for file in files):
        needed = files[0].requires_python
        problem = f"needs Python {needed}, not {target.python_version}"
        problem = _with_hint(problem, target.patch_hint(needed))
    elif finder.rules[name].wheels is False and any(map(target.fits_wheel, files)):
        problem = "has no source archive that may be built, and the project allows no wheel of it"
    elif any(map(target.can_use, files)):
        problem = f"has no wheel for {target.label}, and source builds are not allowed"
    else:
        problem = f"has no wheel for {target.label}, and no source archive"
    return f"{name} {version} {problem}"


def _with_hint(problem: str, hint: str) -> str:
    return f"{problem}. {hint}" if hint else problem
