"""What a person should know about a plan before trusting it."""

from collections.abc import Collection, Iterable, Sequence

from wheelgraph.install.finder import CandidateFinder, Declared
from wheelgraph.install.requirements import Candidate
from wheelgraph_schema.model.enums import PYPI, WHEEL
from wheelgraph_schema.model.errors import quoted
from wheelgraph_schema.model.names import Name, read_name
from wheelgraph_schema.model.plain_text import is_apt_name
from wheelgraph_schema.model.targets import Target


def remarks_on_target(target: Target) -> list[str]:
    machine = target.platform.name.removeprefix("linux_")
    # There are no manylinux wheels for ARMv6.
    if machine in (target.platform.name, "armv6l"):
        return []
    return [
        f"No manylinux wheel fits {target.platform.name}. For a usual Linux, give a tag such as "
        f"manylinux_2_36_{machine}, with the numbers that `ldd --version` prints there."
    ]


def remarks_on(
    candidate: Candidate, declared: Declared, target: Target, extras: Collection[str]
) -> list[str]:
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
    file = candidate.file
    is_native = file.apt_dependencies or file.platform_tags != ("any",)
    if is_native and file.builder_abi not in (None, target.builder_abi):
        remarks.append(
            f"{candidate} was built on another release of Raspberry Pi OS, with "
            f"{quoted(file.builder_abi)} and not {quoted(target.builder_abi)}, so its libraries "
            "and their apt packages may differ."
        )
    if file.hash_for_pip() is None:
        remarks.append(
            f"{candidate} has no published SHA-256, SHA-384 or SHA-512 hash, so "
            "--require-hashes refuses it."
        )
    return remarks


async def remarks_on_lock(
    finder: CandidateFinder, candidate: Candidate, lacking: Sequence[str]
) -> list[str]:
    """What a lock file keeps from a pick: a wheel, or dependencies that it has on the target."""
    remarks = []
    if lacking:
        names = ", ".join(dict.fromkeys(lacking))
        remarks.append(f"{candidate} needs {names} on the target, which the lock file lacks.")
    files = [] if candidate.file.kind is WHEEL else await finder.fitting_files(candidate.release)
    if wheel := next((file for file in files if file.kind is WHEEL), None):
        remarks.append(
            f"{candidate} has a wheel on {wheel.source.label}, but the lock file does not list it."
        )
    return remarks


async def remarks_on_patch(
    finder: CandidateFinder, without_files: Iterable[tuple[Name, str]]
) -> list[str]:
    """The releases that were passed over because the target names no patch version."""
    target, remarks = finder.options.target, {}
    for name, version in () if target.python.patch is not None else without_files:
        files = await finder.package(name).listed(version).files_from(PYPI)
        needed = files[0].requires_python if files else None
        if name not in remarks and (hint := target.patch_hint(needed)):
            remarks[name] = (
                f"{name} {version} was passed over, as it needs Python {needed}. {hint}."
            )
    return list(remarks.values())
