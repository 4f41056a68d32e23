"""What a person should know about a plan before trusting it."""

from collections.abc import Collection, Sequence

from wheelgraph.install.finder import Declared
from wheelgraph.install.requirements import Candidate, applying
from wheelgraph_schema.model.dependencies import Dependency
from wheelgraph_schema.model.errors import quoted
from wheelgraph_schema.model.names import read_name
from wheelgraph_schema.model.plain_text import is_apt_name
from wheelgraph_schema.model.targets import Target


def doubts_about(
    who: str, dependencies: Sequence[Dependency] | None, target: Target, extras: Collection[str]
) -> list[str]:
    """Each way in which the plan may differ from what `who` really needs."""
    if dependencies is None:
        return [f"{who} publishes no list of its dependencies, so more may be needed."]
    doubts = []
    for each in applying(dependencies, target, extras):
        if each.is_direct_reference:
            doubts.append(
                f"{who} needs {each.name or 'a package'} from an address, which is never fetched; "
                "the plan leaves it out."
            )
        elif not each.is_valid or each.name is None:
            doubts.append(
                f"{who} needs {quoted(each.requirement)}, which is not PEP 508. The plan goes by "
                "what can be read of it; pip 24.1 and later refuse such a release."
            )
        elif each.marker and not (
            each.condition and each.condition.holds(target.environment, extras)
        ):
            doubts.append(
                f"{who} needs {each.name} only if {quoted(each.marker)}, which the target does "
                "not settle; the plan includes it."
            )
    return doubts


def remarks_on(candidate: Candidate, declared: Declared, extras: Collection[str]) -> list[str]:
    """What is worth knowing about a pick that is not in doubt."""
    remarks = []
    if candidate.is_yanked:
        reason = next((f.yanked_reason for f in candidate.alternatives if f.yanked_reason), None)
        because = f" ({quoted(reason)})" if reason else ""
        remarks.append(f"{candidate} is yanked{because}; a pin with == let it in.")
    if extras and declared.dependencies is not None:
        known = {extra for each in declared.dependencies for extra in each.for_extras}
        for extra in sorted(set(extras) - known - set(map(read_name, declared.extras))):
            remarks.append(f"{candidate} declares nothing for the extra {extra}.")
    remarks += [
        f"{candidate} lists {quoted(name)} as an apt package. That is not a valid name, "
        "so the plan leaves it out."
        for name in dict.fromkeys(candidate.file.apt_dependencies or ())
        if not is_apt_name(name)
    ]
    if candidate.file.sha256 is None:
        remarks.append(
            f"{candidate} has no published SHA-256 hash, so --require-hashes refuses it."
        )
    return remarks
