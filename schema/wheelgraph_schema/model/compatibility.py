"""Whether a release installs on a target, and why, in a sentence or two."""

from collections.abc import Sequence
from typing import Generic, NamedTuple

from wheelgraph_schema.model.enums import (
    PIWHEELS,
    WHEEL,
    CompatibilityVerdict,
    FileKind,
    WheelSystem,
)
from wheelgraph_schema.model.files import D, Distribution
from wheelgraph_schema.model.targets import Target
from wheelgraph_schema.model.wheel_tags import Interpreter, Kind, interpreters_of, machines_of

_VERSIONED_PARTS = {
    WheelSystem.LINUX: "glibc",
    WheelSystem.LINUX_MUSL: "musl",
    WheelSystem.MACOS: "macOS",
}


class Compatibility(NamedTuple, Generic[D]):
    """A verdict, its reason, and the file that an installer would take."""

    verdict: CompatibilityVerdict
    reason: str
    file: D | None = None


def judge(target: Target, files: Sequence[D]) -> Compatibility[D]:
    """The verdict follows from `Target.best_file`. The rest only explains it."""
    best = target.best_file(files)
    yanked = " That file is yanked." if best and best.is_yanked else ""
    if best and best.kind is WHEEL:
        reason = f"A wheel{' from piwheels' * (best.source is PIWHEELS)} fits.{yanked}"
        return Compatibility(CompatibilityVerdict.WHEEL, reason, best)
    wheels = [file for file in files if file.kind is WHEEL]
    if best:
        reason = f"{_why_no_wheel(target, wheels)} Its source archive must be built.{yanked}"
        return Compatibility(CompatibilityVerdict.NEEDS_BUILD, reason, best)
    for file in files:
        is_otherwise_usable = file.kind is FileKind.SDIST or target.accepts_tags(file)
        if is_otherwise_usable and not target.accepts_python(file.requires_python):
            return _wrong_python(target, file)
    if files and not any(target.accepts_python(file.requires_python) for file in files):
        return _wrong_python(target, files[0])
    reason = f"{_why_no_wheel(target, wheels)} It has no source archive to build."
    return Compatibility(CompatibilityVerdict.NO_FILE, reason if files else "It has no files.")


def _wrong_python(target: Target, file: D) -> Compatibility[D]:
    reason = f"It needs Python {file.requires_python}, and this is {target.python_version}."
    return Compatibility(CompatibilityVerdict.WRONG_PYTHON, reason)


def _why_no_wheel(target: Target, wheels: Sequence[Distribution]) -> str:
    if not wheels:
        return "It has no wheels."
    if fitting := next(filter(target.accepts_tags, wheels), None):
        if not target.accepts_python(fitting.requires_python):
            return f"Its wheel for this machine needs Python {fitting.requires_python}."
        return f"Its wheel for this machine {'is yanked' if fitting.is_yanked else 'is misnamed'}."
    (system, architecture, version), *_ = machines_of(target.platform.name)
    newer = [
        (machine.minimum_version, wheel)
        for wheel in wheels
        for tag in wheel.platform_tags
        for machine in machines_of(tag)
        if machine[:2] == (system, architecture)
        and machine.minimum_version
        and machine.minimum_version > (version or ())
    ]
    newer_for_this_python = [pair for pair in newer if target.accepts_interpreter(pair[1])]
    here = [wheel for wheel in wheels if target.accepts_platform(wheel)]
    if here and not newer_for_this_python:
        found = {each for w in here for each in interpreters_of(w.python_tags, w.abi_tags)}
        return _which_pythons(target, sorted(found))
    if newer:
        major, minor = min(minimum for minimum, _ in newer_for_this_python or newer)
        needed = f"{_VERSIONED_PARTS[system]} {major}.{minor} or later"
        return f"Its wheels for {system.label} on {architecture} need {needed}."
    return f"It has no wheel for {system.label} on {architecture}."


def _which_pythons(target: Target, found: Sequence[Interpreter]) -> str:
    own = (target.python.major, target.python.minor)
    alike = [
        each
        for each in found
        if each.kind <= Kind.STABLE_ABI and each.is_free_threaded == target.python.is_free_threaded
    ]
    if alike and all(each.kind is Kind.CPYTHON and each.version < own for each in alike):
        return f"It has wheels for this machine up to Python {alike[-1]} only."
    if alike and all(each.version > own for each in alike):
        first = min(each._replace(kind=Kind.CPYTHON) for each in alike)
        return f"It has wheels for this machine from Python {first} only."
    return f"Its wheels for this machine are for other Pythons: {', '.join(map(str, found))}."
