"""What a wheel's tags say to a person: the machines and the Pythons that it is for."""

import re
from collections.abc import Collection, Iterable
from enum import IntEnum
from typing import NamedTuple

from wheelgraph_schema.model.enums import WheelSystem
from wheelgraph_schema.model.platforms import LEGACY_MANYLINUX

_VERSIONED = re.compile(r"(manylinux|musllinux|macosx)_([0-9]{1,2})_([0-9]{1,2})_(.+)")
_SYSTEMS = {
    "manylinux": WheelSystem.LINUX,
    "musllinux": WheelSystem.LINUX_MUSL,
    "macosx": WheelSystem.MACOS,
    "linux": WheelSystem.LINUX,
    "win": WheelSystem.WINDOWS,
}
_PROCESSORS = {"amd64": "x86_64", "i386": "x86", "i586": "x86", "i686": "x86", "aarch64": "arm64"}
_FAT_BINARIES = {
    "universal2": ("x86_64", "arm64"),
    "intel": ("x86", "x86_64"),
    "fat": ("x86", "ppc"),
    "fat3": ("x86", "ppc", "x86_64"),
    "fat64": ("ppc64", "x86_64"),
    "universal": ("x86", "ppc", "ppc64", "x86_64"),
}
_ANY_PROCESSOR = re.compile(r"x86_64|amd64|arm64|aarch64|armv[678]l|i[356]86|x86|wasm32|ppc64le")
_FIRST_MACOS_ON_ARM = (11, 0)

_INTERPRETER = re.compile(r"(cp|pp|py|graalpy)([23])([1-3]?[0-9])?")
# Before 7.3, PyPy put its own version in the Python tag, as in pp371.
_OLD_PYPY = re.compile(r"pp([23])[0-9]{2,3}")
_OLD_PYPY_ABI = re.compile(r"pypy3?_[0-9]+")


class Machine(NamedTuple):
    """A system and a processor, and the oldest glibc, musl or macOS that a wheel takes there."""

    system: WheelSystem
    architecture: str | None = None
    minimum_version: tuple[int, int] | None = None


def machines_of(platform_tag: str) -> list[Machine]:
    tag = platform_tag.lower()
    if tag == "any":
        return [Machine(WheelSystem.ANY)]
    for minor, legacy in LEGACY_MANYLINUX.items():
        tag = tag.replace(f"{legacy}_", f"manylinux_2_{minor}_")
    if versioned := _VERSIONED.fullmatch(tag):
        system, version = _SYSTEMS[versioned[1]], (int(versioned[2]), int(versioned[3]))
        return [
            Machine(system, _spelled(processor), _oldest(system, processor, version))
            for processor in _FAT_BINARIES.get(versioned[4], (versioned[4],))
        ]
    prefix, _, processor = tag.replace("win32", "win_x86").partition("_")
    if prefix in ("linux", "win") and processor:
        return [Machine(_SYSTEMS[prefix], _spelled(processor))]
    named = _ANY_PROCESSOR.search(tag)
    return [Machine(WheelSystem.OTHER, _spelled(named[0]) if named else tag)]


def _spelled(processor: str) -> str:
    return _PROCESSORS.get(processor, processor)


def _oldest(system: WheelSystem, processor: str, version: tuple[int, int]) -> tuple[int, int]:
    is_apple_silicon = system is WheelSystem.MACOS and processor == "arm64"
    return max(version, _FIRST_MACOS_ON_ARM) if is_apple_silicon else version


class Kind(IntEnum):
    """The kinds of Python that a wheel can be for, in the order in which they are shown."""

    CPYTHON = 1
    STABLE_ABI = 2
    PYPY = 3
    GRAALPY = 4
    ANY = 5
    UNKNOWN = 6


_KINDS = {"cp": Kind.CPYTHON, "pp": Kind.PYPY, "graalpy": Kind.GRAALPY, "py": Kind.ANY}


class Interpreter(NamedTuple):
    """One Python that a wheel is for. The stable ABI and `ANY` include the later versions."""

    kind: Kind
    version: tuple[int, ...] = ()
    is_free_threaded: bool = False
    tag: str = ""

    def __str__(self) -> str:
        version, flag = ".".join(map(str, self.version)), "t" * self.is_free_threaded
        return {
            Kind.CPYTHON: f"{version}{flag}",
            Kind.STABLE_ABI: f"{version}{flag}+ (abi3{flag})",
            Kind.PYPY: f"PyPy {version}",
            Kind.GRAALPY: f"GraalPy {version}",
            Kind.ANY: f"any {version}{'+' * (self.version > (3,))}",
            Kind.UNKNOWN: self.tag,
        }[self.kind]

    def includes(self, other: "Interpreter") -> bool:
        is_later = self.version[:1] == other.version[:1] and self.version <= other.version
        if self.kind is Kind.STABLE_ABI and other.kind <= Kind.STABLE_ABI:
            return is_later and self.is_free_threaded == other.is_free_threaded
        return is_later if self.kind is Kind.ANY else self == other

    def without(self, others: Collection["Interpreter"]) -> list["Interpreter"]:
        """The Pythons that this stands for and the others do not."""
        if any(other.includes(self) for other in others):
            return []
        if self.kind is not Kind.STABLE_ABI:
            return [self]
        major, first = self.version
        alike = [
            (other.kind, other.version[1])
            for other in others
            if other.kind <= Kind.STABLE_ABI
            and (other.version[0], other.is_free_threaded) == (major, self.is_free_threaded)
        ]
        resumed = [minor for kind, minor in alike if kind is Kind.STABLE_ABI]
        end = min(resumed) if resumed else max([first, *(minor + 1 for _, minor in alike)])
        single = [
            self._replace(kind=Kind.CPYTHON, version=(major, minor))
            for minor in range(first, end)
            if (Kind.CPYTHON, minor) not in alike
        ]
        return single if resumed else [*single, self._replace(version=(major, end))]


def interpreters_of(python_tags: Iterable[str], abi_tags: Collection[str]) -> set[Interpreter]:
    return {_interpreter(python.lower(), abi.lower()) for python in python_tags for abi in abi_tags}


def _interpreter(python: str, abi: str) -> Interpreter:
    match = _INTERPRETER.fullmatch(python)
    old = _OLD_PYPY.fullmatch(python)
    if old and (old[1] == "2" or not match or _OLD_PYPY_ABI.fullmatch(abi)):
        return Interpreter(Kind.PYPY, (2, 7) if old[1] == "2" else (3,))
    if match is None or (match[1] == "cp" and match[3] is None):
        return Interpreter(Kind.UNKNOWN, tag=python)
    kind, version = _KINDS[match[1]], tuple(int(part) for part in match.groups()[1:] if part)
    if kind is Kind.CPYTHON and version >= (3, 8) and abi.endswith("m"):
        return Interpreter(Kind.UNKNOWN, tag=f"{python}-{abi}")  # No such Python was ever built.
    if kind is Kind.CPYTHON:
        kind = Kind.STABLE_ABI if abi.startswith("abi3") else kind
        return Interpreter(kind, version, is_free_threaded=abi.rstrip("d").endswith("t"))
    return Interpreter(kind, version)
