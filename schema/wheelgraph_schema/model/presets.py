"""Preset targets for Raspberry Pi OS, with the Python and glibc that each release ships."""

from enum import StrEnum

from msgspec import Struct


class TargetPreset(StrEnum):
    """The name of a preset target: a Raspberry Pi OS release and a processor."""

    RPI_BULLSEYE_ARMV6 = "RPI_BULLSEYE_ARMV6"
    RPI_BULLSEYE_ARMV7 = "RPI_BULLSEYE_ARMV7"
    RPI_BULLSEYE_ARM64 = "RPI_BULLSEYE_ARM64"
    RPI_BOOKWORM_ARMV6 = "RPI_BOOKWORM_ARMV6"
    RPI_BOOKWORM_ARMV7 = "RPI_BOOKWORM_ARMV7"
    RPI_BOOKWORM_ARM64 = "RPI_BOOKWORM_ARM64"
    RPI_TRIXIE_ARMV6 = "RPI_TRIXIE_ARMV6"
    RPI_TRIXIE_ARMV7 = "RPI_TRIXIE_ARMV7"
    RPI_TRIXIE_ARM64 = "RPI_TRIXIE_ARM64"


class Preset(Struct, frozen=True, gc=False):
    """The label, Python version and platform tag that a `TargetPreset` stands for."""

    preset: TargetPreset
    label: str
    python: str
    platform: str


_PYTHON_AND_GLIBC = {
    "BULLSEYE": ("3.9.2", "2_31"),
    "BOOKWORM": ("3.11.2", "2_36"),
    "TRIXIE": ("3.13.5", "2_41"),
}
_LABEL_AND_PLATFORM = {
    "ARMV6": ("32-bit, on a Pi 1 or Zero", "linux_armv6l"),
    "ARMV7": ("32-bit", "manylinux_{glibc}_armv7l"),
    "ARM64": ("64-bit", "manylinux_{glibc}_aarch64"),
}


def _describe(preset: TargetPreset) -> Preset:
    _, debian, processor = preset.split("_")
    python, glibc = _PYTHON_AND_GLIBC[debian]
    label, platform = _LABEL_AND_PLATFORM[processor]
    return Preset(
        preset, f"Raspberry Pi OS {debian.title()}, {label}", python, platform.format(glibc=glibc)
    )


PRESETS = {preset: _describe(preset) for preset in TargetPreset}


def builder_abi_of(preset: TargetPreset) -> str:
    """The ABI of the Python that its release ships, by which piwheels names its builders."""
    return "cp{}{}".format(*PRESETS[preset].python.split("."))
