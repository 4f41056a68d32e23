"""The wheel tags and marker values of a platform, derived from its newest platform tag."""

import re
from typing import NamedTuple

from packaging.tags import mac_platforms

_LINUX = re.compile(
    r"(?:(manylinux|musllinux)_([0-9])_([0-9]{1,2})|linux)_"
    r"(x86_64|i686|aarch64|armv[678]l|ppc64le|ppc64|s390x|riscv64|loongarch64)"
)
_MACOS = re.compile(r"macosx_([1-9][0-9])_([0-9]{1,2})_(arm64|x86_64)")
_WINDOWS_MACHINES = {"win_amd64": "AMD64", "win_arm64": "ARM64", "win32": "x86"}
LEGACY_MANYLINUX = {17: "manylinux2014", 12: "manylinux2010", 5: "manylinux1"}
_ARM32 = ("armv6l", "armv7l", "armv8l")


class Platform(NamedTuple):
    """An operating system and processor: the wheel tags it accepts, and its marker values."""

    name: str
    tags: list[str]
    """The platform tags that it accepts, best first, as pip orders them."""
    markers: dict[str, str]
    is_arm32: bool = False


def read_platform(tag: str, *, prefers_portable: bool = False) -> Platform | None:
    """`prefers_portable` ranks `linux_*` after manylinux, as uv does, and pip did up to 26.2."""
    for minor, legacy in LEGACY_MANYLINUX.items():
        tag = tag.replace(f"{legacy}_", f"manylinux_2_{minor}_")
    if linux := _LINUX.fullmatch(tag):
        libc, major, minor_text, machine = linux.groups()
        if libc and major != ("2" if libc == "manylinux" else "1"):
            return None
        tags = _linux_tags(libc, int(minor_text or 0), machine)
        if prefers_portable:
            tags.sort(key=lambda each: each.startswith("linux_"))
        return Platform(tag, tags, _markers("posix", "linux", "Linux", machine), machine in _ARM32)
    if macos := _MACOS.fullmatch(tag):
        version, machine = (int(macos[1]), int(macos[2])), macos[3]
        markers = _markers("posix", "darwin", "Darwin", machine)
        markers["platform_release"] = f"{_darwin_major(*version)}.*"
        tags = list(mac_platforms(version, machine))
        return Platform(tag, tags, markers) if tags else None
    if machine := _WINDOWS_MACHINES.get(tag):
        return Platform(tag, [tag], _markers("nt", "win32", "Windows", machine))
    return None


def _markers(os_name: str, sys_platform: str, system: str, machine: str) -> dict[str, str]:
    return {
        "os_name": os_name,
        "sys_platform": sys_platform,
        "platform_system": system,
        "platform_machine": machine,
    }


def _darwin_major(major: int, minor: int) -> int:
    """The kernel's major version in a release of macOS, whose numbers jump from 15 to 26."""
    if major == 10:
        return minor + 4
    return major + 9 if major < 26 else major - 1


def _linux_tags(libc: str | None, newest_minor: int, machine: str) -> list[str]:
    machines = [machine, "armv7l"] if machine == "armv8l" else [machine]
    tags = [f"linux_{each}" for each in machines]
    for each in machines:
        if libc == "musllinux":
            tags += [f"musllinux_1_{minor}_{each}" for minor in range(newest_minor, -1, -1)]
        elif libc == "manylinux" and each != "armv6l":  # pip takes no manylinux wheel on ARMv6.
            oldest_minor = 5 if each in ("x86_64", "i686") else 17
            for minor in range(newest_minor, oldest_minor - 1, -1):
                tags.append(f"manylinux_2_{minor}_{each}")
                if minor in LEGACY_MANYLINUX:
                    tags.append(f"{LEGACY_MANYLINUX[minor]}_{each}")
    return tags
